//! What makes an action wrong whatever the session holds. A batch is checked whole before it starts.

use crate::{
    Result, STATES,
    action::{Action, Begin, Browse, Cells, Click, Drag, Expect, Fill, Say, Scroll},
    bail,
    keys::Chord,
};

const MAX_NOTCHES: u32 = 10_000;

impl Action {
    pub fn check(&self) -> Result<()> {
        match self {
            Self::Click(Click { count, .. }) if !(1..=3).contains(count) => {
                bail!(Usage, "the count is 1, 2 for a double click or 3 for a triple click, and not {count}")
            }
            Self::Scroll(Scroll { notches, .. }) if !(1..=MAX_NOTCHES).contains(notches) => {
                bail!(Usage, "give from 1 to {MAX_NOTCHES} notches, and not {notches}")
            }
            Self::Click(Click { modifiers, .. })
            | Self::Scroll(Scroll { modifiers, .. })
            | Self::Drag(Drag { modifiers, .. }) => {
                modifiers.iter().try_for_each(|text| text.parse::<Chord>().map(drop))
            }
            Self::Key(key) if key.keys.is_empty() => bail!(Usage, "name a key, such as Return or ctrl+s"),
            Self::Key(key) => key.keys.iter().try_for_each(|text| text.parse::<Chord>().map(drop)),
            Self::Type { text } | Self::Fill(Fill { text, .. }) => {
                match text.chars().position(|c| c.is_control() && !matches!(c, '\n' | '\r' | '\t')) {
                    Some(at) => bail!(
                        Usage,
                        "character {} of the text is a control character, so nothing was typed; remove it, or use `key`",
                        at + 1
                    ),
                    None => Ok(()),
                }
            }
            Self::DriveBegin(Begin { line, .. }) | Self::DriveSay(Say { line, .. }) if line.trim().is_empty() => {
                bail!(Usage, "the line is empty; say in a few words what you are doing")
            }
            Self::Expect(Expect { gone: true, value, text, state, .. })
                if value.is_some() || text.is_some() || !state.is_empty() =>
            {
                bail!(Usage, "a control that is gone has no value or state; expect one or the other")
            }
            Self::Expect(Expect { text: Some(text), .. }) if text.is_empty() => {
                bail!(Usage, "the text is empty, and any value has that in it; for an empty field, use --value ''")
            }
            Self::Expect(expect) => expect.state.iter().try_for_each(|state| Expect::state_of(state).map(drop)),
            Self::Resize { size, cells, .. } if size.is_some() == (*cells != Cells::default()) => {
                bail!(Usage, "give either a size, or a terminal's columns and rows")
            }
            Self::Browse(Browse::Viewport { scale: Some(scale), .. }) if !(1.0..=4.0).contains(scale) => {
                bail!(Usage, "a page's scale is from 1 to 4, and not {scale}")
            }
            Self::Browse(Browse::Goto { url }) if url.trim().is_empty() => {
                bail!(Usage, "the address is empty; give one such as https://example.com")
            }
            Self::Browse(Browse::Cdp { params: Some(params), .. }) if !params.is_object() => {
                bail!(Usage, "the parameters are a JSON object, such as '{{\"ignoreCache\": true}}'")
            }
            _ => Ok(()),
        }
    }
}

impl Expect {
    /// The state that a word names, and whether the control is to have it.
    pub fn state_of(word: &str) -> Result<(&'static str, bool)> {
        let (word, holds) = match &word.to_lowercase()[..] {
            "enabled" => ("disabled".into(), false),
            "unchecked" => ("checked".into(), false),
            word => (word.strip_prefix("not-").unwrap_or(word).to_owned(), !word.starts_with("not-")),
        };
        match STATES.into_iter().find(|state| *state == word) {
            Some(state) => Ok((state, holds)),
            None => bail!(
                Usage,
                "{word:?} is not a state; give enabled, unchecked, or one of these, with or without not-: {}",
                STATES.join(", ")
            ),
        }
    }
}
