//! The session's one output.

use agentcomp_protocol::{Rect, Size};
use agentcomp_ui::MAKE;
use smithay::{
    desktop::utils::with_surfaces_surface_tree,
    output::{Mode, Output, PhysicalProperties, Scale, Subpixel},
    reexports::wayland_server::{DisplayHandle, Resource, protocol::wl_surface::WlSurface},
    utils::{Logical, Point, Transform},
    wayland::{
        compositor::{send_surface_state, with_states},
        fractional_scale::with_fractional_scale,
    },
};

use super::{Placed, frames};
use crate::wayland::Compositor;

pub struct Screen {
    output: Output,
    size: Size,
    pub(super) scale: f64,
}

impl Screen {
    pub(super) fn new(display: &DisplayHandle, size: Size, scale: f64) -> Self {
        let (make, model) = (MAKE.into(), "headless".into());
        let output = Output::new(
            "AGENT-1".into(),
            PhysicalProperties { size: (0, 0).into(), subpixel: Subpixel::None, make, model },
        );
        output.create_global::<Compositor>(display);
        let mut screen = Self { output, size, scale };
        screen.resize(size);
        screen
    }

    pub(super) fn resize(&mut self, size: Size) {
        self.size = size;
        let mode =
            Mode { size: (size.width as i32, size.height as i32).into(), refresh: frames::ADVERTISED_MILLIHERTZ };
        self.output.modes().into_iter().for_each(|old| self.output.delete_mode(old));
        self.output.set_preferred(mode);
        self.output.change_current_state(
            Some(mode),
            Some(Transform::Normal),
            Some(Scale::Fractional(self.scale)),
            None,
        );
    }

    pub fn size(&self) -> Size {
        self.size
    }

    pub fn scale(&self) -> f64 {
        self.scale
    }

    /// The whole output, in session pixels.
    pub fn pixels(&self) -> Rect {
        Rect::new(0, 0, self.size.width as i32, self.size.height as i32)
    }

    pub(super) fn bounds(&self) -> Rect {
        self.to_logical(self.pixels())
    }

    pub fn to_pixels(&self, logical: Rect) -> Rect {
        logical.scaled(self.scale)
    }

    pub fn to_logical(&self, pixels: Rect) -> Rect {
        pixels.scaled(1.0 / self.scale)
    }

    pub fn point(&self, (x, y): (i32, i32)) -> Point<f64, Logical> {
        (f64::from(x) / self.scale, f64::from(y) / self.scale).into()
    }

    /// The logical pixel that a point is in.
    pub fn logical_pixel(&self, point: (i32, i32)) -> (i32, i32) {
        self.point(point).to_i32_floor::<i32>().into()
    }

    pub fn tell_scale(&self, surface: &WlSurface) {
        with_states(surface, |states| {
            send_surface_state(surface, states, self.scale.ceil() as i32, Transform::Normal);
            with_fractional_scale(states, |fractional| fractional.set_preferred_scale(self.scale));
        });
    }

    /// Tells surfaces that they have entered or left the output.
    pub(super) fn show(&self, old: &[Placed], new: &[Placed]) {
        for gone in old.iter().filter(|old| old.surface.is_alive() && new.iter().all(|new| new.surface != old.surface))
        {
            with_surfaces_surface_tree(&gone.surface, |surface, _| self.output.leave(surface));
        }
        for placed in new {
            with_surfaces_surface_tree(&placed.surface, |surface, _| self.output.enter(surface));
        }
        self.output.cleanup();
    }
}
