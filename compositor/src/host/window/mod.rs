//! The session's window on the host: its layout, and what it shows.
//!
//! It is a plain shared-memory client, so it needs no GPU. The picture, the agent's cursor and the strip are
//! subsurfaces, so nothing of the session can cover the strip or capture it.

mod clipboard;
pub mod input;
mod keys;
mod mirror;

use agentcomp_latch::{Mode, Notice};
use agentcomp_protocol::{Rect, Result};
use agentcomp_strip::{
    Strip,
    cursor::Cursor,
    theme::{self, FOOTER, OUTLINE},
};
use agentcomp_ui::{link::Link, paint::Fonts, pane::Pane};
use smithay::{
    input::pointer::CursorImageStatus,
    utils::{Logical, Point},
};
use wayland_protocols::xdg::shell::client::{xdg_surface::XdgSurface, xdg_toplevel::XdgToplevel};
use wayland_protocols_wlr::layer_shell::v1::client::zwlr_layer_shell_v1::ZwlrLayerShellV1;

use self::{input::HumanInput, mirror::Mirror};
use crate::wayland::{Compositor, scene::Screen};

const SMALLEST: (i32, i32) = (240, 160);
/// What the strip takes at the top.
const HEADROOM: i32 = theme::STRIP.height + 2 * theme::GAP;
const LARGEST: i32 = 8192;

pub struct Window {
    pub(super) link: Link,
    pub(super) toplevel: XdgToplevel,
    shell: XdgSurface,
    fonts: Fonts,
    name: String,
    has_layers: bool,
    /// From the bottom up, so that nothing of the session can cover the strip.
    pub(super) frame: Pane,
    mirror: Mirror,
    arrow: Pane,
    pub(super) strip: Strip,
    cursor: Cursor,
    pub(super) layout: Option<Layout>,
    /// Where the agent's cursor and the strip are.
    arrow_at: Option<(i32, i32)>,
    pub(super) strip_at: (i32, i32),
    pub(super) human: HumanInput,
}

/// In the window's logical pixels.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Layout {
    pub size: (i32, i32),
    scale: f64,
    pub picture: Rect,
    /// The session's own logical size.
    natural: (f64, f64),
}

impl Layout {
    /// The picture is centred, clear of the strip if there is room, and shrinks to fit. It never
    /// grows, which would only blur it.
    fn new(size: (i32, i32), scale: f64, natural: (f64, f64)) -> Self {
        let room = Rect::new(OUTLINE, OUTLINE, (size.0 - 2 * OUTLINE).max(1), (size.1 - OUTLINE - FOOTER).max(1));
        let zoom = (f64::from(room.width) / natural.0).min(f64::from(room.height) / natural.1).min(1.0);
        let [width, height] = [natural.0, natural.1].map(|side| ((side * zoom).round() as i32).max(1));
        let spare = room.height - height;
        let picture =
            Rect::new(room.x + (room.width - width) / 2, room.y + (spare / 2).max(spare.min(HEADROOM)), width, height);
        Self { size, scale, picture, natural }
    }

    pub fn to_session(self, (x, y): (f64, f64)) -> Point<f64, Logical> {
        let axis =
            |at: f64, start: i32, length: i32, natural: f64| (at - f64::from(start)) * natural / f64::from(length);
        let Self { picture, natural, .. } = self;
        (axis(x, picture.x, picture.width, natural.0), axis(y, picture.y, picture.height, natural.1)).into()
    }

    fn to_window(self, point: Point<f64, Logical>) -> (i32, i32) {
        let axis =
            |at: f64, start: i32, length: i32, natural: f64| start + (at * f64::from(length) / natural).round() as i32;
        let Self { picture, natural, .. } = self;
        (axis(point.x, picture.x, picture.width, natural.0), axis(point.y, picture.y, picture.height, natural.1))
    }
}

impl Window {
    pub(super) fn open(link: Link, fonts: Fonts, name: &str, title: &str) -> Self {
        let frame = Pane::new(&link);
        let (shell, toplevel) = frame.toplevel(&link, title);
        toplevel.set_min_size(SMALLEST.0, SMALLEST.1);
        let [mirror, arrow, strip] = [(); 3].map(|()| frame.child(&link));
        frame.surface.commit();
        Self {
            mirror: Mirror::new(mirror),
            strip: Strip::new(strip),
            cursor: Cursor::new(&link),
            human: HumanInput::new(&link),
            name: name.into(),
            has_layers: link.optional::<ZwlrLayerShellV1>(1).is_some(),
            layout: None,
            arrow_at: None,
            strip_at: (0, 0),
            link,
            toplevel,
            shell,
            fonts,
            frame,
            arrow,
        }
    }

