//! MCP with its official client, the playbook, and the computer-use actions.

use std::{
    fs,
    io::{BufRead, BufReader, Write},
    process::{Child, Stdio},
    sync::mpsc::{Receiver, channel},
};

use agentcomp_protocol::{action::Action, schema};
use agentcomp_tests::{DEADLINE, Desk, Events, Outcome, Toolkit, fetched, poll, processes::Process};
use serde_json::{Value, json};

#[test]
fn the_official_client_works_in_a_qt_app_and_finds_it_again() {
    let desk = Desk::default();
    let events = Events::new(&desk);
    fs::copy("/usr/bin/kcalc", desk.path("work/host-program")).unwrap();
    let (app, log) = (format!("python3 {} PyQt6", desk.at("apps/qt.py")), format!("PROBE_LOG={}", events.path));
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

/// A client that can send what the official one would not.
struct Raw(Child, Receiver<Value>);

impl Raw {
    fn new(desk: &Desk, flags: &[&str]) -> Self {
        let (mut child, (sender, messages)) = (desk.begin(&[&["mcp", "-s", "default"], flags].concat()), channel());
        let lines = BufReader::new(child.stdout.take().unwrap()).lines().map_while(Result::ok);
        std::thread::spawn(move || {
            lines.map(|line| serde_json::from_str(&line).unwrap()).try_for_each(|it| sender.send(it))
        });
        let client = Self(child, messages);
        let hello = json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": { "name": "raw", "version": "1" } });
        client.ask("initialize", &hello.to_string());
        writeln!(client.0.stdin.as_ref().unwrap(), r#"{{"jsonrpc": "2.0", "method": "notifications/initialized"}}"#)
            .unwrap();
        client
    }

    /// Returns the next message, which may be a notification.
    fn ask(&self, method: &str, parameters: &str) -> Value {
        let line = format!(r#"{{"jsonrpc": "2.0", "id": 7, "method": "{method}", "params": {parameters}}}"#);
        writeln!(self.0.stdin.as_ref().unwrap(), "{line}").unwrap();
        self.1.recv_timeout(DEADLINE).unwrap()
    }

    fn call(&self, tool: &str, arguments: Value) -> String {
        self.ask("tools/call", &json!({ "name": tool, "arguments": arguments }).to_string())["result"].to_string()
    }
}

impl Drop for Raw {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

fn every_enum_has_a_type(schema: &Value) -> bool {
    match schema {
        Value::Object(keys) => {
            (!keys.contains_key("enum") || keys.contains_key("type")) && keys.values().all(every_enum_has_a_type)
        }
        Value::Array(items) => items.iter().all(every_enum_has_a_type),
        _ => true,
    }
}

#[test]
fn bad_json_is_answered_enums_have_types_and_a_parked_call_shows_progress() {
    let desk = Desk::default();
    let client = Raw::new(&desk, &[]);
    let answer = client.ask("tools/call", r#"{"name": "type", "arguments": {"text": "\ud83d"}}"#);
    assert_eq!([&answer["id"], &answer["error"]["code"]], [7, -32_700]);
    assert_eq!(client.ask("tools/call", "{")["error"]["code"], -32_700);
    let tools = client.ask("tools/list", "{}");
    assert!(tools.to_string().contains("\"enum\"") && every_enum_has_a_type(&tools), "{tools}");

    client.call("spawn", json!({ "terminal": "cat" }));
    let server = desk.serve("0", &[]);
    server.ask(&server.human, "POST /human/pause", "", &[]);
    let note =
        client.ask("tools/call", r#"{"name": "type", "arguments": {"text": "a"}, "_meta": {"progressToken": 3}}"#);
    assert!(note["method"] == "notifications/progress" && note.to_string().contains("paused"), "{note}");
}

#[test]
fn a_question_outlasts_the_linger_and_the_next_connection_is_told() {
    let desk = Desk::default();
    let connect = || Raw::new(&desk, &["--linger", "1"]);
    let client = connect();
    client.call("spawn", json!({ "app": "mousepad" }));
    client.call("type", json!({ "text": "unsaved" }));
    drop(client);
    // A connection would keep the session from lingering, and the audit log needs none.
    poll("the question", || desk.ok(&["audit"]).contains("question").then_some(()));
    assert!(desk.ok(&["list"]).contains("kept by a question"));

    let client = connect();
    assert!(client.call("session", json!({ "action": "state" })).contains("kept it from being stopped"));
    assert!(client.call("session", json!({ "action": "stop", "force": true })).contains("stopped default"));
    client.call("spawn", json!({ "terminal": "cat" }));
    let session = Process::of_session(&desk);
    drop(client);
    session.wait_for_end();
    assert!(connect().call("session", json!({ "action": "list" })).contains("has been stopped"));
}

#[test]
fn every_action_reaches_mcp_and_http() {
    let desk = Desk::default();
    let (agent, server) = (Raw::new(&desk, &[]), desk.serve("0", &[]));
    agent.call("spawn", json!({ "terminal": "" }));
    let tools = agent.ask("tools/list", "{}")["result"]["tools"].take();
    let paths = server.ok("GET /v1/openapi.json", "")["paths"].take();
    for name in schema::actions::<Action>().keys() {
        // The refusal shows that the call got as far as this action's own keys.
        let is_refusal = |text: String| text.contains("unknown key") || text.contains("missing field");
        let path = |session| format!("/v1/sessions/{session}/{name}");
        let (status, answer) = server.ask(&server.token, &format!("POST {}", path("default")), r#"{"odd": 1}"#, &[]);
        assert!(paths.get(path("{name}")).is_some() && is_refusal(answer.to_string()), "{name}: {status} {answer}");

        let members = |tool: &Value| tool["inputSchema"]["properties"]["action"]["enum"].as_array().cloned();
        let has_it = |tool: &&Value| match tool["name"].as_str().unwrap() {
            "browser" | "more" => members(tool).unwrap().contains(&json!(name)),
            own => own == name,
        };
        match tools.as_array().unwrap().iter().find(has_it) {
            Some(tool) => {
                let answer = agent.call(tool["name"].as_str().unwrap(), json!({ "action": name, "odd": 1 }));
                assert!(is_refusal(answer.clone()), "{name}: {answer}");
            }
            None => assert_eq!(name, "cdp_url"),
        }
    }
}
