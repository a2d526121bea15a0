//! The strip on each of the host's screens, above all windows.

use std::{
    sync::{
        Arc,
        atomic::{AtomicU32, Ordering::Relaxed},
    },
    time::Instant,
};

use agentcomp_latch::Notice;
use agentcomp_protocol::{APP_ID, Rect, Result};
use agentcomp_ui::{
    events::{Event, LEFT_BUTTON, Output},
    link::Link,
    paint::Fonts,
    pane::Pane,
};
use smithay::input::pointer::CursorImageStatus;
use wayland_client::{
    Proxy,
    protocol::{wl_output::WlOutput, wl_surface::WlSurface},
};
use wayland_protocols::xdg::shell::client::xdg_toplevel::XdgToplevel;
use wayland_protocols_wlr::layer_shell::v1::client::{
    zwlr_layer_shell_v1::{Layer, ZwlrLayerShellV1},
    zwlr_layer_surface_v1::{Anchor, REQ_SET_LAYER_SINCE, ZwlrLayerSurfaceV1},
};

use super::{
    cursor::Cursor,
    strip::Strip,
    theme::{self, Button},
};

pub struct Overlay {
    fonts: Fonts,
    cursor: Cursor,
    layers: Option<ZwlrLayerShellV1>,
    strips: Vec<Placed>,
    /// The strip that the pointer is on.
    entered: Option<WlSurface>,
}

struct Placed {
    strip: Strip,
    role: Role,
    /// Its distance from the top of its screen.
    margin: i32,
    /// Whether a drawing has yet to be on the screen, and since when.
    unshown: Arc<AtomicU32>,
    drawn_at: Option<Instant>,
    was_shown: bool,
}

enum Role {
    Layer(ZwlrLayerSurfaceV1, WlOutput),
    /// On a host with no layers, such as GNOME. It cannot be closed.
    Window(XdgToplevel),
}

impl Placed {
    fn new(pane: Pane, role: Role) -> Self {
        pane.surface.commit();
        Self { strip: Strip::new(pane), role, margin: 0, unshown: Arc::default(), drawn_at: None, was_shown: false }
    }

    fn output<'a>(&self, link: &'a Link) -> Option<&'a Output> {
        link.heard
            .outputs
            .iter()
            .find(|output| matches!(&self.role, Role::Layer(_, covered) if *covered == output.proxy))
    }
}

impl Overlay {
    pub fn new(link: &Link) -> Result<Self> {
        let layers = link.optional(REQ_SET_LAYER_SINCE);
        Ok(Self { fonts: Fonts::load()?, cursor: Cursor::new(link), layers, strips: vec![], entered: None })
    }

    pub fn has_layers(&self) -> bool {
        self.layers.is_some()
    }

    pub fn has_pointer(&self) -> bool {
        self.strips.iter().any(|placed| Some(&placed.strip.pane.surface) == self.entered.as_ref())
    }

    /// Returns the buttons that the human has clicked.
    pub fn take_input(&mut self, link: &mut Link) -> Result<Vec<Button>> {
        let mut clicked = vec![];
        for event in std::mem::take(&mut link.heard.events) {
            if let Event::Entered(surface, _) = &event {
                self.entered = Some(surface.clone());
            }
            let mut strips = self.strips.iter_mut().map(|placed| &mut placed.strip);
            let Some(strip) = strips.find(|strip| Some(&strip.pane.surface) == self.entered.as_ref()) else { continue };
            match event {
                Event::Entered(_, place) | Event::Moved(place) => {
                    strip.point(Some(place));
                    self.cursor.update(link, &CursorImageStatus::default_named(), strip.pane.scale(link))?;
                }
                Event::Left => {
                    strip.point(None);
                    self.entered = None;
                }
                Event::Button(LEFT_BUTTON, true) if agentcomp_latch::is_host_driven() => strip.press_only_pause(),
                Event::Button(LEFT_BUTTON, down) => clicked.extend(strip.press(down)),
                _ => {}
            }
        }
        Ok(clicked)
    }

