//! Printing results and errors. Whatever came from an app passes through here, and stays text.

use std::{
    io::{self, Write},
    process::ExitCode,
};

use agentcomp_protocol::{Error, Result, text::printable};
use serde::Serialize;
use serde_json::json;

#[derive(Clone, Copy)]
pub struct Output {
    pub json: bool,
}

impl Output {
    /// Prints either the document or the text, as a whole number of lines.
    pub fn print(self, document: &impl Serialize, text: impl FnOnce() -> String) -> Result<()> {
        let text =
            if self.json { serde_json::to_string(document).map_err(Error::cannot("write JSON"))? } else { text() };
        let end = if text.is_empty() || text.ends_with('\n') { "" } else { "\n" };
        raw(format!("{}{end}", printable(&text)).as_bytes())
    }

    pub fn fail(self, error: &Error) -> ExitCode {
        if self.json {
            let _ = self.print(&json!({ "error": error }), String::new);
        } else {
            note(&error.message);
        }
        error.kind.exit_status().into()
    }
}

/// Says something beside the result.
pub fn note(text: &str) {
    let _ = writeln!(io::stderr(), "agentcomp: {}", printable(text));
}

pub fn raw(bytes: &[u8]) -> Result<()> {
    let mut out = io::stdout().lock();
    match out.write_all(bytes).and_then(|()| out.flush()) {
        // The reader has what it wanted, as with `| head`. This is the status that SIGPIPE gives.
        Err(cause) if cause.kind() == io::ErrorKind::BrokenPipe => std::process::exit(141),
        written => written.map_err(Error::cannot("write to standard output")),
    }
}
