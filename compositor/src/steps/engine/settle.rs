//! Knowing that an app has dealt with its input, and reporting what followed.

use std::time::{Duration, Instant};

use agentcomp_a11y::Quirk;
use agentcomp_process::Process;
use agentcomp_protocol::{App, AppStatus, Change, Outcome, Reply, Result, WindowName, bail, text::quoted};
use tracing::debug;

use super::{
    progress::Progress,
    rest::{self, LONG_REST, LONGEST_WORK, REST, Watched},
};
use crate::{
    runtime::first_of,
    steps::{GLANCE, PATIENCE, Step},
    wayland::scene::Recipient,
};

/// How long the picture is watched after input, unless the step says otherwise.
pub const WATCH: Duration = Duration::from_millis(500);

/// How long a page that is busy may keep its input waiting, before more is sent.
const STALL: Duration = Duration::from_secs(5);

/// How long a timer is waited for after keys. GTK 3 shows a button as pressed for 250 ms before it acts on Return.
const LONGEST_KEY_TIMER: Duration = Duration::from_millis(270);

/// The desktop as it was before a step's input.
#[derive(Clone)]
pub struct Before {
    changes: u64,
    windows: Vec<WindowName>,
    running: Vec<u32>,
    longest_timer: Duration,
    is_keys: bool,
}

impl Before {
    pub fn keys(self) -> Self {
        Self { longest_timer: LONGEST_KEY_TIMER, is_keys: true, ..self }
    }
}

impl Step {
    pub fn before(&self) -> Before {
        let changes = self.changes();
        let running = self.apps().apps().filter(|app| app.is_running()).map(|app| app.id).collect();
        Before { changes, is_keys: false, windows: self.window_names(), running, longest_timer: LONGEST_WORK }
    }

    pub fn window_names(&self) -> Vec<WindowName> {
        self.compositor().scene.describe().into_iter().map(|window| window.name).collect()
    }

    /// The app that has the keyboard.
    pub fn focused_app(&self) -> Option<Recipient> {
        self.compositor().scene.focused_app()
    }

    pub async fn answers(&self, app: &Recipient, deadline: Instant) -> bool {
        let Some(peer) = app.peer() else { return self.context.desktop.passes_input_on(deadline).await };
        let serial = peer.ping();
        // Xwayland answers first, and only then has the X11 app been sent its input.
        self.holds(deadline, || peer.has_answered(serial)).await
            && (app.x11.is_none() || self.x11_answers(app.x11, deadline).await)
    }

    /// Waits until an X11 window, or else the server, has read all that it was sent.
    pub async fn x11_answers(&self, window: Option<u32>, deadline: Instant) -> bool {
        self.compositor().instruct_x11();
        let Some(ping) = self.compositor().x11.as_mut().map(|bridge| bridge.ping(window)) else { return true };
        self.holds(deadline, || self.compositor().x11.as_ref().is_none_or(|bridge| bridge.has_answered(ping))).await
    }

    /// Waits until the app has read all that it was sent.
    pub async fn delivered(&self, app: &Recipient) -> Result<()> {
        if !self.answers(app, self.answer_deadline(PATIENCE)).await {
            bail!(
                Timeout,
                "the app is not reading its input, and may still act on it later; `wait --idle`, and look before trying again"
            );
        }
        Ok(())
    }

    /// Waits until the app has also worked through what it read. Toolkits answer a ping while
    /// earlier events still sit in their own queue, so this goes by the app's main thread.
    pub async fn digested(&self, app: &Recipient) -> Result<()> {
        self.delivered(app).await?;
        let limit = Instant::now() + Duration::from_secs(2);
        if app.pacing().is_opaque {
            self.runtime().rest_until(Instant::now() + LONG_REST).await;
        }
        while app.process.is_some_and(Process::is_working) && Instant::now() < limit {
            self.runtime().rest_until(Instant::now() + GLANCE).await;
        }
        self.delivered(app).await
    }

    /// The host cannot ping an app for us, and it disconnects one that leaves much input unread. So more keys only go
    /// to an app that has woken and gone to sleep again since `rests` was counted.
    pub async fn has_woken(&self, app: &Recipient, rests: u64) -> Result<()> {
        let deadline = self.answer_deadline(PATIENCE);
        while app.process.and_then(|process| process.rests()) == Some(rests) {
            if Instant::now() >= deadline {
                bail!(
                    Timeout,
                    "the app is not reading its input, and may still act on it later; look before trying again"
                );
            }
            self.runtime().rest_until(Instant::now() + GLANCE).await;
        }
        Ok(())
    }

    /// Waits until these processes, with their helpers, have had nothing to do for a while.
    pub async fn idle_for(&self, processes: &[Process], rest: Duration, limit: Instant) {
        let mut idle_since = Instant::now();
        while !processes.is_empty() && idle_since.elapsed() < rest && Instant::now() < limit {
            self.runtime().rest_until(Instant::now() + rest / 4).await;
            if processes.iter().copied().any(Process::is_anything_working) {
                idle_since = Instant::now();
            }
        }
    }

    /// Waits until an app with [`Quirk::QueuesInputApart`] has worked through all of its queues.
    pub async fn let_queues_drain(&self, app: &Recipient) {
        self.idle_for(app.process.as_slice(), REST, self.answer_deadline(STALL)).await;
    }

    /// Waits until the app has also had its next frame, for which toolkits hold pointer motion back.
    pub async fn digested_motion(&self, app: &Recipient) -> Result<()> {
        self.digested(app).await?;
        let rest = if app.pacing().keeps_own_time() { LONG_REST / 2 } else { 3 * REST };
        self.idle_for(&app.processes(), rest, Instant::now() + WATCH).await;
        Ok(())
    }

