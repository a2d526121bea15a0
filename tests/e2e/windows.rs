//! Several apps in one session.

use agentcomp_tests::{Desk, Toolkit, find};
use serde_json::{Value, json};

fn window(desk: &Desk, title: &str) -> Value {
    let windows = desk.json(&["windows"]);
    windows["windows"]
        .as_array()
        .unwrap()
        .iter()
        .find(|window| window["title"] == title)
        .unwrap_or_else(|| panic!("{windows}"))
        .clone()
}

#[test]
fn a_covered_window_is_refused_until_it_has_the_focus() {
    let desk = Desk::default();
    let first = desk.probe(Toolkit::Qt6, &["--env", "PROBE_TITLE=First"]);
    let second = desk.probe(Toolkit::Gtk3, &["--env", "PROBE_TITLE=Second"]);
    second.press("Press");
    assert!(
        desk.fails(&["click", "Press", "--window", "First", "--timeout", "0"], 3, "covered").contains("`focus w1`")
    );
    let tree = desk.json(&["ui"]);
    assert_eq!((&tree["windows"][1]["states"], &tree["windows"][1]["children"]), (&json!(["covered"]), &json!([])));
    assert!(find(&desk.json(&["ui", "--window", "First"]), "Press").is_some());
    desk.ok(&["focus", "first"]);
    desk.ok(&["fill", "Name", "one"]);
    assert_eq!(first.report().0["Name"], "one");
    assert_eq!(desk.json(&["close"])["closed"], json!([{ "id": "w1", "title": "First" }]));
    assert_eq!(second.report().0["Name"], "");
}

#[test]
fn a_dialog_is_centred_and_reported_as_it_opens_and_closes() {
    for toolkit in [Toolkit::Qt6, Toolkit::Gtk3] {
        let desk = Desk::default();
        let probe = desk.probe(toolkit, &[]);
        assert_eq!(
            probe.json(&["click", "Tool", "--settle", "10"])["opened"],
            json!([{ "id": "w2", "title": "Toolbox" }])
        );
        let dialog = window(&desk, "Toolbox");
        let [x, y, width, height]: [i32; 4] = serde_json::from_value(dialog["box"].clone()).unwrap();
        assert_eq!(
            (x + width / 2, y + height / 2, &dialog["parent"], &dialog["focused"]),
            (640, 400, &json!("w1"), &json!(true))
        );
        // It is not modal. Qt does not say so, and has to be told.
        if toolkit == Toolkit::Qt6 {
            assert!(probe.fails(&["click", "Press", "--timeout", "0"], 3, "covered").contains("`focus w1`"));
            probe.ok(&["focus", "w1"]);
        }
        probe.expect("click", "Tool");
        probe.press("Press");
        assert_eq!(probe.json(&["click", "Accept", "--settle", "10"])["closed"][0]["title"], "Toolbox");
    }
}

#[test]
fn a_window_that_stays_open_is_not_called_closed() {
    let desk = Desk::default();
    desk.script("odd.py stubborn", &[]);
    assert!(desk.fails(&["close", "Odd", "--timeout", "1"], 1, "failed").contains("still open"));
}

#[test]
fn resizing_the_output_resizes_the_main_window() {
    let desk = Desk::default();
    let probe = desk.probe(Toolkit::Gtk3, &[]);
    probe.ok(&["resize", "1000x700", "--settle", "10"]);
    assert_eq!((window(&desk, "Probe")["box"].clone(), probe.screenshot(&[]).width), (json!([0, 0, 1000, 700]), 1000));
    probe.press("Popover");
    assert!(probe.fails(&["resize", "64x64", "--window", "Probe"], 1, "failed").contains("nearest"));
}

#[test]
fn drag_and_drop_goes_between_apps() {
    for (from, to) in [
        (Toolkit::Qt6, Toolkit::Gtk3),
        (Toolkit::Gtk4, Toolkit::Qt5),
        (Toolkit::Gtk3, Toolkit::Chromium),
        (Toolkit::Firefox, Toolkit::Quick),
    ] {
        let desk = Desk::default();
        let _source = desk.probe(from, &["--size", "2000x700"]);
        desk.ok(&["resize", "1000x700", "--window", "w1", "--at", "0,0"]);
        let target = desk.probe(to, &[]);
        desk.ok(&["resize", "1000x700", "--window", "w2", "--at", "1000,0"]);
        // A browser may make new controls as it lays its page out again.
        desk.ok(&["wait", "--idle"]);
        let [source, goal] = [("w1", "Source"), ("w2", "Target")].map(|(window, name)| {
            format!("@{}", find(&desk.json(&["ui", "--window", window]), name).unwrap()["ref"].as_str().unwrap())
        });
        desk.ok(&["drag", &source, &goal]);
        target.expect("drop", "parcel");
    }
}

#[test]
fn a_drop_that_nothing_accepts_is_not_called_done() {
    let desk = Desk::default();
    let probe = desk.probe(Toolkit::Qt6, &[]);
    assert!(probe.fails(&["drag", "Source", "Swatch"], 1, "failed").contains("did not accept"));
    assert!(probe.received("drop").is_empty());
}

#[test]
fn waybar_takes_its_strip_and_its_clicks() {
    let desk = Desk::default();
    let clicked = desk.at("share/clicked");
    let module = json!({ "format": "Launch", "on-click": format!("echo yes > {clicked}") });
    let config = json!({ "layer": "top", "height": 40, "modules-left": ["custom/go"], "custom/go": module });
    let (config, style) = (
        desk.write("share/config", config.to_string()),
        desk.write("share/style.css", "window { background: #123456; }"),
    );
    let probe = desk.probe(Toolkit::Gtk3, &["--layer-shell"]);
    let shares = ["--share-ro", &desk.at("apps"), "--share", &desk.at("share")];
    desk.ok(&[&["spawn", "-s", "default"], &shares[..], &["--", "waybar", "-c", &config, "-s", &style]].concat());
    desk.ok(&["wait", "--idle"]);
    assert_eq!(
        [&window(&desk, "waybar")["box"], &window(&desk, "Probe")["box"]],
        [&json!([0, 0, 1280, 40]), &json!([0, 40, 1280, 760])]
    );
    assert_eq!(desk.screenshot(&[]).at(640, 20), 0x123456);
    desk.inside(&format!("mkfifo {clicked}"));
    desk.ok(&["click", "Launch"]);
    assert_eq!(desk.ok(&["exec", "--timeout", "30", "cat", &clicked]), "yes\n");
    probe.press("Press");
}

#[test]
fn a_qt_layer_shell_client_is_driven_by_name() {
    let desk = Desk::default();
    // A system has this plug-in for one version of Qt.
    let plugin = "/usr/lib/x86_64-linux-gnu/qt6/plugins/wayland-shell-integration/liblayer-shell.so";
    let probe = desk.probe(
        if std::path::Path::new(plugin).exists() { Toolkit::Qt6 } else { Toolkit::Qt5 },
        &["--layer-shell", "--env", "QT_WAYLAND_SHELL_INTEGRATION=layer-shell", "--env", "WAYLAND_DEBUG=1"],
    );
    assert!(desk.ok(&["logs"]).contains("get_layer_surface"));
    probe.ok(&["fill", "Name", "on a layer"]);
    assert_eq!(probe.report().0["Name"], "on a layer");
}
