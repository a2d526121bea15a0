//! Many sandboxed sessions of one user at once, each with a GTK app and a driver of its own.

use std::{thread, time::Instant};

use agentcomp_tests::{Desk, Events, Toolkit, processes::Process};

const ROUNDS: usize = 4;
const STEPS: usize = 5;

pub fn run() {
    println!(
        "| sessions | failed steps | private memory of each, with its helpers | their processor time for each step | seconds |\n| --- | --- | --- | --- | --- |"
    );
    let [few, many] = [10, 100].map(crowd);
    assert!(many.0 < 1.2 * few.0, "a session takes more memory among many");
    assert!(many.1 < 1.5 * few.1, "a step takes more work among many");
}

/// The memory for each session, and the time for each step.
fn crowd(count: usize) -> (f64, f64) {
    let (desk, start) = (&Desk::default(), Instant::now());
    let names: Vec<_> = (0..count).map(|number| format!("agent{number}")).collect();
    // Each gets its FIFO in turn.
    let events: Vec<_> = names.iter().map(|_| Events::new(desk)).collect();
    let each = |work: &(dyn Fn(&str, &Events) + Sync)| {
        thread::scope(|scope| {
            names.iter().zip(&events).for_each(|(name, events)| drop(scope.spawn(move || work(name, events))))
        })
    };
    each(&|name, events| {
        desk.script(Toolkit::Gtk3.script(), &["-s", name, "--env", &format!("PROBE_LOG={}", events.path)])
    });
    let sessions: Vec<_> = desk.json(&["list"])["sessions"].as_array().unwrap().iter().map(Process::of_state).collect();
    assert_eq!(sessions.len(), count);
    let sessions: Vec<_> = sessions.into_iter().flat_map(Process::with_helpers).collect();
    let work = || sessions.iter().map(Process::processor_ms).sum::<f64>();
    let before = work();
    each(&|name, events| {
        let ok = |words: &[&str]| desk.ok(&[&["-s", name], words].concat());
        for round in 0..ROUNDS {
            let text = format!("{name} in round {round}");
            ok(&["fill", "Name", &text]);
            ok(&["click", "Press"]);
            assert!(ok(&["ui"]).contains(&text));
            ok(&["screenshot", &format!("{name}.png")]);
            ok(&["click", "Report"]);
            assert_eq!(events.until("report").pop().unwrap().1["Name"], text);
        }
    });
    let time = (work() - before) / (count * ROUNDS * STEPS) as f64;
    let memory = sessions.iter().map(|process| process.status("RssAnon") as f64 / 1024.0).sum::<f64>() / count as f64;
    println!(
        "| {count} | 0 of {} | {memory:.1} MiB | {time:.1} ms | {} |",
        count * ROUNDS * STEPS,
        start.elapsed().as_secs()
    );
    (memory, time)
}
