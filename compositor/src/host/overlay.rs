//! The process that shows the strip on the host's screen for as long as a pause lasts.

use std::{fs::File, path::Path};

use agentcomp_protocol::{Error, Result, bail};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use smithay::input::pointer::CursorImageStatus;
use wayland_client::protocol::wl_output::WlOutput;
use wayland_protocols::xdg::shell::client::xdg_toplevel::XdgToplevel;
use wayland_protocols_wlr::layer_shell::v1::client::{
    zwlr_layer_shell_v1::{Layer, ZwlrLayerShellV1},
    zwlr_layer_surface_v1::{Anchor, ZwlrLayerSurfaceV1},
};

use super::{cursor::Cursor, look, strip::Strip};
use crate::client::{
    events::{Event as Input, LEFT_BUTTON},
    link::Link,
    pane::{APP_ID, Pane},
};
use crate::{
    detach,
    handoff::{self, Notice, Store},
    paint::Fonts,
};

/// The first argument that makes our binary run [`be_strip`].
pub const STRIP_COMMAND: &str = "__strip";

pub fn be_strip(host: &Path) -> Result<()> {
    let overlay = Overlay::start(host);
    detach::tell(overlay.as_ref().map(drop))?;
    overlay?.map_or(Ok(()), Overlay::run)
}

struct Overlay {
    store: Store,
    claim: File,
    link: Link,
    fonts: Fonts,
    cursor: Cursor,
    layers: Option<ZwlrLayerShellV1>,
    strips: Vec<(Strip, Role)>,
    /// The strip that the pointer is on.
    entered: Option<wayland_client::protocol::wl_surface::WlSurface>,
}

enum Role {
    Layer(ZwlrLayerSurfaceV1, WlOutput),
    /// On a host with no layers, such as GNOME. It cannot be closed.
    Window(XdgToplevel),
}

impl Overlay {
    /// `None` means that the display has a strip already.
    fn start(host: &Path) -> Result<Option<Self>> {
        let store = Store::new()?;
        let Some(claim) = store.claim_strip(host).map_err(Error::cannot("claim the strip"))? else { return Ok(None) };
        let link = Link::connect(host)?;
        if link.heard.outputs.is_empty() {
            bail!(Failed, "the display {} has no screen; connect one", host.display());
        }
        let (fonts, cursor, layers) = (Fonts::load()?, Cursor::new(&link), link.optional(1));
        let mut overlay = Self { store, claim, link, fonts, cursor, layers, strips: vec![], entered: None };
        // One pass asks for the surfaces, and the next draws them.
        for _ in 0..2 {
            overlay.present()?;
            overlay.link.round_trip()?;
        }
        Ok(Some(overlay))
    }

    fn run(mut self) -> Result<()> {
        let watch = self.store.watch().ok();
        loop {
            self.take_input()?;
            if !self.store.read().is_paused() {
                // A pause that is set after this finds the claim free, and starts another process.
                let _lock = self.store.lock();
                if !self.store.read().is_paused() {
                    drop(self.claim);
                    return Ok(());
                }
            }
            self.present()?;
            let mut fds = vec![PollFd::new(&self.link.connection, PollFlags::IN)];
            fds.extend(watch.iter().map(|watch| PollFd::new(watch, PollFlags::IN)));
            let _ = poll(&mut fds, Some(&Timespec { tv_sec: 1, tv_nsec: 0 }));
            watch.iter().for_each(handoff::drain);
            self.link.read()?;
        }
    }

    fn take_input(&mut self) -> Result<()> {
        for event in std::mem::take(&mut self.link.heard.events) {
            if let Input::Entered(surface, _) = &event {
                self.entered = Some(surface.clone());
            }
            let entered = self.strips.iter_mut().find(|(strip, _)| Some(&strip.pane.surface) == self.entered.as_ref());
            let Some((strip, _)) = entered else { continue };
            match event {
                Input::Entered(_, place) | Input::Moved(place) => {
                    strip.point(Some(place));
                    self.cursor.update(
                        &self.link,
                        &CursorImageStatus::default_named(),
                        strip.pane.scale(&self.link),
                    )?;
                }
                Input::Left => drop(strip.point(None)),
                Input::Button(LEFT_BUTTON, down) => {
                    if let Some(event) = strip.press(down).and_then(|button| button.event(&self.link.path)) {
                        // If it cannot be written, the strip stays, and so does the way to try again.
                        let _ = self.store.apply(event);
                    }
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn present(&mut self) -> Result<()> {
        let notes = self.store.notes();
        // The window that the human is in has a strip in about the same place.
        let is_doubled = self.layers.is_some()
            && notes.iter().any(|note| note.watched && note.host.as_ref() == Some(&self.link.path));
        let notice = self.store.read().notice(handoff::now(), &notes, None).filter(|_| !is_doubled);
        self.cover_outputs(notice.as_ref());
        for (strip, role) in self.strips.iter_mut().filter(|(strip, _)| strip.pane.told().size.is_some()) {
            let sizing = |(width, height): (i32, i32)| match role {
                Role::Layer(layer, _) => {
                    layer.set_size(width as u32, height as u32);
                    layer.set_margin(
                        if notice.as_ref().is_some_and(|notice| notice.quiet) { 0 } else { look::GAP },
                        0,
                        0,
                        0,
                    );
                }
                Role::Window(window) => {
                    window.set_min_size(width, height);
                    window.set_max_size(width, height);
                }
            };
            let scale = strip.pane.scale(&self.link);
            if notice.is_some() {
                strip.update(&self.link, &mut self.fonts, notice.as_ref(), (scale, look::STRIP.width), sizing)?;
            }
            if std::mem::take(&mut strip.pane.told().unanswered) {
                strip.pane.surface.commit();
            }
        }
        self.link.flush()
    }

    /// Keeps one surface on each output for as long as there is a notice.
    fn cover_outputs(&mut self, notice: Option<&Notice>) {
        let link = &self.link;
        let Some(layers) = &self.layers else {
            if self.strips.is_empty() {
                let pane = Pane::new(link);
                let (_, window) = pane.toplevel(link, "agentcomp: paused");
                pane.surface.commit();
                self.strips.push((Strip::new(pane), Role::Window(window)));
            }
            return;
        };
        self.strips.retain(|(strip, role)| match role {
            Role::Layer(layer, _) if notice.is_none() || strip.pane.told().closed => {
                layer.destroy();
                strip.pane.surface.destroy();
                false
            }
            _ => true,
        });
        for output in link.outputs().filter(|_| notice.is_some()) {
            if !self.strips.iter().any(|(_, role)| matches!(role, Role::Layer(_, covered) if covered == output)) {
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
                layer.set_size(look::STRIP.width as u32, look::STRIP.height as u32);
                pane.surface.commit();
                self.strips.push((Strip::new(pane), Role::Layer(layer, output.clone())));
            }
        }
    }
}
