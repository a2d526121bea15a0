//! What an agent sees and does there.

use std::process::Stdio;

use agentcomp_tests::{
    CONFIG, Desk, Outcome, Toolkit, fetched,
    host::{AMBER, Host},
    poll,
};
use serde_json::json;

use super::{host, pressed, typed};

#[test]
fn a_form_is_filled_in_by_name_on_either_screen() {
    let desk = Desk::default();
    let host = host(&desk);
    host.allow(&["Filling in"]);
    // This Qt 5 publishes nothing on a desktop whose accessibility is on when it starts.
    let is_mute = std::path::Path::new("/usr/lib/x86_64-linux-gnu/libQt5Gui.so.5.15.19").exists();
    let older = if is_mute { Toolkit::Qt6 } else { Toolkit::Qt5 };
    for (toolkit, output) in [(Toolkit::Qt6, 1), (Toolkit::Gtk3, 2), (older, 2), (Toolkit::Gtk4, 1)] {
        host.swaymsg(&[&format!("focus output HEADLESS-{output}")]);
        let (_app, events) = host.open(toolkit.script(), &[]);
        let last = |kind| events.until(kind).pop().unwrap().1;
        // Clear of the strip, and where the toolkit cannot guess.
        host.swaymsg(&["floating enable, resize set 860 600, move position 20 90"]);
        desk.ok(&["wait", "Agree"]);
        desk.ok(&["wait", "--idle"]);
        desk.ok(&["fill", "Name", "Zoë 2026"]);
        desk.ok(&["click", "Agree"]);
        assert_eq!(last("check"), true, "{toolkit:?}");
        desk.ok(&["click", "Notes"]);
        desk.ok(&["type", "שלום, 世界!"]);
        desk.ok(&["key", "BackSpace"]);
        desk.ok(&["select", "Colour", "Blue"]);
        assert_eq!(last("colour"), "Blue");
        ["File", "Recent", "Beta"].iter().for_each(|name| drop(desk.ok(&["click", name])));
        assert_eq!(last("menu"), "Beta");
        if matches!(toolkit, Toolkit::Gtk3 | Toolkit::Gtk4) {
            ["Popover", "Inside"].iter().for_each(|name| drop(desk.ok(&["click", name])));
            assert_eq!([last("click"), last("click")], ["Popover", "Inside"]);
        }
        desk.ok(&["scroll", "down", "--at", "Pad"]);
        assert_eq!(last("scroll"), "down");
        desk.ok(&["drag", "Source", "Target"]);
        assert_eq!(last("drop"), "parcel");
        desk.ok(&["click", "Row 40"]);
        assert_eq!(last("click"), "Row 40");
        for colour in [0x00ff00, 0x0000ff] {
            desk.ok(&["click", "Press"]);
            assert!(desk.screenshot(&["--control", "Swatch"]).count(colour) > 2000, "{toolkit:?}");
        }
        desk.ok(&["click", "Report"]);
        assert_eq!(last("report"), json!({"Name": "Zoë 2026", "Secret": "", "Notes": "שלום, 世界"}), "{toolkit:?}");
        assert_eq!(desk.json(&["close", "Probe"])["closed"][0]["title"], "Probe");
    }
}

#[test]
fn a_page_is_filled_in_at_a_fractional_scale_tiled_and_floating() {
    let desk = Desk::default();
    let host = Host::lent(&desk, "output HEADLESS-1 mode 2100x1500 scale 1.5", (1400, 1000));
    desk.set_variable("AGENTCOMP_DRIVE", desk.ok(&["drive", "begin", "Filling in"]).trim());
    for toolkit in [Toolkit::Chromium, Toolkit::Firefox] {
        let (app, events) = host.open(toolkit.script(), &[]);
        desk.ok(&["wait", "Row 0", "--timeout", "120"]);
        for (round, placing) in
            ["floating disable", "floating enable, resize set 1200 850, move position 90 100"].into_iter().enumerate()
        {
            host.swaymsg(&[placing]);
            desk.ok(&["wait", "--idle"]);
            desk.ok(&["fill", "Name", placing]);
            desk.ok(&["click", "Agree"]);
            assert_eq!(events.until("check").pop().unwrap().1, round == 0, "{toolkit:?}");
            desk.ok(&["select", "Colour", ["Blue", "Green"][round]]);
            desk.ok(&["click", "Report"]);
            assert_eq!(events.until("report").pop().unwrap().1["Name"], placing);
        }
        drop(app);
        poll("end of the browser", || host.windows().is_empty().then_some(()));
    }
}

