//! Serving a socket so that a client that misbehaves costs only itself.

mod deferral;
mod watchdog;

use std::{
    cell::RefCell,
    collections::HashMap,
    io,
    net::Shutdown,
    os::{
        fd::{AsFd, AsRawFd, BorrowedFd},
        unix::net::{UnixListener, UnixStream},
    },
    panic::{AssertUnwindSafe, catch_unwind},
    rc::Rc,
    sync::{Arc, OnceLock},
};

use agentcomp_protocol::{Error, Result};
use calloop::{LoopHandle, RegistrationToken};
use smithay::reexports::wayland_server::{
    Client, Display,
    backend::{ClientData, ClientId, DisconnectReason, ObjectId},
};

pub use self::watchdog::Watchdog;
use crate::runtime::{Log, on_readable};

const MAX_CONNECTIONS: usize = 256;
const MAX_OBJECTS: usize = 20_000;

/// Past the first of these many open fds we note who adds more, and past the second, the client
/// that added most has to go.
const FD_MARKS: (i32, i32) = (2048, 8192);

/// A client that added no more than this is never the one.
const FEW_FDS: i32 = 64;

/// What is behind a socket.
pub trait Served: Sized + 'static {
    /// What the log calls its clients.
    const CLIENT: &str;

    fn connect(&mut self, stream: UnixStream) -> io::Result<(Client, Arc<ClientSocket>)>;

    /// Whether the client has done something that calls for a [`Served::check`] now.
    fn is_suspect(&self, _client: &Client) -> bool {
        false
    }

    /// An error names the limit that a client with these objects is past.
    fn check(&self, _client: &Client, _objects: &[ObjectId]) -> Result<(), &'static str> {
        Ok(())
    }
}

/// Our own handle on a client's socket.
pub struct ClientSocket {
    socket: UnixStream,
    fault: OnceLock<String>,
}

impl ClientSocket {
    pub fn new(stream: &UnixStream) -> io::Result<Arc<Self>> {
        Ok(Arc::new(Self { socket: stream.try_clone()?, fault: OnceLock::new() }))
    }

    /// The lowest free fd, which is about how many the process has open.
    fn open_fds(&self) -> i32 {
        self.socket.try_clone().map_or(i32::MAX, |free| free.as_raw_fd())
    }

    /// Whether we have read all that the client has sent.
    pub fn is_silent(&self) -> bool {
        rustix::io::ioctl_fionread(&self.socket) == Ok(0)
    }

    /// Disconnects the client, from any thread.
    pub fn cut(&self, reason: &str) {
        let _ = self.fault.set(reason.into());
        let _ = self.socket.shutdown(Shutdown::Both);
    }
}

impl AsFd for ClientSocket {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.socket.as_fd()
    }
}

impl ClientData for ClientSocket {
    /// The shutdown makes the socket readable, so that what the client had is cleared away at once.
    fn disconnected(&self, _: ClientId, reason: DisconnectReason) {
        if let DisconnectReason::ProtocolError(error) = reason {
            let _ = self.fault.set(error.message);
        }
        let _ = self.socket.shutdown(Shutdown::Both);
    }
}

pub struct Connections<D: 'static> {
    display: RefCell<Display<D>>,
    state: Rc<RefCell<D>>,
    clients: RefCell<HashMap<ClientId, Account>>,
    /// The clients whose requests do not wake us.
    deferred: RefCell<Vec<ClientId>>,
    watchdog: Rc<Watchdog>,
    log: Log,
}

struct Account {
    client: Client,
    socket: Arc<ClientSocket>,
    /// How many more requests it gets before its objects are counted.
    credit: usize,
    added_fds: i32,
    /// How many requests its last batch had.
    batch: usize,
    source: RegistrationToken,
}

impl<D: Served> Connections<D> {
    pub fn new(display: Display<D>, state: Rc<RefCell<D>>, watchdog: Rc<Watchdog>, log: Log) -> Rc<Self> {
        let (clients, deferred) = Default::default();
        Rc::new(Self { display: display.into(), state, clients, deferred, watchdog, log })
    }

