//! `run` and `xvfb-run`: a display for the life of one command.

use std::{
    fs,
    io::{BufRead, BufReader},
    os::unix::{fs::symlink, process::CommandExt},
    process::{Child, Stdio},
};

use agentcomp_tests::{Desk, Outcome, Picture, host::Host, poll, processes::Process};
use rustix::process::Signal;

#[track_caller]
fn ok(outcome: Outcome) -> String {
    assert_eq!(outcome.status, 0, "{outcome:?}");
    outcome.stdout
}

/// Starts a script under `run`, and returns once it has printed a line.
fn started(desk: &Desk, script: &str) -> (Child, Process) {
    let mut child = desk.begin(&["run", "--", "sh", "-c", script]);
    BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut String::new()).unwrap();
    let process = Process::of(&child);
    (child, process)
}

#[test]
fn the_command_keeps_its_streams_files_environment_and_status() {
    let desk = Desk::default();
    desk.write("work/file", "mine\n");
    desk.set_variable("OWN", "kept");
    let outcome = desk.feed(&["run", "--", "sh", "-c", "cat - file; echo $OWN >&2; exit 7"], "in\n");
    assert_eq!((outcome.status, &outcome.stdout[..], &outcome.stderr[..]), (7, "in\nmine\n", "kept\n"));
    assert_eq!(desk.under_run(&[], "kill -SEGV $$").status, 139);
    assert_eq!([desk.run(&["run", "--", "no-such-program"]).status, desk.run(&["run", "./file"]).status], [127, 126]);
    assert_eq!(
        ok(Outcome::of(desk.program("sh").args(["-c", "agentcomp run -- sh -c 'echo third >&3' 3>&1"]))),
        "third\n"
    );
    // `script` gives it a terminal, and /dev/tty only opens for what is in the terminal's session.
    let on_terminal = ["-qec", "agentcomp run -- sh -c 'test -t 0 && echo tty >/dev/tty'", "/dev/null"];
    assert_eq!(ok(Outcome::of(desk.program("script").args(on_terminal))).trim(), "tty");
    assert_eq!(fs::read_dir(desk.path("run/agentcomp")).unwrap().count(), 0);
}