    fn wanted_layout(&self, output: &Screen) -> Option<Layout> {
        let corner = output.point((output.size().width as i32, output.size().height as i32));
        let given = self.frame.told().size?;
        // Left to itself, it fits on the smallest screen with some room around it.
        let screens = || self.link.heard.outputs.iter().filter(|screen| screen.size.0 > 0);
        let side = |given: i32, wanted: f64, room: Option<i32>| {
            if given > 0 {
                given.min(LARGEST)
            } else {
                (wanted.round() as i32).min(room.map_or(LARGEST, |room| room * 9 / 10))
            }
        };
        let width = side(given.0, corner.x + f64::from(2 * OUTLINE), screens().map(|s| s.size.0 / s.scale).min());
        let height = side(
            given.1,
            corner.y + f64::from(OUTLINE + HEADROOM + FOOTER),
            screens().map(|s| s.size.1 / s.scale).min(),
        );
        Some(Layout::new((width.max(1), height.max(1)), self.frame.scale(&self.link), (corner.x, corner.y)))
    }

    pub(super) fn present(&mut self, compositor: &mut Compositor, notice: Option<&Notice>) -> Result<()> {
        let Some(layout) = self.wanted_layout(compositor.scene.output()) else { return self.link.flush() };
        let (link, is_new) = (&self.link, self.layout.replace(layout) != Some(layout));
        let mut needs_commit = std::mem::take(&mut self.frame.told().unanswered);
        if is_new {
            self.mirror.pane.place((layout.picture.x, layout.picture.y));
            self.mirror.pane.viewport.set_destination(layout.picture.width, layout.picture.height);
            self.mirror.pane.surface.commit();
        }
        self.mirror.update(link, &compositor.scene, f64::from(layout.picture.width) * layout.scale)?;

        let arrow_at = compositor.devices.position().map(|at| layout.to_window(compositor.scene.output().point(at)));
        if let Some((x, y)) = arrow_at.filter(|_| is_new || (arrow_at != self.arrow_at && !self.mirror.is_behind())) {
            if is_new || self.arrow_at.is_none() {
                self.arrow.show(link, Some(&theme::arrow(true, layout.scale)))?;
            }
            self.arrow.place((x - theme::ARROW_TIP.0, y - theme::ARROW_TIP.1));
            // So that a hidden or frozen host is not sent every move.
            self.mirror.commit(link);
            (self.arrow_at, needs_commit) = (arrow_at, true);
        }

        let (size_before, room) = (self.strip.size, layout.size.0 - 2 * (OUTLINE + theme::GAP));
        // The screen has a strip of its own then, which would all but cover that of a wide window.
        let is_wide = link.heard.outputs.iter().any(|screen| 2 * layout.size.0 * screen.scale > screen.size.0);
        let is_doubled = |notice: &&Notice| {
            matches!(notice.mode, Mode::Paused | Mode::Waiting)
                && self.has_layers
                && is_wide
                && !self.frame.told().active
        };
        let notice = notice.filter(|notice| !is_doubled(notice));
        self.strip.update(link, &mut self.fonts, notice, (layout.scale, room), |_| {})?;
        if self.strip.size != size_before {
            // Sway 1.7 does not draw again what a subsurface leaves bare.
            self.frame.surface.damage_buffer(0, 0, i32::MAX, i32::MAX);
            needs_commit = true;
        }
        let top = OUTLINE + if notice.is_some_and(|notice| notice.quiet) { 0 } else { theme::GAP };
        let strip_at = ((layout.size.0 - self.strip.size.0) / 2, top);
        if std::mem::replace(&mut self.strip_at, strip_at) != strip_at {
            self.strip.pane.place(strip_at);
            needs_commit = true;
        }

        if is_new {
            self.shell.set_window_geometry(0, 0, layout.size.0, layout.size.1);
            let whole = link.compositor.create_region(&link.handle, ());
            whole.add(0, 0, layout.size.0, layout.size.1);
            self.frame.surface.set_opaque_region(Some(&whole));
            whole.destroy();
            self.frame.show(link, Some(&theme::frame(&self.name, layout.size, &mut self.fonts, layout.scale)))?;
        } else if needs_commit {
            self.frame.surface.commit();
        }
        if let Some(is_over_app) = self.human.is_over_app() {
            let plain = CursorImageStatus::default_named();
            self.cursor.update(link, if is_over_app { &compositor.devices.cursor } else { &plain }, layout.scale)?;
        }
        self.human.clipboard.update(link, compositor);
        link.flush()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_picture_is_centred_and_only_ever_shrinks() {
        let fit = |width, height| Layout::new((width + 2 * OUTLINE, height + OUTLINE + FOOTER), 1.0, (1280.0, 800.0));
        assert_eq!(fit(1920, 1000).picture, Rect::new(320, 100, 1280, 800).moved(OUTLINE, OUTLINE));
        let half = fit(640, 1000);
        assert_eq!(half.picture, Rect::new(0, 300, 640, 400).moved(OUTLINE, OUTLINE));
        assert_eq!(
            (half.to_session((13.0, 308.0)), half.to_window((20.0, 10.0).into())),
            ((20.0, 10.0).into(), (13, 308))
        );
    }
}