#[test]
fn neither_an_open_menu_nor_a_title_bar_leads_input_astray() {
    let desk = Desk::default();
    let host = host(&desk);
    let (_menus, _) = host.open("gtk.py 3", &[("PROBE_TITLE", "Menus")]);
    host.swaymsg(&["focus output HEADLESS-2"]);
    let (_marks, events) = host.open("marks.py", &[]);
    host.allow(&["Working"]);
    desk.ok(&["wait", "Agree"]);
    ["File", "Recent"].iter().for_each(|name| drop(desk.ok(&["click", name])));
    assert!(desk.fails(&["focus", "Marks"], 3, "covered").contains("a menu is open"));
    ["New", "File"].iter().for_each(|name| drop(desk.ok(&["click", name])));
    desk.ok(&["click", "3000,900"]);
    // Debian 12's sway leaves the keyboard with the menu's window.
    let keyboard_stays = Outcome::of(desk.program("sway").arg("--version")).stdout.contains("version 1.7");
    if keyboard_stays {
        assert!(desk.fails(&["type", "early "], 3, "covered").contains("the keyboard has stayed"));
    } else {
        desk.ok(&["type", "early "]);
    }
    ["Menus", "Marks"].iter().for_each(|name| drop(desk.ok(&["focus", name])));
    desk.ok(&["type", "here\n"]);
    assert_eq!(typed(&events), if keyboard_stays { "here" } else { "early here" });

    let [x, y, _, height]: [u32; 4] = serde_json::from_value(desk.node("Row 5")["box"].clone()).unwrap();
    let corner = format!("{} {}", x / 2 - 20, y / 2);
    host.swaymsg(&["titlebar_padding 5 20"]);
    host.swaymsg(&[&format!("floating enable, border normal, resize set 400 200, move absolute position {corner}")]);
    assert!(height < 100 && desk.fails(&["click", "Row 5"], 3, "covered").contains("title bar"));
}

#[test]
fn pixels_points_and_windows_agree_on_both_screens() {
    let desk = Desk::default();
    let host = host(&desk);
    let (_left, left) = host.open("marks.py", &[("PROBE_TITLE", "Left")]);
    host.swaymsg(&["focus output HEADLESS-2"]);
    let (_right, right) = host.open("marks.py", &[("PROBE_TITLE", "Right")]);
    host.swaymsg(&["[title=Right] border normal 5"]);
    host.allow(&["Looking"]);
    for (name, events) in [("Left", &left), ("Right", &right)] {
        desk.ok(&["wait", "--idle"]);
        let windows = desk.json(&["windows"]);
        let window = windows["windows"].as_array().unwrap().iter().find(|window| window["title"] == name).unwrap();
        let [x, y, ..]: [usize; 4] = serde_json::from_value(window["box"].clone()).unwrap();
        // Enlarging blurs the edge.
        let blur = usize::from(name == "Left");
        let mark = [80 + blur, 200 + blur, 40 - 2 * blur, 20 - 2 * blur];
        assert_eq!(desk.screenshot(&["--window", name]).extent_of(0xff00ff), Some(mark), "{name}");
        desk.ok(&["click", &format!("{},{}", x + 82, y + 202)]);
        assert_eq!(pressed(events), [41, 101]);
    }
    let whole = desk.screenshot(&[]);
    assert_eq!((whole.width, whole.height, whole.at(1000, 70), whole.at(2900, 70)), (3800, 1520, AMBER, AMBER));
    assert!(desk.fails(&["click", "2900,1500"], 2, "usage").contains("none of the screens"));

    host.swaymsg(&["[title=Right] border none"]);
    for transform in ["flipped", "normal", "180", "flipped-180", "270", "flipped-90", "flipped-270"] {
        host.swaymsg(&[&format!("output HEADLESS-2 transform {transform}")]);
        desk.ok(&["wait", "--idle"]);
        assert_eq!(desk.screenshot(&["--window", "Right"]).extent_of(0xff00ff), Some([80, 200, 40, 20]), "{transform}");
    }

    host.swaymsg(&["[title=Left] move to workspace 7"]);
    assert!(desk.fails(&["screenshot", "shot.png", "--window", "Left"], 3, "covered").contains("`focus` it"));
    desk.ok(&["focus", "Left"]);
    desk.ok(&["type", "here\n"]);
    assert_eq!(typed(&left), "here");
    for words in [&["clipboard", "get"][..], &["spawn", "--terminal"], &["exec", "--", "true"], &["resize", "800x600"]]
    {
        assert!(desk.fails(words, 2, "usage").contains("desktop"));
    }
}

