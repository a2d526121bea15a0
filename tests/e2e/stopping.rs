//! What `stop` lets apps finish, and what it keeps.

use std::{fs, thread};

use agentcomp_tests::{Desk, Outcome, Toolkit, poll, processes::Process};
use rustix::process::Signal;

fn with_unsaved_text(desk: &Desk, editor: &str) {
    desk.ok(&["spawn", "--timeout", "60", "--", editor]);
    desk.ok(&["type", "unsaved"]);
}

#[test]
fn stop_lets_a_save_finish() {
    let desk = Desk::default();
    let rows: String = (0..30_000).map(|row| format!("part {row},{row},{},bin {}\n", row * 7, row % 90)).collect();
    let (share, table) = (desk.at("share"), desk.write("share/parts.csv", rows));
    desk.ok(&["spawn", "--share", &share]);
    let converted =
        desk.run(&["exec", "--timeout", "120", "--", "soffice", "--convert-to", "fods", "--outdir", &share, &table]);
    assert_eq!(converted.status, 0, "{converted:?}");
    let sheet = desk.at("share/parts.fods");
    desk.ok(&["ensure", "--share", &share, "--timeout", "120", "--", "localc", "--nologo", "--norestore", &sheet]);
    let lines = "wait A1\nkey Escape\ntype changed\nkey Return\nexpect A1 --value changed\nkey ctrl+s --settle 0";
    let outcome = desk.feed(&["batch", "-", "--timeout", "50"], lines);
    assert_eq!(outcome.status, 0, "{outcome:?}");
    desk.ok(&["stop"]);
    let saved = fs::read_to_string(sheet).unwrap();
    assert!(saved.contains(">changed<") && saved.contains(">part 29999<") && saved.ends_with("</office:document>"));
}

#[test]
fn stop_fails_on_a_question_and_force_ends_it() {
    for editor in ["mousepad", "featherpad"] {
        let desk = Desk::default();
        with_unsaved_text(&desk, editor);
        for _ in 0..2 {
            let message = desk.fails(&["stop"], 1, "failed");
            assert!(message.contains("button \"Cancel\"") && message.contains("--force"), "{editor}: {message}");
        }
        assert!(desk.ok(&["list"]).contains("kept by a question"));
        poll("both entries", || (desk.ok(&["audit"]).matches("agent  step  stop: failed").count() == 2).then_some(()));
        desk.ok(&["click", "Cancel"]);
        desk.ok(&["wait", "--text", "unsaved"]);
        desk.ok(&["stop", "--force"]);
        assert_eq!(desk.ok(&["list"]), "");
    }
}

#[test]
fn a_question_holds_http_too_unless_it_forces() {
    let desk = Desk::default();
    let server = desk.serve("0", &[]);
    with_unsaved_text(&desk, "mousepad");
    let (status, answer) = server.ask(&server.token, "DELETE /v1/sessions/default", "", &[]);
    assert!(status != 200 && answer.to_string().contains("asks a question"), "{answer}");
    server.ok("DELETE /v1/sessions/default?force=true", "");
    assert_eq!(desk.ok(&["list"]), "");
}

#[test]
fn terminals_and_frozen_apps_still_end() {
    let desk = Desk::default();
    let _probe = desk.probe(Toolkit::Qt6, &[]);
    assert_eq!(Outcome::from(desk.beside_script(&["--terminal", "cat"])).status, 0);
    let session = Process::of_session(&desk);
    let all = session.descendants();
    session.descendant("qt.py").signal(Signal::STOP);
    desk.ok(&["stop"]);
    all.iter().for_each(Process::wait_for_end);
}

#[test]
fn documents_in_tmp_are_kept_and_hidden_files_are_not() {
    let desk = Desk::for_user(true);
    desk.ok(&["spawn"]);
    let script = "echo report > /tmp/report.txt; chmod 500 /tmp/report.txt; echo letter > letter.txt; echo scratch > $(mktemp); \
        echo hunter2 | tee .bash_history .python_history /tmp/.lock";
    assert_eq!(desk.inside(script).status, 0);
    desk.ok(&["stop"]);
    let kept = desk.json(&["documents"])["documents"][0]["path"].as_str().unwrap().to_owned();
    let files = Outcome::of(desk.program("sh").args(["-c", "cd $0; grep -r . . | sort", &kept])).stdout;
    assert_eq!(files, "./letter.txt:letter\n./tmp/report.txt:report\n");
}

#[test]
fn ensure_outlasts_a_stop_that_it_races() {
    let desk = Desk::default();
    for _ in 0..30 {
        desk.ok(&["ensure"]);
        thread::scope(|scope| {
            scope.spawn(|| desk.run(&["stop"]));
            (0..3).for_each(|_| drop(desk.ok(&["ensure"])));
        });
    }
}

#[test]
fn a_session_of_a_background_job_has_its_signals() {
    let desk = Desk::default();
    let start = "trap '' INT QUIT HUP; agentcomp spawn --terminal -- sh -c 'echo ready; exec cat'";
    assert_eq!(Outcome::of(desk.program("sh").args(["-c", start])).status, 0);
    desk.ok(&["wait", "--text", "ready"]);
    desk.ok(&["key", "ctrl+c"]);
    poll("the end of cat", || (desk.json(&["state"])["apps"][0]["state"] != "running").then_some(()));
}
