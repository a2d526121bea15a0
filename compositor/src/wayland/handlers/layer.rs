//! Panels and bars.

use smithay::{
    delegate_layer_shell,
    reexports::wayland_server::protocol::{wl_output::WlOutput, wl_surface::WlSurface},
    wayland::{
        compositor::{get_role, with_states},
        shell::wlr_layer::{
            Anchor, LAYER_SURFACE_ROLE, Layer, LayerSurface, LayerSurfaceCachedState, WlrLayerShellHandler,
            WlrLayerShellState,
        },
    },
};

use crate::wayland::Compositor;

impl WlrLayerShellHandler for Compositor {
    fn shell_state(&mut self) -> &mut WlrLayerShellState {
        &mut self.protocols.layer_shell
    }

    fn new_layer_surface(&mut self, surface: LayerSurface, _: Option<WlOutput>, _: Layer, namespace: String) {
        set_anchor(surface.wl_surface(), Anchor::empty());
        self.scene.add_panel(smithay::desktop::LayerSurface::new(surface, namespace));
    }

    fn layer_destroyed(&mut self, surface: LayerSurface) {
        self.remove(surface.wl_surface());
    }
}

impl Compositor {
    /// An app may commit a surface whose panel it has destroyed. Smithay still checks that panel's size, and
    /// would disconnect the app, unless it is anchored on all sides.
    pub(super) fn excuse_former_panel(&self, surface: &WlSurface) {
        let has_panel = || self.protocols.layer_shell.layer_surfaces().any(|panel| panel.wl_surface() == surface);
        if get_role(surface) == Some(LAYER_SURFACE_ROLE) && !has_panel() {
            set_anchor(surface, Anchor::all());
        }
    }
}

fn set_anchor(surface: &WlSurface, anchor: Anchor) {
    with_states(surface, |states| states.cached_state.get::<LayerSurfaceCachedState>().pending().anchor = anchor);
}

delegate_layer_shell!(Compositor);
