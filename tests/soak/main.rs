//! Scale, endurance and faults. Each part prints its figures, and fails if anything went wrong or grew.
//!
//! The first argument picks the parts or toolkits whose names hold it.

mod crowd;
mod endurance;
mod faults;
mod toolkits;

use agentcomp_tests::{Toolkit, picker};

fn main() {
    let parts = [
        ("faults", faults::run as fn()),
        ("crowd", crowd::run),
        ("steps", endurance::steps),
        ("starts", endurance::starts),
    ];
    let wanted = picker(&[&parts.map(|part| part.0)[..], &["toolkits"]].concat());
    parts.into_iter().filter(|(name, _)| wanted(name)).for_each(|(_, run)| run());
    let toolkits: Vec<_> =
        Toolkit::ALL.into_iter().filter(|toolkit| wanted(&format!("toolkits-{toolkit:?}"))).collect();
    if !toolkits.is_empty() {
        toolkits::run(&toolkits);
    }
}
