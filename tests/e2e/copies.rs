//! What `cp`, `screenshot` and `expect --update` do to files that are there already.

use std::{
    fs,
    os::unix::fs::{FileTypeExt, MetadataExt, PermissionsExt, symlink},
    thread,
};

use agentcomp_tests::{Desk, Outcome, poll, processes::Process};
use rustix::process::Signal;

fn names(desk: &Desk, folder: &str) -> Vec<String> {
    let entries = fs::read_dir(desk.path(folder)).unwrap().flatten();
    let mut names = Vec::from_iter(entries.map(|entry| entry.file_name().into_string().unwrap()));
    names.sort();
    names
}

#[test]
fn cp_treats_its_destination_as_cp_does() {
    let desk = Desk::default();
    desk.ok(&["spawn"]);
    desk.inside("echo new > file; chmod 644 file; mkdir -p d/deep; echo b > d/deep/b");
    let mode = |name: &str| desk.path(name).metadata().unwrap().mode() & 0o777;

    fs::set_permissions(desk.write("work/private", "old and longer"), fs::Permissions::from_mode(0o600)).unwrap();
    desk.write("work/target", "old");
    symlink("target", desk.path("work/link")).unwrap();
    for name in ["private", "link"] {
        desk.ok(&["cp", ":file", name]);
    }
    assert_eq!(["work/private", "work/target"].map(|name| fs::read_to_string(desk.path(name)).unwrap()), ["new\n"; 2]);
    assert!(mode("work/private") == 0o600 && desk.path("work/link").is_symlink());

    let fifo = desk.fifo("out");
    let reader = thread::spawn({
        let fifo = fifo.clone();
        move || fs::read_to_string(fifo).unwrap()
    });
    desk.ok(&["cp", ":file", &fifo]);
    assert!(fs::metadata(&fifo).unwrap().file_type().is_fifo());
    assert_eq!(reader.join().unwrap(), "new\n");

    assert_eq!(Outcome::of(desk.program("sh").args(["-c", "umask 077; agentcomp cp :file fresh"])).status, 0);
    assert_eq!(mode("work/fresh"), 0o600);

    desk.write("work/out/deep/a", "a");
    desk.ok(&["cp", ":d/.", "out"]);
    assert_eq!([names(&desk, "work/out"), names(&desk, "work/out/deep")], [&["deep"][..], &["a", "b"]]);
}

#[test]
fn an_interrupted_copy_leaves_the_old_file_and_no_other() {
    let desk = Desk::default();
    desk.ok(&["spawn"]);
    desk.inside("truncate -s 900M large");
    desk.write("work/large", "old");
    let child = desk.begin(&["cp", ":large", "."]);
    let copy = Process::of(&child);
    let written = || {
        let counts = fs::read_to_string(format!("/proc/{}/io", copy.pid)).ok()?;
        counts.lines().find_map(|line| line.strip_prefix("wchar: "))?.parse::<u64>().ok()
    };
    poll("the start of the copy", || written().filter(|&bytes| bytes > 1 << 20));
    copy.signal(Signal::INT);
    assert_ne!(Outcome::from(child).status, 0);
    assert_eq!(names(&desk, "work"), ["large"]);
    assert_eq!(desk.path("work/large").metadata().unwrap().len(), 3);
}

#[test]
fn a_screenshot_replaces_only_a_picture() {
    let desk = Desk::default();
    desk.ok(&["spawn"]);
    let script = desk.write("work/script.py", "print(1)\n");
    assert!(desk.fails(&["screenshot", "script.py"], 2, "usage").contains("no picture"));
    assert_eq!(fs::read_to_string(script).unwrap(), "print(1)\n");
    (0..2).for_each(|_| drop(desk.ok(&["screenshot", "latest"])));
}

#[test]
fn a_full_disk_spares_the_old_reference_and_leaves_a_gap_in_the_audit_log() {
    let desk = Desk::default();
    let script = r#"mount -t tmpfs -o size=1m none ../share; export XDG_STATE_HOME=$PWD/../share
        trap 'agentcomp stop >/dev/null 2>&1 || true' EXIT; reference=../share/reference.png
        agentcomp spawn --no-sandbox; agentcomp expect --picture $reference --update; cp $reference before.png
        agentcomp spawn -s default --no-sandbox --terminal -- sh -c 'seq -s "" 3000; exec cat'; agentcomp wait --text 2999
        cat /dev/zero >../share/filler || true
        agentcomp expect --picture $reference --update || echo refused; cmp $reference before.png
        for _ in $(seq 200); do agentcomp key a --settle 0 >/dev/null; done; agentcomp stop
        rm ../share/filler; agentcomp spawn --no-sandbox; agentcomp stop; agentcomp audit"#;
    let outcome = Outcome::of(desk.program("unshare").args(["--map-root-user", "--mount", "sh", "-ec", script]));
    assert!(outcome.stdout.contains("refused") && outcome.stdout.contains("agentcomp  gap"), "{outcome:?}");
}
