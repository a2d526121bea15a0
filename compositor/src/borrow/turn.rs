//! Taking the desktop for a drive, and giving it back.

use std::time::{Duration, Instant};

use agentcomp_protocol::{ErrorKind, Result, bail};

use super::{
    AFTERGLOW, Borrowed, Signal,
    clerk::{Order, Report},
    sight::Left,
};
use crate::{
    client::events::Output,
    context::Context,
    handoff::{Event, Handoff},
    host::{Button, keep_strip},
};

/// How long the strip may take to appear, or to show a new drawing.
const SHOWING: Duration = Duration::from_secs(2);
/// How long input may take from the host to a window, and from a browser to the viewer's server.
const ECHO: Duration = Duration::from_millis(500);
/// How long apps get to draw the agent's last input, before we note how it left them.
const LEAVING: Duration = Duration::from_millis(150);
/// How long they get to look that way again. It is longer than the blink of a caret.
const RETURNING: Duration = Duration::from_millis(1500);
/// For this long after Allow or Resume, a hand is still leaving the mouse, and agents only wait for it.
const LETTING_GO: Duration = Duration::from_secs(1);
const UNBINDING: Duration = Duration::from_millis(500);
const TICK: Duration = Duration::from_millis(250);

pub enum Phase {
    /// No drive is open.
    Free,
    Driving,
    /// A pause began. The agent has left at the `end`, or as soon after as this look shows its last input.
    Leaving {
        end: Instant,
        look: u64,
        was_on_strip: bool,
    },
    Away(Left),
    /// The pause has ended. If this look and this survey do not find the windows as they were left by the `end`, the human has used them.
    Returning {
        left: Left,
        look: u64,
        survey: u64,
        end: Instant,
    },
}

impl Phase {
    pub fn sees(&self) -> bool {
        !matches!(self, Self::Free | Self::Away(_))
    }
}

impl Context {
    /// The event loop calls it before the steps and after them. Returns when it is next due.
    pub fn tend_desktop(&self) -> Option<Instant> {
        self.with_borrowed(|borrowed| {
            if let Err(error) = self.hear_host(borrowed).and_then(|()| self.show_host(borrowed)) {
                self.stop_driving(borrowed, error);
                // The keys and the strip go now, since the session may be ending.
                let _ = self.show_host(borrowed);
            }
            borrowed.link.flush().unwrap_or_else(|error| self.lose_desktop(borrowed, error));
            let change = match borrowed.phase {
                Phase::Leaving { end, .. } | Phase::Returning { end, .. } => Some(end),
                _ => borrowed.echo.map(|echo| echo.0),
            };
            let change = change.filter(|&at| Instant::now() < at);
            (borrowed.is_engaged || borrowed.echo.is_some())
                .then(|| change.into_iter().fold(Instant::now() + TICK, Instant::min))
        })?
    }

    /// For a session that ends.
    pub fn return_desktop(&self) {
        self.handoff.borrow_mut().revoke();
        self.handoff.borrow_mut().question = None;
        self.tend_desktop();
        self.with_borrowed(|borrowed| {
            while !borrowed.clerk.is_idle() && borrowed.clerk.report(UNBINDING).is_some() {}
            // The others go by our note, which goes with us.
            borrowed.echo.inspect(|(until, _)| std::thread::sleep(until.saturating_duration_since(Instant::now())));
        });
    }

