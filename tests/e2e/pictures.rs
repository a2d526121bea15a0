//! The forms of `screenshot`.

use std::fs;

use agentcomp_tests::{Desk, Picture, Toolkit, poll, processes::Process};
use rustix::process::Signal;
use serde_json::json;

const RED: u32 = 0xff0000;

#[test]
fn a_region_and_a_scaled_picture_say_how_they_map_back() {
    let desk = Desk::default();
    let probe = desk.probe(Toolkit::Qt6, &[]);
    let whole = probe.screenshot(&[]);
    let [x, y, width, height] = whole.extent_of(RED).unwrap();

    let region = probe.screenshot(&["--region", &format!("{},{},5000,100", x - 10, y - 20)]);
    assert_eq!((region.width, region.extent_of(RED)), (1280 - x + 10, Some([10, 20, width, height])));
    probe.fails(&["screenshot", "a.png", "--region", "2000,0,10,10"], 2, "usage");

    let reply = probe.json(&["screenshot", "small.png", "--max-size", "320"]);
    assert_eq!(
        [&reply["factor"], &reply["width"], &reply["height"], &reply["box"]],
        [&json!(0.25), &json!(320), &json!(200), &json!([0, 0, 1280, 800])]
    );
    let small = Picture::read(&desk.path("work/small.png")).extent_of(RED).unwrap();
    assert!(small.iter().zip([x, y, width, height]).all(|(small, full)| (small * 4).abs_diff(full) <= 8), "{small:?}");
}

#[test]
fn a_jpeg_is_chosen_by_its_name_and_another_program_reads_it() {
    let desk = Desk::default();
    let probe = desk.probe(Toolkit::Qt6, &[]);
    let [x, y, ..] = probe.screenshot(&[]).extent_of(RED).unwrap();
    probe.ok(&["screenshot", &desk.at("share/a.JPG")]);
    assert!(fs::read(desk.path("share/a.JPG")).unwrap().starts_with(b"\xff\xd8"));
    let script = format!(
        "from PyQt6.QtGui import QImage; c = QImage({:?}).pixelColor({}, {}); print(c.red() > 230, c.blue() < 25)",
        desk.at("share/a.JPG"),
        x + 150,
        y + 10
    );
    assert_eq!(probe.ok(&["exec", "/usr/bin/python3", "-c", &script]), "True True\n");
}

#[test]
fn the_cursor_and_refs_are_drawn_only_on_request() {
    let desk = Desk::default();
    let probe = desk.probe(Toolkit::Qt6, &[]);
    let [x, y, ..] = probe.screenshot(&[]).extent_of(RED).unwrap().map(|n| n + 10);
    probe.ok(&["move", &format!("{},{y}", x + 100), "--settle", "0"]);
    let (plain, with_cursor) = (probe.screenshot(&[]), probe.screenshot(&["--cursor"]));
    assert_eq!([plain.at(x + 100, y), with_cursor.at(x + 100, y), with_cursor.at(x + 102, y + 6)], [RED, 0xffffff, 0]);

    let (marked, tag) = (probe.screenshot(&["--refs"]), 0xc2185b);
    assert_eq!(plain.count(tag), 0);
    assert_eq!(marked.within(&probe.node("Press"))[0], tag);
}

#[test]
fn the_memory_of_a_large_picture_is_given_back() {
    let desk = Desk::default();
    let (probe, session) = (desk.probe(Toolkit::Qt6, &[]), Process::of_session(&desk));
    let look = || ["700", "750"].map(|size| probe.screenshot(&["--refs", "--max-size", size]));
    look();
    let before = session.status("RssAnon");
    for size in ["3840x2160", "1280x800"] {
        probe.ok(&["resize", size]);
        look();
    }
    poll("memory given back", || (session.status("RssAnon") < before + 4000).then_some(()));
}

#[test]
fn a_window_is_pictured_even_when_another_covers_it() {
    let desk = Desk::default();
    let probe = desk.probe(Toolkit::Qt6, &[]);
    desk.script("odd.py unnamed", &[]);
    assert_eq!(probe.screenshot(&[]).count(RED), 0);
    assert!(probe.screenshot(&["--window", "Probe"]).count(RED) > 1000);
}

#[test]
fn a_picture_goes_to_standard_output_or_replaces_a_longer_file() {
    let desk = Desk::default();
    desk.ok(&["spawn", "--size", "64x64"]);
    desk.ok(&["screenshot", &desk.write("work/old.png", [7; 100_000])]);
    assert_eq!(
        desk.command(&["screenshot", "-"]).output().unwrap().stdout,
        fs::read(desk.path("work/old.png")).unwrap()
    );
}

#[test]
fn encoding_ahead_hides_no_change() {
    let desk = Desk::default();
    let control = desk.fifo("control");
    let events = desk.logged_script("creep.py", &[&format!("CREEP_CONTROL={control}")], &[]);
    desk.ok(&["wait", "--idle"]);
    desk.screenshot(&[]);
    for _ in 0..3 {
        std::fs::write(&control, "\n").unwrap();
        events.until("drawn");
    }
    desk.ok(&["wait", "--change", "--timeout", "5"]);
    assert_eq!(desk.screenshot(&[]).extent_of(0xff00ff), Some([10, 10, 6, 20]));
    // The file is made ahead for the first two changes, and is out of date after a third.
    let mut length = 6;
    for changes in [1, 2, 3, 1] {
        for _ in 0..changes {
            std::fs::write(&control, "\n").unwrap();
            events.until("drawn");
            length += 2;
        }
        assert_eq!(desk.screenshot(&[]).extent_of(0xff00ff), Some([10, 10, length, 20]));
    }
}

#[test]
fn a_drawing_that_follows_on_a_timer_a_frame_or_a_thread_is_in_the_picture() {
    let every_way = ["t", "l", "f", "w", "s"].repeat(10);
    let x11 = ["--x11", "--env", "QT_QPA_PLATFORM=xcb"];
    for (script, flags, ways) in
        [("relay.py", &[][..], &every_way[..]), ("relay.py busy", &[], &["l"; 10]), ("relay.py", &x11, &["l"; 5])]
    {
        let desk = Desk::default();
        desk.script(script, &[&["--size", "200x200"], flags].concat());
        for (count, way) in (1..).zip(ways) {
            desk.ok(&["key", way, "--settle", "10", "--screenshot", "shot.png"]);
            assert_eq!(
                Picture::read(&desk.path("work/shot.png")).at(100, 100),
                0x00ff00 + count,
                "{script} {flags:?} {way}"
            );
        }
    }
}

#[test]
fn return_waits_for_the_default_button_of_a_gtk_3_window() {
    let desk = Desk::default();
    desk.script("odd.py default", &[]);
    assert!(desk.ok(&["key", "Return", "--settle", "10", "--ui"]).contains("Finished"));
}

#[test]
fn an_animation_that_nobody_watches_goes_on_and_its_end_is_noticed() {
    let desk = Desk::default();
    let events = desk.logged_script("animation.py", &[], &["--size", "200x200"]);
    (0..3).for_each(|_| drop(events.until("second")));
    assert_eq!(desk.screenshot(&[]).at(100, 100) & 0xffff, 90 << 8 | 77);
    (0..2).for_each(|_| drop(events.until("second")));
    let app = Process::of_session(&desk).descendant("animation.py");
    app.signal(Signal::KILL);
    app.wait_for_end();
    assert!(!desk.ok(&["windows"]).contains("animation"));
    assert_ne!(desk.screenshot(&[]).at(100, 100) & 0xffff, 90 << 8 | 77);
}
