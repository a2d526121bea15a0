//! Prints the results that the toolkit matrix left in `target/matrix`, as the docs' table.

use std::fs;

use agentcomp_tests::{Toolkit, matrix_folder};

const SCALES: [&str; 3] = ["1", "1.5", "2"];

fn main() {
    let read = |toolkit: Toolkit, scale| {
        fs::read_to_string(matrix_folder().join(format!("{toolkit:?}-{scale}.txt"))).unwrap_or_default()
    };
    let all: [Toolkit; 14] = [&Toolkit::ALL[..], &Toolkit::MORE, &Toolkit::X11].concat().try_into().unwrap();
    let results = all.map(|toolkit| SCALES.map(|scale| read(toolkit, scale)));
    println!("| case | {} |", all.map(|toolkit| format!("{toolkit:?}")).join(" | "));
    println!("|{}", " --- |".repeat(all.len() + 1));
    let longest = results.iter().flatten().max_by_key(|run| run.lines().count()).unwrap();
    for case in longest.lines().filter_map(|line| line.split(' ').next()) {
        let mark = |run: &String| {
            if run.lines().any(|line| line.starts_with(&format!("{case} passed"))) {
                '✓'
            } else if !run.contains(case) && !run.contains("FAILED") {
                '·'
            } else {
                '✗'
            }
        };
        let cells = results.each_ref().map(|runs| runs.iter().map(mark).collect::<String>());
        println!("| {} | {} |", case.replace('_', " "), cells.join(" | "));
    }
}
