//! `serve`: its guards, its OpenAPI document, notes and the audit log.

use std::{collections::BTreeSet, fs, os::unix::fs::PermissionsExt, sync::Mutex, thread};

use agentcomp_tests::{Desk, Outcome, Picture, fetched, poll, processes::Process};
use rustix::process::Signal;
use serde_json::{Value, json};

#[test]
fn an_agent_drives_over_http_and_gets_no_further_than_its_token() {
    let desk = Desk::default();
    let server = desk.serve("0", &[]);
    let status = |token: &str, request: &str, flags: &[&str]| server.ask(token, request, "", flags).0;
    server.ok("POST /v1/sessions/default", r#"{"terminal": ""}"#);
    server.ok("POST /v1/sessions/default/type", r#"{"text": "echo hunter$((1 + 1))\n"}"#);
    server.ok("POST /v1/sessions/default/wait", r#"{"text": "hunter2"}"#);
    assert_eq!(server.ok("GET /v1/sessions/default/screen", "")["lines"][1], "hunter2");
    assert_eq!(
        status(
            &server.token,
            "GET /v1/sessions/default/screenshot?max_size=640",
            &["-o", "a.png", "-w", "\n%{http_code}"]
        ),
        200
    );
    assert_eq!(Picture::read(&desk.path("work/a.png")).width, 640);
    server.ok("POST /v1/sessions/default/computer", r#"{"type": "keypress", "keys": ["CTRL", "L"]}"#);
    assert_eq!(status(&server.token, "GET /v1/sessions/default/ui", &[]), 409);

    let elsewhere =
        [["-H", "Host: example.com"], ["-H", "Origin: http://example.com"], ["-H", "Origin: http://127.0.0.1:1"]];
    assert_eq!(elsewhere.map(|flags| status(&server.token, "GET /v1/sessions", &flags)), [403; 3]);
    assert_eq!([status("wrong", "GET /v1/sessions", &[]), status(&server.token, "POST /human/pause", &[])], [401; 2]);
    desk.ok(&["spawn", "-s", "loose", "--share", &desk.at("share")]);
    assert_eq!(status(&server.token, "GET /v1/sessions/loose/screenshot", &[]), 403);
    assert_eq!(server.ask(&server.token, "POST /v1/sessions/b", r#"{"share": ["/"]}"#, &[]).0, 422);
    desk.write("work/big", vec![b' '; 33 << 20]);
    assert_eq!(server.ask(&server.token, "POST /v1/sessions/default/type", "@big", &[]).0, 413);
    assert!(desk.fails(&["serve", "--link", "--port", &server.port], 2, "usage").contains("only on a terminal"));

    assert_eq!(status(&server.human, "POST /human/pause", &[]), 200);
    assert_eq!(
        [
            status(&server.token, "DELETE /human/pause", &[]),
            status(&server.token, "GET /v1/sessions/default/screen?timeout=0", &[])
        ],
        [401, 423]
    );
    // A restart keeps the sessions, the tokens and the pause.
    let (port, token) = (server.port.clone(), server.token.clone());
    drop(server);
    let server = desk.serve(&port, &[]);
    assert!(server.token == token && server.ok("GET /v1/sessions/default", "")["paused"] == true);
    assert_eq!(server.ask(&server.human, "DELETE /human/pause", "", &[]).0, 200);
    let pid = Process::of_session(&desk);
    pid.signal(Signal::KILL);
    pid.wait_for_end();
    let audit = poll("crash", || Some(desk.ok(&["audit", "-s", "default"])).filter(|audit| audit.contains("crashed")));
    for part in [
        "agentcomp  start  --net none",
        "agent  step  type (22 characters)",
        "step  ui: empty_tree",
        "human  pause  paused",
        "human  pause  resumed",
    ] {
        assert!(audit.contains(part) && !audit.contains("hunter") && !audit.contains("loose"), "{part}: {audit}");
    }
}

#[test]
fn the_stream_tells_of_windows_and_of_the_end() {
    let desk = Desk::default();
    let server = desk.serve("0", &[]);
    server.ok("POST /v1/sessions/default", "");
    let mut stream = server.socket(&server.token, "/v1/sessions/default/stream");
    let mut hears = |part: &str| while !stream.read().unwrap().to_string().contains(part) {};
    server.ok("POST /v1/sessions/default", r#"{"terminal": "cat"}"#);
    hears("window_opened");
    server.ok("DELETE /v1/sessions/default", "");
    hears("no_session");
}

#[test]
fn the_humans_link_reaches_the_browser_in_a_private_file() {
    let desk = Desk::default();
    let server = desk.serve("0", &[]);
    let opener =
        desk.write("xdg-open", "#!/bin/sh\necho \"$1\" >given; stat -c %a \"${1%/*}\" >>given; cat \"$1\" >page");
    fs::set_permissions(opener, fs::Permissions::from_mode(0o755)).unwrap();
    assert_eq!(desk.ok(&["serve", "--open", "--port", &server.port]), "");
    let [given, page] = ["work/given", "work/page"].map(|name| fs::read_to_string(desk.path(name)).unwrap());
    assert!(given.ends_with("\n700\n") && !given.contains(&server.human) && page.contains(&server.human), "{given}");
}

#[test]
fn schemathesis_finds_no_fault() {
    let desk = Desk::default();
    let server = desk.serve("0", &["--timeout", "0.1"]);
    desk.ok(&["spawn", "-s", "fuzz"]);
    // Much that fits the schema makes no sense, such as the name of a key that does not exist.
    let config = "[parameters]\n\"path.name\" = \"fuzz\"\n[checks.positive_data_acceptance]\nexpected-statuses = [\"2xx\", \"404\", \"409\", \"422\"]\n";
    desk.write("work/schemathesis.toml", config);
    let (url, header) = (
        format!("http://127.0.0.1:{}/v1/openapi.json", server.port),
        format!("Authorization: Bearer {}", server.token),
    );
    let flags =
        "--seed 1 --max-examples 8 --phases fuzzing --no-color --exclude-path-regex stream$ --exclude-method DELETE";
    let outcome =
        Outcome::of(desk.program(fetched("schemathesis")).args(["run", &url, "-H", &header]).args(flags.split(' ')));
    assert_eq!(outcome.status, 0, "{}{}", outcome.stdout, outcome.stderr);
    server.ok("DELETE /v1/sessions/fuzz", "");
}

#[test]
fn a_confirmed_note_survives_kills_among_twenty_writers() {
    let desk = Desk::default();
    let (confirmed, mut random) = (Mutex::new(BTreeSet::new()), fastrand::Rng::with_seed(8));
    for round in 0..3 {
        let servers = [(); 4].map(|()| desk.serve("0", &[]));
        thread::scope(|scope| {
            for (writer, server) in servers.iter().cycle().take(20).enumerate() {
                let confirmed = &confirmed;
                let texts = (0..).map(move |number| format!("{round}.{writer}.{number}"));
                let is_confirmed = move |text: &String| {
                    server
                        .ask(
                            &server.human,
                            "POST /human/sessions/gone/notes",
                            &json!({ "text": text }).to_string(),
                            &[],
                        )
                        .0
                        == 200
                };
                scope.spawn(move || {
                    texts.take_while(is_confirmed).for_each(|text| confirmed.lock().unwrap().extend([text]))
                });
            }
            for server in &servers {
                let enough = confirmed.lock().unwrap().len() + random.usize(1..20);
                poll("notes", || (confirmed.lock().unwrap().len() >= enough).then_some(()));
                server.process().signal(Signal::KILL);
            }
        });
    }
    desk.ok(&["spawn", "-s", "gone"]);
    assert_eq!(desk.json(&["-s", "gone", "windows"])["notes_waiting"], true);
    // What could not be printed is not acknowledged.
    let full = fs::File::create("/dev/full").unwrap();
    assert_eq!(Outcome::of(desk.command(&["-s", "gone", "feedback", "--consume"]).stdout(full)).status, 1);
    let notes = desk.json(&["-s", "gone", "feedback", "--consume"]);
    let kept: BTreeSet<_> =
        notes["notes"].as_array().unwrap().iter().map(|note| note["text"].as_str().unwrap().to_owned()).collect();
    assert!(kept.is_superset(&confirmed.into_inner().unwrap()));
    assert_eq!(
        (desk.ok(&["-s", "gone", "feedback"]), &desk.json(&["-s", "gone", "windows"])["notes_waiting"]),
        ("no notes\n".into(), &Value::Null)
    );
}

#[test]
fn a_full_disk_is_a_clear_error_and_loses_no_note() {
    let desk = Desk::default();
    let script = r#"mount -t tmpfs -o size=1m none ../share; export XDG_STATE_HOME=$PWD/../share; mkfifo said
        agentcomp serve --port 0 >said & trap "kill $!" EXIT; url=$(head -1 said | grep -o 'http://[^/]*')
        note() { curl -s --oauth2-bearer $(cat ../share/agentcomp/serve/human) -d "{\"text\": \"$1\"}" $url/human/sessions/default/notes; }
        note first; cat /dev/zero >../share/filler || true; note second; rm ../share/filler; agentcomp feedback"#;
    let outcome = Outcome::of(desk.program("unshare").args(["--map-root-user", "--mount", "sh", "-ec", script]));
    assert!(
        outcome.stdout.contains("may be full")
            && outcome.stdout.contains("\"first\"")
            && !outcome.stdout.contains("\"second\""),
        "{outcome:?}"
    );
}
