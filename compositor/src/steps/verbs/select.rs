//! `select`: picking an option, and checking that it took.

use std::{collections::BTreeSet, ops::ControlFlow};

use agentcomp_a11y::{Control, Quirk, Scope, Sight, Snapshot, names, roles};
use agentcomp_protocol::{
    ErrorKind, Reply, Result,
    action::{Direction, Select},
    bail,
    target::Narrowing,
    text::quoted,
};
use atspi::State;

use crate::steps::{
    Step,
    engine::progress::Progress,
    targeting::aim::{Aimed, Found, Intent},
};

/// How many pages of a list that only publishes its visible rows are searched.
const MAX_PAGES: usize = 200;

/// How to pick an option.
enum Choice {
    Click(Aimed),
    /// With the arrow keys, past this many others.
    Keys(usize, Found),
}

impl Step {
    pub async fn select(&self, select: Select) -> Result<Reply> {
        let has_options = |control: &Control| match control.aria {
            "combobox" | "list" | "listbox" | "table" | "tree" | "treegrid" | "tablist" => Ok(()),
            _ => Err("is not a combo box or a list; `click` the option itself"),
        };
        let (mut aimed, mut holder) = self.aim_at_field(&select.target, &select.narrowing, has_options).await?;
        let (name, before, is_combo) = (self.name_of(&holder), self.before(), holder.control().aria == "combobox");
        let is_chosen = |combo: &Control| {
            let shown = combo.value.as_ref().filter(|value| !value.is_empty()).unwrap_or(&combo.name);
            names::loose(shown) == names::loose(&select.option)
        };
        if is_combo {
            if holder.control().value.as_ref() == Some(&select.option) {
                let point = aimed.points[0];
                return Ok(Reply {
                    target: self.acted(&Aimed { found: Some(holder), ..aimed }, point),
                    ..Reply::default()
                });
            }
            // An editable one only opens at its arrow.
            let arrow = holder
                .control()
                .visible_part()
                .map(|part| (part.right() - part.height.min(part.width) / 2, part.centre().1));
            aimed.points.splice(..0, arrow);
            let since = self.changes();
            let (app, _) = self.click_on(&aimed, Some(&holder)).await?;
            self.set_progress(Progress::Begun);
            self.catch_up(&app, since).await?;
        }
        let option = match self.aim_at_option(&holder, &select.option).await {
            Ok(option) => option,
            Err(error) => {
                if is_combo && let Some(app) = self.focused_app() {
                    self.tap_chord("Escape")?;
                    self.conclude(Some(app), before).await?;
                }
                return Err(error);
            }
        };
        let ((app, point), option) = match option {
            Choice::Click(option) => (self.click_on(&option, option.found.as_ref()).await?, option),
            Choice::Keys(above, found) => {
                let app = self.keyboard_app()?;
                for chord in ["Home"].into_iter().chain(std::iter::repeat_n("Down", above)).chain(["Return"]) {
                    self.tap_chord(chord)?;
                    self.delivered(&app).await?;
                }
                ((app, aimed.points[0]), Aimed { found: Some(found), ..aimed })
            }
        };
        let reply = Reply { target: self.acted(&option, point), ..self.conclude(Some(app), before).await? };
        if !is_combo {
            holder = option.found.unwrap_or(holder);
        }
        // What has gone or has no such state cannot be checked, and has had its click.
        let took = async || {
            let now = match self.find_again(&holder).await {
                Err(error) if matches!(error.kind, ErrorKind::NotFound | ErrorKind::EmptyTree) => return Ok(true),
                now => now?,
            };
            let (now, has) = (now.control(), |state| now.control().states.has(state));
            Ok(if is_combo {
                is_chosen(now) || now.value.as_ref().is_none_or(|value| value.is_empty() || *value == now.name)
            } else {
                has(State::Selected) || !has(State::Selectable)
            })
        };
        if !self.comes_true(took).await? {
            bail!(Failed, "{} was clicked, but {name} does not show it as chosen; see `ui`", quoted(&select.option));
        }
        Ok(reply)
    }

    /// The options that a list or an open combo box has now.
    async fn options_of(&self, holder: &Found) -> Result<(Snapshot, Vec<usize>)> {
        let number = self.controls().refs().of(&holder.snapshot, holder.index);
        let snapshot = self.snapshot(Scope { everything: true, ..Scope::default() }).await?;
        let now = self.controls().refs().find(&snapshot, number);
        match options(&snapshot, now, holder.control().aria == "combobox", &holder.snapshot) {
            options if options.is_empty() => {
                bail!(NotFound, "{} shows no options; see `screenshot`", self.name_of(holder))
            }
            options => Ok((snapshot, options)),
        }
    }

