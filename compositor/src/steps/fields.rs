//! `fill` and `select`: actions that check their own result.

use std::{
    collections::BTreeSet,
    ops::ControlFlow,
    time::{Duration, Instant},
};

use agentcomp_protocol::{
    Reply, Result,
    action::{Direction, Fill, Select},
    bail,
    target::Narrowing,
    text::quoted,
};
use atspi::State;

use super::{
    Step,
    aim::{Aimed, Found, Intent},
    keyboard::{Breaks, typeable},
};
use crate::{
    access::{Call, Control, Scope, Sight, Snapshot, Toolkit, roles},
    names,
};

/// How long a control gets to show what was done to it, unless the step has a timeout.
const READ_BACK: Duration = Duration::from_secs(2);

/// How many pages of a list that only publishes its visible rows are searched.
const MAX_PAGES: usize = 200;

/// How to pick an option.
enum Choice {
    Click(Aimed),
    /// With the arrow keys, past this many others.
    Keys(usize, Found),
}

impl Step {
    /// Finds a control and has it ready for a click. A label of the same name is passed over.
    async fn aim_at_field(
        &self,
        target: &str,
        narrowing: &Narrowing,
        fits: fn(&Control) -> Result<(), &'static str>,
    ) -> Result<(Aimed, Found)> {
        let mut aimed = self
            .when_ready(async || {
                let found = self.find_fitting(target, narrowing, false, |control| fits(control).is_ok()).await?;
                if let Err(advice) = fits(found.control()) {
                    bail!(Usage, "{} {advice}", self.name_of(&found));
                }
                self.reach(found, Intent::Press).await
            })
            .await?;
        match aimed.found.take() {
            Some(found) => Ok((aimed, found)),
            None => bail!(Usage, "this needs a control; give a name or a ref"),
        }
    }

    /// Checks until it holds, again whenever something has changed.
    async fn comes_true(&self, check: impl AsyncFn() -> Result<bool>) -> Result<bool> {
        let mut deadline = self.answer_deadline(READ_BACK);
        for _ in 0..1000 {
            let revision = self.tree_revision();
            if check().await? {
                return Ok(true);
            }
            // Text changes send no event that we listen to, so it is also checked now and then.
            self.holds(deadline.min(Instant::now() + READ_BACK / 40), || self.tree_revision() != revision).await;
            if Instant::now() >= deadline {
                break;
            }
            deadline = deadline.min(self.answer_deadline(READ_BACK));
        }
        check().await
    }

