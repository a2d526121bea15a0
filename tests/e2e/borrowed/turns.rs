//! Whose the desktop is.

use std::{
    io::{BufRead, BufReader, Write},
    process::{Child, Stdio},
    time::Duration,
};

use agentcomp_tests::{
    CONFIG, Desk, Outcome, Toolkit,
    host::{AMBER, BLUE, GREEN, Host, ORANGE},
    poll,
    processes::{Process, Started},
};
use rustix::process::Signal;

use super::{host, pressed, typed};

fn batch(desk: &Desk, lines: &str) -> Child {
    desk.begin(&["batch", &desk.write("work/batch", lines)])
}

/// Checks that nothing reaches the app any more, once the strip is green.
fn await_pause(host: &Host, events: &agentcomp_tests::Events, kind: &str) -> usize {
    host.strip(GREEN, 62);
    host.await_hands();
    std::iter::repeat_with(|| events.arrives(kind, Duration::from_millis(300))).take_while(|&came| came).count()
}

#[test]
fn a_paused_batch_parks_and_ends_on_the_exact_pixel() {
    let desk = Desk::default();
    let host = host(&desk);
    let (_app, events) = host.open("marks.py", &[("TYPIST_MS", "1")]);
    let clicks: String = (0..40).map(|n| format!("click {},{} --settle 0.05\n", 100 + 40 * n, 400 + 20 * n)).collect();
    let running = batch(&desk, &format!("drive begin Clicking\n{clicks}"));
    host.grant();
    assert_eq!(pressed(&events), [50, 200]);
    host.swaymsg(&["mode other"]);
    host.human.press("ctrl+alt+Escape");
    let before = 1 + await_pause(&host, &events, "press");
    assert!(before < 40);
    assert_eq!(host.grab_output("HEADLESS-2").extent_of(GREEN), Some([280, 16, 1240, 124]));
    host.swaymsg(&["mode default"]);
    host.resume();
    let outcome = Outcome::from(running);
    assert_eq!(outcome.status, 0, "{outcome:?}");
    (before as i64..40).for_each(|n| assert_eq!(pressed(&events), [50 + 20 * n, 200 + 10 * n]));

    // Typing goes on too, unless the human has used the apps.
    host.allow(&["Typing"]);
    for is_used in [false, true] {
        let typing = desk.begin(&["type", &format!("{}\n", "x".repeat(3000))]);
        events.until("key");
        host.press_strip(AMBER, 0);
        let before = 1 + await_pause(&host, &events, "key");
        is_used.then(|| host.human.press("shift+1 Return"));
        host.resume();
        let outcome = Outcome::from(typing);
        assert_eq!(outcome.status, if is_used { 5 } else { 0 }, "{outcome:?}");
        assert_eq!(before + typed(&events).len(), if is_used { before + 1 } else { 3000 });
        assert_eq!(outcome.stderr.contains(&format!("{before} of 3001")), is_used, "{outcome:?}");
    }
}

#[test]
fn a_denial_does_nothing_a_second_agent_waits_and_the_strip_goes_with_the_holder() {
    let desk = Desk::default();
    let host = host(&desk);
    let (_app, events) = host.open("marks.py", &[]);
    host.swaymsg(&["fullscreen enable"]);
    let denied = batch(&desk, "drive begin Please\ntype denied");
    host.press_strip(BLUE, 100);
    assert_eq!(Outcome::from(denied).status, 5);
    host.shows("no strip", |picture| picture.count(BLUE) + picture.count(AMBER) == 0);

    let holder = Started::new(desk.program("sleep").arg("600"));
    host.allow(&["First", "--who", "first", "--pid", &holder.process().pid.to_string()]);
    assert_eq!(host.strip(AMBER, 62), [190, 8, 620, 62]);
    let mut second = desk.command(&["batch", &desk.write("work/second", "drive begin Second\ntype 2\nkey Return")]);
    let second = second.env_remove("AGENTCOMP_DRIVE").stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let stranger = Outcome::of(desk.command(&["type", "3"]).env("AGENTCOMP_DRIVE", "guess"));
    assert!(stranger.status == 5 && stranger.stderr.contains("\"first\" has the desktop"), "{stranger:?}");
    desk.ok(&["type", "1"]);
    holder.process().signal(Signal::KILL);
    // Silence grants it.
    host.strip(BLUE, 62);
    assert_eq!(Outcome::from(second).status, 0);
    assert_eq!(typed(&events), "12");
    host.shows("no strip", |picture| picture.count(BLUE) + picture.count(AMBER) == 0);
    desk.fails(&["type", "late"], 5, "held");
}

#[test]
fn the_keys_are_bound_for_the_drive_beside_the_users_own() {
    let desk = Desk::default();
    let host = host(&desk);
    let (_app, events) = host.open("marks.py", &[]);
    let own_binding_works = || {
        host.human.press("ctrl+alt+q");
        poll("the user's binding", || std::fs::remove_file(desk.path("home/own binding")).ok());
    };
    host.allow(&["Working"]);
    own_binding_works();
    for chord in ["ctrl+alt+q", "ctrl+alt+Escape"] {
        assert!(desk.fails(&["key", chord], 2, "usage").contains("the human's keys"));
    }
    host.swaymsg(&["mode other"]);
    host.human.press("ctrl+alt+q");
    host.strip(AMBER, 4);
    host.swaymsg(&["fullscreen enable"]);
    host.shows("the line covered", |picture| picture.count(AMBER) == 0);
    host.human.press("ctrl+alt+q");
    host.strip(AMBER, 62);
    host.swaymsg(&["mode default"]);
    desk.ok(&["drive", "end"]);
    host.shows("no strip", |picture| picture.count(AMBER) == 0);
    own_binding_works();
    host.human.press("ctrl+alt+Escape Return");
    assert_eq!((typed(&events), &desk.json(&["state"])["paused"]), ("\u{1b}".into(), &false.into()));
}

