//! wlcs, the Wayland conformance suite.

use std::{fs, process::Command};

use agentcomp_tests::{Outcome, binary, repository};

#[test]
fn wlcs_passes_apart_from_the_tests_that_the_docs_list() {
    let page = fs::read_to_string(repository().join("docs/conformance.md")).unwrap();
    let rows = page.lines().filter(|line| line.starts_with("| `")).map(|line| line.split(" | ").next().unwrap());
    let listed: Vec<_> = rows.flat_map(|cell| cell.split('`').skip(1).step_by(2)).collect();
    let runner = Outcome::of(Command::new("pkg-config").args(["--variable=test_runner", "wlcs"])).stdout;
    let plugin = binary().with_file_name("examples/libwlcs_plugin.so");
    let outcome =
        Outcome::of(Command::new(runner.trim()).arg(plugin).arg(format!("--gtest_filter=-{}", listed.join(":"))));
    let verdicts: Vec<_> =
        outcome.stdout.lines().filter(|line| line.contains("FAILED") || line.contains("PASSED")).collect();
    assert!(
        outcome.status == 0 && outcome.stdout.matches("[       OK ]").count() > 300,
        "{}\n{}",
        verdicts.join("\n"),
        outcome.stderr
    );
}
