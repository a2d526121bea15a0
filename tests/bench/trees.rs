//! `ui` against pyatspi, on the same running app.

use std::cell::{Cell, RefCell};

use agentcomp_tests::{Desk, Toolkit, repository};

use crate::{
    SIZE,
    table::{Contestant, Table, median, race, timed},
};

pub fn run(table: &mut Table, toolkit: Toolkit) {
    for (size, rows, rounds) in [("small", 10, 9), ("large", 1500, 3)] {
        let desk = Desk::default();
        let script =
            desk.write("apps/dump.py", std::fs::read(repository().join("tests/bench/pyatspi_dump.py")).unwrap());
        let probe = desk.probe(
            toolkit,
            &["--size", SIZE, "--env", &format!("PROBE_ROWS={rows}"), "--env", &format!("PROBE_FRUIT={rows}")],
        );
        let (bytes, walks) = ([Cell::new(0.0), Cell::new(0.0)], RefCell::new(vec![]));
        let read = |arguments: &[&str]| {
            let (time, outcome) = timed(&mut probe.command(arguments));
            assert!(
                ["Press", "Row 5", "Cherry"].iter().all(|name| outcome.stdout.contains(&format!("\"{name}\""))),
                "{outcome:?}"
            );
            (time, outcome)
        };
        let sized = |arguments: &[&str], bytes: &Cell<f64>| {
            let (time, outcome) = read(arguments);
            bytes.set(outcome.stdout.len() as f64 / 1000.0);
            time
        };
        let pruned = || {
            let (time, outcome) = read(&["exec", "/usr/bin/python3", &script, "visible"]);
            walks.borrow_mut().push(outcome.stderr.lines().last().unwrap().parse::<f64>().unwrap() * 1000.0);
            time
        };
        let contestants: Vec<Contestant> =
            vec![("agentcomp", Box::new(|| sized(&["ui"], &bytes[0]))), ("pyatspi, visible only", Box::new(pruned))];
        let mut times = race(rounds, contestants);
        times.push((
            "pyatspi, all (once)",
            sized(&["exec", "/usr/bin/python3", &script, "full"], &bytes[1]).as_secs_f64() * 1000.0,
        ));
        let operation = format!("`ui`, {toolkit:?}, {size} tree");
        table.row(&operation, "ms", times[0].1, &times[1..], Some(5.0));
        table.row(
            "the same, without Python's start",
            "ms",
            times[0].1,
            &[("pyatspi's walk", median(walks.take()))],
            None,
        );
        table.row("its size", "kB", bytes[0].get(), &[("pyatspi, all", bytes[1].get())], Some(5.0));
    }
}
