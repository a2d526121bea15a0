//! Terminals, with real programs, judged by the bytes that those read and by tmux's grid.

use std::fs;

use agentcomp_tests::{Desk, Outcome, fetched, poll, processes::Process};
use serde_json::json;

/// Starts the program, and runs the lines as one batch.
#[track_caller]
fn drive(program: &[&str], lines: &str) -> Desk {
    let desk = Desk::default();
    desk.write("share/file.txt", (1..=200).map(|number| format!("line {number}\n")).collect::<String>());
    let (share, apps) = (desk.at("share"), desk.at("apps"));
    let program: Vec<_> = program.iter().map(|word| word.replace("SHARE", &share).replace("APPS", &apps)).collect();
    let flags =
        ["spawn", "--terminal", "--columns", "80", "--rows", "24", "--share", &share, "--share-ro", &apps, "--"];
    desk.ok(&flags.into_iter().chain(program.iter().map(String::as_str)).collect::<Vec<_>>());
    let outcome = desk.feed(&["batch", "-"], lines);
    assert!(outcome.status == 0, "{outcome:?}\n{}", desk.ok(&["screen"]));
    desk
}

/// What a program reads during the lines, once it has printed this. ESC is written `^`.
#[track_caller]
fn received(printed: &str, lines: &str) -> String {
    let program = ["python3", "APPS/raw.py", &printed.replace('^', "\x1b"), "SHARE/read"];
    let desk = drive(&program, &format!("wait --text ready\n{lines}\nkey q\nwait --exit"));
    fs::read_to_string(desk.path("share/read")).unwrap().replace('\x1b', "^")
}

#[test]
fn a_shell_has_a_real_terminal_in_the_sandbox_and_its_last_screen_stays() {
    let desk = drive(
        &["bash"],
        "type 'stty size; sleep 100'\nkey Return\nwait --text '24 80'\nkey ctrl+c\nresize --columns 50 --rows 10",
    );
    desk.write("home/secret", "");
    desk.ok(&["type", &format!("stty size; ls {}; seq 30; echo é你$((6 * 7)); exit 3\n", desk.at("home/secret"))]);
    assert_eq!(desk.json(&["wait", "--exit"])["apps"][0]["status"], 3);
    assert!(desk.ok(&["screen"]).ends_with("\n30\né你42\nexit\n") && !desk.ok(&["screen"]).contains("10 50"));
    let all = desk.ok(&["screen", "--scrollback"]);
    assert!(all.contains("\n10 50\n") && all.replace('\n', "").contains("No such file"), "{all}");
    assert!(desk.fails(&["click", "exit"], 3, "disabled").contains("has not asked for the mouse"));
    assert!(desk.fails(&["ui"], 1, "empty_tree").contains("`screen`"));
    assert!(desk.fails(&["type", "x"], 1, "app_failed").contains("exited with status 3"));
    desk.fails(&["resize", "--columns", "9999"], 2, "usage");
    desk.fails(&["-s", "other", "spawn", "--terminal", "no-such-program"], 1, "app_failed");
}

#[test]
fn vim_less_htop_tmux_and_a_ratatui_app_work() {
    let lines = "wait --text 'line 20'\ntype ':set mouse=a ttymouse=sgr'\nkey Return\nclick 'line 7'\ntype 'A ✓'\nkey Escape Down\ntype dd:wq\nkey Return\nwait --exit";
    let desk = drive(&["vim", "-u", "NONE", "-N", "SHARE/file.txt"], lines);
    assert!(fs::read_to_string(desk.path("share/file.txt")).unwrap().contains("line 6\nline 7 ✓\nline 9\n"));

    drive(
        &["less", "SHARE/file.txt"],
        "wait 'line 23'\nkey PageDown\nwait 'line 46'\nkey End\nwait '(END)'\nkey q\nwait --exit",
    );
    drive(&["htop"], "wait Tasks\nkey F2\nwait Categories\nkey Escape\nwait Quit\nclick Quit\nwait --exit");

    let desk = drive(
        &["tmux", "set", "-g", "mouse", "on", ";", "new", "sh"],
        "wait '[0]'\nkey ctrl+b\ntype %\nwait │\nclick cell:2,5\ntype 'echo left$((1 + 1))'\nkey Return\nwait left2",
    );
    assert!(desk.ok(&["screen"]).contains("\nleft2 "), "{}", desk.ok(&["screen"]));

    let desk = Desk::default();
    let words = desk.write("share/words", "red\nfox\n");
    desk.ok(&["spawn", "--share", &desk.at("share"), "--terminal", "--", &fetched("ttyper"), &words]);
    desk.ok(&["wait", "red fox"]);
    desk.ok(&["type", "red fox "]);
    desk.ok(&["wait", "--text", "Accuracy: 100.0%"]);
}

