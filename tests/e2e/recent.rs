//! Software that Debian 12 lacks, or has in a version that behaves differently. Only `make test-testing` runs these.

use agentcomp_tests::{Desk, Events, find, flatten};
use serde_json::json;

fn rows(desk: &Desk) -> Events {
    let events = desk.logged_script("rows.py", &[], &[]);
    assert_eq!(events.last("animations"), false);
    events
}

#[test]
fn libadwaitas_rows_are_read_and_set() {
    let desk = Desk::default();
    let events = rows(&desk);
    let switch = find(&desk.json(&["click", "Sync", "--ui"])["ui"], "Sync").unwrap().clone();
    assert!(switch["role"] == "switch" && switch["states"].to_string().contains("checked"), "{switch}");
    assert_eq!(events.last("Sync"), true);
    desk.fails(&["click", "Locked", "--timeout", "0"], 3, "disabled");
    desk.ok(&["fill", "Limit", "7"]);
    desk.ok(&["select", "Priority", "High"]);
    assert_eq!([events.last("Limit"), events.last("Priority")], [json!(7.0), json!(1)]);
    assert_eq!(desk.node("Priority")["value"], "High");

    let told: [usize; 4] = serde_json::from_value(desk.node("Swatch")["box"].clone()).unwrap();
    assert_eq!(desk.screenshot(&[]).extent_of(0xff0000), Some(told));
}

#[test]
fn a_toast_is_there_for_as_long_as_it_shows() {
    let desk = Desk::default();
    let events = rows(&desk);
    desk.ok(&["click", "Delete"]);
    desk.fails(&["expect", "Undo", "--gone", "--timeout", "0"], 1, "unmet");
    desk.ok(&["click", "Undo"]);
    assert_eq!([events.last("click"), events.last("click")], ["Delete", "Undo"]);
    desk.ok(&["expect", "Undo", "--gone"]);
}

#[test]
fn each_sheet_and_dialog_within_a_window_blocks_what_is_behind_it() {
    let desk = Desk::default();
    let events = rows(&desk);
    let press = |name| {
        desk.ok(&["click", name, "--timeout", "10"]);
        assert_eq!(events.last("click"), name);
    };
    let refusal = |name| desk.fails(&["click", name, "--timeout", "0"], 3, "covered");
    press("More");
    assert!(refusal("Delete").contains("sheet"));
    press("Less");

    for name in ["Main Menu", "Preferences", "Network"] {
        desk.ok(&["click", name]);
    }
    assert!(refusal("Delete").contains("Preferences"));
    press("Reset Network");
    assert!(refusal("Reset Network").contains("Discard changes?"));
    press("Cancel");
}

#[test]
fn stop_shows_the_question_that_libadwaita_asks_within_its_window() {
    let desk = Desk::default();
    desk.ok(&["spawn", "--timeout", "120", "--app", "gnome-text-editor --ignore-session --standalone"]);
    desk.ok(&["wait", "Main Menu"]);
    desk.ok(&["type", "unsaved"]);
    let message = desk.fails(&["stop"], 1, "failed");
    assert!(message.contains("button \"Cancel\"") && message.contains("Save"), "{message}");
    desk.ok(&["click", "Cancel"]);
    desk.ok(&["wait", "--text", "unsaved"]);
}

#[test]
fn quickshell_hides_and_destroys_its_panels_and_reloads() {
    let desk = Desk::default();
    let shell = desk.at("apps/shell.qml");
    desk.ok(&["spawn", "--layer-shell", "--share-ro", &desk.at("apps"), "--", "quickshell", "-p", &shell]);
    let lines = "wait Volume\nclick Toggle\nwait Volume --gone\nclick Toggle\nwait Volume\nclick Toggle
        click Notify\nclick Dismiss\nwait Dismiss --gone\nclick Reload\nwait Volume\nclick Toggle\nwait Volume --gone";
    let outcome = desk.feed(&["batch", "-", "--timeout", "20"], lines);
    assert_eq!(outcome.status, 0, "{outcome:?}");
    assert_eq!(desk.json(&["state"])["apps"][0]["state"], "running");
}

#[test]
fn keepassxc_publishes_through_qt_5() {
    let desk = Desk::default();
    desk.ok(&["spawn", "--timeout", "120", "--app", "keepassxc"]);
    desk.ok(&["wait", "Database", "--role", "menuitem"]);
}

#[test]
fn kate_has_the_focus_in_one_place() {
    let desk = Desk::default();
    let file = desk.write("share/notes.txt", "first\n");
    desk.ok(&["spawn", "--timeout", "120", "--share", &desk.at("share"), "--", "kate", &file]);
    desk.ok(&["wait", "--text", "first"]);
    for chord in ["End", "ctrl+alt+i"] {
        let reply = desk.json(&["key", chord, "--ui"]);
        let focused = flatten(&reply["ui"]).into_iter().filter(|node| node["states"].to_string().contains("focused"));
        assert_eq!(focused.count(), 1, "{}", desk.ok(&["ui"]));
    }
}

#[test]
fn gimp_acts_on_an_item_that_is_clicked_as_soon_as_its_menu_is_open() {
    let desk = Desk::default();
    desk.write("share/dot.pbm", "P1 1 1 0\n");
    desk.write("share/gimprc", "(show-welcome-dialog no)\n(config-version \"99.0.0\")\n(check-updates no)\n");
    let gimp = format!("gimp --no-splash --no-data --no-fonts --gimprc {0}/gimprc {0}/dot.pbm", desk.at("share"));
    desk.ok(&["spawn", "--timeout", "300", "--share", &desk.at("share"), "--app", &gimp]);
    desk.ok(&["wait", "--text", "[dot]", "--timeout", "300"]);
    // Without its files in /etc, it complains and has no tools.
    assert!(!desk.ok(&["ui"]).contains("Failed to open"));
    let round = "click Image --role menuitem --settle 0\nclick 'Scale Image...'\nclick Cancel\nwait Cancel --gone\n";
    let outcome = desk.feed(&["batch", "-", "--timeout", "20"], &round.repeat(3));
    assert_eq!(outcome.status, 0, "{outcome:?}");
}
