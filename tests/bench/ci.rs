//! What a test job pays for its display.

use std::{
    process::Command,
    time::{Duration, Instant},
};

use agentcomp_tests::{Desk, processes::Started};

use crate::{
    FULL_HD,
    peers::Peer,
    poll,
    table::{Contestant, Table, race, rest, timed},
};

/// The real xvfb-run exits before its server has, so each command first waits for that.
fn after_rest(command: &mut Command) -> Duration {
    rest();
    timed(command).0
}

pub fn run(table: &mut Table) {
    let desk = Desk::default();
    let shell = |wrapper: &[&str], script: &str| {
        after_rest(desk.program(wrapper[0]).args(&wrapper[1..]).args(["sh", "-ec", script]))
    };
    let empty = |words: &'static [&str]| -> Box<dyn FnMut() -> Duration> {
        Box::new(|| after_rest(desk.program(words[0]).args(&words[1..])))
    };
    let contestants: Vec<Contestant> = vec![
        ("`run -- true`", empty(&["agentcomp", "run", "--", "true"])),
        ("`xvfb-run -a true`, ours", empty(&["agentcomp", "xvfb-run", "-a", "true"])),
        ("xvfb-run -a true", empty(&["xvfb-run", "-a", "true"])),
    ];
    let times = race(31, contestants);
    times[..2].iter().for_each(|(name, time)| table.row(name, "ms", *time, &times[2..], 8.0));

    let app = format!("/usr/bin/python3 {}", desk.at("apps/small.py"));
    let ours = format!("{app} & agentcomp click Press --timeout 10 --settle 0; agentcomp expect Done --role button");
    // The --sync of xdotool looks only twice a second, and its `click` waits. A click that comes too soon is lost.
    // Without -noreset, the first xdotool to leave resets the server, which may refuse the app.
    let on_x = format!(
        "{app} & until xdotool search --onlyvisible --name Small mousemove --window %1 20 10 mousedown 1 mouseup 1; do kill -0 $!; sleep 0.002; done
        until xdotool search --name Done; do xdotool mousedown 1 mouseup 1; done; kill $!"
    );
    let on_sway = || {
        rest();
        let (desk, start) = (Desk::default(), Instant::now());
        let (server, human, variables) = desk.sway((1280, 800), 1);
        variables.iter().for_each(|(name, value)| desk.set_variable(name, value));
        let app = Started::new(desk.program("/usr/bin/python3").arg(desk.at("apps/small.py")));
        let has = |title: &str| {
            timed(desk.program("swaymsg").args(["-t", "get_tree"])).1.stdout.contains(&format!("\"{title}\""))
        };
        poll("window", || {
            has("Small").then_some(()).or_else(|| {
                std::thread::sleep(Duration::from_millis(2));
                None
            })
        });
        // A click is lost if it comes before the window is on the screen.
        poll("click", || {
            human.click((640, 400));
            has("Done").then_some(())
        });
        drop((app, server));
        start.elapsed()
    };
    // The app's own time is what it takes to press itself and quit, on a display that is already there.
    let (warm, xvfb) = (Desk::default(), Peer::xvfb(&desk, FULL_HD));
    let wayland = Peer::sway(&warm, FULL_HD);
    let alone = |peer: &Peer| after_rest(&mut peer.tool("/usr/bin/python3", &[&desk.at("apps/small.py"), "alone"]));
    let contestants: Vec<Contestant> = vec![
        ("ours", Box::new(|| shell(&["agentcomp", "run", "--"], &ours))),
        (
            "xvfb-run and xdotool",
            Box::new(|| shell(&["xvfb-run", "-a", "-s", "-screen 0 1280x1024x24 -noreset"], &on_x)),
        ),
        ("sway and swaymsg", Box::new(on_sway)),
        ("", Box::new(|| alone(&wayland))),
        ("", Box::new(|| alone(&xvfb))),
    ];
    let times = race(15, contestants);
    let (on_wayland, on_x) = (times[3].1, times[4].1);
    table.bound("the app", on_wayland.median).row(
        "start a small Qt app, click, check, exit",
        "ms",
        times[0].1,
        &times[1..3],
        2.0,
    );
    let overheads = [(times[1].0, times[1].1 - on_x), (times[2].0, times[2].1 - on_wayland)];
    table.row("the same, beyond the app's own time", "ms", times[0].1 - on_wayland, &overheads, 2.0);
}
