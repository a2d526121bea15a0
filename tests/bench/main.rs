//! agentcomp beside its peers, interleaved in one run. Every result is checked before it counts.
//!
//! The first argument picks the groups or toolkits whose names hold it.

mod browser;
mod ci;
mod doors;
mod eye;
mod idle;
mod peers;
mod pictures;
mod sandbox;
mod servers;
mod table;
mod terminal;
mod trees;
mod typing;
mod window;
mod windows;

use agentcomp_tests::{Toolkit, picker};

use crate::table::Table;

const SIZE: &str = "1920x1080";
const FULL_HD: (u32, u32) = (1920, 1080);

/// It tries again at once, since a pause would count as the peer's time.
#[track_caller]
fn poll<T>(what: &str, mut attempt: impl FnMut() -> Option<T>) -> T {
    agentcomp_tests::poll_every(std::time::Duration::ZERO, what, || {
        std::thread::yield_now();
        attempt()
    })
}

fn main() {
    let groups = [
        ("pictures", pictures::run as fn(&mut Table)),
        ("desktop", pictures::on_desktop),
        ("idle", idle::run),
        ("lists", windows::run),
        ("sandbox", sandbox::run),
        ("window", window::run),
        ("ci", ci::run),
        ("terminal", terminal::run),
        ("browser", browser::run),
        ("servers", servers::run),
    ];
    let wanted = picker(&[&groups.map(|group| group.0)[..], &["trees", "typing"]].concat());
    let mut table = Table::start();
    groups.into_iter().filter(|(group, _)| wanted(group)).for_each(|(_, run)| run(&mut table));
    for (group, run) in [("trees", trees::run as fn(&mut Table, Toolkit)), ("typing", typing::run)] {
        Toolkit::ALL
            .into_iter()
            .filter(|toolkit| wanted(&format!("{group}-{toolkit:?}")))
            .for_each(|toolkit| run(&mut table, toolkit));
    }
    table.finish();
}
