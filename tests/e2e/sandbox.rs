//! What the sandbox lets apps see. Each canary is also shown to be there without it.

use std::{fs, net::TcpListener, os::unix::net::UnixListener};

use agentcomp_tests::{Desk, Outcome, Toolkit, processes::Process};

/// Runs a script in a sandboxed session and in an unconfined one.
fn both(desk: &Desk, script: &str) -> [Outcome; 2] {
    desk.ok(&["ensure"]);
    let unconfined = Outcome::of(desk.command(&["ensure", "-s", "open", "--no-sandbox"]).env("CANARY", "yes"));
    assert_eq!(unconfined.status, 0);
    ["default", "open"].map(|session| desk.run(&["-s", session, "exec", "--", "sh", "-c", script]))
}

#[track_caller]
fn assert_hidden(desk: &Desk, script: &str) {
    let [confined, open] = both(desk, script);
    assert!(confined.status != 0 && open.status == 0, "{script}: {confined:?} {open:?}");
}

#[test]
fn the_users_files_environment_processes_and_network_are_hidden() {
    for other_user in [false, true] {
        let desk = Desk::for_user(other_user);
        let server = TcpListener::bind("127.0.0.1:0").unwrap();
        assert_hidden(&desk, &format!("cat {}", desk.write("home/canary", "x")));
        assert_hidden(&desk, &format!("ls {}", desk.at("run/agentcomp/default/control")));
        assert_hidden(&desk, "test -n \"$CANARY\"");
        assert_hidden(&desk, &format!("grep -q e2e /proc/{}/cmdline", std::process::id()));
        assert_hidden(
            &desk,
            &format!(
                "python3 -c 'import socket; socket.create_connection((\"127.0.0.1\", {}))'",
                server.local_addr().unwrap().port()
            ),
        );
        let [confined, open] = both(&desk, "readlink /proc/self/ns/ipc");
        assert_ne!(confined.stdout, open.stdout);
        assert_eq!(desk.inside("ls -A").stdout, "");
    }
}

#[test]
fn system_folders_and_read_only_shares_cannot_be_written() {
    let desk = Desk::default();
    desk.write("apps/canary", "read me");
    desk.ok(&["spawn", "--share", &desk.at("share"), "--share-ro", &desk.at("apps")]);
    assert_eq!(desk.inside(&format!("cat {}", desk.at("apps/canary"))).stdout, "read me");
    for folder in ["/usr/bin", "/etc", "/etc/fonts", &desk.at("apps")] {
        assert!(desk.inside(&format!("touch {folder}/agentcomp-test")).stderr.contains("Read-only"), "{folder}");
    }
    assert_eq!(desk.inside(&format!("echo saved > {}", desk.at("share/file"))).status, 0);
    assert_eq!(fs::read_to_string(desk.path("share/file")).unwrap(), "saved\n");
    assert_ne!(desk.inside("rm $XDG_RUNTIME_DIR/wayland-0 || rm $XDG_RUNTIME_DIR/bus").status, 0);
}

#[test]
fn an_app_starts_in_the_callers_folder_only_if_that_is_shared() {
    let desk = Desk::default();
    desk.ok(&["spawn", "--share", &desk.at("share")]);
    assert_eq!(desk.ok(&["exec", "pwd"]), "/home/agent\n");
    assert_eq!(
        Outcome::of(desk.command(&["exec", "pwd"]).current_dir(desk.path("share"))).stdout.trim(),
        desk.at("share")
    );
}

#[test]
fn etc_has_what_apps_need_and_no_more() {
    let desk = Desk::default();
    for script in ["ls /etc/shadow", "grep -q root /etc/passwd", "ls /etc/ssl/private || ls /etc/pam.d", "ls /var/log"]
    {
        assert_hidden(&desk, script);
    }
    let certificates = "python3 -c 'import ssl; print(len(ssl.create_default_context().get_ca_certs()))'";
    for script in ["fc-match sans", "fc-match emoji", "ls /usr/share/icons /usr/share/themes", "date +%Z", certificates]
    {
        let [confined, open] = both(&desk, script);
        assert!(confined.stdout == open.stdout && confined.stdout.trim().len() > 1, "{script}: {confined:?} {open:?}");
    }
    let mut spawn = desk.command(&["spawn", "-s", "abroad"]);
    assert_eq!(Outcome::of(spawn.env("TZ", "Asia/Tokyo").env("LANG", "ja_JP.UTF-8").env("LC_ALL", "C")).status, 0);
    assert_eq!(
        desk.ok(&["-s", "abroad", "exec", "--", "sh", "-c", "echo $(date +%Z) $LANG $LC_ALL"]),
        "JST ja_JP.UTF-8\n"
    );
}

