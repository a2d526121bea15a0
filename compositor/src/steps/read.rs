//! Getting a snapshot of the controls that agrees with the picture.

use std::time::{Duration, Instant};

use agentcomp_protocol::{Result, WindowId};
use atspi::Role;

use super::{Step, aim::READINESS};
use crate::{
    access::{Answer, Call, Control, Scope, Sight, Snapshot, Stage, Surface},
    context::Context,
    scene::Foreign,
};

/// How long one reading may take, unless the step has a timeout.
const READING: Duration = Duration::from_secs(6);

/// How often an app that has yet to answer or to publish is asked again.
const UNPROMPTED: Duration = Duration::from_millis(500);

impl Context {
    pub fn stage(&self) -> Stage {
        let browser = self
            .browser
            .borrow()
            .as_ref()
            .filter(|browser| browser.is_plain)
            .and_then(|browser| self.apps.borrow().program(browser.id)?.pid);
        let scene = &self.desktop().scene;
        let focus = scene.focused_window();
        let surface = |placed: &crate::scene::Placed| {
            let window = scene.window(placed.window)?;
            let process = window.app().and_then(|app| app.process);
            Some(Surface {
                window: placed.window,
                kind: placed.kind,
                geometry: placed.geometry,
                extent: placed.extent,
                layers: placed.layers(),
                scale: scene.output().scale(),
                title: window.title(),
                pid: process.map(|process| process.inner_pid),
                process,
                focused: focus == Some(placed.window),
                parent: scene.parent_of(window).and_then(|parent| parent.id()),
                modal: window.is_modal(),
                is_browser: process.is_some_and(|process| Some(process.inner_session) == browser),
            })
        };
        Stage {
            scale: scene.output().scale(),
            output: scene.output().pixels(),
            is_foreign: scene.foreign.is_some(),
            surfaces: scene
                .foreign
                .as_ref()
                .map_or_else(|| scene.layout().iter().filter_map(surface).collect(), Foreign::surfaces),
        }
    }
}

/// However short the timeout, apps that answer get this long to be read once.
const ONE_LOOK: Duration = Duration::from_secs(4);

impl Step {
    /// Grows whenever there is a reason to read again.
    pub(super) fn tree_revision(&self) -> u64 {
        let mut desktop = self.desktop();
        desktop.compose()
            + desktop.scene.layout_revision()
            + self.access.revision()
            + self.terminals.borrow().iter().map(|terminal| terminal.changes).sum::<u64>()
    }

    /// Waits for a reason to read again, and returns false at the deadline. An app that was busy may give no sign.
    pub(super) async fn may_have_changed(&self, revision: u64, deadline: Instant) -> bool {
        let until = if self.access.expects_more.get() { deadline.min(Instant::now() + UNPROMPTED) } else { deadline };
        Instant::now() < deadline && (self.holds(until, || self.tree_revision() != revision).await || until < deadline)
    }

    pub(super) fn window_named(&self, name: Option<&str>) -> Result<Option<WindowId>> {
        name.map(|name| Ok(self.find_shown_window(name)?.name.id)).transpose()
    }

    pub(super) async fn snapshot(&self, scope: Scope) -> Result<Snapshot> {
        if self.desktop().scene.is_empty() {
            return Err(self.nothing_open());
        }
        self.start_services().await?;
        let mut attempts = 0..3;
        let (mut has_new_pages, mut least) = (false, Duration::ZERO);
        loop {
            self.let_pages_catch_up(has_new_pages, self.answer_deadline(READING)).await?;
            let (bus, stage, start) = (self.access.bus(), self.stage(), Instant::now());
            let (deadline, _wanted) = (self.answer_deadline(READING).max(start + least), bus.wanted());
            let snapshot = self.beside(move || bus.read(stage, scope, deadline)).await?;
            let is_cut_short = snapshot.exhausted && snapshot.silent.is_empty() && Instant::now() >= deadline;
            if is_cut_short && deadline < start + ONE_LOOK {
                least = ONE_LOOK;
                continue;
            }
            // Firefox only starts to collect a page's boxes and text when it is first asked for them.
            let pages =
                snapshot.all().map(|index| &snapshot[index]).filter(|control| control.role == Role::DocumentWeb);
            let pages: Vec<_> = pages.filter(|page| page.sight == Sight::Shown).cloned().collect();
            let old = self.access.pages.replace(pages);
            has_new_pages =
                self.access.pages.borrow().iter().any(|page| old.iter().all(|old| old.object != page.object));
            if (!has_new_pages && snapshot.stage == self.stage()) || attempts.next().is_none() {
                self.access.expects_more.set(snapshot.expects_more());
                self.remember_tree(&snapshot);
                return Ok(snapshot);
            }
        }
    }

    /// The same, but it gives an app that has only just shown its window the time to publish it.
    pub(super) async fn snapshot_once_joined(&self, scope: Scope) -> Result<Snapshot> {
        let deadline = self.deadline(READINESS);
        loop {
            let (revision, snapshot) = (self.tree_revision(), self.snapshot(scope).await?);
            if !snapshot.is_joining() || !self.may_have_changed(revision, deadline).await {
                return Ok(snapshot);
            }
        }
    }

    /// Makes a few calls on one control.
    pub(super) async fn ask<const N: usize>(&self, control: &Control, calls: [Call; N]) -> Result<[Answer; N]> {
        let calls = calls.map(|call| (control.object.clone(), control.coordinates, call));
        let (bus, deadline) = (self.access.bus(), self.answer_deadline(READING));
        let _wanted = bus.wanted();
        let mut answers = self.beside(move || bus.ask(&calls, deadline)).await?.into_iter();
        Ok(std::array::from_fn(|_| answers.next().unwrap_or(Answer(None))))
    }
}
