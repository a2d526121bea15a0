//! `ui` against pyatspi, on the same running app.

use std::cell::{Cell, RefCell};

use agentcomp_tests::{Desk, Toolkit, processes::Process, repository};
use serde_json::json;

use crate::{
    SIZE,
    doors::{Doors, WAYS},
    table::{Contestant, Figure, Table, race, timed},
};

pub fn run(table: &mut Table, toolkit: Toolkit) {
    let huge = (toolkit == Toolkit::Gtk3).then_some(("20,000", 10_000, 1));
    for (size, rows, rounds) in [("70", 10, 15), ("3,000", 1500, 3)].into_iter().chain(huge) {
        let desk = Desk::default();
        let script =
            desk.write("apps/dump.py", std::fs::read(repository().join("tests/bench/pyatspi_dump.py")).unwrap());
        let probe = desk.probe(
            toolkit,
            &["--size", SIZE, "--env", &format!("PROBE_ROWS={rows}"), "--env", &format!("PROBE_FRUIT={rows}")],
        );
        let doors = &Doors::new(&desk);
        let (bytes, own) = (Cell::new(0), RefCell::new(vec![]));
        // Each reading has to have what was typed just before it.
        let (round, walks) = (Cell::new(0), RefCell::new(vec![]));
        let change = &|| {
            let text = format!("round{}.", round.replace(round.get() + 1));
            probe.ok(&["fill", "Name", &text]);
            text
        };
        let read = |arguments: &[&str], text: String| {
            let (time, outcome) = timed(&mut probe.command(arguments));
            assert!(is_fresh(&outcome.stdout, &text), "{outcome:?}");
            (time, outcome)
        };
        let app = Process::of_session(&desk).app(toolkit);
        let work = || Process::work_of(&app);
        let ours = || {
            let (text, before) = (change(), work());
            let (time, outcome) = read(&["ui"], text);
            own.borrow_mut().push(work() - before);
            bytes.set(outcome.stdout.len());
            time
        };
        let pruned = || {
            let (time, outcome) = read(&["exec", "/usr/bin/python3", &script, "visible"], change());
            walks.borrow_mut().push(outcome.stderr.lines().last().unwrap().parse::<f64>().unwrap() * 1000.0);
            time
        };
        let mut contestants: Vec<Contestant> =
            vec![("pyatspi, visible only", Box::new(pruned)), ("CLI", Box::new(ours))];
        for way in WAYS.into_iter().filter(|_| toolkit == Toolkit::Qt6) {
            let read = move || {
                let text = change();
                let (time, answer) = doors.call(way, json!({"action": "ui"}), false);
                assert!(is_fresh(&answer, &text));
                time
            };
            contestants.push((way, Box::new(read)));
        }
        let times = race(rounds, contestants);
        let (full, all) = read(&["exec", "/usr/bin/python3", &script, "full"], change());
        let (peers, own) = ([times[0], ("pyatspi, all", full.into())], Figure::of(own.take()));
        for &(way, time) in &times[1..] {
            table.bound("the app's own work", own.median).row(
                &format!("`ui`, {toolkit:?}, {size} nodes ({way})"),
                "ms",
                time,
                &peers,
                10.0,
            );
        }
        let (walk, sizes) =
            (Figure::of(walks.take()).median, [bytes.get(), all.stdout.len()].map(|size| size as f64 / 1000.0));
        table.fact(
            "its size, and the peer without Python's start",
            &format!("{:.1} kB", sizes[0]),
            &format!("all: {:.0} kB; visible only: {walk:.0} ms, {:.1}x", sizes[1], walk / times[1].1.median),
        );
    }
}

fn is_fresh(tree: &str, typed: &str) -> bool {
    ["Press", "Row 5", "Cherry", typed].iter().all(|part| tree.contains(part))
}
