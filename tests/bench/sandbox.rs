//! What confinement costs: at an app's start, and on the network.

use agentcomp_tests::{Desk, processes::Process};

use crate::table::{Contestant, Table, race, timed};

const MOST_ADDED_MS: f64 = 10.0;

pub fn run(table: &mut Table) {
    let desk = &Desk::with_network();
    for (operation, app) in [("start a session", &[][..]), ("start a session and kcalc", &["--app", "kcalc"])] {
        let start = |flags: &'static [&str]| -> Contestant {
            let round = move || {
                let (time, _) = timed(desk.command(&["spawn"]).args(flags).args(app));
                desk.ok(&["stop"]);
                time
            };
            ("", Box::new(round))
        };
        let times = race(30, vec![start(&[]), start(&["--no-sandbox"])]);
        let (ours, added) = (times[0].1.median, times[0].1 - times[1].1);
        table.within(
            &format!("what the sandbox adds to: {operation}"),
            &format!("{added:.1} of {ours:.1} ms"),
            added,
            MOST_ADDED_MS,
        );
    }

    desk.ok(&["spawn"]);
    let session = Process::of_session(desk);
    let download = |name, start: &'static [&str], megabytes: u64| -> Contestant {
        let round = move || {
            let url = format!("http://public.example/megabytes/{megabytes}");
            let mut command = desk.program(start[0]);
            let (time, outcome) =
                timed(command.args(&start[1..]).args(["-so", "/dev/null", "-w", "%{size_download}", &url]));
            assert_eq!(outcome.stdout, (megabytes << 20).to_string());
            time
        };
        (name, Box::new(round))
    };
    let inside = &["agentcomp", "exec", "--", "curl"];
    race(1, vec![download("", inside, 1)]);
    let before = session.status("VmHWM");
    let times = race(5, vec![download("", inside, 1024), download("direct", &["curl"], 1024)]);
    table.row("download 1 GiB through the gate", "ms", times[0].1, &times[1..], 0.5);
    table.fact("peak memory that this adds to the session", &format!("{} kB", session.status("VmHWM") - before), "");
}