#[test]
fn keys_get_xterms_encodings_in_the_programs_mode() {
    let keys = "key Up Home F1 F5 ctrl+Right shift+F5 Delete shift+Tab alt+x ctrl+a BackSpace Return";
    let rest = "^OP^[15~^[1;5C^[15;2~^[3~^[Z^x\x01\x7f\r";
    assert_eq!(received("", keys), format!("^[A^[H{rest}"));
    assert_eq!(received("^[?1h", keys), format!("^OA^OH{rest}"));
    assert_eq!(received("", "type 'שלום 😀 ~'"), "שלום 😀 ~");
}

#[test]
fn the_mouse_and_brackets_are_only_for_a_program_that_asks() {
    assert_eq!(received("", "click 640,400\nscroll down 1"), "");
    assert_eq!(
        received("^[?1000h^[?1006h", "click ready\nclick cell:9,4 --button right\nscroll down 1"),
        "^[<0;3;1M^[<0;3;1m^[<2;10;5M^[<2;10;5m^[<65;10;5M"
    );
    assert_eq!(received("^[?1000h", "click cell:0,0"), "^[M !!^[M#!!");
    let paste = "{\"action\":\"clipboard_set\",\"text\":\"a\\nb\\u001b[201~\"}\nkey ctrl+shift+v";
    assert_eq!([received("", paste), received("^[?2004h", paste)], ["a\rb[201~", "^[200~a\rb[201~^[201~"]);
    assert_eq!(received("ab^[6n^[18t^]52;c;?\x07", "clipboard set secret"), "^[1;3R^[8;24;80t");
}

#[test]
fn styles_are_read_and_drawn_and_no_escape_gets_out() {
    let printed = r"\033]2;a \302\233title\007\033]52;c;c3RvbGVu\007\033[1;38;2;1;2;3;48;5;46m你\033[0m\n\033[38;5;196m────\033[0m\n\033P+q\033\\\033[?25l";
    let desk = drive(&["printf", printed], "wait --exit");
    let screen = desk.json(&["screen"]);
    assert_eq!(
        screen["styles"][0],
        json!({"row": 0, "column": 0, "width": 2, "text": "你", "fg": "#010203", "bg": 46, "flags": ["bold"]})
    );
    assert_eq!(screen["cursor"], json!({"column": 0, "row": 2, "visible": false}));
    assert!(screen["title"].as_str().unwrap().ends_with("title"), "{screen}");
    assert_eq!(desk.ok(&["screen"]), "你\n────\n");
    assert!(!desk.ok(&["windows"]).contains('\u{9b}') && !desk.run(&["clipboard", "get"]).stdout.contains("stolen"));
    // A wide character has two cells, and a line has no gaps.
    let picture = desk.screenshot(&["--window", "w1"]);
    assert_eq!((picture.extent_of(0x00_ff00), picture.count(0xff_0000)), (Some([1, 1, 18, 18]), 36));
}

