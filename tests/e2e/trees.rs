//! Trees that are empty, odd or too large.

use agentcomp_tests::{Desk, Toolkit, find, flatten, poll};

#[test]
fn an_app_with_only_frames_is_an_error_and_one_with_no_names_a_warning() {
    let desk = Desk::default();
    desk.script("odd.py frames", &[]);
    assert!(desk.fails(&["ui"], 1, "empty_tree").contains("`screenshot`"));
    assert!(desk.fails(&["click", "OK", "--timeout", "0"], 1, "empty_tree").contains("`screenshot`"));
    desk.fails(&["wait", "OK", "--gone"], 1, "empty_tree");
    desk.script("odd.py unnamed", &[]);
    let stats = &desk.json(&["ui", "--window", "w2"])["stats"];
    assert!(stats["named"] == 0 && stats["warnings"][0].as_str().unwrap().contains("no control has a name"), "{stats}");
}

#[test]
fn an_app_with_no_controls_is_said_to_have_none_yet_or_without_a_flag_or_ever() {
    let says = |start: &dyn Fn(&Desk), words: &str| {
        let desk = Desk::default();
        start(&desk);
        let message = desk.fails(&["ui"], 1, "empty_tree");
        assert!(message.contains(words), "{message}");
    };
    says(&|desk| desk.script("odd.py starting", &[]), "no controls yet");
    says(&|desk| desk.script("tk.py", &["--x11"]), "no flag will change that");
    // A wrapper keeps us from adding the flags.
    let chromium = "env ACCESSIBILITY_ENABLED=0 chromium --ozone-platform=wayland --no-first-run about:blank";
    says(&|desk| drop(desk.ok(&["spawn", "--timeout", "120", "--app", chromium])), "--force-renderer-accessibility");
}

#[test]
fn an_app_that_joins_the_bus_after_its_first_frame_is_waited_for() {
    let desk = Desk::default();
    desk.script("latecomer.py", &[]);
    assert_eq!(desk.node("Here")["role"], "button");
}

#[test]
fn a_page_that_is_still_loading_is_not_said_to_lack_a_control() {
    let desk = Desk::default();
    // Its script keeps it from ever being published.
    let page = desk.write("share/page.html", "<button>First</button><script>for (;;);</script>");
    desk.ok(&["spawn", "--timeout", "120", "--share", &desk.at("share"), "--", "chromium", "--no-first-run", &page]);
    let says = |words: &[&str]| desk.run(words).stderr.contains("still being published").then_some(());
    poll("word of the page", || says(&["click", "First", "--timeout", "0"]));
    desk.fails(&["expect", "First", "--gone", "--timeout", "0"], 1, "unmet");
}

#[test]
fn a_text_is_found_beyond_a_million_characters() {
    let desk = Desk::default();
    desk.script("odd.py long", &[]);
    desk.ok(&["expect", "Long", "--text", "the end", "--timeout", "60"]);
}

#[test]
fn a_menu_item_whose_click_gtk_drops_is_clicked_again_and_fires_once() {
    let desk = Desk::default();
    desk.script("odd.py deaf-menu", &[]);
    desk.ok(&["click", "File"]);
    desk.ok(&["click", "Scale"]);
    assert_eq!(desk.json(&["windows"])["windows"][0]["title"], "Odd scaled");
}

