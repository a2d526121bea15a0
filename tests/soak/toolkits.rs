//! Many clicks and many fresh starts in each toolkit, while every core is kept busy.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    thread,
    time::Instant,
};

use agentcomp_tests::{Desk, Toolkit};

const CLICKS: usize = 1000;
const STARTS: usize = 200;

/// Buttons that only report, all over the window. The last ones are out of view.
fn target(click: usize) -> String {
    match click % 100 {
        0 => "Row 59".into(),
        1 => "Row 0".into(),
        n => ["Press", "Beneath", "Stall", "Row 1", "Row 3", "Row 5", "Row 7"][n % 7].into(),
    }
}

fn clicks(toolkit: Toolkit) -> usize {
    let desk = Desk::default();
    let probe = desk.probe(toolkit, &[]);
    let missed =
        (0..CLICKS).filter(|&click| catch_unwind(AssertUnwindSafe(|| probe.press(&target(click)))).is_err()).count();
    // A click that arrived twice would still be waiting here.
    missed + probe.received("click").len()
}

/// The first click comes as soon as `spawn` returns.
fn starts(toolkit: Toolkit) -> usize {
    let start = || {
        let desk = Desk::default();
        let probe = desk.probe_unready(toolkit, &["--env", "PROBE_ROWS=5", "--env", "PROBE_FRUIT=5"]);
        // A browser's window comes before its page.
        let patience = if toolkit.is_browser() { &["--timeout", "120"][..] } else { &[] };
        probe.ok(&[&["click", "Press", "--settle", "0"], patience].concat());
        probe.expect("click", "Press");
    };
    (0..STARTS).filter(|_| catch_unwind(start).is_err()).count()
}

pub fn run(toolkits: &[Toolkit]) {
    let finished = &AtomicBool::new(false);
    println!(
        "| toolkit | misses in {CLICKS} clicks | misses in {STARTS} starts | seconds |\n| --- | --- | --- | --- |"
    );
    let misses: usize = thread::scope(|scope| {
        for _ in 0..thread::available_parallelism().unwrap().get() {
            scope.spawn(|| while !finished.load(Relaxed) {});
        }
        let soak = |toolkit| {
            let start = Instant::now();
            let (clicks, starts) = (clicks(toolkit), starts(toolkit));
            println!("| {toolkit:?} | {clicks} | {starts} | {} |", start.elapsed().as_secs());
            clicks + starts
        };
        // All at once, which is more load still.
        let running: Vec<_> = toolkits.iter().map(|&toolkit| scope.spawn(move || soak(toolkit))).collect();
        let misses = running.into_iter().map(|thread| thread.join().unwrap_or(1)).sum();
        finished.store(true, Relaxed);
        misses
    });
    assert_eq!(misses, 0);
}
