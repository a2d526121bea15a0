//! `batch`, `events`, and steps that overlap or are cancelled.

use std::{
    io::{BufRead, BufReader},
    process::Stdio,
    thread,
};

use agentcomp_tests::{Desk, Toolkit};
use serde_json::{Value, json};

#[test]
fn a_batch_stops_at_its_first_failure_and_says_how_far_it_got() {
    let desk = Desk::default();
    let probe = desk.probe(Toolkit::Qt6, &[]);
    let file = desk.write("work/steps", "\u{feff}# a form\r\nfill Name 'two words'\r\n\r\n{\"action\":\"click\",\"target\":\"Press\"}\r\nscreenshot b.png\r\nclick Nope --timeout 0\r\nclick Agree\r\n");
    let outcome = desk.run(&["batch", &file, "--json"]);
    let report: Value = serde_json::from_str(&outcome.stdout).unwrap();
    assert_eq!(
        (outcome.status, &report["done"], &report["total"], &report["results"][2]["file"]),
        (3, &json!(3), &json!(5), &json!("b.png"))
    );
    assert!(report["error"]["message"].as_str().unwrap().starts_with("line 6 failed, after 3 of 5"));
    let (fields, events) = probe.report();
    assert_eq!((&fields["Name"], events), (&json!("two words"), vec![("click".into(), json!("Press"))]));

    assert!(desk.feed(&["batch", "-"], "click Press\nclack\n").stderr.contains("line 2"));
    assert!(probe.received("click").is_empty());
}

#[test]
fn events_give_the_state_and_then_each_change() {
    let desk = Desk::default();
    let probe = desk.probe(Toolkit::Gtk3, &[]);
    let mut watcher = desk.command(&["events", "--json", "--timeout", "60"]).stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(watcher.stdout.take().unwrap())
        .lines()
        .map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap());
    let mut next = |kind: &str| lines.find(|event| event["event"] == kind).unwrap();
    assert_eq!(next("window_opened")["title"], "Probe");
    probe.press("Dialog");
    assert_eq!((&next("window_opened")["title"], &next("focus")["window"]), (&json!("Question"), &json!("w2")));
    probe.press("Accept");
    assert_eq!(next("window_closed")["window"], "w2");
    probe.press("Press");
    next("picture");
    probe.ok(&["clipboard", "set", "x"]);
    next("clipboard");
    probe.ok(&["close"]);
    assert_eq!(next("app_ended")["detail"], "exited with status 0");
    desk.ok(&["stop"]);
    assert_eq!(watcher.wait().unwrap().code(), Some(1));
}

#[test]
fn a_wait_does_not_hold_up_the_action_that_ends_it() {
    let desk = Desk::default();
    let probe = desk.probe(Toolkit::Qt6, &[]);
    thread::scope(|scope| {
        let waiting = scope.spawn(|| desk.json(&["wait", "Accept", "--window", "Question"]));
        probe.press("Dialog");
        assert_eq!(waiting.join().unwrap()["target"]["role"], "button");
    });
    assert!(desk.fails(&["wait", "Accept", "--gone", "--timeout", "0.2"], 4, "timeout").contains("still there"));
    desk.fails(&["wait", "--exit", "--timeout", "0"], 4, "timeout");
}

#[test]
fn texts_from_two_callers_do_not_interleave() {
    let desk = Desk::default();
    let probe = desk.probe(Toolkit::Qt6, &[]);
    probe.ok(&["click", "Notes", "--settle", "0"]);
    let texts = ["a\n".repeat(300), "b\n".repeat(300)];
    thread::scope(|scope| drop(texts.each_ref().map(|text| scope.spawn(|| desk.ok(&["type", text])))));
    let notes = probe.report().0["Notes"].as_str().unwrap().to_owned();
    assert!(notes == texts.concat() || notes == texts[1].clone() + &texts[0]);
}

#[test]
fn a_killed_caller_holds_nothing_and_does_nothing_later() {
    let desk = Desk::default();
    let probe = desk.probe(Toolkit::Qt6, &[]);
    probe.ok(&["click", "Pad", "--settle", "0"]);
    let mut holder = desk.command(&["key", "ctrl+k", "--hold", "500"]).spawn().unwrap();
    probe.expect("key", "ctrl+k");
    assert!(probe.fails(&["click", "Press", "--timeout", "0.2"], 4, "timeout").contains("nothing was done"));
    holder.kill().unwrap();
    holder.wait().unwrap();
    probe.expect("keyup", Value::Null);
    probe.ok(&["key", "k", "--settle", "0"]);
    assert_eq!(probe.report().1, [("key".into(), json!("k")), ("keyup".into(), Value::Null)]);
}

#[test]
fn an_app_with_no_text_input_gets_any_text_as_keys() {
    for (toolkit, setting) in
        [(Toolkit::Qt6, "QT_IM_MODULE=compose"), (Toolkit::Gtk3, "GTK_IM_MODULE=gtk-im-context-simple")]
    {
        let desk = Desk::default();
        let probe = desk.probe(toolkit, &["--env", setting]);
        let text: String = "Né €5 שלום 😀\r\n".chars().chain(('\u{4e00}'..).take(500)).collect();
        probe.ok(&["click", "Notes", "--settle", "0"]);
        probe.ok(&["key", "Caps_Lock", "--settle", "0"]);
        probe.ok(&["type", &text]);
        probe.ok(&["key", "a"]);
        assert_eq!(probe.report().0["Notes"], text.replace('\r', "") + "a");
    }
}

#[test]
fn a_change_that_came_to_rest_is_not_waited_for_again() {
    let desk = Desk::default();
    desk.script("odd.py slow", &[]);
    desk.ok(&["click", "Work", "--settle", "0"]);
    desk.ok(&["wait", "Finished"]);
    desk.ok(&["wait", "--idle"]);
    desk.fails(&["wait", "--change", "--timeout", "0"], 4, "timeout");
}
