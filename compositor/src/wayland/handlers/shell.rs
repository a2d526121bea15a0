//! Windows and popups.

use smithay::{
    delegate_kde_decoration, delegate_xdg_decoration, delegate_xdg_dialog,
    reexports::{
        wayland_protocols::xdg::decoration::zv1::server::zxdg_toplevel_decoration_v1::Mode,
        wayland_server::protocol::{wl_output::WlOutput, wl_seat::WlSeat},
    },
    utils::Serial,
    wayland::shell::{
        kde::decoration::{KdeDecorationHandler, KdeDecorationState},
        xdg::{
            PopupSurface, PositionerState, ToplevelSurface, XdgShellHandler, XdgShellState,
            decoration::XdgDecorationHandler, dialog::XdgDialogHandler,
        },
    },
};

use crate::wayland::{Compositor, scene::Wish};

impl XdgShellHandler for Compositor {
    fn xdg_shell_state(&mut self) -> &mut XdgShellState {
        &mut self.protocols.shell
    }

    fn new_toplevel(&mut self, toplevel: ToplevelSurface) {
        self.scene.add_toplevel(toplevel);
    }

    fn toplevel_destroyed(&mut self, toplevel: ToplevelSurface) {
        self.remove(toplevel.wl_surface());
    }

    fn parent_changed(&mut self, toplevel: ToplevelSurface) {
        self.scene.reparent(toplevel.wl_surface());
    }

    fn maximize_request(&mut self, toplevel: ToplevelSurface) {
        self.scene.grant(toplevel.wl_surface(), Wish::Maximize(true));
    }

    fn unmaximize_request(&mut self, toplevel: ToplevelSurface) {
        self.scene.grant(toplevel.wl_surface(), Wish::Maximize(false));
    }

    fn fullscreen_request(&mut self, toplevel: ToplevelSurface, _: Option<WlOutput>) {
        self.scene.grant(toplevel.wl_surface(), Wish::Fullscreen(true));
    }

    fn unfullscreen_request(&mut self, toplevel: ToplevelSurface) {
        self.scene.grant(toplevel.wl_surface(), Wish::Fullscreen(false));
    }

    fn new_popup(&mut self, popup: PopupSurface, _: PositionerState) {
        self.scene.add_popup(popup);
    }

    fn popup_destroyed(&mut self, popup: PopupSurface) {
        self.remove(popup.wl_surface());
    }

    /// The serial is not checked: toolkits send stale ones for menus that a timer opens.
    fn grab(&mut self, popup: PopupSurface, _: WlSeat, _: Serial) {
        self.scene.grab(popup.wl_surface());
    }

    fn reposition_request(&mut self, popup: PopupSurface, positioner: PositionerState, token: u32) {
        popup.with_pending_state(|state| state.positioner = positioner);
        self.scene.constrain(&popup);
        popup.send_repositioned(token);
    }
}

/// We claim the decorations and draw none, so that pictures hold only what apps show.
impl XdgDecorationHandler for Compositor {
    fn new_decoration(&mut self, toplevel: ToplevelSurface) {
        self.unset_mode(toplevel);
    }

    fn request_mode(&mut self, toplevel: ToplevelSurface, _: Mode) {
        self.unset_mode(toplevel);
    }

    fn unset_mode(&mut self, toplevel: ToplevelSurface) {
        toplevel.with_pending_state(|state| state.decoration_mode = Some(Mode::ServerSide));
        if toplevel.is_initial_configure_sent() {
            toplevel.send_configure();
        }
    }
}

impl KdeDecorationHandler for Compositor {
    fn kde_decoration_state(&self) -> &KdeDecorationState {
        &self.protocols.kde_decoration
    }
}

impl XdgDialogHandler for Compositor {}

delegate_kde_decoration!(Compositor);
delegate_xdg_decoration!(Compositor);
delegate_xdg_dialog!(Compositor);
