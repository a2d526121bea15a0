//! Evening out what toolkits publish, so that the same control reads the same in each.

use atspi::{Role, State};

use super::{
    roles,
    snapshot::{Control, Sight, Snapshot},
    toolkit::Quirk,
};

/// Stands for a child in its parent's text.
pub const EMBEDDED: char = '\u{fffc}';

/// What a field shows in place of the characters that it hides.
pub const DOTS: [char; 4] = ['•', '●', '∙', '✱'];

pub fn tidy(snapshot: &mut Snapshot) {
    let order: Vec<_> = snapshot.all().collect();
    for &index in &order {
        snapshot.controls[index].aria = aria(snapshot, index);
        match (snapshot[index].has(Quirk::IsBrowser), snapshot[index].aria, &snapshot[index].value) {
            (true, "textbox", Some(_)) => snapshot.controls[index].value = Some(unfolded(snapshot, index)),
            // A date's own text is only marks for its parts.
            (true, "group", _) => snapshot.controls[index].value = None,
            _ => {}
        }
        settle_focus(snapshot, index);
        // Qt Quick leaves the mnemonic mark in the names of a bar's menus.
        let control = &mut snapshot.controls[index];
        if control.is_inner_popup() {
            control.name.clear();
        }
        if control.role == Role::MenuBar {
            control.name = control.name.replacen('&', "", 1);
        }
        if let (true, "combobox", Some(choice)) = (control.has(Quirk::AddsChoiceToLabel), control.aria, &control.value)
        {
            let label = control.name.strip_suffix(choice).and_then(|rest| rest.strip_suffix(' '));
            control.name.truncate(label.unwrap_or(&control.name).len());
        }
        if control.aria.starts_with("menuitem") && control.has(Quirk::AddsShortcuts) {
            control.name.truncate(without_shortcut(&control.name).len());
        }
        if control.has(Quirk::MakesUpNames) && control.role == Role::PageTab && control.name == "Tab" {
            control.name.clear();
        }
    }
    unfocus_proxies(snapshot, &order);
    // Children first, since a parent may take its name or value from them.
    for &index in order.iter().rev() {
        settle_text(snapshot, index);
        let control = &snapshot[index];
        if control.aria == "combobox" && control.value.as_deref().is_none_or(str::is_empty) {
            snapshot.controls[index].value = chosen_option(snapshot, index).or(control.value.clone());
        } else if control.name.is_empty()
            && (roles::is_item(control.aria) || matches!(control.aria, "button" | "tab" | "link"))
        {
            snapshot.controls[index].name = content(snapshot, index);
        }
        if let Some(title) = own_title(snapshot, index) {
            snapshot.controls[index].name = title;
        }
        let holds_others = snapshot[index].children.iter().any(|&child| snapshot[child].read);
        let control = &mut snapshot.controls[index];
        if control.aria == roles::GENERIC && !control.name.is_empty() && !holds_others {
            control.aria = "text";
        }
        if control.name.is_empty() && roles::is_interactive(control.aria) {
            control.name = std::mem::take(&mut control.description);
        }
    }
}

/// Qt calls the current tab of each bar focused, and the current item of each list, wherever the focus is.
fn settle_focus(snapshot: &mut Snapshot, index: usize) {
    let control = &snapshot[index];
    let is_current = control.has(Quirk::OverstatesFocus) && control.states.has(State::Focused);
    let Some(holder) = control.parent.map(|holder| &snapshot[holder]).filter(|_| is_current) else { return };
    let is_idle =
        roles::is_grid(holder.role) && !holder.states.has(State::Focused) && control.states.has(State::Transient);
    let (is_tab, states) = (control.aria == "tab", &mut snapshot.controls[index].states.0);
    if is_tab {
        *states |= State::Selected as u64;
    }
    if is_tab || is_idle {
        *states &= !(State::Focused as u64);
    }
}

/// A Qt button that passes its focus on to a field, as those of Kate's status bar do, claims to have it too.
fn unfocus_proxies(snapshot: &mut Snapshot, order: &[usize]) {
    let has_focus =
        |&index: &usize| snapshot[index].has(Quirk::OverstatesFocus) && snapshot[index].states.has(State::Focused);
    let (buttons, others): (Vec<_>, Vec<_>) =
        order.iter().copied().filter(has_focus).partition(|&index| snapshot[index].aria == "button");
    let fields = others.into_iter().filter(|&index| snapshot[index].aria == "textbox");
    let windows = Vec::from_iter(fields.map(|field| snapshot.root_of(field)));
    for button in buttons {
        if windows.contains(&snapshot.root_of(button)) {
            snapshot.controls[button].states.0 &= !(State::Focused as u64);
        }
    }
}

fn aria(snapshot: &Snapshot, index: usize) -> &'static str {
    let control = &snapshot[index];
    let Some(parent) = control.parent.map(|parent| &snapshot[parent]) else {
        let is_dialog = roles::aria(control.role) == "dialog" || control.role == Role::Alert;
        return if is_dialog || snapshot.surface(index).parent.is_some() { "dialog" } else { "window" };
    };
    let in_menu = matches!(parent.role, Role::MenuBar | Role::Menu | Role::PopupMenu);
    match control.role {
        // ATK has one node for a submenu and the item that opens it. Qt Quick calls such an item a bar.
        Role::Menu | Role::MenuBar if in_menu && !control.name.is_empty() => "menuitem",
        _ if control.is_inner_popup() => "menu",
        // Only the session has windows. kcalc's display is a frame that is named after its number.
        Role::Frame | Role::Window | Role::InternalFrame => roles::GENERIC,
        Role::Grouping if control.has(Quirk::WrapsInGroups) && control.name.is_empty() => roles::GENERIC,
        _ if snapshot.is_inner_dialog(index) => "dialog",
        Role::Dialog if control.has(Quirk::HasDialogPanels) && parent.parent.is_some() => roles::GENERIC,
        _ if control.is_switch => "switch",
        // Its parts take the keys.
        Role::DateEditor if control.has(Quirk::IsBrowser) => "group",
        _ if control.is_editor_block() && !parent.states.has(State::Editable) => "textbox",
        role => roles::aria(role),
    }
}

