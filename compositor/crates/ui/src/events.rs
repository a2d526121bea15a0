//! What the display, our host, tells us, turned into plain data.

use std::{
    fs::File,
    io::Write,
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, AtomicU32, Ordering::Relaxed},
    },
    thread,
};

use agentcomp_protocol::Rect;
use smithay::{
    backend::input::{Axis, AxisSource},
    input::{
        keyboard::{SerializedMods, xkb},
        pointer::AxisFrame,
    },
    utils::Transform,
};
use wayland_client::{
    Connection, Dispatch, Proxy, QueueHandle, WEnum, event_created_child,
    protocol::{
        wl_buffer, wl_callback, wl_compositor, wl_data_device, wl_data_device_manager, wl_data_offer, wl_data_source,
        wl_keyboard, wl_output, wl_pointer, wl_region, wl_registry, wl_seat, wl_shm, wl_shm_pool, wl_subcompositor,
        wl_subsurface,
        wl_surface::{self, WlSurface},
    },
};
use wayland_protocols::{
    wp::{
        cursor_shape::v1::client::{wp_cursor_shape_device_v1, wp_cursor_shape_manager_v1},
        fractional_scale::v1::client::{wp_fractional_scale_manager_v1, wp_fractional_scale_v1},
        viewporter::client::{wp_viewport, wp_viewporter},
    },
    xdg::{
        decoration::zv1::client::{zxdg_decoration_manager_v1, zxdg_toplevel_decoration_v1},
        shell::client::{xdg_surface, xdg_toplevel, xdg_wm_base},
    },
};
use wayland_protocols_wlr::layer_shell::v1::client::{zwlr_layer_shell_v1, zwlr_layer_surface_v1};

use super::transfer::Transfer;

pub const LEFT_BUTTON: u32 = 0x110;

pub enum Event {
    Entered(WlSurface, (f64, f64)),
    Moved((f64, f64)),
    Left,
    Button(u32, bool),
    Wheel(AxisFrame),
    Keymap(String),
    Repeat(i32, i32),
    Modifiers(SerializedMods),
    /// An xkb keycode.
    Key(u32, bool),
    Unfocused,
}

#[derive(Default)]
pub struct Heard {
    pub events: Vec<Event>,
    /// How many syncs have been answered, and asked for.
    pub syncs: u32,
    syncs_asked: u32,
    /// The name, the interface and the version of each.
    globals: Vec<(u32, String, u32)>,
    pub outputs: Vec<Output>,
    pub seat: Option<wl_seat::WlSeat>,
    pub pointer: Option<wl_pointer::WlPointer>,
    keyboard: Option<wl_keyboard::WlKeyboard>,
    /// The serials of the pointer's last entry, and of the last key or button.
    pub entry: u32,
    pub press: u32,
    wheel: Option<AxisFrame>,
    /// The host's clipboard, and how many times we have been told of it.
    pub offer: Option<wl_data_offer::WlDataOffer>,
    pub offers: u64,
}

pub struct Output {
    name: u32,
    pub proxy: wl_output::WlOutput,
    pub make: String,
    pub scale: i32,
    pub size: (i32, i32),
    pub transform: Transform,
    /// Its logical box among the others, for a client that has asked.
    pub area: Rect,
}

/// What the host has said about one surface.
#[derive(Default)]
pub struct Told {
    /// `None` until it may be drawn. A side of 0 is ours to choose.
    pub size: Option<(i32, i32)>,
    proposed: (i32, i32),
    /// Whether the host waits for a commit.
    pub unanswered: bool,
    pub active: bool,
    pub closed: bool,
    pub scale: Option<f64>,
    pub outputs: Vec<wl_output::WlOutput>,
}

pub type About = Arc<Mutex<Told>>;

