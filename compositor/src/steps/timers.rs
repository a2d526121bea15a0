//! What an app's sleep tells: that it has nothing more to do, or that it has set a timer.

use std::time::{Duration, Instant};

use super::{
    GLANCE, Step,
    settle::{LONG_REST, LONGEST_WORK, REST},
};
use crate::{
    process::{Process, Sleep},
    scene::Recipient,
};

/// Two readings of one timer differ by less than this.
const SAME: Duration = Duration::from_millis(5);

/// The process of an app that draws by itself, and on our frame clock.
fn lone_process(app: &Recipient) -> Option<Process> {
    let can_be_pinged = app.peer().is_some_and(|peer| !peer.has_left());
    app.process.filter(|_| can_be_pinged && app.processes().len() == 1 && !app.keeps_own_time())
}

impl Step {
    /// Whether the app is seen, before the deadline and any further change, to have nothing more to do.
    pub(super) async fn falls_asleep(&self, app: &Recipient, changes: u64, deadline: Instant) -> bool {
        let Some((peer, process)) = app.peer().zip(lone_process(app)) else {
            return false;
        };
        // A caret or a drawing that changes nothing also asks for a frame.
        while Instant::now() < deadline && self.changes() == changes && !self.desktop().scene.awaits_drawing() {
            self.desktop().frames.answer();
            if !self.answers(app, deadline).await {
                return false;
            }
            while Instant::now() < deadline && self.changes() == changes && !self.desktop().frames.is_awaited() {
                // It may be asleep only until it has our answer to its last request.
                let _ = self.desktop().display.flush_clients();
                match process.sleep(LONG_REST) {
                    Sleep::Sound if peer.line.is_silent() => return !self.desktop().scene.awaits_drawing(),
                    Sleep::Sound | Sleep::NotYet => self.rest_until(Instant::now() + GLANCE / 2).await,
                    Sleep::Light => return false,
                }
            }
        }
        false
    }

    /// Notes the focused app's next timer, such as its caret's, so that it is not taken for an answer to the input.
    pub(super) async fn note_timer(&self) {
        let app = self.focused_app().filter(|_| self.options.settle != Some(Duration::ZERO));
        let Some((app, process)) = app.as_ref().and_then(|app| Some((app, app.peer().and(app.process)?))) else {
            return;
        };
        let deadline = Instant::now() + REST;
        if process.timeout() == Ok(Duration::MAX) || (lone_process(app).is_some() && self.answers(app, deadline).await)
        {
            self.old_timer.set(self.next_timer(process, deadline).await.ok().map(|due| (process, due)));
        }
    }

    /// When a timer is due that may have more to draw for the input that ended at `since`. The app has to
    /// have answered a ping just now.
    pub(super) async fn pending_timer(&self, app: &Recipient, since: Instant) -> Option<Instant> {
        let (peer, process) = app.peer().zip(app.process)?;
        // Only the first timer shows, so an old one may hide a new one.
        let is_new = |due| self.old_timer.get().is_some_and(|(other, old)| other == process && due + SAME < old);
        let (due, is_new) = match self.next_timer(process, Instant::now() + REST).await {
            Ok(due) if peer.line.is_silent() => (due, is_new(due)),
            // It has gone off just now.
            Ok(_) | Err(Sleep::NotYet) => (Instant::now(), true),
            Err(_) => return None,
        };
        let is_soon = due < since + if is_new { LONGEST_WORK } else { LONG_REST };
        (is_soon && lone_process(app).is_some()).then_some(due)
    }

    async fn next_timer(&self, process: Process, deadline: Instant) -> Result<Instant, Sleep> {
        loop {
            match process.timeout() {
                Ok(timeout) => return Ok(Instant::now() + timeout.min(super::FOREVER)),
                Err(Sleep::NotYet) if Instant::now() < deadline => self.rest_until(Instant::now() + GLANCE / 2).await,
                Err(sleep) => return Err(sleep),
            }
        }
    }
}
