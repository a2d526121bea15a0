//! Clicking, hovering, dragging and scrolling.

use std::time::{Duration, Instant};

use agentcomp_a11y::{Call, Kind, Quirk};
use agentcomp_protocol::{
    ErrorKind, Reply, Result,
    action::{Button, Click, Direction, Drag, Move, Scroll},
    bail,
    keys::Chord,
};
use atspi::State;

use super::keyboard::hold_time;
use crate::{
    steps::{
        Step,
        engine::progress::Progress,
        targeting::aim::{Aimed, Found, Intent},
    },
    wayland::{
        scene::Recipient,
        seat::{self, Switch},
    },
};

/// How long a drop target gets to say that it wants what is carried.
const WELCOME: Duration = Duration::from_secs(1);

/// The moves of a drag. The first few are short, to cross each toolkit's threshold near the start.
const NUDGES: [f64; 4] = [3.0, 7.0, 12.0, 20.0];
const STRIDES: i32 = 6;

fn modifiers(text: Option<&str>) -> Result<Chord> {
    text.map_or(Ok(Chord::default()), str::parse)
}

impl Step {
    /// Moves the pointer, and returns the app that will get what it does there.
    pub fn point_at(&self, (x, y): (i32, i32)) -> Result<Recipient> {
        self.check_point((x, y))?;
        self.compositor().move_pointer((x, y));
        if let Some(app) = self.foreign_app_at((x, y)) {
            return Ok(app);
        }
        let compositor = self.compositor();
        let menu = compositor.scene.focus().filter(|focus| focus.kind == Kind::Menu).map(|menu| menu.surface.clone());
        let is_empty = compositor.scene.layout().is_empty();
        let app = compositor.devices.pointer_focus().or(menu).and_then(|surface| compositor.scene.app_of(&surface));
        drop(compositor);
        app.ok_or_else(|| match is_empty {
            true => self.nothing_open(),
            false => ErrorKind::NotFound.error(format!("there is no window at {x},{y}; `windows` gives their boxes")),
        })
    }

    /// The first point where a click will not join the last one in a double click. If there is
    /// none, it waits until the time for that has passed, and checks that the way is still clear.
    async fn fresh_point(&self, aimed: &Aimed, found: Option<&Found>, button: Button) -> Result<(i32, i32)> {
        let merges_until = |point| self.compositor().click_merges_until(button, point);
        if let Some(&point) = aimed.points.iter().find(|&&point| merges_until(point).is_none()) {
            return Ok(point);
        }
        let revision = self.tree_revision();
        self.runtime().rest_until(merges_until(aimed.points[0]).unwrap_or_else(Instant::now)).await;
        let Some(found) = found.filter(|_| self.tree_revision() != revision) else { return Ok(aimed.points[0]) };
        let again = self.when_ready(async || self.reach(self.find_again(found).await?, Intent::Press).await).await?;
        let has_moved = again.found.is_some_and(|now| now.control().bounds() != found.control().bounds());
        Ok(if has_moved { again.points[0] } else { aimed.points[0] })
    }

    /// GTK drops a double click or a drag that begins while it still remembers another click.
    async fn let_clicks_pass(&self) {
        let forgotten = self.compositor().devices.clicks_forgotten();
        self.runtime().rest_until(forgotten.unwrap_or_else(Instant::now)).await;
    }

    /// One plain click, as a part of another action.
    pub async fn click_on(&self, aimed: &Aimed, found: Option<&Found>) -> Result<(Recipient, (i32, i32))> {
        let point = self.fresh_point(aimed, found, Button::Left).await?;
        let app = self.point_at(point)?;
        self.tap(Button::Left);
        Ok((app, point))
    }

    pub fn tap(&self, button: Button) {
        [true, false].into_iter().for_each(|down| self.compositor().set(Switch::Button(button), down));
    }

