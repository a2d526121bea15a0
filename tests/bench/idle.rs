//! What a display costs while nothing happens on it.

use std::{fs, thread, time::Duration};

use agentcomp_tests::{Desk, Toolkit, processes::Process};

use crate::{SIZE, peers::Peer, table::Table};

const WATCHED: Duration = Duration::from_secs(3);

fn megabytes(process: &Process) -> f64 {
    let rollup = fs::read_to_string(format!("/proc/{}/smaps_rollup", process.pid)).unwrap();
    let line = rollup.lines().find_map(|line| line.strip_prefix("Pss:")).unwrap();
    line.split_whitespace().next().unwrap().parse::<f64>().unwrap() / 1024.0
}

/// How many times any of its threads has been run.
fn wake_ups(process: &Process) -> u64 {
    let threads = fs::read_dir(format!("/proc/{}/task", process.pid)).unwrap().flatten();
    let statuses: String = threads.filter_map(|thread| fs::read_to_string(thread.path().join("status")).ok()).collect();
    statuses
        .lines()
        .filter(|line| line.contains("ctxt_switches"))
        .map(|line| line.split('\t').nth(1).unwrap().parse::<u64>().unwrap())
        .sum()
}

pub fn run(table: &mut Table) {
    let (desk, used) = (Desk::default(), Desk::default());
    desk.ok(&["spawn", "--size", SIZE]);
    let peers = [("Xvfb", Peer::xvfb(&desk)), ("sway", Peer::sway(&desk)), ("weston", Peer::weston(&desk))];
    let servers = peers.each_ref().map(|(name, peer)| (*name, peer.server.program(name)));
    let ours = Process::of_session(&desk);
    // The time that is watched is the measurement, and the one before lets start-up finish.
    thread::sleep(WATCHED / 3);
    let sizes = servers.each_ref().map(|(name, server)| (*name, megabytes(server)));
    table.row("memory (PSS) of an empty session's process", "MiB", megabytes(&ours), &sizes, Some(2.0));

    let probe = used.probe(Toolkit::Qt6, &["--size", SIZE]);
    probe.press("Press");
    let with_app = Process::of_session(&used);
    let watched = [&ours, &with_app, &servers[0].1, &servers[1].1, &servers[2].1];
    thread::sleep(WATCHED / 3);
    let before = watched.map(wake_ups);
    thread::sleep(WATCHED);
    let counts: Vec<_> = watched.iter().zip(before).map(|(process, before)| wake_ups(process) - before).collect();
    let others: Vec<_> =
        servers.iter().zip(&counts[2..]).map(|((name, _), count)| format!("{name}: {count}")).collect();
    table.fact(
        "wake-ups in 3 idle seconds",
        &format!("{} empty, {} with an app", counts[0], counts[1]),
        &others.join(", "),
    );
}
