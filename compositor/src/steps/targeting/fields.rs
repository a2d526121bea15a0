//! What `fill` and `select` share: finding a field, and checking their own result.

use std::time::{Duration, Instant};

use agentcomp_a11y::Control;
use agentcomp_protocol::{Result, bail, target::Narrowing};

use super::aim::{Aimed, Found, Intent};
use crate::steps::Step;

/// How long a control gets to show what was done to it, unless the step has a timeout.
pub const READ_BACK: Duration = Duration::from_secs(2);

impl Step {
    /// Finds a control and has it ready for a click. A label of the same name is passed over.
    pub async fn aim_at_field(
        &self,
        target: &str,
        narrowing: &Narrowing,
        fits: fn(&Control) -> Result<(), &'static str>,
    ) -> Result<(Aimed, Found)> {
        let mut aimed = self
            .when_ready(async || {
                let found = self.find_fitting(target, narrowing, false, |control| fits(control).is_ok()).await?;
                if let Err(advice) = fits(found.control()) {
                    let name = self.name_of(&found);
                    match nearest(&found, |control| fits(control).is_ok()) {
                        Some(other) => bail!(
                            Usage,
                            "{name} is only a label; the nearest control for this is {}, so give that ref if you mean it",
                            self.controls().name(&found.snapshot, other)
                        ),
                        None => bail!(Usage, "{name} {advice}"),
                    }
                }
                self.reach(found, Intent::Press).await
            })
            .await?;
        match aimed.found.take() {
            Some(found) => Ok((aimed, found)),
            None => bail!(Usage, "this needs a control; give a name or a ref"),
        }
    }

    /// Checks until it holds, again whenever something has changed.
    pub async fn comes_true(&self, check: impl AsyncFn() -> Result<bool>) -> Result<bool> {
        let deadline = self.answer_deadline(READ_BACK);
        while Instant::now() < deadline {
            let revision = self.tree_revision();
            if check().await? {
                return Ok(true);
            }
            // Text changes send no event that we listen to, so it is also checked now and then.
            self.holds(deadline.min(Instant::now() + READ_BACK / 40), || self.tree_revision() != revision).await;
        }
        check().await
    }
}

/// The fitting control that is nearest to a label which the app has not tied to any. A row counts
/// for more than a column.
fn nearest(Found { snapshot, index }: &Found, fits: impl Fn(&Control) -> bool) -> Option<usize> {
    let label = snapshot[*index].visible_part().filter(|_| {
        matches!(snapshot[*index].aria, "text" | "group" | "generic")
            && snapshot[*index].role != atspi::Role::DateEditor
    })?;
    let distance = |other: usize| {
        let (x, y) = snapshot[other].visible_part()?.centre();
        Some(u64::from(x.abs_diff(label.centre().0)) + 20 * u64::from(y.abs_diff(label.centre().1)))
    };
    let fitting = snapshot.descendants(snapshot.root_of(*index)).filter(|&other| fits(&snapshot[other]));
    fitting.filter_map(|other| Some((distance(other)?, other))).min().map(|(_, other)| other)
}
