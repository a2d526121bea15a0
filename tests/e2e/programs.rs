//! What `--app` and `exec` take.

use std::{fs, os::unix::fs::PermissionsExt, process::Command};

use agentcomp_tests::{Desk, Outcome};
use serde_json::json;

fn compile(desk: &Desk, source: &str, arguments: &[&str]) {
    let source = desk.write("work/build/source.c", source);
    let built = Outcome::of(Command::new("cc").arg(source).args(arguments).current_dir(desk.path("work/build")));
    assert_eq!(built.status, 0, "{built:?}");
}

/// A program that opens KCalc, with what `title()` gives in its title.
const LAUNCHER: &str = "#include <unistd.h>\nchar *title(void);\nint main() { execlp(\"kcalc\", \"kcalc\", \"-qwindowtitle\", title(), NULL); }\n";

fn titles(desk: &Desk) -> String {
    desk.ok(&["windows"])
}

#[test]
fn a_program_outside_the_system_runs_as_it_is_on_disk_without_its_folder() {
    let desk = Desk::default();
    desk.write("work/build/secret", "canary");
    for version in ["first", "second"] {
        compile(&desk, &format!("{LAUNCHER}char *title() {{ return \"{version}\"; }}"), &["-o", "myapp"]);
        desk.ok(&["spawn", "-s", "default", "--app", "./build/myapp"]);
        assert!(titles(&desk).contains(version), "{}", titles(&desk));
    }
    assert_ne!(desk.inside(&format!("cat {}", desk.at("work/build/secret"))).status, 0);
    let before = fs::read(desk.path("work/build/myapp")).unwrap();
    desk.inside(&format!("chmod u+w {0}; echo spoilt >> {0}", desk.at("work/build/myapp")));
    assert_eq!(fs::read(desk.path("work/build/myapp")).unwrap(), before);
}

#[test]
fn a_missing_library_names_share_ro_and_that_mends_it() {
    let desk = Desk::default();
    fs::create_dir_all(desk.path("work/build/lib")).unwrap();
    compile(&desk, "char *title() { return \"linked\"; }", &["-shared", "-fPIC", "-o", "lib/libtitle.so"]);
    compile(&desk, LAUNCHER, &["-o", "myapp", "-Llib", "-ltitle", "-Wl,-rpath,$ORIGIN/lib"]);
    let message = desk.fails(&["spawn", "--app", "./build/myapp"], 1, "app_failed");
    assert!(message.contains("libtitle.so") && message.contains("--share-ro"), "{message}");
    desk.ok(&["spawn", "--app", "./build/myapp", "--share-ro", "build/lib"]);
    assert!(titles(&desk).contains("linked"));
}

#[test]
fn a_script_that_leaves_its_app_in_the_background_starts() {
    let desk = Desk::default();
    let script = desk.write("work/my app.sh", "#!/bin/sh\nsetsid kcalc &\n");
    fs::set_permissions(&script, fs::Permissions::from_mode(0o755)).unwrap();
    assert_eq!(desk.json(&["spawn", "--app", &script])["opened"][0]["title"], "KCalc");
}

#[test]
fn a_desktop_file_id_starts_its_app() {
    let desk = Desk::default();
    let entry = "\u{feff}# mine\r\n\r\n[Desktop Entry]\r\nName=My Sums\r\nName[de]=Summen\r\nExec = kcalc -qwindowtitle %c %U\r\n\r\n[Desktop Action x]\r\nExec=false\r\n";
    desk.write("home/.local/share/applications/sums.desktop", entry);
    for (id, title) in [("org.kde.kcalc", "KCalc"), ("org.kde.kcalc.desktop", "KCalc"), ("sums", "My Sums")] {
        assert!(
            desk.json(&["spawn", "-s", "default", "--app", id])["opened"][0]["title"].as_str().unwrap().contains(title)
        );
    }
}

#[test]
fn exec_passes_streams_and_status() {
    let desk = Desk::default();
    desk.ok(&["spawn"]);
    let outcome =
        desk.feed(&["exec", "--env", "WORD=out", "--", "sh", "-c", "cat; echo $WORD; echo err >&2; exit 3"], "in\n");
    assert_eq!((outcome.status, &outcome.stdout[..], &outcome.stderr[..]), (3, "in\nout\n", "err\n"));
    assert_eq!(desk.inside("kill -9 $$").status, 137);
    assert_eq!(desk.inside("head -c 5000000 /dev/zero").stdout.len(), 5_000_000);
    assert_eq!(desk.inside("sleep 1000 & echo left").stdout, "left\n");
    assert_eq!(desk.json(&["exec", "echo", "hi"]), json!({ "status": 0, "stdout": "hi\n", "stderr": "" }));
    desk.fails(&["exec", "--timeout", "0.2", "sleep", "1001"], 4, "timeout");
    assert_eq!(desk.inside("while grep -qs 100[1] /proc/[0-9]*/cmdline; do :; done").status, 0);
}

#[test]
fn an_opengl_app_draws_with_no_gpu() {
    let desk = Desk::default();
    desk.ok(&["spawn", "--app", "es2gears_wayland", "--size", "400x400"]);
    let first = desk.screenshot(&[]);
    let is_red = |pixel: u32| pixel >> 16 > 100 && pixel & 0xff < 40;
    assert!((0..400 * 400).filter(|i| is_red(first.at(i % 400, i / 400))).count() > 1000);
    desk.ok(&["wait", "--change"]);
    assert!(desk.fails(&["ui"], 1, "empty_tree").contains("screenshot"));
}

#[test]
fn a_splash_screen_that_has_gone_is_not_the_apps_window() {
    let desk = Desk::default();
    desk.script("odd.py splash", &[]);
    assert!(titles(&desk).contains("Odd"));
}