    pub fn serve(self: &Rc<Self>, listener: UnixListener, events: &LoopHandle<'static, ()>) -> Result<()> {
        listener.set_nonblocking(true).map_err(Error::cannot("listen"))?;
        let (weak_events, this) = (events.downgrade(), self.clone());
        let accept = move |listener: &UnixListener| {
            if let (Ok((stream, _)), Some(events)) = (listener.accept(), weak_events.upgrade()) {
                this.admit(stream, &events);
            }
            true
        };
        on_readable(events, listener, accept).map(drop)
    }

    fn admit(self: &Rc<Self>, stream: UnixStream, events: &LoopHandle<'static, ()>) {
        if self.clients.borrow().len() >= MAX_CONNECTIONS {
            return self.log.note(&format!("refused {}: {MAX_CONNECTIONS} are connected", D::CLIENT));
        }
        let Ok((client, socket)) = self.state.borrow_mut().connect(stream) else { return };
        let (this, served) = (self.clone(), client.clone());
        let Ok(source) = on_readable(events, socket.clone(), move |socket| this.dispatch(&served, socket)) else {
            return;
        };
        let account = Account { client, socket, credit: 0, added_fds: 0, batch: 0, source };
        self.clients.borrow_mut().insert(account.client.id(), account);
    }

    /// Handles what a client has sent, and tells whether it is still there.
    fn dispatch(&self, client: &Client, socket: &Arc<ClientSocket>) -> bool {
        let (mut display, mut state) = (self.display.borrow_mut(), self.state.borrow_mut());
        let (backend, open_before) = (display.backend(), socket.open_fds());
        let mut handle_requests =
            || catch_unwind(AssertUnwindSafe(|| backend.dispatch_single_client(&mut state, client.id())));
        let requests = self.watchdog.watch(socket, &mut handle_requests).unwrap_or_else(|_| {
            socket.cut("its request hit a bug in agentcomp");
            Ok(0)
        });

        let handle = backend.handle();
        if self.charge(client, socket, requests.unwrap_or(0), open_before)
            || (handle.get_client_data(client.id()).is_ok() && state.is_suspect(client))
        {
            let mut objects = vec![];
            let _ = handle.with_all_objects_for(client.id(), |object| objects.push(object));
            let verdict = if objects.len() > MAX_OBJECTS {
                Err("it has over 20,000 objects")
            } else {
                state.check(client, &objects)
            };
            verdict.unwrap_or_else(|limit| socket.cut(limit));
            // Counting takes time in proportion to the objects, and so does earning the next count.
            self.clients.borrow_mut().entry(client.id()).and_modify(|account| account.credit = 256 + objects.len() / 4);
        }
        if let Some(fault) = socket.fault.get() {
            self.log.note(&format!("disconnected {}: {fault}", D::CLIENT));
            handle.kill_client(client.id(), DisconnectReason::ConnectionClosed);
            let _ = catch_unwind(AssertUnwindSafe(|| backend.dispatch_single_client(&mut state, client.id())));
        }
        let is_there = handle.get_client_data(client.id()).is_ok();
        if !is_there {
            self.clients.borrow_mut().remove(&client.id());
        }
        is_there
    }

    /// Books a batch of requests, and tells whether it is time to count the client's objects.
    /// A client can send fds that no request takes, and nothing but our own table shows them.
    fn charge(&self, client: &Client, socket: &ClientSocket, requests: usize, open_before: i32) -> bool {
        let mut clients = self.clients.borrow_mut();
        let open = socket.open_fds();
        let added = open.saturating_sub(open_before.max(FD_MARKS.0));
        let Some(account) = clients.get_mut(&client.id()) else { return false };
        account.added_fds = if open < FD_MARKS.0 { 0 } else { account.added_fds.saturating_add(added.max(0)) };
        account.credit = account.credit.saturating_sub(requests);
        account.batch = requests;
        let is_due = account.credit == 0;
        if open > FD_MARKS.1
            && let Some(worst) =
                clients.values().filter(|account| account.added_fds > FEW_FDS).max_by_key(|account| account.added_fds)
        {
            worst.socket.cut("it sent too many file descriptors");
        }
        is_due
    }
}
