//! agentcomp beside its peers, interleaved in one run. Every result is checked before it counts.
//!
//! The first argument picks the groups or toolkits whose names hold it.

mod ci;
mod eye;
mod idle;
mod peers;
mod pictures;
mod sandbox;
mod table;
mod trees;
mod typing;
mod window;

use agentcomp_tests::Toolkit;

use crate::table::Table;

const SIZE: &str = "1920x1080";

fn main() {
    let only = std::env::args().skip(1).find(|argument| !argument.starts_with('-')).unwrap_or_default().to_lowercase();
    let wanted = |name: &str| name.to_lowercase().contains(&only);
    let mut table = Table::start();
    if wanted("pictures") {
        pictures::run(&mut table);
    }
    if wanted("idle") {
        idle::run(&mut table);
    }
    if wanted("sandbox") {
        sandbox::run(&mut table);
    }
    if wanted("window") {
        window::run(&mut table);
    }
    if wanted("ci") {
        ci::run(&mut table);
    }
    for (group, run) in [("trees", trees::run as fn(&mut Table, Toolkit)), ("typing", typing::run)] {
        Toolkit::ALL
            .into_iter()
            .filter(|toolkit| wanted(&format!("{group}-{toolkit:?}")))
            .for_each(|toolkit| run(&mut table, toolkit));
    }
    table.finish();
}
