//! Each part is killed or frozen in the middle of an action, beside a session that must not notice.

use std::{
    process::{Child, Stdio},
    time::{Duration, Instant},
};

use agentcomp_tests::{Desk, Events, Outcome, Toolkit, host::Host, processes::Process};
use rustix::process::Signal;

/// The commands' own patience with an app that is only slow is 30 s.
const PROMPT: Duration = Duration::from_secs(10);
const PATIENT: Duration = Duration::from_secs(35);

/// A part, how to set it up and strike it, and what the agent is told when it is killed and when it is frozen.
type Case = (&'static str, fn(&Desk, Signal) -> (Duration, String), [&'static str; 2]);

const CASES: [Case; 9] = [
    (
        "the app",
        |desk, signal| typing(desk, &[], signal, |session| session.descendant("typist.py")),
        ["characters were sent", "not reading its input"],
    ),
    ("the bus", |desk, signal| reading(desk, "dbus-daemon", signal), ["bus or registry does not answer"; 2]),
    ("the registry", |desk, signal| reading(desk, "at-spi2-registryd", signal), ["bus or registry does not answer"; 2]),
    (
        "Xwayland",
        |desk, signal| {
            typing(desk, &["--x11", "--env", "QT_QPA_PLATFORM=xcb"], signal, |session| session.descendant("Xwayland"))
        },
        ["characters were sent"; 2],
    ),
    (
        "the session",
        |desk, signal| typing(desk, &[], signal, |session| session),
        ["ended before it answered", "does not answer"],
    ),
    ("the host of a window", window, ["typed 3000 characters"; 2]),
    ("the desktop that is driven", desktop, ["driving stopped"; 2]),
    ("the server", server, ["pressed shift"; 2]),
    ("the agent", agent, ["pressed shift"; 2]),
];

pub fn run() {
    println!("| part | fault | seconds | what the agent is told |\n| --- | --- | --- | --- |");
    for (part, strike, answers) in CASES {
        for ((fault, signal), answer) in [("killed", Signal::KILL), ("frozen", Signal::STOP)].into_iter().zip(answers) {
            let desk = Desk::default();
            desk.ok(&["spawn", "-s", "bystander", "--terminal", "cat"]);
            let (time, said) = strike(&desk, signal);
            println!(
                "| {part} | {fault} | {:.1} | {} |",
                time.as_secs_f64(),
                said.trim().trim_start_matches("agentcomp: ")
            );
            let limit = if signal == Signal::STOP && matches!(part, "the app" | "Xwayland") { PATIENT } else { PROMPT };
            assert!(said.contains(answer) && time < limit);
        }
    }
}

fn typist(desk: &Desk, flags: &[&str]) -> Events {
    desk.logged_script("typist.py", &["TYPIST_MS=1"], flags)
}

fn start_typing(desk: &Desk, events: &Events) -> Child {
    let action = desk.begin(&["type", &"x".repeat(3000)]);
    events.until("key");
    action
}

/// Returns how long the action then took, and all that it said.
fn strike(desk: &Desk, victim: &Process, signal: Signal, action: impl FnOnce() -> Child) -> (Duration, String) {
    victim.signal(signal);
    let (start, outcome) = (Instant::now(), Outcome::from(action()));
    let time = start.elapsed();
    desk.ok(&["-s", "bystander", "type", "untouched\n"]);
    desk.ok(&["-s", "bystander", "wait", "--text", "untouched"]);
    if signal == Signal::STOP && !victim.has_ended() {
        victim.signal(Signal::CONT);
    }
    (time, outcome.stdout + &outcome.stderr)
}

fn typing(desk: &Desk, flags: &[&str], signal: Signal, victim: fn(Process) -> Process) -> (Duration, String) {
    let events = typist(desk, flags);
    let (victim, action) = (victim(Process::of_session(desk)), start_typing(desk, &events));
    strike(desk, &victim, signal, || action)
}

fn reading(desk: &Desk, program: &str, signal: Signal) -> (Duration, String) {
    let probe = desk.probe(Toolkit::Qt6, &[]);
    let lines = desk.write("work/batch", format!("click Press\n{}", "wait Press\n".repeat(10_000)));
    let action = desk.command(&["batch", &lines]).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    probe.until("click");
    let result = strike(desk, &Process::of_session(desk).descendant(program), signal, || action);
    desk.screenshot(&[]);
    result
}

fn window(desk: &Desk, signal: Signal) -> (Duration, String) {
    let host = Host::new(desk, 1);
    let events = typist(desk, &["--attach"]);
    let action = start_typing(desk, &events);
    strike(desk, &host.server.program("sway"), signal, || action)
}

fn desktop(desk: &Desk, signal: Signal) -> (Duration, String) {
    let host = Host::lent(desk, "output HEADLESS-1 mode 1280x800", (1280, 800));
    let (_app, events) = host.open("typist.py", &[]);
    host.allow(&["Typing"]);
    let action = start_typing(desk, &events);
    strike(desk, &host.server.program("sway"), signal, || action)
}

/// The call that it serves is lost with it. Another agent's has to get its turn.
fn server(desk: &Desk, signal: Signal) -> (Duration, String) {
    let (events, server) =
        (typist(desk, &[]), desk.serve("0", &["--share-ro", &desk.at("apps"), "--share", &desk.at("share")]));
    std::thread::scope(|scope| {
        let body = serde_json::json!({ "text": "x".repeat(3000) }).to_string();
        let server = &server;
        scope.spawn(move || server.ask(&server.token, "POST /v1/sessions/default/type", &body, &[]));
        events.until("key");
        strike(desk, &server.process(), signal, || desk.begin(&["key", "shift"]))
    })
}

fn agent(desk: &Desk, signal: Signal) -> (Duration, String) {
    let events = typist(desk, &[]);
    let mut first = start_typing(desk, &events);
    let result = strike(desk, &Process::of(&first), signal, || desk.begin(&["key", "shift"]));
    first.wait().unwrap();
    result
}
