//! The human's side: how soon a pause bites, and the attached window beside nested sway.

use std::{
    thread,
    time::{Duration, Instant},
};

use agentcomp_tests::{
    Desk, Events,
    host::Host,
    processes::{Process, Started},
};

use crate::{
    eye::Eye,
    poll,
    table::{Figure, Table},
};

const KEYS: usize = 200;
const PAUSES: usize = 15;
const PAUSE_GOAL: f64 = 20.0;

fn typist(desk: &Desk, variables: &[&str]) -> Events {
    let events = desk.logged_script("typist.py", variables, &["--attach"]);
    desk.ok(&["jump"]);
    events
}

pub fn run(table: &mut Table) {
    pausing(table);
    for (change, all) in [("a small change", ""), ("a whole new picture", "1")] {
        // In the third, the app is on the host itself.
        let desks = [(); 3].map(|()| Desk::default());
        let hosts = desks.each_ref().map(|desk| Host::new(desk, 1));
        let _events = typist(&desks[0], &["TYPIST_MS=0", &format!("TYPIST_ALL={all}")]);

        // The same size as our picture.
        hosts[1].swaymsg(&["gaps horizontal all set 60; gaps vertical all set 50"]);
        let config = desks[1].write("work/nested", "default_border none\nxwayland disable\nswaybg_command -\n");
        let variables =
            [("WLR_BACKENDS", "wayland"), ("WLR_RENDERER", "pixman"), ("SWAYSOCK", &desks[1].at("run/nested"))];
        let nested = Started::new(desks[1].offline("sway").args(["-c", &config]).envs(variables));
        poll("nested sway", || hosts[1].windows().pop());
        let _app =
            desks[1].own_app("typist.py", &[("WAYLAND_DISPLAY", "wayland-2"), ("TYPIST_MS", "0"), ("TYPIST_ALL", all)]);

        let _direct = desks[2].own_app("typist.py", &[("TYPIST_MS", "0"), ("TYPIST_ALL", all)]);

        let mut eyes = desks.each_ref().map(Eye::new);
        hosts.iter().for_each(|host| drop(host.shows("the app", |seen| seen.at(150, 150) == 77)));
        let processes = [Process::of_session(&desks[0]), nested.program("sway")];
        let (before, mut delays) = (processes.each_ref().map(Process::processor_ms), [vec![], vec![], vec![]]);
        let mut dice = fastrand::Rng::with_seed(5);
        for count in 1..=KEYS as u32 {
            for ((host, eye), delays) in hosts.iter().zip(&mut eyes).zip(&mut delays) {
                // So that keys fall anywhere between two frames of the host's.
                thread::sleep(Duration::from_micros(dice.u64(0..17_000)));
                let start = Instant::now();
                host.human.press("k");
                eye.wait_for((150, 150), count << 8 | 77);
                delays.push(start.elapsed().as_secs_f64() * 1000.0);
            }
        }
        let [ours, theirs, direct] = delays.map(Figure::of);
        table.bound("the app right on the host", direct.median).row(
            &format!("the human's key to {change} on the host"),
            "ms",
            ours,
            &[("nested sway", theirs)],
            2.0,
        );
        let [ours, theirs] =
            [0, 1].map(|index| (processes[index].processor_ms() - before[index]) * 1000.0 / KEYS as f64);
        table.row("our processor time for each of those", "µs", ours, &[("nested sway", theirs)], 2.0);
    }
}

/// From the human's act to the last key that the app gets, which takes 0.3 ms over each.
fn pausing(table: &mut Table) {
    let desk = Desk::default();
    let host = Host::new(&desk, 1);
    let (events, text) = (typist(&desk, &["TYPIST_MS=0.3"]), desk.write("work/text", "typing ".repeat(100_000)));
    let mut agent = desk.begin(&["type", "--file", &text]);
    for way in ["Ctrl+Alt+Esc", "`agentcomp pause`"] {
        let once = |_| {
            (0..300).for_each(|_| drop(events.until("key")));
            while events.arrives("key", Duration::ZERO) {}
            let start = Instant::now();
            let command = way.starts_with('`').then(|| desk.begin(&["pause"]));
            command.is_none().then(|| host.human.press("ctrl+alt+esc"));
            let mut last = start;
            while events.arrives("key", Duration::from_millis(200)) {
                last = Instant::now();
            }
            command.into_iter().for_each(|mut command| assert!(command.wait().unwrap().success()));
            host.resume();
            (last - start).as_secs_f64() * 1000.0
        };
        let times: Vec<_> = (0..PAUSES).map(once).collect();
        let (worst, middle) = (times.iter().copied().fold(0.0, f64::max), Figure::of(times).median);
        table.within(
            &format!("{way} stops typing"),
            &format!("{middle:.1} ms, at worst {worst:.1}"),
            worst,
            PAUSE_GOAL,
        );
    }
    agent.kill().and_then(|()| agent.wait()).unwrap();
}
