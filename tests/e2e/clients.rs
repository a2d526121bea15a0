//! A client that misbehaves costs only itself. An app beside it has to go on working.

use std::os::fd::AsFd;

use agentcomp_tests::{
    Desk, Probe, Toolkit, find,
    processes::Process,
    wire::{
        Argument::{Fd, Text, Word},
        Wire, memory,
    },
};

#[track_caller]
fn assert_well(probe: &Probe) {
    probe.ok(&["focus", "Probe"]);
    probe.press("Press");
    assert!(!probe.ok(&["logs"]).contains("a bug"), "{}", probe.ok(&["logs"]));
}

/// Uses this many of something.
type Use = fn(&mut Wire, u32);

/// The words in the log, the most that is allowed, an amount that is too much, and how to use it.
const LIMITS: [(&str, u32, u32, Use); 9] = [
    ("512 surfaces", 512, 513, |wire, count| {
        let compositor = wire.bind("wl_compositor");
        (0..count).for_each(|_| _ = wire.create(compositor, 0, &[]));
    }),
    ("20,000 objects", 19_000, 30_000, |wire, count| {
        let compositor = wire.bind("wl_compositor");
        (0..count).for_each(|_| _ = wire.create(compositor, 1, &[]));
    }),
    ("32 deep", 32, 33, |wire, count| {
        let (compositor, subcompositor) = (wire.bind("wl_compositor"), wire.bind("wl_subcompositor"));
        let surfaces: Vec<_> = (0..count).map(|_| wire.create(compositor, 0, &[])).collect();
        surfaces.windows(2).for_each(|pair| _ = wire.create(subcompositor, 1, &[Word(pair[1]), Word(pair[0])]));
    }),
    ("16384 pixels", 16_384, 16_385, |wire, side| {
        let shm = wire.bind("wl_shm");
        let pool = wire.create(shm, 0, &[Fd(memory(1 << 20).as_fd()), Word(1 << 20)]);
        wire.create(pool, 0, &[0, side, 1, 4 * side, 1].map(Word));
    }),
    ("4 GiB", 4, 5, |wire, count| {
        let shm = wire.bind("wl_shm");
        (0..count).for_each(|_| _ = wire.create(shm, 0, &[Fd(memory(1 << 30).as_fd()), Word(1 << 30)]));
    }),
    ("1,024 pools", 500, 1025, |wire, count| {
        let (shm, file) = (wire.bind("wl_shm"), memory(4096));
        (0..count).for_each(|_| _ = wire.create(shm, 0, &[Fd(file.as_fd()), Word(4096)]));
    }),
    ("rectangles of damage", 16_384, 16_385, |wire, count| {
        let compositor = wire.bind("wl_compositor");
        let surface = wire.create(compositor, 0, &[]);
        (0..count).for_each(|x| _ = wire.send(surface, 2, &[x, 0, 1, 1].map(Word)));
    }),
    ("256 types", 256, 257, |wire, count| {
        let manager = wire.bind("wl_data_device_manager");
        let source = wire.create(manager, 0, &[]);
        (0..count).for_each(|n| _ = wire.send(source, 0, &[Text(&format!("a/{n}"))]));
    }),
    ("file descriptors", 1, 1000, |wire, count| {
        let (compositor, file) = (wire.bind("wl_compositor"), memory(0));
        let region = wire.create(compositor, 1, &[]);
        for _ in 0..count {
            wire.send_bytes(&Wire::encode(region, 1, &[Word(0); 4]), &[file.as_fd(); 25]);
            let _ = wire.roundtrip();
        }
    }),
];

#[test]
fn each_limit_lets_a_client_reach_it_and_disconnects_one_that_goes_past() {
    let desk = Desk::default();
    let probe = desk.probe(Toolkit::Gtk3, &[]);
    for (words, allowed, too_many, use_up) in LIMITS {
        for count in [allowed, too_many] {
            let mut wire = Wire::connect(&desk, "wayland-0").unwrap();
            use_up(&mut wire, count);
            // Some limits are checked after the requests that came together.
            let result = wire.roundtrip().and_then(|()| wire.roundtrip());
            assert_eq!(result.is_ok(), count == allowed, "{count} for {words}: {result:?}\n{}", desk.ok(&["logs"]));
        }
        assert!(desk.ok(&["logs"]).contains(words), "{words}: {}", desk.ok(&["logs"]));
    }
    assert_well(&probe);
}