    pub async fn click(&self, click: Click) -> Result<Reply> {
        let (modifiers, hold) = (modifiers(click.modifiers.as_deref())?, hold_time(click.stroke)?);
        let button = Switch::Button(click.button);
        self.check_stroke(&[button], click.stroke)?;
        if click.count > 1 || click.stroke.down {
            self.let_clicks_pass().await;
        }
        let aimed = self
            .aim(&click.target, &click.narrowing, if click.stroke.up { Intent::Touch } else { Intent::Click })
            .await?;
        if let Some(found) = aimed.found.as_ref().filter(|found| found.control().place.is_unplaced) {
            if click.button != Button::Left
                || click.count > 1
                || click.stroke != Default::default()
                || click.modifiers.is_some()
            {
                return Err(self.out_of_reach(found));
            }
            let (before, app) = (self.before(), self.choose_by_keys(found).await?);
            return Ok(Reply {
                target: self.acted(&aimed, aimed.points[0]),
                ..self.conclude(Some(app), before).await?
            });
        }
        let point = if click.stroke.up {
            aimed.points[0]
        } else {
            self.fresh_point(&aimed, aimed.found.as_ref(), click.button).await?
        };
        let before = self.before();
        self.set_progress(Progress::gesture(Instant::now()));
        let app = if click.stroke.up { self.carry(point).await? } else { self.point_at(point)? };
        self.hold_chord(&modifiers)?;
        if !click.stroke.up {
            self.compositor().devices.drag = seat::Drag::None;
            for _ in 1..click.count {
                self.tap(click.button);
                // Firefox takes presses with the same time for one.
                self.runtime().rest_until(Instant::now() + Duration::from_millis(2)).await;
            }
            self.compositor().set(button, true);
        }
        if click.stroke.down {
            self.leave_down();
        } else {
            self.keep_down(hold).await;
            self.compositor().set(button, false);
            self.compositor().release_held(None);
        }
        if click.stroke.up {
            self.check_drop(&click.target)?;
        }
        if let Some(item) = aimed.found.as_ref().filter(|_| click.count == 1 && click.stroke == Default::default()) {
            self.see_item_fire(item, &app, click.button).await?;
        }
        Ok(Reply { target: self.acted(&aimed, point), ..self.conclude(Some(app), before).await? })
    }

    pub async fn hover(&self, to: Move) -> Result<Reply> {
        let aimed = self.aim(&to.target, &to.narrowing, Intent::Touch).await?;
        let (before, (x, y)) = (self.before(), aimed.points[0]);
        // Menus take one motion for the popup having appeared under a resting pointer.
        if aimed.found.is_some() {
            let first = self.point_at((x - 1, y)).ok();
            // Under X11, two that wait together are merged.
            if let Some(app) = first.filter(|app| app.pacing().is_x11) {
                self.digested(&app).await?;
            }
        }
        let app = self.point_at((x, y)).ok();
        Ok(Reply { target: self.acted(&aimed, (x, y)), ..self.conclude(app, before).await? })
    }

    pub async fn scroll(&self, scroll: Scroll) -> Result<Reply> {
        let modifiers = modifiers(scroll.modifiers.as_deref())?;
        let aimed = match &scroll.at {
            Some(target) => self.aim(target, &scroll.narrowing, Intent::Touch).await?,
            None => {
                let resting = self.compositor().devices.position().filter(|_| scroll.narrowing.window.is_none());
                let centre =
                    || self.find_window(scroll.narrowing.window.as_deref()).map(|window| window.bounds.centre());
                let point = resting.map_or_else(centre, Ok)?;
                Aimed { points: vec![point], found: None }
            }
        };
        let (before, app) = (self.before(), self.point_at(aimed.points[0])?);
        if self.context.desktop.ways().has_surfaces && self.compositor().devices.pointer_focus().is_none() {
            bail!(Covered, "an open menu has the pointer; close it with `key Escape`");
        }
        self.set_progress(Progress::gesture(Instant::now()));
        self.hold_chord(&modifiers)?;
        self.turn_wheel(&app, scroll.direction, scroll.notches).await?;
        self.compositor().release_held(None);
        Ok(Reply { target: self.acted(&aimed, aimed.points[0]), ..self.conclude(Some(app), before).await? })
    }

    pub async fn turn_wheel(&self, app: &Recipient, direction: Direction, notches: u32) -> Result<()> {
        if app.pacing().is_x11 {
            self.compositor().nudge_wheel(direction);
            self.digested(app).await?;
        }
        // One event can carry many notches, and Qt Quick drops all but the last of several events.
        if !app.has(Quirk::ScrollsAPageAtMost) {
            self.compositor().scroll(direction, notches);
            return Ok(());
        }
        for notch in 1..=notches {
            self.compositor().scroll(direction, 1);
            if notch % 100 == 0 {
                self.delivered(app).await?;
            }
        }
        Ok(())
    }

