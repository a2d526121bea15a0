//! From the host's screens and windows to our scene and our picture.

use agentcomp_protocol::{Rect, Result, Size, WindowId, WindowName, bail};

use super::{Borrowed, Survey};
use crate::{
    Desktop,
    capture::Frame,
    client::events::Output,
    host::AMBER,
    scene::{Foreign, ForeignWindow},
};

/// The longest side of all screens together, in pixels.
const LONGEST_SIDE: i32 = 16_384;

/// How far a cursor on the strip may stick out.
const CURSOR: i32 = 32;

/// How the agent left the desktop to the human.
pub struct Left {
    frame: Frame,
    windows: Vec<agentcomp_protocol::Window>,
    /// Whether the pointer was on the strip, as it will be after Resume.
    pub was_on_strip: bool,
}

impl Left {
    pub fn of(desktop: &Desktop, was_on_strip: bool) -> Self {
        Self { frame: desktop.canvas.frame(), windows: desktop.scene.describe(), was_on_strip }
    }

    /// The rows with the strip do not count, since that of the pause may be a little off from ours.
    pub fn is_like(&self, desktop: &Desktop) -> bool {
        let (frame, output) = (desktop.canvas.frame(), desktop.scene.output());
        let strips = || {
            desktop
                .scene
                .foreign
                .iter()
                .flat_map(|foreign| &foreign.strips)
                .map(|&strip| output.to_pixels(strip.grown(CURSOR)))
        };
        let is_same = |area: Rect| {
            let above = strips().filter(|strip| strip.intersection(area).is_some()).map(Rect::bottom);
            let top = above.fold(area.y, i32::max);
            self.frame.is_same_in(&frame, Rect { y: top, height: area.bottom() - top, ..area })
        };
        self.windows == desktop.scene.describe() && self.windows.iter().all(|window| is_same(window.bounds))
    }
}

fn scale_of(output: &Output) -> f64 {
    let ratio =
        f64::from(output.size.0.max(output.size.1)) / f64::from(output.area.width.max(output.area.height).max(1));
    (ratio * 120.0).round().max(120.0) / 120.0
}

impl Borrowed {
    fn screens(&self) -> impl Iterator<Item = &Output> {
        self.link.heard.outputs.iter().filter(|output| !output.area.is_empty())
    }

    /// The box around all screens, as the host counts.
    fn extent(&self) -> Rect {
        self.screens().map(|output| output.area).reduce(Rect::union).unwrap_or(Rect::new(0, 0, 64, 64))
    }

    /// Our output is that box, at the scale of the finest screen, so that no pixel is lost. Tells whether they have changed.
    pub(super) fn follow_screens(&mut self, desktop: &mut Desktop) -> Result<bool> {
        self.eyes.follow_outputs(&self.link);
        let screens: Vec<_> = self.screens().map(|output| (output.area, scale_of(output))).collect();
        if screens == self.screens {
            return Ok(false);
        }
        let scale = screens.iter().map(|screen| screen.1).fold(1.0, f64::max);
        let Rect { width, height, .. } = Rect { x: 0, y: 0, ..self.extent() }.scaled(scale);
        if width.max(height) > LONGEST_SIDE {
            bail!(
                Failed,
                "the screens span {width}x{height} pixels, and at most {LONGEST_SIDE} a side can be driven; turn one off"
            );
        }
        desktop.scene.set_foreign_output(Size { width: width as u32, height: height as u32 }, scale);
        self.screens = screens;
        self.forget(desktop);
        Ok(true)
    }

    /// Keeps nothing of what was on the screens.
    pub(super) fn forget(&mut self, desktop: &mut Desktop) {
        self.eyes.shut();
        (self.looked, self.is_stale) = (None, true);
        desktop.canvas.clear(desktop.scene.output().pixels());
        desktop.scene.set_foreign(Foreign::default());
    }

    fn strips(&self) -> Vec<Rect> {
        let corner = self.extent();
        self.overlay.areas(&self.link).into_iter().map(|strip| strip.moved(-corner.x, -corner.y)).collect()
    }

    pub(super) fn take_survey(&mut self, survey: Survey, desktop: &mut Desktop) {
        self.work_areas = Some(survey.work_areas);
        if !self.phase.sees() {
            return;
        }
        self.keys.retain(|(key, _)| survey.windows.iter().any(|window| window.key == *key));
        let corner = self.extent();
        let ours = |area: Rect| area.moved(-corner.x, -corner.y);
        let mut windows = vec![];
        for window in survey.windows {
            let id = self.keys.iter().find(|(key, _)| *key == window.key).map(|known| known.1).unwrap_or_else(|| {
                self.last_id += 1;
                self.keys.push((window.key, WindowId(self.last_id)));
                WindowId(self.last_id)
            });
            let (name, area) = (WindowName { id, title: window.title }, window.area.map(ours).unwrap_or_default());
            windows.push(ForeignWindow {
                name,
                app_id: window.app_id,
                area,
                frame: ours(window.frame),
                focused: window.focused,
                pid: window.pid,
            });
        }
        let screens = self.screens.iter().map(|&(area, scale)| (ours(area), scale)).collect();
        desktop.scene.set_foreign(Foreign { screens, strips: self.strips(), windows });
    }

    /// The strip becomes a plain box, so that its clock is no change, and its line is not read back.
    pub(super) fn take_frames(&mut self, desktop: &mut Desktop, keep_open: bool) -> Result<()> {
        let (corner, scale) = (self.extent(), desktop.scene.output().scale());
        let strips: Vec<_> = self.strips().into_iter().map(|strip| strip.scaled(scale)).collect();
        let (Desktop { canvas, scene, .. }, mut has_drawn) = (desktop, false);
        let place = |area: Rect| area.moved(-corner.x, -corner.y).scaled(scale);
        self.eyes.advance(&self.link, keep_open, place, |copy| {
            has_drawn = true;
            canvas.repaint(scene, &[copy.place], false, |area, pixels| {
                copy.paint(area, pixels);
                for part in
                    strips.iter().filter_map(|strip| strip.intersection(area)).map(|part| part.moved(-area.x, -area.y))
                {
                    let rows =
                        pixels.chunks_exact_mut(area.width as usize).skip(part.y as usize).take(part.height as usize);
                    rows.for_each(|row| row[part.x as usize..part.right() as usize].fill(AMBER));
                }
            });
        })?;
        if has_drawn {
            scene.foreign_drew();
            // A window that is moved or resized sends no signal.
            self.is_stale = true;
        }
        Ok(())
    }
}
