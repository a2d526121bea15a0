//! Panels and bars.

use smithay::{
    delegate_layer_shell,
    reexports::wayland_server::protocol::wl_output::WlOutput,
    wayland::shell::wlr_layer::{Layer, LayerSurface, WlrLayerShellHandler, WlrLayerShellState},
};

use crate::Desktop;

impl WlrLayerShellHandler for Desktop {
    fn shell_state(&mut self) -> &mut WlrLayerShellState {
        &mut self.protocols.layer_shell
    }

    fn new_layer_surface(&mut self, surface: LayerSurface, _: Option<WlOutput>, _: Layer, namespace: String) {
        self.scene.add_panel(smithay::desktop::LayerSurface::new(surface, namespace));
    }

    fn layer_destroyed(&mut self, surface: LayerSurface) {
        self.remove(surface.wl_surface());
    }
}

delegate_layer_shell!(Desktop);
