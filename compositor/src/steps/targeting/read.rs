//! Getting a snapshot of the controls that agrees with the picture.

use std::time::{Duration, Instant};

use agentcomp_a11y::{Answer, Call, Control, Scope, Snapshot};
use agentcomp_protocol::{Result, WindowId};
use tracing::debug;

use super::aim::READINESS;
use crate::steps::Step;

/// How long one reading may take, unless the step has a timeout.
const READING: Duration = Duration::from_secs(6);

/// How often an app that has yet to answer or to publish is asked again.
const UNPROMPTED: Duration = Duration::from_millis(500);

/// However short the timeout, apps that answer get this long to be read once.
const ONE_LOOK: Duration = Duration::from_secs(4);

impl Step {
    /// Grows whenever there is a reason to read again.
    pub fn tree_revision(&self) -> u64 {
        let mut compositor = self.compositor();
        compositor.compose()
            + compositor.scene.layout_revision()
            + self.controls().bus().revision()
            + self.context.terminals.revision()
    }

    /// Waits for a reason to read again, and returns false at the deadline. An app that was busy may give no sign.
    pub async fn may_have_changed(&self, revision: u64, deadline: Instant) -> bool {
        let until = if self.expects_more.get() { deadline.min(Instant::now() + UNPROMPTED) } else { deadline };
        Instant::now() < deadline && (self.holds(until, || self.tree_revision() != revision).await || until < deadline)
    }

    pub fn window_named(&self, name: Option<&str>) -> Result<Option<WindowId>> {
        name.map(|name| Ok(self.find_shown_window(name)?.name.id)).transpose()
    }

    pub async fn snapshot(&self, scope: Scope) -> Result<Snapshot> {
        if self.compositor().scene.is_empty() {
            return Err(self.nothing_open());
        }
        if self.context.desktop.ways().runs_programs {
            self.controls().start_bus().await?;
        }
        let mut attempts = 0..3;
        let (mut has_new_pages, mut least) = (false, Duration::ZERO);
        loop {
            self.let_pages_catch_up(has_new_pages, self.answer_deadline(READING)).await?;
            let start = Instant::now();
            let deadline = self.answer_deadline(READING).max(start + least);
            let snapshot = self.controls().read(scope, deadline).await?;
            let is_cut_short = snapshot.exhausted && snapshot.silent.is_empty() && Instant::now() >= deadline;
            if is_cut_short && deadline < start + ONE_LOOK {
                least = ONE_LOOK;
                continue;
            }
            debug!("read {} controls in {:.1?}", snapshot.controls.len(), start.elapsed());
            // Firefox only starts to collect a page's boxes and text when it is first asked for them.
            has_new_pages = self.context.pages.replace(&snapshot);
            if (!has_new_pages && snapshot.stage == self.controls().stage()) || attempts.next().is_none() {
                self.expects_more.set(snapshot.expects_more());
                self.context.recording.remember_tree(&snapshot);
                return Ok(snapshot);
            }
        }
    }

    /// The same, but it gives an app that has only just shown its window the time to publish it.
    pub async fn snapshot_once_joined(&self, scope: Scope) -> Result<Snapshot> {
        let deadline = self.deadline(READINESS);
        loop {
            let (revision, snapshot) = (self.tree_revision(), self.snapshot(scope).await?);
            if !snapshot.is_joining() || !self.may_have_changed(revision, deadline).await {
                return Ok(snapshot);
            }
        }
    }

    /// Makes a few calls on one control.
    pub async fn ask<const N: usize>(&self, control: &Control, calls: [Call; N]) -> Result<[Answer; N]> {
        let calls = calls.map(|call| (control.object.clone(), control.coordinates, call));
        let mut answers = self.controls().ask(calls.into(), self.answer_deadline(READING)).await?.into_iter();
        Ok(std::array::from_fn(|_| answers.next().unwrap_or(Answer(None))))
    }
}
