//! Letting the apps end by themselves: their work is finished, and their windows are asked to close.

use std::{
    cell::RefCell,
    time::{Duration, Instant},
};

use agentcomp_a11y::{Kind, Outline, Scope, Sight, Snapshot};
use agentcomp_process::Process;
use agentcomp_protocol::{Tree, WindowId, WindowName, action::TreeQuery};

use super::{apps::Apps, controls::Controls, terminals::Terminals};
use crate::{
    runtime::Runtime,
    wayland::{Shared, scene::Recipient},
};

/// How long an app that has nothing to do gets to answer, to close a window or to exit.
const PATIENCE: Duration = Duration::from_millis(1500);

/// An app that writes to disk is waited for beyond the caller's limit, but no longer than this.
const LONGEST_SAVE: Duration = Duration::from_secs(300);

/// So much writing, or so long a rest, tells a save from a log, and the end of work from a gap in it.
const SAVED_BYTES: u64 = 64 << 10;
const REST: Duration = Duration::from_millis(20);
const GLANCE: Duration = Duration::from_millis(4);

/// How long a window has to look the same to be waiting for an answer.
const STILLNESS: Duration = Duration::from_millis(250);
const MAX_REQUESTS: usize = 200;
const QUESTION_LINES: usize = 40;

/// What an app shows in answer to a request to close.
pub struct Question {
    pub window: WindowName,
    /// Its controls, if it publishes any.
    pub outline: String,
}

/// The wait for one app, which goes on for as long as that is busy.
struct Wait<'a> {
    app: &'a Recipient,
    limit: Instant,
    started: Instant,
    /// When the app was last seen at work, and how much it had written when that last grew.
    busy_at: Instant,
    written: (u64, Option<Instant>),
}

impl<'a> Wait<'a> {
    fn new(app: &'a Recipient, limit: Instant) -> Self {
        let (now, written) = (Instant::now(), app.process.map_or(0, Process::bytes_written));
        Self { app, limit, started: now, busy_at: now, written: (written, None) }
    }

    /// Whether the app has had nothing to do for this long, or has used up its time.
    fn is_over(&mut self, rest: Duration, is_working: fn(Process) -> bool) -> bool {
        let (now, written) = (Instant::now(), self.app.process.map_or(0, Process::bytes_written));
        if written >= self.written.0 + SAVED_BYTES {
            self.written = (written, Some(now));
        }
        if self.app.process.is_some_and(is_working) {
            self.busy_at = now;
        }
        let is_saving = self.written.1.is_some_and(|at| now - at < PATIENCE) && now - self.started < LONGEST_SAVE;
        !is_saving && (now - self.busy_at >= rest || now >= self.limit)
    }
}

/// What it takes to have the apps quit.
pub struct Quit<'a> {
    pub runtime: &'a Runtime,
    pub compositor: &'a Shared,
    pub apps: &'a RefCell<Apps>,
    pub terminals: &'a Terminals,
    pub controls: &'a Controls,
}

