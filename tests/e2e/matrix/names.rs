use agentcomp_tests::{Probe, Toolkit, find, flatten};

pub fn a_submenu_opens_on_hover(probe: &Probe) {
    let closed = probe.screenshot(&[]);
    probe.ok(&["click", "File"]);
    let item = probe.node("Recent");
    assert_eq!(item["role"], "menuitem");
    assert!(probe.screenshot(&[]).within(&item) != closed.within(&item), "the menu is not in the picture");
    probe.ok(&["move", "Recent"]);
    probe.ok(&["wait", "Beta", "--timeout", "10"]);
    probe.ok(&["click", "Beta"]);
    probe.expect("menu", "Beta");
    probe.ok(&["wait", "Recent", "--gone", "--timeout", "10"]);
}

pub fn a_context_menu_is_read(probe: &Probe) {
    probe.ok(&["fill", "Name", "old"]);
    probe.ok(&["click", "Name", "--button", "right"]);
    // GTK 4.8 publishes no entry's own menu, and then `ui` has to say so.
    if matches!(probe.toolkit, Toolkit::Gtk4 | Toolkit::Adwaita)
        && probe.ok(&["ui"]).contains("a popup is open whose controls are not published")
    {
        assert!(probe.fails(&["click", "Press", "--timeout", "0"], 3, "covered").contains("open menu"));
        probe.ok(&["key", "Escape"]);
        return;
    }
    probe.ok(&["wait", "Select All", "--timeout", "10"]);
    assert!(probe.fails(&["click", "Press", "--timeout", "0"], 3, "covered").contains("open menu"));
    probe.ok(&["click", "Select All"]);
    probe.ok(&["type", "new"]);
    assert_eq!(probe.report().0["Name"], "new");
}

pub fn a_popovers_control_is_clicked(probe: &Probe) {
    probe.press("Popover");
    probe.press("Inside");
    probe.ok(&["wait", "Inside", "--gone", "--timeout", "10"]);
}

pub fn select_picks_from_a_combo_box(probe: &Probe) {
    // Slint publishes only the options that are in view.
    for option in ["Blue", if probe.toolkit == Toolkit::Slint { "Shade 1" } else { "Shade 55" }, "Green"] {
        probe.ok(&["select", "Colour", option]);
        probe.expect("colour", option);
        assert!(probe.node("Colour")["value"] == option || !super::tells_text(probe));
    }
    assert!(probe.fails(&["select", "Colour", "Gren"], 3, "not_found").contains("\"Green\""));
    assert!(probe.received("colour").is_empty());
}

pub fn select_picks_from_a_list(probe: &Probe) {
    for option in ["Cherry", "Fruit 120", "Banana"] {
        probe.ok(&["select", "Fruit", option]);
        assert_eq!(probe.received("fruit").last().unwrap(), option);
    }
}

pub fn a_control_out_of_view_is_scrolled_to(probe: &Probe) {
    for row in ["Row 59", "Row 30", "Row 1"] {
        probe.press(row);
    }
    assert!(probe.report().1.is_empty());
}

pub fn disabled_ambiguous_and_unknown_are_refused(probe: &Probe) {
    if super::tells_disabled(probe) {
        assert!(probe.fails(&["click", "Disabled", "--timeout", "0"], 3, "disabled").contains("button \"Disabled\""));
    } else {
        probe.ok(&["click", "Disabled"]);
    }
    assert!(
        probe.fails(&["click", "Pres", "--timeout", "0"], 3, "not_found").contains("did you mean button \"Press\"")
    );
    probe.fails(&["click", "Alpha", "--timeout", "0"], 3, "not_found");
    let (message, tree) = (probe.fails(&["click", "Twin"], 3, "ambiguous"), probe.json(&["ui"]));
    let twins: Vec<_> = flatten(&tree).into_iter().filter(|node| node["name"] == "Twin").collect();
    let twins: Vec<_> = twins.iter().map(|twin| format!("@{}", twin["ref"].as_str().unwrap())).collect();
    assert!(twins.len() == 2 && twins.iter().all(|twin| message.contains(twin)), "{message}");
    assert!(probe.received("click").is_empty());
    probe.ok(&["click", &twins[1]]);
    probe.expect("click", "Twin");
}

pub fn a_modal_dialog_blocks_its_parent(probe: &Probe) {
    probe.press("Dialog");
    probe.ok(&["wait", "Accept"]);
    let refusal = probe.run(&["click", "Press", "--timeout", "0"]);
    assert!(refusal.status == 3 && refusal.stderr.contains("dialog \"Question\""), "{refusal:?}");
    probe.press("Accept");
    probe.press("Press");
}

pub fn a_covered_control_is_refused(probe: &Probe) {
    probe.press("Beneath");
    probe.press("Cover");
    assert!(probe.fails(&["click", "Beneath", "--timeout", "0"], 3, "covered").contains("button \"Lid\""));
    probe.press("Lid");
}

pub fn a_ref_never_comes_to_mean_another_control(probe: &Probe) {
    let (doomed, lasting) = (probe.reference("Doomed"), probe.reference("Press"));
    probe.press("Replace");
    probe.ok(&["wait", "Heir"]);
    assert!(probe.fails(&["click", &doomed, "--timeout", "0"], 3, "not_found").contains("gone"));
    // Qt gives its newest control's id to the next one.
    let first_heir = probe.reference("Heir");
    probe.press("Replace");
    probe.ok(&["wait", &first_heir, "--gone", "--timeout", "5"]);
    probe.ok(&["wait", "Heir"]);
    let tree = probe.json(&["ui"]);
    let reference = |name| format!("@{}", find(&tree, name).unwrap()["ref"].as_str().unwrap());
    assert!(reference("Press") == lasting && ![doomed, first_heir].contains(&reference("Heir")));
}
