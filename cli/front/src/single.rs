//! A command that is one action, from its arguments to what it prints.

use std::{
    io::{self, IsTerminal},
    process::ExitCode,
    time::Duration,
};

use agentcomp_protocol::{
    Client, ErrorKind, Result,
    action::{Action, Click, Key},
    bail,
};

use super::{
    arguments::StepLine,
    output::{self, Output},
    report,
    step::Prepared,
};

pub fn run(
    line: StepLine,
    output: Output,
    timeout: Option<Duration>,
    connect: impl FnOnce() -> Result<Client>,
) -> Result<ExitCode> {
    let step = Prepared::new(line)?.with_timeout(timeout);
    if let Action::Click(Click { stroke, .. }) | Action::Key(Key { stroke, .. }) = &step.action
        && (stroke.down || stroke.up)
    {
        bail!(
            Usage,
            "what a command holds is released when it exits; use --down and --up in a `batch`, or --hold SECONDS"
        );
    }
    if step.prints_picture() && (output.json || io::stdout().is_terminal()) {
        bail!(Usage, "a picture cannot go to a terminal or into --json; name a file, or redirect the output");
    }
    let reply = match step.run(&mut connect()?) {
        // An answer, and so no error.
        Err(refusal) if refusal.kind == ErrorKind::Denied => {
            let document = serde_json::json!({ "granted": false, "reason": refusal.message });
            output.print(&document, || format!("refused: {refusal}"))?;
            return Ok(refusal.kind.exit_status().into());
        }
        reply => reply?,
    };
    match (&step.action, &reply.text) {
        _ if step.prints_picture() => output::note(report::text(&step, &reply).trim_end()),
        // A program that reads these needs them exactly.
        (Action::ClipboardGet | Action::DriveBegin(_), Some(text)) if !output.json && !io::stdout().is_terminal() => {
            reply.human_acted.then(|| output::note(&format!("note: {}", report::HUMAN_ACTED)));
            reply.notes_waiting.then(|| output::note(&format!("note: {}", report::NOTES_WAITING)));
            output::raw(text.as_bytes())?;
            output::raw(if step.action == Action::ClipboardGet { b"" } else { b"\n" })?;
        }
        _ => output.print(&report::Document(&step, &reply), || report::text(&step, &reply))?,
    }
    Ok(ExitCode::SUCCESS)
}
