//! Giving way to the human.
//!
//! A step is parked by not being polled. What happens to it afterwards depends on how far it had come.

use std::{
    future::poll_fn,
    task::Poll,
    time::{Duration, Instant},
};

use agentcomp_protocol::{
    Error, ErrorKind, Result,
    action::{Action, Browse},
    target::{Narrowing, Target},
};

use super::Step;
use crate::{
    handoff::{self, Knowledge, LONGEST_PARK, Time},
    host,
};

/// How often a parked step looks at the wall clock, which may jump.
const GLANCE: Duration = Duration::from_secs(1);

/// A drag waits for its app at each point, and an app that hangs must not lock the human out.
const LONGEST_GESTURE: Duration = Duration::from_secs(4);

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub enum Progress {
    /// Nothing has been sent that cannot be sent again, so it starts over.
    #[default]
    Fresh,
    /// It goes on from here, but starts over if the human has used the apps.
    Begun,
    /// It goes on from here, but stops if the human has used the apps.
    Part { done: usize, all: usize, unit: &'static str },
    /// The same, once the browser has been told what to do.
    Sent,
    /// The same, in a long hold of a key or a button.
    Holding,
    /// It is inside a click, a drag or a chord. Until this time it is not parked, and the human's input waits.
    Gesture(Instant),
    /// All of its input has gone out. It is not parked.
    Done,
}

impl Progress {
    pub fn gesture() -> Self {
        Self::Gesture(Instant::now() + LONGEST_GESTURE)
    }

    pub fn gesture_end(self) -> Option<Instant> {
        if let Self::Gesture(end) = self { Some(end).filter(|&end| Instant::now() < end) } else { None }
    }
}

/// What a step needs the human to have left to it.
#[derive(Clone, Copy, PartialEq)]
pub enum Need {
    /// It asks for a drive, which waits for a pause to end.
    Asking,
    /// It only reads, which waits for a pause to end.
    Sight,
    /// It acts, which also waits for the human's hands to rest.
    Seat,
    /// It acts on what it finds by name, and so leaves the focus where the agent expects it.
    Aim,
    /// It acts on a point or on whatever has the focus, which the human may have changed.
    Trust(Knowledge),
}

impl Need {
    pub fn acts(self) -> bool {
        !matches!(self, Self::Asking | Self::Sight)
    }

    pub fn of(action: &Action) -> Self {
        let by = |narrowing: &Narrowing, targets: &[&String], named| {
            let is_point = |target: &&String| {
                matches!(narrowing.target(target), Target::Point(..)) || narrowing.cell(target).is_some()
            };
            if targets.is_empty() || targets.iter().any(is_point) { Self::Trust(Knowledge::Points) } else { named }
        };
        match action {
            Action::Click(click) => by(&click.narrowing, &[&click.target], Self::Aim),
            Action::Move(to) => by(&to.narrowing, &[&to.target], Self::Seat),
            Action::Drag(drag) => by(&drag.narrowing, &[&drag.from, &drag.to], Self::Seat),
            Action::Scroll(scroll) => by(&scroll.narrowing, scroll.at.as_ref().as_slice(), Self::Seat),
            Action::Type { .. } | Action::Key(_) | Action::Close { window: None } => Self::Trust(Knowledge::Focus),
            Action::Fill(_) | Action::Select(_) => Self::Aim,
            Action::Focus { .. } | Action::Close { .. } | Action::Resize { .. } | Action::ClipboardSet { .. } => {
                Self::Seat
            }
            Action::Browse(Browse::Tabs | Browse::Console { .. } | Browse::CdpUrl) => Self::Sight,
            Action::Browse(
                Browse::OpenTab { .. }
                | Browse::ActivateTab { .. }
                | Browse::CloseTab { tab: Some(_) }
                | Browse::Viewport { .. },
            ) => Self::Seat,
            // The human may have put another tab in front.
            Action::Browse(_) => Self::Trust(Knowledge::Focus),
            Action::DriveBegin(_) => Self::Asking,
            _ => Self::Sight,
        }
    }
}

/// Counts a step as waiting for the human.
struct Parked<'a>(&'a Step, Time);

impl Drop for Parked<'_> {
    fn drop(&mut self) {
        let parked = &mut self.0.handoff.borrow_mut().parked;
        parked.iter().position(|&since| since == self.1).map(|index| parked.swap_remove(index));
    }
}

impl Step {
    pub(super) fn set_progress(&self, progress: Progress) {
        if self.progress.replace(progress).gesture_end().is_some() {
            self.waker.ping();
        }
    }

    /// Runs work at the times that the human leaves to it.
    pub(super) async fn yielding<T>(&self, need: Need, attempt: impl AsyncFn() -> Result<T>) -> Result<T> {
        self.progress.set(Progress::Fresh);
        let mut work = Box::pin(attempt());
        let check_holder = || if need == Need::Asking { Ok(()) } else { self.check_holder() };
        loop {
            check_holder()?;
            self.park(need).await?;
            let relied_on = if let Need::Trust(knowledge) = need { knowledge } else { Knowledge::Focus };
            let is_overtaken = self.handoff.borrow_mut().human.has_overtaken(&self.controller, relied_on);
            match (self.progress.get(), is_overtaken) {
                (Progress::Fresh, true) if matches!(need, Need::Trust(_)) => return Err(self.overtaken()),
                (Progress::Part { .. } | Progress::Sent | Progress::Holding | Progress::Gesture(_), true) => {
                    return Err(self.overtaken());
                }
                (Progress::Fresh, _) | (Progress::Begun, true) => {
                    self.progress.set(Progress::Fresh);
                    work = Box::pin(attempt());
                }
                _ => self.take_seat()?,
            }
            if need == Need::Aim {
                self.handoff.borrow_mut().human.catch_up(&self.controller, Knowledge::Focus);
            }
            let run = poll_fn(|task| match check_holder() {
                Err(error) if self.progress.get() == Progress::Fresh => Poll::Ready(Some(Err(error))),
                Err(error) => Poll::Ready(Some(Err(error.kind.error(format!("{}: {error}", self.how_far(need)))))),
                Ok(()) if self.must_park(need) => Poll::Ready(None),
                Ok(()) => work.as_mut().poll(task).map(Some),
            });
            if let Some(result) = run.await {
                return result;
            }
        }
    }

