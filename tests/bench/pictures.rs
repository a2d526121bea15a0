//! A screenshot of a window that has just changed, and a click with the picture of its result.

use std::{
    cell::Cell,
    fs,
    process::Command,
    time::{Duration, Instant},
};

use agentcomp_tests::{Desk, Events, Picture, poll};

use crate::{
    SIZE,
    peers::Peer,
    table::{Contestant, Table, race, timed},
};

const ROUNDS: usize = 21;

/// The busy app on one display.
struct Busy<'a> {
    desk: &'a Desk,
    control: String,
    events: Events,
    round: Cell<u32>,
    /// Takes a picture in the cheapest way, to see when a change has reached the display.
    witness: Option<Box<dyn Fn() -> Command + 'a>>,
}

impl Busy<'_> {
    fn shows_round(&self) -> bool {
        Picture::read(&self.desk.path("work/shot.png")).at(50, 20) == self.round.get() << 8 | 77
    }

    /// Has the app draw something else everywhere, and waits until it has. None of this is timed.
    fn change(&self) {
        fs::write(&self.control, "\n").unwrap();
        self.round.set(self.events.until("drawn").pop().unwrap().1.as_u64().unwrap() as u32);
        if let Some(witness) = &self.witness {
            poll("new picture", || Some(timed(&mut witness())).filter(|_| self.shows_round()));
        }
    }

    /// Keeps the last contestant's file, and whatever an app is still finishing, out of the next time.
    fn clear(&self) {
        let _ = fs::remove_file(self.desk.path("work/shot.png"));
        let is_alone = || fs::read_to_string("/proc/loadavg").unwrap().split(' ').nth(3).unwrap().starts_with("1/");
        let (start, mut busy_at) = (Instant::now(), Instant::now());
        while busy_at.elapsed().as_millis() < 10 && start.elapsed().as_millis() < 500 {
            busy_at = if is_alone() { busy_at } else { Instant::now() };
        }
    }

    fn screenshot(&self, mut command: Command, bytes: &Cell<f64>) -> Duration {
        self.change();
        self.clear();
        let (time, _) = timed(&mut command);
        assert!(self.shows_round(), "{command:?} took a stale picture");
        bytes.set(fs::metadata(self.desk.path("work/shot.png")).unwrap().len() as f64 / 1000.0);
        time
    }

    /// Runs the commands, and the last of them again until its picture shows the click's result.
    fn click(&self, mut commands: Vec<Command>, may_poll: bool) -> Duration {
        self.round.set(self.round.get() + 1);
        self.clear();
        let mut time = commands.iter_mut().map(|command| timed(command).0).sum();
        let start = Instant::now();
        while !self.shows_round() {
            assert!(may_poll && start.elapsed().as_secs() < 10, "{commands:?} took its picture too early");
            time += timed(commands.last_mut().unwrap()).0;
        }
        time
    }
}

pub fn run(table: &mut Table) {
    for (script, scene) in [("busy.py", "a busy window"), ("busy.py photo", "a photograph")] {
        let desk = &Desk::default();
        let controls = ["ours", "x", "sway"].map(|name| desk.fifo(name));
        let events = Events::new(desk);
        let variables = [format!("PROBE_LOG={}", events.path), format!("BUSY_CONTROL={}", controls[0])];
        desk.script(script, &["--size", SIZE, "--env", &variables[0], "--env", &variables[1]]);
        let (mut xvfb, mut sway) = (Peer::xvfb(desk), Peer::sway(desk));
        let (x_events, sway_events) = (
            xvfb.script(script, &[("BUSY_CONTROL", &controls[1])]),
            sway.script(script, &[("BUSY_CONTROL", &controls[2])]),
        );
        let scrot = |flags: &[&str]| xvfb.tool("scrot", &[&["--overwrite", "--silent"], flags, &["shot.png"]].concat());
        let grim = |flags: &[&str]| sway.tool("grim", &[flags, &["shot.png"]].concat());
        let busy = |index: usize, events: Events, witness| {
            events.until("started");
            let busy = Busy { desk, control: controls[index].clone(), events, round: Cell::new(0), witness };
            busy.change();
            busy
        };
        let ours = busy(0, events, None);
        let on_x = busy(1, x_events, Some(Box::new(|| scrot(&["-a", "0,0,100,40"]))));
        let on_sway = busy(2, sway_events, Some(Box::new(|| grim(&["-g", "0,0 100x40"]))));

        let bytes: [Cell<f64>; 7] = Default::default();
        let contestants: Vec<Contestant> = vec![
            ("agentcomp", Box::new(|| ours.screenshot(desk.command(&["screenshot", "shot.png"]), &bytes[0]))),
            ("grim", Box::new(|| on_sway.screenshot(grim(&[]), &bytes[1]))),
            ("grim -l 1", Box::new(|| on_sway.screenshot(grim(&["-l", "1"]), &bytes[2]))),
            ("grim -l 0", Box::new(|| on_sway.screenshot(grim(&["-l", "0"]), &bytes[3]))),
            ("scrot", Box::new(|| on_x.screenshot(scrot(&[]), &bytes[4]))),
            ("scrot -q 100", Box::new(|| on_x.screenshot(scrot(&["-q", "100"]), &bytes[5]))),
        ];
        let is_busy = script == "busy.py";
        let times = race(if is_busy { ROUNDS } else { 5 }, contestants);
        table.row(
            &format!("screenshot of {scene}"),
            "ms",
            times[0].1,
            &times[1..],
            Some(if is_busy { 5.0 } else { 2.0 }),
        );
        table.row("its size", "kB", bytes[0].get(), &[("grim", bytes[1].get())], Some(0.5));
        if !is_busy {
            continue;
        }

        // Each click is somewhere else on the button, so that none is part of a double click.
        let clicks = Cell::new(0);
        let x = || (200 + clicks.replace(clicks.get() + 1) * 13 % 1600).to_string();
        let point = || format!("{},20", x());
        let swaymsg = || {
            sway.tool(
                "swaymsg",
                &[&format!("seat - cursor set {} 20; seat - cursor press button1; seat - cursor release button1", x())],
            )
        };
        let xdotool = || xvfb.tool("xdotool", &["mousemove", &x(), "20", "mousedown", "1", "mouseup", "1"]);
        let contestants: Vec<Contestant> = vec![
            (
                "two calls",
                Box::new(|| {
                    ours.click(
                        vec![desk.command(&["click", &point()]), desk.command(&["screenshot", "shot.png"])],
                        false,
                    )
                }),
            ),
            ("xdotool, scrot", Box::new(|| on_x.click(vec![xdotool(), scrot(&[])], true))),
            (
                "one call",
                Box::new(|| ours.click(vec![desk.command(&["click", &point(), "--screenshot", "shot.png"])], false)),
            ),
            ("xdotool, scrot -q 100", Box::new(|| on_x.click(vec![xdotool(), scrot(&["-q", "100"])], true))),
            ("swaymsg, grim -l 0", Box::new(|| on_sway.click(vec![swaymsg(), grim(&["-l", "0"])], true))),
            ("swaymsg, grim -l 1", Box::new(|| on_sway.click(vec![swaymsg(), grim(&["-l", "1"])], true))),
        ];
        let (own, peers): (Vec<_>, Vec<_>) =
            race(ROUNDS, contestants).into_iter().partition(|(name, _)| name.contains("call"));
        for (name, time) in own {
            table.row(&format!("click, then a PNG that shows it ({name})"), "ms", time, &peers, Some(3.0));
        }
    }
}
