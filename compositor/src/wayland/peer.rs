//! What we know of one connected app.

use std::{
    collections::HashMap,
    io,
    os::unix::net::UnixStream,
    sync::{
        Arc, Mutex, MutexGuard, OnceLock, PoisonError,
        atomic::{AtomicBool, AtomicU32, Ordering::Relaxed},
    },
    time::Instant,
};

use agentcomp_process::Process;
use smithay::{
    reexports::{
        wayland_protocols::xdg::shell::server::xdg_wm_base::XdgWmBase,
        wayland_server::{
            Client, Resource, Weak,
            backend::{ClientData, ClientId, DisconnectReason, ObjectId},
        },
    },
    wayland::compositor::CompositorClientState,
};

use crate::runtime::connections::ClientSocket;

/// What an app has built up that has no object of its own to count.
#[derive(Default)]
pub struct Usage {
    /// For each object that grows: how many items it has.
    pub items: HashMap<ObjectId, u64>,
    pub surfaces: usize,
    /// The largest pool that it has made or grown since it was last checked.
    pub largest_new: Option<u64>,
    /// The sizes of its pools. A request does not tell us a new one's id, so that is taken to be the largest.
    pub pools: HashMap<ObjectId, u64>,
}

pub struct Peer {
    pub socket: Arc<ClientSocket>,
    usage: Mutex<Usage>,
    pub compositor: CompositorClientState,
    pub process: Option<Process>,
    shell: Mutex<Option<Weak<XdgWmBase>>>,
    /// For a terminal, the program that runs on it.
    pub guest: OnceLock<Process>,
    xwayland: AtomicBool,
    pinged: AtomicU32,
    answered: AtomicU32,
    drew: Mutex<Instant>,
}

impl ClientData for Peer {
    fn disconnected(&self, client: ClientId, reason: DisconnectReason) {
        self.socket.disconnected(client, reason);
    }
}

impl Peer {
    pub fn new(stream: &UnixStream) -> io::Result<Self> {
        Ok(Self {
            socket: ClientSocket::new(stream)?,
            usage: Mutex::default(),
            compositor: CompositorClientState::default(),
            process: Process::behind(stream),
            shell: Mutex::default(),
            guest: OnceLock::new(),
            xwayland: AtomicBool::default(),
            pinged: AtomicU32::default(),
            answered: AtomicU32::default(),
            drew: Instant::now().into(),
        })
    }

    /// When it last committed a surface.
    pub fn drew(&self) -> MutexGuard<'_, Instant> {
        self.drew.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn usage(&self) -> MutexGuard<'_, Usage> {
        self.usage.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn of(client: &Client) -> &Self {
        client.get_data().expect("`Compositor::connect` gives every app a `Peer`")
    }

    pub fn is_xwayland(&self) -> bool {
        self.xwayland.load(Relaxed)
    }

    pub fn set_xwayland(&self) {
        self.xwayland.store(true, Relaxed);
    }

    pub fn uses(&self, shell: &XdgWmBase) {
        if let Ok(mut known) = self.shell.lock() {
            *known = Some(shell.downgrade());
        }
    }

    fn shell(&self) -> Option<XdgWmBase> {
        self.shell.lock().ok()?.as_ref()?.upgrade().ok()
    }

    /// The answer shows that the app has read everything that was sent before.
    pub fn ping(&self) -> u32 {
        let serial = self.pinged.fetch_add(1, Relaxed).wrapping_add(1);
        self.shell().inspect(|shell| shell.ping(serial));
        serial
    }

    pub(super) fn pong(&self, serial: u32) {
        self.answered.fetch_max(serial, Relaxed);
    }

    pub fn has_left(&self) -> bool {
        self.shell().is_none()
    }

    /// Also true of an app that has gone, or that cannot be asked.
    pub fn has_answered(&self, serial: u32) -> bool {
        self.answered.load(Relaxed) >= serial || self.has_left()
    }
}
