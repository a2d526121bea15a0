//! `fill`: replacing a field's text, and reading it back.

use agentcomp_a11y::{Call, Control, DOTS, EMBEDDED, Quirk, Scope, VALUE_TEXT};
use agentcomp_protocol::{
    Reply, Result,
    action::Fill,
    bail,
    text::{characters, with_line_feeds},
};
use atspi::{Role, State};

use super::keyboard::Breaks;
use crate::steps::{
    Step,
    targeting::{
        aim::{Aimed, Found},
        fields::READ_BACK,
    },
};

/// What a field says that it holds. A password field tells its length, and hides its text.
struct Held {
    length: usize,
    text: String,
}

impl Held {
    fn is(&self, wanted: &str, field: &Control) -> bool {
        let text = self.text.replace("\r\n", "\n").replace('\u{2029}', "\n");
        let is_unit = |part: &str| !part.contains(|c: char| c.is_ascii_digit() || c == '-');
        let is_masked = field.has(Quirk::MasksQuietly) && !text.is_empty() && text.chars().all(|c| DOTS.contains(&c));
        match text.split_once(wanted) {
            _ if field.is_password() || is_masked => {
                [wanted.chars().count(), wanted.encode_utf16().count()].contains(&self.length)
            }
            Some(("", "")) => true,
            // It may add a unit to its number.
            Some((before, after)) if field.aria == "spinbutton" => is_unit(before) && is_unit(after),
            // A browser may publish the line break that holds an empty last line open.
            Some(("", "\n" | "\u{fffc}")) => {
                field.has(Quirk::IsBrowser) && (wanted.is_empty() || wanted.ends_with('\n'))
            }
            _ => false,
        }
    }
}

fn takes_text(control: &Control) -> Result<(), &'static str> {
    match control.aria {
        "textbox" | "spinbutton" | "combobox" => Ok(()),
        _ if control.role == Role::DateEditor => {
            Err("has a field for each part; `click` the first, and `type` their digits in order")
        }
        // Select All would take in the whole sheet or document.
        "cell" => Err("is not a text field; `click` it, and then `type` and `key Return`, or `key Delete`"),
        _ if control.states.has(State::Editable) => {
            Err("is not a text field; `click` it, select what is to go, and `type`")
        }
        "slider" => Err("is not a text field; `drag` it, or `click` it and use the arrow keys"),
        _ => Err("is not a text field; `ui` shows the textboxes, and `type` types into whatever has the focus"),
    }
}

/// Qt never calls a spin button editable.
fn is_editable(control: &Control) -> bool {
    (control.states.has(State::Editable) || control.aria == "spinbutton") && !control.states.has(State::ReadOnly)
}

impl Step {
    pub async fn fill(&self, fill: Fill) -> Result<Reply> {
        let text = with_line_feeds(&fill.text);
        let (aimed, found) = self.aim_at_field(&fill.target, &fill.narrowing, takes_text).await?;
        let name = self.name_of(&found);
        // An editable combo box or a spin button may keep its text in a field within it.
        let parts = || found.snapshot.descendants(found.index).map(|index| &found.snapshot[index]);
        let Some(field) = parts().filter(|part| is_editable(part)).min_by_key(|part| !part.states.has(State::Editable))
        else {
            let advice = if name.role == "combobox" { "; use `select`" } else { ": it is read-only" };
            bail!(Disabled, "{name} takes no typing{advice}");
        };
        if text.contains('\n') && field.states.has(State::SingleLine) {
            bail!(
                Usage,
                "{name} holds one line, and the text has a line end; remove it, and use `key Return` to submit"
            );
        }

        let (before, has_lines) = (self.before(), field.states.has(State::MultiLine));
        // The focus may just have left, and a field that cannot be read back would not show that the keys went astray.
        let is_focused = field.states.has(State::Focused)
            && found.snapshot.surface(found.index).focused
            && !field.has(Quirk::OmitsFieldText);
        let (app, point) = match self.focused_app().filter(|_| is_focused) {
            Some(app) => (app, aimed.points[0]),
            None => {
                let (app, point) = self.click_on(&aimed, Some(&found)).await?;
                self.digested(&app).await?;
                if !self.comes_true(async || self.has_focus(field, &found).await).await? {
                    bail!(
                        Failed,
                        "{name} did not take the focus when it was clicked, so nothing was typed; see `screenshot`"
                    );
                }
                (app, point)
            }
        };
        // As keys, these would move on to the next field or submit the form.
        if (text.contains('\t') || (text.contains('\n') && !has_lines))
            && !self.holds(self.answer_deadline(READ_BACK), || self.compositor().text_inputs.is_active()).await
        {
            bail!(Failed, "{name} only takes keys, so a tab or a line end cannot be put in it; nothing was typed");
        }
        let select_all: &[_] =
            if field.has(Quirk::TakesSelectAll) && !has_lines { &["End", "shift+Home"] } else { &["ctrl+a"] };
        let clear = select_all.iter().chain(text.is_empty().then_some(&"BackSpace"));
        clear.into_iter().try_for_each(|chord| self.tap_chord(chord))?;
        self.enter(&app, &text, Breaks::Text).await?;
        self.digested(&app).await?;

        let is_right = async || match self.held_by(field, &text).await? {
            Some(held) => Ok(held.is(&text, field)),
            // Slint does not publish a field's text, so there it has to be enough that the keys had the focus.
            None => Ok(field.has(Quirk::OmitsFieldText) && self.has_focus(field, &found).await?),
        };
        if !self.comes_true(is_right).await? {
            let Some(held) = self.held_by(field, &text).await? else {
                bail!(Failed, "the text was typed, but {name} has gone or does not tell what it holds; see `ui`");
            };
            let same = held.text.chars().zip(text.chars()).take_while(|(held, wanted)| held == wanted).count();
            let place = if field.is_password() { String::new() } else { format!(" at character {}", same + 1) };
            bail!(
                Failed,
                "{name} now holds {}, and not the {} given{place}; the app limited or changed the text, so see `ui`",
                characters(held.length),
                text.chars().count()
            );
        }
        if !text.is_empty() {
            self.let_chooser_catch_up(&found).await?;
        }
        let aimed = Aimed { found: Some(found), ..aimed };
        Ok(Reply { target: self.acted(&aimed, point), ..self.conclude(Some(app), before).await? })
    }

