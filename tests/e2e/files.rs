//! Shares, homes, profiles, `cp` and the config file.

use std::{fs, os::unix::fs::symlink};

use agentcomp_tests::{CONFIG, Desk, Outcome};
use serde_json::json;

#[test]
fn a_share_that_would_give_away_too_much_is_refused() {
    let desk = Desk::default();
    for file in [
        "home/.ssh/id_ed25519",
        "home/dotfiles/bashrc",
        "home/project/a",
        "work/backup/.bashrc",
        "home/.local/state/agentcomp/x",
    ] {
        desk.write(file, "canary");
    }
    symlink("dotfiles/bashrc", desk.path("home/.bashrc")).unwrap();
    symlink(desk.path("home"), desk.path("work/alias")).unwrap();
    let inside = [
        "",
        "home",
        "home/project/..",
        "work/alias",
        "run",
        "home/.ssh",
        "home/dotfiles",
        "work/backup",
        "home/.local",
        "home/.config",
    ];
    for folder in inside.map(|name| desk.at(name)).into_iter().chain(["/", "/etc", "/proc"].map(String::from)) {
        for flag in ["--share", "--share-ro"] {
            assert!(desk.fails(&["spawn", flag, &folder], 2, "usage").contains("refusing to share"), "{folder}");
        }
    }
    let copy = desk.path("work/bin/agentcomp");
    agentcomp_tests::install(&desk.path("work/bin"));
    for folder in ["bin", "bin/agentcomp", "bin/agentcomp-core", "/bin"] {
        assert!(
            Outcome::of(desk.program(&copy).args(["spawn", "--share", folder])).stderr.contains("refusing"),
            "{folder}"
        );
    }
    desk.ok(&["spawn", "--share", &desk.at("home/project")]);
    assert_eq!(desk.inside(&format!("cat {}", desk.at("home/project/a"))).stdout, "canary");
}

#[test]
fn a_repositorys_git_folder_stays_read_only() {
    let desk = Desk::default();
    for repository in ["share", "share/libs/inner"] {
        desk.write(&format!("{repository}/.git/config"), "");
    }
    desk.write("share/linked/.git", "gitdir: ./.bare\n");
    desk.write("share/linked/.bare/config", "");
    desk.ok(&["spawn", "--share", &desk.at("share")]);
    desk.ok(&["spawn", "-s", "open", "--no-sandbox"]);
    let run = |session, script| {
        desk.run(&["-s", session, "exec", "--", "sh", "-c", &format!("cd {} && {script}", desk.at("share"))]).status
    };
    assert_eq!(run("default", "touch file libs/inner/file"), 0);
    for script in [
        "echo x > .git/config",
        "echo x > linked/.bare/config",
        "mkdir libs/inner/.git/hooks",
        "mv libs/inner libs/moved && mv libs/moved libs/inner",
        "mv libs old && mv old libs",
        "mv .git .old",
    ] {
        assert_eq!([run("default", script) == 0, run("open", script) == 0], [false, true], "{script}");
    }
}

#[test]
fn a_link_that_an_app_planted_is_not_followed() {
    let desk = Desk::default();
    let (canary, share) = (desk.write("work/private/canary", "secret"), desk.at("share"));
    desk.ok(&["spawn", "--share", &share]);
    let plant =
        format!("for d in ~ {share}; do ln -s {canary} $d/a.png; ln -s {} $d/folder; done", desk.at("work/private"));
    assert_eq!(desk.inside(&format!("{plant}; echo new > canary")).status, 0);
    assert_eq!(fs::read_to_string(desk.path("share/a.png")).unwrap(), "secret");
    let (link, through) = (desk.at("share/a.png"), desk.at("share/folder/canary"));
    for command in [
        &["screenshot", &link][..],
        &["screenshot", &through],
        &["clipboard", "set", "--file", &link],
        &["cp", &link, ":"],
        &["cp", ":canary", &through],
        &["cp", ":a.png", "out"],
        &["spawn", "-s", "second", "--share", &desk.at("share/folder")],
    ] {
        let outcome = desk.run(command);
        assert!(outcome.status != 0 && outcome.stderr.contains("link"), "{command:?}: {outcome:?}");
    }
    desk.inside(&format!("ln -s {} .cache", desk.at("work/private")));
    desk.ok(&["stop"]);
    assert_eq!(fs::read_to_string(canary).unwrap(), "secret");
}

#[test]
fn cp_moves_files_and_folders_both_ways() {
    let desk = Desk::for_user(true);
    let bytes: Vec<u8> = (0..3_000_000_u32).map(|n| (n % 251) as u8).collect();
    desk.write("work/tree/deep/-é a.bin", &bytes);
    desk.write("work/note.txt", "in");
    desk.ok(&["spawn"]);
    desk.ok(&["cp", "note.txt", ":"]);
    desk.ok(&["cp", "note.txt", ":/tmp/other.txt"]);
    assert_eq!(desk.json(&["cp", "tree", ":new/"])["bytes"], 3_000_000);
    assert_eq!(
        desk.inside("cat note.txt /tmp/other.txt; echo out > note.txt; ln -s /etc/passwd new/tree/link").stdout,
        "inin"
    );
    assert_eq!(desk.json(&["cp", ":new/tree", "back"])["skipped"], json!(["tree/link"]));
    assert_eq!(fs::read(desk.path("work/back/deep/-é a.bin")).unwrap(), bytes);
    assert!(desk.fails(&["cp", ":missing", "note.txt"], 1, "failed").contains("missing"));
    assert_eq!(fs::read_to_string(desk.path("work/note.txt")).unwrap(), "in");
    desk.ok(&["cp", ":~/note.txt", "."]);
    assert_eq!(fs::read_to_string(desk.path("work/note.txt")).unwrap(), "out\n");
    assert!(desk.fails(&["cp", ":note.txt", "absent/"], 2, "usage").contains("no folder"));
    assert!(desk.fails(&["cp", "note.txt", ":/usr/a"], 1, "failed").contains("read-only"));
    assert!(desk.fails(&["cp", "a", "b"], 2, "usage").contains("colon"));
}

