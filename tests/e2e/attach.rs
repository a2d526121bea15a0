//! A session's window on sway, and the human's use of it.

use agentcomp_tests::{
    Desk, Outcome, Toolkit,
    host::{Host, ORANGE, PICTURE},
    poll,
    processes::Started,
};
use serde_json::json;

#[test]
fn the_window_opens_on_its_workspace_and_leaves_the_human_alone() {
    let desk = Desk::default();
    let host = Host::new(&desk, 1);
    let (_app, own) = desk.own_app("qt.py PyQt6", &[("PROBE_TITLE", "Own")]);
    poll("window of the human's", || host.windows().pop());
    let probe = desk.probe(Toolkit::Qt6, &["--attach"]);
    let places = || {
        host.windows()
            .into_iter()
            .map(|(space, window)| json!([space, window["app_id"] == "agentcomp", window["focused"]]))
            .collect::<Vec<_>>()
    };
    assert_eq!(places(), [json!(["1", false, true]), json!(["10", true, false])]);
    assert_eq!(desk.json(&["state"])["attached"], true);

    // The host asks for no frames of a hidden window, and the apps still get theirs.
    let pad = desk.node("Pad");
    let (x, y) = host.place_of(&pad);
    host.human.click((x - PICTURE.0, y - PICTURE.1));
    own.until("release");
    for _ in 0..4 {
        assert_eq!(probe.press("Press")["picture"], "changed");
    }
    probe.ok(&["click", "Pad", "--settle", "0"]);
    probe.ok(&["key", "k", "--settle", "0"]);
    host.human.scroll_down();
    assert_eq!(own.until("scroll").len(), 1, "the agent's input reached the human's app");

    assert!(desk.ok(&["attach", "--workspace", "7"]).contains("on workspace 7"));
    poll("move to workspace 7", || (places() == [json!(["1", false, true]), json!(["7", true, false])]).then_some(()));
    desk.ok(&["jump"]);
    assert_eq!(places()[1], json!(["7", true, true]));
}

#[test]
fn the_window_shows_the_picture_its_outline_and_the_agents_cursor() {
    let desk = Desk::default();
    let host = Host::new(&desk, 1);
    let probe = host.visit(Toolkit::Qt6);
    host.human.point((20, 400));
    for _ in 0..3 {
        probe.press("Press");
        probe.ok(&["move", "1270,790", "--settle", "0"]);
        probe.ok(&["wait", "--idle"]);
        let own = probe.screenshot(&[]);
        let is_same = |seen: &agentcomp_tests::Picture| {
            (0..780).all(|y| (0..1280).all(|x| seen.at(PICTURE.0 + x, PICTURE.1 + y) == own.at(x, y)))
        };
        let seen = host.shows("the session's pixels", |seen| {
            is_same(seen) && seen.at(PICTURE.0 + 1273, PICTURE.1 + 798) == ORANGE
        });
        assert_eq!([seen.at(0, 400), seen.at(1399, 400), seen.at(700, 0), seen.at(700, 899)], [ORANGE; 4]);
        assert!((12..70).any(|x| (880..895).any(|y| seen.at(x, y) != ORANGE)), "the name is missing");
        assert_eq!(own.count(ORANGE), 0);
    }
}

#[test]
fn resizing_closing_or_losing_the_window_disturbs_no_app() {
    let desk = Desk::default();
    let host = Host::new(&desk, 1);
    let probe = host.visit(Toolkit::Qt6);
    let (press, is_detached) = (desk.node("Press"), || (desk.json(&["state"])["attached"] == false).then_some(()));
    host.swaymsg(&["floating enable, resize set 646 429, move position 0 0"]);
    host.shows("a small window", |seen| seen.extent_of(ORANGE) == Some([0, 0, 646, 429]));
    assert_eq!((desk.node("Press"), &desk.json(&["state"])["size"]["width"]), (press.clone(), &json!(1280)));
    let (x, y) = host.place_of(&press);
    host.human.click((3 + (x - PICTURE.0) / 2, 3 + (y - PICTURE.1) / 2));
    probe.expect("click", "Press");

    host.swaymsg(&["kill"]);
    poll("close", is_detached);
    desk.ok(&["attach"]);
    desk.ok(&["detach"]);
    poll("detach", || host.windows().is_empty().then_some(()));
    desk.ok(&["attach"]);
    host.server.program("sway").signal(rustix::process::Signal::STOP);
    probe.press("Press");
    host.server.program("sway").signal(rustix::process::Signal::KILL);
    poll("loss of the host", is_detached);
    probe.press("Press");
    assert!(desk.fails(&["attach"], 1, "failed").contains("WAYLAND_DISPLAY"));
}

fn each_keeps_their_own_layout(toolkit: Toolkit, scale: usize) {
    let desk = Desk::default();
    let host = Host::new(&desk, scale);
    let probe = host.visit(toolkit);
    host.human.use_layout("de,il");
    host.human.click(host.place_of(&desk.node("Name")));
    desk.ok(&["wait", "--idle"]);
    host.human.press("y shift+y semicolon Scroll_Lock a");
    desk.ok(&["wait", "--text", "zZöש"]);
    assert_eq!(desk.json(&["state"])["last_actor"], "human");

    host.human.press("Caps_Lock");
    host.human.key("shift", true);
    desk.ok(&["type", " Yz 2026.7.3"]);
    assert_eq!(desk.json(&["state"])["last_actor"], "agent");
    host.human.key("shift", false);
    host.human.press("Caps_Lock b");
    poll("the human's key", || (desk.json(&["state"])["last_actor"] == "human").then_some(()));
    assert!(desk.ok(&["windows"]).contains("the human has used the apps"));
    assert!(!desk.ok(&["windows"]).contains("human"));
    assert_eq!(probe.report().0["Name"], "zZöש Yz 2026.7.3נ");
}

