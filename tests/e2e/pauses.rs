//! The pause latch, and what becomes of work in flight.

use std::{fs, process::Child};

use agentcomp_tests::{
    Clock, Desk, Outcome, Toolkit,
    host::{AMBER, GREEN, Host, PICTURE},
    poll,
};
use serde_json::json;

/// Waits until a session has told the strip that an agent is parked, or that none is.
fn wait_for_parking(desk: &Desk, is_parked: bool) {
    let notes = || fs::read_dir(desk.path("home/.local/state/agentcomp/latch")).unwrap().flatten();
    let says_so = |note: fs::DirEntry| fs::read_to_string(note.path()).is_ok_and(|text| text.contains("\"parked\":{"));
    poll("change of parking", || (notes().any(says_so) == is_parked).then_some(()));
}

fn parked(desk: &Desk, arguments: &[&str]) -> Child {
    wait_for_parking(desk, false);
    let agent = desk.begin(arguments);
    wait_for_parking(desk, true);
    agent
}

fn pause_by_key(host: &Host) {
    host.human.press("ctrl+alt+esc");
    poll("pause", || (host.json(&["state"])["paused"] == true).then_some(()));
}

#[test]
fn a_pause_holds_every_session_and_hides_the_humans_turn() {
    let desk = Desk::default();
    let host = Host::new(&desk, 1);
    let probe = desk.probe(Toolkit::Qt6, &[]);
    let elsewhere =
        |arguments: &[&str]| Outcome::of(desk.command(arguments).env("XDG_RUNTIME_DIR", desk.path("share"))).status;
    assert_eq!(elsewhere(&["spawn"]), 0);
    desk.ok(&["pause"]);
    assert_eq!(host.strip(GREEN, 62), [390, 8, 620, 62]);
    assert!(desk.json(&["state"])["paused"] == true && desk.ok(&["list"]).contains("paused"));
    let calls = [
        "click Press",
        "type x",
        "screenshot a.png",
        "ui",
        "windows",
        "logs",
        "clipboard get",
        "wait Press",
        "exec true",
        "drive begin Work",
    ];
    for call in calls {
        let arguments: Vec<_> = ["--timeout", "0.05"].into_iter().chain(call.split(' ')).collect();
        assert!(desk.fails(&arguments, 5, "held").contains("the human has paused"), "{call}");
    }
    assert_eq!(desk.ok(&["events", "--timeout", "0.05"]), "");
    assert!(desk.fails(&["resume"], 2, "usage").contains("only the human"));

    // An agent may have been started with another environment.
    assert_eq!([elsewhere(&["windows", "--timeout", "0"]), elsewhere(&["stop"])], [5, 0]);

    let mut killed = parked(&desk, &["click", "Dialog"]);
    killed.kill().and_then(|()| killed.wait()).unwrap();
    let agent = parked(&desk, &["click", "Press"]);
    host.resume();
    assert_eq!(Outcome::from(agent).status, 0);
    assert_eq!(probe.received("click"), ["Press"], "a call that timed out or was killed ran later");
}

#[test]
fn a_pause_is_refused_where_it_could_show_no_way_to_resume() {
    let desk = Desk::default();
    desk.ok(&["spawn", "--layer-shell"]);
    assert!(desk.fails(&["pause"], 1, "failed").contains("no way to resume"));
    for display in ["nowhere", "agentcomp/default/wayland-0"] {
        desk.set_variable("WAYLAND_DISPLAY", display);
        desk.fails(&["pause"], 1, "failed");
        desk.fails(&["attach"], 1, "failed");
    }
    assert_eq!(desk.json(&["state"])["paused"], false);
}

#[test]
fn the_way_to_resume_outlasts_the_window_and_the_session() {
    let desk = Desk::default();
    let host = Host::new(&desk, 1);
    desk.ok(&["spawn", "--attach"]);
    desk.ok(&["jump"]);
    desk.ok(&["drive", "begin", "Working"]);
    let [x, y, ..] = host.strip(AMBER, 62);
    // The second half of a double click lands on Resume.
    host.human.click((x + 570, y + 20));
    host.human.click((x + 570, y + 20));
    assert_eq!(host.strip(GREEN, 62), [390, 11, 620, 62]);
    desk.ok(&["stop"]);
    poll("the host's own strip", || (host.strip(GREEN, 62)[1] == 8).then_some(()));
    host.resume();
    desk.ok(&["spawn"]);
    assert_eq!(desk.json(&["state"])["paused"], false);
}

#[test]
fn pause_parks_typing_between_characters() {
    let desk = Desk::default();
    let host = Host::new(&desk, 1);
    let events = desk.logged_script("typist.py", &[], &["--attach"]);
    desk.ok(&["jump"]);
    let text: String = (0..150).map(|n| format!("{n:03}é ")).collect();
    let interrupted = || {
        let agent = desk.begin(&["type", &text]);
        let first = events.until("key");
        pause_by_key(&host);
        wait_for_parking(&desk, true);
        (agent, first)
    };
    let joined =
        |seen: &[(String, serde_json::Value)]| seen.iter().filter_map(|event| event.1.as_str()).collect::<String>();

    let (agent, first) = interrupted();
    // Only looking around changes nothing.
    host.human.point((700, 500));
    host.resume();
    assert_eq!(Outcome::from(agent).status, 0);
    desk.ok(&["key", "Return", "--settle", "0"]);
    assert_eq!(joined(&[first, events.until("return")].concat()), text);

    let (agent, first) = interrupted();
    host.human.press("Return");
    let arrived = joined(&[first, events.until("return")].concat());
    host.resume();
    let outcome = Outcome::from(agent);
    let how_far = format!("{} of 750 characters were sent", arrived.chars().count());
    assert!(outcome.status == 5 && outcome.stderr.contains(&how_far) && text.starts_with(&arrived), "{outcome:?}");
    desk.ok(&["key", "Return", "--settle", "0"]);
    assert_eq!(events.until("return").len(), 1, "more of the text came");
}

