//! The browser's commands, and Playwright beside them.

use std::{
    fs,
    io::{BufRead, BufReader, Write},
    net::TcpStream,
    time::SystemTime,
};

use agentcomp_tests::{Desk, Playwright, host::Host, processes::Started};
use serde_json::json;

/// A browser on the form. Returns the site's server and its address.
fn browser(desk: &Desk) -> (Started, String) {
    let (server, port) = desk.pages();
    let site = format!("localhost:{port}");
    assert_eq!(
        desk.json(&["spawn", "--timeout", "90", "--allow-port", &port, "--browser", &site])["page"]["status"],
        200
    );
    (server, site)
}

#[track_caller]
fn batch(desk: &Desk, lines: &str) -> String {
    let outcome = desk.feed(&["batch", "-", "--timeout", "30"], lines);
    assert!(outcome.status == 0, "{outcome:?}\n{}", desk.run(&["ui"]).stdout);
    outcome.stdout
}

#[test]
fn names_reach_frames_and_shadow_roots_and_a_dialog_hangs_nothing() {
    let desk = Desk::default();
    let (_server, site) = browser(&desk);
    assert_eq!(desk.ok(&["eval", "document.hasFocus()"]), "true\n");
    batch(&desk, "fill Near n\nfill Far f\nfill Shadow ש\nkey Tab");
    assert_eq!(
        desk.json(&["eval", "while (filled.length < 3) await new Promise(requestAnimationFrame); filled.sort()"])["value"],
        json!(["f", "n", "ש"])
    );
    assert!(!desk.ok(&["ui"]).contains("Reload") && desk.ok(&["ui", "--chrome"]).contains("button \"Reload\""));
    assert!(desk.fails(&["eval", "nothing.here"], 1, "failed").contains("ReferenceError"));
    desk.ok(&["eval", r"console.warn('\x1b[31m')"]);
    assert_eq!(desk.ok(&["console", "--clear"]), "log: \"ready {a: 1} [2]\"\nwarning: \"\\u001b[31m\"\n");
    assert_eq!(desk.json(&["console"])["messages"], json!([]));
    assert_eq!(desk.json(&["cdp", "Runtime.evaluate", r#"{"expression": "6 * 7"}"#])["result"]["value"], 42);
    assert_eq!(desk.ok(&["eval", "'😀'.slice(0, 1)"]), "\u{fffd}\n");
    desk.fails(&["cdp", "No.method"], 1, "failed");

    desk.ok(&["click", "Ask"]);
    assert!(desk.fails(&["eval", "new Promise(() => {})"], 3, "covered").contains("prompt dialog \"Who?\""));
    batch(&desk, "dialog accept Bob\nwait 'told Bob'");
    desk.fails(&["eval", "said.textContent = prompt('Who?', 'Ada')"], 3, "covered");
    batch(
        &desk,
        "dialog accept\nwait Ada\neval \"void (frames[0].location = '/second')\"\nwait 'The second page'\nback\nwait Near",
    );
    desk.fails(&["goto", &format!("{site}/greet")], 3, "covered");
    batch(&desk, "dialog dismiss\nwait Greeted");
    desk.fails(&["dialog", "accept"], 3, "not_found");
}

#[test]
fn pages_load_tabs_are_followed_and_the_viewport_is_set() {
    let desk = Desk::default();
    let (_server, site) = browser(&desk);
    let page = |words: &[&str]| ["title", "status"].map(|key| desk.json(words)["page"][key].to_string()).join(" ");
    assert_eq!(page(&["goto", &format!("{site}/late")]), "\"Loaded\" 200");
    assert_eq!(page(&["goto", &format!("{site}/nothing")]), "\"Missing\" 404");
    assert!(desk.fails(&["goto", "localhost:1234"], 1, "failed").contains("--allow-port 1234"));
    let said = batch(&desk, &format!("goto {site}\nclick Second\nwait 'The second page'\nback\nforward\nreload\nback"));
    let titles: Vec<_> = said.lines().filter_map(|line| line.strip_prefix("loaded \"")?.split('"').next()).collect();
    assert_eq!(titles, ["Form", "Form", "Second", "Second", "Form"]);

    batch(&desk, "click Elsewhere\nwait 'The second page'");
    assert_eq!(desk.ok(&["eval", "document.title"]), "Second\n");
    let said = batch(&desk, &format!("tabs open {site}/thanks\ntabs close Second\ntabs activate t1\nwait 'Sign up'"));
    assert!(said.contains(&format!("t1 \"Form\" \"http://{site}/\" [active]\nt3 \"Thanks\"")), "{said}");

    for (size, sides) in [("900x500", [900, 500]), ("375x667", [375, 667]), ("1000x600", [1000, 600])] {
        desk.ok(&["viewport", size]);
        assert_eq!(desk.json(&["eval", "[innerWidth, innerHeight]"])["value"], json!(sides));
    }
    desk.ok(&["viewport", "375x667"]);
    desk.fails(&["viewport", "--scale", "2"], 2, "usage");
    let add = "document.body.insertAdjacentHTML('beforeend', '<button style=\"position: absolute; left: 420px\" onclick=\"innerText = 7\">Far out</button>')";
    desk.ok(&["eval", add]);
    batch(&desk, "click 'Far out'\nwait 7\nviewport 1000x600");
    let whole = desk.screenshot(&["--full"]);
    assert_eq!((whole.width, whole.height, whole.extent_of(0x00_ff00)), (1000, 3000, Some([0, 2900, 100, 100])));
    desk.ok(&["viewport", "--scale", "2"]);
    assert_eq!(desk.ok(&["eval", "visualViewport.scale"]), "2\n");
}

#[test]
fn playwright_fills_a_form_that_we_then_see_and_obeys_a_pause() {
    let desk = Desk::default();
    let host = Host::new(&desk, 1);
    let _site = browser(&desk);
    let mut playwright = Playwright::attach(&desk);
    playwright.tell("page.get_by_label('Name').fill('Ada'), page.get_by_label('Agree').check(), page.evaluate('document.body.style.background = `#f0f`')").answer();
    batch(&desk, "expect Name --value Ada\nexpect Agree --state checked\nwait --idle");
    assert!(desk.screenshot(&[]).count(0xff_00ff) > 100_000);
    desk.ok(&["click", "Send"]);
    assert_eq!(
        playwright.tell("page.get_by_role('heading', name='Got').inner_text()").answer(),
        "Got name=Ada&agree=on"
    );

    let now = || SystemTime::UNIX_EPOCH.elapsed().unwrap().as_millis();
    playwright.tell("page.evaluate('setInterval(() => console.log(Date.now()), 5)')").answer();
    desk.ok(&["pause"]);
    let paused = now();
    playwright.tell("page.evaluate('Date.now()')");
    desk.fails(&["eval", "1", "--timeout", "0.5"], 5, "held");
    let resumed = now();
    host.resume();
    assert!(playwright.answer().parse::<u128>().unwrap() >= resumed);
    // What was logged just before the end of the pause may be read just after it.
    let leaked = format!("len(logged) > 0, [time for time in logged if {paused} < int(time) < {resumed} - 250]");
    playwright.tell("page.wait_for_event('console')").answer();
    assert_eq!(playwright.tell(&leaked).answer(), "(True, [])");

    let mut later = Playwright::attach(&desk);
    assert_eq!(
        later
            .tell(&format!("[told.text for told in page.console_messages() if {paused} < int(told.text) < {resumed}]"))
            .answer(),
        "[]"
    );
    desk.ok(&["tabs", "open"]);
    later.tell("context.pages[-1].title(), page.bring_to_front()").answer();
    desk.ok(&["wait", "--text", "Got name"]);
    assert_eq!(desk.ok(&["eval", "document.title"]), "Thanks\n");

    let url = desk.ok(&["cdp", "--url"]);
    let (address, token) = url.trim().strip_prefix("ws://").unwrap().split_once('/').unwrap();
    let status = |path: &str, header: &str| {
        let mut stream = TcpStream::connect(address).unwrap();
        let upgrade = "Connection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Version: 13\r\nSec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==";
        stream
            .write_all(format!("GET /{path} HTTP/1.1\r\nHost: {address}\r\n{header}{upgrade}\r\n\r\n").as_bytes())
            .unwrap();
        BufReader::new(stream).lines().next().unwrap().unwrap()[9..12].to_owned()
    };
    assert!(address.starts_with("127.0.0.1:") && token.len() >= 32);
    assert_eq!(
        [status(token, ""), status(&token[1..], ""), status(token, "Origin: http://localhost\r\n")],
        ["101", "403", "403"]
    );
}

#[test]
fn the_gate_holds_for_every_tab_and_goto_names_it() {
    let desk = Desk::with_network();
    desk.ok(&["spawn", "--timeout", "90", "--allow-host", "public.example", "--browser", "http://public.example/"]);
    for url in [
        "http://other.example/closed",
        "https://other.example/closed",
        "http://public.example/to/http://other.example/closed",
    ] {
        assert!(desk.fails(&["goto", url], 1, "failed").contains("--allow-host"), "{url}");
    }
    batch(
        &desk,
        "goto http://public.example/\neval \"void open('http://other.example/closed')\"\nwait --text 'did not connect'\ntabs close",
    );
    let mut playwright = Playwright::attach(&desk);
    assert_eq!(playwright.tell("context.new_page().goto('http://other.example/closed').status").answer(), "403");
    assert_eq!(
        playwright.tell("context.browser.new_page().goto('http://other.example/closed').status").answer(),
        "403"
    );
    assert!(!fs::read_to_string(desk.path("requests")).unwrap().contains(" /closed"));
}

#[test]
fn an_app_that_is_made_of_chromium_gets_the_same_commands() {
    let desk = Desk::default();
    let (_server, port) = desk.pages();
    let app = format!("--app=http://localhost:{port}/");
    desk.ok(&[
        "spawn",
        "--timeout",
        "90",
        "--allow-port",
        &port,
        "--cdp",
        "--",
        "chromium",
        "--no-first-run",
        "--user-data-dir=/tmp/app",
        &app,
    ]);
    batch(&desk, "wait Name\nfill Name Ada");
    assert_eq!(Playwright::attach(&desk).tell("page.get_by_label('Name').input_value()").answer(), "Ada");
    assert_eq!(desk.ok(&["eval", "document.title"]), "Form\n");
    desk.fails(&["-s", "other", "spawn", "--cdp", "--app", "kcalc"], 1, "app_failed");
}

#[test]
fn numbers_dates_and_editors_read_as_they_show() {
    let desk = Desk::default();
    let (_server, site) = browser(&desk);
    desk.ok(&["goto", &format!("{site}/fields")]);
    batch(&desk, "fill Count 25\nexpect Count --value 25\nfill Count 1.50\nexpect Count --value 1.50");
    assert!(desk.fails(&["fill", "Date", "2024-03-05"], 2, "usage").contains("each part"));
    batch(&desk, "click 'Month Date'\ntype 03052024\nexpect 'Day Date' --value 05");
    desk.ok(&["expect", "Editor", "--value", "one two three\nfour"]);
    desk.fails(&["fill", "four", "x"], 2, "usage");
    desk.ok(&["fill", "Editor", "new\n\nlines"]);
    desk.ok(&["expect", "Editor", "--value", "new\n\nlines"]);
    assert_eq!(
        desk.json(&["eval", "[count.value, date.value, editor.textContent]"])["value"],
        json!(["1.50", "2024-03-05", "newlines"])
    );
}