#[test]
fn the_grid_is_tmuxs_for_the_same_output() {
    let desk = Desk::default();
    let record = |name: &str, keys: &str, program: &str| {
        desk.write("work/keys", keys);
        let script = format!("script -qc 'stty cols 80 rows 24; {program}' /dev/null <keys >../share/{name}");
        assert_eq!(
            Outcome::of(
                desk.program("sh").args(["-c", &script]).envs([("TERM", "xterm-256color"), ("LANG", "C.UTF-8")])
            )
            .status,
            0
        );
    };
    desk.write(
        "work/text",
        (1..=99).map(|number| format!("{number}\t你好 e\u{301} {}\n", "word ".repeat(number % 23))).collect::<String>(),
    );
    record("0", ":set nu t_ti= t_te=\r50G:split\rdd:redraw!\r:qa!\r", "vim -n -u NONE -N text");
    record("1", " kkq", "less -X text");
    record("2", "", "ls --color -C /usr/share; cat text");
    let pieces = [
        "ab",
        "cdefgh ",
        "\r\n",
        "\r",
        "\x1b[A",
        "\x1b[3B",
        "\x1b[7C",
        "\x1b[K",
        "\x1b[1K",
        "\x1b[2P",
        "\x1b[3@",
        "\x1b[L",
        "\x1b[M",
        "\x1b[4X",
        "\x1bM",
        "\x1b[9;30H",
        "\x1b[31m─",
    ];
    let mut random = fastrand::Rng::with_seed(7);
    for name in 3..8 {
        // Terminals differ on where inserting or deleting a line leaves the cursor.
        let piece = |_| random.choice(pieces).unwrap().replace("[L", "[L\r").replace("[M", "[M\r");
        desk.write(&format!("share/{name}"), (0..400).map(piece).collect::<String>());
    }
    let tmux = |words: &[&str]| {
        Outcome::of(desk.program("tmux").args(["-u", "-S", &desk.at("run/tmux")]).args(words).env("LANG", "C.UTF-8"))
            .stdout
    };
    for name in (0..8).map(|name| name.to_string()) {
        let script = format!("stty -echo; cat {}/{name}; printf '\\033[24;70HEND'; exec sleep 100", desk.at("share"));
        desk.ok(&[
            "spawn",
            "-s",
            "default",
            "--share",
            &desk.at("share"),
            "--terminal",
            "--columns",
            "80",
            "--rows",
            "24",
            "--",
            "sh",
            "-c",
            &script,
        ]);
        tmux(&["new", "-d", "-s", &name, "-x", "80", "-y", "24", &script]);
        let theirs = poll("tmux's grid", || {
            Some(tmux(&["capture-pane", "-p", "-t", &name])).filter(|grid| grid.contains("END"))
        });
        tmux(&["kill-session", "-t", &name]);
        // Newer versions of tmux give a tab back as a tab.
        let theirs = Outcome::of(desk.program("expand").arg(desk.write("work/grid", theirs))).stdout;
        desk.ok(&["wait", "END"]);
        assert_eq!(desk.ok(&["screen"]), theirs, "output {name}");
        desk.ok(&["stop"]);
    }
}

#[test]
fn endless_output_keeps_memory_flat_and_the_session_responsive() {
    let script = r"flood() { seq $1; printf '\033]0;'; head -c $1 /dev/zero | tr '\0' x; printf '\007'; echo done $1; read _; }; flood 2000000; flood 20000000; yes";
    let desk = drive(&["sh", "-c", script], "wait --text 'done 2000000'");
    let session = Process::of_session(&desk);
    let terminal = session.descendant("__terminal");
    let memory = || session.status("RssAnon") + terminal.status("RssAnon");
    let before = memory();
    desk.ok(&["key", "Return"]);
    desk.ok(&["wait", "--text", "done 20000000", "--timeout", "120"]);
    assert!(memory() < before + 8192, "from {before} to {} kB", memory());
    desk.ok(&["key", "Return"]);
    desk.ok(&["wait", "--text", "y\ny"]);
    assert_eq!(desk.screenshot(&[]).width, 1280);
    desk.ok(&["key", "ctrl+c"]);
    assert_eq!(desk.json(&["wait", "--exit"])["apps"][0]["signal"], 2);
}
