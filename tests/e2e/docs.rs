//! The commands that the docs show, and the help that comes with the binary.

use std::{fs, net::TcpListener};

use agentcomp_tests::{Desk, Outcome, host::Host, poll, repository};

/// The page's blocks of this kind.
fn blocks(page: &str, kind: &str) -> Vec<String> {
    let text = fs::read_to_string(repository().join(page)).unwrap();
    text.split(&format!("```{kind}\n")).skip(1).map(|rest| rest.split("```").next().unwrap().into()).collect()
}

#[track_caller]
fn run(desk: &Desk, script: &str) -> String {
    let outcome = Outcome::of(desk.program("sh").args(["-ec", script]));
    assert_eq!(outcome.status, 0, "{script}: {outcome:?}");
    outcome.stdout
}

/// Runs each command of a transcript, and checks that it prints the lines that follow it. Refs may differ.
fn replay(desk: &Desk, transcript: &str) {
    let without_ref = |line: &str| {
        line.split(" [ref=")
            .next()
            .unwrap()
            .split(' ')
            .filter(|word| !word.starts_with("@e"))
            .collect::<Vec<_>>()
            .join(" ")
    };
    for turn in transcript.split("$ ").skip(1) {
        let (command, shown) = turn.split_once('\n').unwrap();
        let printed: Vec<_> = run(desk, command).lines().map(without_ref).collect();
        for line in shown.lines().filter(|line| line.trim() != "…") {
            assert!(printed.contains(&without_ref(line)), "{command} printed {printed:#?}, and not {line:?}");
        }
    }
}

#[test]
fn the_transcripts_are_true() {
    for page in ["README.md", "docs/terminal.md", "docs/browser.md"] {
        let desk = Desk::default();
        let (_site, port) = desk.pages();
        replay(&desk, &blocks(page, "console")[0].replace("3000", &port));
    }
}

#[test]
fn the_recipe_for_http_works() {
    let desk = Desk::default();
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port().to_string();
    let recipe = blocks("docs/agents.md", "sh")[0].replace("7420", &port).replace("curl ", "curl --fail-with-body ");
    let _server = desk.serve(&port, &[]);
    let said = run(&desk, recipe.strip_prefix("agentcomp serve &\n").unwrap());
    assert!(said.contains(r#""name":"Settings""#) && desk.path("work/calc.png").exists(), "{said}");
}

#[test]
fn the_recipes_for_the_humans_desktop_work() {
    let desk = Desk::default();
    let host = Host::lent(&desk, "output HEADLESS-1 mode 1400x900", (1400, 900));
    for recipe in blocks("docs/human.md", "sh") {
        run(&desk, &format!("unset AGENTCOMP_SESSION\n{recipe}"));
    }
    poll("the window", || host.windows().pop().filter(|(workspace, _)| workspace == "10"));
    desk.write(agentcomp_tests::CONFIG, &blocks("docs/desktop.md", "toml")[0]);
    let said = run(&desk, &blocks("docs/desktop.md", "sh")[0]);
    assert!(said.contains("agentcomp: default") && desk.path("work/desktop.png").exists(), "{said}");
}

#[test]
fn help_man_pages_and_completions_have_the_commands_and_examples() {
    let desk = Desk::default();
    for command in ["click", "drive begin", "type", "xvfb-run", "tabs open"] {
        assert!(
            run(&desk, &format!("agentcomp {command} --help")).contains(&format!("Example:\n  agentcomp {command} "))
        );
    }
    desk.ok(&["extras", "share"]);
    let page = fs::read_to_string(desk.path("work/share/man/man1/agentcomp-fill.1")).unwrap();
    assert!(page.find("TARGET").unwrap() < page.find("TEXT").unwrap(), "{page}");
    let page = fs::read_to_string(desk.path("work/share/man/man1/agentcomp-drive-begin.1")).unwrap();
    assert!(page.contains("who") && page.contains("agentcomp drive begin"), "{page}");
    let complete = ". share/bash-completion/completions/agentcomp.bash; COMP_WORDS=(agentcomp click --but); COMP_CWORD=2; _agentcomp agentcomp --but click; echo $COMPREPLY";
    assert_eq!(Outcome::of(desk.program("bash").args(["-c", complete])).stdout, "--button\n");
    let xml = |path: std::path::PathBuf| fs::read(path.join("agentcomp-control-v1.xml")).unwrap();
    assert!(xml(desk.path("work/share/agentcomp")) == xml(repository().join("protocol/xml")));
}

#[test]
fn a_long_wait_says_what_for_on_a_terminal_only() {
    let desk = Desk::default();
    desk.ok(&["spawn", "--terminal", "cat"]);
    let command = "agentcomp wait --text Never --timeout 2";
    let on_terminal = Outcome::of(desk.program("script").args(["-qc", command, "/dev/null"]));
    assert!(on_terminal.stdout.starts_with("agentcomp: waiting for the text \"Never\""), "{on_terminal:?}");
    assert!(!Outcome::of(desk.program("sh").args(["-c", command])).stderr.contains("waiting for"));
}