    pub async fn drag(&self, drag: Drag) -> Result<Reply> {
        let modifiers = modifiers(drag.modifiers.as_deref())?;
        let button = Switch::Button(drag.button);
        self.check_stroke(&[button], Default::default())?;
        self.let_clicks_pass().await;
        // Bringing either into view may move the other, so both are checked before the press.
        self.aim(&drag.to, &drag.narrowing, Intent::Touch).await?;
        let mut from = self.aim(&drag.from, &drag.narrowing, Intent::Press).await?;
        let revision = self.tree_revision();
        let to = self.aim(&drag.to, &drag.narrowing, Intent::Touch).await?;
        if self.tree_revision() != revision
            && let Some(found) = &from.found
            && self.find_again(found).await?.control().bounds() != found.control().bounds()
        {
            bail!(
                Covered,
                "the two targets are not in view together; use `click --down`, `scroll` and `click --up` in a `batch`"
            );
        }
        if let Some(found) = from.found.as_ref().filter(|found| found.control().aria == "slider") {
            from.points = self.handle_of(found).await?.map_or(from.points, |handle| vec![handle]);
        }
        let start = self.fresh_point(&from, from.found.as_ref(), drag.button).await?;
        let (before, source) = (self.before(), self.point_at(start)?);
        self.set_progress(Progress::gesture(Instant::now()));
        self.hold_chord(&modifiers)?;
        self.compositor().devices.drag = seat::Drag::None;
        self.compositor().set(button, true);
        self.digested(&source).await?;
        let destination = self.carry(to.points[0]).await?;
        self.compositor().set(button, false);
        self.compositor().release_held(None);
        self.set_progress(Progress::Done);
        self.digested(&source).await?;
        self.check_drop(&drag.to)?;
        Ok(Reply { target: self.acted(&from, start), ..self.conclude(Some(destination), before).await? })
    }

    fn check_drop(&self, target: &str) -> Result<()> {
        if self.compositor().devices.drag == (seat::Drag::Dropped { accepted: false }) {
            bail!(
                Failed,
                "{target} did not accept the drop, so the drag was cancelled; check that it takes such items"
            );
        }
        Ok(())
    }

    /// Moves to a point in steps while a button is down, and waits for a drop to be welcome there.
    async fn carry(&self, to: (i32, i32)) -> Result<Recipient> {
        let from = self.compositor().devices.position().unwrap_or(to);
        let source = self.compositor().devices.pointer_focus();
        let source =
            source.and_then(|surface| self.compositor().scene.app_of(&surface)).or_else(|| self.foreign_app_at(from));
        let (dx, dy) = (f64::from(to.0 - from.0), f64::from(to.1 - from.1));
        let nudges = NUDGES.map(|pixels| pixels * self.scale() / dx.hypot(dy));
        let strides =
            (1..=STRIDES).map(|stride| f64::from(stride) / f64::from(STRIDES)).filter(|&part| part > nudges[3]);
        let path = nudges.into_iter().filter(|&part| part < 1.0).chain(strides);
        let path = path.map(|part| (from.0 + (dx * part) as i32, from.1 + (dy * part) as i32));
        // A target decides on a drop when the pointer moves within it, not when it enters.
        let mut destination = None;
        for point in path.chain([(to.0 - 1, to.1), to]) {
            self.compositor().move_pointer(point);
            destination = self.foreign_app_at(point).or_else(|| {
                let (index, scene) = (self.surface_at(point)?, &self.compositor().scene);
                scene.app_of(&scene.layout()[index].surface)
            });
            for app in source.iter().chain(destination.iter().filter(|&app| Some(app) != source.as_ref())) {
                self.digested_motion(app).await?;
            }
        }
        self.holds(Instant::now() + WELCOME, || {
            self.compositor().devices.drag != seat::Drag::Carrying { welcome: false }
        })
        .await;
        destination.or(source).ok_or_else(|| self.nothing_open())
    }

    /// Where a slider's handle is, going by its value.
    async fn handle_of(&self, slider: &Found) -> Result<Option<(i32, i32)>> {
        let control = slider.control();
        let numbers = self
            .ask(control, ["MinimumValue", "MaximumValue", "CurrentValue"].map(Call::Number))
            .await?
            .map(|answer| answer.number());
        let ([Some(least), Some(most), Some(value)], Some(bounds)) = (numbers, control.bounds()) else {
            return Ok(None);
        };
        let part = Some((value - least) / (most - least)).filter(|part| (0.0..=1.0).contains(part));
        // The handle's centre stops half of its width, which is about the slider's own, from each end.
        // GTK 3 and newer versions of GTK 4 count their padding into the box.
        let along = |start: i32, length: i32, across: i32, part: f64| {
            let width = if control.has(Quirk::PadsSliders) || control.has(Quirk::LosesPadding) { 24.0 } else { 14.0 };
            let inset = f64::from(across).min(width * slider.snapshot.stage.scale) / 2.0;
            start.saturating_add((inset + part * (f64::from(length) - 2.0 * inset)) as i32)
        };
        let (x, y) = bounds.centre();
        let handle = part.map(|part| match control.states.has(State::Vertical) || bounds.height > bounds.width {
            true if control.has(Quirk::SlidesUpwards) => (x, along(bounds.y, bounds.height, bounds.width, 1.0 - part)),
            true => (x, along(bounds.y, bounds.height, bounds.width, part)),
            false => (along(bounds.x, bounds.width, bounds.height, part), y),
        });
        Ok(handle.filter(|&handle| control.place.clip.contains(handle)))
    }
}
