//! A browser's tree lags behind its picture. This has it catch up.

use std::time::{Duration, Instant};

use agentcomp_protocol::Result;

use super::{FOREVER, Step};
use crate::{access::Call, context::first_of};

/// The longest that a browser holds back a change to its tree.
const BROWSER_LAG: Duration = Duration::from_millis(600);

/// A browser with work to do may be idle for this long, while it waits for its next frame.
const BROWSER_FRAME: Duration = Duration::from_millis(22);

impl Step {
    /// A hit test makes Chromium send the changes that it has been holding back.
    pub(super) async fn let_pages_catch_up(&self, regardless: bool) -> Result<()> {
        let pages = self.access.pages.borrow().clone();
        if pages.is_empty() {
            return Ok(());
        }
        let now = (self.changes(), self.queue.inputs());
        let is_long_ago = self.desktop().scene.last_commit().elapsed() > BROWSER_LAG;
        if regardless || (self.access.pages_fresh_at.get() != now && !is_long_ago) {
            for page in &pages {
                // Another point each time, or Chromium answers from memory.
                let (x, y) = page.extents.centre();
                self.ask(page, [Call::AtPoint(x.saturating_add((now.0 + now.1) as i32 % 64), y)]).await?;
            }
            self.browsers_idle().await;
            self.access.pages_fresh_at.set(now);
        }
        Ok(())
    }

    /// Does that after each change, so that it is over by the time that the picture has settled. It never ends.
    pub(super) async fn keep_pages_fresh<T>(&self, mut changes: u64) -> T {
        let has_pages = !self.access.pages.borrow().is_empty() && !self.is_desktop();
        let next_change = async |changes| {
            self.holds(Instant::now() + FOREVER, || has_pages && self.changes() != changes).await;
        };
        next_change(changes).await;
        loop {
            changes = self.changes();
            let catch_up = async {
                self.rest_until(Instant::now() + BROWSER_FRAME / 4).await;
                // The next reading tries again, and has the error to tell.
                let _ = self.let_pages_catch_up(false).await;
                std::future::pending().await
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
