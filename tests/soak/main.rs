//! Scale, endurance and faults. Each part prints its figures, and fails if anything went wrong or grew.
//!
//! The first argument picks the parts or toolkits whose names hold it.

mod crowd;
mod endurance;
mod faults;
mod toolkits;

use agentcomp_tests::Toolkit;

fn main() {
    let only = std::env::args().skip(1).find(|argument| !argument.starts_with('-')).unwrap_or_default().to_lowercase();
    let wanted = |name: &str| name.to_lowercase().contains(&only);
    let parts = [
        ("faults", faults::run as fn()),
        ("crowd", crowd::run),
        ("steps", endurance::steps),
        ("starts", endurance::starts),
    ];
    parts.into_iter().filter(|(name, _)| wanted(name)).for_each(|(_, run)| run());
    let toolkits: Vec<_> =
        Toolkit::ALL.into_iter().filter(|toolkit| wanted(&format!("toolkits-{toolkit:?}"))).collect();
    if !toolkits.is_empty() {
        toolkits::run(&toolkits);
    }
}
