//! The seat's other source. The human has their own place, keymap, modifiers and repeat, and the
//! agent gets its own back before it acts.

use std::rc::Rc;

use agentcomp_protocol::{Result, bail};
use agentcomp_ui::virtual_input::now;
use smithay::{
    backend::input::KeyState,
    input::{
        keyboard::{KeyboardTarget, ModifiersState, SerializedMods},
        pointer::AxisFrame,
    },
    reexports::wayland_server::backend::ClientId,
    utils::{Logical, Point, SERIAL_COUNTER},
};

use super::{Devices, NO_REPEAT, Switch};
use crate::wayland::Compositor;

#[derive(PartialEq)]
pub struct Layout {
    pub keymap: String,
    /// Keys a second, and milliseconds before the first.
    pub repeat: (i32, i32),
}

pub enum Input {
    /// `None` is off the output.
    Point(Option<Point<f64, Logical>>),
    /// A code of `linux/input-event-codes.h`.
    Button(u32, bool),
    Wheel(AxisFrame),
    /// Takes the keyboard.
    Layout(Rc<Layout>),
    /// Counts only while the human has the keyboard.
    Modifiers(SerializedMods),
    /// An xkb keycode.
    Key {
        code: u32,
        down: bool,
        is_modifier: bool,
    },
}

#[derive(Default)]
pub(super) struct Visitor {
    /// Where their pointer is, while they have it.
    pub place: Option<Option<Point<f64, Logical>>>,
    /// Their layout, while they have the keyboard.
    layout: Option<Rc<Layout>>,
    modifiers: SerializedMods,
    /// Each with whether it is a modifier.
    keys: Vec<(u32, bool)>,
    buttons: Vec<u32>,
    /// What the agent held when it had to give way, each with its keeper.
    pub shelved: Vec<(Switch, Option<ClientId>)>,
}

impl Devices {
    /// Whether the human is inside a click, a drag or a key press. A modifier alone holds nobody up.
    pub fn human_holds(&self) -> bool {
        !self.visitor.buttons.is_empty() || self.visitor.keys.iter().any(|(_, is_modifier)| !is_modifier)
    }

    pub fn agent_holds(&self) -> bool {
        !self.held.is_empty()
    }
}

impl Compositor {
    pub(crate) fn take_human_input(&mut self, input: Input) {
        let visitor = &mut self.devices.visitor;
        match input {
            Input::Point(None) if visitor.place.is_none() => {}
            Input::Point(place) => {
                visitor.place = Some(place);
                self.follow_pointer();
            }
            Input::Button(code, down) if visitor.buttons.contains(&code) != down => {
                visitor.buttons.retain(|&other| other != code);
                visitor.buttons.extend(down.then_some(code));
                self.send_button_code(code, down);
            }
            Input::Wheel(frame) => self.send_axis(AxisFrame { time: now(), ..frame }),
            Input::Layout(layout) if visitor.layout.as_ref() != Some(&layout) => {
                let Ok(keyboard) = self.devices.keyboard() else { return };
                let _ = keyboard.set_keymap_from_string(self, layout.keymap.clone());
                keyboard.change_repeat_info(layout.repeat.0, layout.repeat.1);
                self.devices.visitor.layout = Some(layout);
                self.send_modifiers(SerializedMods::default());
            }
            Input::Modifiers(modifiers) if visitor.layout.is_some() && visitor.modifiers != modifiers => {
                self.send_modifiers(modifiers);
            }
            Input::Key { code, down, is_modifier } if visitor.keys.iter().any(|key| key.0 == code) != down => {
                visitor.keys.retain(|key| key.0 != code);
                visitor.keys.extend(down.then_some((code, is_modifier)));
                let state = if down { KeyState::Pressed } else { KeyState::Released };
                let Ok(keyboard) = self.devices.keyboard() else { return };
                // Smithay's own state is left alone: the host says what the modifiers are.
                keyboard.input_forward(self, code.into(), state, SERIAL_COUNTER.next_serial(), now(), false);
            }
            _ => {}
        }
    }

    fn send_modifiers(&mut self, serialized: SerializedMods) {
        self.devices.visitor.modifiers = serialized;
        if let Some(focus) = self.devices.seat.get_keyboard().and_then(|keyboard| keyboard.current_focus()) {
            let modifiers = ModifiersState { serialized, ..ModifiersState::default() };
            focus.modifiers(&self.devices.seat.clone(), self, modifiers, SERIAL_COUNTER.next_serial());
        }
    }

    /// A surface that has just got the focus was told Smithay's modifiers.
    pub(super) fn repeat_human_modifiers(&mut self) {
        if self.devices.visitor.layout.is_some() {
            self.send_modifiers(self.devices.visitor.modifiers);
        }
    }

    pub(crate) fn release_human(&mut self) {
        while let Some(&(code, is_modifier)) = self.devices.visitor.keys.last() {
            self.take_human_input(Input::Key { code, down: false, is_modifier });
        }
        while let Some(&code) = self.devices.visitor.buttons.last() {
            self.abandon_drag();
            self.take_human_input(Input::Button(code, false));
        }
    }

    /// Releases all that agents hold, and remembers it.
    pub(crate) fn shelve_held(&mut self) {
        let held = self.devices.held.clone();
        held.iter().rev().for_each(|&(switch, _)| self.let_go(switch));
        self.devices.visitor.shelved.extend(held);
    }

    pub(crate) fn restore_keymap(&mut self) -> Result<()> {
        if self.devices.visitor.layout.take().is_some() {
            self.devices.keyboard()?.change_repeat_info(NO_REPEAT.0, NO_REPEAT.1);
            self.repeat_keymap()?;
            self.send_modifiers(SerializedMods::default());
        }
        Ok(())
    }

    /// Keys that were shelved go down again. A button does not, since that would be another click.
    pub(crate) fn return_to_agent(&mut self, controller: &ClientId) -> Result<()> {
        self.end_loan();
        self.release_human();
        self.restore_keymap()?;
        if self.devices.visitor.place.take().is_some() {
            self.follow_pointer();
        }
        let is_its = |keeper: &Option<ClientId>| keeper.as_ref().is_none_or(|keeper| keeper == controller);
        let shelved: Vec<_> = self.devices.visitor.shelved.extract_if(.., |(_, keeper)| is_its(keeper)).collect();
        if shelved.iter().any(|(switch, _)| matches!(switch, Switch::Button(_))) {
            bail!(
                Held,
                "the button that was held was released for the human; look, and begin that click or drag again"
            );
        }
        for (switch, keeper) in shelved {
            self.set(switch, true);
            self.devices.held.iter_mut().filter(|held| held.0 == switch).for_each(|held| held.1.clone_from(&keeper));
        }
        Ok(())
    }
}
