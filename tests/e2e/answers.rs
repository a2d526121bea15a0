//! Answers that are true and that come, whatever other apps and callers do.

use std::fs;

use agentcomp_tests::{Desk, Events, Outcome, Toolkit, poll, processes::Process};
use rustix::process::Signal;

#[test]
fn a_frozen_app_does_not_stall_the_names_of_another() {
    let desk = Desk::default();
    desk.script("small.py", &[]);
    let probe = desk.probe(Toolkit::Qt6, &[]);
    let frozen = Process::of_session(&desk).descendant("small.py");
    desk.ok(&["ui"]);
    frozen.signal(Signal::STOP);
    let mut waiter = desk.begin(&["wait", "Nothing", "--timeout", "600"]);
    for _ in 0..3 {
        probe.ok(&["click", "Press", "--window", "Probe"]);
        probe.expect("click", "Press");
    }
    waiter.kill().and_then(|()| waiter.wait()).unwrap();
    probe.ok(&["click", "Agree"]);
    probe.expect("check", true);
    frozen.signal(Signal::CONT);
}

#[test]
fn a_step_whose_caller_is_killed_is_audited() {
    let desk = Desk::default();
    let probe = desk.probe(Toolkit::Qt6, &["--trace", "trace"]);
    let mut caller = desk.begin(&["click", "Pad", "--hold", "30"]);
    probe.until("press");
    caller.kill().and_then(|()| caller.wait()).unwrap();
    probe.until("release");
    desk.ok(&["stop"]);
    let audit = desk.ok(&["audit"]);
    assert!(audit.lines().any(|line| line.contains("step  click") && line.contains("Pad")), "{audit}");
    assert!(fs::read_to_string(desk.path("work/trace/trace.html")).unwrap().contains("cancelled"));
}

#[test]
fn another_apps_window_does_not_make_a_start_succeed() {
    let desk = Desk::default();
    let probe = desk.probe(Toolkit::Qt6, &[]);
    let (events, gate) = (Events::new(&desk), desk.fifo("gate"));
    let script = format!(r#"echo '["begun", null]' > {}; cat {gate}; exit 1"#, events.path);
    let doomed = desk.beside_script(&["--", "sh", "-c", &script]);
    events.until("begun");
    probe.ok(&["click", "Dialog"]);
    probe.ok(&["wait", "Accept"]);
    fs::write(gate, "").unwrap();
    let outcome = Outcome::from(doomed);
    assert!(outcome.status > 0 && outcome.stderr.contains("status 1"), "{outcome:?}");
}

#[test]
fn a_crash_does_not_count_as_gone() {
    let desk = Desk::default();
    let _probe = desk.probe(Toolkit::Qt6, &[]);
    Process::of_session(&desk).descendant("qt.py").signal(Signal::SEGV);
    poll("the crash", || (desk.json(&["state"])["apps"][0]["state"] != "running").then_some(()));
    for verb in ["expect", "wait"] {
        let outcome = desk.run(&[verb, "Press", "--gone"]);
        assert!(outcome.status > 0 && outcome.stderr.contains("signal 11"), "{outcome:?}");
    }
}

#[test]
fn nor_does_a_crash_beside_a_terminal() {
    let desk = Desk::default();
    let _probe = desk.probe(Toolkit::Qt6, &[]);
    assert_eq!(Outcome::from(desk.beside_script(&["--terminal", "cat"])).status, 0);
    Process::of_session(&desk).descendant("qt.py").signal(Signal::SEGV);
    poll("the crash", || (desk.json(&["state"])["apps"][0]["state"] != "running").then_some(()));
    assert!(desk.fails(&["expect", "Press", "--gone"], 1, "app_failed").contains("signal 11"));
}

#[test]
fn a_trace_masks_a_terminals_text_in_every_error() {
    let desk = Desk::default();
    desk.ok(&["spawn", "--trace", "trace", "--terminal", "cat"]);
    desk.ok(&["type", "hunter2; it shows: hunter3\n"]);
    for words in [&["wait", "--text", "absent"][..], &["expect", "--text", "absent"], &["click", "Absent"]] {
        assert_ne!(desk.run(&[words, &["--timeout", "0.1"]].concat()).status, 0);
    }
    desk.ok(&["stop"]);
    let found = Outcome::of(desk.program("grep").args(["-rlE", "hunter[23]", "trace"]));
    assert_eq!(found.status, 1, "{found:?}");
}

#[test]
fn run_works_with_a_long_runtime_folder() {
    let desk = Desk::default();
    let folder = desk.at(&format!("run/{}", "long".repeat(25)));
    fs::create_dir(&folder).unwrap();
    desk.set_variable("XDG_RUNTIME_DIR", &folder);
    let outcome = desk
        .under_run(&[], &format!("python3 {} & agentcomp click Press; agentcomp wait Done", desk.at("apps/small.py")));
    assert_eq!(outcome.status, 0, "{outcome:?}");
}
