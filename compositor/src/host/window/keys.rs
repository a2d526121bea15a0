//! The human's keyboard: which keys are ours, and which go on to the apps.
//!
//! A modifier is held back until another key or a button joins it. So Ctrl+Alt+Esc, and the
//! host's own shortcuts, never count as using the apps.

use std::rc::Rc;

use smithay::input::keyboard::{Keysym, SerializedMods, xkb};

use crate::wayland::seat::{Input, Layout};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Shortcut {
    Pause,
    Quiet,
    Copy,
    Paste,
}

/// The letters of our shortcuts, each with its xkb keycode on a US keyboard.
const LETTERS: [(Keysym, u32); 4] = [(Keysym::q, 24), (Keysym::x, 53), (Keysym::c, 54), (Keysym::v, 55)];

#[derive(Default)]
pub struct Keys {
    layout: Option<(Rc<Layout>, xkb::State)>,
    repeat: (i32, i32),
    modifiers: SerializedMods,
    held_back: Vec<u32>,
    /// What apps have been told is down, each with whether it is a modifier.
    down: Vec<(u32, bool)>,
}

impl Keys {
    pub fn set_keymap(&mut self, keymap: String) {
        self.layout = agentcomp_ui::events::compile(&keymap)
            .map(|state| (Rc::new(Layout { keymap, repeat: self.repeat }), state));
    }

    pub fn set_repeat(&mut self, repeat: (i32, i32)) {
        self.repeat = repeat;
        self.layout
            .iter_mut()
            .for_each(|(layout, _)| *layout = Rc::new(Layout { keymap: layout.keymap.clone(), repeat }));
    }

    pub fn set_modifiers(&mut self, modifiers: SerializedMods) -> Option<Input> {
        self.modifiers = modifiers;
        self.held_back.is_empty().then_some(Input::Modifiers(modifiers))
    }

    /// What has to go before a key or a button that is pressed.
    pub fn prelude(&mut self) -> Vec<Input> {
        let Some((layout, _)) = &self.layout else { return vec![] };
        self.down.extend(self.held_back.iter().map(|&code| (code, true)));
        let keys = self.held_back.drain(..).map(|code| Input::Key { code, down: true, is_modifier: true });
        [Input::Layout(layout.clone())].into_iter().chain(keys).chain([Input::Modifiers(self.modifiers)]).collect()
    }

    pub fn key(&mut self, code: u32, down: bool) -> (Option<Shortcut>, Vec<Input>) {
        let Some((_, state)) = &mut self.layout else { return (None, vec![]) };
        if !down {
            // A modifier that is tapped alone means something to some apps. Super only seems to be, when
            // the host has taken the other key for itself.
            let is_super = matches!(state.key_get_one_sym(code.into()), Keysym::Super_L | Keysym::Super_R);
            let mut inputs =
                if self.held_back == [code] && self.down.is_empty() && !is_super { self.prelude() } else { vec![] };
            if self.held_back.contains(&code) {
                self.held_back.clear();
            }
            inputs.extend(self.down.extract_if(.., |key| key.0 == code).map(|(code, is_modifier)| Input::Key {
                code,
                down,
                is_modifier,
            }));
            return (None, inputs);
        }
        let SerializedMods { depressed, latched, locked, layout_effective } = self.modifiers;
        state.update_mask(depressed, latched, locked, 0, 0, layout_effective);
        if state.key_get_one_sym(code.into()).is_modifier_key() {
            self.held_back.push(code);
            return (None, vec![]);
        }
        let shortcut = shortcut(state, code);
        if matches!(shortcut, Some(Shortcut::Pause | Shortcut::Quiet)) {
            self.held_back.clear();
            return (shortcut, vec![]);
        }
        let mut inputs = self.prelude();
        self.down.push((code, false));
        inputs.push(Input::Key { code, down, is_modifier: false });
        (shortcut, inputs)
    }

