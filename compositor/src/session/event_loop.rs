//! The event loop, as the phases of one round. Each returns when it next has to run, if nothing else happens.

use std::{
    task::{self, Poll, Waker},
    time::Instant,
};

use agentcomp_protocol::{Error, Result};

use super::Session;
use crate::{services::xwayland::Xwayland, steps::Context};

impl Session {
    /// Runs the loop until the work is done.
    pub(super) fn serve<T>(&mut self, work: impl Future<Output = T>) -> Result<T> {
        let (mut work, mut wake_at) = (std::pin::pin!(work), Some(Instant::now()));
        loop {
            let timeout = wake_at.map(|at| at.saturating_duration_since(Instant::now()));
            self.events.dispatch(timeout, &mut ()).map_err(Error::cannot("run the event loop"))?;
            let programs_due = self.hear_programs();
            self.hear_human();
            self.hear_browser();
            let has_worked = self.control.borrow_mut().advance();
            if let Poll::Ready(result) = work.as_mut().poll(&mut task::Context::from_waker(Waker::noop())) {
                return Ok(result);
            }
            let due = [programs_due, self.show_human(), self.keep_house(has_worked), self.answer_apps()];
            wake_at = due.into_iter().flatten().min();
        }
    }

    /// Takes in what the apps, Xwayland and the terminals have sent.
    fn hear_programs(&mut self) -> Option<Instant> {
        self.apps.catch_up(self.context.runtime.events());
        let due = self.xwayland.as_mut().and_then(Xwayland::tend);
        self.context.terminals.listen();
        due
    }

    /// This comes before the steps, so that the human's input and a pause overtake them.
    fn hear_human(&self) {
        let Context { handoff, window, desktop, queue, .. } = &*self.context;
        handoff.borrow_mut().follow_latch();
        window.listen(queue.gesture_end());
        desktop.host().and_then(|host| host.tend(queue.gesture_end().is_some()));
    }

    /// This comes after the human, since other DevTools clients yield to them too.
    fn hear_browser(&self) {
        let Context { browser, handoff, compositor, .. } = &*self.context;
        let human_holds = compositor.0.borrow().devices.human_holds();
        browser.borrow_mut().take_if(|browser| !browser.listen(&mut handoff.borrow_mut(), human_holds));
    }

    /// Sends the steps' input to the human's desktop, and brings the window and the strips up to date.
    fn show_human(&self) -> Option<Instant> {
        let Context { window, desktop, queue, .. } = &*self.context;
        let host_due = desktop.host().and_then(|host| host.tend(queue.gesture_end().is_some()));
        host_due.into_iter().chain(window.present(queue.gesture_end())).min()
    }

    /// Writes to the browser and to the recording, and gives memory back.
    fn keep_house(&mut self, has_worked: bool) -> Option<Instant> {
        let Context { browser, recording, runtime, .. } = &*self.context;
        let browser_due = browser.borrow_mut().as_mut().and_then(|browser| browser.flush());
        [browser_due, recording.tend(), runtime.take_alarm(), self.heap.tend(has_worked)].into_iter().flatten().min()
    }

    /// Sends the apps what has come of this round, and lets them draw.
    fn answer_apps(&self) -> Option<Instant> {
        let Context { compositor, runtime, queue, settings, window, .. } = &*self.context;
        let mut compositor = compositor.0.borrow_mut();
        compositor.clipboard.serve(runtime.events());
        let frame_due = compositor.refresh();
        let ahead_due = queue.is_empty().then(|| compositor.encode_ahead()).flatten();
        // A test under `run` takes no steps, and its round trips must not wait for the clock.
        let is_unwatched = !settings.run && self.control.borrow().is_idle() && !window.is_attached();
        let (animated, tick_due) = compositor.frames.steady().filter(|_| is_unwatched).unzip();
        let defers = self.apps.defer(animated.unwrap_or_default(), runtime.events());
        [frame_due, ahead_due, tick_due.filter(|_| defers)].into_iter().flatten().min()
    }
}
