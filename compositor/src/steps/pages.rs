//! A browser's tree lags behind its picture. This has it catch up.

use std::{
    future::pending,
    time::{Duration, Instant},
};

use agentcomp_protocol::Result;

use super::{FOREVER, Step};
use crate::{
    access::{Call, Control},
    context::first_of,
    scene::Recipient,
};

/// The longest that a browser holds back a change to its tree.
const BROWSER_LAG: Duration = Duration::from_millis(600);

/// A browser with work to do may be idle for this long, while it waits for its next frame.
const BROWSER_FRAME: Duration = Duration::from_millis(22);

/// For so long after it has caught up, a tree that shows the same picture is taken to be fresh.
const FRESH: Duration = Duration::from_millis(44);

/// How long a browser gets to answer while nobody is waiting for its tree.
const IN_PASSING: Duration = Duration::from_millis(100);

impl Step {
    /// A hit test makes Chromium send the changes that it has been holding back.
    pub(super) async fn let_pages_catch_up(&self, regardless: bool, deadline: Instant) -> Result<()> {
        let pages = self.access.pages.borrow().clone();
        if pages.is_empty() {
            return Ok(());
        }
        let now = (self.changes(), self.queue.inputs());
        let is_fresh = self.access.pages_caught_up.get().is_some_and(|(then, at)| then == now && at.elapsed() < FRESH);
        if !regardless && (is_fresh || self.desktop().scene.last_commit().elapsed() > BROWSER_LAG) {
            return Ok(());
        }
        // Another point each time, or Chromium answers from memory.
        let shift = self.access.hit_tests.replace((self.access.hit_tests.get() + 1) % 64);
        let hit_test = |page: Control| {
            let (x, y) = page.extents.centre();
            (page.object, page.coordinates, Call::AtPoint(x.saturating_add(shift), y))
        };
        let (bus, calls) = (self.access.bus(), Vec::from_iter(pages.into_iter().map(hit_test)));
        let _wanted = bus.wanted();
        let answers = self.beside(move || bus.ask(&calls, deadline)).await?;
        self.browsers_idle().await;
        self.access.pages_caught_up.set(answers.iter().all(|answer| answer.0.is_some()).then(|| (now, Instant::now())));
        Ok(())
    }

    /// Does that after each change, so that it is over by the time that the picture has settled. It never ends.
    pub(super) async fn keep_pages_fresh<T>(&self, app: Option<&Recipient>, mut changes: u64) -> T {
        if self.access.pages.borrow().is_empty() || !app.is_some_and(|app| app.peer().is_some() && app.has_helpers()) {
            return pending().await;
        }
        let next_change = async |changes| self.holds(Instant::now() + FOREVER, || self.changes() != changes).await;
        next_change(changes).await;
        loop {
            changes = self.changes();
            let catch_up = async {
                self.rest_until(Instant::now() + BROWSER_FRAME / 4).await;
                // The next reading tries again, and has the error to tell.
                let _ = self.let_pages_catch_up(false, Instant::now() + IN_PASSING).await;
                pending().await
            };
            first_of(next_change(changes), catch_up).await;
        }
    }

    /// Waits until the apps that have helper processes have had a frame's time with nothing to do.
    pub(super) async fn browsers_idle(&self) {
        let apps = self.desktop().scene.apps();
        let processes = apps.iter().filter_map(|app| app.process).filter(|process| process.has_helpers());
        self.idle_for(&processes.collect::<Vec<_>>(), BROWSER_FRAME).await;
    }
}
