//! A terminal beside tmux. Both run bash on 80 by 24 cells.

use std::{
    cell::{Cell, RefCell},
    time::{Duration, Instant},
};

use agentcomp_protocol::{
    Options, Request,
    action::{Action, Wait},
};
use agentcomp_tests::Desk;

use crate::{
    poll,
    table::{Contestant, Table, empty_program, race, timed},
};

pub fn run(table: &mut Table) {
    let desk = Desk::default();
    let mut random = fastrand::Rng::with_seed(1);
    let mut line = |_| {
        format!("\x1b[3{}m{}\x1b[0m {}\n", random.u8(1..8), random.u64(..), "some words ".repeat(random.usize(..9)))
    };
    let mut log: String = (0..1_400_000).map(&mut line).collect();
    log.truncate(log[..100_000_000].rfind('\n').unwrap() + 1);
    let log = desk.write("share/log", log);
    desk.ok(&["spawn", "--share", &desk.at("share"), "--terminal", "bash --norc", "--columns", "80", "--rows", "24"]);
    let tmux = |words: &[&str]| timed(desk.program("tmux").args(["-S", &desk.at("run/tmux")]).args(words)).1.stdout;
    tmux(&["new", "-d", "-x", "80", "-y", "24", "bash --norc"]);

    // The answer is never in the line that asks for it.
    let count = Cell::new(1000);
    let time = |first: &str, ask: &dyn Fn(&str, &str)| {
        let (number, start) = (count.replace(count.get() + 1), Instant::now());
        ask(&format!("{first}echo is$(({number}))"), &format!("is{number}"));
        start.elapsed()
    };
    let two_calls = |line: &str, answer: &str| {
        desk.ok(&["type", &format!("{line}\n"), "--settle", "0"]);
        assert!(desk.ok(&["wait", "--text", answer]).contains(answer));
    };
    let one_call = |line: &str, answer: &str| {
        let lines = format!("type '{line}' --settle 0\nkey Return --settle 0\nwait --text {answer}");
        assert!(desk.feed(&["batch", "-"], &lines).stdout.contains(&format!("line \"{answer}\"")));
    };
    let client = RefCell::new(desk.client());
    let by_protocol = |line: &str, answer: &str| {
        let options = Options { settle: Some(Duration::ZERO), ..Options::default() };
        client.borrow_mut().call(Request { verb: Action::Type { text: format!("{line}\n") }.into(), options }).unwrap();
        let found =
            client.borrow_mut().call(Action::Wait(Wait { text: Some(answer.into()), ..Wait::default() })).unwrap();
        assert_eq!(found.target.unwrap().control.unwrap().name, answer);
    };
    let by_tmux = |rest| {
        move |line: &str, answer: &str| {
            tmux(&["send-keys", line, "Enter"]);
            poll("answer", || {
                tmux(&["capture-pane", "-p"]).contains(answer).then_some(()).or_else(|| {
                    std::thread::sleep(rest);
                    None
                })
            });
        }
    };
    let contestants: Vec<Contestant> = vec![
        ("protocol", Box::new(|| time("", &by_protocol))),
        ("two calls", Box::new(|| time("", &two_calls))),
        ("one call", Box::new(|| time("", &one_call))),
        ("tmux send-keys, capture-pane", Box::new(|| time("", &by_tmux(Duration::ZERO)))),
    ];
    let times = race(101, contestants);
    for (calls, (way, time)) in [0.0, 2.0, 1.0].into_iter().zip(&times[..3]) {
        (calls > 0.0).then(|| table.bound("as many empty programs", calls * empty_program(&desk)));
        table.row(&format!("send a line to a shell, read the answer ({way})"), "ms", *time, &times[3..], 2.0);
    }
    let cat = format!("cat {log}; ");
    let contestants: Vec<Contestant> = vec![
        ("", Box::new(|| time(&cat, &two_calls))),
        ("tmux", Box::new(|| time(&cat, &by_tmux(Duration::from_millis(50))))),
    ];
    let times = race(3, contestants);
    table.row("take in 100 MB of coloured lines", "ms", times[0].1, &times[1..], 2.0);
    tmux(&["kill-server"]);
}