#[test]
fn a_profile_lasts_serves_one_session_and_can_be_deleted() {
    let desk = Desk::default();
    for (flags, lasts) in [(&[][..], false), (&["--profile", "work"], true)] {
        desk.ok(&[&["spawn"], flags].concat());
        desk.inside("mkdir .config && echo me > .config/login && touch /tmp/left");
        desk.ok(&["stop"]);
        desk.ok(&[&["spawn"], flags].concat());
        assert_eq!(
            (desk.inside("cat .config/login").status == 0, desk.inside("ls /tmp/left").status == 0),
            (lasts, false)
        );
        if lasts {
            assert!(desk.fails(&["spawn", "-s", "second", "--profile", "work"], 1, "failed").contains("in use"));
            assert!(desk.fails(&["profiles", "delete", "work"], 1, "failed").contains("in use"));
        }
        desk.ok(&["stop"]);
    }
    assert_eq!(desk.json(&["profiles"])["profiles"][0]["name"], "work");
    desk.fails(&["profiles", "delete", "work", ".."], 1, "failed");
    desk.ok(&["profiles", "delete", "work"]);
    assert_eq!(desk.ok(&["profiles"]), "");
    desk.fails(&["spawn", "--profile", "../up"], 2, "usage");
}

#[test]
fn kept_documents_are_listed_and_deleted() {
    let desk = Desk::for_user(true);
    for script in ["mkdir -p a/b && chmod 555 a", "mkdir a && echo text > a/b && chmod 555 a"] {
        desk.ok(&["spawn"]);
        desk.inside(script);
        desk.ok(&["stop"]);
    }
    let documents = desk.json(&["documents"])["documents"].as_array().unwrap().clone();
    assert_eq!(documents.len(), 1);
    assert_eq!(fs::read_to_string(format!("{}/a/b", documents[0]["path"].as_str().unwrap())).unwrap(), "text\n");
    desk.ok(&["documents", "delete", documents[0]["name"].as_str().unwrap()]);
    assert_eq!(desk.ok(&["documents"]), "");
    assert_eq!(fs::read_dir(desk.path("home/.local/state/agentcomp/homes")).unwrap().count(), 0);
}

#[test]
fn the_config_sets_defaults_and_flags_replace_or_add_to_them() {
    let desk = Desk::default();
    desk.write("home/docs/a", "");
    desk.write(CONFIG, "\u{feff}size = '640x480'\r\nnet = 'None'\r\n\r\nshare-ro = ['~/docs']\r\nallow-port = [81]\r\n[env]\r\nA = 'b'\r\n");
    desk.ok(&["spawn", "--size", "320x200", "--allow-port", "82", "--", "sh", "-c", "echo A=$A; exec kcalc"]);
    let state = desk.json(&["state"]);
    let settings = &state["settings"];
    assert_eq!(
        (&state["size"]["width"], &settings["net"], &settings["allow_port"]),
        (&json!(320), &json!("none"), &json!([81, 82]))
    );
    assert!(settings["share_ro"] == json!([desk.at("home/docs")]) && desk.ok(&["logs"]).contains("A=b"));
    for (text, cause) in [
        ("nett = 'none'", "nett"),
        ("no-sandbox = true", "no-sandbox"),
        ("net = 'lan'", "internet"),
        ("share = ['docs']", "~/"),
    ] {
        desk.write(CONFIG, text);
        let message = desk.fails(&["spawn", "-s", "other"], 2, "usage");
        assert!(message.contains(cause) && message.contains("config.toml"), "{message}");
    }
}

#[test]
fn doctor_starts_a_session_and_names_what_is_wrong() {
    let desk = Desk::default();
    assert_eq!(desk.json(&["doctor"])["ok"], true);
    assert_eq!(desk.ok(&["list"]), "");
    desk.write(CONFIG, "share = ['~/absent']");
    assert!(desk.run(&["doctor"]).stdout.contains("failed  the config file: cannot share"));
    desk.write(CONFIG, "");
    // Inside, no further user namespace can be made, as under Docker's profile.
    let script = "echo 0 > /proc/sys/user/max_user_namespaces && exec agentcomp doctor";
    let refused = Outcome::of(desk.program("unshare").args(["--map-root-user", "sh", "-c", script]));
    assert!(refused.status == 1 && refused.stdout.contains("failed  a sandboxed session"), "{refused:?}");
    assert!(refused.stdout.contains("user namespaces"), "{refused:?}");
    let hidden =
        Outcome::of(desk.program("bwrap").args("--dev-bind / / --tmpfs /usr/share/X11 agentcomp doctor".split(' ')));
    assert!(hidden.status == 1 && hidden.stdout.contains("failed  keymaps: sudo "), "{hidden:?}");
}
