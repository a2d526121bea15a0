//! From the host's screens and windows to our scene and our picture.

use agentcomp_desktops::Survey;
use agentcomp_protocol::{Rect, Result, Size, WindowId, WindowName, bail};
use agentcomp_strip::theme::AMBER;
use agentcomp_ui::{events::Output, screencopy::Pixels};
use smithay::utils::{Logical, Point};

use super::HostState;
use crate::wayland::{
    Compositor,
    capture::{
        Frame,
        draw::{self, Copied},
    },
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
    pub fn of(compositor: &Compositor, was_on_strip: bool) -> Self {
        Self { frame: compositor.canvas.frame(), windows: compositor.scene.describe(), was_on_strip }
    }

    /// The rows with the strip do not count, since that of the pause may be a little off from ours.
    pub fn is_like(&self, compositor: &Compositor) -> bool {
        let (frame, output) = (compositor.canvas.frame(), compositor.scene.output());
        let strips = || {
            compositor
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
        self.windows == compositor.scene.describe() && self.windows.iter().all(|window| is_same(window.bounds))
    }
}

fn scale_of(output: &Output) -> f64 {
    let ratio =
        f64::from(output.size.0.max(output.size.1)) / f64::from(output.area.width.max(output.area.height).max(1));
    (ratio * 120.0).round().max(120.0) / 120.0
}

/// Works out how a screen's pixels map to its place in our picture.
fn upright(Pixels { bytes, format, size, is_inverted, output }: Pixels, place: Rect) -> Copied {
    // Smithay counts a turn the other way round.
    let transform = if output.transform.flipped() { output.transform } else { output.transform.invert() };
    let height = size.1 as f64;
    let upright = transform.transform_size(smithay::utils::Size::<f64, Logical>::from((size.0 as f64, height)));
    let mapping = draw::mapping_of(|x, y| {
        let point = Point::<f64, Logical>::from((
            x * upright.w / f64::from(place.width),
            y * upright.h / f64::from(place.height),
        ));
        let mut point = point.to_buffer(1.0, transform, &upright);
        point.y = if is_inverted { height - point.y } else { point.y };
        point
    });
    Copied { bytes, format, size, mapping, place }
}

impl HostState {
    fn screens(&self) -> impl Iterator<Item = &Output> {
        self.link.heard.outputs.iter().filter(|output| !output.area.is_empty())
    }

    /// The box around all screens, as the host counts.
    fn extent(&self) -> Rect {
        self.screens().map(|output| output.area).reduce(Rect::union).unwrap_or(Rect::new(0, 0, 64, 64))
    }

    /// Our output is that box, at the scale of the finest screen, so that no pixel is lost. Tells whether they have changed.
    pub(super) fn follow_screens(&mut self, compositor: &mut Compositor) -> Result<bool> {
        self.screencopy.follow_outputs(&self.link);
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
        compositor.scene.set_foreign_output(Size { width: width as u32, height: height as u32 }, scale);
        self.screens = screens;
        self.forget(compositor);
        Ok(true)
    }

    /// Keeps nothing of what was on the screens.
    pub(super) fn forget(&mut self, compositor: &mut Compositor) {
        self.screencopy.shut();
        (self.looked, self.is_stale) = (None, true);
        compositor.canvas.clear(compositor.scene.output().pixels());
        compositor.scene.set_foreign(Foreign::default());
    }

    fn strips(&self) -> Vec<Rect> {
        let corner = self.extent();
        self.overlay.areas(&self.link).into_iter().map(|strip| strip.moved(-corner.x, -corner.y)).collect()
    }

    pub(super) fn take_survey(&mut self, survey: Survey, compositor: &mut Compositor) {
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
        compositor.scene.set_foreign(Foreign { screens, strips: self.strips(), windows });
    }

    /// The strip becomes a plain box, so that its clock is no change, and its line is not read back.
    pub(super) fn take_frames(&mut self, compositor: &mut Compositor, keep_open: bool) -> Result<()> {
        let (corner, scale) = (self.extent(), compositor.scene.output().scale());
        let strips: Vec<_> = self.strips().into_iter().map(|strip| strip.scaled(scale)).collect();
        let (Compositor { canvas, scene, .. }, mut has_drawn) = (compositor, false);
        let place = |area: Rect| area.moved(-corner.x, -corner.y).scaled(scale);
        self.screencopy.advance(&self.link, keep_open, |pixels| {
            let area = pixels.output.area;
            let copy = upright(pixels, place(area));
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
