//! Which keys make a text or a chord.
//!
//! The keymap is the US one. A symbol that it lacks borrows a key that prints: Chromium acts on
//! the keycode of Escape or Backspace whatever the keymap says, and drops keycodes it does not know.

use std::{
    collections::{BTreeMap, HashMap},
    fmt::Write,
};

use agentcomp_protocol::keys::{Chord, Keysym};
use smithay::input::keyboard::xkb;

/// The rules, the model and the layout.
pub const NAMES: (&str, &str, &str) = ("evdev", "pc105", "us");

pub const SHIFT: u32 = 50;
pub const CAPS_LOCK: u32 = 66;

/// The keycodes of the main block that print, by row.
fn printing_keys() -> impl DoubleEndedIterator<Item = u32> {
    (10..=21).chain(24..=35).chain(38..=49).chain(51..=61)
}

/// Symbols that stand in for those of the US keymap, by keycode.
pub type Extras = BTreeMap<u32, Keysym>;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Press {
    pub code: u32,
    pub shift: bool,
}

pub struct Keymap {
    keymap: xkb::Keymap,
    presses: HashMap<Keysym, Press>,
}

impl Keymap {
    pub fn us() -> Option<Self> {
        let (rules, model, layout) = NAMES;
        let context = xkb::Context::new(xkb::CONTEXT_NO_ENVIRONMENT_NAMES);
        let keymap = xkb::Keymap::new_from_names(&context, rules, model, layout, "", None, xkb::COMPILE_NO_FLAGS)?;
        let mut presses = HashMap::new();
        let main = printing_keys().flat_map(|code| [Press { code, shift: false }, Press { code, shift: true }]);
        for press in main.chain((9..=255).map(|code| Press { code, shift: false })) {
            if let [symbol] = keymap.key_get_syms_by_level(press.code.into(), 0, press.shift.into()) {
                presses.entry(*symbol).or_insert(press);
            }
        }
        presses.insert(Keysym::ISO_Left_Tab, Press { shift: true, ..*presses.get(&Keysym::Tab)? });
        Some(Self { keymap, presses })
    }

    pub fn text_with(&self, extras: &Extras) -> String {
        let mut text = self.keymap.get_as_string(xkb::KEYMAP_FORMAT_TEXT_V1);
        let mut keys = String::new();
        for (&code, symbol) in extras {
            let name = self.keymap.key_get_name(code.into()).unwrap_or_default();
            let _ = writeln!(keys, "replace key <{name}> {{ type = \"ONE_LEVEL\", [ {:#x} ] }};", symbol.raw());
        }
        // The symbols are the last section: they end at the last brace but one.
        if let Some((end, _)) = text.rmatch_indices('}').nth(1) {
            text.insert_str(end, &keys);
        }
        text
    }

    /// The keycodes to press in order, and the keymap that they need.
    pub fn chord(&self, chord: &Chord) -> (Extras, Vec<u32>) {
        let known: Vec<_> = chord.0.iter().map(|symbol| self.presses.get(symbol)).collect();
        let mut spare = printing_keys().rev().filter(|&code| known.iter().flatten().all(|press| press.code != code));
        let (mut extras, mut codes) = (Extras::new(), vec![]);
        for (&symbol, press) in chord.0.iter().zip(&known) {
            match press {
                Some(press) => codes.extend(press.shift.then_some(SHIFT).into_iter().chain([press.code])),
                None => {
                    let code = spare.next().unwrap_or_default();
                    extras.insert(code, symbol);
                    codes.push(code);
                }
            }
        }
        (extras, codes)
    }

    /// One press for each of the text's first characters: at most `limit`, and as many as one
    /// keymap can serve.
    pub fn text(&self, text: &str, limit: usize) -> (Extras, Vec<Press>) {
        let (mut extras, mut presses) = (Extras::new(), vec![]);
        let mut borrowed = HashMap::new();
        let mut spare: Vec<_> = printing_keys().collect();
        for symbol in text.chars().take(limit).map(keysym) {
            // Only ASCII keeps its usual key: the keymap has others, such as the euro's, that apps ignore.
            let usual = self.presses.get(&symbol).filter(|press| press.code <= 65 && !extras.contains_key(&press.code));
            let press = match usual.or(borrowed.get(&symbol)) {
                Some(&press) => press,
                None => {
                    let Some(code) = spare.pop() else { break };
                    extras.insert(code, symbol);
                    *borrowed.entry(symbol).or_insert(Press { code, shift: false })
                }
            };
            spare.retain(|&code| code != press.code);
            presses.push(press);
        }
        (extras, presses)
    }
}

/// Beyond Latin-1 this is the Unicode keysym, since toolkits disagree on some of the older names.
fn keysym(c: char) -> Keysym {
    match c {
        '\n' => Keysym::Return,
        '\t' => Keysym::Tab,
        ..='\u{ff}' => Keysym::new(c.into()),
        _ => Keysym::new(0x0100_0000 + u32::from(c)),
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    /// What an app with xkbcommon makes of the presses.
    fn received(us: &Keymap, extras: &Extras, presses: &[Press]) -> String {
        let context = xkb::Context::new(xkb::CONTEXT_NO_FLAGS);
        let keymap =
            xkb::Keymap::new_from_string(&context, us.text_with(extras), xkb::KEYMAP_FORMAT_TEXT_V1, 0).unwrap();
        let read = |press: &Press| {
            let mut state = xkb::State::new(&keymap);
            if press.shift {
                state.update_key(SHIFT.into(), xkb::KeyDirection::Down);
            }
            state.key_get_utf8(press.code.into())
        };
        presses.iter().map(read).collect::<String>().replace('\r', "\n")
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 24, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn any_text_arrives_exactly(text in "([ -~\n\t]|[\u{a0}-\u{7ff}]|[€\u{200d}\u{4e00}-\u{9fff}]|[😀-🙏]){1,200}") {
            let us = Keymap::us().unwrap();
            let mut arrived = String::new();
            while arrived.len() < text.len() {
                let (extras, presses) = us.text(&text[arrived.len()..], 150);
                prop_assert!(extras.keys().all(|code| printing_keys().any(|key| key == *code)));
                arrived += &received(&us, &extras, &presses);
                prop_assert!(!presses.is_empty() && text.starts_with(&arrived));
            }
        }
    }

    #[test]
    fn ascii_needs_no_other_keymap() {
        let ascii: String = (' '..='~').collect();
        let (extras, presses) = Keymap::us().unwrap().text(&ascii, 1000);
        assert_eq!((extras.len(), presses.len()), (0, 95));
    }

    #[test]
    fn a_chord_adds_the_shift_that_its_key_needs() {
        let us = Keymap::us().unwrap();
        assert_eq!(us.chord(&"ctrl++".parse().unwrap()), (Extras::new(), vec![37, SHIFT, 21]));
        assert_eq!(us.chord(&"alt+é".parse().unwrap()), ([(61, Keysym::eacute)].into(), vec![64, 61]));
    }
}
