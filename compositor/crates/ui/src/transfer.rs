//! Taking what an app writes into a pipe, beside the event loop.

use std::{
    io::{PipeReader, Read},
    sync::{Arc, OnceLock},
    thread,
    time::{Duration, Instant},
};

use agentcomp_protocol::{Error, Result, bail, wire::bulk::MAX_TEXT};
use rustix::event::{PollFd, PollFlags, poll};

/// The names of UTF-8 text, best first.
pub const TEXT_TYPES: [&str; 3] = ["text/plain;charset=utf-8", "UTF8_STRING", "text/plain"];

pub const OWNER_PATIENCE: Duration = Duration::from_secs(5);

/// Data that its app may be still writing.
pub type Transfer = Arc<OnceLock<Result<Vec<u8>>>>;

/// Blocks until the pipe's end.
pub fn read_all(mut pipe: PipeReader, deadline: Instant) -> Result<Vec<u8>> {
    let (mut bytes, mut buffer) = (vec![], [0; 65_536]);
    while bytes.len() as u64 <= MAX_TEXT {
        let left = deadline.saturating_duration_since(Instant::now());
        if left.is_zero() || poll(&mut [PollFd::new(&pipe, PollFlags::IN)], left.try_into().ok().as_ref()) == Ok(0) {
            bail!(Timeout, "the app that owns the clipboard did not hand over its text; copy it again");
        }
        match pipe.read(&mut buffer).unwrap_or(0) {
            0 => return Ok(bytes),
            length => bytes.extend(&buffer[..length]),
        }
    }
    bail!(Failed, "the clipboard holds more than {} MiB; have the app save it to a file", MAX_TEXT >> 20)
}

pub fn transfer(pipe: PipeReader) -> Transfer {
    let transfer = Transfer::default();
    let shared = transfer.clone();
    if let Err(cause) =
        thread::Builder::new().spawn(move || shared.set(read_all(pipe, Instant::now() + OWNER_PATIENCE)))
    {
        transfer.get_or_init(|| Err(Error::cannot("start a thread")(cause)));
    }
    transfer
}