#[test]
fn text_arrives_intact_under_a_hebrew_layout_and_stops_when_the_focus_leaves() {
    let desk = Desk::default();
    let host = host(&desk);
    let (_other, other) = host.open("marks.py", &[("PROBE_TITLE", "Other")]);
    let (_app, events) = host.open("marks.py", &[("TYPIST_MS", "2")]);
    host.human.use_layout("us,il");
    host.human.press("Scroll_Lock a Return");
    assert_eq!(typed(&events), "ש");
    host.allow(&["Typing"]);
    desk.ok(&["type", "2026.7.3 a/b, Q'\n"]);
    assert_eq!(typed(&events), "2026.7.3 a/b, Q'");
    host.human.press("a Return");
    assert_eq!(typed(&events), "ש");

    let typing = desk.begin(&["type", &"x".repeat(50_000)]);
    events.until("key");
    host.swaymsg(&["[title=Other] focus"]);
    let outcome = Outcome::from(typing);
    assert!(outcome.status == 1 && outcome.stderr.contains("lost the keyboard"), "{outcome:?}");
    host.human.press("Return");
    assert!(typed(&other).len() <= 12);

    // Nor does it follow to another window of the same app, after a line end.
    let (_twins, events) = host.open("marks.py", &[("TYPIST_MS", "2"), ("MARKS_TWIN", "Twin")]);
    poll("the second window", || (host.windows().len() == 4).then_some(()));
    desk.ok(&["focus", "Twin"]);
    let typing = desk.begin(&["type", &format!("a\n{}", "x".repeat(50_000))]);
    ["return", "key"].iter().for_each(|kind| drop(events.until(kind)));
    host.swaymsg(&["focus left"]);
    assert!(Outcome::from(typing).stderr.contains("lost the keyboard"));
}

#[test]
fn it_is_off_until_the_config_turns_it_on_and_closed_outside_a_drive() {
    let desk = Desk::default();
    let host = host(&desk);
    let (_app, events) = host.open("marks.py", &[]);
    for words in [
        &["screenshot", "shot.png"][..],
        &["windows"],
        &["ui"],
        &["click", "9,900"],
        &["type", "a"],
        &["wait", "--idle"],
        &["events"],
    ] {
        assert!(desk.fails(words, 5, "held").contains("drive begin"));
    }
    desk.write(CONFIG, "net = \"none\"\n");
    for _ in ["with its session running", "without"] {
        assert!(desk.fails(&["drive", "begin", "Please"], 1, "sandbox").contains("`desktop = true`"));
        desk.run(&["stop"]);
    }
    desk.write(CONFIG, "net = \"none\"\ndesktop = true\n");
    host.allow(&["Mine"]);
    // Neither the socket nor the display is in a sandbox, even with the token.
    let script = "agentcomp -s desktop type stolen; agentcomp -s desktop drive begin Again";
    let outcome = desk.under_run(&["--sandbox"], script);
    assert!(outcome.status != 0 && !outcome.stderr.contains("not found"), "{outcome:?}");
    desk.ok(&["type", "ours\n"]);
    assert_eq!(typed(&events), "ours");

    desk.ok(&["stop"]);
    let (_weston, socket) = desk.weston(&[]);
    desk.set_variable("WAYLAND_DISPLAY", &socket);
    assert!(desk.fails(&["drive", "begin", "Please"], 1, "failed").contains("lacks zwlr_layer_shell_v1"));
}

#[test]
fn http_and_mcp_drive_it_too() {
    let desk = Desk::default();
    let host = host(&desk);
    let (_app, events) = host.open("marks.py", &[]);
    let server = desk.serve("0", &[]);
    let token = server.ok("POST /v1/sessions/desktop/drive_begin", r#"{"line": "By HTTP"}"#)["token"].take();
    let (token, text) = (token.as_str().unwrap(), r#"{"text": "http\n"}"#);
    assert_eq!(server.ask(&server.token, "POST /v1/sessions/desktop/type", text, &[]).1["error"]["kind"], "held");
    assert_eq!(server.ask(&server.token, "POST /v1/sessions/desktop/drive_end", "", &[]).0, 409);
    server.ok(&format!("POST /v1/sessions/desktop/type?drive={token}"), text);
    assert_eq!(typed(&events), "http");
    let first_news = |query: &str| {
        server.socket(&server.token, &format!("/v1/sessions/desktop/stream{query}")).read().unwrap().to_string()
    };
    assert_eq!(
        [first_news(""), first_news(&format!("?drive={token}"))].map(|news| news.contains("held")),
        [true, false]
    );
    server.ok("POST /v1/sessions/desktop/drive_end", &json!({ "token": token }).to_string());

    let mut agent = desk.program(fetched("python"));
    let agent =
        agent.arg(desk.at("apps/mcp_borrower.py")).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let outcome = Outcome::from(agent);
    assert_eq!(outcome.status, 0, "{}", outcome.stderr);
    assert_eq!(typed(&events), "mcp");
    poll("end of the drive", || (host.grab().count(AMBER) == 0).then_some(()));
}
