//! Taking the desktop for a drive, and giving it back.

use std::time::{Duration, Instant};

use agentcomp_desktops::Signal;
use agentcomp_latch::Event;
use agentcomp_protocol::{ErrorKind, Result, bail};
use agentcomp_strip::{keep_strip, theme::Button};
use agentcomp_ui::events::Output;

use super::{
    AFTERGLOW, HostControl, HostState,
    ipc_worker::{Order, Report},
    scene_sync::Left,
};
use crate::services::handoff::Handoff;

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

impl HostControl {
    /// The event loop calls it before the steps and after them. Returns when it is next due.
    pub fn tend(&self, is_in_gesture: bool) -> Option<Instant> {
        let state = &mut *self.state.borrow_mut();
        if let Err(error) = self.hear_host(state).and_then(|()| self.show_host(state, is_in_gesture)) {
            self.stop_driving(state, error);
            // The keys and the strip go now, since the session may be ending.
            let _ = self.show_host(state, is_in_gesture);
        }
        state.link.flush().unwrap_or_else(|error| self.lose_desktop(state, error));
        let change = match state.phase {
            Phase::Leaving { end, .. } | Phase::Returning { end, .. } => Some(end),
            _ => state.echo.map(|echo| echo.0),
        };
        let change = change.filter(|&at| Instant::now() < at);
        (state.is_engaged || state.echo.is_some()).then(|| change.into_iter().fold(Instant::now() + TICK, Instant::min))
    }

    /// For a session that ends.
    pub fn give_back(&self) {
        self.handoff.borrow_mut().revoke();
        self.handoff.borrow_mut().set_question(None);
        self.tend(false);
        let mut state = self.state.borrow_mut();
        while !state.worker.is_idle() && state.worker.report(UNBINDING).is_some() {}
        // Other sessions go by our status, which is removed when we exit.
        state.echo.inspect(|(until, _)| std::thread::sleep(until.saturating_duration_since(Instant::now())));
    }

    fn hear_host(&self, state: &mut HostState) -> Result<()> {
        let mut events = vec![];
        for button in state.overlay.take_input(&mut state.link)? {
            match button {
                Button::Allow | Button::Deny => self.handoff.borrow_mut().answer(button == Button::Allow),
                button => events.extend(button.event(&state.link.path)),
            }
        }
        if let Some((touches, began)) = &mut state.touches {
            let is_touched = touches.have_come();
            if !matches!(state.phase, Phase::Driving) {
                *began = Instant::now();
            } else if is_touched {
                self.handoff.borrow_mut().human.released();
                events.extend(Button::Pause.event(&state.link.path).filter(|_| began.elapsed() > LETTING_GO));
            }
        }
        let mut result = Ok(());
        while let Some(report) = state.worker.report(Duration::ZERO) {
            match report {
                Report::Gone => self.lose_desktop(state, ErrorKind::Failed.error("its IPC has closed")),
                _ if !state.is_engaged => {}
                Report::Done(Ok(survey)) => {
                    survey.into_iter().for_each(|survey| state.take_survey(survey, &mut self.compositor.get()))
                }
                Report::Done(Err(error)) => result = Err(error),
                Report::Signal(Signal::Changed) => state.is_stale = true,
                Report::Signal(Signal::Pause) => events.extend(Button::Pause.event(&state.link.path)),
                Report::Signal(Signal::Quiet) => events.push(Event::ToggleQuiet),
                Report::Signal(Signal::Reloaded) => result = result.and(self.take_devices(state)),
            }
        }
        events.into_iter().try_for_each(|event| self.handoff.borrow_mut().apply(event)).and(result)
    }

    fn take_devices(&self, state: &mut HostState) -> Result<()> {
        state.worker.order(Order::BindKeys(true));
        state.is_stale = true;
        let mut compositor = self.compositor.get();
        if compositor.devices.relay.is_none() {
            compositor.devices.relay = Some(state.managers.devices(&state.link)?);
        }
        compositor.repeat_keymap()
    }

    fn show_host(&self, state: &mut HostState, is_in_gesture: bool) -> Result<()> {
        let (is_engaged, is_paused) = {
            let mut handoff = self.handoff.borrow_mut();
            let is_paused = (handoff.has_drive() || handoff.question().is_some()) && handoff.check_latch();
            (
                handoff.has_drive() || handoff.question().is_some_and(|question| question.answer != Some(false)),
                is_paused,
            )
        };
        let was_engaged = std::mem::replace(&mut state.is_engaged, is_engaged);
        let was_driving = matches!(state.phase, Phase::Driving);
        self.pass_turn(state, is_paused, is_in_gesture)?;
        if was_driving && !matches!(state.phase, Phase::Driving) {
            state.echo = Some((Instant::now() + ECHO, state.link.sync()));
        }
        match (was_engaged, is_engaged) {
            (false, true) => {
                state.touches.iter_mut().try_for_each(|(touches, _)| touches.open())?;
                self.take_devices(state)?;
            }
            (true, false) => {
                self.compositor.get().devices.relay = None;
                state.touches.iter_mut().for_each(|(touches, _)| touches.close());
                state.worker.order(Order::BindKeys(false));
                state.work_areas = None;
            }
            _ => {}
        }
        let syncs = state.link.heard.syncs;
        state.echo.take_if(|&mut (until, sync)| Instant::now() >= until && syncs >= sync);
        self.warn_others(state, &mut self.handoff.borrow_mut())?;

        let seen = self.see_host(state);
        self.show_strip(state, is_paused).and(seen)?;
        if is_engaged && state.worker.is_idle() && std::mem::take(&mut state.is_stale) {
            state.worker.order(Order::Survey);
        }
        Ok(())
    }

