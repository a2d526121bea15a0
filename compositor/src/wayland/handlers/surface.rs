//! Surfaces, their buffers and their scale.

use smithay::{
    backend::renderer::utils::on_commit_buffer_handler,
    delegate_fractional_scale, delegate_output, delegate_viewporter,
    reexports::wayland_server::{
        Client,
        protocol::{wl_buffer::WlBuffer, wl_surface::WlSurface},
    },
    wayland::{
        buffer::BufferHandler,
        compositor::{CompositorClientState, CompositorHandler, CompositorState, add_pre_commit_hook},
        fractional_scale::FractionalScaleHandler,
        output::OutputHandler,
        shm::{ShmHandler, ShmState},
    },
};

use super::subsurface;
use crate::wayland::{Compositor, peer::Peer};

impl CompositorHandler for Compositor {
    fn compositor_state(&mut self) -> &mut CompositorState {
        &mut self.protocols.compositor
    }

    fn client_compositor_state<'a>(&self, client: &'a Client) -> &'a CompositorClientState {
        &Peer::of(client).compositor
    }

    fn new_surface(&mut self, surface: &WlSurface) {
        add_pre_commit_hook::<Self, _>(surface, |compositor, _, surface| {
            compositor.excuse_former_panel(surface);
            subsurface::parent_commits(surface);
        });
        self.scene.output().tell_scale(surface);
    }

    fn commit(&mut self, surface: &WlSurface) {
        subsurface::apply(surface);
        on_commit_buffer_handler::<Self>(surface);
        self.frames.collect(surface);
        self.scene.commit(surface);
    }

    fn destroyed(&mut self, surface: &WlSurface) {
        self.scene.remove(surface);
    }
}

impl Compositor {
    /// Takes the foci off a surface at once, while it can still be told that they left.
    pub(super) fn remove(&mut self, surface: &WlSurface) {
        self.scene.remove(surface);
        self.arrange();
    }
}

impl BufferHandler for Compositor {
    fn buffer_destroyed(&mut self, _: &WlBuffer) {}
}

impl ShmHandler for Compositor {
    fn shm_state(&self) -> &ShmState {
        &self.protocols.shm
    }
}

impl FractionalScaleHandler for Compositor {
    fn new_fractional_scale(&mut self, surface: WlSurface) {
        self.scene.output().tell_scale(&surface);
    }
}

impl OutputHandler for Compositor {}

delegate_fractional_scale!(Compositor);
delegate_output!(Compositor);
delegate_viewporter!(Compositor);
