//! 2,048 characters into a text area, until the app says that it has them all.

use std::{
    process::Command,
    time::{Duration, Instant},
};

use agentcomp_tests::{Desk, Events, Outcome, Toolkit, poll};

use crate::{
    SIZE,
    peers::Peer,
    table::{Contestant, Table, race, timed},
};

const LENGTH: &str = "2048";

fn until_received(mut command: Command, events: &Events) -> Duration {
    let start = Instant::now();
    timed(&mut command);
    events.until("length");
    start.elapsed()
}

pub fn run(table: &mut Table, toolkit: Toolkit) {
    let text: String =
        "The quick brown fox jumps over 13 lazy dogs. ".chars().cycle().take(LENGTH.parse().unwrap()).collect();
    let desk = Desk::default();
    let probe = desk.probe(toolkit, &["--size", SIZE, "--env", &format!("PROBE_LENGTH={LENGTH}")]);

    // With no window manager, the window has to be given its size and the focus.
    let mut xvfb = Peer::xvfb(&desk);
    let events = xvfb.script(toolkit.script(), &[("PROBE_LENGTH", LENGTH)]);
    let xdotool = |arguments: &[&str]| xvfb.tool("xdotool", arguments);
    let search = || {
        Outcome::of(&mut xdotool(&["search", "--onlyvisible", "--name", "^Probe"]))
            .stdout
            .lines()
            .last()
            .map(String::from)
    };
    let window = poll("X window", search);
    timed(&mut xdotool(&[
        "windowmove",
        &window,
        "0",
        "0",
        "windowsize",
        "--sync",
        &window,
        "1920",
        "1080",
        "windowfocus",
        "--sync",
        &window,
    ]));
    let clear = || timed(&mut xdotool(&["mousemove", "100", "900", "click", "1", "key", "ctrl+a", "BackSpace"]));
    poll("typing on X", || {
        clear();
        timed(&mut xdotool(&["type", "--delay", "0", &text]));
        events.arrives("length", Duration::from_secs(8)).then_some(())
    });

    let ours = |arguments: &[&str]| {
        probe.ok(&["fill", "Notes", "x"]);
        probe.ok(&["key", "BackSpace"]);
        let time = until_received(probe.command(arguments), &probe.events);
        assert_eq!(probe.report().0["Notes"], text);
        time
    };
    let theirs = || {
        clear();
        until_received(xdotool(&["type", "--delay", "0", &text]), &events)
    };
    let contestants: Vec<Contestant> = vec![
        ("type", Box::new(|| ours(&["type", &text]))),
        ("fill", Box::new(|| ours(&["fill", "Notes", &text]))),
        ("xdotool type --delay 0", Box::new(theirs)),
    ];
    let mut times = race(5, contestants);
    if toolkit == Toolkit::Qt6 {
        times.push(("wtype (once)", wtype(&desk, &text).as_secs_f64() * 1000.0));
    }
    for ((name, time), goal) in times.iter().zip([1.0, 2.0]) {
        table.row(&format!("`{name}` 2,048 characters, {toolkit:?}"), "ms", *time, &times[2..], Some(goal));
    }
}

fn wtype(desk: &Desk, text: &str) -> Duration {
    let mut sway = Peer::sway(desk);
    let events = sway.script(Toolkit::Qt6.script(), &[("PROBE_LENGTH", LENGTH)]);
    let swaymsg = |command: &str| timed(&mut sway.tool("swaymsg", &[command]));
    // The pad reports the pointer once the window is up.
    poll("window on sway", || {
        (0..40).for_each(|step| drop(swaymsg(&format!("seat - cursor set 100 {}", 150 + 3 * step))));
        events.arrives("hover", Duration::from_millis(100)).then_some(())
    });
    swaymsg("seat - cursor set 100 900; seat - cursor press button1; seat - cursor release button1");
    // The pause lets the app bind the new keyboard.
    until_received(sway.tool("wtype", &["-s", "50", text]), &events)
}