    pub(super) async fn fill(&self, fill: Fill) -> Result<Reply> {
        let (text, _turn) = (typeable(&fill.text)?, self.turn().await?);
        let takes_text = |control: &Control| match control.aria {
            "textbox" | "spinbutton" | "combobox" => Ok(()),
            _ if control.states.has(State::Editable) => Ok(()),
            "slider" => Err("is not a text field; `drag` it, or `click` it and use the arrow keys"),
            _ => Err("is not a text field; `ui` shows the textboxes, and `type` types into whatever has the focus"),
        };
        let (aimed, found) = self.aim_at_field(&fill.target, &fill.narrowing, takes_text).await?;
        let name = self.name_of(&found);
        // An editable combo box or a spin button may keep its text in a field within it.
        let editable = |&index: &usize| {
            found.snapshot[index].states.has(State::Editable) && !found.snapshot[index].states.has(State::ReadOnly)
        };
        let Some(field) = found.snapshot.descendants(found.index).find(editable).map(|index| &found.snapshot[index])
        else {
            bail!(
                Disabled,
                "{name} takes no typing{}",
                if name.role == "combobox" { "; use `select`" } else { ": it is read-only" }
            );
        };
        if text.contains('\n') && field.states.has(State::SingleLine) {
            bail!(
                Usage,
                "{name} holds one line, and the text has a line end; remove it, and use `key Return` to submit"
            );
        }

        let before = self.before();
        let has_focus = async || {
            Ok(self.ask(field, [Call::States]).await?[0].states().is_some_and(|states| states.has(State::Focused)))
        };
        let mut point = aimed.points[0];
        let app = match self
            .focused_app()
            .filter(|_| field.states.has(State::Focused) && found.snapshot.surface(found.index).focused)
        {
            Some(app) => app,
            None => {
                let app;
                (app, point) = self.click_on(&aimed).await?;
                self.digested(&app).await?;
                // GTK 4 gives the focus to a part of the field that it does not publish.
                if field.toolkit != Toolkit::Gtk4 && !self.comes_true(has_focus).await? {
                    bail!(
                        Failed,
                        "{name} did not take the focus when it was clicked, so nothing was typed; see `screenshot`"
                    );
                }
                app
            }
        };
        self.tap_chord("ctrl+a")?;
        if text.is_empty() {
            self.tap_chord("BackSpace")?;
        }
        self.enter(&app, &text, Breaks::Text).await?;
        self.digested(&app).await?;

        let read = async || {
            let length = self.ask(field, [Call::TextLength]).await?[0].integer().unwrap_or(0);
            Ok(if length > 0 {
                field.toolkit.tidy_text(self.ask(field, [Call::Text(length)]).await?[0].text().unwrap_or_default())
            } else {
                String::new()
            })
        };
        let is_right = |held: &str| {
            let held = held.replace("\r\n", "\n").replace('\u{2029}', "\n");
            // A password reads as one dot for each character, or for each UTF-16 unit.
            let dots = held.chars().all(|c| held.starts_with(c))
                && [text.chars().count(), text.encode_utf16().count()].contains(&held.chars().count());
            // A browser may publish the line break that holds an empty last line open.
            let padded = field.toolkit.is_browser()
                && (text.is_empty() || text.ends_with('\n'))
                && held.strip_suffix(['\n', '\u{fffc}']) == Some(&text);
            held == text || padded || (field.is_password() && (dots || held.is_empty()))
        };
        if !self.comes_true(async || Ok(is_right(&read().await?))).await? {
            let held = read().await?;
            let same = held.chars().zip(text.chars()).take_while(|(held, wanted)| held == wanted).count();
            let (has, wanted) = (held.chars().count(), text.chars().count());
            bail!(
                Failed,
                "{name} now holds {has} characters, which differ from the {wanted} given at character {}; the app limited or changed the text, so see `ui`",
                same + 1
            );
        }
        let aimed = Aimed { found: Some(found), ..aimed };
        Ok(Reply { target: self.acted(&aimed, point), ..self.conclude(Some(app), before).await? })
    }

    pub(super) async fn select(&self, select: Select) -> Result<Reply> {
        let _turn = self.turn().await?;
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
            let (app, _) = self.click_on(&aimed).await?;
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
            Choice::Click(option) => (self.click_on(&option).await?, option),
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
            let Ok(now) = self.find_again(&holder).await else { return Ok(true) };
            let (now, has) = (now.control(), |state| now.control().states.has(state));
            Ok(if is_combo {
                is_chosen(now) || now.value.as_deref().is_none_or(str::is_empty)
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
        let number = self.access.refs.borrow_mut().of(&holder.snapshot, holder.index);
        let snapshot = self.snapshot(Scope { everything: true, ..Scope::default() }).await?;
        let now = self.access.refs.borrow().find(&snapshot, number);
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
                        if snapshot[index].place.in_popup
                            && snapshot[index].toolkit.is_browser()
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
                .find(|row| row.sight == Sight::Shown && row.toolkit.hides_by_clipping());
            let Some((row, list)) = row
                .and_then(|row| Some((row, row.parent?)))
                .filter(|&(_, list)| !snapshot[list].states.has(State::ManagesDescendants))
            else {
                break;
            };
            // Qt Quick 6.4 flings a list by the square of the notches, and GTK 4 keeps 200 rows.
            let notches = if row.toolkit == Toolkit::Qt { 2 } else { 20 };
            self.wheel_in(&snapshot, list, row.place.clip, direction, notches).await?;
        }
        let similar = names::similar(&seen, option, |name| *name);
        let some: Vec<_> = if similar.is_empty() { seen.iter().take(12).collect() } else { similar };
        let some: Vec<_> = some.into_iter().map(|name| quoted(name)).collect();
        bail!(NotFound, "{} has no option {}; it has {}", self.name_of(holder), quoted(option), some.join(", "))
    }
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
                snapshot[outer].parent.is_some()
                    && matches!(snapshot[outer].aria, "dialog" | "listbox")
                    && snapshot[outer].toolkit == Toolkit::Qt
            })
    };
    let was_shown = |index: usize| {
        before.all().any(|old| before[old].object == snapshot[index].object && before[old].sight == Sight::Shown)
    };
    let floating: Vec<_> = snapshot.all().filter(|_| is_combo).filter(is_option).filter(in_popup).collect();
    match holder {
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