    /// Ends a step that gave input to `app`: waits for it to be read and for the picture to settle.
    pub async fn conclude(&self, app: Option<Recipient>, before: Before) -> Result<Reply> {
        self.set_progress(Progress::Done);
        if let Some(app) = &app {
            self.delivered(app).await?;
            // A click that overtook keys would take the focus from their field, and they would be lost.
            if (before.is_keys || self.options.settle.is_some()) && app.has(Quirk::QueuesInputApart) {
                self.let_queues_drain(app).await;
            }
            self.compositor().devices.note_clicks_read();
            self.context.queue.set_hurried(!before.is_keys && self.options.settle.is_some());
        }
        let start = Instant::now();
        debug!("the app has read the input, so the picture is watched");
        self.context.queue.end_input();
        let settling = self.settle_with_timers(app.as_ref(), &before, self.options.settle.unwrap_or(WATCH));
        let picture = first_of(settling, self.keep_pages_fresh(app.as_ref(), before.changes)).await;
        let outcome = Outcome { picture, watched_ms: start.elapsed().as_millis() as u32 };
        debug!("the picture was {picture:?} after {:.1?}", start.elapsed());
        self.context.queue.see(self.changes());

        if app.is_some_and(|app| self.compositor().scene.has_left(&app)) {
            self.check_for_crash(&before).await?;
        }

        // The windows that come and go in a pause are the human's business.
        let after = if self.handoff().check_latch() { before.windows.clone() } else { self.window_names() };
        let missing = |these: &[WindowName], from: &[WindowName]| {
            these.iter().filter(|window| from.iter().all(|other| other.id != window.id)).cloned().collect()
        };
        let (opened, closed) = (missing(&after, &before.windows), missing(&before.windows, &after));
        let dialog =
            self.with_browser(|browser| browser.tabs.all.iter().find_map(|tab| tab.dialog.clone())).ok().flatten();
        let dialog = dialog
            .filter(|_| !self.handoff().latch().is_paused())
            .map(|(kind, message)| agentcomp_protocol::Dialog { kind, message });
        Ok(Reply { outcome: Some(outcome), opened, closed, dialog, ..Reply::default() })
    }

    /// An app that has left may have quit as it was told to. One that was killed may not have read its input.
    async fn check_for_crash(&self, before: &Before) -> Result<()> {
        let ended = || {
            let apps = self.apps();
            let mut were_running = before.running.iter().filter_map(|&id| apps.program(id));
            were_running.find(|app| !app.is_running()).map(|app| app.describe())
        };
        match self.runtime().until(Instant::now() + LONGEST_WORK, ended).await {
            Some(App { command, status: status @ AppStatus::Killed { .. }, .. }) => {
                bail!(
                    AppFailed,
                    "{} {status} during the action, which may not have taken effect; see `logs`",
                    quoted(&command)
                )
            }
            _ => Ok(()),
        }
    }

    /// Goes on watching while the app has a short timer, as for a pressed button or a field that waits for more keys.
    async fn settle_with_timers(&self, app: Option<&Recipient>, before: &Before, watch: Duration) -> Change {
        let (start, since) = (Instant::now(), before.changes);
        loop {
            let picture = self.settle(app, since, watch.saturating_sub(start.elapsed()), false).await;
            let Some(app) = app.filter(|_| picture == Change::Changed) else { return picture };
            let changes = self.changes();
            match self.pending_timer(app, start + before.longest_timer).await {
                Some(due) if due < start + watch => {
                    debug!("waiting {:.1?} for a timer of the app's", due.saturating_duration_since(Instant::now()));
                    self.holds(due + GLANCE, || self.changes() != changes).await;
                }
                Some(_) => return Change::Changing,
                None if self.changes() == changes => return picture,
                None if start.elapsed() >= watch => return Change::Changing,
                None => {}
            }
        }
    }

    /// Watches the picture, from when it had changed `since` times, for at most `watch`.
    pub async fn settle(&self, app: Option<&Recipient>, since: u64, watch: Duration, patient: bool) -> Change {
        let is_slow = || patient || app.is_some_and(|app| app.pacing().keeps_own_time());
        rest::watch(&(self, app), since, watch, is_slow).await
    }

    /// A pause between the parts of one action, until the app has drawn what the last part did.
    pub async fn catch_up(&self, app: &Recipient, since: u64) -> Result<()> {
        self.digested(app).await?;
        let expected = self.changes() != since || app.pacing().has_helpers;
        self.settle(Some(app), since, if expected { WATCH } else { LONG_REST }, true).await;
        Ok(())
    }
}

impl Watched for (&Step, Option<&Recipient>) {
    fn now(&self) -> Instant {
        Instant::now()
    }

    fn changes(&self) -> u64 {
        self.0.changes()
    }

    async fn changes_from(&self, changes: u64, deadline: Instant) -> bool {
        self.0.holds(deadline, || self.changes() != changes).await
    }

    async fn is_responsive(&self, deadline: Instant) -> bool {
        match self.1.filter(|app| app.peer().is_some()) {
            Some(app) => self.0.answers(app, deadline).await,
            None => self.0.context.desktop.draws(deadline).await,
        }
    }

    async fn falls_asleep(&self, changes: u64, deadline: Instant) -> bool {
        self.0.falls_asleep(self.1, changes, deadline).await
    }

    fn is_working(&self) -> bool {
        self.1.iter().flat_map(|app| app.processes()).any(Process::is_anything_working)
    }

    fn awaits_drawing(&self) -> bool {
        self.0.compositor().scene.awaits_drawing()
    }
}
