//! That nothing grows with use.

use std::{fs, path::Path, time::Duration};

use agentcomp_protocol::{Options, Request, action::Action};
use agentcomp_tests::{Desk, Toolkit, processes::Process};
use serde_json::json;

const STEPS: usize = 100_000;
const STARTS: usize = 1000;

/// How many files there are, and their bytes. The audit log has a bound of its own, and grows up to that.
fn disk(folder: &Path) -> (usize, u64) {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten().filter(|entry| entry.file_name() != "journal");
    entries.fold((0, 0), |(files, bytes), entry| {
        let (below, found) = (disk(&entry.path()), entry.metadata().ok().filter(|found| found.is_file()));
        (files + 1 + below.0, bytes + below.1 + found.map_or(0, |found| found.len()))
    })
}

/// Looks at each tenth of the way. The first is for warming up.
fn watch(what: &str, desk: &Desk, processes: &[Process], rounds: usize, mut round: impl FnMut(usize)) {
    let mut seen = vec![];
    for tenth in 0..10 {
        (tenth * rounds / 10..(tenth + 1) * rounds / 10).for_each(&mut round);
        let (state, runtime) = (disk(&desk.path("home")), disk(&desk.path("run")));
        let memory: u64 = processes.iter().map(|process| process.status("RssAnon")).sum();
        seen.push((
            memory,
            processes.iter().map(Process::open_fds).sum::<usize>(),
            state.0 + runtime.0,
            state.1 + runtime.1,
        ));
    }
    let (early, late) = (seen[1], seen[9]);
    let journal = fs::metadata(desk.path("home/.local/state/agentcomp/journal/journal.db")).unwrap().len() / 1000;
    println!(
        "{what}: kB of memory, fds, files and their bytes went from {early:?} after a fifth to {late:?}. The audit log has {journal} kB."
    );
    assert!(journal < 10_000);
    assert!(
        late.0 < early.0 + 512 && late.1 <= early.1 + 2 && late.2 <= early.2 && late.3 <= early.3 + 4096,
        "{seen:?}"
    );
}

pub fn steps() {
    let desk = Desk::default();
    let probe = desk.probe(Toolkit::Qt6, &["--env", "PROBE_ROWS=5", "--env", "PROBE_FRUIT=5"]);
    let (mut client, mut dice) = (desk.client(), fastrand::Rng::with_seed(10));
    let [x, y, width, height]: [u32; 4] = serde_json::from_value(desk.node("Notes")["box"].clone()).unwrap();
    let mut clicks = 0;
    let step = |number: usize| {
        // Clicks go round a grid, so that none has to wait for the last to be forgotten.
        let mut spot = || {
            (
                clicks += 1,
                format!(
                    "{},{}",
                    x + 8 + clicks % 50 * (width - 40) / 50,
                    y + 8 + clicks / 50 % 50 * (height - 16) / 50
                ),
            )
                .1
        };
        let action = match if number == 0 { 0 } else { dice.u32(..100) } {
            0..20 => json!({"action": "click", "target": spot()}),
            20..35 => json!({"action": "move", "target": format!("{},{}", dice.u32(..1280), dice.u32(300..800))}),
            35..50 => json!({"action": "type", "text": format!("{}é", dice.alphabetic())}),
            50..60 => json!({"action": "key", "keys": ["ctrl+a"]}),
            60..70 => json!({"action": "windows"}),
            70..80 => json!({"action": "screenshot"}),
            80..88 => json!({"action": "clipboard_set", "text": number.to_string()}),
            88..96 => json!({"action": "clipboard_get"}),
            96..98 => json!({"action": "ui", "changed": true}),
            _ => json!({"action": "wait", "target": "Press"}),
        };
        let options = Options { settle: Some(Duration::ZERO), ..Options::default() };
        let verb = serde_json::from_value::<Action>(action.clone()).unwrap().into();
        client.call(Request { verb, options }).unwrap_or_else(|error| panic!("step {number}, {action}: {error}"));
    };
    watch(&format!("{STEPS} mixed steps"), &desk, &Process::of_session(&desk).with_helpers(), STEPS, step);
    probe.report();
}

/// Through one server, which is what lasts.
pub fn starts() {
    let desk = Desk::default();
    let server = desk.serve("0", &[]);
    let start = |number: usize| {
        let path = format!("/v1/sessions/s{number}");
        server.ok(&format!("POST {path}"), r#"{"terminal": "cat"}"#);
        let all = Process::of_state(&server.ok(&format!("GET {path}"), "")).with_descendants();
        server.ok(&format!("DELETE {path}"), "");
        all.iter().for_each(Process::wait_for_end);
    };
    watch(&format!("{STARTS} starts and stops"), &desk, &[server.process()], STARTS, start);
}
