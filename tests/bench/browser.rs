//! A click on a page and its new outline, beside Playwright's MCP server on the same Chromium.

use std::{cell::RefCell, fs, process::Stdio, time::Instant};

use agentcomp_tests::{Desk, fetched, processes::Process};
use serde_json::json;

use crate::{
    doors::Mcp,
    table::{Contestant, Figure, Table, race, timed},
};

/// With the site and its port, in a network of their own.
fn start(desk: &Desk, flags: &str) -> (RefCell<Mcp>, String) {
    let (fifo, pages, playwright) = (desk.fifo("port"), desk.at("apps/pages.py"), fetched("playwright"));
    let script = format!(
        "python3 {pages} {fifo} & exec {playwright} mcp --headless --isolated --no-sandbox --executable-path /usr/bin/chromium --viewport-size 1280x713 {flags}"
    );
    let server = desk.offline("sh").args(["-c", &script]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    (Mcp::new(server).into(), fs::read_to_string(fifo).unwrap().trim().into())
}

pub fn run(table: &mut Table) {
    let desk = &Desk::default();
    let (_server, port) = desk.pages();
    desk.ok(&["spawn", "--allow-port", &port, "--browser"]);
    let peers = [("Playwright MCP", ""), ("Playwright MCP, --timeout-settle 0", "--timeout-settle 0")];
    let peers = peers.map(|(name, flags)| (name, start(desk, flags)));
    for (page, rows) in [("small page", 10), ("10,000 elements", 2000)] {
        desk.ok(&["goto", &format!("localhost:{port}/rows?{rows}")]);
        let mut clicks = 1..;
        let (browser, work) = (&Process::of_session(desk).descendants(), &RefCell::new(vec![]));
        let ours = move || {
            let before = Process::work_of(browser);
            let (time, outcome) = timed(&mut desk.command(&["click", "Add", "--ui"]));
            assert!(outcome.stdout.contains(&format!("Count {}", clicks.next().unwrap())), "{outcome:?}");
            work.borrow_mut().push(Process::work_of(browser) - before);
            time
        };
        let mut contestants: Vec<Contestant> = vec![("", Box::new(ours))];
        for (name, (mcp, port)) in &peers {
            let url = format!("http://localhost:{port}/rows?{rows}");
            mcp.borrow_mut().call("browser_navigate", json!({"url": url}));
            let mut clicks = 1..;
            let theirs = move || {
                let start = Instant::now();
                let answer = mcp.borrow_mut().call("browser_click", json!({"target": "role=button[name=\"Add\"]"}));
                // The outline is in a file that the answer names.
                let file = answer.split_once("[Snapshot](").expect(&answer).1.split(')').next().unwrap();
                assert!(
                    fs::read_to_string(desk.path("work").join(file))
                        .unwrap()
                        .contains(&format!("Count {}", clicks.next().unwrap()))
                );
                start.elapsed()
            };
            contestants.push((name, Box::new(theirs)));
        }
        let times = race(7, contestants);
        table.row(&format!("click by name, get the new outline, {page}"), "ms", times[0].1, &times[1..2], 2.0);
        table.bound("the sandbox's own work", Figure::of(work.take()).median);
        table.row("the same, where the peer does not wait for the page to settle", "ms", times[0].1, &times[2..], 2.0);
    }
}
