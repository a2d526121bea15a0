//! The messages between a session and its init.

use std::{
    ffi::OsString,
    io::{self, IoSlice, IoSliceMut},
    mem::MaybeUninit,
    os::fd::{BorrowedFd, OwnedFd},
    path::PathBuf,
};

use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer, SendAncillaryMessage, SendFlags,
    recvmsg, sendmsg,
};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

const MAX_FDS: usize = 12;

#[derive(Debug, Serialize, Deserialize)]
pub enum Order {
    /// Its fds are a memfd with the [`Start`], the standard streams, and then any that become fds 3 and up.
    Start,
    /// Asks for a TCP socket of the sandbox's network. It comes with [`Report::Ready`].
    Socket { ipv6: bool },
    /// Asks for the guard's filter. Its fds come with [`Report::Ready`], unless the kernel refuses.
    Guard,
    /// Kills a program's process group.
    Kill { id: u32 },
    /// Sends a signal to the program alone.
    Signal { id: u32, signal: i32 },
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Start {
    pub id: u32,
    pub program: Program,
    /// The arguments after the program's name.
    pub arguments: Vec<OsString>,
    /// All of the environment.
    pub environment: Vec<(OsString, OsString)>,
    pub directory: PathBuf,
    /// Whether it stays in the process group that init was started in, and so keeps its terminal.
    pub foreground: bool,
    /// A pseudoterminal inside, which it gets for its own and in place of the standard streams.
    pub terminal: Option<PathBuf>,
    /// Whether its fd 3 is a socket whose other end comes with [`Report::Started`]. Init makes the pair, so the
    /// program finds a process of its own namespace behind it.
    pub linked: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Program {
    /// A name or a path inside.
    Installed(OsString),
    /// The fourth fd is the program. It is copied to this path inside, because an open file can
    /// be reopened for writing through `/proc`.
    Copied(OsString),
}

/// Init runs beside the apps, so a report is no more trusted than they are.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Report {
    Ready,
    /// The pid is the one inside. It is also the program's session id.
    Started {
        id: u32,
        pid: i32,
    },
    NotStarted {
        id: u32,
        errno: i32,
    },
    /// The status is as `wait` gives it.
    Ended {
        id: u32,
        status: i32,
    },
}

pub fn send(socket: BorrowedFd, message: &impl Serialize, fds: &[BorrowedFd], flags: SendFlags) -> io::Result<()> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(MAX_FDS))];
    let mut control = SendAncillaryBuffer::new(&mut space);
    control.push(SendAncillaryMessage::ScmRights(fds));
    sendmsg(socket, &[IoSlice::new(&serde_json::to_vec(message)?)], &mut control, flags | SendFlags::NOSIGNAL)?;
    Ok(())
}

/// Fails with `UnexpectedEof` once the other side has gone.
pub fn receive<T: DeserializeOwned>(socket: BorrowedFd, flags: RecvFlags) -> io::Result<(T, Vec<OwnedFd>)> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(MAX_FDS))];
    let mut control = RecvAncillaryBuffer::new(&mut space);
    let mut data = [0; 4096];
    let received = recvmsg(socket, &mut [IoSliceMut::new(&mut data)], &mut control, flags | RecvFlags::CMSG_CLOEXEC)?;
    let mut fds = Vec::new();
    for message in control.drain() {
        if let RecvAncillaryMessage::ScmRights(rights) = message {
            fds.extend(rights);
        }
    }
    Ok((serde_json::from_slice(&data[..received.bytes.min(data.len())])?, fds))
}