/// The text of an editor in a page, with that of the paragraphs and links that it only has a mark for.
fn unfolded(snapshot: &Snapshot, index: usize) -> String {
    let control = &snapshot[index];
    let text = control.value.as_ref().unwrap_or(&control.name);
    let is_plain_text = |child: &Control| {
        child.has(Quirk::RepeatsEditorText) && child.role == Role::Static && child.children.is_empty()
    };
    let children = Vec::from_iter(control.children.iter().copied().filter(|&child| !is_plain_text(&snapshot[child])));
    // Plain text that is out of view is not known as such. It comes before the first paragraph.
    let mut children = children[children.len().saturating_sub(text.matches(EMBEDDED).count())..].iter();
    let (mut parts, mut ends_block) = (text.split(EMBEDDED), false);
    let mut whole = parts.next().unwrap_or_default().to_owned();
    for rest in parts {
        let child = children.next().filter(|&&child| snapshot[child].read);
        let inner = child.map_or("…".into(), |&child| unfolded(snapshot, child));
        if child.is_none_or(|&child| roles::is_block(snapshot[child].role)) {
            whole.extend((!whole.is_empty() && !whole.ends_with('\n')).then_some('\n'));
            whole.extend([inner.strip_suffix('\n').unwrap_or(&inner), "\n", rest]);
            ends_block = rest.is_empty();
        } else {
            whole.extend([&inner, rest]);
            ends_block = false;
        }
    }
    whole.truncate(whole.len() - usize::from(ends_block));
    whole
}

fn settle_text(snapshot: &mut Snapshot, index: usize) {
    let control = &snapshot[index];
    let Some(text) = control.value.as_ref().filter(|_| control.aria != "textbox") else { return };
    // A link is a part of its sentence. Other children stand for themselves.
    let mut children = control.children.iter().map(|&child| &snapshot[child]);
    let inline = |child: &Control| match child.aria {
        "link" | "text" => child.name.clone(),
        _ => " ".into(),
    };
    let has_own = text.contains(|c: char| c != EMBEDDED && !c.is_whitespace());
    let parts = text.split(EMBEDDED).enumerate();
    let text: String =
        parts.map(|(n, part)| children.by_ref().take(n.min(1)).map(inline).collect::<String>() + part).collect();
    let text = Some(text.trim().to_owned()).filter(|_| has_own);

    let control = &mut snapshot.controls[index];
    control.value = match text {
        Some(text) if control.name.is_empty() && roles::is_prose(control.role) => {
            control.name = text;
            control.aria = if control.aria == roles::GENERIC { "text" } else { control.aria };
            None
        }
        text => text.filter(|text| *text != control.name || !roles::is_prose(control.role)),
    };
}

/// GTK 4 names a menu button or an expander after all the text that it holds, open or not. Its first part is its title.
fn own_title(snapshot: &Snapshot, index: usize) -> Option<String> {
    let control = &snapshot[index];
    let opens = control.has(Quirk::JoinsLabels) && control.aria == "button" && control.states.has(State::Expandable);
    let &first = control.children.first().filter(|_| opens)?;
    let title = snapshot.descendants(first).map(|part| &snapshot[part].name).find(|name| !name.is_empty())?;
    (control.name.starts_with(title) || snapshot[first].aria == "button").then(|| title.clone())
}

/// The text that is drawn within a control.
fn content(snapshot: &Snapshot, index: usize) -> String {
    let surface = snapshot[index].place.surface;
    let parts = snapshot.descendants(index).skip(1).take(50).map(|inner| &snapshot[inner]);
    let texts = parts
        .filter(|part| matches!(part.aria, "text" | "cell") && part.place.surface == surface && !part.name.is_empty());
    let visible = texts.filter(|part| part.sight <= snapshot[index].sight || snapshot[index].sight != Sight::Shown);
    visible.map(|part| part.name.as_str()).collect::<Vec<_>>().join(" ")
}

fn chosen_option(snapshot: &Snapshot, index: usize) -> Option<String> {
    let combo = &snapshot[index];
    snapshot.descendants(index).skip(1).map(|inner| &snapshot[inner]).find_map(|part| match part.aria {
        "textbox" => part.value.clone().filter(|text| !text.is_empty()),
        "text" if combo.has(Quirk::JoinsLabels) && part.sight == Sight::Shown => Some(part.name.clone()),
        aria if roles::is_item(aria) && part.states.has(State::Selected) => Some(part.name.clone()),
        _ => None,
    })
}

/// Qt puts a menu item's shortcut after a tab in its name, and Chromium after a space.
fn without_shortcut(name: &str) -> &str {
    let is_shortcut = |word: &str| ["Ctrl+", "Alt+", "Shift+"].iter().any(|modifier| word.starts_with(modifier));
    name.split_once('\t').or(name.rsplit_once(' ').filter(|(_, last)| is_shortcut(last))).map_or(name, |(name, _)| name)
}
