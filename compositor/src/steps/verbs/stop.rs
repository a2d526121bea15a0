//! `stop`, as far as it can be refused. It is a step so that a pause holds it. The event loop does the rest.

use agentcomp_protocol::{Reply, Result, bail};

use crate::{
    services::quit::Question,
    steps::{PATIENCE, Step, engine::needs::Need},
};

impl Step {
    pub async fn stop(&self, force: bool, need: Need) -> Result<Reply> {
        let attempt = async || {
            self.context.recording.film_ending();
            if force || self.context.settings.run {
                return Ok(());
            }
            let _quitting = self.context.lifetime.begin_quitting();
            let Err(Question { window, outline }) = self.context.quit().run(self.answer_deadline(PATIENCE)).await
            else {
                return Ok(());
            };
            self.context.lifetime.set_question(Some(window.title.clone()));
            // One that succeeds is logged as the session's end.
            agentcomp_journal::audit_log::add(self.actor(), "step", "stop: failed");
            let shown = if outline.is_empty() { "; `screenshot` shows it".into() } else { format!(":\n{outline}") };
            bail!(
                Failed,
                "the session is still running, since window {window} asks a question; answer it and `stop` again, \
                 or lose what is unsaved with `stop --force`{shown}"
            )
        };
        // To end the desktop's session only gives the desktop back, and an empty one has nothing of the human's.
        if !self.context.desktop.ways().runs_programs || self.context.is_empty() {
            self.context.recording.film_ending();
        } else {
            let stopped = self.yielding(need, attempt).await;
            stopped.map_err(|error| match error.kind {
                agentcomp_protocol::ErrorKind::Held => {
                    error.kind.error(format!("the session was not stopped: {error}"))
                }
                _ => error,
            })?;
        }
        self.context.lifetime.stop();
        Ok(Reply::default())
    }
}