/// The state for the text of a keymap.
pub fn compile(keymap: &str) -> Option<xkb::State> {
    let context = xkb::Context::new(xkb::CONTEXT_NO_DEFAULT_INCLUDES);
    Some(xkb::State::new(&xkb::Keymap::new_from_string(
        &context,
        keymap.into(),
        xkb::KEYMAP_FORMAT_TEXT_V1,
        xkb::COMPILE_NO_FLAGS,
    )?))
}

fn tell(about: &About, change: impl FnOnce(&mut Told)) {
    if let Ok(mut told) = about.lock() {
        change(&mut told);
    }
}

impl Heard {
    pub fn bind<I: Proxy + 'static>(
        &self,
        registry: &wl_registry::WlRegistry,
        queue: &QueueHandle<Self>,
        most: u32,
    ) -> Option<I>
    where
        Self: Dispatch<I, ()>,
    {
        let (name, _, version) = self.globals.iter().find(|(_, interface, _)| interface == I::interface().name)?;
        Some(registry.bind(*name, most.min(*version), queue, ()))
    }

    pub fn sync(&mut self, connection: &Connection, queue: &QueueHandle<Self>) -> u32 {
        connection.display().sync(queue, ());
        self.syncs_asked += 1;
        self.syncs_asked
    }

    fn turn(&mut self, axis: WEnum<wl_pointer::Axis>, change: impl FnOnce(AxisFrame, Axis) -> AxisFrame) {
        let axis =
            if axis == WEnum::Value(wl_pointer::Axis::VerticalScroll) { Axis::Vertical } else { Axis::Horizontal };
        self.wheel = Some(change(self.wheel.unwrap_or(AxisFrame::new(0)), axis));
    }
}

/// Handles some of an interface's events.
macro_rules! hear {
    ($module:ident::$interface:ident, $data:ty, |$heard:pat_param, $proxy:pat_param, $given:pat_param, $queue:pat_param| { $($arms:tt)* } $($rest:tt)*) => {
        impl Dispatch<$module::$interface, $data> for Heard {
            fn event($heard: &mut Self, $proxy: &$module::$interface, event: $module::Event, $given: &$data, _: &Connection, $queue: &QueueHandle<Self>) {
                use $module::Event as Said;
                match event {
                    $($arms)*
                    _ => {}
                }
            }
            $($rest)*
        }
    };
}
pub(crate) use hear;

hear!(wl_registry::WlRegistry, (), |heard, registry, _, queue| {
    Said::Global { name, interface, version } => match &interface[..] {
        "wl_output" => {
            let proxy = registry.bind(name, version.min(2), queue, ());
            heard.outputs.push(Output { name, proxy, make: String::new(), scale: 1, size: (0, 0), transform: Transform::Normal, area: Rect::default() });
        }
        "wl_seat" if heard.seat.is_none() => heard.seat = Some(registry.bind(name, version.min(8), queue, ())),
        _ => heard.globals.push((name, interface, version)),
    },
    Said::GlobalRemove { name } => heard.outputs.retain(|output| output.name != name),
});

impl Dispatch<wl_output::WlOutput, ()> for Heard {
    fn event(
        heard: &mut Self,
        proxy: &wl_output::WlOutput,
        event: wl_output::Event,
        (): &(),
        _: &Connection,
        _: &QueueHandle<Self>,
    ) {
        let Some(output) = heard.outputs.iter_mut().find(|output| output.proxy == *proxy) else { return };
        match event {
            wl_output::Event::Geometry { make, transform, .. } => {
                let transform =
                    smithay::reexports::wayland_server::protocol::wl_output::Transform::try_from(u32::from(transform));
                (output.make, output.transform) = (make, transform.map_or(Transform::Normal, Into::into));
            }
            wl_output::Event::Mode { width, height, .. } => output.size = (width, height),
            wl_output::Event::Scale { factor } => output.scale = factor.max(1),
            _ => {}
        }
    }
}

