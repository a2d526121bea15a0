//! Traces and videos.

use std::fs;

use agentcomp_tests::{Desk, Outcome, Picture, Toolkit, host::Host, poll, processes::Process};
use rustix::process::Signal;

const MARKUP: &str = "</b><img src=x onerror=alert(1)><script>document.title='owned'</script>";

#[test]
fn a_trace_survives_a_crash_and_chromium_shows_it_with_markup_as_text() {
    let desk = Desk::default();
    let probe = desk.probe(Toolkit::Qt6, &["--trace", "../share/trace", "--env", &format!("PROBE_TITLE={MARKUP}")]);
    probe.ok(&["fill", "Name", "hunter2"]);
    probe.ok(&["type", "hunter3"]);
    probe.ok(&["key", "§", "ctrl+a", "--settle", "0"]);
    probe.ok(&["clipboard", "set", "hunter4"]);
    probe.fails(&["expect", "Name", "--value", "hunter5", "--timeout", "0"], 1, "unmet");
    desk.inside("true");
    probe.press("Press");
    Process::of_session(&desk).signal(Signal::KILL);

    let page = fs::read_to_string(desk.path("share/trace/trace.html")).unwrap();
    let words: String = page.split("base64,").map(|part| part.split_once('"').unwrap().1).collect();
    let tree = fs::read_to_string(desk.path("share/trace/trace.failure.txt")).unwrap();
    assert!(!words.contains("hunter") && !words.contains('§') && !tree.contains("hunter"), "{words}");
    assert!(words.contains("python3 started") && tree.contains(": \"(15 characters)\""), "{tree}");
    assert_eq!(Picture::read(&desk.path("share/trace/trace.failure.png")).width, 1280);

    let browser = Desk::default();
    let copy = browser.write("apps/trace.html", page);
    browser.ok(&[
        "spawn",
        "--timeout",
        "60",
        "--share-ro",
        &copy,
        "--",
        "chromium",
        "--no-first-run",
        &format!("file://{copy}"),
    ]);
    browser.ok(&["wait", "--text", "8 steps, 1 failed; the session was still running, or crashed", "--timeout", "60"]);
    // The page has scrolled to the failure, and how far depends on how many rows the log took.
    assert!(browser.ok(&["ui", "--all", "--search", "opened w1"]).contains(MARKUP));
    assert!(browser.ok(&["windows"]).contains("default: agentcomp trace"));
    // It opens at the failure, with its tree. Each row shows its own picture: the click turned the swatch green.
    browser.ok(&["wait", "--text", "(15 characters)"]);
    assert_eq!(browser.screenshot(&[]).count(0x00_ff00), 0);
    browser.ok(&["click", "click \"Press\""]);
    poll("the click's picture", || (browser.screenshot(&[]).count(0x00_ff00) > 1000).then_some(()));
}

#[test]
fn a_failed_command_leaves_its_last_picture_and_tree_though_its_app_has_gone() {
    let desk = Desk::default();
    let script = format!(
        "PROBE_LOG=/dev/null python3 {} PyQt6 & agentcomp wait Press; agentcomp screenshot ref.png; agentcomp click Press; agentcomp expect --picture ref.png --timeout 0 || true; \
         agentcomp close; agentcomp expect Press --gone && exit 3",
        desk.at("apps/qt.py")
    );
    desk.write("work/out/trace.html", "an earlier one");
    let outcome = desk.under_run(&["--trace", "out"], &script);
    assert!(outcome.status == 3 && outcome.stderr.contains("out/trace-2.html"), "{outcome:?}");
    assert!(Picture::read(&desk.path("work/out/trace-2.failure.png")).count(0x00_ff00) > 1000);
    let [tree, page] = ["failure.txt", "html"]
        .map(|ending| fs::read_to_string(desk.path(&format!("work/out/trace-2.{ending}"))).unwrap());
    assert!(tree.starts_with("# As last read, at ") && tree.contains("button \"Press\""), "{tree}");
    assert_eq!(page.matches("What differs, in red").count(), 1);
}

#[test]
fn a_pause_is_a_blank_in_the_trace_and_in_the_video() {
    let desk = Desk::default();
    let host = Host::new(&desk, 1);
    let probe = desk.probe(Toolkit::Qt6, &["--attach", "--trace", "out", "--video", "film.mp4"]);
    desk.ok(&["jump"]);
    let press = host.place_of(&desk.node("Press"));
    host.human.click(press);
    probe.expect("click", "Press");
    probe.ok(&["wait", "--idle"]);
    desk.ok(&["pause"]);
    // The swatch is blue only in the pause. It has to stay so for a few frames.
    host.human.click((press.0 + 20, press.1));
    (0..20).for_each(|_| drop(host.shows("blue", |seen| seen.count(0x00_00ff) > 1000)));
    host.human.click((press.0 + 40, press.1));
    host.shows("red", |seen| seen.count(0xff_0000) > 1000);
    host.resume();
    probe.ok(&["wait", "--idle"]);
    desk.ok(&["stop"]);

    let page = fs::read_to_string(desk.path("work/out/trace.html")).unwrap();
    let (before, rest) = page.split_once("The human paused").unwrap();
    assert!(
        before.contains("The human pressed 1 keys")
            && rest.split_once("The human resumed").unwrap().0.matches("<li").count() == 1
    );
    assert_eq!(
        Outcome::of(desk.program("ffmpeg").args(["-i", "film.mp4", "-vf", "scale=160:100", "frame-%03d.png"])).status,
        0
    );
    let frames = (1..).map(|number| desk.path(&format!("work/frame-{number:03}.png"))).take_while(|path| path.exists());
    let look = |frame: Picture| {
        let has = |test: fn([u8; 4]) -> bool| (0..100).any(|y| (0..160).any(|x| test(frame.at(x, y).to_be_bytes())));
        match () {
            () if has(|[_, r, g, b]| b > 200 && r.max(g) < 50) => "blue",
            () if has(|[_, r, g, b]| g > 200 && r.max(b) < 50) => "green",
            () if has(|[_, r, g, b]| r > 200 && g.max(b) < 50) => "red",
            () => "blank",
        }
    };
    let mut looks: Vec<_> = frames.map(|path| look(Picture::read(&path))).collect();
    looks.dedup();
    assert!(looks.ends_with(&["green", "blank", "red"]) && !looks.contains(&"blue"), "{looks:?}");
}

#[test]
fn the_debug_log_tells_what_a_step_waited_for_and_has_no_typed_text() {
    let desk = Desk::default();
    desk.set_variable("AGENTCOMP_LOG", "loud");
    assert!(desk.fails(&["spawn"], 2, "usage").contains("set it to debug"));
    desk.set_variable("AGENTCOMP_LOG", "debug");
    let probe = desk.probe(agentcomp_tests::Toolkit::Qt6, &[]);
    probe.ok(&["fill", "Name", "hunter2"]);
    probe.ok(&["type", "swordfish"]);
    probe.fails(&["expect", "Name", "--value", "opensesame", "--timeout", "0"], 1, "unmet");
    probe.fails(&["click", "Nowhere", "--timeout", "0.3"], 3, "not_found");
    let log = probe.ok(&["logs"]);
    for part in ["fill \"Name\" (7 characters) began", "the picture was Changed", "waiting for the target", "not_found"]
    {
        assert!(log.contains(part), "{part}: {log}");
    }
    assert!(["hunter", "swordfish", "opensesame"].iter().all(|text| !log.contains(text)), "{log}");
}
