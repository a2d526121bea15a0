//! `exec`. The command gets pipes, and never our terminal or files.

use std::{
    io::{self, PipeReader, Write},
    os::fd::{AsFd, OwnedFd},
    process::ExitCode,
    thread,
};

use agentcomp_protocol::{Error, Result, Verb};
use rustix::event::{PollFd, PollFlags, poll};
use serde_json::json;

use super::{Call, program};
use crate::arguments::Exec;

impl Call {
    pub fn exec(&self, exec: Exec) -> Result<ExitCode> {
        let mut client = self.connect()?;
        let command = program::command(exec.command, exec.env)?;
        let (reply, captured) =
            piped(self.output.json, |pipes| client.call(self.request(Verb::Execute { command, pipes })))?;
        let status = reply.apps.first().and_then(|app| app.status.exit_status()).unwrap_or(1);
        let [output, errors] = captured.each_ref().map(|bytes| String::from_utf8_lossy(bytes));
        self.output.print(&json!({ "status": status, "stdout": output, "stderr": errors }), String::new)?;
        Ok(ExitCode::from(status as u8))
    }
}

/// Does work with pipes that lead to our standard streams, or whose output is captured.
pub fn piped<T>(is_captured: bool, work: impl FnOnce([OwnedFd; 3]) -> Result<T>) -> Result<(T, [Vec<u8>; 2])> {
    let pipe = || io::pipe().map_err(Error::cannot("make a pipe"));
    let ((their_input, mut input), (output, their_output), (errors, their_errors)) = (pipe()?, pipe()?, pipe()?);
    let (ended, end) = pipe()?;
    // This may block for ever, so nothing waits for it.
    thread::spawn(move || io::copy(&mut io::stdin(), &mut input));
    let mut captured = [vec![], vec![]];
    let sinks: [Box<dyn Write + Send>; 2] = match &mut captured {
        [output, errors] if is_captured => [Box::new(output), Box::new(errors)],
        _ => [Box::new(io::stdout()), Box::new(io::stderr())],
    };
    let result = thread::scope(|scope| {
        for (pipe, sink) in [output, errors].into_iter().zip(sinks) {
            scope.spawn(|| relay(pipe, sink, &ended));
        }
        let result = work([their_input.into(), their_output.into(), their_errors.into()]);
        drop(end);
        result
    })?;
    Ok((result, captured))
}

/// Copies until the command has ended and what it wrote is through. Its children may keep the pipe.
fn relay(mut pipe: PipeReader, mut sink: impl Write, ended: &PipeReader) -> io::Result<()> {
    loop {
        let mut fds = [pipe.as_fd(), ended.as_fd()].map(|fd| PollFd::from_borrowed_fd(fd, PollFlags::IN));
        rustix::io::retry_on_intr(|| poll(&mut fds, None))?;
        let is_last = !fds[1].revents().is_empty();
        let waiting = rustix::io::ioctl_fionread(&pipe)?;
        io::copy(&mut io::Read::take(&mut pipe, waiting), &mut sink)?;
        sink.flush()?;
        if is_last || waiting == 0 {
            return Ok(());
        }
    }
}
