//! A screenshot of a window that has just changed, and a click with the picture of its result.

use std::{
    cell::Cell,
    fs,
    time::{Duration, Instant},
};

use agentcomp_tests::{Desk, Events, Picture, host::Host};
use serde_json::json;

use crate::{
    FULL_HD,
    doors::{Doors, WAYS},
    peers::Peer,
    poll,
    table::{Contestant, Table, race, rest, timed},
};

const ROUNDS: usize = 31;
const SCALED: &str = "MCP, scaled for the model";

/// The busy app on one display.
struct Busy<'a> {
    desk: &'a Desk,
    control: String,
    events: Events,
    round: Cell<u32>,
    /// Takes a picture in the cheapest way, to see when a change has reached the display.
    witness: Option<Box<dyn Fn() -> Duration + 'a>>,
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
            poll("new picture", || Some(witness()).filter(|_| self.shows_round()));
        }
    }

    /// Keeps the last contestant's file, and whatever an app is still finishing, out of the next time.
    fn clear(&self) {
        let _ = fs::remove_file(self.desk.path("work/shot.png"));
        rest();
    }

    fn screenshot(&self, take: impl FnOnce() -> Duration) -> Duration {
        self.change();
        self.clear();
        let time = take();
        let (picture, colour) = (Picture::read(&self.desk.path("work/shot.png")), self.round.get() << 8 | 77);
        let is_fresh =
            picture.at(50, 20) == colour && (60..picture.height).step_by(8).all(|y| picture.at(2, y) == colour);
        assert!(is_fresh, "a part of a picture was stale");
        time
    }

    /// A peer may take its picture `again` until it shows the click's result. Ours has to at once.
    fn click(&self, first: impl FnOnce(u32) -> Duration, again: Option<&dyn Fn() -> Duration>) -> Duration {
        self.round.set(self.round.get() + 1);
        self.clear();
        // Each click is somewhere else on the button, so that none is part of a double click.
        let (mut time, start) =
            (first(200 + self.round.get() * 13 % 390) + again.map_or(Duration::ZERO, |take| take()), Instant::now());
        while !self.shows_round() {
            assert!(start.elapsed().as_secs() < 10);
            time += again.expect("our picture was taken too early")();
        }
        time
    }
}

fn swaymsg(x: u32) -> String {
    format!("seat - cursor set {x} 15; seat - cursor press button1; seat - cursor release button1")
}

pub fn run(table: &mut Table) {
    for size in [FULL_HD, (800, 600), (3840, 2160)] {
        scene(table, "busy.py", size);
        scene(table, "busy.py photo", size);
    }
}

