//! Giving way to the human.
//!
//! A step is parked by not being polled. What happens to it afterwards depends on how far it had come.

use std::{
    future::poll_fn,
    task::Poll,
    time::{Duration, Instant},
};

use agentcomp_latch::{LONGEST_PARK, Time};
use agentcomp_protocol::{Error, ErrorKind, Result};
use tracing::debug;

use super::{
    needs::Need,
    progress::{Human, Progress, Sequel},
};
use crate::{host, services::handoff::Knowledge, steps::Step};

/// How often a parked step looks at the wall clock, which may jump.
const GLANCE: Duration = Duration::from_secs(1);

/// Counts a step as waiting for the human.
struct Parked<'a>(&'a Step, Time);

impl Drop for Parked<'_> {
    fn drop(&mut self) {
        self.0.handoff().set_parked(self.1, false);
    }
}

impl Step {
    pub fn set_progress(&self, progress: Progress) {
        if self.progress.replace(progress).gesture_end(Instant::now()).is_some() {
            self.runtime().waker().ping();
        }
    }

    /// Runs work at the times that the human leaves to it.
    pub async fn yielding<T>(&self, need: Need, attempt: impl AsyncFn() -> Result<T>) -> Result<T> {
        self.progress.set(Progress::Fresh);
        let mut work = Box::pin(attempt());
        let check_holder = || if need == Need::Asking { Ok(()) } else { self.check_holder() };
        loop {
            check_holder()?;
            self.park(need).await?;
            let relied_on = if let Need::Trust(knowledge) = need { knowledge } else { Knowledge::Focus };
            let is_overtaken = self.handoff().human.has_overtaken(&self.controller, relied_on);
            match self.progress.get().sequel(need, is_overtaken) {
                Sequel::Stop => return Err(self.overtaken()),
                Sequel::StartOver => {
                    self.progress.set(Progress::Fresh);
                    work = Box::pin(attempt());
                }
                Sequel::GoOn => self.take_seat()?,
            }
            if need == Need::Aim {
                self.handoff().human.catch_up(&self.controller, Knowledge::Focus);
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
        let is_ready = self.context.desktop.host().is_none_or(|host| host.is_ready_for_step(is_drivers));
        self.progress.get().must_park(need, Instant::now(), || {
            let mut handoff = self.handoff();
            let has_turn = handoff.check_latch() || (!is_ready && need != Need::Asking && handoff.has_drive());
            is_drivers.then(|| handoff.touch());
            let holds_anything = self.compositor().devices.human_holds();
            Human { has_turn, busy_until: handoff.human.busy_until(), holds_anything }
        })
    }

    pub fn check_holder(&self) -> Result<()> {
        self.context.desktop.check_holder(self.options.drive.as_ref())
    }

    /// Returns at once if the way is free.
    pub async fn park(&self, need: Need) -> Result<()> {
        let must_park = self.must_park(need);
        // This is when a new controller is first seen.
        self.handoff().human.has_overtaken(&self.controller, Knowledge::Focus);
        if !must_park {
            return Ok(());
        }
        if let Some(damage) = self.handoff().latch().damage().and_then(|_| agentcomp_latch::latch_damage()) {
            return Err(ErrorKind::Held.error(damage));
        }
        let (parked, start) = (Parked(self, agentcomp_latch::now()), Instant::now());
        self.handoff().set_parked(parked.1, true);
        debug!("waiting for the human");
        self.handoff().watch_latch();
        if let Some(host) = self.handoff().latch().host() {
            self.resource.parked();
            // The strip may have gone with the human's last login.
            agentcomp_strip::keep_strip(host);
        }
        let limit = self.options.timeout.map(|timeout| self.started + timeout);
        loop {
            let rested = self.handoff().human.busy_until();
            let next = limit.into_iter().chain(rested).fold(Instant::now() + GLANCE, Instant::min);
            if self.holds(next, || !self.must_park(need)).await {
                self.parked.set(self.parked.get() + start.elapsed());
                return Ok(());
            }
            if limit.is_some_and(|limit| Instant::now() >= limit)
                || agentcomp_latch::now().saturating_sub(parked.1) >= LONGEST_PARK
            {
                let (cause, next) = match self.context.handoff.borrow().latch().is_paused() {
                    true if self.context.handoff.borrow().is_taken() => {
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
        let human = &mut self.handoff().human;
        human.catch_up(&self.controller, Knowledge::Points);
        human.take_news();
        let next = "the focus and the picture may have changed, so look before you go on";
        ErrorKind::Held.error(format!("the human used the apps meanwhile, and {}; {next}", self.how_far(Need::Seat)))
    }

    /// Gives the pointer and the keyboard back to the agent, as it left them.
    pub fn take_seat(&self) -> Result<()> {
        self.handoff().human.yield_seat();
        self.compositor().return_to_agent(&self.controller)
    }

    /// Keeps what the step has pressed down for this long. A short hold is a part of its click or
    /// chord. A long one gives way, and the time that it is parked does not count.
    pub async fn keep_down(&self, time: Duration) {
        if time > host::LONGEST_HOLD {
            self.handoff().watch_latch();
        }
        self.set_progress(if time > host::LONGEST_HOLD {
            Progress::Holding
        } else {
            Progress::gesture(Instant::now())
        });
        let (start, parked) = (Instant::now(), self.parked.get());
        let end = || start + time + (self.parked.get() - parked);
        while Instant::now() < end() {
            self.runtime().rest_until(end()).await;
        }
    }

    /// Leaves what the step has pressed down after it ends. A pause has to release that at once.
    pub fn leave_down(&self) {
        self.compositor().devices.keep_held(&self.controller);
        self.handoff().watch_latch();
    }
}