hear!(wl_seat::WlSeat, (), |heard, seat, _, queue| {
    Said::Capabilities { capabilities: WEnum::Value(has) } => {
        if !has.contains(wl_seat::Capability::Pointer) {
            heard.events.extend(heard.pointer.take().map(|pointer| pointer.release()).map(|()| Event::Left));
        } else if heard.pointer.is_none() {
            heard.pointer = Some(seat.get_pointer(queue, ()));
        }
        if !has.contains(wl_seat::Capability::Keyboard) {
            heard.events.extend(heard.keyboard.take().map(|keyboard| keyboard.release()).map(|()| Event::Unfocused));
        } else if heard.keyboard.is_none() {
            heard.keyboard = Some(seat.get_keyboard(queue, ()));
        }
    }
});

hear!(wl_pointer::WlPointer, (), |heard, _, _, _| {
    Said::Enter { serial, surface, surface_x, surface_y } => {
        heard.entry = serial;
        heard.events.push(Event::Entered(surface, (surface_x, surface_y)));
    }
    Said::Motion { surface_x, surface_y, .. } => heard.events.push(Event::Moved((surface_x, surface_y))),
    Said::Leave { .. } => heard.events.push(Event::Left),
    Said::Button { serial, button, state, .. } => {
        heard.press = serial;
        heard.events.push(Event::Button(button, state == WEnum::Value(wl_pointer::ButtonState::Pressed)));
    }
    Said::Axis { axis, value, .. } => heard.turn(axis, |frame, axis| frame.value(axis, value)),
    Said::AxisDiscrete { axis, discrete } => heard.turn(axis, |frame, axis| frame.v120(axis, discrete.saturating_mul(120))),
    Said::AxisValue120 { axis, value120 } => heard.turn(axis, |frame, axis| frame.v120(axis, value120)),
    Said::AxisStop { axis, .. } => heard.turn(axis, AxisFrame::stop),
    Said::AxisSource { axis_source } => {
        let source = match axis_source {
            WEnum::Value(wl_pointer::AxisSource::Finger) => AxisSource::Finger,
            WEnum::Value(wl_pointer::AxisSource::Continuous) => AxisSource::Continuous,
            _ => AxisSource::Wheel,
        };
        heard.wheel = Some(heard.wheel.unwrap_or(AxisFrame::new(0)).source(source));
    }
    Said::Frame => heard.events.extend(heard.wheel.take().map(Event::Wheel)),
});

hear!(wl_keyboard::WlKeyboard, (), |heard, _, _, _| {
    Said::Keymap { fd, .. } => {
        let text = agentcomp_protocol::wire::bulk::read_text(fd, 16 << 20);
        heard.events.extend(text.map(|text| Event::Keymap(text.split('\0').next().unwrap_or_default().into())));
    }
    Said::RepeatInfo { rate, delay } => heard.events.push(Event::Repeat(rate, delay)),
    Said::Leave { .. } => heard.events.push(Event::Unfocused),
    Said::Key { serial, key, state, .. } => {
        heard.press = serial;
        heard.events.push(Event::Key(key.saturating_add(8), state == WEnum::Value(wl_keyboard::KeyState::Pressed)));
    }
    Said::Modifiers { mods_depressed: depressed, mods_latched: latched, mods_locked: locked, group, .. } => {
        heard.events.push(Event::Modifiers(SerializedMods { depressed, latched, locked, layout_effective: group }));
    }
});

hear!(wl_callback::WlCallback, (), |heard, _, _, _| { Said::Done { .. } => heard.syncs += 1, });
// The count of frames that the host has yet to show.
hear!(wl_callback::WlCallback, Arc<AtomicU32>, |_, _, unshown, _| { Said::Done { .. } => unshown.store(0, Relaxed), });
// Whether the host is reading it.
hear!(wl_buffer::WlBuffer, Arc<AtomicBool>, |_, _, busy, _| { Said::Release => busy.store(false, Relaxed), });
hear!(xdg_wm_base::XdgWmBase, (), |_, shell, _, _| { Said::Ping { serial } => shell.pong(serial), });

