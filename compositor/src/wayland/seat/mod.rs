//! The session's own pointer and keyboard.

mod human;
mod keyboard;
mod keymap;
mod pointer;

use std::cell::OnceCell;

use agentcomp_protocol::{ErrorKind, Result, action::Button};
use agentcomp_ui::virtual_input::VirtualInput;
use smithay::{
    delegate_cursor_shape, delegate_relative_pointer, delegate_seat,
    input::{
        Seat, SeatHandler, SeatState,
        keyboard::{KeyboardHandle, XkbConfig},
        pointer::{CursorImageStatus, PointerHandle},
    },
    reexports::wayland_server::{DisplayHandle, Resource, backend::ClientId, protocol::wl_surface::WlSurface},
    utils::SERIAL_COUNTER,
    wayland::{
        selection::{data_device::set_data_device_focus, primary_selection::set_primary_focus},
        tablet_manager::TabletSeatHandler,
    },
};

pub use self::{
    human::{Input, Layout},
    keymap::{Extras, Keymap, Press},
    pointer::{Drag, button_code},
};
use super::Compositor;

/// The agent's rate and delay. A key must mean one character however long a busy app takes over it.
const NO_REPEAT: (i32, i32) = (0, 600);

pub struct Devices {
    seat: Seat<Compositor>,
    pointer: PointerHandle<Compositor>,
    keymap: OnceCell<Option<Keymap>>,
    /// What the keymap that apps have now adds to the US one.
    extras: Extras,
    /// In session pixels. It is nowhere until it first moves, so that nothing starts out hovered.
    position: Option<(i32, i32)>,
    /// What the pointer was last told that it is over.
    under: Option<pointer::Under>,
    clicks: Vec<pointer::PastClick>,
    /// For each axis, the sum of the wheel's nudges.
    nudges: [i32; 2],
    /// In the order of pressing, each with the controller that keeps it down between steps.
    held: Vec<(Switch, Option<ClientId>)>,
    pub drag: Drag,
    visitor: human::Visitor,
    /// What the app under the pointer wants it to look like.
    pub cursor: CursorImageStatus,
    /// On the human's desktop, all input goes on to these.
    pub relay: Option<VirtualInput>,
}

/// Something that is pressed and released.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Switch {
    /// An xkb keycode.
    Key(u32),
    Button(Button),
}

impl Devices {
    pub fn new(display: &DisplayHandle, seats: &mut SeatState<Compositor>) -> Self {
        let mut seat = seats.new_wl_seat(display, "seat0");
        Self {
            pointer: seat.add_pointer(),
            seat,
            keymap: OnceCell::new(),
            extras: Extras::new(),
            position: None,
            under: None,
            clicks: vec![],
            nudges: [0; 2],
            held: vec![],
            drag: Drag::None,
            visitor: human::Visitor::default(),
            cursor: CursorImageStatus::default_named(),
            relay: None,
        }
    }

    /// It is made on first use, since to compile its keymap is a third of a session's start. That has
    /// to be before an app connects: one that binds a device late loses its first events.
    pub fn keyboard(&self) -> Result<KeyboardHandle<Compositor>> {
        let (rules, model, layout) = keymap::NAMES;
        let config = XkbConfig { rules, model, layout, variant: "", options: Some(String::new()) };
        let add = || self.seat.clone().add_keyboard(config, NO_REPEAT.1, NO_REPEAT.0).ok();
        self.seat.get_keyboard().or_else(add).ok_or_else(no_keymap)
    }

    pub fn seat(&self) -> &Seat<Compositor> {
        &self.seat
    }

    pub fn keymap(&self) -> Result<&Keymap> {
        self.keymap.get_or_init(Keymap::us).as_ref().ok_or_else(no_keymap)
    }

    pub fn is_held(&self, switch: Switch) -> bool {
        self.held.iter().any(|(held, _)| *held == switch)
    }

    /// Leaves what the current step has pressed down after it ends.
    pub fn keep_held(&mut self, controller: &ClientId) {
        for (_, keeper) in &mut self.held {
            keeper.get_or_insert(controller.clone());
        }
    }
}

fn no_keymap() -> agentcomp_protocol::Error {
    ErrorKind::Failed.error("cannot load the US keymap; install xkb-data (xkeyboard-config)")
}

impl Compositor {
    /// Presses or releases, unless it is already that way.
    pub(crate) fn set(&mut self, switch: Switch, down: bool) {
        if self.devices.is_held(switch) == down {
            return;
        }
        if down {
            self.devices.held.push((switch, None));
        } else {
            self.devices.held.retain(|(held, _)| *held != switch);
        }
        match switch {
            Switch::Key(code) => self.send_key(code, down),
            Switch::Button(button) => self.send_button(button, down),
        }
    }

    /// Releases, last first, what has the given keeper. `None` is what the current step pressed.
    pub(crate) fn release_held(&mut self, keeper: Option<&ClientId>) {
        self.devices.visitor.shelved.retain(|(_, other)| other.as_ref() != keeper);
        while let Some(&(switch, _)) = self.devices.held.iter().rfind(|(_, other)| other.as_ref() == keeper) {
            self.let_go(switch);
        }
    }

    /// Leaves nothing held, and nothing to be pressed again.
    pub(crate) fn release_all(&mut self) {
        self.shelve_held();
        self.devices.visitor.shelved.clear();
    }

    fn let_go(&mut self, switch: Switch) {
        if matches!(switch, Switch::Button(_)) {
            self.abandon_drag();
        }
        self.set(switch, false);
    }

    /// Moves both foci to where the scene now wants them.
    pub(crate) fn follow_scene(&mut self) {
        let focus = self.scene.focus().map(|placed| placed.surface.clone());
        if let Some(keyboard) = self.devices.seat.get_keyboard().filter(|keyboard| keyboard.current_focus() != focus) {
            let client = focus.as_ref().and_then(Resource::client);
            self.end_loan_unless_to(client.as_ref());
            set_data_device_focus(&self.display, &self.devices.seat, client.clone());
            set_primary_focus(&self.display, &self.devices.seat, client);
            keyboard.set_focus(self, focus.clone(), SERIAL_COUNTER.next_serial());
            self.text_inputs.set_focus(focus);
            self.repeat_human_modifiers();
        }
        self.refocus_pointer();
    }
}

impl SeatHandler for Compositor {
    type KeyboardFocus = WlSurface;
    type PointerFocus = WlSurface;
    type TouchFocus = WlSurface;

    fn seat_state(&mut self) -> &mut SeatState<Self> {
        &mut self.protocols.seats
    }

    fn cursor_image(&mut self, _: &Seat<Self>, cursor: CursorImageStatus) {
        self.devices.cursor = cursor;
    }
}

impl TabletSeatHandler for Compositor {}

delegate_cursor_shape!(Compositor);
delegate_relative_pointer!(Compositor);
delegate_seat!(Compositor);
