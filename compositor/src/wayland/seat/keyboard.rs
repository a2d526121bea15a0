//! Keyboard events.

use agentcomp_protocol::{Error, Result};
use agentcomp_ui::virtual_input::now;
use smithay::{backend::input::KeyState, input::keyboard::FilterResult, utils::SERIAL_COUNTER};

use super::{
    Devices, Extras, Press, Switch,
    keymap::{CAPS_LOCK, SHIFT},
};
use crate::wayland::Compositor;

const CONTROLS: [u32; 2] = [37, 105];
const ALTS: [u32; 3] = [64, 108, 204];
const ESCAPE_AND_Q: [u32; 2] = [9, 24];

impl Devices {
    /// Whether these keys, with those that are held, are Ctrl+Alt+Esc or Ctrl+Alt+Q on the human's desktop.
    pub fn is_the_humans(&self, keys: &[Switch]) -> bool {
        let has = |codes: &[u32]| {
            codes.iter().map(|&code| Switch::Key(code)).any(|key| keys.contains(&key) || self.is_held(key))
        };
        self.relay.is_some() && has(&CONTROLS) && has(&ALTS) && has(&ESCAPE_AND_Q)
    }
}

impl Compositor {
    pub(super) fn send_key(&mut self, code: u32, down: bool) {
        let state = if down { KeyState::Pressed } else { KeyState::Released };
        let Ok(keyboard) = self.devices.keyboard() else { return };
        keyboard.input::<(), _>(self, code.into(), state, SERIAL_COUNTER.next_serial(), now(), |_, _, _| {
            FilterResult::Forward
        });
        let is_withheld = down && self.devices.is_the_humans(&[]);
        if let Some(input) = self.devices.relay.as_mut().filter(|_| !is_withheld) {
            input.key(code, down, keyboard.modifier_state().serialized);
        }
    }

    /// Gives apps the US keymap with these changes, unless they have it.
    pub(crate) fn use_extras(&mut self, extras: &Extras) -> Result<()> {
        if self.devices.extras != *extras {
            self.send_keymap(extras)?;
            self.devices.extras.clone_from(extras);
        }
        Ok(())
    }

    pub(crate) fn repeat_keymap(&mut self) -> Result<()> {
        self.send_keymap(&self.devices.extras.clone())
    }

    pub(super) fn send_keymap(&mut self, extras: &Extras) -> Result<()> {
        let text = self.devices.keymap()?.text_with(extras);
        self.devices.relay.iter().try_for_each(|input| input.set_keymap(&text))?;
        self.devices.keyboard()?.set_keymap_from_string(self, text).map_err(Error::cannot("change the keymap"))
    }

    /// Presses and releases each key, with Shift down for just those that need it.
    pub(crate) fn tap_keys(&mut self, presses: &[Press]) {
        let shift_was_held = self.devices.is_held(Switch::Key(SHIFT));
        let is_locked = self.devices.keyboard().is_ok_and(|keyboard| keyboard.modifier_state().caps_lock);
        let caps_lock = is_locked.then_some(Press { code: CAPS_LOCK, shift: false });
        for press in caps_lock.iter().chain(presses) {
            self.set(Switch::Key(SHIFT), press.shift || shift_was_held);
            self.set(Switch::Key(press.code), true);
            self.set(Switch::Key(press.code), false);
        }
        self.set(Switch::Key(SHIFT), shift_was_held);
    }
}