#[test]
fn control_characters_from_apps_are_escaped_everywhere() {
    let desk = Desk::default();
    desk.script("odd.py escapes", &[]);
    assert!(
        desk.ok(&["ui"]).contains(r#"- button "two\nlines \u001b[31m\"red\"\u202e" [focused]"#),
        "{}",
        desk.ok(&["ui"])
    );
    for command in [
        &["ui"][..],
        &["ui", "--json"],
        &["windows"],
        &["logs"],
        &["events", "--timeout", "0"],
        &["click", "two", "--timeout", "0"],
    ] {
        let outcome = desk.run(command);
        let printed = outcome.stdout + &outcome.stderr;
        assert!(
            printed.contains("\\u001b") && !printed.contains(['\x1b', '\x07', '\u{202e}']),
            "{command:?}: {printed}"
        );
    }
}

#[test]
fn a_tree_that_is_too_deep_says_how_to_get_the_rest() {
    let desk = Desk::default();
    desk.script("odd.py deep", &[]);
    let tree = desk.json(&["ui"]);
    let cut = flatten(&tree).into_iter().find(|node| node["cut"] == true).unwrap();
    let reference = format!("@{}", cut["ref"].as_str().unwrap());
    assert!(tree["stats"]["truncated"] == true && desk.ok(&["ui"]).contains(&format!("ui --within {reference}")));
    assert!(find(&desk.json(&["ui", "--within", &reference]), "Bottom").is_some());
}

#[test]
fn a_long_list_costs_only_its_visible_rows() {
    for toolkit in [Toolkit::Qt5, Toolkit::Qt6, Toolkit::Gtk3] {
        let desk = Desk::default();
        let probe = desk.probe(toolkit, &["--env", "PROBE_FRUIT=5000"]);
        probe.ok(&["scroll", "down", "20", "--at", "Fruit"]);
        let tree = probe.json(&["ui", "--within", "Fruit"]);
        let rows: Vec<u32> = flatten(&tree)
            .iter()
            .filter_map(|node| node["name"].as_str()?.strip_prefix("Fruit ")?.parse().ok())
            .collect();
        assert!(
            rows.len() > 15 && rows[0] > 20 && rows.windows(2).all(|pair| pair[1] == pair[0] + 1),
            "{toolkit:?}: {rows:?}"
        );
        assert!(tree["stats"]["read"].as_u64().unwrap() < 400);
        probe.ok(&["click", "Fruit 700"]);
        probe.expect("fruit", "Fruit 700");
    }
}

#[test]
fn the_page_of_another_tab_is_not_shown() {
    for version in ["3", "4"] {
        let desk = Desk::default();
        desk.script(&format!("notebook.py {version}"), &[]);
        let tree = &desk.json(&["click", "Two", "--ui"])["ui"];
        assert!(find(tree, "In Two").is_some() && find(tree, "In One").is_none(), "{}", desk.ok(&["ui"]));
        // Newer versions of GTK 4 do not publish a hidden page at all.
        let advice = if desk.ok(&["ui", "--all"]).contains("In One") { "is not shown" } else { "tab \"One\"" };
        assert!(desk.fails(&["click", "In One", "--timeout", "0"], 3, "not_found").contains(advice));
    }
}

#[test]
fn a_text_is_awaited_beyond_the_part_of_a_value_that_is_shown() {
    let desk = Desk::default();
    desk.script("odd.py labelled", &[]);
    assert!(!desk.ok(&["ui"]).contains("the end"));
    desk.ok(&["wait", "--text", "the end"]);
}

#[test]
fn changes_that_were_cut_come_with_the_next_look() {
    let desk = Desk::default();
    desk.probe(Toolkit::Qt6, &[]);
    assert!(find(&desk.json(&["ui", "--changed", "--max-nodes", "3"]), "Row 1").is_none());
    assert_eq!(find(&desk.json(&["ui", "--changed"]), "Row 1").unwrap()["change"], "added");
}

#[test]
fn an_app_that_has_a_socket_of_its_own_is_read_there() {
    let desk = Desk::default();
    let probe = desk.probe(Toolkit::Gtk3, &[]);
    assert!(probe.ok(&["ui"]).contains("Press"));
    // The end that the app has accepted is listed in our network namespace, with its inode before its path.
    let app = agentcomp_tests::processes::Process::of_session(&desk).descendant("gtk.py");
    let fds = std::fs::read_dir(format!("/proc/{}/fd", app.pid)).unwrap().flatten();
    let inodes =
        fds.filter_map(|fd| Some(fd.path().read_link().ok()?.to_str()?.strip_prefix("socket:[")?.replace(']', "")));
    let sockets = std::fs::read_to_string("/proc/net/unix").unwrap();
    assert_eq!(inodes.filter(|inode| sockets.contains(&format!(" {inode} /run/user/1000/at-spi2-"))).count(), 1);
}

#[test]
fn a_scrolled_qt_table_has_its_cells_and_no_header_beside_the_wrong_ones() {
    for script in ["sheet.py 40", "sheet.py 400"] {
        let desk = Desk::default();
        desk.script(script, &["--size", "400x200"]);
        let shows = |words: &[&str], cell: &str| {
            let outline = desk.ok(words);
            assert!(outline.contains(cell), "{script}: {outline}");
            ["columnheader", "rowheader"].map(|role| outline.contains(role))
        };
        assert_eq!(shows(&["ui"], "r2c2"), [true, true]);
        assert_eq!(shows(&["scroll", "down", "3", "--ui"], "r8c2"), [true, false]);
        assert_eq!(shows(&["scroll", "right", "1", "--ui"], "r8c4"), [false, false]);
        assert_eq!(shows(&["scroll", "up", "9", "--ui"], "r2c4"), [false, true]);
    }
}