hear!(wl_surface::WlSurface, About, |_, _, about, _| {
    Said::Enter { output } => tell(about, |told| told.outputs.push(output)),
    Said::Leave { output } => tell(about, |told| told.outputs.retain(|other| *other != output)),
});

hear!(wp_fractional_scale_v1::WpFractionalScaleV1, About, |_, _, about, _| {
    Said::PreferredScale { scale } => tell(about, |told| told.scale = Some(f64::from(scale) / 120.0)),
});

hear!(xdg_toplevel::XdgToplevel, About, |_, _, about, _| {
    Said::Configure { width, height, states } => tell(about, |told| {
        told.proposed = (width, height);
        told.active = states.chunks_exact(4).any(|state| state == u32::from(xdg_toplevel::State::Activated).to_ne_bytes());
    }),
    Said::Close => tell(about, |told| told.closed = true),
});

hear!(xdg_surface::XdgSurface, About, |_, surface, about, _| {
    Said::Configure { serial } => {
        surface.ack_configure(serial);
        tell(about, |told| (told.size, told.unanswered) = (Some(told.proposed), true));
    }
});

hear!(zwlr_layer_surface_v1::ZwlrLayerSurfaceV1, About, |_, surface, about, _| {
    Said::Configure { serial, .. } => {
        surface.ack_configure(serial);
        tell(about, |told| (told.size, told.unanswered) = (Some((0, 0)), true));
    }
    Said::Closed => tell(about, |told| told.closed = true),
});

/// The types of an offer.
pub type Types = Mutex<Vec<String>>;

hear!(wl_data_device::WlDataDevice, (), |heard, _, _, _| {
    Said::Selection { id } => {
        heard.offers += 1;
        std::mem::replace(&mut heard.offer, id).inspect(|old| old.destroy());
    }
    // Nothing can be dropped on us.
    Said::Enter { id: Some(offer), .. } => offer.destroy(),
} event_created_child!(Heard, wl_data_device::WlDataDevice, [
    wl_data_device::EVT_DATA_OFFER_OPCODE => (wl_data_offer::WlDataOffer, Types::default())
]););

hear!(wl_data_offer::WlDataOffer, Types, |_, _, types, _| {
    Said::Offer { mime_type } => types.lock().into_iter().zip([mime_type]).for_each(|(mut types, kind)| types.push(kind)),
});

hear!(wl_data_source::WlDataSource, Vec<(String, Transfer)>, |_, source, copies, _| {
    Said::Send { mime_type, fd } => {
        if let Some((_, copy)) = copies.iter().find(|(kind, _)| *kind == mime_type).cloned() {
            let _ = rustix::fs::fcntl_setfl(&fd, rustix::fs::OFlags::empty());
            let _ = thread::Builder::new().spawn(move || File::from(fd).write_all(copy.wait().as_deref().unwrap_or_default()));
        }
    }
    Said::Cancelled => source.destroy(),
});

macro_rules! overhear {
    ($($interface:ty),+ $(,)?) => { $(wayland_client::delegate_noop!(Heard: ignore $interface);)+ };
}
pub(crate) use overhear;

overhear!(
    wl_buffer::WlBuffer,
    wl_compositor::WlCompositor,
    wl_data_device_manager::WlDataDeviceManager,
    wl_region::WlRegion,
    wl_shm::WlShm,
    wl_shm_pool::WlShmPool,
    wl_subcompositor::WlSubcompositor,
    wl_subsurface::WlSubsurface,
    wp_cursor_shape_device_v1::WpCursorShapeDeviceV1,
    wp_cursor_shape_manager_v1::WpCursorShapeManagerV1,
    wp_fractional_scale_manager_v1::WpFractionalScaleManagerV1,
    wp_viewport::WpViewport,
    wp_viewporter::WpViewporter,
    zwlr_layer_shell_v1::ZwlrLayerShellV1,
    zxdg_decoration_manager_v1::ZxdgDecorationManagerV1,
    zxdg_toplevel_decoration_v1::ZxdgToplevelDecorationV1,
);
