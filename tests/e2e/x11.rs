//! X11 apps beside the matrix's Qt and GTK: those with no names, X's own tools, and the server's life.

use std::{fs, os::unix::net::UnixStream, thread};

use agentcomp_tests::{Desk, Events, Picture, Toolkit, host::Host, poll, processes::Process};
use rustix::process::Signal;
use x11rb::{
    CURRENT_TIME,
    connection::Connection,
    protocol::{Event, xproto::*},
    rust_connection::{DefaultStream, RustConnection},
    wrapper::ConnectionExt as _,
};

const TEXT: &str = "Déjà vu ß € שלום 你好 Ж";

fn start(desk: &Desk, flags: &[&str], app: &str) {
    let shares = [
        "-s",
        "default",
        "spawn",
        "--x11",
        "--timeout",
        "60",
        "--share-ro",
        &desk.at("apps"),
        "--share",
        &desk.at("share"),
    ];
    desk.ok(&[&shares, flags, &["--app", app]].concat());
}

fn centre_of(desk: &Desk, colour: u32) -> String {
    let [x, y, width, height] = poll("colour", || desk.screenshot(&[]).extent_of(colour));
    format!("{},{}", x + width / 2, y + height / 2)
}

fn is_driven_by_pixels(app: &str) {
    let desk = Desk::default();
    let events = Events::new(&desk);
    start(&desk, &["--env", &format!("PROBE_LOG={}", events.path)], &app.replace("APPS", &desk.at("apps")));
    let square = centre_of(&desk, 0xff_0000);
    desk.ok(&["click", &square, "--screenshot", "after.png"]);
    assert!(Picture::read(&desk.path("work/after.png")).count(0x00_ff00) >= 10_000);
    desk.ok(&["type", &format!("{TEXT}\n")]);
    assert_eq!(events.until("text").pop().unwrap().1, TEXT);
    desk.ok(&["click", &square, "--button", "right"]);
    desk.ok(&["click", &centre_of(&desk, 0x00_00ff)]);
    events.until("menu");
    desk.ok(&["close"]);
}

#[test]
fn tk_is_driven_by_pixels() {
    is_driven_by_pixels("/usr/bin/python3 APPS/tk.py");
}

#[test]
fn swing_is_driven_by_pixels() {
    is_driven_by_pixels("/usr/bin/java APPS/Swing.java");
}

#[test]
fn swings_menus_are_driven_by_name_with_its_flags() {
    let desk = Desk::default();
    let flags = "JAVA_TOOL_OPTIONS=-Xbootclasspath/a:/usr/share/java/java-atk-wrapper.jar \
        -Djavax.accessibility.assistive_technologies=org.GNOME.Accessibility.AtkWrapper";
    start(&desk, &["--env", flags], &format!("/usr/bin/java {}", desk.at("apps/Menus.java")));
    let has_title = |title| poll(title, || (desk.json(&["windows"])["windows"][0]["title"] == title).then_some(()));
    desk.ok(&["wait", "File"]);
    for item in ["Open", "Save", "Print"] {
        desk.ok(&["click", "File"]);
        desk.ok(&["click", item, "--role", "menuitem"]);
        has_title(item);
    }
    desk.ok(&["click", "File"]);
    assert!(desk.ok(&["click", "Recent", "--ui"]).contains("Letter"));
    desk.ok(&["click", "Letter"]);
    has_title("Letter");
}

#[test]
fn xterm_takes_text_shows_its_menu_and_follows_the_output() {
    for scale in ["1", "1.5", "2"] {
        let desk = Desk::default();
        start(
            &desk,
            &["--scale", scale],
            "xterm -u8 -xrm '*SimpleMenu*background: #0000ff' -e 'read -r line; echo \"$line\" >line; cat'",
        );
        assert_eq!(desk.json(&["windows"])["windows"][0]["app_id"], "XTerm");
        desk.ok(&["type", &format!("{TEXT}\n")]);
        poll("line", || (desk.inside("cat line").stdout.trim() == TEXT).then_some(()));
        desk.feed(&["batch", "-"], "click 200,100 --modifiers ctrl --down\nscreenshot menu.png");
        assert!(Picture::read(&desk.path("work/menu.png")).count(0x00_00ff) > 5000, "no menu at {scale}");
        desk.ok(&["resize", "900x600"]);
        assert_eq!(desk.json(&["windows"])["windows"][0]["box"], serde_json::json!([0, 0, 900, 600]));
    }
}

#[test]
fn xdotool_and_xclip_work_and_x_needs_its_cookie() {
    let desk = Desk::default();
    let probe = desk.probe(Toolkit::Qt5X11, &[]);
    let x = |script: &str| {
        let outcome = desk.inside(script);
        assert_eq!(outcome.status, 0, "{outcome:?}");
        outcome.stdout
    };
    assert_ne!(desk.inside("XAUTHORITY=/dev/null xdpyinfo").status, 0);
    let [left, top, ..]: [i32; 4] = serde_json::from_value(desk.node("Name")["box"].clone()).unwrap();
    x(&format!(
        "xdotool search --name '^Probe$' windowactivate --sync mousemove {} {} click 1 type hello",
        left + 9,
        top + 9
    ));
    probe.ok(&["expect", "Name", "--value", "hello"]);
    assert_eq!(x("xdotool getactivewindow getwindowname"), "Probe\n");

    // This much goes in portions.
    let long = "0123456789é".repeat(300_000);
    x(&format!(
        "xclip -selection clipboard {} >/dev/null 2>&1; until xclip -o -selection clipboard >/dev/null; do :; done",
        desk.write("share/long", &long)
    ));
    assert!(desk.ok(&["clipboard", "get"]) == long);
    desk.ok(&["clipboard", "set", "--file", &desk.write("work/long", format!("{long}!"))]);
    assert!(x("xclip -o -selection clipboard") == format!("{long}!"));
}

