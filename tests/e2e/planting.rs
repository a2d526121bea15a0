//! An app leaves nothing that the user's shell, editor, agent or version control would run.

use std::{fs, os::unix::fs::symlink};

use agentcomp_tests::{Desk, Outcome};

fn in_share(desk: &Desk, script: &str) -> Outcome {
    desk.inside(&format!("cd {} && {script}", desk.at("share")))
}

#[test]
fn what_runs_unasked_is_read_only_in_a_share() {
    let desk = Desk::default();
    desk.write("share/.git/config", "[core]\r\n\thooksPath = tools/hooks\r\n");
    let files = [".envrc", ".mcp.json", ".claude/settings.json", "app/.vscode/tasks.json", "tools/hooks/pre-commit"];
    for file in files.iter().chain(&["node_modules/a/.vscode/x", ".venv/bin/python", "tools/other"]) {
        desk.write(&format!("share/{file}"), "mine");
    }
    desk.ok(&["spawn", "--share", &desk.at("share")]);
    for script in files.iter().flat_map(|file| [format!("echo x > {file}"), format!("rm {file}")]) {
        assert_ne!(in_share(&desk, &script).status, 0, "{script}");
    }
    for script in ["mv .claude old", "mv tools old", "echo x > tools/hooks/post-commit", "ln .envrc twin"] {
        assert_ne!(in_share(&desk, script).status, 0, "{script}");
    }
    let outcome = in_share(&desk, "echo x | tee node_modules/a/.vscode/x .venv/bin/python tools/other .gitignore");
    assert_eq!(outcome.status, 0, "{outcome:?}");
    desk.ok(&["stop"]);
    assert_eq!(files.map(|file| fs::read_to_string(desk.path("share").join(file)).unwrap()), ["mine"; 5]);
}

#[test]
fn what_runs_unasked_cannot_be_created() {
    for other_user in [false, true] {
        let desk = Desk::for_user(other_user);
        desk.ok(&["spawn", "--share", &desk.at("share")]);
        for script in [
            "echo x > .envrc",
            "mkdir -p deep/er/.vscode",
            "echo x > plain && mv plain .mcp.json",
            "ln plain .mcp.json",
            "ln -s deep .claude",
            "ln -s .envrc alias && echo x > alias",
            "mkdir -p build/project/.git && mv build/project project",
        ] {
            assert_ne!(in_share(&desk, script).status, 0, "{script}");
        }
        let ordinary = "mkdir -p node_modules/a/.vscode src/a && echo x > src/a/b && mv src lib && mkdir ~/.vscode";
        assert_eq!(in_share(&desk, ordinary).status, 0);
        desk.ok(&["spawn", "-s", "default", "--share", &desk.at("share"), "--terminal", "sh -c 'echo ready; cat'"]);
        desk.ok(&["wait", "--text", "ready"]);
        assert!(desk.ok(&["logs"]).contains(".envrc"));
        // The user is not held back.
        let own = desk.write("share/.envrc", "mine");
        for script in ["echo x >> .envrc", "rm .envrc", "ln .envrc twin"] {
            assert_ne!(in_share(&desk, script).status, 0, "{script}");
        }
        desk.ok(&["stop"]);
        assert_eq!(fs::read_to_string(own).unwrap(), "mine");
    }
}

#[test]
fn cp_plants_nothing_that_runs_unasked() {
    let desk = Desk::default();
    let config = desk.write("work/repo/.git/config", "mine");
    desk.ok(&["spawn"]);
    desk.inside("mkdir -p repo/.git && echo x | tee repo/.git/config repo/.envrc repo/main.c");
    let withheld = desk.json(&["cp", ":repo", "."])["withheld"].to_string();
    assert!(withheld.contains(".git") && withheld.contains(".envrc"), "{withheld}");
    desk.ok(&["cp", ":repo/.git", "repo"]);
    assert_eq!(fs::read_to_string(config).unwrap(), "mine");
    assert!(desk.path("work/repo/main.c").exists() && !desk.path("work/repo/.envrc").exists());
}

#[test]
fn shares_that_programs_run_from_are_refused() {
    let desk = Desk::default();
    for folder in [".claude", ".local/bin", ".config/sway", ".vim", ".local/share/applications", ".unheard-of/plugins"]
    {
        desk.write(&format!("home/{folder}/file"), "");
        let folder = desk.at(&format!("home/{folder}"));
        assert!(desk.fails(&["spawn", "--share", &folder], 2, "usage").contains("refusing to share"), "{folder}");
    }
    desk.write("home/project/editor/init.lua", "mine");
    symlink("../project/editor", desk.path("home/.config/nvim")).unwrap();
    desk.ok(&["spawn", "--share", &desk.at("home/project"), "--share-ro", &desk.at("home/.vim")]);
    assert_ne!(desk.inside(&format!("echo x > {}", desk.at("home/project/editor/init.lua"))).status, 0);
}