    /// The host sends no releases once the focus has left.
    pub fn release_all(&mut self) -> Vec<Input> {
        self.held_back.clear();
        self.modifiers = SerializedMods { depressed: 0, latched: 0, ..self.modifiers };
        let keys = self.down.drain(..).rev().map(|(code, is_modifier)| Input::Key { code, down: false, is_modifier });
        keys.chain([Input::Modifiers(self.modifiers)]).collect()
    }
}

fn shortcut(state: &xkb::State, code: u32) -> Option<Shortcut> {
    let [ctrl, alt, shift] = [xkb::MOD_NAME_CTRL, xkb::MOD_NAME_ALT, xkb::MOD_NAME_SHIFT]
        .map(|name| state.mod_name_is_active(name, xkb::STATE_MODS_EFFECTIVE));
    let keymap = state.get_keymap();
    let own = *keymap.key_get_syms_by_level(code.into(), state.key_get_layout(code.into()), 0).first()?;
    // In a layout with other letters, such as Hebrew, toolkits go by the key's place. Its Q is a slash.
    let is_latin = keymap
        .key_get_syms_by_level(LETTERS[2].1.into(), state.key_get_layout(code.into()), 0)
        .iter()
        .all(|symbol| symbol.raw() < 0x200);
    let by_place = LETTERS.iter().find(|letter| !is_latin && letter.1 == code).map(|letter| letter.0);
    Some(match (by_place.unwrap_or(own), ctrl, alt) {
        (Keysym::Escape, true, true) => Shortcut::Pause,
        (Keysym::q, true, true) => Shortcut::Quiet,
        (Keysym::c | Keysym::x | Keysym::Insert, true, false) | (Keysym::XF86_Copy | Keysym::XF86_Cut, ..) => {
            Shortcut::Copy
        }
        (Keysym::Delete, false, false) if shift => Shortcut::Copy,
        (Keysym::v, true, false) | (Keysym::XF86_Paste, ..) => Shortcut::Paste,
        (Keysym::Insert, false, false) if shift => Shortcut::Paste,
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    const CTRL: u32 = 37;
    const ALT: u32 = 64;

    fn holding(layout: &str, variant: &str, modifiers: &[u32]) -> Keys {
        let context = xkb::Context::new(xkb::CONTEXT_NO_ENVIRONMENT_NAMES);
        let keymap = xkb::Keymap::new_from_names(&context, "evdev", "pc105", layout, variant, None, 0).unwrap();
        let (mut keys, mut state) = (Keys::default(), xkb::State::new(&keymap));
        keys.set_keymap(keymap.get_as_string(xkb::KEYMAP_FORMAT_TEXT_V1));
        for &code in modifiers {
            state.update_key(code.into(), xkb::KeyDirection::Down);
            assert!(keys.key(code, true).1.is_empty());
            keys.set_modifiers(SerializedMods {
                depressed: state.serialize_mods(xkb::STATE_MODS_DEPRESSED),
                ..Default::default()
            });
        }
        keys
    }

    #[test]
    fn shortcuts_follow_latin_letters_and_otherwise_the_keys_place() {
        let meaning = |layout, variant, modifiers: &[u32], code| holding(layout, variant, modifiers).key(code, true).0;
        for layout in ["us", "il", "ru", "gr"] {
            assert_eq!(meaning(layout, "", &[CTRL], 55), Some(Shortcut::Paste), "{layout}");
            assert_eq!(meaning(layout, "", &[CTRL, ALT], 24), Some(Shortcut::Quiet), "{layout}");
        }
        assert_eq!([55, 60].map(|code| meaning("us", "dvorak", &[CTRL], code)), [None, Some(Shortcut::Paste)]);
        assert_eq!(meaning("us", "", &[], 55), None);
    }

    #[test]
    fn no_part_of_the_pause_chord_reaches_the_apps() {
        let mut keys = holding("us", "", &[CTRL, ALT]);
        assert_eq!(keys.key(9, true).0, Some(Shortcut::Pause));
        assert!([9, ALT, CTRL].into_iter().all(|code| keys.key(code, false).1.is_empty()));
    }
}