#[test]
fn temporary_files_are_capped() {
    let desk = Desk::default();
    desk.ok(&["spawn"]);
    assert_eq!(desk.inside("fallocate -l 10M $TMPDIR/small").status, 0);
    assert!(desk.inside("fallocate -l 1100M $TMPDIR/large").stderr.contains("No space"));
}

#[test]
fn apps_have_no_privileges_and_a_filter() {
    for other_user in [false, true] {
        let desk = Desk::for_user(other_user);
        desk.ok(&["spawn"]);
        let status = desk.inside("cat /proc/self/status").stdout;
        for line in ["CapPrm:\t0000000000000000", "CapEff:\t0000000000000000", "NoNewPrivs:\t1", "Seccomp:\t2"] {
            assert!(status.contains(line), "{line}: {status}");
        }
        // Each is a call that fails for another reason when it gets past the filter.
        for call in [format!("{}, 9999", libc::SYS_keyctl), format!("{}, 0, {}", libc::SYS_ioctl, libc::TIOCSTI)] {
            let code = format!(
                "import ctypes; ctypes.CDLL(None, use_errno=True).syscall({call}); exit(ctypes.get_errno() == 1)"
            );
            assert_hidden(&desk, &format!("python3 -c '{code}'"));
        }
    }
}

#[test]
fn no_terminal_fd_bus_or_display_of_the_caller_gets_in() {
    let desk = Desk::default();
    let canary = desk.write("work/canary", "secret");
    let bus = UnixListener::bind(desk.path("run/bus")).unwrap();
    let address = bus.local_addr().unwrap().as_pathname().unwrap().display().to_string();
    let check = format!(
        "ls -l /proc/self/fd/; env; true </dev/tty && echo has-a-terminal; test -S {address} && echo has-the-bus"
    );
    let in_terminal = |script: String| {
        let spawn = "import pty, sys; pty.spawn(['sh', '-c', sys.argv[1]])";
        let mut command = desk.program("python3");
        command.args(["-c", spawn, &format!("exec 7<{canary}; {script}")]);
        Outcome::of(command.env("DISPLAY", ":77").env("DBUS_SESSION_BUS_ADDRESS", format!("unix:path={address}")))
            .stdout
    };
    let (open, confined) =
        (in_terminal(check.clone()), in_terminal(format!("agentcomp spawn && agentcomp exec -- sh -c '{check}'")));
    assert!(confined.contains("HOME=/home/agent"), "{confined}");
    for sign in [&canary, "/dev/pts", "has-a-terminal", "has-the-bus", ":77", &address] {
        assert!(open.contains(sign) && !confined.contains(sign), "{sign}: {open}{confined}");
    }
    let names = desk.ok(&[
        "exec",
        "--",
        "dbus-send",
        "--print-reply",
        "--dest=org.freedesktop.DBus",
        "/",
        "org.freedesktop.DBus.ListActivatableNames",
    ]);
    assert_eq!(names.matches("string").count(), 1, "{names}");
}

#[test]
fn browsers_keep_their_own_sandboxes() {
    for (toolkit, page) in [(Toolkit::Chromium, "--type=renderer"), (Toolkit::Firefox, " tab ")] {
        let desk = Desk::for_user(true);
        desk.probe(toolkit, &[]).press("Press");
        let session = Process::of_session(&desk);
        let (ours, theirs) = (session.descendant("web.py"), session.descendant(page));
        let namespace = |process: &Process| fs::read_link(format!("/proc/{}/ns/net", process.pid)).ok();
        assert!(theirs.status("Seccomp_filters") > ours.status("Seccomp_filters"), "{toolkit:?}");
        assert_ne!(namespace(&theirs), namespace(&ours), "{toolkit:?}");
    }
}

/// Whether a machine lets its user make control groups is its own affair. Either way, no app runs unlimited.
#[test]
fn a_limit_on_memory_or_processes_holds_or_is_an_error() {
    for other_user in [false, true] {
        let desk = Desk::for_user(other_user);
        let start = desk.run(&["spawn", "--memory", "100M", "--pids", "40"]);
        if start.status != 0 {
            assert!(start.stderr.contains("cannot limit") && desk.ok(&["list"]).is_empty(), "{start:?}");
            continue;
        }
        desk.ok(&["spawn", "-s", "free"]);
        let threads =
            "import threading as t; [t.Thread(target=t.Event().wait, daemon=True).start() for _ in range(60)]";
        for (code, is_within) in [("b'x' * (20 << 20)", true), ("b'x' * (200 << 20)", false), (threads, false)] {
            let works = ["default", "free"]
                .map(|session| desk.run(&["-s", session, "exec", "--", "python3", "-c", code]).status == 0);
            assert_eq!(works, [is_within, true], "{code}");
        }
    }
}
