//! One surface of ours.

use std::{
    os::fd::AsFd,
    sync::{MutexGuard, PoisonError},
};

use agentcomp_protocol::{APP_ID, Result, wire::bulk};
use wayland_client::protocol::{
    wl_buffer::WlBuffer, wl_shm::Format, wl_subsurface::WlSubsurface, wl_surface::WlSurface,
};
use wayland_protocols::{
    wp::viewporter::client::wp_viewport::WpViewport,
    xdg::{
        decoration::zv1::client::{
            zxdg_decoration_manager_v1::ZxdgDecorationManagerV1, zxdg_toplevel_decoration_v1::Mode,
        },
        shell::client::{xdg_surface::XdgSurface, xdg_toplevel::XdgToplevel},
    },
};

use super::{
    events::{About, Told},
    link::Link,
    paint::Image,
};

pub struct Pane {
    pub surface: WlSurface,
    pub viewport: WpViewport,
    pub about: About,
    subsurface: Option<WlSubsurface>,
    buffer: Option<WlBuffer>,
}

impl Pane {
    pub fn new(link: &Link) -> Self {
        let about = About::default();
        let surface = link.compositor.create_surface(&link.handle, about.clone());
        link.fractional.as_ref().map(|manager| manager.get_fractional_scale(&surface, &link.handle, about.clone()));
        let viewport = link.viewporter.get_viewport(&surface, &link.handle, ());
        Self { surface, viewport, about, subsurface: None, buffer: None }
    }

    /// A pane above this one and its earlier children. The pointer passes through it.
    pub fn child(&self, link: &Link) -> Self {
        let mut child = Self::new(link);
        let subsurface = link.subcompositor.get_subsurface(&child.surface, &self.surface, &link.handle, ());
        subsurface.set_desync();
        let nowhere = link.compositor.create_region(&link.handle, ());
        child.surface.set_input_region(Some(&nowhere));
        nowhere.destroy();
        child.subsurface = Some(subsurface);
        child
    }

    /// Makes it a window, which has to be committed next.
    pub fn toplevel(&self, link: &Link, title: &str) -> (XdgSurface, XdgToplevel) {
        let shell = link.shell.get_xdg_surface(&self.surface, &link.handle, self.about.clone());
        let toplevel = shell.get_toplevel(&link.handle, self.about.clone());
        toplevel.set_app_id(APP_ID.into());
        toplevel.set_title(title.into());
        if let Some(decorations) = link.optional::<ZxdgDecorationManagerV1>(1) {
            decorations.get_toplevel_decoration(&toplevel, &link.handle, ()).set_mode(Mode::ServerSide);
        }
        (shell, toplevel)
    }

    pub fn told(&self) -> MutexGuard<'_, Told> {
        self.about.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The scale to draw at. While it is on no output, it may come to be on any.
    pub fn scale(&self, link: &Link) -> f64 {
        let told = self.told();
        let outputs =
            link.heard.outputs.iter().filter(|output| told.outputs.is_empty() || told.outputs.contains(&output.proxy));
        told.scale.unwrap_or(outputs.map(|output| output.scale).max().unwrap_or(1).into()).clamp(0.5, 4.0)
    }

    /// It moves with its parent's next commit.
    pub fn place(&self, (x, y): (i32, i32)) {
        self.subsurface.iter().for_each(|subsurface| subsurface.set_position(x, y));
    }

    /// Shows an image at its logical size, or with none, nothing.
    pub fn show(&mut self, link: &Link, image: Option<&Image>) -> Result<()> {
        let mut buffer = None;
        if let Some(Image { size, bounds, pixels, .. }) = image {
            let memory = bulk::write(bytemuck::cast_slice(pixels))?;
            let pool = link.shm.create_pool(memory.as_fd(), pixels.len() as i32 * 4, &link.handle, ());
            buffer = Some(pool.create_buffer(
                0,
                bounds.width,
                bounds.height,
                bounds.width * 4,
                Format::Argb8888,
                &link.handle,
                (),
            ));
            pool.destroy();
            self.viewport.set_destination(size.0.max(1), size.1.max(1));
        }
        self.surface.attach(buffer.as_ref(), 0, 0);
        self.surface.damage_buffer(0, 0, i32::MAX, i32::MAX);
        self.surface.commit();
        std::mem::replace(&mut self.buffer, buffer).inspect(|old| old.destroy());
        Ok(())
    }
}
