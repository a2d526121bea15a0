//! While it is the human's turn, an agent starts and stops nothing.

use std::fs;

use agentcomp_tests::{Desk, Events, Outcome, Server, Toolkit, poll};
use serde_json::json;
use tungstenite::Message;

fn set_pause(server: &Server, is_paused: bool) {
    let request = if is_paused { "POST /human/pause" } else { "DELETE /human/pause" };
    assert_eq!(server.ask(&server.human, request, "", &[]).0, 200);
}

#[test]
fn spawn_ensure_and_stop_park() {
    let desk = Desk::default();
    let (share, file) = (desk.at("share"), desk.write("share/file", ""));
    let (server, remove) = (desk.serve("0", &["--share", &share]), format!("sh -c 'rm {file}; cat'"));
    desk.ok(&["spawn", "--share", &share, "--terminal", "cat"]);
    set_pause(&server, true);
    for verb in ["spawn", "ensure"] {
        for session in ["default", "new"] {
            desk.fails(&[verb, "-s", session, "--share", &share, "--timeout", "0.2", "--terminal", &remove], 5, "held");
        }
    }
    let body = json!({ "terminal": remove }).to_string();
    assert_eq!(server.ask(&server.token, "POST /v1/sessions/default", &body, &["--max-time", "1"]).0, 0);
    for flags in [&[][..], &["--force"]] {
        assert!(desk.fails(&[&["stop", "--timeout", "0.2"], flags].concat(), 5, "held").contains("was not stopped"));
    }
    assert!(fs::exists(&file).unwrap() && desk.ok(&["list"]).lines().count() == 1);

    for (request, body) in [("POST /human/sessions/own", r#"{"terminal": "cat"}"#), ("DELETE /human/sessions/own", "")]
    {
        assert_eq!(server.ask(&server.human, request, body, &[]).0, 200, "{request}");
    }
    let parked = desk.begin(&["spawn", "-s", "default", "--share", &share, "--terminal", &remove]);
    set_pause(&server, false);
    assert_eq!(Outcome::from(parked).status, 0);
    poll("the removal", || (!fs::exists(&file).unwrap()).then_some(()));
}

#[test]
fn an_app_started_during_control_does_not_take_the_keyboard() {
    let desk = Desk::default();
    let probe = desk.probe(Toolkit::Qt6, &[]);
    probe.ok(&["click", "Name"]);
    // One app is on its way before the human takes over, and one is asked for afterwards.
    let (events, gate) = (Events::new(&desk), desk.fifo("gate"));
    let (log, app) = (&events.path, desk.at("apps/newcomer.py"));
    let late = format!(r#"exec 3> {log}; echo '["begun", null]' >&3; cat {gate}; PROBE_LOG={log} exec python3 {app}"#);
    let early = desk.beside_script(&["--", "sh", "-c", &late]);
    events.until("begun");
    let server = desk.serve("0", &[]);
    let mut view = server.socket(&server.human, "/human/sessions/default/view");
    let mut send = |input: serde_json::Value| view.send(Message::text(input.to_string())).unwrap();
    send(json!({ "do": "control", "taken": true }));
    poll("control", || (desk.run(&["windows", "--timeout", "0"]).status == 5).then_some(()));
    send(json!({ "do": "text", "text": "hun" }));
    assert_eq!(Outcome::from(desk.beside_script(&["--timeout", "0.2", "--terminal", "cat"])).status, 5);
    fs::write(gate, "").unwrap();
    events.until("shown");
    send(json!({ "do": "text", "text": "ter2" }));
    send(json!({ "do": "control", "taken": false }));
    assert_eq!(Outcome::from(early).status, 0);
    desk.ok(&["expect", "Name", "--value", "hunter2", "--window", "Probe"]);
}

#[test]
fn doctor_answers_in_a_pause_and_a_garbled_latch_is_named() {
    let desk = Desk::default();
    set_pause(&desk.serve("0", &[]), true);
    assert_eq!(Outcome::from(desk.begin(&["doctor"])).status, 0);
    assert_eq!(desk.ok(&["list"]), "");

    let latch = desk.write("home/.local/state/agentcomp/latch/latch.json", "{\"pau");
    for words in [&["doctor"][..], &["spawn", "--terminal", "cat"]] {
        let outcome = Outcome::from(desk.begin(words));
        assert!(outcome.status > 0 && format!("{outcome:?}").contains(&latch), "{outcome:?}");
    }
    fs::remove_file(latch).unwrap();
    desk.ok(&["spawn", "--terminal", "cat"]);
}

#[test]
fn a_lock_that_is_never_released_does_not_keep_the_human_from_pausing() {
    let desk = Desk::default();
    let server = desk.serve("0", &[]);
    desk.ok(&["spawn", "--terminal", "cat"]);
    desk.ok(&["drive", "begin", "Working"]);
    let folder = fs::File::open(desk.path("home/.local/state/agentcomp/latch")).unwrap();
    folder.lock().unwrap();
    assert_eq!(server.ask(&server.human, "POST /human/pause", "", &["--max-time", "20"]).0, 200);
    desk.fails(&["screen", "--timeout", "0"], 5, "held");
}
