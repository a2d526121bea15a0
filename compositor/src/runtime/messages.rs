//! JSON messages to and from a program in the sandbox, on a socket that never blocks us.

use std::{
    cell::RefCell,
    collections::VecDeque,
    io::{self, Read, Write},
    os::{fd::OwnedFd, unix::net::UnixStream},
    rc::Rc,
};

use agentcomp_protocol::{Error, Result};
use calloop::LoopHandle;
use serde::Serialize;

use crate::runtime::on_readable;

/// The most that may wait in each direction. A picture of a long page comes near a quarter of it.
const LIMIT: usize = 256 << 20;

/// Each message ends in a NUL.
pub struct Messages {
    socket: UnixStream,
    incoming: Rc<RefCell<Incoming>>,
    outgoing: VecDeque<u8>,
}

#[derive(Default)]
struct Incoming {
    whole: Vec<Vec<u8>>,
    part: Vec<u8>,
    has_ended: bool,
}

impl Messages {
    /// Also returns the program's end.
    pub fn new(events: &LoopHandle<'static, ()>) -> Result<(Self, OwnedFd)> {
        let pair = UnixStream::pair()
            .and_then(|(ours, theirs)| Ok((ours.set_nonblocking(true).and_then(|()| ours.try_clone())?, ours, theirs)));
        let (watched, socket, theirs) = pair.map_err(Error::cannot("make a socket pair"))?;
        let incoming = Rc::<RefCell<Incoming>>::default();
        let shared = Rc::downgrade(&incoming);
        on_readable(events, watched, move |socket| {
            shared.upgrade().is_some_and(|incoming| incoming.borrow_mut().read(socket))
        })?;
        Ok((Self { socket, incoming, outgoing: VecDeque::new() }, theirs.into()))
    }

    pub fn take(&mut self) -> Vec<Vec<u8>> {
        std::mem::take(&mut self.incoming.borrow_mut().whole)
    }

    pub fn has_ended(&self) -> bool {
        self.incoming.borrow().has_ended
    }

    pub fn send(&mut self, message: &impl Serialize) {
        if self.outgoing.len() < LIMIT
            && let Ok(bytes) = serde_json::to_vec(message)
        {
            self.outgoing.extend(bytes.into_iter().chain([0]));
        }
        self.flush();
    }

    /// Writes what the socket takes, and tells whether any is left.
    pub fn flush(&mut self) -> bool {
        while !self.outgoing.is_empty() {
            match self.socket.write(self.outgoing.as_slices().0) {
                Ok(length) => drop(self.outgoing.drain(..length)),
                Err(cause) if cause.kind() == io::ErrorKind::WouldBlock => return true,
                Err(_) => self.outgoing.clear(),
            }
        }
        false
    }
}

impl Drop for Messages {
    fn drop(&mut self) {
        let _ = self.socket.shutdown(std::net::Shutdown::Both);
    }
}

impl Incoming {
    fn read(&mut self, mut socket: &UnixStream) -> bool {
        let mut buffer = [0; 65_536];
        let length = match socket.read(&mut buffer) {
            Err(cause) if cause.kind() == io::ErrorKind::WouldBlock => return true,
            read => read.unwrap_or(0),
        };
        for piece in buffer[..length].split_inclusive(|&byte| byte == 0) {
            self.part.extend(piece.strip_suffix(&[0]).unwrap_or(piece));
            self.whole.extend(piece.ends_with(&[0]).then(|| std::mem::take(&mut self.part)));
        }
        self.has_ended = length == 0 || self.part.len() > LIMIT;
        !self.has_ended
    }
}