impl Quit<'_> {
    /// Closes the apps' windows, topmost first. An app that is still at work at `limit` is taken to be frozen.
    /// Terminals, panels, and apps that ignore the request are left for a signal.
    pub async fn run(&self, limit: Instant) -> Result<(), Question> {
        let (mut left, mut apps) = (vec![], vec![]);
        for _ in 0..MAX_REQUESTS {
            let Some((window, app)) = self.next_to_close(&left) else { break };
            if !self.finishes_work(&app, limit).await || !self.closes(window, &app, limit).await? {
                left.push(app);
            } else if !apps.contains(&app) {
                apps.push(app);
            }
        }
        // Browsers save their newest cookies after their last window has gone.
        for app in apps.iter().filter(|app| !left.contains(app)) {
            let mut wait = Wait::new(app, limit);
            while app.process.is_some_and(Process::is_alive) && !wait.is_over(PATIENCE, Process::is_anything_working) {
                self.runtime.rest_until(Instant::now() + GLANCE).await;
            }
            if let Some(window) = self.windows_of(app).first() {
                return Err(self.question(*window, self.read(app).await));
            }
        }
        Ok(())
    }

    fn next_to_close(&self, left: &[Recipient]) -> Option<(WindowId, Recipient)> {
        let is_terminal = |app: &Recipient| self.terminals.of(app.process, &self.apps.borrow()).is_some();
        let scene = &self.compositor.get().scene;
        let windows = scene.windows().filter(|(placed, _)| placed.kind == Kind::Window);
        windows
            .filter_map(|(placed, window)| Some((placed.window, window.app()?)))
            .find(|(_, app)| !left.contains(app) && !is_terminal(app))
    }

    /// Topmost first.
    fn windows_of(&self, app: &Recipient) -> Vec<WindowId> {
        let scene = &self.compositor.get().scene;
        let is_its = |other: Option<Recipient>| {
            other.is_some_and(|other| other == *app || (app.process.is_some() && other.process == app.process))
        };
        scene.windows().filter(|(_, window)| is_its(window.app())).map(|(placed, _)| placed.window).collect()
    }

    /// Waits until the app reads its input and rests. Returns false if it is frozen.
    async fn finishes_work(&self, app: &Recipient, limit: Instant) -> bool {
        let Some((peer, serial)) = app.peer().map(|peer| (peer, peer.ping())) else { return false };
        let mut wait = Wait::new(app, limit);
        while !peer.has_answered(serial) {
            if wait.is_over(PATIENCE, Process::is_anything_working) {
                return false;
            }
            self.runtime.holds(Instant::now() + GLANCE, || peer.has_answered(serial)).await;
        }
        // An app that animates never rests for long, but it does between its frames.
        while !wait.is_over(if wait.started.elapsed() < PATIENCE { REST } else { GLANCE }, Process::is_working) {
            self.runtime.rest_until(Instant::now() + GLANCE).await;
        }
        true
    }

    /// Asks a window to close, and tells whether it did. The first request may only close a dialog within it.
    async fn closes(&self, window: WindowId, app: &Recipient, limit: Instant) -> Result<bool, Question> {
        let (open, first_asked) = (self.windows_of(app), Instant::now());
        for is_last in [false, true] {
            self.compositor.get().close(window);
            let (mut wait, asked) = (Wait::new(app, limit), Instant::now());
            let (is_gone, newcomer) = (
                || !self.windows_of(app).contains(&window),
                || self.windows_of(app).into_iter().find(|other| !open.contains(other)),
            );
            // A question may come with a spinner, and so never be still.
            let has_answered = || {
                let drew = app.peer().map(|peer| *peer.drew()).filter(|&drew| drew > first_asked);
                drew.is_some_and(|drew| drew.max(asked).elapsed() >= STILLNESS || asked.elapsed() > PATIENCE)
            };
            // A window that comes while the app works may only show its progress.
            while !is_gone()
                && !(wait.is_over(GLANCE, Process::is_working) && (has_answered() || asked.elapsed() > PATIENCE))
            {
                self.runtime.holds(Instant::now() + GLANCE, is_gone).await;
            }
            if is_gone() {
                return Ok(true);
            }
            let tree = self.read(app).await;
            let asks = tree
                .as_ref()
                .map_or_else(has_answered, |tree| dialog_in(tree).is_some() || (is_last && has_answered()));
            if is_gone() {
                return Ok(true);
            } else if asks || newcomer().is_some() {
                return Err(self.question(newcomer().unwrap_or(window), tree));
            } else if !has_answered() {
                break;
            }
        }
        Ok(false)
    }

    /// The controls of an app's topmost window, if it publishes any.
    async fn read(&self, app: &Recipient) -> Option<Snapshot> {
        let scope = Scope { window: self.windows_of(app).first().copied(), ..Scope::default() };
        self.controls.read(scope, Instant::now() + 2 * PATIENCE).await.ok().filter(|tree| !tree.is_blank())
    }

    fn question(&self, id: WindowId, tree: Option<Snapshot>) -> Question {
        let outline = tree.map(|snapshot| {
            let tops = dialog_in(&snapshot).map_or_else(|| snapshot.roots.clone(), |dialog| vec![dialog]);
            let query = TreeQuery::default();
            let windows = Outline { snapshot: &snapshot, refs: &mut self.controls.refs(), query: &query }.nodes(&tops);
            Vec::from_iter(Tree { windows, ..Tree::default() }.to_string().lines().take(QUESTION_LINES)).join("\n")
        });
        let title = self.compositor.get().scene.window(id).map(|window| window.title()).unwrap_or_default();
        Question { window: WindowName { id, title }, outline: outline.unwrap_or_default() }
    }
}

/// The topmost dialog that is drawn within a window.
fn dialog_in(tree: &Snapshot) -> Option<usize> {
    tree.all()
        .filter(|&index| {
            tree[index].parent.is_some() && tree[index].sight == Sight::Shown && tree[index].aria == "dialog"
        })
        .last()
}