    fn hear_host(&self, borrowed: &mut Borrowed) -> Result<()> {
        let mut events = vec![];
        for button in borrowed.overlay.take_input(&mut borrowed.link)? {
            match button {
                Button::Allow | Button::Deny => self.handoff.borrow_mut().answer(button == Button::Allow),
                button => events.extend(button.event(&borrowed.link.path)),
            }
        }
        if let Some((touches, began)) = &mut borrowed.touches {
            let is_touched = touches.have_come();
            if !matches!(borrowed.phase, Phase::Driving) {
                *began = Instant::now();
            } else if is_touched {
                self.handoff.borrow_mut().human.released();
                events.extend(Button::Pause.event(&borrowed.link.path).filter(|_| began.elapsed() > LETTING_GO));
            }
        }
        let mut result = Ok(());
        while let Some(report) = borrowed.clerk.report(Duration::ZERO) {
            match report {
                Report::Gone => self.lose_desktop(borrowed, ErrorKind::Failed.error("its IPC has closed")),
                _ if !borrowed.is_engaged => {}
                Report::Done(Ok(survey)) => {
                    survey.into_iter().for_each(|survey| borrowed.take_survey(survey, &mut self.desktop()))
                }
                Report::Done(Err(error)) => result = Err(error),
                Report::Signal(Signal::Changed) => borrowed.is_stale = true,
                Report::Signal(Signal::Pause) => events.extend(Button::Pause.event(&borrowed.link.path)),
                Report::Signal(Signal::Quiet) => events.push(Event::ToggleQuiet),
                Report::Signal(Signal::Reloaded) => result = result.and(self.take_devices(borrowed)),
            }
        }
        events.into_iter().try_for_each(|event| self.handoff.borrow_mut().apply(event)).and(result)
    }

    fn take_devices(&self, borrowed: &mut Borrowed) -> Result<()> {
        borrowed.clerk.order(Order::BindKeys(true));
        borrowed.is_stale = true;
        let mut desktop = self.desktop();
        if desktop.devices.borrowed.is_none() {
            desktop.devices.borrowed = Some(borrowed.makers.hands(&borrowed.link)?);
        }
        desktop.repeat_keymap()
    }

    fn show_host(&self, borrowed: &mut Borrowed) -> Result<()> {
        let (is_engaged, is_paused) = {
            let mut handoff = self.handoff.borrow_mut();
            let is_paused = (handoff.has_drive() || handoff.question.is_some()) && handoff.check_latch();
            (
                handoff.has_drive() || handoff.question.as_ref().is_some_and(|question| question.answer != Some(false)),
                is_paused,
            )
        };
        let was_engaged = std::mem::replace(&mut borrowed.is_engaged, is_engaged);
        let was_borrowing = matches!(borrowed.phase, Phase::Driving);
        self.pass_turn(borrowed, is_paused)?;
        if was_borrowing && !matches!(borrowed.phase, Phase::Driving) {
            borrowed.echo = Some((Instant::now() + ECHO, borrowed.link.sync()));
        }
        match (was_engaged, is_engaged) {
            (false, true) => {
                borrowed.touches.iter_mut().try_for_each(|(touches, _)| touches.open())?;
                self.take_devices(borrowed)?;
            }
            (true, false) => {
                self.desktop().devices.borrowed = None;
                borrowed.touches.iter_mut().for_each(|(touches, _)| touches.close());
                borrowed.clerk.order(Order::BindKeys(false));
                borrowed.work_areas = None;
            }
            _ => {}
        }
        let syncs = borrowed.link.heard.syncs;
        borrowed.echo.take_if(|&mut (until, sync)| Instant::now() >= until && syncs >= sync);
        self.warn_others(borrowed, &mut self.handoff.borrow_mut())?;

        let seen = self.see_host(borrowed);
        self.show_strip(borrowed, is_paused).and(seen)?;
        if is_engaged && borrowed.clerk.is_idle() && std::mem::take(&mut borrowed.is_stale) {
            borrowed.clerk.order(Order::Survey);
        }
        Ok(())
    }

    fn see_host(&self, borrowed: &mut Borrowed) -> Result<()> {
        // With the screens, every point may have moved.
        if borrowed.follow_screens(&mut self.desktop())? && self.handoff.borrow().has_drive() {
            self.handoff.borrow_mut().human.has_acted();
        }
        let is_used =
            !matches!(borrowed.phase, Phase::Driving) || borrowed.used.is_some_and(|at| at.elapsed() < AFTERGLOW);
        if borrowed.phase.sees() { borrowed.take_frames(&mut self.desktop(), is_used) } else { Ok(()) }
    }

    fn warn_others(&self, borrowed: &Borrowed, handoff: &mut Handoff) -> Result<()> {
        handoff.is_borrowing = matches!(borrowed.phase, Phase::Driving) || borrowed.echo.is_some();
        handoff.publish(None, false);
        if handoff.has_drive() && handoff.is_borrowing && !handoff.has_warned() {
            bail!(Failed, "the state folder cannot be written, so the agent's input could pass for the human's");
        }
        Ok(())
    }

