//! The two sockets, as other programs meet them.

use std::{fs, process::Command};

use agentcomp_compositor::globals::{Audience, GLOBALS};
use agentcomp_tests::{Desk, Outcome, Picture, Toolkit, repository};

#[test]
fn apps_see_exactly_the_globals_of_the_table() {
    for flags in [&[][..], &["--layer-shell"]] {
        let desk = Desk::default();
        desk.ok(&[&["spawn"], flags].concat());
        let listing = desk.ok(&["exec", "wayland-info"]);
        let describe = |line: &str| {
            line.split(['\'', ',', ' ']).filter(|word| !word.is_empty()).take(3).collect::<Vec<_>>().join(" ")
        };
        let mut seen: Vec<_> =
            listing.lines().filter_map(|line| line.strip_prefix("interface: ")).map(describe).collect();
        let listed = GLOBALS.iter().filter(|global| global.audience == Audience::EveryApp || !flags.is_empty());
        let mut listed: Vec<_> =
            listed.map(|global| format!("{} version: {}", global.interface, global.version)).collect();
        seen.sort();
        listed.sort();
        assert_eq!(seen, listed);
    }
}

#[test]
fn a_c_client_that_is_built_from_the_xml_clicks_types_and_captures() {
    let desk = Desk::default();
    let page = fs::read_to_string(repository().join("docs/protocol.md")).unwrap();
    let recipe = page.split("```sh\n").nth(1).unwrap().split("```").next().unwrap();
    for folder in ["protocol", "docs"] {
        std::os::unix::fs::symlink(repository().join(folder), desk.path("work").join(folder)).unwrap();
    }
    let built = Outcome::of(Command::new("sh").args(["-ec", recipe]).current_dir(desk.path("work")));
    assert!(built.status == 0 && built.stderr.is_empty(), "{built:?}");

    let probe = desk.probe(Toolkit::Qt6, &[]);
    let socket = desk.json(&["state"])["socket"].as_str().unwrap().to_owned();
    let client = |name: &str| {
        Outcome::of(desk.program(desk.path("work/client")).args([socket.as_str(), name, "from C ✓", "c.png"]))
    };
    assert!(client("Name").stdout.starts_with("clicked textbox \"Name\" @e"));
    assert_eq!(probe.report().0["Name"], "from C ✓");
    assert!(Picture::read(&desk.path("work/c.png")).count(0xff0000) > 1000);
    assert!(client("Twin").stderr.contains("2 controls are named"));
}
