//! Menus, tooltips and other popups.

use std::time::Instant;

use agentcomp_a11y::Kind;
use smithay::{
    reexports::wayland_server::protocol::wl_surface::WlSurface,
    utils::Rectangle,
    wayland::{
        compositor::with_states,
        shell::xdg::{PopupSurface, XdgPopupSurfaceData},
    },
};

use super::{Placed, Scene, drawn, shape, window::DRAWING_EXPECTED};

pub(super) struct Popup {
    popup: PopupSurface,
    grabs: bool,
    /// When it was made, until it is drawn.
    made: Option<Instant>,
}

impl Popup {
    pub fn surface(&self) -> &WlSurface {
        self.popup.wl_surface()
    }

    pub fn awaits_drawing(&self) -> bool {
        self.made.is_some_and(|made| made.elapsed() < DRAWING_EXPECTED)
    }
}

impl Scene {
    pub fn add_popup(&mut self, popup: PopupSurface) {
        self.remove(popup.wl_surface());
        self.popups.push(Popup { popup, grabs: false, made: Some(Instant::now()) });
    }

    pub fn grab(&mut self, surface: &WlSurface) {
        self.popups.iter_mut().filter(|popup| popup.surface() == surface).for_each(|popup| popup.grabs = true);
    }

    pub(super) fn commit_popup(&mut self, surface: &WlSurface) {
        let Some(index) = self.popups.iter().position(|popup| popup.surface() == surface) else { return };
        if drawn(surface).is_some() {
            self.popups[index].made = None;
        }
        let popup = self.popups[index].popup.clone();
        if !popup.is_initial_configure_sent() {
            self.constrain(&popup);
            let _ = popup.send_configure();
        }
    }

    /// Moves a popup's pending position inside the output, in the ways that its positioner allows.
    pub fn constrain(&mut self, popup: &PopupSurface) {
        self.arrange_for_popup();
        let parent = self.placed_parent(popup).map(|parent| parent.geometry).unwrap_or_default();
        let room = self.screen.bounds().moved(parent.x.saturating_neg(), parent.y.saturating_neg());
        let room = Rectangle::new((room.x, room.y).into(), (room.width, room.height).into());
        popup.with_pending_state(|state| state.geometry = state.positioner.get_unconstrained_geometry(room));
    }

    /// Its parent may have been drawn in the same batch of requests.
    fn arrange_for_popup(&mut self) {
        self.arrange();
        self.touch();
    }

    fn placed_parent(&self, popup: &PopupSurface) -> Option<&Placed> {
        let parent = popup.get_parent_surface()?;
        self.layout.iter().find(|placed| placed.surface == parent)
    }

    pub(super) fn place_popups(&mut self) {
        for Popup { popup, grabs, .. } in &self.popups {
            let surface = popup.wl_surface().clone();
            let (Some(parent), Some((geometry, extent))) = (self.placed_parent(popup), shape(&surface)) else {
                continue;
            };
            let offset = with_states(&surface, |states| {
                let role = states.data_map.get::<XdgPopupSurfaceData>()?.lock().ok()?;
                Some(if role.configured { role.current.geometry.loc } else { role.current_server_state().geometry.loc })
            });
            let at = parent.geometry.moved(offset.unwrap_or_default().x, offset.unwrap_or_default().y);
            let (window, kind) = (parent.window, if *grabs { Kind::Menu } else { Kind::Popup });
            self.layout.push(Placed {
                surface,
                window,
                kind,
                geometry: geometry.moved(at.x, at.y),
                extent: extent.moved(at.x, at.y),
            });
        }
    }

    /// Closes every popup that has a grab, topmost first.
    pub fn dismiss_menus(&mut self) {
        // X has no way to close one from outside.
        self.floats.iter_mut().for_each(|float| float.grabs = false);
        let menus: Vec<_> = self.popups.extract_if(.., |popup| popup.grabs).collect();
        menus.iter().rev().for_each(|menu| menu.popup.send_popup_done());
        self.touch();
    }
}
