//! Points on the human's screens, whose surfaces we do not have.

use agentcomp_protocol::{Result, bail};

use crate::{steps::Step, wayland::scene::Recipient};

impl Step {
    /// Who gets input at a point of the desktop. `None` in any other session.
    pub fn foreign_app_at(&self, point: (i32, i32)) -> Option<Recipient> {
        let scene = &self.compositor().scene;
        Some(scene.foreign.as_ref()?.app_at(scene.output().logical_pixel(point)))
    }

    pub fn check_point(&self, (x, y): (i32, i32)) -> Result<()> {
        let scene = &self.compositor().scene;
        let (Some(foreign), point) = (&scene.foreign, scene.output().logical_pixel((x, y))) else { return Ok(()) };
        if foreign.is_under_strip(point) {
            bail!(
                Covered,
                "the point {x},{y} is under the strip, which is the human's; use keys, or if it scrolls, bring it further down"
            );
        }
        if !foreign.screens.iter().any(|(screen, _)| screen.contains(point)) {
            bail!(Usage, "the point {x},{y} is on none of the screens; take points from a full-size screenshot");
        }
        Ok(())
    }
}
