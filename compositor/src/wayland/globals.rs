//! The one table of what apps see. Nothing in it injects input, captures the screen, lists
//! windows, reads the clipboard without the focus or reaches a GPU.
//!
//! The control protocol is served by another display, so it cannot leak in here.

use smithay::{
    input::SeatState,
    reexports::{
        wayland_protocols::{
            wp::text_input::zv3::server::zwp_text_input_manager_v3::ZwpTextInputManagerV3,
            xdg::shell::server::xdg_toplevel::WmCapabilities,
        },
        wayland_protocols_misc::server_decoration::server::org_kde_kwin_server_decoration_manager::Mode,
        wayland_server::DisplayHandle,
    },
    wayland::{
        compositor::CompositorState,
        cursor_shape::CursorShapeManagerState,
        fractional_scale::FractionalScaleManagerState,
        output::OutputManagerState,
        relative_pointer::RelativePointerManagerState,
        selection::{data_device::DataDeviceState, primary_selection::PrimarySelectionState},
        shell::{
            kde::decoration::KdeDecorationState,
            wlr_layer::WlrLayerShellState,
            xdg::{XdgShellState, decoration::XdgDecorationState, dialog::XdgDialogState},
        },
        shm::ShmState,
        viewporter::ViewporterState,
    },
};
use wayland_protocols_plasma::text_input::v2::server::zwp_text_input_manager_v2::ZwpTextInputManagerV2;

use super::{Compositor, handlers::qt_text_input::manager::QtTextInputMethodManagerV1};

pub struct Global {
    pub interface: &'static str,
    pub version: u32,
    pub audience: Audience,
    pub reason: &'static str,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Audience {
    EveryApp,
    /// Only in a session that was started with `--layer-shell`.
    Shells,
}

const fn global(interface: &'static str, version: u32, audience: Audience, reason: &'static str) -> Global {
    Global { interface, version, audience, reason }
}

#[rustfmt::skip]
pub const GLOBALS: &[Global] = {
    use Audience::*;
    &[
        global("wl_compositor",                           6, EveryApp, "surfaces"),
        global("wl_subcompositor",                        1, EveryApp, "surfaces within a window"),
        global("wl_shm",                                  2, EveryApp, "pixels in shared memory, the only kind"),
        global("wl_output",                               4, EveryApp, "the output's size and scale"),
        global("zxdg_output_manager_v1",                  3, EveryApp, "the output's size at a fractional scale"),
        global("wp_viewporter",                           1, EveryApp, "drawing at a fractional scale"),
        global("wp_fractional_scale_manager_v1",          1, EveryApp, "learning a fractional scale"),
        global("wl_seat",                                 9, EveryApp, "the session's own pointer and keyboard"),
        global("wp_cursor_shape_manager_v1",              2, EveryApp, "naming a cursor of the human's own theme"),
        global("zwp_relative_pointer_manager_v1",         1, EveryApp, "the human's wheel in X11 apps"),
        global("zwp_text_input_manager_v3",               1, EveryApp, "receiving text that no key has"),
        global("zwp_text_input_manager_v2",               1, EveryApp, "the same, for Qt before 6.7"),
        global("wl_data_device_manager",                  3, EveryApp, "the session's own clipboard, and drag and drop"),
        global("zwp_primary_selection_device_manager_v1", 1, EveryApp, "pasting with the middle button"),
        global("xdg_wm_base",                             6, EveryApp, "windows and popups"),
        global("xdg_wm_dialog_v1",                        1, EveryApp, "saying that a dialog is modal"),
        global("zxdg_decoration_manager_v1",              1, EveryApp, "leaving out title bars and shadows"),
        global("org_kde_kwin_server_decoration_manager",  1, EveryApp, "the same, for GTK"),
        global("zwlr_layer_shell_v1",                     4, Shells,   "panels, which may cover windows and take the keyboard"),
    ]
};

/// Smithay's state for the globals that have any.
pub(crate) struct Protocols {
    pub compositor: CompositorState,
    pub shm: ShmState,
    pub seats: SeatState<Compositor>,
    pub data_device: DataDeviceState,
    pub primary_selection: PrimarySelectionState,
    pub shell: XdgShellState,
    pub kde_decoration: KdeDecorationState,
    pub layer_shell: WlrLayerShellState,
}

impl Protocols {
    /// Creates the table's globals, apart from the seat and the output, which have their owners.
    pub fn new(display: &DisplayHandle, shells: bool) -> Self {
        OutputManagerState::new_with_xdg_output::<Compositor>(display);
        ViewporterState::new::<Compositor>(display);
        RelativePointerManagerState::new::<Compositor>(display);
        CursorShapeManagerState::new::<Compositor>(display);
        FractionalScaleManagerState::new::<Compositor>(display);
        XdgDialogState::new::<Compositor>(display);
        XdgDecorationState::new::<Compositor>(display);
        display.create_global::<Compositor, ZwpTextInputManagerV3, ()>(1, ());
        display.create_global::<Compositor, ZwpTextInputManagerV2, ()>(1, ());
        display.create_global::<Compositor, QtTextInputMethodManagerV1, ()>(1, ());
        let capabilities = [WmCapabilities::Maximize, WmCapabilities::Fullscreen];
        Self {
            compositor: CompositorState::new_v6::<Compositor>(display),
            shm: ShmState::new::<Compositor>(display, []),
            seats: SeatState::new(),
            data_device: DataDeviceState::new::<Compositor>(display),
            primary_selection: PrimarySelectionState::new::<Compositor>(display),
            shell: XdgShellState::new_with_capabilities::<Compositor>(display, capabilities),
            kde_decoration: KdeDecorationState::new::<Compositor>(display, Mode::Server),
            layer_shell: WlrLayerShellState::new_with_filter::<Compositor, _>(display, move |_| shells),
        }
    }
}
