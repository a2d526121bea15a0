//! Keyboard events.

use agentcomp_protocol::{Error, Result};
use smithay::{backend::input::KeyState, input::keyboard::FilterResult, utils::SERIAL_COUNTER};

use super::{
    Extras, Press, Switch,
    keymap::{CAPS_LOCK, SHIFT},
    now,
};
use crate::Desktop;

impl Desktop {
    pub(super) fn send_key(&mut self, code: u32, down: bool) {
        let state = if down { KeyState::Pressed } else { KeyState::Released };
        let keyboard = self.devices.keyboard.clone();
        keyboard.input::<(), _>(self, code.into(), state, SERIAL_COUNTER.next_serial(), now(), |_, _, _| {
            FilterResult::Forward
        });
    }

    /// Gives apps the US keymap with these changes, unless they have it.
    pub(crate) fn use_extras(&mut self, extras: &Extras) -> Result<()> {
        if self.devices.extras != *extras {
            self.send_keymap(extras)?;
            self.devices.extras.clone_from(extras);
        }
        Ok(())
    }

    pub(super) fn send_keymap(&mut self, extras: &Extras) -> Result<()> {
        let text = self.devices.keymap()?.text_with(extras);
        self.devices.keyboard.clone().set_keymap_from_string(self, text).map_err(Error::cannot("change the keymap"))
    }

    /// Presses and releases each key, with Shift down for just those that need it.
    pub(crate) fn tap_keys(&mut self, presses: &[Press]) {
        let shift_was_held = self.devices.is_held(Switch::Key(SHIFT));
        let caps_lock =
            self.devices.keyboard.modifier_state().caps_lock.then_some(Press { code: CAPS_LOCK, shift: false });
        for press in caps_lock.iter().chain(presses) {
            self.set(Switch::Key(SHIFT), press.shift || shift_was_held);
            self.set(Switch::Key(press.code), true);
            self.set(Switch::Key(press.code), false);
        }
        self.set(Switch::Key(SHIFT), shift_was_held);
    }
}
