//! The human's verbs: watching from a viewer, and taking control there.

use std::{
    cell::RefCell,
    collections::HashMap,
    time::{Duration, Instant},
};

use agentcomp_a11y::{Scope, Sight};
use agentcomp_latch::Mode;
use agentcomp_protocol::{
    Error, Picture, Rect, Reply, Result, Size,
    action::{Direction, Format, PictureQuery},
    bail,
    human::{Human, Strip, View},
    text::{clipped, with_line_feeds},
};
use smithay::reexports::wayland_server::backend::ClientId;

use super::keyboard::Breaks;
use crate::{
    runtime::FOREVER,
    steps::Step,
    wayland::{
        capture::Frame,
        seat::{Input, button_code},
    },
};

/// An agent's click, drag or chord gets this long to end.
const GESTURE: Duration = Duration::from_secs(5);
const MAX_CONTROLS: usize = 60;
const MAX_NOTCHES: u32 = 100;
/// A patch with more would take longer to send than a PNG to decode.
const MAX_RUNS: usize = 2000;

/// What each viewer has been sent.
pub type Viewers = RefCell<HashMap<ClientId, (Frame, View)>>;

impl Step {
    pub async fn serve_human(&self, request: Human) -> Result<Reply> {
        match request {
            Human::View => return self.view().await,
            Human::Glimpse { region, max_size } => return self.glimpse(region, max_size).await,
            _ if agentcomp_latch::is_host_driven() => bail!(Held, "{}", agentcomp_latch::HOST_DRIVEN),
            Human::Control { .. } if self.context.desktop.ways().needs_drive => {
                bail!(Usage, "the viewer cannot control the desktop; pause, and use its own mouse and keys")
            }
            Human::Control { taken } => {
                self.compositor().release_human();
                self.handoff().set_taken(taken);
            }
            Human::Answer { allow } => self.handoff().answer(allow),
            input => self.take_input(input).await?,
        }
        self.runtime().waker().ping();
        Ok(Reply::default())
    }

    async fn take_input(&self, input: Human) -> Result<()> {
        self.holds(Instant::now() + GESTURE, || self.context.queue.gesture_end().is_none()).await;
        if !self.handoff().is_taken() {
            bail!(Failed, "the agent has the session; take control first");
        }
        self.compositor().shelve_held();
        if !matches!(input, Human::Point { .. }) {
            self.handoff().human.pressed();
            self.compositor().restore_keymap()?;
        }
        match input {
            Human::Point { x, y } => {
                let mut compositor = self.compositor();
                let place = compositor.scene.output().point((x, y));
                compositor.take_human_input(Input::Point(Some(place)));
            }
            Human::Button { button, down, modifiers } => {
                if !modifiers.is_empty() {
                    self.hold_chord(&modifiers.parse()?)?;
                }
                self.compositor().take_human_input(Input::Button(button_code(button), down));
                self.compositor().release_held(None);
            }
            Human::Wheel { across, down } => {
                let turns = [(across, Direction::Left, Direction::Right), (down, Direction::Up, Direction::Down)];
                for (notches, back, on) in turns.into_iter().filter(|turn| turn.0 != 0) {
                    self.compositor()
                        .scroll(if notches < 0 { back } else { on }, notches.unsigned_abs().min(MAX_NOTCHES));
                }
            }
            Human::Key { chord } => self.tap_chord(&chord)?,
            Human::Text { text } => self.enter(&self.keyboard_app()?, &with_line_feeds(&text), Breaks::Keys).await?,
            _ => {}
        }
        Ok(())
    }

    /// All but the picture.
    fn outlook(&self) -> View {
        let (compositor, handoff) = (self.compositor(), self.handoff());
        let (Size { width, height }, notice) = (compositor.scene.output().size(), handoff.notice());
        let title = compositor
            .scene
            .focus()
            .and_then(|focus| compositor.scene.window(focus.window))
            .map(|window| window.title())
            .unwrap_or_default();
        let mode = |mode| match mode {
            Mode::Asking => "asking",
            Mode::HandsOff => "hands_off",
            Mode::Paused => "paused",
            Mode::Waiting => "waiting",
        };
        let seconds = notice.as_ref().map_or(0, |notice| notice.seconds);
        let strip = notice.map(|notice| Strip { mode: mode(notice.mode), line: notice.line, who: notice.who });
        View {
            width,
            height,
            bands: vec![],
            patch: None,
            title,
            taken: handoff.is_taken(),
            pointer: compositor.devices.position(),
            strip,
            seconds,
        }
    }

    /// A viewer asks again when it has drawn, so a slow one skips frames and holds nothing up.
    async fn view(&self) -> Result<Reply> {
        self.handoff().watch_latch();
        self.handoff().check_latch();
        let old = self.context.viewers.borrow_mut().remove(&self.controller);
        let news = || {
            self.changes();
            let view = self.outlook();
            let frame = self.compositor().canvas.frame();
            let is_known = |(seen, told): &(Frame, View)| {
                *seen == frame && *told == View { seconds: told.seconds, ..view.clone() }
            };
            (!old.as_ref().is_some_and(is_known)).then_some((frame, view))
        };
        let Some((frame, view)) = self.runtime().until(Instant::now() + FOREVER, news).await else {
            return Ok(Reply::default());
        };
        let old = old.as_ref().map(|old| &old.0);
        let patch = old.and_then(|old| frame.patch(old, MAX_RUNS));
        let (changed, bands) = frame.since(if patch.is_some() { Some(&frame) } else { old });
        let size = Size { width: view.width, height: bands.iter().map(|band| band.1).sum() };
        let text =
            serde_json::to_string(&View { bands, patch, ..view.clone() }).map_err(Error::cannot("write JSON"))?;
        self.context.viewers.borrow_mut().insert(self.controller.clone(), (frame, view));
        let source = Rect::new(0, 0, size.width as i32, size.height as i32);
        let encode = move || Ok(Picture::new(changed.png_file()?, Format::Png, size, source));
        Ok(Reply {
            text: Some(text),
            picture: if size.height > 0 { Some(self.runtime().beside(encode).await?) } else { None },
            ..Reply::default()
        })
    }

    async fn glimpse(&self, region: Option<Rect>, max_size: Option<u32>) -> Result<Reply> {
        // What the agent has seen is its own business.
        let seen = self.context.queue.seen();
        let query = PictureQuery { region, max_size, ..PictureQuery::default() };
        let shot = self.shoot(&query).await?;
        self.context.queue.see(seen);
        let picture = Some(self.runtime().beside(move || shot.encode(&query)).await?);
        let Some(region) = region else { return Ok(Reply { picture, ..Reply::default() }) };
        let mut lines = self.terminal_text_in(region).await?;
        if let Ok(snapshot) = self.snapshot(Scope { skip_buried: true, ..Scope::default() }).await {
            let is_in = |&index: &usize| {
                let control = &snapshot[index];
                control.sight == Sight::Shown
                    && !control.name.is_empty()
                    && control.visible_part().is_some_and(|part| part.intersection(region).is_some())
            };
            lines.extend(
                snapshot
                    .all()
                    .filter(is_in)
                    .take(MAX_CONTROLS)
                    .map(|index| self.controls().name(&snapshot, index).to_string()),
            );
        }
        Ok(Reply { picture, text: Some(clipped(&lines.join("\n"), 100_000).into()), ..Reply::default() })
    }
}
