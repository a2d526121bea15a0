//! Qt's tables and lists: their editors, the widgets in their cells, and their size.

use agentcomp_tests::{Desk, flatten, poll};

const BINDINGS: [&str; 2] = ["PyQt5", "PyQt6"];

#[test]
fn text_of_any_script_opens_a_cells_editor() {
    for binding in BINDINGS {
        let desk = Desk::default();
        let events = desk.logged_script(&format!("cells.py {binding} 5"), &[], &[]);
        desk.ok(&["click", "Town 4"]);
        desk.ok(&["type", "Zürich\tÖsterreich 東京\n"]);
        assert_eq!([events.last("edit"), events.last("edit")], ["Zürich", "Österreich 東京"], "{binding}");
    }
}

#[test]
fn a_button_in_a_cell_is_clicked_and_only_one_cell_has_the_focus() {
    for (binding, rows) in [("PyQt5", 5), ("PyQt6", 5), ("PyQt6", 5000)] {
        let desk = Desk::default();
        let events = desk.logged_script(&format!("cells.py {binding} {rows}"), &[], &[]);
        desk.ok(&["click", "Remove 1"]);
        assert_eq!(events.last("click"), 1);
        let reply = desk.json(&["click", "Town 4", "--ui"]);
        let focused = flatten(&reply["ui"]).into_iter().filter(|node| node["states"].to_string().contains("focused"));
        // Qt 6 says so of the table too.
        let inner = focused.filter(|node| node["name"] != "Towns");
        assert_eq!(Vec::from_iter(inner.map(|node| &node["name"])), ["Town 4"], "{binding}");
    }
}

#[test]
fn a_trees_cell_keeps_its_ref_and_is_scrolled_to() {
    for binding in BINDINGS {
        let desk = Desk::default();
        let events = desk.logged_script(&format!("branches.py {binding}"), &[], &[]);
        desk.ok(&["click", &desk.reference("Branch 3")]);
        desk.ok(&["click", "Branch 75"]);
        assert_eq!([events.last("click"), events.last("click")], ["Branch 3", "Branch 75"], "{binding}");
    }
}

#[test]
fn a_row_of_a_huge_table_is_found_or_said_to_be_unread() {
    let desk = Desk::default();
    let events = desk.logged_script("cells.py PyQt6 20000", &[], &[]);
    desk.ok(&["click", "Town 60", "--timeout", "60"]);
    assert_eq!(events.last("row"), 60);
    desk.ok(&["select", "Towns", "Town 130", "--timeout", "60"]);
    assert_eq!(events.last("row"), 130);
    for words in [&["click", "Town 19000"][..], &["select", "Towns", "Town 19000"]] {
        assert!(desk.fails(words, 3, "not_found").contains("too large to read whole"), "{words:?}");
    }
}

#[test]
fn a_child_process_does_not_change_how_far_a_list_scrolls() {
    for script in ["glide.py", "glide.py child"] {
        let desk = Desk::default();
        desk.script(script, &[]);
        desk.ok(&["scroll", "down", "10", "--at", "400,300"]);
        // One notch is 72 pixels at most.
        let distance = || desk.json(&["windows"])["windows"][0]["title"].as_str()?.parse::<u32>().ok();
        poll(script, || distance().filter(|&distance| distance > 400));
    }
}