    fn pass_turn(&self, borrowed: &mut Borrowed, is_paused: bool) -> Result<()> {
        let (now, has_drive, mut desktop) = (Instant::now(), self.handoff.borrow().has_drive(), self.desktop());
        borrowed.phase = match std::mem::replace(&mut borrowed.phase, Phase::Free) {
            Phase::Free if !has_drive || is_paused => Phase::Free,
            _ if !has_drive => {
                desktop.release_all();
                borrowed.forget(&mut desktop);
                Phase::Free
            }
            Phase::Free => {
                borrowed.is_stale = true;
                Phase::Driving
            }
            Phase::Driving if is_paused && self.queue.gesture_end().is_none() => {
                desktop.shelve_held();
                Phase::Leaving {
                    end: now + LEAVING,
                    look: borrowed.eyes.look(),
                    was_on_strip: borrowed.overlay.has_pointer(),
                }
            }
            Phase::Leaving { end, look, was_on_strip }
                if now >= end && (borrowed.eyes.has_seen(look) || now >= end + SHOWING) =>
            {
                borrowed.eyes.shut();
                Phase::Away(Left::of(&desktop, was_on_strip))
            }
            Phase::Away(left) if !is_paused => {
                // What it hovers over has to look as it did, and the human may have changed every keyboard's layout.
                desktop
                    .devices
                    .position()
                    .filter(|_| !left.was_on_strip)
                    .inspect(|&position| desktop.move_pointer(position));
                desktop.repeat_keymap()?;
                let (look, survey) = (borrowed.eyes.look(), borrowed.clerk.order(Order::Survey));
                Phase::Returning { left, look, survey, end: now + RETURNING }
            }
            Phase::Returning { left, .. } if is_paused => {
                borrowed.eyes.shut();
                Phase::Away(left)
            }
            Phase::Returning { left, look, survey, .. }
                if borrowed.eyes.has_seen(look) && borrowed.clerk.has_done(survey) && left.is_like(&desktop) =>
            {
                Phase::Driving
            }
            Phase::Returning { end, .. } if now >= end => {
                self.handoff.borrow_mut().human.has_acted();
                Phase::Driving
            }
            phase => phase,
        };
        Ok(())
    }

    /// A pause outlasts this session, so its strip is another process's. Ours stays until that has had time to come.
    fn show_strip(&self, borrowed: &mut Borrowed, is_paused: bool) -> Result<()> {
        let is_ours = borrowed.is_engaged && (!is_paused || self.handoff.borrow().is_borrowing);
        let notice = self.handoff.borrow().notice().filter(|_| is_ours);
        if is_paused && borrowed.kept.is_none_or(|at| at.elapsed() > SHOWING) {
            keep_strip(&borrowed.link.path);
            borrowed.kept = Some(Instant::now());
        }
        borrowed.kept.take_if(|_| !is_paused);
        let Borrowed { overlay, link, work_areas, .. } = borrowed;
        let bar = |screen: &Output| {
            Some(
                work_areas
                    .iter()
                    .flatten()
                    .find(|area| screen.area.contains(area.centre()))
                    .map_or(0, |area| area.y - screen.area.y),
            )
        };
        let old = overlay.areas(link);
        overlay.present(link, notice.as_ref().filter(|_| work_areas.is_some()), bar)?;
        borrowed.is_stale |= old != overlay.areas(link);
        // A fullscreen window may cover the quiet line, which is then never shown.
        let is_shown =
            notice.is_none_or(|notice| overlay.is_shown(link, (!notice.quiet).then(|| Instant::now() - SHOWING / 2)));
        borrowed.unshown_since = (!is_shown).then(|| borrowed.unshown_since.unwrap_or_else(Instant::now));
        if borrowed.unshown_since.is_some_and(|since| since.elapsed() > SHOWING) {
            bail!(Failed, "the strip is not shown on every screen, as when one is off or locked");
        }
        Ok(())
    }
}
