//! Bad input gets an error that names the cause and the next step.

use std::{fs, os::unix::fs::PermissionsExt};

use agentcomp_tests::{Desk, Outcome, Toolkit, processes::Process};
use rustix::process::Signal;

#[track_caller]
fn assert_says(message: &str, parts: &[&str]) {
    assert!(parts.iter().all(|part| message.contains(part)), "{message:?} lacks one of {parts:?}");
}

#[test]
fn a_start_that_fails_says_why_and_leaves_no_session() {
    let desk = Desk::default();
    assert_says(
        &desk.fails(&["spawn", "--app", "no-such-app"], 1, "app_failed"),
        &["no program \"no-such-app\"", "install"],
    );
    assert_says(
        &desk.fails(&["spawn", "--", "sh", "-c", "echo oops >&2; exit 7"], 1, "app_failed"),
        &["status 7", "oops"],
    );
    let no_plugins = "from PyQt6.QtGui import QGuiApplication as A; A.setLibraryPaths([]); A([])";
    assert_says(
        &desk.fails(&["spawn", "--", "/usr/bin/python3", "-c", no_plugins], 1, "app_failed"),
        &["no Wayland support", "`doctor`"],
    );
    assert!(!desk.fails(&["spawn", "--", "sh", "-c", "echo no snapshot; false"], 1, "app_failed").contains("as snaps"));
    assert_says(&desk.fails(&["spawn", "--app", "true"], 1, "app_failed"), &["status 0", "`exec`"]);
    assert_says(&desk.fails(&["spawn", "--app", &desk.write("work/plain", "")], 1, "app_failed"), &["chmod +x"]);
    assert_says(&desk.fails(&["spawn", "--app", "kcalc 'oops"], 2, "usage"), &["quote"]);
    assert_says(&desk.fails(&["spawn", "--share", "nowhere"], 2, "usage"), &["nowhere", "exists"]);
    assert_eq!(desk.ok(&["list"]), "");
}

#[test]
fn an_app_that_shows_no_window_in_time_is_left_running() {
    let desk = Desk::default();
    assert_says(
        &desk.fails(&["spawn", "--timeout", "0.3", "--app", "sleep 100"], 4, "timeout"),
        &["still running", "--timeout"],
    );
    assert_eq!(desk.json(&["state"])["apps"][0]["state"], "running");
}

#[test]
fn bad_names_sizes_and_flags_are_usage_errors() {
    let desk = Desk::default();
    for name in ["../up", ".hidden", "a b", &"x".repeat(65)] {
        assert_says(&desk.fails(&["-s", name, "spawn"], 2, "usage"), &["cannot name a session"]);
    }
    for (flag, value) in [
        ("--size", "800"),
        ("--size", "0x0"),
        ("--size", "99999x600"),
        ("--scale", "0"),
        ("--scale", "nan"),
        ("--env", "X"),
        ("--timeout", "-1"),
    ] {
        desk.fails(&["spawn", &format!("{flag}={value}")], 2, "usage");
    }
    assert_eq!(desk.run(&["frobnicate"]).status, 2);
    assert_eq!(desk.ok(&["list"]), "");
}

#[test]
fn every_command_says_when_there_is_no_session() {
    let desk = Desk::default();
    desk.ok(&["spawn", "-s", "other"]);
    let commands = [
        "state",
        "windows",
        "logs",
        "stop",
        "ui",
        "click 1,1",
        "move 1,1",
        "scroll up",
        "type a",
        "key a",
        "screenshot a.png",
        "exec true",
    ];
    for command in commands {
        assert_says(
            &desk.fails(&command.split(' ').collect::<Vec<_>>(), 1, "no_session"),
            &["\"default\"", "`spawn`", "other"],
        );
    }
}

