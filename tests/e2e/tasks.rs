//! Real jobs in real apps, judged by the files that they save.

use std::fs;

use agentcomp_tests::{Desk, find, flatten};

/// Starts an app on the shared folder, and runs the lines as one batch.
fn run(desk: &Desk, app: &str, lines: &str) {
    let share = desk.at("share");
    desk.ok(&["ensure", "--timeout", "120", "--share", &share, "--app", &app.replace("SHARE", &share)]);
    let outcome = desk.feed(&["batch", "-", "--timeout", "30"], &lines.replace("SHARE", &share));
    assert!(outcome.status == 0, "{}{}{}", outcome.stdout, outcome.stderr, desk.run(&["ui"]).stdout);
}

fn saved(desk: &Desk, name: &str) -> String {
    fs::read_to_string(desk.path("share").join(name)).unwrap()
}

#[test]
fn mousepad_edits_a_file_and_saves_it_through_its_dialog() {
    let desk = Desk::default();
    desk.write("share/in.txt", "first\n");
    let lines = "wait --text first
        key ctrl+End
        type 'zweite Zeile ✓'
        click File
        click 'Save As'
        fill Name SHARE/other.csv
        fill Name SHARE/out.txt
        wait --idle";
    desk.write("share/out.txt.old", "");
    run(&desk, "mousepad SHARE/in.txt", lines);
    let dialog = &desk.json(&["windows"])["windows"][0]["box"];
    assert!(dialog[3].as_i64().unwrap() <= 800, "{dialog}");
    assert!(desk.fails(&["click", "Save", "--role", "button"], 3, "covered").contains("completions"));
    run(&desk, "mousepad SHARE/in.txt", "key Escape\nclick Save --role button\nwait --text 'out.txt - Mousepad'");
    assert_eq!([saved(&desk, "in.txt"), saved(&desk, "out.txt")], ["first\n", "first\nzweite Zeile ✓"]);
}

#[test]
fn return_saves_at_once_after_the_name_is_filled_in() {
    for backend in ["wayland", "x11"] {
        let desk = Desk::default();
        desk.write("share/.keep", "");
        let variable = format!("GDK_BACKEND={backend}");
        desk.ok(&["spawn", "--x11", "--share", &desk.at("share"), "--env", &variable, "--app", "mousepad"]);
        let lines =
            "type hi\nclick File\nclick 'Save As'\nfill Name SHARE/a.txt\nkey Return\nwait --text 'a.txt - Mousepad'";
        let outcome = desk.feed(&["batch", "-", "--timeout", "20"], &lines.replace("SHARE", &desk.at("share")));
        assert!(outcome.status == 0 && saved(&desk, "a.txt") == "hi", "{backend}: {outcome:?}");
    }
}

#[test]
fn featherpad_edits_a_file_and_saves_it_through_its_dialog() {
    let desk = Desk::default();
    desk.write("share/in.txt", "first\n");
    let lines = "wait --text first
        key ctrl+End
        type 'שורה שנייה'
        click File
        click 'Save As'
        fill 'File name' SHARE/out.txt
        click Save --role button
        wait --text out.txt
        wait 'File name' --gone";
    run(&desk, "featherpad SHARE/in.txt", lines);
    assert_eq!(saved(&desk, "out.txt").trim_end(), "first\nשורה שנייה");

    desk.ok(&["click", "600,400", "--button", "right"]);
    assert!(desk.fails(&["click", "Options", "--timeout", "0"], 3, "covered").contains("open menu"));
    run(&desk, "featherpad SHARE/in.txt", "key Escape\nclick Options\nclick Preferences\nclick Text --role tab");
    let tree = desk.json(&["ui"]);
    assert!(desk.ok(&["ui"]).contains("tab \"Text\" [selected]"));
    let is_on =
        |node: &&serde_json::Value| node["role"] == "spinbutton" && !node["states"].to_string().contains("disabled");
    let spin = format!("@{}", flatten(&tree).into_iter().find(is_on).unwrap()["ref"].as_str().unwrap());
    desk.ok(&["fill", &spin, "7"]);
}

