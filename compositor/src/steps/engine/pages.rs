//! A browser's tree lags behind its picture. This has it catch up.

use std::{
    cell::{Cell, RefCell},
    future::pending,
    time::{Duration, Instant},
};

use agentcomp_a11y::{Call, Control, Sight, Snapshot};
use agentcomp_protocol::Result;
use atspi::Role;

use super::settle::WATCH;
use crate::{
    runtime::{FOREVER, first_of},
    steps::Step,
    wayland::scene::Recipient,
};

/// The longest that a browser holds back a change to its tree.
const BROWSER_LAG: Duration = Duration::from_millis(600);

/// A browser with work to do may be idle for this long, while it waits for its next frame.
const BROWSER_FRAME: Duration = Duration::from_millis(22);

/// For so long after it has caught up, a tree that shows the same picture is taken to be fresh.
const FRESH: Duration = Duration::from_millis(44);

/// How long a browser gets to answer while nobody is waiting for its tree.
const IN_PASSING: Duration = Duration::from_millis(100);

/// The pages that the last reading found, and how things stood when they last caught up.
#[derive(Default)]
pub struct Pages {
    shown: RefCell<Vec<Control>>,
    caught_up: Cell<Option<((u64, u64), Instant)>>,
    hit_tests: Cell<i32>,
}

impl Pages {
    /// Remembers the pages that a reading shows, and tells whether any is new.
    pub fn replace(&self, snapshot: &Snapshot) -> bool {
        let is_page = |control: &&Control| control.role == Role::DocumentWeb && control.sight == Sight::Shown;
        let old = self.shown.replace(snapshot.all().map(|index| &snapshot[index]).filter(is_page).cloned().collect());
        self.shown.borrow().iter().any(|page| old.iter().all(|old| old.object != page.object))
    }
}

impl Step {
    /// A hit test makes Chromium send the changes that it has been holding back.
    pub async fn let_pages_catch_up(&self, regardless: bool, deadline: Instant) -> Result<()> {
        let Pages { shown, caught_up, hit_tests } = &self.context.pages;
        let pages = shown.borrow().clone();
        if pages.is_empty() {
            return Ok(());
        }
        let now = (self.changes(), self.context.queue.inputs());
        let is_fresh = caught_up.get().is_some_and(|(then, at)| then == now && at.elapsed() < FRESH);
        if !regardless && (is_fresh || self.compositor().scene.last_commit().elapsed() > BROWSER_LAG) {
            return Ok(());
        }
        // Another point each time, or Chromium answers from memory.
        let shift = hit_tests.replace((hit_tests.get() + 1) % 64);
        let hit_test = |page: Control| {
            let (x, y) = page.extents.centre();
            (page.object, page.coordinates, Call::AtPoint(x.saturating_add(shift), y))
        };
        let answers = self.controls().ask(pages.into_iter().map(hit_test).collect(), deadline).await?;
        self.browsers_idle().await;
        caught_up.set(answers.iter().all(|answer| answer.0.is_some()).then(|| (now, Instant::now())));
        Ok(())
    }

    /// Does that after each change, so that it is over by the time that the picture has settled. It never ends.
    pub async fn keep_pages_fresh<T>(&self, app: Option<&Recipient>, mut changes: u64) -> T {
        if self.context.pages.shown.borrow().is_empty()
            || !app.is_some_and(|app| app.peer().is_some() && app.pacing().has_helpers)
        {
            return pending().await;
        }
        let next_change = async |changes| self.holds(Instant::now() + FOREVER, || self.changes() != changes).await;
        next_change(changes).await;
        loop {
            changes = self.changes();
            let catch_up = async {
                self.runtime().rest_until(Instant::now() + BROWSER_FRAME / 4).await;
                // The next reading tries again, and has the error to tell.
                let _ = self.let_pages_catch_up(false, Instant::now() + IN_PASSING).await;
                pending().await
            };
            first_of(next_change(changes), catch_up).await;
        }
    }

    /// Waits until the apps that have helper processes have had a frame's time with nothing to do.
    pub async fn browsers_idle(&self) {
        let apps = self.compositor().scene.apps();
        let processes = apps.iter().filter_map(|app| app.process).filter(|process| process.has_helpers());
        self.idle_for(&processes.collect::<Vec<_>>(), BROWSER_FRAME, Instant::now() + WATCH).await;
    }
}