    /// GTK's file chooser looks at a name some time after the last key. Until then its button is
    /// disabled, and Return does nothing.
    async fn let_chooser_catch_up(&self, Found { snapshot, index }: &Found) -> Result<()> {
        let chooser = snapshot.ancestors(*index).filter(|&outer| snapshot[outer].role == Role::FileChooser).last();
        let mut parts =
            chooser.into_iter().flat_map(|chooser| snapshot.descendants(chooser)).map(|part| &snapshot[part]);
        let Some(button) = parts.find(|part| part.states.has(State::IsDefault)) else { return Ok(()) };
        let is_enabled = async || {
            Ok(self.ask(button, [Call::States]).await?[0].states().is_none_or(|states| states.has(State::Sensitive)))
        };
        self.comes_true(is_enabled).await.map(drop)
    }

    /// GTK 4 gives the focus to a part of the field that it does not publish. There, it has to be
    /// enough that no other field has kept the focus.
    async fn has_focus(&self, field: &Control, Found { snapshot, index }: &Found) -> Result<bool> {
        let is_focused = async |control| -> Result<bool> {
            Ok(self.ask(control, [Call::States]).await?[0].states().is_some_and(|states| states.has(State::Focused)))
        };
        if !field.has(Quirk::FocusesUnpublishedPart) {
            return is_focused(field).await;
        }
        let had_it = |&other: &usize| {
            snapshot[other].states.has(State::Focused)
                && is_editable(&snapshot[other])
                && !snapshot.is_within(other, *index)
        };
        match snapshot.descendants(snapshot.root_of(*index)).find(had_it) {
            Some(other) => Ok(!is_focused(&snapshot[other]).await?),
            None => Ok(true),
        }
    }

    async fn held_by(&self, field: &Control, wanted: &str) -> Result<Option<Held>> {
        let held = |text: String| Held { length: text.chars().count(), text };
        if field.has_value_in_attribute()
            && field.aria == "spinbutton"
            && let Some(text) = self.ask(field, [Call::Attributes]).await?[0].attribute(VALUE_TEXT)
        {
            return Ok(Some(held(text)));
        }
        match self.own_text(field).await? {
            // An editor in a page keeps its paragraphs in its children.
            Some(own) if own.text.contains(EMBEDDED) && !own.is(wanted, field) => {
                let snapshot = self.snapshot(Scope { everything: true, long_values: true, ..Scope::default() }).await?;
                let now = snapshot.all().find(|&index| snapshot[index].object == field.object);
                Ok(now.and_then(|index| snapshot[index].value.clone()).map(held))
            }
            own => Ok(own),
        }
    }

    async fn own_text(&self, field: &Control) -> Result<Option<Held>> {
        let Some(length) = self.ask(field, [Call::TextLength]).await?[0].integer() else { return Ok(None) };
        let text = match length > 0 && !field.is_password() {
            true => self.ask(field, [Call::Text(length)]).await?[0].text(),
            false => Some(String::new()),
        };
        Ok(text.map(|text| Held { length: length.max(0) as usize, text: field.toolkit.tidy_text(text) }))
    }
}