#[test]
fn after_the_humans_turn_names_are_found_again_and_points_are_not_trusted() {
    let desk = Desk::default();
    let host = Host::new(&desk, 1);
    let probe = host.visit(Toolkit::Qt6);
    let replace = host.place_of(&desk.node("Replace"));
    let (x, y) = host.place_of(&desk.node("Press"));
    let point = format!("{},{}", x - PICTURE.0, y - PICTURE.1);

    pause_by_key(&host);
    let agent = parked(&desk, &["click", &point]);
    host.resume();
    assert_eq!(Outcome::from(agent).status, 0);
    probe.expect("click", "Press");

    pause_by_key(&host);
    let by_name = parked(&desk, &["--json", "click", "Heir"]);
    host.human.click(replace);
    probe.expect("click", "Replace");
    host.resume();
    assert_eq!(serde_json::from_str::<serde_json::Value>(&Outcome::from(by_name).stdout).unwrap()["human_acted"], true);
    probe.expect("click", "Heir");

    pause_by_key(&host);
    host.human.click(replace);
    probe.expect("click", "Replace");
    let by_point = parked(&desk, &["click", &point]);
    host.resume();
    let outcome = Outcome::from(by_point);
    assert!(outcome.status == 5 && outcome.stderr.contains("nothing was done"), "{outcome:?}");
    assert_eq!(probe.received("click"), [""; 0]);

    // A batch has seen nothing of its own picture, and a name tells it nothing of points.
    for (lines, stop) in [
        ("screenshot a.png\ntype x".into(), "line 2"),
        (format!("click Pad --settle 0\nkey k --settle 0\nclick {point}"), "line 3"),
    ] {
        pause_by_key(&host);
        let batch = parked(&desk, &["batch", &desk.write("work/batch", lines)]);
        host.human.click(replace);
        probe.expect("click", "Replace");
        host.resume();
        let outcome = Outcome::from(batch);
        assert!(outcome.status == 5 && outcome.stderr.contains(stop), "{outcome:?}");
    }
}

#[test]
fn a_click_finishes_and_nothing_stays_held() {
    let desk = Desk::default();
    let host = Host::new(&desk, 1);
    let probe = desk.probe(Toolkit::Qt6, &[]);
    let agent = desk.begin(&["click", "Pad", "--hold", "0.5", "--settle", "0"]);
    probe.until("press");
    desk.ok(&["pause"]);
    assert_eq!(Outcome::from(agent).status, 0);
    probe.until("release");
    host.resume();

    let batch = |lines: &str| desk.begin(&["batch", &desk.write("work/batch", lines)]);
    let agent = batch("key k --down\nwait Arrived\nkey k --up --settle 0");
    probe.until("key");
    desk.ok(&["pause"]);
    probe.until("keyup");
    host.resume();
    probe.ok(&["click", "Late", "--settle", "0"]);
    assert_eq!(Outcome::from(agent).status, 0);
    probe.expect("key", "k");
    probe.until("keyup");

    probe.ok(&["click", "Pad", "--settle", "0"]);
    let agent = batch("click Pad --down --settle 0\nwait --change\nclick Pad --up");
    (0..2).for_each(|_| drop(probe.until("press")));
    desk.ok(&["pause"]);
    probe.expect("release", json!("left"));
    host.resume();
    probe.press("Press");
    let outcome = Outcome::from(agent);
    assert!(outcome.status == 5 && outcome.stderr.contains("was released"), "{outcome:?}");
}

#[test]
fn a_long_pause_is_pointed_out_and_then_returns_the_call() {
    let desk = Desk::default();
    let (host, clock) = (Host::new(&desk, 1), Clock::new(&desk));
    desk.ok(&["spawn"]);
    desk.ok(&["drive", "begin", "Waiting for a login"]);
    desk.ok(&["pause"]);
    let [x, y, ..] = host.strip(GREEN, 62);
    let title = |seen: &agentcomp_tests::Picture| (x + 62..x + 150).map(|x| seen.at(x, y + 22)).collect::<Vec<_>>();
    let (yours, agent) = (title(&host.grab()), parked(&desk, &["windows"]));
    clock.pass(120);
    host.shows("AGENT WAITING", |seen| title(seen) != yours);
    host.strip(GREEN, 62);

    desk.ok(&["quiet"]);
    clock.pass(60);
    host.strip(GREEN, 4);
    host.human.click((700, 1));
    // The card's button is green too.
    host.strip(GREEN, 125);
    host.human.click((x + 460, y + 108));
    host.strip(GREEN, 62);

    desk.ok(&["quiet"]);
    clock.pass(420);
    let outcome = Outcome::from(agent);
    assert!(outcome.status == 5 && outcome.stderr.contains("has paused"), "{outcome:?}");
    host.strip(GREEN, 4);
    clock.pass(1400);
    host.strip(GREEN, 62);
    let state = desk.json(&["state"]);
    assert_eq!([&state["paused"], &state["drive"]["line"]], [&json!(true), &json!("Waiting for a login")]);
}