#[test]
fn each_keeps_their_own_layout_in_qt_on_a_dense_screen() {
    each_keeps_their_own_layout(Toolkit::Qt6, 2);
}

#[test]
fn each_keeps_their_own_layout_in_gtk() {
    each_keeps_their_own_layout(Toolkit::Gtk3, 1);
}

#[test]
fn each_keeps_their_own_layout_in_chromium() {
    each_keeps_their_own_layout(Toolkit::Chromium, 1);
}

#[test]
fn the_human_has_repeat_the_wheel_and_cursor_shapes() {
    let desk = Desk::default();
    let host = Host::new(&desk, 1);
    let probe = host.visit(Toolkit::Gtk3);
    let (pad, notes) = (host.place_of(&desk.node("Pad")), host.place_of(&desk.node("Notes")));
    // An arrow hangs down from its point, and a text cursor reaches above it.
    host.human.point(notes);
    host.shows("a text cursor", |seen| {
        (4..9).any(|up| seen.at(notes.0, notes.1 - up) != seen.at(notes.0 + 40, notes.1 - up))
    });

    host.human.click(pad);
    host.human.scroll_down();
    probe.expect("scroll", "down");
    host.human.key("k", true);
    (0..3).for_each(|_| probe.expect("key", "k"));
    // Leaving the window releases the key.
    host.swaymsg(&["workspace 1"]);
    probe.until("keyup");
    host.human.key("k", false);
    probe.ok(&["key", "k", "--hold", "0.9", "--settle", "0"]);
    assert_eq!(probe.received("key"), ["k"], "the agent's key repeated");
}

#[test]
fn neither_gets_between_the_others_press_and_release() {
    let desk = Desk::default();
    let host = Host::new(&desk, 1);
    let probe = host.visit(Toolkit::Qt6);
    let (pad, press) = (host.place_of(&desk.node("Pad")), host.place_of(&desk.node("Press")));
    let kinds = |last: &str| {
        probe.until(last).into_iter().map(|event| event.0).filter(|kind| kind != "hover").collect::<Vec<_>>()
    };

    let agent = desk.begin(&["click", "Pad", "--hold", "0.8", "--settle", "0"]);
    probe.until("press");
    host.human.click(press);
    assert_eq!(kinds("click"), ["release", "click"]);
    assert_eq!(Outcome::from(agent).status, 0);

    host.human.point(pad);
    host.human.button(true);
    probe.until("press");
    let agent = desk.begin(&["click", "Report"]);
    assert!(desk.fails(&["click", "Press", "--timeout", "2"], 5, "held").contains("still using the apps"));
    host.human.button(false);
    assert_eq!(kinds("report"), ["release", "click", "report"]);
    assert_eq!(Outcome::from(agent).status, 0);

    // The human does not wait long for what is kept down.
    let agent = desk.begin(&["click", "Pad", "--hold", "60"]);
    probe.until("press");
    host.human.click(press);
    assert_eq!(kinds("click"), ["release", "click"]);
    let outcome = Outcome::from(agent);
    assert!(outcome.status == 5 && outcome.stderr.contains("cut short"), "{outcome:?}");
}

fn clipboards_cross_only_with_the_humans_keystrokes(toolkit: Toolkit) {
    let desk = Desk::default();
    let host = Host::new(&desk, 1);
    let probe = host.visit(toolkit);
    let hosts = || Outcome::of(desk.program("wl-paste").arg("--no-newline")).stdout;
    let _owner = Started::new(desk.program("wl-copy").args(["--foreground", "hunter2"]));
    poll("the human's clipboard", || (hosts() == "hunter2").then_some(()));

    // The window has the host's focus throughout.
    assert_eq!(probe.ok(&["clipboard", "get"]), "");
    probe.ok(&["fill", "Name", "mine"]);
    probe.ok(&["key", "End", "ctrl+v", "ctrl+a", "ctrl+c", "End", "--settle", "0.1"]);
    assert_eq!([probe.ok(&["clipboard", "get"]), hosts()], ["mine", "hunter2"]);

    host.human.use_layout("il,us");
    host.human.press("ctrl+v");
    probe.ok(&["wait", "--text", "minehunter2"]);
    assert_eq!(probe.ok(&["clipboard", "get"]), "mine");
    probe.ok(&["key", "ctrl+v"]);
    probe.ok(&["wait", "--text", "minehunter2mine"]);
    assert_eq!(hosts(), "hunter2");

    host.human.use_layout("us");
    host.human.press("ctrl+a ctrl+c");
    poll("the human's copy", || (hosts() == "minehunter2mine").then_some(()));
    probe.ok(&["clipboard", "set", "the agent's"]);
    assert_eq!(hosts(), "minehunter2mine");
}

#[test]
fn clipboards_cross_only_with_the_humans_keystrokes_in_gtk() {
    clipboards_cross_only_with_the_humans_keystrokes(Toolkit::Gtk3);
}

#[test]
fn clipboards_cross_only_with_the_humans_keystrokes_in_chromium() {
    clipboards_cross_only_with_the_humans_keystrokes(Toolkit::Chromium);
}

#[test]
fn an_app_that_an_agent_starts_does_not_take_the_humans_typing() {
    let desk = Desk::default();
    let host = Host::new(&desk, 1);
    let probe = host.visit(Toolkit::Qt6);
    host.human.click(host.place_of(&desk.node("Pad")));
    probe.until("release");
    desk.script("gtk.py 3", &["--env", "PROBE_TITLE=Other"]);
    host.human.press("k");
    probe.expect("key", "k");
}
