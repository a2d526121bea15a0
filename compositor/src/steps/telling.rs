//! A step's entry in the audit log and in the trace.

use agentcomp_protocol::{Reply, Result, Verb};

use super::Step;
use crate::record::{
    Row,
    shape::{self, Secrecy},
};

/// A step that is dropped before its end may still have reached the app, so it gets an entry too.
pub struct Entry<'a> {
    step: &'a Step,
    /// `None` once it is written, and for what is not worth an entry.
    title: Option<String>,
    quotes_text: bool,
}

impl<'a> Entry<'a> {
    pub fn begin(step: &'a Step, verb: &Verb) -> Self {
        let title = match verb {
            Verb::Look => Some(if step.options.tree.is_some() { "ui" } else { "screenshot" }.into()),
            verb => shape::title(verb),
        };
        Self { step, title, quotes_text: shape::quotes_text(verb) }
    }

    fn audit(&self, title: &str, failure: Option<&str>) {
        let (actor, failure) =
            (if self.step.options.by_human { "human" } else { "agent" }, failure.map(|kind| format!(": {kind}")));
        crate::audit::add(actor, "step", &format!("{title}{}", failure.unwrap_or_default()));
    }

    fn row(&self, title: String, detail: String, failed: bool) -> Row {
        let (took, diff) = (Some(self.step.started.elapsed()), self.step.diff.take());
        Row { kind: "step", failed, took, title, detail, diff, ..Row::default() }
    }

    pub async fn end(mut self, result: &Result<Reply>) {
        let Some(title) = self.title.take() else { return };
        let kind = result.as_ref().err().map(|error| serde_json::json!(error.kind));
        self.audit(&title, kind.as_ref().and_then(|kind| kind.as_str()));
        if self.step.is_traced() {
            let secrecy = match (self.step.has_read_terminal.get(), self.quotes_text) {
                (false, false) => Secrecy::None,
                _ => Secrecy::QuotesBeyond(&title),
            };
            let detail = shape::detail(result, secrecy);
            self.step.record_row(self.row(title, detail, result.is_err())).await;
        }
    }
}

impl Drop for Entry<'_> {
    fn drop(&mut self) {
        if let Some(title) = self.title.take() {
            self.audit(&title, Some("cancelled"));
            let detail = "it was cancelled before it ended, and may have reached the app".into();
            self.step.add_row(self.row(title, detail, true), false);
        }
    }
}
