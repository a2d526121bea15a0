//! Knowing that an app has dealt with its input, and reporting what followed.

use std::time::{Duration, Instant};

use agentcomp_protocol::{App, AppStatus, Change, Outcome, Reply, Result, WindowName, bail, text::quoted};

use super::{GLANCE, PATIENCE, Progress, Step};
use crate::{context::first_of, process::Process, scene::Recipient};

/// How long the picture is watched after input, unless the step says otherwise.
const WATCH: Duration = Duration::from_millis(500);

/// How long the picture has to rest, with the app idle too, to count as settled, unless the app is seen to sleep soundly.
pub const REST: Duration = Duration::from_millis(3);

/// The same where frames may follow each other on a 60 Hz timer: in an X11 app, in one of several processes,
/// and in what has begun to look like an animation.
pub const LONG_REST: Duration = Duration::from_millis(40);

/// How long an app that works without drawing, or has set a timer, can hold up a step.
pub const LONGEST_WORK: Duration = Duration::from_millis(150);

/// The same for a timer after keys. GTK 3 shows a button as pressed for 250 ms before it acts on Return.
const LONGEST_KEY_TIMER: Duration = Duration::from_millis(270);

/// How long a page that is busy may keep its input waiting, before more is sent.
const STALL: Duration = Duration::from_secs(5);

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
    pub(super) fn before(&self) -> Before {
        let changes = self.changes();
        let running = self.apps.borrow().apps().filter(|app| app.is_running()).map(|app| app.id).collect();
        Before { changes, is_keys: false, windows: self.window_names(), running, longest_timer: LONGEST_WORK }
    }

    pub(super) fn window_names(&self) -> Vec<WindowName> {
        self.desktop().scene.describe().into_iter().map(|window| window.name).collect()
    }

    /// The app that has the keyboard.
    pub(super) fn focused_app(&self) -> Option<Recipient> {
        self.desktop().scene.focused_app()
    }

    pub(super) async fn answers(&self, app: &Recipient, deadline: Instant) -> bool {
        let Some(peer) = app.peer() else { return self.host_answers(deadline).await };
        let serial = peer.ping();
        // Xwayland answers first, and only then has the X11 app been sent its input.
        self.holds(deadline, || peer.has_answered(serial)).await
            && (app.x11.is_none() || self.x11_answers(app.x11, deadline).await)
    }

    /// Waits until the app has read all that it was sent.
    pub(super) async fn delivered(&self, app: &Recipient) -> Result<()> {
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
    pub(super) async fn digested(&self, app: &Recipient) -> Result<()> {
        self.delivered(app).await?;
        let limit = Instant::now() + Duration::from_secs(2);
        if app.is_opaque() {
            self.rest_until(Instant::now() + LONG_REST).await;
        }
        while app.process.is_some_and(Process::is_working) && Instant::now() < limit {
            self.rest_until(Instant::now() + GLANCE).await;
        }
        self.delivered(app).await
    }

    /// WebKit passes keys, the pointer and input-method text on to its page in separate queues, so that one may
    /// overtake the other. If that `matters`, this waits until the page has worked through them.
    pub(super) async fn let_queues_drain(&self, app: &Recipient, matters: bool) {
        let Some(process) = app.process.filter(|_| matters && app.has_library("/libwebkit")) else { return };
        let (deadline, mut idle_since) = (self.answer_deadline(STALL), Instant::now());
        while idle_since.elapsed() < REST && Instant::now() < deadline {
            self.rest_until(Instant::now() + REST / 4).await;
            if process.is_anything_working() {
                idle_since = Instant::now();
            }
        }
    }

    /// Waits until these processes, with their helpers, have had nothing to do for a while.
    pub(super) async fn idle_for(&self, processes: &[Process], rest: Duration) {
        let (limit, mut idle_since) = (Instant::now() + WATCH, Instant::now());
        while !processes.is_empty() && idle_since.elapsed() < rest && Instant::now() < limit {
            self.rest_until(Instant::now() + rest / 4).await;
            if processes.iter().copied().any(Process::is_anything_working) {
                idle_since = Instant::now();
            }
        }
    }

    /// Waits until the app has also had its next frame, for which toolkits hold pointer motion back.
    pub(super) async fn digested_motion(&self, app: &Recipient) -> Result<()> {
        self.digested(app).await?;
        let rest = if app.keeps_own_time() { LONG_REST / 2 } else { 3 * REST };
        self.idle_for(&app.processes(), rest).await;
        Ok(())
    }

    /// Ends a step that gave input to `app`: waits for it to be read and for the picture to settle.
    pub(super) async fn conclude(&self, app: Option<Recipient>, before: Before) -> Result<Reply> {
        self.set_progress(Progress::Done);
        if let Some(app) = &app {
            self.delivered(app).await?;
            self.let_queues_drain(app, self.options.settle.is_some()).await;
            self.desktop().devices.note_clicks_read();
            self.queue.is_hurried.set(!before.is_keys && self.options.settle.is_some());
        }
        let start = Instant::now();
        self.queue.end_input();
        let settling = self.settle_with_timers(app.as_ref(), &before, self.options.settle.unwrap_or(WATCH));
        let picture = first_of(settling, self.keep_pages_fresh(app.as_ref(), before.changes)).await;
        let outcome = Outcome { picture, watched_ms: start.elapsed().as_millis() as u32 };
        self.queue.seen.set(self.changes());

        if app.is_some_and(|app| self.desktop().scene.has_left(&app)) {
            self.check_for_crash(&before).await?;
        }

        // The windows that come and go in a pause are the human's business.
        let after = if self.handoff.borrow_mut().check_latch() { before.windows.clone() } else { self.window_names() };
        let missing = |these: &[WindowName], from: &[WindowName]| {
            these.iter().filter(|window| from.iter().all(|other| other.id != window.id)).cloned().collect()
        };
        let (opened, closed) = (missing(&after, &before.windows), missing(&before.windows, &after));
        let dialog =
            self.with_browser(|browser| browser.tabs.all.iter().find_map(|tab| tab.dialog.clone())).ok().flatten();
        let dialog = dialog
            .filter(|_| !self.handoff.borrow().latch().is_paused())
            .map(|(kind, message)| agentcomp_protocol::Dialog { kind, message });
        Ok(Reply { outcome: Some(outcome), opened, closed, dialog, ..Reply::default() })
    }

    /// An app that has left may have quit as it was told to. One that was killed may not have read its input.
    async fn check_for_crash(&self, before: &Before) -> Result<()> {
        let ended = || {
            let apps = self.apps.borrow();
            let mut were_running = before.running.iter().filter_map(|&id| apps.program(id));
            were_running.find(|app| !app.is_running()).map(|app| app.describe())
        };
        match self.until(Instant::now() + LONGEST_WORK, ended).await {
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
    pub(super) async fn settle(&self, app: Option<&Recipient>, since: u64, watch: Duration, patient: bool) -> Change {
        let cap = Instant::now() + watch;
        let processes = app.map(Recipient::processes).unwrap_or_default();
        let is_responsive = async |deadline| match app {
            _ if self.is_desktop() => self.host_draws(Duration::ZERO, deadline).await,
            Some(app) => self.answers(app, deadline).await,
            None => true,
        };
        let change_after = |changes| move || Some(self.changes()).filter(|&now| now != changes);

        let Some(mut changes) = self.until(cap, change_after(since)).await else {
            let at_rest = watch.is_zero() || is_responsive(Instant::now() + LONGEST_WORK).await;
            let at_rest = at_rest && !self.desktop().scene.awaits_drawing() && change_after(since)().is_none();
            return if at_rest { Change::Unchanged } else { Change::Changing };
        };
        let mut rest =
            if patient || changes - since > 2 || app.is_some_and(Recipient::keeps_own_time) { LONG_REST } else { REST };
        let mut changed_at = Instant::now();
        loop {
            let rested = Instant::now() + rest;
            if let Some(app) = app.filter(|_| rest == REST)
                && self.falls_asleep(app, changes, rested).await
            {
                return Change::Changed;
            }
            if self.until(rested, change_after(changes)).await.is_none() {
                let working =
                    changed_at.elapsed() < LONGEST_WORK && processes.iter().copied().any(Process::is_anything_working);
                let drawing = self.desktop().scene.awaits_drawing();
                let idle = !working && !drawing && is_responsive(cap.max(Instant::now() + rest)).await;
                if idle && change_after(changes)().is_none() {
                    return Change::Changed;
                }
            }
            if let Some(now) = change_after(changes)() {
                if now - since > 2 {
                    rest = LONG_REST;
                }
                (changes, changed_at) = (now, Instant::now());
            }
            if Instant::now() >= cap {
                return Change::Changing;
            }
        }
    }

    /// A pause between the parts of one action, until the app has drawn what the last part did.
    pub(super) async fn catch_up(&self, app: &Recipient, since: u64) -> Result<()> {
        self.digested(app).await?;
        let expected = self.changes() != since || app.has_helpers();
        self.settle(Some(app), since, if expected { WATCH } else { LONG_REST }, true).await;
        Ok(())
    }
}