#[test]
fn the_command_starts_apps_and_drives_them() {
    let desk = Desk::default();
    let script = format!(
        "PROBE_LOG=/dev/null python3 {} PyQt6 & agentcomp expect Press --timeout 30; agentcomp click Agree; agentcomp expect Agree --state checked
        agentcomp windows; agentcomp spawn --app kcalc 2>&1 && exit 99; agentcomp spawn --no-sandbox --app kcalc; cat /proc/*/cmdline | tr '\\0' ' '",
        desk.at("apps/qt.py")
    );
    let said = ok(Outcome::of(desk.offline("agentcomp").args(["run", "--", "sh", "-ec", &script])));
    assert!(said.contains("only starts in it with --no-sandbox"), "{said}");
    assert!(!said.contains(",1280,800"), "the window did not keep its size: {said}");
    assert!(!said.contains("Xwayland :"), "X started with no client");
}

#[test]
fn signals_pass_through_and_no_child_outlives_it() {
    let desk = Desk::default();
    for (signal, name) in [(Signal::TERM, "TERM"), (Signal::INT, "INT"), (Signal::USR1, "USR1")] {
        let (child, run) = started(&desk, &format!("trap 'exit 9' {name}; echo; sleep 100 & wait"));
        run.signal(signal);
        assert_eq!(Outcome::from(child).status, 9, "{name}");
    }
    let stubborn = "trap '' TERM; setsid sh -c 'sleep 100 &' ; echo; read -r _";
    for (signal, status) in [(Some(Signal::TERM), 137), (Some(Signal::KILL), -1), (None, 1)] {
        let (mut child, run) = started(&desk, stubborn);
        let (family, input) = (run.descendants(), child.stdin.take());
        assert!(family.len() >= 3);
        match signal {
            Some(signal) => run.signal(signal),
            None => drop(input),
        }
        // The pipes only close once nothing is left.
        assert_eq!(Outcome::from(child).status, status);
        family.iter().for_each(Process::wait_for_end);
    }
    assert_eq!(desk.ok(&["list"]), "");
}

#[test]
fn it_works_as_pid_1_in_a_bare_container_with_no_bubblewrap() {
    let desk = Desk::default();
    let mut command = desk.program("bwrap");
    command.args("--ro-bind / / --dev /dev --proc /proc --tmpfs /tmp --unshare-all --as-pid-1 --uid 1000 --disable-userns --unshare-user".split(' '));
    command.args(["--ro-bind", &desk.at(""), &desk.at(""), "--unsetenv", "HOME", "--unsetenv", "XDG_RUNTIME_DIR"]);
    let long = format!("/tmp/{}", ["long"; 50].join("/"));
    let script = format!(
        "bwrap --bind / / true && exit 99; DISPLAY= PROBE_LOG=/dev/null python3 {} 3 & agentcomp wait Press; xdpyinfo | grep dimensions; exit 3",
        desk.at("apps/gtk.py")
    );
    // The bus needs a user with a name.
    command.args(["--ro-bind", &desk.write("work/passwd", "ci:x:1000:1000::/nowhere:/bin/sh\n"), "/etc/passwd"]);
    let outcome = Outcome::of(command.args([
        "--dir",
        &long,
        "--setenv",
        "TMPDIR",
        &long,
        "agentcomp",
        "run",
        "--",
        "sh",
        "-ec",
        &script,
    ]));
    assert!(
        outcome.status == 3 && outcome.stdout.contains("found button") && outcome.stdout.contains("1280x800"),
        "{outcome:?}"
    );
}

#[test]
fn with_a_sandbox_the_command_has_its_folder_and_its_session_only() {
    let desk = Desk::default();
    let secret = desk.write("home/secret", "");
    desk.ok(&["-s", "other", "spawn"]);
    let script = format!(
        "test -e {secret} && exit 99; echo made >file; agentcomp spawn --app kcalc >/dev/null; agentcomp click File >/dev/null; xdpyinfo >/dev/null
        agentcomp -s other state && exit 99; WAYLAND_DISPLAY={} agentcomp attach && exit 99; cat; agentcomp list | wc -l; exit 4",
        desk.at("run/wayland-1")
    );
    let outcome = desk.feed(&["run", "--sandbox", "--", "sh", "-ec", &script], "in\n");
    assert!(
        outcome.status == 4 && outcome.stdout == "in\n1\n" && outcome.stderr.contains("outside the sandbox"),
        "{outcome:?}"
    );
    assert_eq!(fs::read_to_string(desk.path("work/file")).unwrap(), "made\n");
    let leak = "agentcomp run --sandbox -- sh -c 'test -e /proc/self/fd/7 || echo closed' 7</";
    assert_eq!(ok(Outcome::of(desk.program("sh").args(["-c", leak]))), "closed\n");
    // A terminal, or `timeout`, signals the whole group.
    let mut command =
        desk.command(&["run", "--sandbox", "--", "sh", "-c", "trap 'exit 9' INT; echo; sleep 100 & wait"]);
    let mut child = command.process_group(0).stdout(Stdio::piped()).spawn().unwrap();
    BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut String::new()).unwrap();
    rustix::process::kill_process_group(rustix::process::Pid::from_child(&child), Signal::INT).unwrap();
    assert_eq!(Outcome::from(child).status, 9);
    assert!(desk.fails(&["run", "--net", "none", "--", "true"], 2, "usage").contains("--sandbox"));
    let at_home = Outcome::of(desk.command(&["run", "--sandbox", "--", "true"]).current_dir(desk.path("home")));
    assert!(at_home.status == 2 && at_home.stderr.contains("`cd` to your project"), "{at_home:?}");
}

#[test]
fn the_host_is_untouched_and_its_pause_only_holds_an_attached_run() {
    let desk = Desk::default();
    let host = Host::new(&desk, 1);
    desk.ok(&["pause"]);
    let mut child = desk.begin(&["-s", "job", "run", "--", "sh", "-c", "kcalc & read -r _"]);
    let job = |arguments: &[&str]| desk.run(&[&["-s", "job"], arguments].concat()).status;
    poll("session", || (job(&["state"]) == 0).then_some(()));
    assert_eq!(job(&["wait", "(", "--role", "button"]), 0);
    assert!(host.windows().is_empty());
    assert_eq!([job(&["attach"]), job(&["windows", "--timeout", "0"])], [0, 5]);
    drop(child.stdin.take());
    child.wait().unwrap();
}

#[test]
fn fifty_runs_at_once_each_see_only_their_own_windows() {
    let desk = Desk::default();
    let script = "xlogo -title own-$0 & until agentcomp windows | grep -q own; do agentcomp wait --change --timeout 100 >/dev/null; done
        echo $DISPLAY; agentcomp windows; read -r _ || true";
    let begin = |number: usize| {
        desk.command(&["run", "--", "sh", "-ec", script, &number.to_string()])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap()
    };
    let mut runs: Vec<_> = (0..50).map(begin).collect();
    let mut lines: Vec<_> =
        runs.iter_mut().map(|run| BufReader::new(run.stdout.take().unwrap()).lines().map(Result::unwrap)).collect();
    let displays: std::collections::BTreeSet<_> = lines.iter_mut().map(|lines| lines.next().unwrap()).collect();
    assert_eq!(displays.len(), 50);
    runs.iter_mut().for_each(|run| drop(run.stdin.take()));
    for (number, (mut run, lines)) in runs.into_iter().zip(lines).enumerate() {
        let windows: Vec<_> = lines.collect();
        assert!(
            run.wait().unwrap().success() && windows.len() == 1 && windows[0].contains(&format!("\"own-{number}\"")),
            "{windows:?}"
        );
    }
}

#[test]
fn xvfb_run_gives_a_plain_x_screen() {
    let desk = Desk::default();
    symlink(desk.path("agentcomp"), desk.path("xvfb-run")).unwrap();
    desk.set_variable("WAYLAND_DISPLAY", "wayland-of-the-host");
    let script = "test -z \"$WAYLAND_DISPLAY\"; xdotool mousemove 7 9 getmouselocation; xdpyinfo | grep -E 'dimensions|resolution'
        xlogo -bw 0 -bg '#ff0000' -fg '#ff0000' -geometry 70x40+30+50 & xdotool search --sync --onlyvisible --class xlogo >/dev/null
        agentcomp wait --idle; agentcomp screenshot ours.png; xwd -root -out root.xwd; ffmpeg -v error -i root.xwd root.png
        XAUTHORITY=/dev/null xdpyinfo && exit 99; test \"$XAUTHORITY\" = \"$PWD/auth\"; exit 5";
    let flags = [
        "-a",
        "-f",
        "auth",
        "--error-file=errors",
        "-w",
        "3",
        "-s",
        "-screen 0 640x480x24 -dpi 120 -nolisten tcp +extension GLX +render -noreset",
    ];
    let outcome = Outcome::of(desk.program(desk.path("xvfb-run")).args(flags).args(["sh", "-ec", script]));
    assert!(
        outcome.status == 5 && outcome.stdout.contains("640x480 pixels") && outcome.stdout.contains("120x12"),
        "{outcome:?}"
    );
    assert!(outcome.stdout.starts_with("x:7 y:9 "), "the first event of XTEST was lost: {outcome:?}");
    for name in ["work/ours.png", "work/root.png"] {
        assert_eq!(Picture::read(&desk.path(name)).extent_of(0xff_0000), Some([30, 50, 70, 40]), "{name}");
    }
    assert!(fs::read(desk.path("work/auth")).unwrap().is_empty() && desk.path("work/errors").exists());

    // It has a network of its own, for the sake of the port.
    let nested = "xdpyinfo -display 127.0.0.1:7321 | grep dimensions; xvfb-run -n 7321 true && exit 99; xvfb-run -a -n 7321 printenv DISPLAY";
    let outcome = Outcome::of(desk.offline("agentcomp").args(["xvfb-run", "-l", "-n", "7321", "sh", "-ec", nested]));
    assert!(
        outcome.stdout.contains("1280x1024")
            && outcome.stdout.ends_with(":7322\n")
            && outcome.stderr.contains("in use"),
        "{outcome:?}"
    );
}

#[test]
fn the_pytest_recipe_passes() {
    let desk = Desk::default();
    for name in ["conftest.py", "test_calculator.py"] {
        desk.write(
            &format!("work/{name}"),
            fs::read(agentcomp_tests::repository().join("docs/examples").join(name)).unwrap(),
        );
    }
    assert!(ok(desk.run(&["run", "--", "python3", "-m", "pytest", "-q"])).contains("2 passed"));
}

#[test]
fn with_no_keymap_it_ends_and_names_the_package() {
    let desk = Desk::default();
    desk.set_variable("XKB_CONFIG_ROOT", &desk.at("work"));
    let outcome = desk.under_run(&[], "sleep 600");
    assert!(outcome.status == 1 && outcome.stderr.contains("install xkb-data"), "{outcome:?}");
}
