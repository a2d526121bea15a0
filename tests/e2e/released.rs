//! What users stored with a release. `tests/released/state-1` was written by commit ff0ae4a, and is never changed.

use std::fs;

use agentcomp_tests::{Desk, Outcome, Picture, repository};
use serde_json::json;

#[test]
fn a_state_folder_of_version_1_opens_whole() {
    let desk = Desk::default();
    fs::create_dir_all(desk.path("home/.local/state")).unwrap();
    let (from, to) = (repository().join("tests/released/state-1"), desk.path("home/.local/state/agentcomp"));
    assert_eq!(Outcome::of(desk.program("cp").arg("-r").args([from, to])).status, 0);

    let server = desk.serve("0", &[]);
    assert_eq!(server.ask(&server.human, "GET /human/sessions", "", &[]).1["paused"], true);
    assert_eq!(server.ask(&server.human, "DELETE /human/pause", "", &[]).0, 200);
    desk.ok(&["spawn", "--profile", "work"]);
    assert_eq!(desk.inside("cat .config/login").stdout, "me\n");
    desk.ok(&["stop"]);

    let note = &desk.json(&["-s", "old", "feedback"])["notes"][0];
    assert_eq!(
        [&note["text"], &note["under"], &note["box"]],
        [&json!("This is too small"), &json!("button Press"), &json!([1, 2, 16, 10])]
    );
    assert_eq!(Picture::read(note["picture"].as_str().unwrap().as_ref()).width, 16);

    let audit = desk.ok(&["audit"]);
    assert_eq!(audit.lines().filter(|line| line.starts_with("2027-01-04T19:36:16Z")).count(), 10, "{audit}");
    assert!(audit.contains("old  agent  step  type (5 characters): not_found"), "{audit}");

    let documents = desk.json(&["documents"])["documents"].clone();
    let read = |name: &str| fs::read_to_string(format!("{}/{name}", documents[0]["path"].as_str().unwrap())).unwrap();
    assert_eq!(["letters/one.txt", "letters/.hidden", ".bash_history"].map(read), ["Dear Ada\n", "x\n", "ls\n"]);
}
