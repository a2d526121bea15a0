//! What the sandbox lets apps see. Each canary is also shown to be there without it.

use std::{fs, net::TcpListener};

use agentcomp_tests::{Desk, Outcome};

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
