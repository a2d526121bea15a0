//! Starting, listing and stopping sessions, and what they leave behind.

use std::{fs, path::Path, thread};

use agentcomp_tests::{Desk, Outcome, Toolkit, processes::Process, repository};
use rustix::process::Signal;
use serde_json::json;

fn files_below(folder: &Path) -> Vec<String> {
    let found =
        Outcome::of(std::process::Command::new("find").arg(folder).args(["-not", "-type", "d", "-printf", "%P\n"]));
    let mut files: Vec<_> = found.stdout.lines().map(String::from).collect();
    files.sort();
    files
}

#[test]
fn the_demo_works_out_42_as_root_and_as_a_plain_user() {
    for other_user in [false, true] {
        let desk = Desk::for_user(other_user);
        let script = desk.write("work/demo.sh", fs::read(repository().join("docs/examples/demo.sh")).unwrap());
        let demo = Outcome::of(desk.program("sh").arg(script));
        assert!(demo.status == 0 && demo.stdout.contains("7 × 6 = 42\n"), "{demo:?}");
        assert!(desk.path("work/demo.png").exists());
    }
}

#[test]
fn every_toolkit_is_driven_by_the_other_kind_of_user_too() {
    for toolkit in [Toolkit::Qt5, Toolkit::Qt6, Toolkit::Gtk3] {
        let desk = Desk::for_user(true);
        let probe = desk.probe(toolkit, &[]);
        probe.press("Press");
        probe.ok(&["click", "Name"]);
        probe.ok(&["type", "Plain user ✓"]);
        assert_eq!(probe.report().0["Name"], "Plain user ✓");
        assert!(probe.screenshot(&[]).count(0x00ff00) > 1000);
    }
}

#[test]
fn two_sessions_never_see_each_others_input_or_windows() {
    let desk = Desk::default();
    let probes = ["left", "right"]
        .map(|name| (name, desk.probe(Toolkit::Gtk3, &["-s", name, "--env", &format!("PROBE_TITLE={name}")])));
    thread::scope(|scope| {
        for name in ["left", "right"] {
            let desk = &desk;
            scope.spawn(move || {
                desk.ok(&["-s", name, "click", "Name"]);
                desk.ok(&["-s", name, "type", &name.repeat(20)]);
                desk.ok(&["-s", name, "clipboard", "set", name]);
                desk.ok(&["-s", name, "click", "Report", "--settle", "0"]);
            });
        }
    });
    for (name, probe) in &probes {
        assert_eq!(probe.until("report").last().unwrap().1["Name"], name.repeat(20));
        let windows = desk.json(&["-s", name, "windows"])["windows"].clone();
        assert_eq!((windows.as_array().unwrap().len(), &windows[0]["title"]), (1, &json!(name)));
        assert_eq!(desk.ok(&["-s", name, "clipboard", "get"]), *name);
    }
}

#[test]
fn state_and_list_describe_a_session() {
    let desk = Desk::default();
    assert_eq!(desk.json(&["list"]), json!({ "sessions": [] }));
    assert_eq!(desk.ok(&["spawn", "--size", "640x480", "--scale", "2", "--owner", "ci"]), "default\n");
    let state = desk.json(&["state"]);
    let expected = json!({
        "name": "default", "owner": "ci", "sandboxed": true, "attached": false, "paused": false, "last_actor": null,
        "size": { "width": 640, "height": 480 }, "scale": 2.0,
    });
    expected.as_object().unwrap().iter().for_each(|(key, value)| assert_eq!(&state[key], value, "{key}"));
    assert_eq!(desk.json(&["list"])["sessions"], json!([state]));
    desk.ok(&["move", "5,6", "--settle", "0"]);
    assert_eq!(desk.json(&["state"])["last_actor"], "agent");
}

#[test]
fn a_spawn_that_names_no_session_is_refused_while_default_runs() {
    let desk = Desk::default();
    let outcomes: Vec<_> =
        thread::scope(|scope| [(); 6].map(|()| scope.spawn(|| desk.run(&["spawn"]))).map(|t| t.join().unwrap()).into());
    assert_eq!(outcomes.iter().filter(|outcome| outcome.status == 0).count(), 1, "{outcomes:?}");
    assert!(desk.fails(&["spawn"], 1, "failed").contains("-s default"));
    assert_eq!(Outcome::of(desk.command(&["spawn"]).env("AGENTCOMP_SESSION", "mine")).stdout, "mine\n");
}

#[test]
fn ensure_starts_an_app_only_once() {
    let desk = Desk::default();
    thread::scope(|scope| drop([(); 3].map(|()| scope.spawn(|| desk.ok(&["ensure", "--app", "kcalc"])))));
    assert_eq!(desk.json(&["ensure", "--app", "kcalc"])["created"], false);
    assert_eq!(desk.json(&["state"])["apps"].as_array().unwrap().len(), 1);
}

#[test]
fn a_start_that_expects_another_session_is_refused() {
    let desk = Desk::default();
    desk.ok(&["spawn"]);
    let share = desk.at("share");
    for flags in [
        &["--no-sandbox"][..],
        &["--share", &share],
        &["--owner", "other"],
        &["--size", "800x600"],
        &["--net", "host"],
        &["--allow-port", "81"],
        &["--profile", "p"],
    ] {
        assert!(desk.fails(&[&["spawn", "-s", "default"], flags].concat(), 1, "failed").contains("already running"));
    }
    desk.ok(&["spawn", "-s", "open", "--no-sandbox"]);
    assert!(desk.fails(&["spawn", "-s", "open", "--app", "kcalc"], 1, "failed").contains("--no-sandbox"));
}

