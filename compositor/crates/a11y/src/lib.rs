//! Reading the apps' controls over AT-SPI.

mod calls;
mod connection;
mod connections;
mod find;
mod host;
pub mod names;
mod outline;
mod padding;
mod pipeline;
mod place;
mod reader;
#[cfg(any(test, feature = "recording"))]
mod recorded;
mod refs;
pub mod roles;
mod service;
mod snapshot;
mod status;
mod tidy;
mod toolkit;
mod walk;

use std::{
    io,
    os::unix::net::{SocketAddr, UnixStream},
    sync::{Arc, Mutex, PoisonError, atomic::Ordering::Relaxed},
    thread,
    time::Instant,
};

use agentcomp_protocol::{Error, ErrorKind, Result};
use calloop::ping::Ping;

pub use self::{
    calls::{Answer, Call, Coordinates, Object, States, VALUE_TEXT},
    find::Finder,
    host::host_bus,
    outline::{Looks, Outline, flatten, states},
    refs::Refs,
    snapshot::{Blocker, Control, Kind, Sight, Snapshot, Stage, Surface},
    tidy::{DOTS, EMBEDDED},
    toolkit::{Quirk, Toolkit},
    walk::Scope,
};
use self::{connections::Cancelled, reader::Reader};

/// A handle on the accessibility bus, which any thread can have. Its calls block.
pub struct Bus(Arc<Shared>, Cancelled);

struct Shared {
    /// The human's desktop may have no bus.
    socket: io::Result<SocketAddr>,
    status: service::Status,
    idle: Mutex<Option<Reader>>,
}

impl Shared {
    fn connect(&self) -> io::Result<UnixStream> {
        UnixStream::connect_addr(self.socket.as_ref().map_err(|cause| io::Error::other(cause.to_string()))?)
    }
}

impl Bus {
    pub fn new(socket: io::Result<SocketAddr>) -> Self {
        Self(Arc::new(Shared { socket, status: Default::default(), idle: Mutex::new(None) }), Cancelled::default())
    }

    /// Joins the bus. Apps that ask for it are told the address, if it is our own.
    pub fn serve(&self, address: Option<String>, waker: Ping) -> Result<()> {
        let (shared, connect) = (self.0.clone(), || self.0.connect().map_err(Error::cannot("connect to the bus")));
        let (socket, own) = (connect()?, address.map(|address| connect().map(|aside| (aside, address))).transpose()?);
        let serve = move || service::serve(socket, own, &shared.status, &waker);
        thread::Builder::new().spawn(serve).map(drop).map_err(Error::cannot("start a thread"))
    }

    pub fn is_ready(&self) -> bool {
        self.0.status.ready.load(Relaxed)
    }

    /// Grows whenever an app says that a control has changed.
    pub fn revision(&self) -> u64 {
        self.0.status.events.load(Relaxed)
    }

    pub fn read(&self, stage: Stage, scope: Scope, deadline: Instant) -> Result<Snapshot> {
        let mut snapshot = self.with_reader(|reader| reader.read(stage, scope, &self.0.status.strays(), deadline))?;
        self.0.status.stamp_generations(&mut snapshot.controls);
        #[cfg(feature = "recording")]
        recorded::save(&snapshot);
        Ok(snapshot)
    }

    pub fn ask(&self, calls: &[(Object, Coordinates, Call)], deadline: Instant) -> Result<Vec<Answer>> {
        self.with_reader(|reader| reader.ask(calls, deadline))
    }

    /// Another handle, whose calls go on while the second value lives. Dropping that ends them soon, wherever they run.
    pub fn cancellable(&self) -> (Self, Wanted) {
        let cancelled = Cancelled::default();
        (Self(self.0.clone(), cancelled.clone()), Wanted(cancelled))
    }

    /// Each call has a connection to itself, so one that waits for a frozen app holds up no other.
    /// A connection that has failed is dropped.
    fn with_reader<T>(&self, work: impl FnOnce(&mut Reader) -> io::Result<T>) -> Result<T> {
        let idle = || self.0.idle.lock().unwrap_or_else(PoisonError::into_inner);
        let spare = idle().take();
        let result = spare.map_or_else(|| Reader::new(self.0.connect()?), Ok).and_then(|mut reader| {
            reader.heed(self.1.clone());
            let value = work(&mut reader)?;
            idle().get_or_insert(reader);
            Ok(value)
        });
        result.map_err(|cause| {
            let next = "see `logs`; `screenshot` and X,Y still work, and a new session has names again";
            ErrorKind::Failed
                .error(format!("the session's accessibility bus or registry does not answer ({cause}); {next}"))
        })
    }
}

pub struct Wanted(Cancelled);

impl Drop for Wanted {
    fn drop(&mut self) {
        self.0.store(true, Relaxed);
    }
}
