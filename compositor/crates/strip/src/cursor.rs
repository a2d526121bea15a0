//! The human's cursor over our surfaces.

use agentcomp_protocol::{Rect, Result};
use agentcomp_ui::{link::Link, paint::Image, pane::Pane};
use smithay::{
    backend::renderer::utils::{CommitCounter, with_renderer_surface_state},
    input::pointer::{CursorIcon, CursorImageStatus, CursorImageSurfaceData},
    reexports::wayland_server::protocol::wl_surface::WlSurface,
    wayland::{compositor::with_states, shm::with_buffer_contents},
};
use wayland_cursor::CursorTheme;
use wayland_protocols::wp::cursor_shape::v1::client::{
    wp_cursor_shape_device_v1::Shape, wp_cursor_shape_manager_v1::WpCursorShapeManagerV1,
};

use super::theme;

/// The longest logical side of an app's cursor. A larger one could hide the strip.
const LARGEST: i32 = 96;

pub struct Cursor {
    pane: Pane,
    shapes: Option<WpCursorShapeManagerV1>,
    /// With the scale that it was loaded for.
    theme: Option<(CursorTheme, i32)>,
    /// What the host has, since which entry of the pointer.
    shown: Option<(CursorImageStatus, Option<Version>, u32)>,
}

/// An app's cursor surface at one moment, with its hot spot.
type Version = (CommitCounter, (i32, i32));

impl Cursor {
    pub fn new(link: &Link) -> Self {
        Self { pane: Pane::new(link), shapes: link.optional(1), theme: None, shown: None }
    }

    pub fn update(&mut self, link: &Link, status: &CursorImageStatus, scale: f64) -> Result<()> {
        let surface = if let CursorImageStatus::Surface(surface) = status { Some(surface) } else { None };
        let version = surface.and_then(version);
        let wanted = Some((status.clone(), version, link.heard.entry));
        let Some(pointer) = link.heard.pointer.as_ref().filter(|_| wanted != self.shown) else { return Ok(()) };
        self.shown = wanted;
        let icon = if let CursorImageStatus::Named(icon) = status { *icon } else { CursorIcon::Default };
        let (x, y) = if *status == CursorImageStatus::Hidden {
            self.pane.show(link, None)?;
            (0, 0)
        } else if let (Some(image), Some((_, spot))) = (surface.and_then(copy), version) {
            self.pane.show(link, Some(&image))?;
            (spot.0.clamp(0, image.size.0), spot.1.clamp(0, image.size.1))
        } else if let Some(shapes) = &self.shapes {
            // Both enums have the names of CSS.
            let mut all = (1..)
                .map_while(|number: u32| Shape::try_from(number).ok())
                .take_while(|&shape| shape <= Shape::ZoomOut);
            let device = shapes.get_pointer(pointer, &link.handle, ());
            device.set_shape(
                link.heard.entry,
                all.find(|shape| format!("{shape:?}") == format!("{icon:?}")).unwrap_or(Shape::Default),
            );
            device.destroy();
            return Ok(());
        } else if let Some(spot) = self.show_themed(link, icon, scale.ceil() as i32) {
            spot
        } else {
            self.pane.show(link, Some(&theme::arrow(false, scale)))?;
            theme::ARROW_TIP
        };
        pointer.set_cursor(link.heard.entry, Some(&self.pane.surface), x, y);
        Ok(())
    }

    /// Returns the hot spot.
    fn show_themed(&mut self, link: &Link, icon: CursorIcon, scale: i32) -> Option<(i32, i32)> {
        if self.theme.as_ref().is_none_or(|(_, loaded)| *loaded != scale) {
            let size = std::env::var("XCURSOR_SIZE").ok().and_then(|size| size.parse().ok()).unwrap_or(24u32).min(256);
            let name = std::env::var("XCURSOR_THEME").unwrap_or("default".into());
            let theme = CursorTheme::load_from_name(&link.connection, link.shm.clone(), &name, size * scale as u32);
            self.theme = Some((theme.ok()?, scale));
        }
        let (theme, _) = self.theme.as_mut()?;
        let name = [icon.name()]
            .into_iter()
            .chain(icon.alt_names().iter().copied())
            .find(|name| theme.get_cursor(name).is_some())?;
        let image = &theme.get_cursor(name)?[0];
        let logical = |(x, y): (u32, u32)| (x as i32 / scale, y as i32 / scale);
        let (width, height) = logical(image.dimensions());
        self.pane.viewport.set_destination(width.max(1), height.max(1));
        self.pane.surface.attach(Some(image), 0, 0);
        self.pane.surface.damage_buffer(0, 0, i32::MAX, i32::MAX);
        self.pane.surface.commit();
        Some(logical(image.hotspot()))
    }
}

fn version(surface: &WlSurface) -> Option<Version> {
    let spot =
        with_states(surface, |states| Some(states.data_map.get::<CursorImageSurfaceData>()?.lock().ok()?.hotspot))?;
    with_renderer_surface_state(surface, |state| (state.current_commit(), (spot.x, spot.y)))
}

fn copy(surface: &WlSurface) -> Option<Image> {
    let (buffer, size) =
        with_renderer_surface_state(surface, |state| Some((state.buffer()?.clone(), state.surface_size()?)))??;
    let read = |pool: *const u8, length: usize, data: smithay::wayland::shm::BufferData| {
        let [offset, width, height, stride] = [data.offset, data.width, data.height, data.stride].map(|n| n as usize);
        if size.w.max(size.h) > LARGEST
            || data.width.max(data.height) > 4 * LARGEST
            || offset + stride * height > length
        {
            return None;
        }
        // SAFETY: the rows lie within the mapped pool, as checked above, and the guard on `create_buffer` aligned them.
        let pixel = |index: usize| unsafe {
            pool.add(offset + index / width * stride).cast::<u32>().add(index % width).read_volatile()
        };
        let (bounds, pixels) = (Rect::new(0, 0, data.width, data.height), (0..width * height).map(pixel).collect());
        Some(Image { size: (size.w, size.h), bounds, scale: 1.0, pixels })
    };
    with_buffer_contents(&buffer, read).ok()?
}