    /// Qt Quick and GTK 4 only have rows for the part of a list that is in view, so this pages
    /// through it, down and then up.
    async fn aim_at_option(&self, holder: &Found, option: &str) -> Result<Choice> {
        let (mut seen, mut last, mut direction) = (BTreeSet::new(), None, Direction::Down);
        let mut is_cut = false;
        for _ in 0..MAX_PAGES {
            let attempt = async || {
                let (snapshot, options) = self.options_of(holder).await?;
                let found = self.with_finder(&snapshot, &Narrowing::default(), |finder| {
                    let found = finder.named(option, options.iter().copied());
                    finder.only(option, &found)
                })?;
                match found {
                    // Chromium does not update the boxes in a list that drops down when it is scrolled.
                    Some(index)
                        if (snapshot[index].place.in_popup
                            && (snapshot[index].has(Quirk::IsBrowser) || snapshot[index].place.is_unplaced)
                            || is_webkit_option(&snapshot, index))
                            && snapshot[index].is_enabled() =>
                    {
                        let above = options
                            .iter()
                            .take_while(|&&other| other != index)
                            .filter(|&&other| snapshot[other].is_enabled());
                        Ok(ControlFlow::Break(Choice::Keys(above.count(), Found { snapshot, index })))
                    }
                    Some(index) => Ok(ControlFlow::Break(Choice::Click(
                        self.reach(Found { snapshot, index }, Intent::Press).await?,
                    ))),
                    None => Ok(ControlFlow::Continue((snapshot, options))),
                }
            };
            let (snapshot, options) = match self.when_ready(attempt).await? {
                ControlFlow::Break(aimed) => return Ok(aimed),
                ControlFlow::Continue(page) => page,
            };
            is_cut = options.iter().any(|&index| snapshot[index].parent.is_some_and(|list| snapshot[list].cut));
            if is_cut {
                break;
            }
            let page: Vec<_> =
                options.iter().map(|&index| (snapshot[index].name.clone(), snapshot[index].extents)).collect();
            seen.extend(page.iter().map(|(name, _)| name.clone()));
            if last.replace(page.clone()) == Some(page)
                && std::mem::replace(&mut direction, Direction::Up) == Direction::Up
            {
                break;
            }
            let row = options
                .iter()
                .map(|&index| &snapshot[index])
                .find(|row| row.sight == Sight::Shown && row.has(Quirk::HidesByClipping));
            let Some((row, list)) = row
                .and_then(|row| Some((row, row.parent?)))
                .filter(|&(_, list)| !snapshot[list].states.has(State::ManagesDescendants))
            else {
                break;
            };
            // Qt Quick 6.4 flings a list by the square of the notches, and GTK 4 keeps 200 rows.
            let notches = if row.has(Quirk::FlingsLists) { 2 } else { 20 };
            self.wheel_in(&snapshot, list, row.place.clip, direction, notches).await?;
        }
        if is_cut {
            bail!(
                NotFound,
                "{} is not among the options that were read, but {} is too large to read whole; `scroll` it to where that is",
                quoted(option),
                self.name_of(holder)
            );
        }
        let similar = names::similar(&seen, option, |name| *name);
        let (lead, some): (_, Vec<_>) =
            if similar.is_empty() { ("it has", seen.iter().take(12).collect()) } else { ("the nearest are", similar) };
        let some: Vec<_> = some.into_iter().map(|name| quoted(name)).collect();
        bail!(NotFound, "{} has no option {}; {lead} {}", self.name_of(holder), quoted(option), some.join(", "))
    }
}

/// WebKit lists a combo box's options in the page, and draws them in a popup that it does not publish.
fn is_webkit_option(snapshot: &Snapshot, index: usize) -> bool {
    let is_in_combo = || snapshot.ancestors(index).any(|outer| snapshot[outer].aria == "combobox");
    snapshot[index].has(Quirk::OmitsOptionPopups) && snapshot[index].aria == "menuitem" && is_in_combo()
}

/// The options of a list, or of a combo box that is open. The latter's may be anywhere in the tree.
fn options(snapshot: &Snapshot, holder: Option<usize>, is_combo: bool, before: &Snapshot) -> Vec<usize> {
    let is_option = |&index: &usize| {
        (roles::is_item(snapshot[index].aria) || snapshot[index].aria == "tab")
            && snapshot[index].sight != Sight::Hidden
    };
    let in_popup = |&index: &usize| {
        snapshot[index].place.in_popup
            || snapshot.ancestors(index).any(|outer| {
                snapshot[outer].is_inner_popup()
                    || snapshot[outer].parent.is_some()
                        && matches!(snapshot[outer].aria, "dialog" | "listbox")
                        && snapshot[outer].has(Quirk::HasDialogPanels)
            })
    };
    let was_shown = |index: usize| {
        before.all().any(|old| before[old].object == snapshot[index].object && before[old].sight == Sight::Shown)
    };
    let own = holder.into_iter().flat_map(|holder| snapshot.descendants(holder));
    let own: Vec<_> = own.filter(|&index| is_webkit_option(snapshot, index)).collect();
    let floating: Vec<_> = snapshot.all().filter(|_| is_combo).filter(is_option).filter(in_popup).collect();
    match holder {
        _ if !own.is_empty() => own,
        _ if !floating.is_empty() => floating,
        Some(holder) if !is_combo => snapshot.descendants(holder).filter(is_option).collect(),
        // A page's own combo box opens a list beside it.
        _ => snapshot
            .all()
            .filter(|&index| {
                snapshot[index].aria == "listbox" && snapshot[index].sight == Sight::Shown && !was_shown(index)
            })
            .flat_map(|list| snapshot.descendants(list))
            .filter(is_option)
            .collect(),
    }
}
