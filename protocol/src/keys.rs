//! Key names and chords.

use std::str::FromStr;

pub use xkbcommon::xkb::Keysym;
use xkbcommon::xkb::{self, KEYSYM_CASE_INSENSITIVE};

use crate::{Error, Result, bail};

/// Keys that are pressed in order and released in reverse.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Chord(pub Vec<Keysym>);

const MAX_KEYS: usize = 10;

impl FromStr for Chord {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let mut names: Vec<&str> = text.split('+').map(str::trim).collect();
        // A final "+" is the plus key, which leaves two empty names.
        if names.ends_with(&["", ""]) {
            names.splice(names.len() - 2.., ["+"]);
        }
        if text == " " {
            names = vec!["space"];
        }
        if names.len() > MAX_KEYS {
            bail!(Usage, "a chord has at most {MAX_KEYS} keys; separate chords with spaces");
        }
        let alone = names.len() == 1;
        let keys = names.into_iter().map(|name| match keysym(name, alone) {
            Some(key) => Ok(key),
            None => bail!(
                Usage,
                "{name:?} is not a key; use a character or a name such as Return, Escape, Tab, \
                 Page_Down, F5 or ctrl+s. To enter text, use `type`"
            ),
        });
        keys.collect::<Result<_>>().map(Self)
    }
}

/// A capital letter keeps its case only when it stands `alone`: `ctrl+S` is `ctrl+s`.
fn keysym(name: &str, alone: bool) -> Option<Keysym> {
    let lower = name.to_lowercase();
    let mut chars = if alone { name.chars() } else { lower.chars() };
    if let (Some(c), None) = (chars.next(), chars.next()) {
        return (!c.is_control()).then(|| Keysym::from_char(c));
    }
    let alias = match lower.replace(['_', '-'], "").as_str() {
        "ctrl" | "control" | "ctl" => Keysym::Control_L,
        "shift" => Keysym::Shift_L,
        "alt" | "option" => Keysym::Alt_L,
        "super" | "cmd" | "command" | "win" | "windows" | "meta" => Keysym::Super_L,
        "enter" => Keysym::Return,
        "esc" => Keysym::Escape,
        "del" => Keysym::Delete,
        "ins" => Keysym::Insert,
        "backspace" => Keysym::BackSpace,
        "spacebar" => Keysym::space,
        "arrowleft" => Keysym::Left,
        "arrowright" => Keysym::Right,
        "arrowup" => Keysym::Up,
        "arrowdown" => Keysym::Down,
        "pageup" | "pgup" => Keysym::Page_Up,
        "pagedown" | "pgdn" => Keysym::Page_Down,
        "capslock" => Keysym::Caps_Lock,
        "numlock" => Keysym::Num_Lock,
        "scrolllock" => Keysym::Scroll_Lock,
        "printscreen" => Keysym::Print,
        "contextmenu" => Keysym::Menu,
        // xkbcommon would also take "0x41" and "U41", which are more likely to be mistakes.
        _ if name.contains('\0') || lower.starts_with("0x") => Keysym::NoSymbol,
        _ => xkb::keysym_from_name(name, KEYSYM_CASE_INSENSITIVE),
    };
    (alias != Keysym::NoSymbol).then_some(alias)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn keys(text: &str) -> Vec<Keysym> {
        text.parse::<Chord>().unwrap().0
    }

    #[test]
    fn names_are_taken_in_any_letter_case() {
        assert_eq!(keys("CTRL+S"), [Keysym::Control_L, Keysym::s]);
        assert_eq!(keys("cmd+ArrowLeft"), [Keysym::Super_L, Keysym::Left]);
        for name in ["Page_Down", "PAGEDOWN", "page_down"] {
            assert_eq!(keys(name), [Keysym::Page_Down]);
        }
        assert_eq!(keys("ENTER"), keys("return"));
        assert_eq!(keys("A"), [Keysym::A]);
    }

    #[test]
    fn plus_and_minus_are_keys_too() {
        assert_eq!(keys("+"), [Keysym::plus]);
        assert_eq!(keys("ctrl++"), [Keysym::Control_L, Keysym::plus]);
        assert_eq!(keys("ctrl+-"), [Keysym::Control_L, Keysym::minus]);
    }

    #[test]
    fn unknown_names_are_errors() {
        for text in ["", "ctrl+", "hello", "ctrl+foo", "a\0b", "0x41"] {
            assert!(text.parse::<Chord>().is_err(), "{text:?}");
        }
    }
}