#[test]
fn calc_shows_its_cells_takes_a_formula_and_saves_through_its_dialog() {
    let desk = Desk::default();
    let sheet = r#"<?xml version="1.0"?><o:document xmlns:o="urn:oasis:names:tc:opendocument:xmlns:office:1.0"
        xmlns:t="urn:oasis:names:tc:opendocument:xmlns:table:1.0" o:mimetype="application/vnd.oasis.opendocument.spreadsheet"
        o:version="1.2"><o:body><o:spreadsheet><t:table t:name="Sums"><t:table-row><t:table-cell o:value-type="float" o:value="7"/>
        <t:table-cell o:value-type="float" o:value="6"/></t:table-row></t:table></o:spreadsheet></o:body></o:document>"#;
    desk.write("share/in.fods", sheet.replace("xmlns:o=", "xmlns:office=").replace("o:", "office:"));
    let app = "localc --nologo --norestore SHARE/in.fods";
    run(&desk, app, "wait A1\nwait --idle");
    if find(&desk.json(&["ui"]), "OK").is_some() {
        desk.ok(&["click", "OK"]);
    }
    // A widget of GTK's among Calc's own.
    let tree = desk.json(&["ui"]);
    let name_box = flatten(&tree).into_iter().find(|node| node["value"] == "A1").unwrap()["ref"].as_str().unwrap();
    run(&desk, app, &format!("fill @{name_box} D5\nkey Return\nexpect D5 --state focused"));
    run(&desk, app, "click C3\ntype '=A1*B1'\nkey Return\nwait --text 42");
    assert!(desk.fails(&["fill", "B1", ""], 2, "usage").contains("`key Delete`"));
    let tree = desk.json(&["ui"]);
    assert_eq!(["A1", "B1", "C3"].map(|cell| find(&tree, cell).unwrap()["value"].clone()), ["7", "6", "42"]);
    assert!(tree["stats"]["nodes"].as_u64().unwrap() < 300 && tree["stats"]["truncated"] == false);
    run(
        &desk,
        app,
        "click File\nclick 'Save As'\nfill Name SHARE/out.fods\nclick Save --role button --window Save\nwait --text 'out.fods - LibreOffice'",
    );
    assert!(
        saved(&desk, "out.fods")
            .contains(r#"table:formula="of:=[.A1]*[.B1]" office:value-type="float" office:value="42""#)
    );
}

#[test]
fn gnome_calculator_is_read_by_its_real_names() {
    let desk = Desk::default();
    run(&desk, "gnome-calculator", "click 7\nclick ×\nclick 6\nclick =\nwait --text 42");
    assert!(!desk.ok(&["ui"]).contains("Gtk"));
}

#[test]
fn calc_survives_the_reading_of_its_import_dialog() {
    let desk = Desk::default();
    desk.write("share/in.csv", "part,count\nbolt,12\n");
    let lines = "wait 'Trim spaces'\nui --all\nclick OK --window 'Text Import - [in.csv]'\nexpect B2 --value 12";
    run(&desk, "localc --nologo --norestore SHARE/in.csv", lines);
}

#[test]
fn chromium_attaches_a_file_through_its_dialog() {
    let desk = Desk::default();
    desk.write("share/letter.txt", "Dear Ada");
    let page = "<button onclick='letter.click()'>Attach</button>
        <input id=letter type=file hidden onchange='files[0].text().then(text => document.body.append(text))'>";
    desk.write("share/page.html", page);
    let lines = "click Attach
        wait Cancel
        key ctrl+l
        type SHARE/letter.txt
        wait --idle
        click Open --role button
        wait --text 'Dear Ada'";
    run(&desk, "chromium --no-first-run SHARE/page.html", lines);
}