#[test]
fn an_owner_of_the_clipboard_that_drops_a_request_is_asked_again() {
    let desk = Desk::default();
    start(&desk, &[], "xlogo");
    desk.ok(&["cp", ":/etc/agentcomp/Xauthority", "auth"]);
    let cookie = fs::read(desk.path("work/auth")).unwrap().last_chunk::<16>().unwrap().to_vec();
    let socket = UnixStream::connect(desk.path("run/agentcomp/default/x11")).unwrap();
    let stream = DefaultStream::from_unix_stream(socket).unwrap().0;
    let x = RustConnection::connect_to_stream_with_auth_info(stream, 0, b"MIT-MAGIC-COOKIE-1".into(), cookie).unwrap();
    let [clipboard, targets, text] = ["CLIPBOARD", "TARGETS", "UTF8_STRING"]
        .map(|name| x.intern_atom(false, name.as_bytes()).unwrap().reply().unwrap().atom);
    x.set_selection_owner(x.setup().roots[0].root, clipboard, CURRENT_TIME).unwrap().check().unwrap();
    let next_request = |x: &RustConnection| loop {
        if let Event::SelectionRequest(request) = x.wait_for_event().ok()? {
            break Some(request);
        }
    };
    // xclip does this while it serves another reader in portions.
    next_request(&x);
    thread::spawn(move || {
        while let Some(SelectionRequestEvent { time, requestor, selection, target, property, .. }) = next_request(&x) {
            if target == targets {
                x.change_property32(PropMode::REPLACE, requestor, property, AtomEnum::ATOM, &[text]).unwrap();
            } else {
                x.change_property8(PropMode::REPLACE, requestor, property, text, b"copied").unwrap();
            }
            let (response_type, sequence) = (SELECTION_NOTIFY_EVENT, 0);
            let answer = SelectionNotifyEvent { response_type, sequence, time, requestor, selection, target, property };
            x.send_event(false, requestor, EventMask::NO_EVENT, answer).and_then(|_| x.flush()).unwrap();
        }
    });
    assert_eq!(desk.ok(&["clipboard", "get"]), "copied");
}

#[test]
fn x11_and_wayland_apps_share_the_clipboard_and_tooltips_show() {
    let desk = Desk::default();
    let x11 = desk.probe(Toolkit::Gtk3X11, &["--env", "PROBE_TOOLTIP=A tip"]);
    let tooltip = || desk.screenshot(&[]).count(0x00_0000);
    let without = tooltip();
    x11.ok(&["move", "Report"]);
    poll("tooltip", || (tooltip() > without + 500).then_some(()));
    x11.ok(&["fill", "Name", "from X ✓"]);
    x11.ok(&["key", "ctrl+a", "ctrl+c"]);
    let wayland = desk.probe(Toolkit::Qt6, &["--env", "PROBE_TITLE=Other"]);
    wayland.ok(&["click", "Name"]);
    wayland.ok(&["key", "ctrl+v"]);
    wayland.ok(&["expect", "Name", "--window", "Other", "--value", "from X ✓"]);
    wayland.ok(&["fill", "Name", "and back"]);
    wayland.ok(&["key", "ctrl+a", "ctrl+c"]);
    desk.ok(&["focus", "Probe"]);
    x11.ok(&["key", "ctrl+a", "ctrl+v"]);
    x11.ok(&["expect", "Name", "--window", "Probe", "--value", "and back"]);
}

#[test]
fn the_human_types_and_pastes_into_an_x11_app() {
    let desk = Desk::default();
    let host = Host::new(&desk, 1);
    let probe = host.visit(Toolkit::Gtk3X11);
    let _owner = agentcomp_tests::processes::Started::new(desk.program("wl-copy").args(["--foreground", "pasted"]));
    poll("clipboard", || (agentcomp_tests::Outcome::of(&mut desk.program("wl-paste")).status == 0).then_some(()));
    host.human.use_layout("de");
    host.human.click(host.place_of(&desk.node("Name")));
    host.human.press("semicolon ctrl+v");
    probe.ok(&["expect", "Name", "--value", "öpasted"]);
    probe.ok(&["type", ";z"]);
    probe.ok(&["expect", "Name", "--value", "öpasted;z"]);
    assert_eq!(desk.inside("xclip -o -selection clipboard").stdout, "");
    // GTK takes its bearings from the first notch in a window, as on any desktop.
    let (x, y) = host.place_of(&desk.node("Pad"));
    for offset in 0..3 {
        host.human.point((x + offset, y));
        host.human.scroll_down();
    }
    (0..2).for_each(|_| probe.expect("scroll", "down"));
}

#[test]
fn a_frozen_or_killed_x_server_costs_only_its_own_apps() {
    let desk = Desk::default();
    desk.probe(Toolkit::Qt5X11, &[]);
    let server = Process::of_session(&desk).descendant("Xwayland :");
    server.signal(Signal::STOP);
    desk.fails(&["key", "a", "--timeout", "1"], 4, "timeout");
    desk.screenshot(&[]);
    server.signal(Signal::KILL);
    desk.ok(&["wait", "--exit"]);
    desk.probe(Toolkit::Gtk3X11, &[]).press("Press");
    assert!(desk.ok(&["logs"]).contains("Xwayland was killed"));
}
