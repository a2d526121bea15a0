//! What a display costs while nobody uses it.

use std::{fs, thread, time::Duration};

use agentcomp_tests::{Desk, Events, Toolkit, processes::Process};

use crate::{FULL_HD, SIZE, peers::Peer, table::Table};

const WATCHED: Duration = Duration::from_secs(3);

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
    [1, 10].into_iter().for_each(|count| memory(table, count));
    rest(table);
    animation(table);
}

fn peers(desk: &Desk) -> [(&'static str, Peer<'_>); 3] {
    [("Xvfb", Peer::xvfb(desk, FULL_HD)), ("sway", Peer::sway(desk, FULL_HD)), ("weston", Peer::weston(desk))]
}

/// Processes share the pages of their programs, so each costs less when there are more.
fn memory(table: &mut Table, count: usize) {
    let desks: Vec<_> = (0..count).map(|_| Desk::default()).collect();
    desks.iter().for_each(|desk| drop(desk.ok(&["spawn", "--size", SIZE])));
    let peers: Vec<_> = desks.iter().map(peers).collect();
    // This lets start-up finish.
    thread::sleep(WATCHED / 3);
    let each = |all: &mut dyn Iterator<Item = Process>| {
        all.flat_map(Process::with_descendants).map(|process| process.memory()).sum::<f64>() / count as f64
    };
    let of_peer = |index: usize| {
        let name = peers[0][index].0;
        (name, each(&mut peers.iter().map(|peers| peers[index].1.server.program(name))))
    };
    let operation = format!("memory of an empty session with its helpers, {count} running");
    table.row(&operation, "MiB", each(&mut desks.iter().map(Process::of_session)), &[0, 1, 2].map(of_peer), 2.0);
}

fn animation(table: &mut Table) {
    const SECONDS: u32 = 3;
    let cost = |events: &Events, server: Process| {
        (0..2).for_each(|_| drop(events.until("second")));
        let before = server.processor_ms();
        (0..SECONDS).for_each(|_| drop(events.until("second")));
        (server.processor_ms() - before) / f64::from(SECONDS)
    };
    let desk = Desk::default();
    let events = desk.logged_script("animation.py", &[], &["--size", SIZE]);
    // It must not go on encoding for an agent that has looked once.
    desk.screenshot(&[]);
    let ours = cost(&events, Process::of_session(&desk));
    desk.ok(&["stop"]);
    // Headless weston shows no Qt 6 window.
    let [xvfb, sway, _] = peers(&desk);
    let theirs =
        [xvfb, sway].map(|(name, mut peer)| (name, cost(&peer.script("animation.py", &[]), peer.server.program(name))));
    table.row("processor time for 60 frames of an unwatched animation", "ms", ours, &theirs, 5.0);
}

fn rest(table: &mut Table) {
    let (desk, used) = (Desk::default(), Desk::default());
    desk.ok(&["spawn", "--size", SIZE]);
    let (peers, ours) = (peers(&desk), Process::of_session(&desk));
    let servers = peers.each_ref().map(|(name, peer)| (*name, peer.server.program(name)));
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