#[test]
fn driving_stops_with_the_strip_and_a_pause_outlasts_the_session() {
    let desk = Desk::default();
    let host = host(&desk);
    let (_app, events) = host.open("marks.py", &[]);
    host.allow(&["Working"]);
    let waiting = desk.begin(&["wait", "Never"]);
    let sway = host.server.program("sway");
    sway.signal(Signal::STOP);
    let outcome = Outcome::from(waiting);
    assert!(outcome.status == 1 && outcome.stderr.contains("driving stopped"), "{outcome:?}");
    assert!(desk.json(&["state"])["drive"].is_null());
    sway.signal(Signal::CONT);

    host.allow(&["Again"]);
    desk.ok(&["pause"]);
    host.await_hands();
    let session = Process::of_session(&desk);
    let janitor = session.descendant("__reap");
    session.signal(Signal::KILL);
    host.resume();
    janitor.wait_for_end();
    host.human.press("ctrl+alt+Escape Return");
    assert_eq!(typed(&events), "\u{1b}");
}

#[test]
fn an_agents_click_is_never_the_humans() {
    let desk = Desk::default();
    let host = host(&desk);
    let other = desk.probe(Toolkit::Qt6, &["-s", "other", "--size", "800x600", "--attach"]);
    // Away from the desktop's own strip.
    host.swaymsg(&[
        "[title=other] move to output HEADLESS-1, floating enable, resize set 800 629, move position 100 120",
    ]);
    let [x, y, width, _] = poll("the window", || host.grab().extent_of(ORANGE).filter(|found| found[1] == 120));
    let (server, state) = (desk.serve("0", &[]), || desk.json(&["-s", "other", "state"]));
    let spot = |(x, y): (usize, usize)| format!("{},{}", 2 * x, 2 * y);
    let mut asking = desk.begin(&["drive", "begin", "Clicking"]);
    // The human is at work in the window, so its own agent has to ask.
    host.strip(BLUE, 62);
    host.human.click((x + 400, y + 590));
    host.press_strip(BLUE, 0);
    desk.set_variable(
        "AGENTCOMP_DRIVE",
        BufReader::new(asking.stdout.take().unwrap()).lines().next().unwrap().unwrap().trim(),
    );
    asking.wait().unwrap();

    let question = desk.begin(&["-s", "other", "drive", "begin", "May I"]);
    let [left, top, length, _] = host.strip(BLUE, 62);
    assert_eq!(left + length / 2, x + width / 2);
    for offset in [150, 50] {
        desk.ok(&["click", &spot((left + length - offset, top + 30)), "--settle", "0"]);
    }
    assert!(host.grab().count(BLUE) > 0 && state()["drive"].is_null());
    assert_eq!(Outcome::from(question).status, 0);
    // Nor does it reach the apps in the window.
    let press = other.json(&["-s", "other", "wait", "Press"]);
    let at = |axis: &str| press["target"][axis].as_u64().unwrap() as usize;
    desk.ok(&["click", &spot((x + 3 + at("x"), y + 3 + at("y")))]);
    assert!(!other.events.arrives("click", Duration::from_millis(200)));

    // A viewer on this desktop would send these for its clicks.
    for request in ["DELETE /human/pause", "DELETE /human/sessions/other", "POST /human/sessions/other/notes"] {
        assert_eq!(server.ask(&server.human, request, "{}", &[]).0, 409);
    }
    let mut viewer = server.socket(&server.human, "/human/sessions/other/view");
    for message in [r#"{"do": "answer", "allow": true}"#, r#"{"do": "control", "taken": false}"#] {
        viewer.send(message.into()).unwrap();
        assert!(viewer.read().unwrap().to_string().contains("driving the desktop"));
    }

    // Resume comes where Pause is.
    assert!(desk.fails(&["click", &spot((760, 38))], 3, "covered").contains("under the strip"));
    assert_eq!(server.ask(&server.human, "POST /human/pause", "", &[]).0, 200);
    host.await_hands();
    desk.fails(&["click", &spot((left + length - 50, top + 30)), "--timeout", "0.5"], 5, "held");
    assert_eq!(state()["paused"], true);
    assert_eq!(server.ask(&server.human, "DELETE /human/pause", "", &[]).0, 200);
}

#[test]
fn a_touch_of_the_real_mouse_pauses_if_the_human_opts_in() {
    let desk = Desk::default();
    let host = host(&desk);
    desk.write(CONFIG, "desktop = true\npause-on-touch = true\n");
    let mut mouse = desk.program("/usr/bin/python3");
    let mut mouse = mouse.arg(desk.at("apps/mouse.py")).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let variables = BufReader::new(mouse.stdout.take().unwrap()).lines().next().expect("umockdev failed").unwrap();
    let mut start = desk.command(&["windows"]);
    assert_eq!(Outcome::of(start.envs(variables.split(' ').map(|pair| pair.split_once('=').unwrap()))).status, 5);
    host.allow(&["Working"]);
    // The agent's own devices do not count, and the human's hand has a second to come to rest.
    desk.ok(&["click", "500,900", "--settle", "1.2"]);
    desk.fails(&["wait", "Never", "--timeout", "1.2"], 4, "timeout");
    assert_eq!(desk.json(&["state"])["paused"], false);
    writeln!(mouse.stdin.as_ref().unwrap()).unwrap();
    host.resume();
    desk.ok(&["stop"]);
    mouse.wait().unwrap();
}
