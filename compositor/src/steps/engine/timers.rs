//! What an app's sleep tells: that it has nothing more to do, or that it has set a timer.
//!
//! KCalc acts on a key after 100 ms, so a step waits for timers that are due soon. `/proc` shows the next one as the
//! timeout of the main thread's `poll`. Where we may not look, as under Yama's stricter modes, only the rest is left.

use std::time::Instant;

use agentcomp_process::{Process, Sleep};

use super::rest::{LONG_REST, REST};
use crate::{
    runtime::FOREVER,
    steps::{GLANCE, Step},
    wayland::scene::Recipient,
};

/// The process of an app that draws by itself, and on our frame clock.
fn lone_process(app: &Recipient) -> Option<Process> {
    let can_be_pinged = app.peer().is_some_and(|peer| !peer.has_left());
    app.process.filter(|_| can_be_pinged && app.processes().len() == 1 && !app.pacing().keeps_own_time())
}

impl Step {
    /// Whether the app is seen, before the deadline and any further change, to have nothing more to do.
    pub async fn falls_asleep(&self, app: Option<&Recipient>, changes: u64, deadline: Instant) -> bool {
        let Some((app, (peer, process))) = app.and_then(|app| Some((app, app.peer().zip(lone_process(app))?))) else {
            return false;
        };
        // A caret or a drawing that changes nothing also asks for a frame.
        while Instant::now() < deadline && self.changes() == changes && !self.compositor().scene.awaits_drawing() {
            self.compositor().frames.answer();
            if !self.answers(app, deadline).await {
                return false;
            }
            while Instant::now() < deadline && self.changes() == changes && !self.compositor().frames.is_awaited() {
                // It may be asleep only until it has our answer to its last request.
                let _ = self.compositor().display.flush_clients();
                match process.sleep(LONG_REST) {
                    Sleep::Sound if peer.socket.is_silent() => return !self.compositor().scene.awaits_drawing(),
                    Sleep::Sound | Sleep::NotYet => self.runtime().rest_until(Instant::now() + GLANCE / 2).await,
                    Sleep::Light => return false,
                }
            }
        }
        false
    }

    /// When the app's next timer is due, if that is before `horizon`. Only the first one shows, and a caret's may hide
    /// that of the input, so any counts. The app has to have answered a ping just now.
    pub async fn pending_timer(&self, app: &Recipient, horizon: Instant) -> Option<Instant> {
        let (peer, process) = app.peer().zip(app.process).filter(|_| !app.pacing().is_opaque)?;
        let patience = Instant::now() + REST;
        let due = loop {
            match process.timeout() {
                Ok(timeout) if peer.socket.is_silent() => break Instant::now() + timeout.min(FOREVER),
                // It has gone off just now.
                Ok(_) => break Instant::now(),
                Err(Sleep::NotYet) if Instant::now() < patience => {
                    self.runtime().rest_until(Instant::now() + GLANCE / 2).await
                }
                Err(Sleep::NotYet) if process.is_working() => break Instant::now(),
                Err(_) => return None,
            }
        };
        // A browser always has one, and its pages' are in other processes.
        (due < horizon && !process.runs_copies_of_itself()).then_some(due)
    }
}