    fn must_park(&self, need: Need) -> bool {
        if self.options.by_human {
            return false;
        }
        // An agent that waits for its turn must not keep another's drive from lapsing.
        let is_drivers = need != Need::Asking && self.check_holder().is_ok();
        let is_driving = self.with_borrowed(|borrowed| {
            is_drivers.then(|| borrowed.note_step());
            borrowed.is_driving()
        });
        let mut handoff = self.handoff.borrow_mut();
        if self.progress.get() == Progress::Done || self.progress.get().gesture_end().is_some() {
            return false;
        }
        let is_paused = handoff.check_latch();
        is_drivers.then(|| handoff.touch());
        is_paused
            || (is_driving == Some(false) && need != Need::Asking && handoff.has_drive())
            || (need.acts() && (handoff.human.busy_until().is_some() || self.desktop().devices.human_holds()))
    }

    /// Returns at once if the way is free.
    pub(super) async fn park(&self, need: Need) -> Result<()> {
        let must_park = self.must_park(need);
        // This is when a new controller is first seen.
        self.handoff.borrow_mut().human.has_overtaken(&self.controller, Knowledge::Focus);
        if !must_park {
            return Ok(());
        }
        if let Some(damage) = self.handoff.borrow().latch().damage().and_then(|_| handoff::latch_damage()) {
            return Err(ErrorKind::Held.error(damage));
        }
        let (parked, start) = (Parked(self, handoff::now()), Instant::now());
        self.handoff.borrow_mut().parked.push(parked.1);
        self.watch_latch();
        if let Some(host) = self.handoff.borrow().latch().host() {
            self.resource.parked();
            // The strip may have gone with the human's last login.
            host::keep_strip(host);
        }
        let limit = self.options.timeout.map(|timeout| self.started + timeout);
        loop {
            let rested = self.handoff.borrow().human.busy_until();
            let next = limit.into_iter().chain(rested).fold(Instant::now() + GLANCE, Instant::min);
            if self.holds(next, || !self.must_park(need)).await {
                self.parked.set(self.parked.get() + start.elapsed());
                return Ok(());
            }
            if limit.is_some_and(|limit| Instant::now() >= limit)
                || handoff::now().saturating_sub(parked.1) >= LONGEST_PARK
            {
                let (cause, next) = match self.handoff.borrow().latch().is_paused() {
                    true if self.handoff.borrow().is_taken() => {
                        ("has taken control in the viewer", "only they can hand back, so tell them what you need")
                    }
                    true => (
                        "has paused agents",
                        "only they can resume, on the strip that `agentcomp pause` shows, so tell them what you need",
                    ),
                    false => ("is still using the apps", "try again later"),
                };
                return Err(ErrorKind::Held.error(format!("the human {cause}, and {}; {next}", self.how_far(need))));
            }
        }
    }

    fn how_far(&self, need: Need) -> String {
        match self.progress.get() {
            Progress::Part { done, all, unit } => format!("{done} of {all} {unit} were sent"),
            Progress::Holding | Progress::Gesture(_) => "the press was cut short".into(),
            Progress::Sent => "the browser had been told, but its answer was not read".into(),
            Progress::Begun => "the action was not finished".into(),
            Progress::Done => "the input was sent".into(),
            _ if !need.acts() => "nothing was read or done".into(),
            _ => "nothing was done".into(),
        }
    }

    fn overtaken(&self) -> Error {
        let human = &mut self.handoff.borrow_mut().human;
        human.catch_up(&self.controller, Knowledge::Points);
        human.take_news();
        let next = "the focus and the picture may have changed, so look before you go on";
        ErrorKind::Held.error(format!("the human used the apps meanwhile, and {}; {next}", self.how_far(Need::Seat)))
    }

    /// Gives the pointer and the keyboard back to the agent, as it left them.
    pub(super) fn take_seat(&self) -> Result<()> {
        self.handoff.borrow_mut().human.last_actor = Some("agent");
        self.desktop().return_to_agent(&self.controller)
    }

    /// Keeps what the step has pressed down for this long. A short hold is a part of its click or
    /// chord. A long one gives way, and the time that it is parked does not count.
    pub(super) async fn keep_down(&self, time: Duration) {
        if time > host::LONGEST_HOLD {
            self.watch_latch();
        }
        self.set_progress(if time > host::LONGEST_HOLD { Progress::Holding } else { Progress::gesture() });
        let (start, parked) = (Instant::now(), self.parked.get());
        let end = || start + time + (self.parked.get() - parked);
        while Instant::now() < end() {
            self.rest_until(end()).await;
        }
    }

    /// Leaves what the step has pressed down after it ends. A pause has to release that at once.
    pub(super) fn leave_down(&self) {
        self.desktop().devices.keep_held(&self.controller);
        self.watch_latch();
    }
}
