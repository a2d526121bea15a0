//! A step's entry in the audit log and in the trace.

use agentcomp_protocol::{Reply, Result};
use tracing::debug;

use super::needs::Needs;
use crate::{
    services::{
        recording::Row,
        redact::{self, Secrecy},
    },
    steps::Step,
};

/// A step that is dropped before its end may still have reached the app, so it gets an entry too.
pub struct Entry<'a> {
    step: &'a Step,
    /// `None` once it is written, and for what is not worth an entry.
    title: Option<String>,
    is_secret: bool,
}

impl<'a> Entry<'a> {
    pub fn begin(step: &'a Step, needs: &Needs) -> Self {
        let title = Some(needs.title.clone()).filter(|title| !title.is_empty());
        Self { step, title, is_secret: needs.is_secret }
    }

    fn audit(&self, title: &str, failure: Option<&str>) {
        debug!("{title} ended after {:.1?}: {}", self.step.started.elapsed(), failure.unwrap_or("done"));
        let failure = failure.map(|kind| format!(": {kind}"));
        agentcomp_journal::audit_log::add(
            self.step.actor(),
            "step",
            &format!("{title}{}", failure.unwrap_or_default()),
        );
    }

    fn row(&self, title: String, detail: String, failed: bool) -> Row {
        let (took, diff) = (Some(self.step.started.elapsed()), self.step.diff.take());
        Row { kind: "step", failed, took, title, detail, diff, ..Row::default() }
    }

    pub async fn end(mut self, result: &Result<Reply>) {
        let Some(title) = self.title.take() else { return };
        let kind = result.as_ref().err().map(|error| serde_json::json!(error.kind));
        self.audit(&title, kind.as_ref().and_then(|kind| kind.as_str()));
        if self.step.context.recording.is_traced() {
            let secrecy = match (self.step.has_read_terminal.get(), self.is_secret) {
                (false, false) => Secrecy::None,
                _ => Secrecy::QuotesBeyond(&title),
            };
            let detail = redact::detail(result, secrecy);
            self.step.context.recording.record_row(self.row(title, detail, result.is_err())).await;
        }
    }
}

impl Drop for Entry<'_> {
    fn drop(&mut self) {
        if let Some(title) = self.title.take() {
            self.audit(&title, Some("cancelled"));
            let detail = "it was cancelled before it ended, and may have reached the app".into();
            self.step.context.recording.add_row(self.row(title, detail, true), false);
        }
    }
}
