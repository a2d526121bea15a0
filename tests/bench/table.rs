//! Timing contestants in turn, and printing how they compare.

use std::{
    fs,
    process::Command,
    time::{Duration, Instant},
};

use agentcomp_tests::{Desk, Outcome};

/// A name, and one round, which returns the time that counts.
pub type Contestant<'a> = (&'a str, Box<dyn FnMut() -> Duration + 'a>);

/// Runs a command that has to succeed, and returns how long all of it took.
pub fn timed(command: &mut Command) -> (Duration, Outcome) {
    let (time, outcome) = time(|| Outcome::of(command));
    assert_eq!(outcome.status, 0, "{command:?}: {outcome:?}");
    (time, outcome)
}

/// Waits until nothing else has run for 10 ms, so that nobody is timed with what the last contestant left running.
pub fn rest() {
    let is_alone = || fs::read_to_string("/proc/loadavg").unwrap().split(' ').nth(3).unwrap().starts_with("1/");
    let (start, mut busy_at) = (Instant::now(), Instant::now());
    while busy_at.elapsed().as_millis() < 10 && start.elapsed().as_millis() < 500 {
        busy_at = if is_alone() { busy_at } else { Instant::now() };
    }
}

/// The milliseconds that it takes to run a program that does nothing.
pub fn empty_program(desk: &Desk) -> f64 {
    race(51, vec![("", Box::new(|| timed(&mut desk.program("true")).0))])[0].1.median
}

pub fn time<T>(work: impl FnOnce() -> T) -> (Duration, T) {
    let start = Instant::now();
    let result = work();
    (start.elapsed(), result)
}

#[derive(Clone, Copy)]
pub struct Figure {
    pub median: f64,
    /// Of fewer than 100 rounds, it is the worst.
    pub p99: Option<f64>,
}

impl Figure {
    pub fn of(mut values: Vec<f64>) -> Self {
        values.sort_by(f64::total_cmp);
        let rank = (values.len() * 99).div_ceil(100);
        Self { median: values[values.len() / 2], p99: (values.len() > 1).then(|| values[rank - 1]) }
    }

    fn text(self, unit: &str) -> String {
        let number = |value: f64| format!("{value:.*}", usize::from(value < 100.0));
        format!(
            "{} {unit}{}",
            number(self.median),
            self.p99.map(|p99| format!(" ({})", number(p99))).unwrap_or_default()
        )
    }
}

impl From<f64> for Figure {
    fn from(median: f64) -> Self {
        Self { median, p99: None }
    }
}

impl From<Duration> for Figure {
    fn from(time: Duration) -> Self {
        (time.as_secs_f64() * 1000.0).into()
    }
}

impl std::ops::Sub for Figure {
    type Output = f64;

    fn sub(self, other: Self) -> f64 {
        self.median - other.median
    }
}

/// Each contestant's milliseconds. They take turns, after one round that does not count.
pub fn race<'a>(rounds: usize, mut contestants: Vec<Contestant<'a>>) -> Vec<(&'a str, Figure)> {
    let mut times = vec![vec![]; contestants.len()];
    for round in 0..=rounds {
        for ((_, run), times) in contestants.iter_mut().zip(&mut times) {
            let time = run();
            times.extend((round > 0).then_some(time.as_secs_f64() * 1000.0));
        }
    }
    contestants.iter().map(|(name, _)| *name).zip(times.into_iter().map(Figure::of)).collect()
}

#[derive(Default)]
pub struct Table {
    short: usize,
    /// For the next row.
    limit: String,
}

impl Table {
    pub fn start() -> Self {
        println!("| operation | agentcomp | best peer | ratio | goal | limit |\n| --- | --- | --- | --- | --- | --- |");
        Self::default()
    }

    /// Says what the next row cannot be faster than.
    pub fn bound(&mut self, what: &str, milliseconds: f64) -> &mut Self {
        self.limit = format!("{what}: {}", Figure::from(milliseconds).text("ms"));
        self
    }

    /// The ratio is the best peer's median over ours, so more is better.
    pub fn row<F: Into<Figure> + Copy>(
        &mut self,
        operation: &str,
        unit: &str,
        ours: impl Into<Figure>,
        peers: &[(&str, F)],
        goal: f64,
    ) {
        let peers = peers.iter().map(|&(name, figure)| (name, figure.into()));
        let (ours, (name, best)): (Figure, (_, Figure)) =
            (ours.into(), peers.min_by(|a, b| a.1.median.total_cmp(&b.1.median)).unwrap());
        let ratio = best.median / ours.median;
        let (peer, goal) = (format!("{name}: {} | {ratio:.1}x", best.text(unit)), (format!("{goal}x"), ratio >= goal));
        self.print(operation, &ours.text(unit), &peer, goal);
    }

    /// A row whose goal is a time in milliseconds.
    pub fn within(&mut self, operation: &str, ours: &str, time: f64, goal: f64) {
        self.print(operation, ours, "|", (format!("{goal} ms"), time <= goal));
    }

    /// A row with no ratio.
    pub fn fact(&mut self, operation: &str, ours: &str, peers: &str) {
        self.print(operation, ours, &format!("{peers} |"), (String::new(), true));
    }

    fn print(&mut self, operation: &str, ours: &str, peer: &str, (goal, is_met): (String, bool)) {
        let (verdict, limit) = (if is_met { "" } else { ", **not met**" }, std::mem::take(&mut self.limit));
        println!("| {operation} | {ours} | {peer} | {goal}{verdict} | {limit} |");
        self.short += usize::from(!is_met);
    }

    pub fn finish(self) {
        println!("\n{} rows are short of their goals.", self.short);
    }
}
