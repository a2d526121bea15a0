//! Text into a text area, until the app says that it has all of it.

use std::{cell::RefCell, collections::HashMap, time::Duration};

use agentcomp_tests::{Desk, Events, Outcome, Toolkit, processes::Process};

use serde_json::json;

use crate::{
    FULL_HD, SIZE,
    doors::{Doors, WAYS},
    peers::Peer,
    poll,
    table::{Contestant, Figure, Table, race, time, timed},
};

fn until_received(send: &dyn Fn(), events: &Events) -> Duration {
    time(|| (send(), events.until("length"))).0
}

pub fn run(table: &mut Table, toolkit: Toolkit) {
    let lengths = if toolkit == Toolkit::Qt6 { &[5, 2048, 100_000][..] } else { &[2048] };
    lengths.iter().for_each(|&length| compare(table, toolkit, length));
}

fn compare(table: &mut Table, toolkit: Toolkit, count: usize) {
    let text: &str = &"The quick brown fox jumps over 13 lazy dogs. ".chars().cycle().take(count).collect::<String>();
    // Keys into a paragraph take the app longer with each, so xdotool gets a part, and is taken to keep that pace.
    let (part, length) = (&text[..count.min(2048)], count.to_string());
    let desk = Desk::default();
    let probe = desk.probe(toolkit, &["--size", SIZE, "--env", &format!("PROBE_LENGTH={length}")]);

    // With no window manager, the window has to be given its size and the focus.
    let mut xvfb = Peer::xvfb(&desk, FULL_HD);
    let events = xvfb.script(toolkit.script(), &[("PROBE_LENGTH", &part.len().to_string())]);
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
        timed(&mut xdotool(&["type", "--delay", "0", part]));
        events.arrives("length", Duration::from_secs(8)).then_some(())
    });

    let doors = &Doors::new(&desk);
    let (app, work) = (Process::of_session(&desk).app(toolkit), RefCell::new(HashMap::<_, Vec<_>>::new()));
    let ours = &|way: &'static str, send: &dyn Fn()| {
        probe.ok(&["fill", "Notes", "x"]);
        probe.ok(&["key", "BackSpace"]);
        let (before, time) = (Process::work_of(&app), until_received(send, &probe.events));
        work.borrow_mut().entry(way).or_default().push(Process::work_of(&app) - before);
        assert_eq!(probe.report().0["Notes"], text);
        time
    };
    let theirs = || {
        clear();
        until_received(&|| drop(timed(&mut xdotool(&["type", "--delay", "0", part]))), &events)
            .mul_f64(count as f64 / part.len() as f64)
    };
    let mut contestants: Vec<Contestant> = vec![
        (if part == text { "xdotool" } else { "xdotool, from its pace" }, Box::new(theirs)),
        ("CLI", Box::new(|| ours("CLI", &|| drop(probe.ok(&["type", text]))))),
        ("CLI's `fill`", Box::new(|| ours("CLI's `fill`", &|| drop(probe.ok(&["fill", "Notes", text]))))),
    ];
    for way in WAYS.into_iter().filter(|_| toolkit == Toolkit::Qt6) {
        contestants.push((
            way,
            Box::new(move || ours(way, &|| drop(doors.call(way, json!({"action": "type", "text": text}), false)))),
        ));
    }
    let times = race(if count < 100 { 15 } else { 3 }, contestants);
    let mut peers = vec![times[0]];
    peers.extend((toolkit == Toolkit::Qt6 && part == text).then(|| ("wtype", wtype(&desk, text).into())));
    for &(way, time) in &times[1..] {
        table.bound("the app's own work", Figure::of(work.borrow()[way].clone()).median).row(
            &format!("type {count} characters, {toolkit:?} ({way})"),
            "ms",
            time,
            &peers,
            2.0,
        );
    }
}

fn wtype(desk: &Desk, text: &str) -> Duration {
    let mut sway = Peer::sway(desk, FULL_HD);
    let events = sway.script(Toolkit::Qt6.script(), &[("PROBE_LENGTH", &text.len().to_string())]);
    let swaymsg = |command: &str| timed(&mut sway.tool("swaymsg", &[command]));
    // The pad reports the pointer once the window is up.
    poll("window on sway", || {
        (0..40).for_each(|step| drop(swaymsg(&format!("seat - cursor set 100 {}", 150 + 3 * step))));
        events.arrives("hover", Duration::from_millis(100)).then_some(())
    });
    swaymsg("seat - cursor set 100 900; seat - cursor press button1; seat - cursor release button1");
    // The pause lets the app bind the new keyboard.
    until_received(&|| drop(timed(&mut sway.tool("wtype", &["-s", "50", text]))), &events)
}
