//! MCP with its official client, the playbook, and the computer-use actions.

use std::{fs, process::Stdio};

use agentcomp_tests::{Desk, Events, Outcome, Toolkit, fetched};
use serde_json::{Value, json};

#[test]
fn the_official_client_works_in_a_qt_app_and_finds_it_again() {
    let desk = Desk::default();
    let events = Events::new(&desk);
    fs::copy("/usr/bin/kcalc", desk.path("work/host-program")).unwrap();
    let (app, log) = (format!("python3 {} 6", desk.at("apps/qt.py")), format!("PROBE_LOG={}", events.path));
    let mut agent = desk.program(fetched("python"));
    agent.args([
        &desk.at("apps/mcp_agent.py"),
        &app,
        "--share",
        &desk.at("share"),
        "--share-ro",
        &desk.at("apps"),
        "--env",
        &log,
    ]);
    let outcome = Outcome::from(agent.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap());
    assert_eq!(outcome.status, 0, "{}", outcome.stderr);
    let received = events.until("report");
    let count = |kind: &str, value: Value| received.iter().filter(|event| event.0 == kind && event.1 == value).count();
    assert_eq!(
        [count("click", json!("Press")), count("colour", json!("Blue")), count("check", json!(true))],
        [3, 1, 1]
    );
    assert_eq!(received.last().unwrap().1["Name"], "Ada");
}

#[test]
fn the_playbooks_commands_work_and_it_installs() {
    let desk = Desk::default();
    let playbook = desk.ok(&["skill"]);
    let script: String = playbook.split("```sh\n").skip(1).map(|block| block.split("```").next().unwrap()).collect();
    let outcome = Outcome::of(desk.program("sh").args(["-ec", &script]));
    assert!(outcome.status == 0 && outcome.stdout.contains("stopped mine"), "{outcome:?}");
    desk.write("home/.claude/skills/agentcomp/SKILL.md", "mine");
    desk.ok(&["skill", "--install"]);
    let read = |name: &str| fs::read_to_string(desk.path("home/.claude/skills/agentcomp").join(name)).unwrap();
    assert_eq!([read("SKILL.md"), read("SKILL.md.old")], [&playbook[..], "mine"]);
}

#[test]
fn a_batch_takes_both_makers_actions_in_a_scaled_picture() {
    let desk = Desk::default();
    let probe = desk.probe(Toolkit::Qt6, &[]);
    let half = |name: &str| {
        let [x, y, width, height]: [u32; 4] = serde_json::from_value(desk.node(name)["box"].clone()).unwrap();
        [(x + width / 2) / 2, (y + height / 2) / 2]
    };
    let (name, [x, y]) = (half("Name"), half("Notes"));
    let actions = json!([
        {"action": "left_click", "coordinate": name},
        {"action": "type", "text": "wrong"},
        {"type": "tool_use", "name": "triple_click", "input": {}},
        {"type": "type", "text": "Adaxx"},
        {"action": "key", "text": "BackSpace", "repeat": 2},
        {"type": "computer_call", "actions": [{"type": "click", "button": "left", "x": x, "y": y}, {"type": "keypress", "keys": ["SHIFT", "B"]}]},
        {"type": "scroll", "x": x, "y": y, "scroll_x": 0, "scroll_y": 100},
        {"type": "drag", "path": [{"x": x, "y": y}, {"x": x + 2, "y": y}, {"x": x + 5, "y": y}]},
        {"action": "wait", "duration": 0},
        {"action": "zoom", "region": [0, 0, 50, 20]},
        {"action": "cursor_position"},
    ]);
    let outcome = desk.feed(&["batch", "-", "--json", "--max-size", "640"], &actions.to_string());
    assert_eq!(outcome.status, 0, "{outcome:?}");
    let results = &serde_json::from_str::<Value>(&outcome.stdout).unwrap()["results"];
    assert!(
        results[9]["data"].as_str().unwrap().starts_with("iVBOR")
            && results[10]["text"] == format!("X={},Y={y}", x + 5),
        "{}",
        results[10]
    );
    let (report, _) = probe.report();
    assert_eq!([&report["Name"], &report["Notes"]], ["Ada", "B"]);
    assert_eq!(desk.feed(&["batch", "-"], r#"{"action": "left_click", "coordinat": [1, 2]}"#).status, 2);
}
