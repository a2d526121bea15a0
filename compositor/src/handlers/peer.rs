//! What we know of one connected app.

use std::{
    os::unix::net::UnixStream,
    sync::{
        Mutex,
        atomic::{AtomicU32, Ordering::Relaxed},
    },
};

use smithay::{
    reexports::{
        wayland_protocols::xdg::shell::server::xdg_wm_base::XdgWmBase,
        wayland_server::{Client, Resource, Weak, backend::ClientData},
    },
    wayland::compositor::CompositorClientState,
};

use crate::process::Process;

#[derive(Default)]
pub struct Peer {
    pub compositor: CompositorClientState,
    pub process: Option<Process>,
    shell: Mutex<Option<Weak<XdgWmBase>>>,
    pinged: AtomicU32,
    answered: AtomicU32,
}

impl ClientData for Peer {}

impl Peer {
    pub fn new(stream: &UnixStream) -> Self {
        Self { process: Process::behind(stream), ..Self::default() }
    }

    pub fn of(client: &Client) -> &Self {
        client.get_data().expect("`Desktop::connect` gives every app a `Peer`")
    }

    pub(super) fn uses(&self, shell: &XdgWmBase) {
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

    /// Also true of an app that has gone, or that cannot be asked.
    pub fn has_answered(&self, serial: u32) -> bool {
        self.answered.load(Relaxed) >= serial || self.shell().is_none()
    }
}