#[test]
fn a_bad_action_sends_nothing() {
    let desk = Desk::default();
    let probe = desk.probe(Toolkit::Qt6, &[]);
    probe.ok(&["click", "Name"]);
    assert_says(&probe.fails(&["key", "a", "ctrl+banana"], 2, "usage"), &["\"banana\" is not a key"]);
    assert_says(&probe.fails(&["type", "ab\x1bc"], 2, "usage"), &["character 3"]);
    assert_says(&probe.fails(&["click", "1280,10"], 2, "usage"), &["outside", "1280x800"]);
    assert_says(&probe.fails(&["click", "Press", "--count", "0"], 2, "usage"), &["count"]);
    assert_says(&probe.fails(&["click", "@e99999", "--timeout", "0"], 3, "not_found"), &["no ref"]);
    assert_says(
        &probe.fails(&["click", "Press", "--window", "Nope", "--timeout", "0"], 3, "not_found"),
        &["w1 \"Probe\""],
    );
    assert_says(
        &probe.fails(&["click", "Press", "--role", "link", "--timeout", "0"], 3, "not_found"),
        &["button \"Press\""],
    );
    assert_says(&probe.fails(&["click", "Press", "--screenshot", "nowhere/a.png"], 2, "usage"), &["nowhere/a.png"]);
    assert_says(&probe.fails(&["click", &"x".repeat(5000)], 2, "usage"), &["at most"]);
    assert_says(&probe.fails(&["close", ""], 2, "usage"), &["empty"]);
    probe.fails(&["key", "", "a"], 2, "usage");
    assert_says(&probe.fails(&["click", "e3", "--timeout", "0"], 3, "not_found"), &["@e3"]);
    assert_says(&probe.fails(&["screenshot", "a.gif"], 2, "usage"), &[".png"]);
    for words in [&["type", "-hunter2"][..], &["type", "my", "hunter2"], &["fill", "Name", "-hunter2"]] {
        let message = probe.fails(words, 2, "usage");
        assert!(message.contains("--file") && !message.contains("unter2"), "{message}");
    }
    assert_says(&probe.fails(&["key", "shift", "--down"], 2, "usage"), &["batch"]);
    assert_says(&probe.fails(&["type", "--file", &probe.write("work/latin1", b"caf\xe9")], 2, "usage"), &["UTF-8"]);
    let (fields, events) = probe.report();
    assert!(fields["Name"] == "" && events.is_empty(), "{fields} {events:?}");
}

#[test]
fn input_with_nothing_to_receive_it_is_not_called_done() {
    let desk = Desk::default();
    desk.ok(&["spawn"]);
    for command in
        [&["click", "5,5"][..], &["type", "a"], &["key", "a"], &["scroll", "down"], &["ui"], &["drag", "1,1", "9,9"]]
    {
        assert_says(&desk.fails(command, 3, "not_found"), &["no window is open", "`spawn"]);
    }
}

#[test]
fn a_frozen_app_gives_a_timeout_and_the_session_goes_on() {
    let desk = Desk::default();
    let probe = desk.probe(Toolkit::Qt6, &[]);
    let app = Process::of_session(&desk).descendant("qt.py");
    app.signal(Signal::STOP);
    assert_says(&probe.fails(&["click", "5,500", "--timeout", "0.5"], 4, "timeout"), &["not reading its input"]);
    probe.fails(&["ui", "--timeout", "0.5"], 4, "timeout");
    probe.fails(&["click", "Press", "--timeout", "0.5"], 4, "timeout");
    assert_eq!(probe.screenshot(&[]).width, 1280);
    app.signal(Signal::CONT);
    assert!(probe.received("click").is_empty());
}

#[test]
fn a_busy_app_is_not_said_to_have_ignored_a_click() {
    let desk = Desk::default();
    desk.script("odd.py slow", &[]);
    desk.ok(&["move", "Work"]);
    assert_ne!(desk.json(&["click", "Work"])["picture"], "unchanged");
    desk.ok(&["wait", "Finished"]);
}

#[test]
fn fill_says_when_the_app_changed_the_text() {
    let desk = Desk::default();
    desk.script("odd.py limited", &[]);
    let message = desk.fails(&["fill", "Short", "secret", "--timeout", "1"], 1, "failed");
    assert!(message.contains("holds 3 characters") && !message.contains("sec"), "{message}");
}

#[test]
fn a_missing_or_refused_bubblewrap_never_leads_to_an_unconfined_app() {
    let desk = Desk::default();
    let canary = desk.at("work/ran");
    let spawn = |path: &str| Outcome::of(desk.command(&["spawn", "--", "/bin/touch", &canary]).env("PATH", path));
    assert_says(&spawn("/nowhere").stderr, &["bubblewrap is not installed", "--no-sandbox"]);
    let fake =
        desk.write("work/bin/bwrap", "#!/bin/sh\necho 'bwrap: setting up uid map: Permission denied' >&2; exit 1\n");
    fs::set_permissions(fake, fs::Permissions::from_mode(0o755)).unwrap();
    assert_says(&spawn(&desk.at("work/bin")).stderr, &["uid map: Permission denied", "user namespaces"]);
    assert!(!desk.path("work/ran").exists());
    assert_eq!(fs::read_dir(desk.path("run/agentcomp")).unwrap().count(), 0);
    assert_eq!(fs::read_dir(desk.path("home/.local/state/agentcomp/homes")).unwrap().count(), 0);
}

#[test]
fn an_app_that_crashes_on_its_input_is_not_said_to_have_taken_it() {
    let desk = Desk::default();
    desk.script("odd.py crashing", &[]);
    assert_says(&desk.fails(&["type", "a"], 1, "app_failed"), &["killed by signal 6", "`logs`"]);
}

#[test]
fn a_label_that_is_tied_to_no_field_names_the_nearest() {
    let desk = Desk::default();
    desk.script("odd.py labelled", &[]);
    assert_says(&desk.fails(&["fill", "Width", "7"], 2, "usage"), &["only a label", "spinbutton"]);
}
