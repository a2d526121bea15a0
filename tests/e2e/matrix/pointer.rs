use agentcomp_tests::{Probe, Toolkit};
use serde_json::Value;

use super::point;

/// The pad only reports, so there is no change in the picture to wait for.
fn on_pad(probe: &Probe, arguments: &[&str]) {
    probe.ok(&[arguments, &["--settle", "0"]].concat());
}

pub fn every_button_arrives(probe: &Probe) {
    probe.report();
    on_pad(probe, &["move", "Pad"]);
    probe.expect("hover", Value::Null);
    // WebKit tells a page of no more than three buttons.
    let count = if matches!(probe.toolkit, Toolkit::WebKit | Toolkit::WebKit3) { 3 } else { 5 };
    for button in ["left", "right", "middle", "back", "forward"].into_iter().take(count) {
        on_pad(probe, &["click", "Pad", "--button", button]);
        probe.expect("press", button);
        probe.expect("release", button);
    }
}

pub fn modifiers_go_with_a_click(probe: &Probe) {
    on_pad(probe, &["click", "Pad", "--modifiers", "ctrl+shift"]);
    on_pad(probe, &["click", "Pad"]);
    assert_eq!(probe.received("press"), ["ctrl+shift+left", "left"]);
}

pub fn separate_clicks_never_merge(probe: &Probe) {
    let spot = point(&probe.node("Pad"), 0.3, 0.5);
    ["Pad", "Pad", "Pad", &spot, &spot].iter().for_each(|target| on_pad(probe, &["click", target]));
    let kinds: Vec<_> =
        probe.report().1.into_iter().map(|event| event.0).filter(|kind| kind == "press" || kind == "double").collect();
    assert_eq!(kinds, ["press"; 5]);
    on_pad(probe, &["click", "Pad", "--count", "2"]);
    assert_eq!(probe.received("double").len(), 1);
}

pub fn double_and_triple_clicks_select_text(probe: &Probe) {
    probe.ok(&["fill", "Name", "mmmmm two"]);
    let word = point(&probe.node("Name"), 0.1, 0.5);
    for (count, selection) in [("2", "mmmmm"), ("3", "mmmmm two")] {
        probe.ok(&["click", &word, "--count", count]);
        assert_eq!(copied(probe).trim_end(), selection);
    }
}

fn copied(probe: &Probe) -> String {
    probe.ok(&["clipboard", "set", ""]);
    probe.ok(&["key", "ctrl+c", "--settle", "0.1"]);
    probe.ok(&["clipboard", "get"])
}

pub fn dragging_selects_text(probe: &Probe) {
    probe.ok(&["fill", "Name", "mmmmm mm"]);
    let field = probe.node("Name");
    probe.ok(&["drag", &point(&field, 0.15, 0.5), &point(&field, 0.98, 0.5)]);
    let selection = copied(probe);
    assert!((4..8).contains(&selection.len()) && selection.ends_with("m mm"), "{selection:?}");
}

pub fn the_wheel_turns_on_both_axes(probe: &Probe) {
    for direction in ["down", "up", "right", "left"] {
        on_pad(probe, &["scroll", direction, "1", "--at", "Pad"]);
        probe.expect("scroll", direction);
    }
    assert!(probe.received("scroll").is_empty());
}

pub fn a_slider_is_dragged_by_its_handle(probe: &Probe) {
    probe.ok(&["drag", "Volume", &point(&probe.node("Volume"), 0.75, 0.5)]);
    let value = probe.received("volume").last().unwrap().as_f64().unwrap();
    assert!((68.0..=84.0).contains(&value), "{value}");
    assert_eq!(probe.node("Volume")["value"].as_str().unwrap().parse::<f64>().unwrap().round(), value);
}

pub fn drag_and_drop_within_an_app(probe: &Probe) {
    probe.ok(&["drag", "Source", "Target", "--settle", "0.1"]);
    probe.expect("drop", "parcel");
}

pub fn what_is_held_is_released_with_its_controller(probe: &Probe) {
    probe.report();
    let lines =
        ["key shift --down", "click Pad --down", "key k --down"].map(|line| format!("{line} --settle 0\n")).concat();
    assert_eq!(probe.feed(&["batch", "-"], &lines).status, 0);
    probe.expect("press", "shift+left");
    probe.expect("key", "shift+k");
    probe.expect("keyup", Value::Null);
    probe.expect("release", "left");
    on_pad(probe, &["click", "Pad"]);
    probe.expect("press", "left");
}