    fn see_host(&self, state: &mut HostState) -> Result<()> {
        // With the screens, every point may have moved.
        if state.follow_screens(&mut self.compositor.get())? && self.handoff.borrow().has_drive() {
            self.handoff.borrow_mut().human.has_acted();
        }
        let is_used = !matches!(state.phase, Phase::Driving) || state.used.is_some_and(|at| at.elapsed() < AFTERGLOW);
        if state.phase.sees() { state.take_frames(&mut self.compositor.get(), is_used) } else { Ok(()) }
    }

    fn warn_others(&self, state: &HostState, handoff: &mut Handoff) -> Result<()> {
        handoff.set_drives_host(matches!(state.phase, Phase::Driving) || state.echo.is_some());
        if handoff.has_drive() && handoff.drives_host() && !handoff.has_warned() {
            bail!(Failed, "the state folder cannot be written, so the agent's input could pass for the human's");
        }
        Ok(())
    }

    fn pass_turn(&self, state: &mut HostState, is_paused: bool, is_in_gesture: bool) -> Result<()> {
        let (now, has_drive, mut compositor) =
            (Instant::now(), self.handoff.borrow().has_drive(), self.compositor.get());
        state.phase = match std::mem::replace(&mut state.phase, Phase::Free) {
            Phase::Free if !has_drive || is_paused => Phase::Free,
            _ if !has_drive => {
                compositor.release_all();
                state.forget(&mut compositor);
                Phase::Free
            }
            Phase::Free => {
                state.is_stale = true;
                Phase::Driving
            }
            Phase::Driving if is_paused && !is_in_gesture => {
                compositor.shelve_held();
                Phase::Leaving {
                    end: now + LEAVING,
                    look: state.screencopy.look(),
                    was_on_strip: state.overlay.has_pointer(),
                }
            }
            Phase::Leaving { end, look, was_on_strip }
                if now >= end && (state.screencopy.has_seen(look) || now >= end + SHOWING) =>
            {
                state.screencopy.shut();
                Phase::Away(Left::of(&compositor, was_on_strip))
            }
            Phase::Away(left) if !is_paused => {
                // What it hovers over has to look as it did, and the human may have changed every keyboard's layout.
                compositor
                    .devices
                    .position()
                    .filter(|_| !left.was_on_strip)
                    .inspect(|&position| compositor.move_pointer(position));
                compositor.repeat_keymap()?;
                let (look, survey) = (state.screencopy.look(), state.worker.order(Order::Survey));
                Phase::Returning { left, look, survey, end: now + RETURNING }
            }
            Phase::Returning { left, .. } if is_paused => {
                state.screencopy.shut();
                Phase::Away(left)
            }
            Phase::Returning { left, look, survey, .. }
                if state.screencopy.has_seen(look) && state.worker.has_done(survey) && left.is_like(&compositor) =>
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
    fn show_strip(&self, state: &mut HostState, is_paused: bool) -> Result<()> {
        let is_ours = state.is_engaged && (!is_paused || self.handoff.borrow().drives_host());
        let notice = self.handoff.borrow().notice().filter(|_| is_ours);
        if is_paused && state.kept.is_none_or(|at| at.elapsed() > SHOWING) {
            keep_strip(&state.link.path);
            state.kept = Some(Instant::now());
        }
        state.kept.take_if(|_| !is_paused);
        let HostState { overlay, link, work_areas, .. } = state;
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
        state.is_stale |= old != overlay.areas(link);
        // A fullscreen window may cover the quiet line, which is then never shown.
        let is_shown =
            notice.is_none_or(|notice| overlay.is_shown(link, (!notice.quiet).then(|| Instant::now() - SHOWING / 2)));
        state.unshown_since = (!is_shown).then(|| state.unshown_since.unwrap_or_else(Instant::now));
        if state.unshown_since.is_some_and(|since| since.elapsed() > SHOWING) {
            bail!(Failed, "the strip is not shown on every screen, as when one is off or locked");
        }
        Ok(())
    }
}
