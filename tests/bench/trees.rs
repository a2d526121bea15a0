//! `ui` against pyatspi, on the same running app.

use std::cell::{Cell, RefCell};

use agentcomp_tests::{Desk, Toolkit, processes::Process, repository};
use serde_json::json;

use crate::{
    SIZE,
    doors::{Doors, WAYS},
    table::{Contestant, Figure, Table, race, timed},
};

const NAMES: [&str; 3] = ["Press", "Row 5", "Cherry"];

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
        let (bytes, own) = ([Cell::new(0.0), Cell::new(0.0)], RefCell::new(vec![]));
        let read = |arguments: &[&str]| {
            let (time, outcome) = timed(&mut probe.command(arguments));
            assert!(NAMES.iter().all(|name| outcome.stdout.contains(&format!("\"{name}\""))), "{outcome:?}");
            (time, outcome)
        };
        let sized = |arguments: &[&str], bytes: &Cell<f64>| {
            let (time, outcome) = read(arguments);
            bytes.set(outcome.stdout.len() as f64 / 1000.0);
            time
        };
        let processes =
            Process::of_session(&desk).descendant(toolkit.script().split(' ').next().unwrap()).with_descendants();
        let work = || processes.iter().filter(|process| !process.has_ended()).map(Process::processor_ms).sum::<f64>();
        let ours = || {
            let (before, time) = (work(), sized(&["ui"], &bytes[0]));
            own.borrow_mut().push(work() - before);
            time
        };
        let pruned = || read(&["exec", "/usr/bin/python3", &script, "visible"]).0;
        let mut contestants: Vec<Contestant> =
            vec![("pyatspi, visible only", Box::new(pruned)), ("CLI", Box::new(ours))];
        for way in WAYS.into_iter().filter(|_| toolkit == Toolkit::Qt6) {
            let read = move || {
                let (time, answer) = doors.call(way, json!({"action": "ui"}), false);
                assert!(NAMES.iter().all(|name| answer.contains(name)));
                time
            };
            contestants.push((way, Box::new(read)));
        }
        let times = race(rounds, contestants);
        let full = sized(&["exec", "/usr/bin/python3", &script, "full"], &bytes[1]);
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
        table.row("its size", "kB", bytes[0].get(), &[("pyatspi, all", bytes[1].get())], 5.0);
    }
}
