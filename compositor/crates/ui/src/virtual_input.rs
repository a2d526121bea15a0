//! The virtual pointer and keyboard. They exist only while a drive does, or is asked for.

use std::os::fd::AsFd;

use agentcomp_protocol::{ErrorKind, Result, Size, wire::bulk};
use smithay::{
    input::keyboard::SerializedMods,
    utils::{Clock, Monotonic},
};
use wayland_client::protocol::{
    wl_keyboard::KeymapFormat,
    wl_pointer::{Axis, AxisSource, ButtonState},
};
use wayland_protocols_misc::zwp_virtual_keyboard_v1::client::{
    zwp_virtual_keyboard_manager_v1::ZwpVirtualKeyboardManagerV1, zwp_virtual_keyboard_v1::ZwpVirtualKeyboardV1,
};
use wayland_protocols_wlr::virtual_pointer::v1::client::{
    zwlr_virtual_pointer_manager_v1::ZwlrVirtualPointerManagerV1, zwlr_virtual_pointer_v1::ZwlrVirtualPointerV1,
};

use super::{
    events::{Heard, overhear},
    link::Link,
};

overhear!(ZwlrVirtualPointerManagerV1, ZwlrVirtualPointerV1, ZwpVirtualKeyboardManagerV1, ZwpVirtualKeyboardV1);

/// The time that an input event carries.
pub fn now() -> u32 {
    Clock::<Monotonic>::new().now().as_millis()
}

pub struct InputManagers(ZwlrVirtualPointerManagerV1, ZwpVirtualKeyboardManagerV1);

pub struct VirtualInput {
    pointer: ZwlrVirtualPointerV1,
    keyboard: ZwpVirtualKeyboardV1,
    modifiers: SerializedMods,
}

impl InputManagers {
    pub fn bind(link: &Link) -> Result<Self> {
        Ok(Self(link.needed(1..=1)?, link.needed(1..=1)?))
    }

    /// They need a keymap before any key.
    pub fn devices(&self, link: &Link) -> Result<VirtualInput> {
        let seat = link.heard.seat.as_ref().ok_or_else(|| ErrorKind::Failed.error("the desktop has no wl_seat"))?;
        Ok(VirtualInput {
            pointer: self.0.create_virtual_pointer(Some(seat), &link.handle, ()),
            keyboard: self.1.create_virtual_keyboard(seat, &link.handle, ()),
            modifiers: SerializedMods::default(),
        })
    }
}

impl VirtualInput {
    pub fn set_keymap(&self, text: &str) -> Result<()> {
        let bytes = [text.as_bytes(), b"\0"].concat();
        self.keyboard.keymap(KeymapFormat::XkbV1.into(), bulk::write(&bytes)?.as_fd(), bytes.len() as u32);
        Ok(())
    }

    /// Takes an xkb keycode, and the modifiers that follow from it.
    pub fn key(&mut self, code: u32, down: bool, modifiers: SerializedMods) {
        self.keyboard.key(now(), code.saturating_sub(8), down.into());
        if std::mem::replace(&mut self.modifiers, modifiers) != modifiers {
            self.keyboard.modifiers(modifiers.depressed, modifiers.latched, modifiers.locked, 0);
        }
    }

    /// It aims at a quarter into the pixel, which is that pixel whether an app rounds or truncates.
    pub fn point(&self, (x, y): (i32, i32), all: Size) {
        self.pointer.motion_absolute(
            now(),
            4 * x.max(0) as u32 + 1,
            4 * y.max(0) as u32 + 1,
            4 * all.width,
            4 * all.height,
        );
        self.pointer.frame();
    }

    pub fn button(&self, code: u32, down: bool) {
        self.pointer.button(now(), code, if down { ButtonState::Pressed } else { ButtonState::Released });
        self.pointer.frame();
    }

    pub fn turn(&self, is_vertical: bool, distance: f64, notches: i32) {
        let axis = if is_vertical { Axis::VerticalScroll } else { Axis::HorizontalScroll };
        self.pointer.axis_discrete(now(), axis, distance, notches);
        self.pointer.axis_source(AxisSource::Wheel);
        self.pointer.frame();
    }
}

impl Drop for VirtualInput {
    fn drop(&mut self) {
        self.pointer.destroy();
        self.keyboard.destroy();
    }
}
