//! One D-Bus connection, on a socket of our own.
//!
//! zbus builds and parses the messages. Doing the I/O here lets hundreds of calls share one write,
//! and puts a deadline on every wait. docs/benchmark.md compares it with zbus's own asynchronous connection.

use std::{
    io::{self, Read, Write},
    os::unix::net::UnixStream,
    time::Instant,
};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use serde::Serialize;
use zbus::{DynamicType, Message, message::PrimaryHeader};

/// Far above the longest text or list that we ask for.
const MAX_MESSAGE: usize = 64 << 20;
/// Far above what one reading has under way. An app that never reads would have us keep every call.
const MAX_UNSENT: usize = 4 << 20;
const MAX_GREETING: usize = 1024;

/// Where a call goes: a connection's name, and an object's path there.
#[derive(Clone, Copy)]
pub struct Address<'a>(pub &'a str, pub &'a str);

pub const DAEMON: Address = Address("org.freedesktop.DBus", "/org/freedesktop/DBus");

pub struct Connection {
    socket: UnixStream,
    outgoing: Vec<u8>,
    incoming: Vec<u8>,
    /// How much of `incoming` has been handed out.
    taken: usize,
    /// Whether the other side has yet to accept us.
    greeting: bool,
}

impl Connection {
    /// The greeting names no uid, since the other side numbers users differently.
    pub fn new(socket: UnixStream) -> io::Result<Self> {
        socket.set_nonblocking(true)?;
        let outgoing = b"\0AUTH EXTERNAL\r\nDATA\r\nBEGIN\r\n".to_vec();
        Ok(Self { socket, outgoing, incoming: vec![], taken: 0, greeting: true })
    }

    pub fn to_bus(socket: UnixStream) -> io::Result<Self> {
        let mut connection = Self::new(socket)?;
        connection.call(DAEMON, DAEMON.0, "Hello", &())?;
        Ok(connection)
    }

    /// Queues a call, and returns the serial that its reply will name.
    pub fn call(
        &mut self,
        to: Address,
        interface: &str,
        member: &str,
        body: &(impl Serialize + DynamicType),
    ) -> io::Result<u32> {
        let call = Message::method_call(to.1, member).destination(to.0).interface(interface).build(body);
        let call = call.map_err(io::Error::other)?;
        self.send(&call);
        Ok(call.primary_header().serial_num().get())
    }

    /// Calls the interface that is named after the connection, and waits for its reply. Whatever else arrives meanwhile is dropped.
    pub fn ask(
        &mut self,
        to: Address,
        member: &str,
        body: &(impl Serialize + DynamicType),
        deadline: Instant,
    ) -> io::Result<Message> {
        let serial = self.call(to, to.0, member, body)?;
        loop {
            let reply = self.next(Some(deadline))?;
            if answers(&reply) == Some(serial) {
                return Ok(reply);
            }
        }
    }

    pub fn send(&mut self, message: &Message) {
        self.outgoing.extend_from_slice(message.data().bytes());
    }

    /// The next message that has arrived whole.
    pub fn take(&mut self) -> io::Result<Option<Message>> {
        while self.greeting {
            let rest = &self.incoming[self.taken..];
            let Some(end) = rest.iter().position(|&byte| byte == b'\n') else {
                return if rest.len() > MAX_GREETING { Err(io::ErrorKind::InvalidData.into()) } else { Ok(None) };
            };
            if !rest.starts_with(b"OK") && !rest.starts_with(b"DATA") {
                return Err(io::ErrorKind::PermissionDenied.into());
            }
            self.greeting = !rest.starts_with(b"OK");
            self.taken += end + 1;
        }
        let rest = &self.incoming[self.taken..];
        if rest.len() < 16 {
            // One large message must not keep its memory.
            if self.incoming.capacity() > 1 << 20 {
                self.incoming = self.incoming.split_off(std::mem::take(&mut self.taken));
            }
            return Ok(None);
        }
        let (_, length) = PrimaryHeader::parse_with_len(rest).map_err(io::Error::other)?;
        let Some(bytes) = rest.get(..length) else { return Ok(None) };
        self.taken += length;
        Message::from_parts(bytes.to_vec(), &mut vec![]).map(Some).map_err(io::Error::other)
    }

    /// Writes and reads what the socket allows at once.
    fn pump(&mut self, ready: PollFlags) -> io::Result<()> {
        let blocked = |cause: io::Error| if cause.kind() == io::ErrorKind::WouldBlock { Ok(None) } else { Err(cause) };
        if !self.outgoing.is_empty() {
            let written = self.socket.write(&self.outgoing).map(Some).or_else(blocked)?;
            self.outgoing.drain(..written.unwrap_or(0));
            if self.outgoing.len() > MAX_UNSENT {
                return Err(io::ErrorKind::QuotaExceeded.into());
            }
        }
        if !ready.difference(PollFlags::OUT).is_empty() {
            self.incoming.drain(..std::mem::take(&mut self.taken));
            let mut buffer = [0; 32_768];
            match self.socket.read(&mut buffer).map(Some).or_else(blocked)? {
                Some(0) => return Err(io::ErrorKind::UnexpectedEof.into()),
                _ if self.incoming.len() > MAX_MESSAGE => return Err(io::ErrorKind::FileTooLarge.into()),
                length => self.incoming.extend_from_slice(&buffer[..length.unwrap_or(0)]),
            }
        }
        Ok(())
    }

    pub fn next(&mut self, deadline: Option<Instant>) -> io::Result<Message> {
        loop {
            match self.take()? {
                Some(message) => return Ok(message),
                None => exchange(&mut [self], deadline)?.into_iter().collect::<io::Result<()>>()?,
            }
        }
    }
}

/// Sends what is queued, and waits for more to arrive on any connection. Fails with `TimedOut` at the deadline,
/// and else tells how each link has fared.
pub fn exchange(connections: &mut [&mut Connection], deadline: Option<Instant>) -> io::Result<Vec<io::Result<()>>> {
    let sent: Vec<_> = connections.iter_mut().map(|connection| connection.pump(PollFlags::empty())).collect();
    if sent.iter().any(Result::is_err) {
        return Ok(sent);
    }
    let left = deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
    let wanted = |connection: &Connection| {
        if connection.outgoing.is_empty() { PollFlags::IN } else { PollFlags::IN | PollFlags::OUT }
    };
    let mut fds: Vec<_> =
        connections.iter().map(|connection| PollFd::new(&connection.socket, wanted(connection))).collect();
    let timeout = left.and_then(|left| Timespec::try_from(left).ok());
    if left.is_some_and(|left| left.is_zero()) || rustix::io::retry_on_intr(|| poll(&mut fds, timeout.as_ref()))? == 0 {
        return Err(io::ErrorKind::TimedOut.into());
    }
    let ready: Vec<_> = fds.iter().map(PollFd::revents).collect();
    Ok(connections.iter_mut().zip(ready).map(|(connection, ready)| connection.pump(ready)).collect())
}

/// The serial of the call that this answers.
pub fn answers(message: &Message) -> Option<u32> {
    message.header().reply_serial().map(Into::into)
}