    /// `bar` is how much of a screen's top to leave free. Without it the host decides, and does not say where the strip is.
    pub fn present(
        &mut self,
        link: &Link,
        notice: Option<&Notice>,
        bar: impl Fn(&Output) -> Option<i32>,
    ) -> Result<()> {
        self.cover_outputs(link, notice);
        let is_quiet = notice.is_some_and(|notice| notice.quiet);
        for placed in self.strips.iter_mut().filter(|placed| placed.strip.pane.told().size.is_some()) {
            let (bar, surface) = (placed.output(link).and_then(&bar), placed.strip.pane.surface.clone());
            let margin = bar.unwrap_or(0) + if is_quiet { 0 } else { theme::GAP };
            placed.was_shown |= placed.drawn_at.is_some() && placed.unshown.load(Relaxed) == 0;
            let sizing = |(width, height): (i32, i32)| {
                if placed.unshown.swap(1, Relaxed) == 0 {
                    surface.frame(&link.handle, placed.unshown.clone());
                    placed.drawn_at = Some(Instant::now());
                }
                match &placed.role {
                    Role::Layer(layer, _) => {
                        layer.set_size(width as u32, height as u32);
                        layer.set_exclusive_zone(if bar.is_some() { -1 } else { 0 });
                        layer.set_margin(margin, 0, 0, 0);
                        placed.margin = margin;
                        // A fullscreen window is above this layer.
                        if layer.version() >= REQ_SET_LAYER_SINCE {
                            layer.set_layer(if is_quiet { Layer::Top } else { Layer::Overlay });
                        }
                    }
                    Role::Window(window) => {
                        window.set_min_size(width, height);
                        window.set_max_size(width, height);
                    }
                }
            };
            let scale = placed.strip.pane.scale(link);
            if notice.is_some() {
                placed.strip.update(link, &mut self.fonts, notice, (scale, theme::STRIP.width), sizing)?;
            }
            if std::mem::take(&mut placed.strip.pane.told().unanswered) {
                surface.commit();
            }
        }
        Ok(())
    }

    /// Whether each screen has been given its strip. With `recently`, it has also shown it, and has left no older drawing unshown.
    pub fn is_shown(&self, link: &Link, recently: Option<Instant>) -> bool {
        let is_shown = |placed: &&Placed| match (placed.drawn_at, recently) {
            (Some(at), Some(recently)) => placed.was_shown && (placed.unshown.load(Relaxed) == 0 || at > recently),
            (drawn_at, _) => drawn_at.is_some(),
        };
        self.strips.iter().filter(is_shown).count() == link.heard.outputs.len().max(1)
    }

    /// The strips' boxes among the host's screens, if each was presented with a `bar`.
    pub fn areas(&self, link: &Link) -> Vec<Rect> {
        let area = |placed: &Placed| {
            let (screen, (width, height)) = (placed.output(link)?.area, placed.strip.size);
            Some(Rect::new(screen.centre().0 - width / 2, screen.y + placed.margin, width, height).grown(1))
        };
        self.strips.iter().filter_map(area).collect()
    }

    /// Keeps one surface on each output for as long as there is a notice.
    fn cover_outputs(&mut self, link: &Link, notice: Option<&Notice>) {
        let Some(layers) = &self.layers else {
            if self.strips.is_empty() {
                let pane = Pane::new(link);
                let (_, window) = pane.toplevel(link, "agentcomp: paused");
                self.strips.push(Placed::new(pane, Role::Window(window)));
            }
            return;
        };
        self.strips.retain(|placed| match &placed.role {
            Role::Layer(layer, _)
                if notice.is_none() || placed.strip.pane.told().closed || placed.output(link).is_none() =>
            {
                layer.destroy();
                placed.strip.pane.surface.destroy();
                false
            }
            _ => true,
        });
        for output in link.outputs().filter(|_| notice.is_some()) {
            if !self.strips.iter().any(|placed| placed.output(link).is_some_and(|covered| covered.proxy == *output)) {
                let pane = Pane::new(link);
                let layer = layers.get_layer_surface(
                    &pane.surface,
                    Some(output),
                    Layer::Overlay,
                    APP_ID.into(),
                    &link.handle,
                    pane.about.clone(),
                );
                layer.set_anchor(Anchor::Top);
                layer.set_size(theme::STRIP.width as u32, theme::STRIP.height as u32);
                self.strips.push(Placed::new(pane, Role::Layer(layer, output.clone())));
            }
        }
    }
}
