use agentcomp_tests::{Picture, Probe, find, flatten};
use serde_json::json;

use super::{tells_disabled, tells_text};

const SWATCHES: [u32; 3] = [0xff0000, 0x00ff00, 0x0000ff];

/// Which of its colours the swatch has.
fn swatch(picture: &Picture) -> usize {
    (0..SWATCHES.len()).max_by_key(|&index| picture.count(SWATCHES[index])).unwrap()
}

pub fn roles_names_values_and_states_read_alike(probe: &Probe) {
    let tree = probe.json(&["ui"]);
    let roles = [
        ("Press", "button"),
        ("Agree", "checkbox"),
        ("Name", "textbox"),
        ("Colour", "combobox"),
        ("Volume", "slider"),
        ("Waiting", "text"),
    ];
    for (name, role) in roles {
        assert_eq!(find(&tree, name).map(|node| &node["role"]), Some(&json!(role)), "{name} in {}", probe.ok(&["ui"]));
    }
    let node = |name| find(&tree, name).unwrap();
    assert_eq!(node("Colour")["value"], if tells_text(probe) { json!("Red") } else { json!(null) });
    assert_eq!(node("Volume")["value"], "20");
    assert_eq!(node("Disabled")["states"], if tells_disabled(probe) { json!(["disabled"]) } else { json!([]) });
    assert!(find(&tree, "Row 0").is_some() && find(&tree, "Apple").is_some());
    for unseen in ["Row 59", "Fruit 250", "Alpha", "Shade 3"] {
        assert!(find(&tree, unseen).is_none(), "{unseen} in {}", probe.ok(&["ui"]));
    }
    assert!(find(&probe.json(&["ui", "--all", "--max-nodes", "9999"]), "Row 59").is_some() || !tells_text(probe));
    assert_eq!(tree["stats"]["warnings"], json!([]));
}

pub fn boxes_agree_with_the_picture(probe: &Probe) {
    let (picture, node) = (probe.screenshot(&[]), probe.node("Swatch"));
    let drawn = picture.extent_of(SWATCHES[swatch(&picture)]).unwrap();
    let told: [usize; 4] = serde_json::from_value(node["box"].clone()).unwrap();
    // Its border is up to two pixels a side.
    assert!(drawn.iter().zip(told).all(|(drawn, told)| drawn.abs_diff(told) <= 5), "drawn at {drawn:?}, told {told:?}");
    let alone = probe.screenshot(&["--control", "Swatch"]);
    assert!(alone.width.abs_diff(told[2]) <= 2 && alone.count(SWATCHES[swatch(&picture)]) * 10 > told[2] * told[3] * 8);
}

pub fn the_picture_after_a_click_shows_its_result(probe: &Probe) {
    let first = swatch(&probe.screenshot(&[]));
    for count in 1..=6 {
        let reply = probe.json(&["click", "Press", "--screenshot", "after.png"]);
        assert_eq!(
            swatch(&Picture::read(&probe.path("work/after.png"))),
            (first + count) % 3,
            "click {count}: {reply}"
        );
        assert_ne!(reply["picture"], "unchanged");
        probe.expect("click", "Press");
    }
}

pub fn a_tree_is_never_stale(probe: &Probe) {
    for (round, checked) in [true, false, true, false].into_iter().enumerate() {
        let tree = &probe.json(&["click", "Agree", "--ui"])["ui"];
        assert_eq!(find(tree, "Agree").unwrap()["states"].as_array().unwrap().contains(&json!("checked")), checked);
        probe.expect("check", checked);
        probe.ok(&["fill", "Name", "round "]);
        probe.ok(&["type", &round.to_string()]);
        let held = if tells_text(probe) { probe.node("Name")["value"].take() } else { probe.report().0["Name"].take() };
        assert_eq!(held, format!("round {round}"));
    }
}

pub fn a_tree_narrows_and_shows_what_changed(probe: &Probe) {
    let names = |arguments: &[&str]| {
        flatten(&probe.json(arguments)).iter().map(|node| node["name"].as_str().unwrap().to_owned()).collect::<Vec<_>>()
    };
    let (within, found) = (names(&["ui", "--within", "Fruit"]), names(&["ui", "--search", "twin"]));
    assert!(
        within[0] == "Fruit" && within.contains(&"Banana".into()) && !within.contains(&"Press".into()),
        "{within:?}"
    );
    assert!(found.ends_with(&["Twin".into(), "Twin".into()]) && found.len() <= 5, "{found:?}");

    let cut = probe.json(&["ui", "--max-nodes", "10"]);
    assert!(flatten(&cut).len() <= 10 && cut["stats"]["truncated"] == true);
    assert!(cut["stats"]["warnings"][0].as_str().unwrap().contains("--max-nodes"));

    if !tells_text(probe) {
        probe.ok(&["click", "Agree", "--ui"]);
        let changes = &probe.json(&["click", "Agree", "--changes"])["ui"];
        return assert!(find(changes, "Agree").unwrap()["change"] == "changed" && find(changes, "Press").is_none());
    }
    probe.ok(&["fill", "Name", "before", "--ui"]);
    let changes = &probe.json(&["fill", "Name", "after", "--changes"])["ui"];
    let changed: Vec<_> =
        flatten(changes).into_iter().filter(|node| node["change"] == "changed" && node["role"] != "tab").collect();
    assert_eq!(changed.iter().map(|node| [&node["name"], &node["value"]]).collect::<Vec<_>>(), [["Name", "after"]]);
    assert!(find(changes, "Press").is_none());
}

pub fn a_password_never_appears(probe: &Probe) {
    let said = probe.ok(&["fill", "Secret", "hunter2"]);
    assert_eq!(probe.report().0["Secret"], "hunter2");
    let everything = [said, probe.ok(&["ui", "--all", "--json", "--max-nodes", "9999"]), probe.ok(&["logs"])].concat();
    assert!(!everything.contains("hunter2"));
    assert_eq!((&probe.node("Secret")["value"], &probe.node("Secret")["states"]), (&json!(null), &json!(["password"])));
}

pub fn a_late_repaint_is_not_called_ignored(probe: &Probe) {
    // With the pointer and the focus there already, the late repaint is the only one.
    probe.ok(&["click", "Waiting", "--settle", "0"]);
    probe.ok(&["move", "Late", "--settle", "0.1"]);
    let reply = probe.json(&["click", "Late"]);
    assert_ne!(reply["picture"], "unchanged");
    assert_eq!(probe.json(&["wait", "--text", "Arriv"])["target"]["name"], "Arrived");
    probe.ok(&["wait", "Waiting", "--gone", "--timeout", "0"]);
}

pub fn a_blinking_caret_is_idle(probe: &Probe) {
    probe.ok(&["click", "Name"]);
    probe.ok(&["wait", "--idle"]);
    // Longer than any toolkit's blink.
    probe.fails(&["wait", "--change", "--timeout", "0.9"], 4, "timeout");
}

pub fn a_spinner_cannot_hold_an_action(probe: &Probe) {
    probe.press("Spin");
    probe.ok(&["wait", "--change"]);
    probe.press("Press");
    probe.fails(&["wait", "--idle", "--timeout", "0.5"], 4, "timeout");
    let outline = probe.ok(&["ui"]);
    assert!(!outline.lines().any(|line| line.contains("progressbar") && line.contains("-1")), "{outline}");
}
