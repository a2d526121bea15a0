//! `stop`, as far as it can be refused. The event loop does the rest.

use agentcomp_protocol::{Reply, Result, bail};

use super::{Need, PATIENCE, Step};
use crate::quit::Question;

/// Marks the session as quitting, for as long as the step goes on.
struct Quitting<'a>(&'a Step);

impl Drop for Quitting<'_> {
    fn drop(&mut self) {
        self.0.quitting.set(self.0.quitting.get() - 1);
    }
}

impl Step {
    pub(super) async fn stop(&self, force: bool) -> Result<Reply> {
        let attempt = async || {
            self.film_ending();
            if force || self.settings.run {
                return Ok(());
            }
            self.quitting.set(self.quitting.get() + 1);
            let _quitting = Quitting(self);
            let Err(Question { window, outline }) = self.quit_apps(self.answer_deadline(PATIENCE)).await else {
                return Ok(());
            };
            self.question.replace(Some(window.title.clone()));
            let shown = if outline.is_empty() { "; `screenshot` shows it".into() } else { format!(":\n{outline}") };
            bail!(
                Failed,
                "the session is still running, since window {window} asks a question; answer it and `stop` again, \
                 or lose what is unsaved with `stop --force`{shown}"
            )
        };
        // To end the desktop's session only gives the desktop back, and an empty one has nothing of the human's.
        if self.is_desktop() || self.is_empty() {
            self.film_ending();
        } else {
            let stopped = self.yielding(Need::Sight, attempt).await;
            stopped.map_err(|error| match error.kind {
                agentcomp_protocol::ErrorKind::Held => {
                    error.kind.error(format!("the session was not stopped: {error}"))
                }
                _ => error,
            })?;
        }
        self.stopping.set(true);
        Ok(Reply::default())
    }
}
