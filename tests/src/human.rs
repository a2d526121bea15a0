//! A pointer and a keyboard on a wlroots compositor, which stand for the human.

use std::{
    cell::RefCell,
    os::{fd::AsFd, unix::net::UnixStream},
    time::Instant,
};

use agentcomp_protocol::wire::bulk;
use wayland_client::{
    Connection, Dispatch, EventQueue, QueueHandle, delegate_noop,
    globals::{GlobalListContents, registry_queue_init},
    protocol::{
        wl_pointer::{Axis, AxisSource, ButtonState},
        wl_registry::{self, WlRegistry},
        wl_seat::WlSeat,
    },
};
use wayland_protocols_misc::zwp_virtual_keyboard_v1::client::{
    zwp_virtual_keyboard_manager_v1::ZwpVirtualKeyboardManagerV1, zwp_virtual_keyboard_v1::ZwpVirtualKeyboardV1,
};
use wayland_protocols_wlr::virtual_pointer::v1::client::{
    zwlr_virtual_pointer_manager_v1::ZwlrVirtualPointerManagerV1, zwlr_virtual_pointer_v1::ZwlrVirtualPointerV1,
};
use xkbcommon::xkb;

/// The devices exist for as long as this does. Each call returns once the compositor has dealt with it.
pub struct Human {
    queue: RefCell<EventQueue<Deaf>>,
    pointer: ZwlrVirtualPointerV1,
    keyboard: ZwpVirtualKeyboardV1,
    state: RefCell<xkb::State>,
    /// Keys are named by what they are on this keymap, whichever is in use.
    us: xkb::Keymap,
    /// The logical size of all outputs together.
    extent: (u32, u32),
    start: Instant,
}

struct Deaf;

fn keymap(layout: &str, options: &str) -> xkb::Keymap {
    let context = xkb::Context::new(xkb::CONTEXT_NO_ENVIRONMENT_NAMES);
    xkb::Keymap::new_from_names(&context, "evdev", "pc105", layout, "", Some(options.into()), 0).unwrap()
}

impl Human {
    pub fn new(socket: UnixStream, extent: (u32, u32)) -> Self {
        let (globals, queue) = registry_queue_init::<Deaf>(&Connection::from_socket(socket).unwrap()).unwrap();
        let (handle, us) = (queue.handle(), keymap("us", ""));
        let pointers: ZwlrVirtualPointerManagerV1 = globals.bind(&handle, 1..=1, ()).unwrap();
        let keyboards: ZwpVirtualKeyboardManagerV1 = globals.bind(&handle, 1..=1, ()).unwrap();
        let human = Self {
            pointer: pointers.create_virtual_pointer(None, &handle, ()),
            keyboard: keyboards.create_virtual_keyboard(&globals.bind(&handle, 1..=1, ()).unwrap(), &handle, ()),
            queue: queue.into(),
            state: xkb::State::new(&us).into(),
            start: Instant::now(),
            us,
            extent,
        };
        human.use_layout("us");
        human
    }

    fn sync(&self) {
        self.queue.borrow_mut().roundtrip(&mut Deaf).unwrap();
    }

    fn time(&self) -> u32 {
        self.start.elapsed().as_millis() as u32
    }

    /// Scroll Lock goes through several layouts, such as `us,il`.
    pub fn use_layout(&self, layout: &str) {
        let keymap = keymap(layout, "grp:sclk_toggle");
        let text = keymap.get_as_string(xkb::KEYMAP_FORMAT_TEXT_V1) + "\0";
        self.keyboard.keymap(1, bulk::write(text.as_bytes()).unwrap().as_fd(), text.len() as u32);
        self.state.replace(xkb::State::new(&keymap));
        self.sync();
    }

    pub fn key(&self, name: &str, down: bool) {
        let symbol = name.parse::<agentcomp_protocol::keys::Chord>().unwrap().0[0];
        let code = (9..=255u32).find(|&code| self.us.key_get_syms_by_level(code.into(), 0, 0) == [symbol]).unwrap();
        self.keyboard.key(self.time(), code - 8, down.into());
        let mut state = self.state.borrow_mut();
        if state.update_key(code.into(), if down { xkb::KeyDirection::Down } else { xkb::KeyDirection::Up }) != 0 {
            let [depressed, latched, locked] =
                [xkb::STATE_MODS_DEPRESSED, xkb::STATE_MODS_LATCHED, xkb::STATE_MODS_LOCKED]
                    .map(|part| state.serialize_mods(part));
            self.keyboard.modifiers(depressed, latched, locked, state.serialize_layout(xkb::STATE_LAYOUT_EFFECTIVE));
        }
        self.sync();
    }

    /// Chords, with spaces between them.
    pub fn press(&self, chords: &str) {
        for chord in chords.split(' ') {
            chord.split('+').for_each(|name| self.key(name, true));
            chord.split('+').rev().for_each(|name| self.key(name, false));
        }
    }

    pub fn point(&self, (x, y): (usize, usize)) {
        self.pointer.motion_absolute(self.time(), x as u32, y as u32, self.extent.0, self.extent.1);
        self.frame();
    }

    /// The left one.
    pub fn button(&self, down: bool) {
        self.pointer.button(self.time(), 0x110, if down { ButtonState::Pressed } else { ButtonState::Released });
        self.frame();
    }

    pub fn click(&self, point: (usize, usize)) {
        self.point(point);
        self.button(true);
        self.button(false);
    }

    pub fn scroll_down(&self) {
        self.pointer.axis_source(AxisSource::Wheel);
        self.pointer.axis_discrete(self.time(), Axis::VerticalScroll, 15.0, 1);
        self.frame();
    }

    fn frame(&self) {
        self.pointer.frame();
        self.sync();
    }
}

impl Dispatch<WlRegistry, GlobalListContents> for Deaf {
    fn event(
        _: &mut Self,
        _: &WlRegistry,
        _: wl_registry::Event,
        _: &GlobalListContents,
        _: &Connection,
        _: &QueueHandle<Self>,
    ) {
    }
}

delegate_noop!(Deaf: ignore WlSeat);
delegate_noop!(Deaf: ZwlrVirtualPointerManagerV1);
delegate_noop!(Deaf: ZwlrVirtualPointerV1);
delegate_noop!(Deaf: ZwpVirtualKeyboardManagerV1);
delegate_noop!(Deaf: ZwpVirtualKeyboardV1);
