//! A control's value, and the name that a label gives it.

use atspi::{Role, State};

use super::{Purpose, Walk};
use crate::{
    calls::{self, Answer, Call},
    roles,
    tidy::DOTS,
    toolkit::Quirk,
};

/// How many characters of a value a tree holds.
const VALUE_CHARACTERS: i32 = 2000;

/// And how many are searched for a text that is awaited. That many always fit in one message.
const LONG_VALUE_CHARACTERS: i32 = 16_000_000;

impl Walk<'_> {
    pub(super) fn ask_value(&mut self, index: usize) {
        let control = &self.snapshot[index];
        let role = control.role;
        if control.has(Quirk::MayCollectKeys) && control.extents.is_empty() && control.name.is_empty() {
            return;
        }
        let needs_label =
            roles::is_field(role) && (control.name.is_empty() || control.is(Role::ComboBox, Quirk::NamesComboByChoice));
        let is_bare_item = roles::aria(role).starts_with("menuitem") && control.name.is_empty();
        let needs_label = needs_label || (is_bare_item && control.has(Quirk::NamesByRelation));
        let has_attribute = control.has_value_in_attribute();
        let is_in_editor = control.is_editor_block();
        let is_prose = roles::is_prose(role) && control.has(Quirk::KeepsTextInContainers);
        if needs_label {
            self.ask(index, Call::Relations, Purpose::Value);
        }
        if has_attribute {
            self.ask(index, Call::Attributes, Purpose::Value);
        } else if is_in_editor || roles::is_range(role) || roles::holds_text(role) || is_prose {
            // Toolkits print a warning when they are asked through an interface that an object lacks.
            self.ask(index, Call::Interfaces, Purpose::Value);
        }
    }

    pub(super) fn note_value(&mut self, index: usize, purpose: Purpose, call: Call, answer: &Answer) {
        let limit = if self.scope.long_values { LONG_VALUE_CHARACTERS } else { VALUE_CHARACTERS };
        let (control, first_glyph) = (&mut self.snapshot.controls[index], &mut self.progress[index].first_glyph);
        let may_be_masked = control.has(Quirk::MasksQuietly) && !control.states.has(State::MultiLine);
        let mut next =
            |object: &_, call, purpose| self.pipeline.ask(object, control.coordinates, call, (index, purpose));
        match call {
            // A label that only serves its control has no name, but still its text.
            Call::Text(_) if purpose == Purpose::LabelName => control.name = answer.text().unwrap_or_default(),
            Call::Attributes => match answer.attribute(calls::VALUE_TEXT) {
                None => next(&control.object, Call::Interfaces, purpose),
                text => control.value = text,
            },
            Call::Interfaces if roles::is_range(control.role) && answer.has_interface(calls::VALUE) => {
                next(&control.object, Call::Number("CurrentValue"), purpose);
            }
            Call::Interfaces if control.role == Role::ComboBox && answer.has_interface(calls::SELECTION) => {
                next(&control.object, Call::Selected, purpose);
            }
            Call::Interfaces
                if control.is(Role::ComboBox, Quirk::KeepsChoiceInList) && !control.states.has(State::Editable) =>
            {
                next(&control.object, Call::ChildAt(0), purpose);
            }
            Call::ChildAt(_) => {
                answer.object(&control.object).iter().for_each(|list| next(list, Call::Selected, purpose))
            }
            Call::Interfaces if answer.has_interface(calls::TEXT) => next(&control.object, Call::TextLength, purpose),
            Call::TextLength => match answer.integer().unwrap_or(0) {
                ..=0 => control.value = roles::holds_text(control.role).then(String::new),
                // GTK 4.8 calls an entry that hides its text a plain one, and hands the text out.
                _ if may_be_masked && first_glyph.is_none() => {
                    next(&control.object, Call::FirstGlyph, purpose);
                }
                length => next(&control.object, Call::Text(length.min(limit + 1)), purpose),
            },
            // With none, the value is withheld.
            Call::FirstGlyph => match answer.glyph().filter(|glyph| !glyph.is_empty()) {
                Some(glyph) if glyph.starts_with(DOTS) => control.role = Role::PasswordText,
                Some(glyph) => {
                    *first_glyph = Some(glyph);
                    next(&control.object, Call::TextLength, purpose);
                }
                None => {}
            },
            Call::Text(length) => {
                let text = control.toolkit.tidy_text(answer.text().unwrap_or_default());
                let more = if length > limit { "…" } else { "" };
                if first_glyph.as_ref().is_some_and(|glyph| !text.is_empty() && !text.starts_with(glyph)) {
                    control.role = Role::PasswordText;
                } else {
                    control.value_is_cut = length > limit;
                    control.value = Some(text.chars().take(limit as usize).chain(more.chars()).collect());
                }
            }
            // Qt puts a progress bar that has not begun below its range, and a busy one has none.
            Call::Number("MinimumValue") => {
                let value = control.value.as_ref().and_then(|value| value.parse::<f64>().ok());
                control.value.take_if(|_| value < answer.number());
            }
            Call::Number("MaximumValue") => drop(control.value.take_if(|_| answer.number() == Some(0.0))),
            Call::Number(_) => {
                control.value = answer.number().map(|number| ((number * 1e4).round() / 1e4).to_string());
                if control.is(Role::ProgressBar, Quirk::HasBusyProgress) {
                    for end in ["MinimumValue", "MaximumValue"] {
                        next(&control.object, Call::Number(end), purpose);
                    }
                }
            }
            Call::Selected => {
                answer.object(&control.object).iter().for_each(|option| next(option, Call::Name, Purpose::OptionName))
            }
            Call::Relations => {
                let call = if roles::is_field(control.role) { Call::Name } else { Call::Text(VALUE_CHARACTERS) };
                answer.label(&control.object).iter().for_each(|label| next(label, call, Purpose::LabelName))
            }
            Call::Name => match answer.string().filter(|name| !name.is_empty()) {
                Some(name) if purpose == Purpose::LabelName => {
                    let old = std::mem::replace(&mut control.name, name);
                    control.value = control.value.take().or((!old.is_empty()).then_some(old));
                }
                Some(name) => control.value = Some(name),
                None => {}
            },
            _ => {}
        }
    }
}
