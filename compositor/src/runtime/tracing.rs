//! `AGENTCOMP_LOG=debug` adds to the log what each step waited for, and why it ended.
//!
//! An event names a step as the audit log does, and an error only by its kind, so typed text is never in one.

use std::{
    env,
    io::{self, Write},
};

use agentcomp_protocol::{Result, bail, text::printable};
use tracing::Level;
use tracing_subscriber::{filter::Targets, fmt, prelude::*};

use super::Log;

const VARIABLE: &str = "AGENTCOMP_LOG";

struct Writer(Log, bool);

impl Write for Writer {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let line = String::from_utf8_lossy(bytes);
        self.0.note(line.trim());
        if self.1 {
            writeln!(io::stderr(), "agentcomp: {}", printable(line.trim()))?;
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// With `has_user`, each line also goes to standard error.
pub fn start(log: Log, has_user: bool) -> Result<()> {
    let Some(given) = env::var(VARIABLE).ok().filter(|given| !given.trim().is_empty()) else { return Ok(()) };
    let Ok(level) = given.trim().parse::<Level>() else {
        bail!(Usage, "{VARIABLE} is {given:?}, which is no level; set it to debug, or unset it");
    };
    let lines = fmt::layer().with_timer(fmt::time::uptime()).with_target(false).with_level(false);
    let lines = lines.with_writer(move || Writer(log.clone(), has_user));
    // Smithay's own events may name keys.
    let _ = tracing_subscriber::registry().with(lines).with(Targets::new().with_target("agentcomp", level)).try_init();
    Ok(())
}