#[test]
fn a_session_outlives_its_apps_and_tells_how_they_ended() {
    let desk = Desk::default();
    desk.ok(&["spawn", "--app", "kcalc"]);
    desk.ok(&["key", "ctrl+q"]);
    assert_eq!(desk.json(&["wait", "--exit"])["apps"][0]["status"], 0);
    desk.ok(&["spawn", "-s", "default", "--app", "kcalc"]);
    Process::of_session(&desk).descendant("kcalc").signal(Signal::KILL);
    desk.ok(&["wait", "--exit"]);
    let apps = &desk.json(&["state"])["apps"];
    assert_eq!(
        (&apps[0]["state"], &apps[1]["state"], &apps[1]["signal"]),
        (&json!("exited"), &json!("killed"), &json!(9))
    );
    let logs = desk.ok(&["logs"]);
    assert!(logs.contains("kcalc exited with status 0") && logs.contains("kcalc was killed by signal 9"), "{logs}");
    assert!(desk.fails(&["type", "1"], 3, "not_found").contains("killed by signal 9"));
}

#[test]
fn stop_leaves_no_process_socket_or_temporary_file() {
    for flags in [&[][..], &["--no-sandbox"]] {
        let desk = Desk::default();
        desk.ok(&[&["spawn", "--app", "kcalc"], flags].concat());
        desk.inside(
            "(trap '' TERM; setsid sleep 1000 & until grep -q ^sleep /proc/$!/cmdline; do :; done) >/dev/null 2>&1",
        );
        let session = Process::of_session(&desk);
        let processes = session.descendants();
        assert!(processes.iter().any(|process| process.command.starts_with("sleep")));
        assert_eq!(desk.json(&["stop"])["kept"], json!(null));
        assert!(session.has_ended() && processes.iter().all(Process::has_ended));
        assert_eq!(files_below(&desk.path("run/agentcomp")), [""; 0]);
        assert_eq!(files_below(&desk.path("home/.local/state/agentcomp")), ["journal/journal.db"]);
    }
}

const SAVE: &str = "mkdir -p notes/.git .cache/ro empty && echo a > notes/a.txt && echo b > notes/.git/HEAD && echo c > .cache/ro/c && chmod 500 .cache/ro";

#[test]
fn documents_are_kept_and_caches_are_not() {
    let desk = Desk::for_user(true);
    desk.ok(&["spawn"]);
    assert_eq!(desk.inside(SAVE).status, 0);
    let said = desk.ok(&["stop"]);
    let kept = said.trim().split_once("kept in ").unwrap().1;
    assert_eq!(files_below(kept.as_ref()), ["notes/.git/HEAD", "notes/a.txt"]);
    assert!(desk.fails(&["ui"], 1, "no_session").contains(kept));
}

#[test]
fn a_killed_or_frozen_session_loses_no_document_and_leaves_nothing() {
    for signal in [Signal::KILL, Signal::STOP] {
        let desk = Desk::default();
        desk.ok(&["spawn", "--app", "kcalc"]);
        desk.inside(SAVE);
        let session = Process::of_session(&desk);
        let processes = session.descendants();
        session.signal(signal);
        if signal == Signal::KILL {
            session.wait_for_end();
            processes.iter().for_each(Process::wait_for_end);
        }
        let kept = desk.json(&["stop"])["kept"].as_str().unwrap().to_owned();
        assert_eq!(files_below(kept.as_ref()), ["notes/.git/HEAD", "notes/a.txt"]);
        processes.iter().for_each(Process::wait_for_end);
        assert_eq!(files_below(&desk.path("run")), [""; 0]);
        desk.ok(&["spawn"]);
    }
}

#[test]
fn a_very_long_runtime_folder_works() {
    let desk = Desk::default();
    let runtime = desk.path(&format!("run/{}", "long".repeat(40)));
    fs::create_dir(&runtime).unwrap();
    for arguments in [&["spawn", "--app", "kcalc"][..], &["click", "("], &["stop"]] {
        let outcome = Outcome::of(desk.command(arguments).env("XDG_RUNTIME_DIR", &runtime));
        assert_eq!(outcome.status, 0, "{outcome:?}");
    }
}

#[test]
fn sigterm_ends_a_session_in_good_order_while_its_gate_is_open() {
    let desk = Desk::default();
    desk.ok(&["spawn", "--allow-port", "81"]);
    desk.inside("setsid sh -c 'trap \"echo saved > file; exit\" TERM; sleep 1000 & wait' >/dev/null 2>&1 &");
    desk.inside("until grep -qs ^sleep /proc/*/comm; do :; done");
    let session = Process::of_session(&desk);
    session.signal(Signal::TERM);
    session.wait_for_end();
    assert_eq!(files_below(desk.json(&["documents"])["documents"][0]["path"].as_str().unwrap().as_ref()), ["file"]);
}

#[test]
fn steps_need_no_core_and_other_commands_say_that_it_is_missing() {
    let desk = Desk::default();
    desk.ok(&["spawn"]);
    fs::rename(desk.path("agentcomp-core"), desk.path("aside")).unwrap();
    let (step, batch) = (desk.run(&["windows"]), desk.feed(&["batch", "-"], "windows"));
    let refusal = desk.fails(&["list"], 1, "failed");
    fs::rename(desk.path("aside"), desk.path("agentcomp-core")).unwrap();
    assert_eq!((step.status, batch.status), (0, 0));
    assert!(refusal.contains("cannot run agentcomp-core"), "{refusal}");
}
