//! What we know of one connected app.

use std::{
    io,
    os::unix::net::UnixStream,
    sync::{
        Arc, Mutex, MutexGuard, OnceLock, PoisonError,
        atomic::{AtomicBool, AtomicU32, Ordering::Relaxed},
    },
    time::Instant,
};

use smithay::{
    reexports::{
        wayland_protocols::xdg::shell::server::xdg_wm_base::XdgWmBase,
        wayland_server::{
            Client, Resource, Weak,
            backend::{ClientData, ClientId, DisconnectReason},
        },
    },
    wayland::compositor::CompositorClientState,
};

use super::limits::Usage;
use crate::{connections::Line, process::Process};

pub struct Peer {
    pub line: Arc<Line>,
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
        self.line.disconnected(client, reason);
    }
}

impl Peer {
    pub fn new(stream: &UnixStream) -> io::Result<Self> {
        Ok(Self {
            line: Line::new(stream)?,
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
        client.get_data().expect("`Desktop::connect` gives every app a `Peer`")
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
