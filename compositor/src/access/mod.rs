//! Reading the apps' controls over AT-SPI.

mod calls;
mod find;
mod host;
mod link;
mod links;
mod looks;
mod outline;
mod padding;
mod pipeline;
mod place;
mod quirks;
mod reach;
mod reader;
mod refs;
pub mod roles;
mod service;
mod snapshot;
mod status;
mod tidy;
mod toolkit;
mod unpublished;
mod walk;

use std::{
    cell::{Cell, RefCell},
    io,
    os::unix::net::{SocketAddr, UnixStream},
    sync::{Arc, Mutex, PoisonError, atomic::Ordering::Relaxed},
    thread,
    time::Instant,
};

use agentcomp_protocol::{ControlName, Error, ErrorKind, Result};
use calloop::ping::Ping;

pub use self::{
    calls::{Answer, Call, Coordinates, VALUE_TEXT},
    find::Finder,
    host::host_bus,
    outline::{Outline, flatten, states},
    quirks::Quirk,
    reach::Blocker,
    snapshot::{Control, Object, Sight, Snapshot, Stage, States, Surface},
    tidy::{DOTS, EMBEDDED},
    toolkit::Toolkit,
    walk::Scope,
};
use self::{links::Cancelled, looks::Looks, reader::Reader, refs::Refs};

pub struct Access {
    bus: Bus,
    waker: Ping,
    pub refs: RefCell<Refs>,
    pub looks: RefCell<Looks>,
    /// The pages that the last read found, and how things stood when they last caught up.
    pub pages: RefCell<Vec<Control>>,
    pub pages_caught_up: Cell<Option<((u64, u64), Instant)>>,
    pub hit_tests: Cell<i32>,
    /// Whether the last read found an app or a page that has yet to answer, or to publish its controls.
    pub expects_more: Cell<bool>,
}

/// A handle for another thread. Its calls block.
pub struct Bus(Arc<Shared>, Cancelled);

struct Shared {
    /// The human's desktop may have no bus.
    socket: io::Result<SocketAddr>,
    status: service::Status,
    idle: Mutex<Option<Reader>>,
}

impl Access {
    pub fn new(socket: io::Result<SocketAddr>, waker: Ping) -> Self {
        let bus =
            Bus(Arc::new(Shared { socket, status: Default::default(), idle: Mutex::new(None) }), Cancelled::default());
        Self {
            bus,
            waker,
            refs: RefCell::default(),
            looks: RefCell::default(),
            pages: RefCell::default(),
            pages_caught_up: Cell::default(),
            hit_tests: Cell::default(),
            expects_more: Cell::default(),
        }
    }

    /// Joins the bus. Apps that ask for it are told the address, if it is our own.
    pub fn serve(&self, address: Option<String>) -> Result<()> {
        let (Bus(shared, _), waker) = (self.bus(), self.waker.clone());
        let connect = || shared.connect().map_err(Error::cannot("connect to the bus"));
        let (socket, own) = (connect()?, address.map(|address| connect().map(|aside| (aside, address))).transpose()?);
        let serve = move || service::serve(socket, own, &shared.status, &waker);
        thread::Builder::new().spawn(serve).map(drop).map_err(Error::cannot("start a thread"))
    }

    pub fn is_ready(&self) -> bool {
        self.bus.0.status.ready.load(Relaxed)
    }

    /// Grows whenever an app says that a control has changed.
    pub fn revision(&self) -> u64 {
        self.bus.0.status.events.load(Relaxed)
    }

    pub fn name(&self, snapshot: &Snapshot, index: usize) -> ControlName {
        self.refs.borrow_mut().name(snapshot, index)
    }

    pub fn bus(&self) -> Bus {
        Bus(self.bus.0.clone(), Cancelled::default())
    }
}

impl Shared {
    fn connect(&self) -> io::Result<UnixStream> {
        UnixStream::connect_addr(self.socket.as_ref().map_err(|cause| io::Error::other(cause.to_string()))?)
    }
}

impl Bus {
    pub fn read(&self, stage: Stage, scope: Scope, deadline: Instant) -> Result<Snapshot> {
        let mut snapshot = self.with_reader(|reader| reader.read(stage, scope, &self.0.status.strays(), deadline))?;
        self.0.status.stamp_generations(&mut snapshot.controls);
        Ok(snapshot)
    }

    pub fn ask(&self, calls: &[(Object, Coordinates, Call)], deadline: Instant) -> Result<Vec<Answer>> {
        self.with_reader(|reader| reader.ask(calls, deadline))
    }

    /// While this lives, the calls of this handle go on. Dropping it ends them soon, wherever they run.
    pub fn wanted(&self) -> Wanted {
        Wanted(self.1.clone())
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
