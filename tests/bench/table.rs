//! Timing contestants in turn, and printing how they compare.

use std::{
    process::Command,
    time::{Duration, Instant},
};

use agentcomp_tests::Outcome;

/// A name, and one round, which returns the time that counts.
pub type Contestant<'a> = (&'a str, Box<dyn FnMut() -> Duration + 'a>);

/// Runs a command that has to succeed, and returns how long all of it took.
pub fn timed(command: &mut Command) -> (Duration, Outcome) {
    let start = Instant::now();
    let outcome = Outcome::of(command);
    let time = start.elapsed();
    assert_eq!(outcome.status, 0, "{command:?}: {outcome:?}");
    (time, outcome)
}

pub fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

/// Each contestant's median in milliseconds. They take turns, after one round that does not count.
pub fn race<'a>(rounds: usize, mut contestants: Vec<Contestant<'a>>) -> Vec<(&'a str, f64)> {
    let mut times = vec![vec![]; contestants.len()];
    for round in 0..=rounds {
        for ((_, run), times) in contestants.iter_mut().zip(&mut times) {
            let time = run();
            times.extend((round > 0).then_some(time.as_secs_f64() * 1000.0));
        }
    }
    contestants.iter().map(|(name, _)| *name).zip(times.into_iter().map(median)).collect()
}

pub struct Table {
    short: Vec<String>,
}

impl Table {
    pub fn start() -> Self {
        println!(
            "| operation | agentcomp | best peer | ratio | goal | other peers |\n| --- | --- | --- | --- | --- | --- |"
        );
        Self { short: vec![] }
    }

    /// The ratio is the best peer's figure over ours, so more is better.
    pub fn row(&mut self, operation: &str, unit: &str, ours: f64, peers: &[(&str, f64)], goal: Option<f64>) {
        let figure = |value: f64| format!("{value:.*} {unit}", usize::from(value < 100.0));
        let mut peers = peers.to_vec();
        peers.sort_by(|a, b| a.1.total_cmp(&b.1));
        let ratio = peers[0].1 / ours;
        let peers: Vec<_> = peers.iter().map(|(name, value)| format!("{name}: {}", figure(*value))).collect();
        let verdict =
            goal.map(|goal| format!("{goal}x{}", if ratio < goal { ", **not met**" } else { "" })).unwrap_or_default();
        println!(
            "| {operation} | {} | {} | {ratio:.1}x | {verdict} | {} |",
            figure(ours),
            peers[0],
            peers[1..].join(", ")
        );
        self.short.extend(goal.filter(|&goal| ratio < goal).map(|_| operation.into()));
    }

    /// A row whose goal is a time in milliseconds.
    pub fn limit(&mut self, operation: &str, ours: &str, time: f64, goal: f64) {
        println!("| {operation} | {ours} | | | {goal} ms{} | |", if time > goal { ", **not met**" } else { "" });
        self.short.extend((time > goal).then(|| operation.into()));
    }

    /// A row with no ratio.
    pub fn fact(&mut self, operation: &str, ours: &str, peers: &str) {
        println!("| {operation} | {ours} | {peers} | | | |");
    }

    pub fn finish(self) {
        if !self.short.is_empty() {
            println!("\nShort of their goals: {}.", self.short.join("; "));
        }
    }
}
