//! Drives, and the amber strip.

use std::io::Write;

use agentcomp_tests::{
    Clock, Desk, Outcome, Toolkit,
    host::{AMBER, BLUE, GREEN, Host},
    poll,
    processes::Started,
};

fn wait_for_drive(desk: &Desk, is_open: bool) {
    poll("change of the drive", || (desk.json(&["state"])["drive"].is_null() != is_open).then_some(()));
}

#[test]
fn the_strip_is_there_for_the_human_only_and_for_just_the_drive() {
    for scale in [1, 2] {
        let desk = Desk::default();
        let host = Host::new(&desk, scale);
        // As tall as the window, so that the strip is over it.
        let probe = desk.probe(Toolkit::Qt6, &["--attach", "--size", "1280x871"]);
        desk.ok(&["jump"]);
        assert_eq!(host.grab().count(AMBER), 0);
        let token = desk.ok(&["drive", "begin", "Paying \u{1b}[2J the bill", "--who", "clerk"]);
        assert_eq!(host.strip(AMBER, 62), [390, 11, 620, 62]);
        assert!(desk.ok(&["list"]).contains(r#"driven by "clerk": "Paying \u001b[2J the bill""#));
        assert_eq!(probe.screenshot(&[]).count(AMBER), 0);

        // A window of the app's goes under it, and the agent's click there reaches the app.
        probe.press("Tool");
        probe.ok(&["resize", "1200x200", "--window", "Toolbox", "--at", "0,0"]);
        let ink = |seen: &agentcomp_tests::Picture| {
            (45 * scale..62 * scale)
                .flat_map(|y| (450 * scale..880 * scale).map(move |x| (x, y)))
                .filter(|&(x, y)| seen.at(x, y) != AMBER)
                .count()
        };
        let before = ink(&host.grab());
        assert_eq!(host.strip(AMBER, 62), [390, 11, 620, 62]);
        probe.ok(&["click", "900,4", "--settle", "0"]);
        assert_eq!(desk.json(&["state"])["paused"], false);

        assert!(desk.fails(&["drive", "say", "Mine now"], 1, "failed").contains("belongs to \"clerk\""));
        desk.fails(&["drive", "end", "--token", "guess"], 1, "failed");
        assert!(desk.fails(&["drive", "begin", "Another"], 1, "failed").contains("already driving"));
        desk.ok(&["drive", "say", "Done", "--token", token.trim()]);
        host.shows("the new line", |seen| (1..before / 2).contains(&ink(seen)));

        desk.ok(&["quiet"]);
        assert_eq!(host.strip(AMBER, 4), [390, 3, 620, 4]);
        host.human.press("ctrl+alt+q");
        host.strip(AMBER, 62);
        assert_eq!(Outcome::of(desk.command(&["drive", "end"]).env("AGENTCOMP_DRIVE", token.trim())).status, 0);
        host.shows("end of the strip", |seen| seen.count(AMBER) == 0);
    }
}

#[test]
fn a_drive_ends_with_its_process_its_connection_or_ten_idle_minutes() {
    let desk = Desk::default();
    let (host, clock) = (Host::new(&desk, 1), Clock::new(&desk));
    desk.ok(&["spawn"]);
    let holder = Started::new(desk.program("sleep").arg("600"));
    desk.ok(&["drive", "begin", "Tied", "--pid", &holder.program("sleep").pid.to_string()]);
    clock.pass(3600);
    wait_for_drive(&desk, true);
    drop(holder);
    wait_for_drive(&desk, false);
    desk.fails(&["drive", "begin", "Tied", "--pid", "4194305"], 2, "usage");

    let mut batch = desk.begin(&["batch", "-"]);
    batch.stdin.take().unwrap().write_all(b"drive begin One\ndrive say Two\nwait --change --timeout 600").unwrap();
    poll("the second line", || (desk.json(&["state"])["drive"]["line"] == "Two").then_some(()));
    batch.kill().and_then(|()| batch.wait()).unwrap();
    wait_for_drive(&desk, false);

    desk.ok(&["drive", "begin", "Untied"]);
    clock.pass(500);
    desk.ok(&["windows"]);
    clock.pass(500);
    desk.ok(&["pause"]);
    clock.pass(3600);
    host.strip(GREEN, 62);
    host.resume();
    wait_for_drive(&desk, true);
    clock.pass(100);
    wait_for_drive(&desk, false);
}

#[test]
fn a_human_who_is_using_the_window_is_asked_first() {
    let desk = Desk::default();
    let host = Host::new(&desk, 1);
    desk.ok(&["spawn", "--attach"]);
    desk.ok(&["jump"]);
    let ask = || {
        poll("the human's click", || {
            host.human.click((700, 500));
            (desk.json(&["state"])["last_actor"] == "human").then_some(())
        });
        let agent = desk.begin(&["drive", "begin", "May I"]);
        host.strip(BLUE, 62);
        agent
    };
    let granted = |agent| {
        let outcome = Outcome::from(agent);
        host.strip(AMBER, 62);
        desk.ok(&["drive", "end", "--token", outcome.stdout.trim()]);
    };

    let agent = ask();
    host.press_strip(BLUE, 100);
    let refusal = Outcome::from(agent);
    assert!(refusal.status == 5 && refusal.stdout.starts_with("refused") && refusal.stderr.is_empty(), "{refusal:?}");
    wait_for_drive(&desk, false);

    let agent = ask();
    host.press_strip(BLUE, 0);
    granted(agent);
    granted(ask());

    // A pause takes the question away, and the resume is the answer.
    let agent = ask();
    host.human.press("ctrl+alt+esc");
    host.strip(GREEN, 62);
    assert_eq!(host.grab().count(BLUE), 0);
    host.resume();
    granted(agent);
}