fn scene(table: &mut Table, script: &str, size: (u32, u32)) {
    let (desk, is_busy, sides) = (&Desk::default(), script == "busy.py", format!("{}x{}", size.0, size.1));
    let controls = ["ours", "x", "sway"].map(|name| desk.fifo(name));
    let variables = [&format!("BUSY_CONTROL={}", controls[0])[..], &format!("BUSY_SIZE={sides}")];
    let events = desk.logged_script(script, &variables, &["--size", &sides]);
    let (mut xvfb, mut sway) = (Peer::xvfb(desk, size), Peer::sway(desk, size));
    let x_events = xvfb.script(script, &[("BUSY_CONTROL", &controls[1]), ("BUSY_SIZE", &sides)]);
    let sway_events = sway.script(script, &[("BUSY_CONTROL", &controls[2]), ("BUSY_SIZE", &sides)]);
    let scrot = |flags: &[&str]| {
        timed(&mut xvfb.tool("scrot", &[&["--overwrite", "--silent"], flags, &["shot.png"]].concat())).0
    };
    let grim = |flags: &[&str]| timed(&mut sway.tool("grim", &[flags, &["shot.png"]].concat())).0;
    let busy = |index: usize, events: Events, witness| {
        events.until("started");
        let busy = Busy { desk, control: controls[index].clone(), events, round: Cell::new(0), witness };
        busy.change();
        busy
    };
    let ours = &busy(0, events, None);
    let on_x = busy(1, x_events, Some(Box::new(|| scrot(&["-a", "0,0,100,40"]))));
    let on_sway = busy(2, sway_events, Some(Box::new(|| grim(&["-g", "0,0 100x40"]))));
    let (doors, command) = (&Doors::new(desk), |words: &[&str]| timed(&mut desk.command(words)).0);
    // The headline's scene goes through every interface.
    let (is_headline, cli) = (is_busy && size == FULL_HD, || command(&["screenshot", "shot.png"]));
    let ways = if is_headline { &WAYS[..] } else { &[] };

    let mut contestants: Vec<Contestant> = vec![
        ("grim -l 0", Box::new(|| on_sway.screenshot(|| grim(&["-l", "0"])))),
        ("grim -l 1", Box::new(|| on_sway.screenshot(|| grim(&["-l", "1"])))),
        ("scrot -q 100", Box::new(|| on_x.screenshot(|| scrot(&["-q", "100"])))),
        ("CLI, expected", Box::new(|| ours.screenshot(cli))),
    ];
    // After this many changes, nothing is encoded ahead any more.
    let unexpected = || {
        for _ in 0..2 {
            ours.change();
            ours.clear();
        }
        ours.screenshot(cli)
    };
    contestants.push(("CLI, unexpected", Box::new(unexpected)));
    for &way in ways {
        contestants.push((
            way,
            Box::new(move || ours.screenshot(|| doors.call(way, json!({"action": "screenshot"}), false).0)),
        ));
    }
    // The least that any command can take to leave that file.
    let copy = || {
        fs::rename(desk.path("work/shot.png"), desk.path("work/taken.png")).unwrap();
        ours.clear();
        timed(desk.program("cp").args(["taken.png", "shot.png"])).0
    };
    contestants.insert(4, ("", Box::new(copy)));
    let (mut times, what) = (
        race(if is_headline { ROUNDS } else { 5 }, contestants),
        if is_busy { "a busy window" } else { "a photograph" },
    );
    let floor = times.remove(4).1.median;
    for &(way, time) in &times[3..] {
        let way = match way {
            "MCP" => SCALED.into(),
            "protocol" | "HTTP" => format!("{way}, expected"),
            _ => way.into(),
        };
        way.starts_with("CLI").then(|| table.bound("`cp` of the file", floor));
        table.row(&format!("screenshot of {what}, {sides} ({way})"), "ms", time, &times[..3], 10.0);
    }
    if size == FULL_HD {
        let kilobytes = |_| fs::metadata(desk.path("work/shot.png")).unwrap().len() as f64 / 1000.0;
        table.row("its size", "kB", kilobytes(cli()), &[("grim, at its default", kilobytes(grim(&[])))], 0.5);
    }
    if !is_busy {
        return;
    }

    let xdotool = |x: u32| {
        timed(&mut xvfb.tool("xdotool", &["mousemove", &x.to_string(), "15", "mousedown", "1", "mouseup", "1"])).0
    };
    let click = |x: u32, flags: &[&str]| command(&[&["click", &format!("{x},15")], flags].concat());
    let mut contestants: Vec<Contestant> = vec![
        ("xdotool, scrot -q 100", Box::new(|| on_x.click(xdotool, Some(&|| scrot(&["-q", "100"]))))),
        (
            "swaymsg, grim -l 0",
            Box::new(|| {
                on_sway.click(|x| timed(&mut sway.tool("swaymsg", &[&swaymsg(x)])).0, Some(&|| grim(&["-l", "0"])))
            }),
        ),
        ("CLI, one call", Box::new(|| ours.click(|x| click(x, &["--screenshot", "shot.png"]), None))),
    ];
    if is_headline {
        contestants.push(("CLI, two calls", Box::new(|| ours.click(|x| click(x, &[]) + cli(), None))));
    }
    for &way in ways {
        // MCP's points are those of its smaller picture, and must not land beside the others.
        let shift = if way == "MCP" { 400 } else { 0 };
        let click = move |x| doors.call(way, json!({"action": "click", "target": format!("{},15", x + shift)}), true).0;
        contestants.push((way, Box::new(move || ours.click(click, None))));
    }
    let times = race(if is_headline { ROUNDS } else { 9 }, contestants);
    for &(way, time) in &times[2..] {
        let way = if way == "MCP" { SCALED } else { way };
        table.row(&format!("click, then a PNG that shows it, {sides} ({way})"), "ms", time, &times[..2], 5.0);
    }
}

/// The human's desktop, beside its own tools. They get the same strip, whose clock is drawn for both.
pub fn on_desktop(table: &mut Table) {
    [60, 240].into_iter().for_each(|hertz| on_screen(table, hertz));
}

fn on_screen(table: &mut Table, hertz: u32) {
    let desk = &Desk::default();
    let (host, control) = (
        Host::lent(desk, &format!("output HEADLESS-1 mode --custom 1920x1080@{hertz}Hz"), FULL_HD),
        desk.fifo("control"),
    );
    let (_app, events) = host.open("busy.py", &[("BUSY_CONTROL", &control)]);
    host.allow(&["Measuring"]);
    let busy = Busy { desk, control, events, round: Cell::new(0), witness: None };
    let tool = |program: &str, words: &[&str]| timed(desk.program(program).args(words)).0;
    let click = |x: u32, flags: &[&str]| tool("agentcomp", &[&["click", &format!("{x},15")], flags].concat());
    let contestants: Vec<Contestant> = vec![
        (
            "swaymsg, grim -l 0",
            Box::new(|| {
                busy.click(|x| tool("swaymsg", &[&swaymsg(x)]), Some(&|| tool("grim", &["-l", "0", "shot.png"])))
            }),
        ),
        ("one call", Box::new(|| busy.click(|x| click(x, &["--screenshot", "shot.png"]), None))),
        (
            "two calls",
            Box::new(|| busy.click(|x| click(x, &[]) + tool("agentcomp", &["screenshot", "shot.png"]), None)),
        ),
    ];
    let times = race(ROUNDS, contestants);
    for &(way, time) in &times[1..] {
        // The first frame shows the pointer's move. The next has the result, and one more shows that nothing follows it.
        table.bound("2 frames", 2000.0 / f64::from(hertz)).row(
            &format!("on your desktop at {hertz} Hz: click, then a PNG that shows it ({way})"),
            "ms",
            time,
            &times[..1],
            2.0,
        );
    }
}