#[test]
fn a_pool_that_is_truncated_under_us_does_no_harm() {
    let desk = Desk::default();
    let probe = desk.probe(Toolkit::Gtk3, &[]);
    let mut wire = Wire::connect(&desk, "wayland-0").unwrap();
    let window = wire.window();
    assert_eq!(desk.json(&["windows"])["windows"].as_array().unwrap().len(), 2);
    window.memory.set_len(0).unwrap();
    wire.draw(&window);
    let _ = wire.roundtrip();
    assert_eq!(desk.screenshot(&[]).width, 1280);
    assert_well(&probe);
}

#[test]
fn a_client_that_floods_or_never_reads_is_cut_off_on_either_socket() {
    let desk = Desk::default();
    let probe = desk.probe(Toolkit::Gtk3, &[]);
    for socket in ["wayland-0", "control"] {
        let mut deaf = Wire::connect(&desk, socket).unwrap();
        let is_cut = (0..2_000_000).any(|_| {
            let callback = deaf.new_id();
            !deaf.send(1, 0, &[Word(callback)])
        });
        assert!(is_cut, "{socket}");
    }
    let mut flood = Wire::connect(&desk, "wayland-0").unwrap();
    let commits = Wire::encode(flood.window().surface, 6, &[]).repeat(100_000);
    assert!((0..1000).any(|_| !flood.send_bytes(&commits, &[])));
    assert_well(&probe);
}

#[test]
fn a_window_that_never_answers_times_out_and_holds_up_no_other() {
    let desk = Desk::default();
    let probe = desk.probe(Toolkit::Gtk3, &[]);
    let mut mute = Wire::connect(&desk, "wayland-0").unwrap();
    mute.window();
    assert!(desk.fails(&["key", "a", "--timeout", "0.3"], 4, "timeout").contains("not reading"));
    assert_well(&probe);
}

#[test]
fn connections_past_the_limit_are_refused_and_their_places_come_back() {
    let desk = Desk::default();
    let probe = desk.probe(Toolkit::Gtk3, &[]);
    let crowd: Vec<_> = (0..300).map_while(|_| Wire::connect(&desk, "wayland-0").ok()).collect();
    assert!((250..256).contains(&crowd.len()) && desk.ok(&["logs"]).contains("256 are connected"));
    assert_well(&probe);
    drop(crowd);
    assert_well(&probe);
    assert!(Wire::connect(&desk, "wayland-0").is_ok());
}

#[test]
fn stop_works_while_the_control_socket_is_full() {
    let desk = Desk::default();
    desk.ok(&["spawn"]);
    let session = Process::of_session(&desk);
    let crowd: Vec<_> = (0..300).map_while(|_| Wire::connect(&desk, "control").ok()).collect();
    assert!((250..=256).contains(&crowd.len()));
    desk.ok(&["stop"]);
    assert!(session.has_ended());
}

#[test]
fn a_tree_that_loops_never_ends_or_hangs_is_cut_short() {
    for kind in ["looping", "endless", "hanging"] {
        let desk = Desk::default();
        let probe = desk.probe(Toolkit::Gtk3, &[]);
        desk.script(&format!("ring.py {kind}"), &[]);
        desk.ok(&["resize", "200x200", "--window", "Odd", "--at", "1000,500"]);
        let tree = desk.json(&["ui", "--all", "--timeout", "3"]);
        let stats = &tree["stats"];
        match kind {
            "looping" => assert!(find(&tree, "Ring").is_some() && stats["truncated"] == false, "{stats}"),
            "endless" => assert!(find(&tree, "Ring").is_some() && stats["truncated"] == true, "{stats}"),
            _ => assert!(stats["warnings"].to_string().contains("did not answer"), "{stats}"),
        }
        assert!(find(&tree, "Press").is_some(), "{kind}");
        assert_well(&probe);
    }
}

#[test]
fn the_log_and_the_clipboard_are_bounded() {
    let desk = Desk::default();
    desk.ok(&["spawn", "--", "sh", "-c", "yes flood | head -c 20000000; echo last; exec kcalc"]);
    let logs = desk.ok(&["logs"]);
    assert!(logs.len() < 2 << 20 && logs.contains("last"), "{}", logs.len());
    let file = desk.write("work/large", "x".repeat((16 << 20) + 1));
    assert!(desk.fails(&["clipboard", "set", "--file", &file], 2, "usage").contains("16"));
}
