//! The app behind a surface, whichever protocol it speaks.

use smithay::reexports::wayland_server::{Client, Resource, protocol::wl_surface::WlSurface};

use super::{Scene, Window};
use crate::{handlers::Peer, process::Process};

#[derive(Clone)]
pub struct Recipient {
    /// For an X11 app, this is Xwayland.
    pub client: Client,
    pub process: Option<Process>,
    /// The X11 window that answers for it.
    pub x11: Option<u32>,
}

impl PartialEq for Recipient {
    fn eq(&self, other: &Self) -> bool {
        self.client == other.client && self.process == other.process
    }
}

impl Recipient {
    pub fn peer(&self) -> &Peer {
        Peer::of(&self.client)
    }

    pub fn has_helpers(&self) -> bool {
        self.process.is_some_and(Process::has_helpers)
    }

    /// Whether its frames may follow each other on a timer of its own, and not on our frame clock.
    pub fn keeps_own_time(&self) -> bool {
        self.peer().is_xwayland() || self.has_helpers()
    }

    /// Those that work on what it draws.
    pub fn processes(&self) -> Vec<Process> {
        self.process
            .into_iter()
            .chain(self.peer().process.filter(|_| self.x11.is_some()))
            .chain(self.peer().guest.get().copied())
            .collect()
    }

    /// Whether it is a whole X server in one window, whose own apps we cannot tell apart or ask.
    pub fn is_opaque(&self) -> bool {
        self.x11.is_none() && self.peer().is_xwayland()
    }
}

impl Window {
    pub fn app(&self) -> Option<Recipient> {
        let (client, facts) = (self.surface().client()?, self.x11().map(|x11| &x11.facts));
        Some(Recipient {
            process: facts.map_or(Peer::of(&client).process, |facts| facts.process),
            x11: facts.map(|facts| facts.id),
            client,
        })
    }
}

impl Scene {
    pub fn app_of(&self, surface: &WlSurface) -> Option<Recipient> {
        match self.layout.iter().find(|placed| placed.surface == *surface) {
            Some(placed) => self.window(placed.window)?.app(),
            None => surface.client().map(|client| Recipient { process: Peer::of(&client).process, x11: None, client }),
        }
    }

    pub fn has_left(&self, app: &Recipient) -> bool {
        app.peer().has_left()
            || (app.x11.is_some() && !self.windows.iter().any(|window| window.app().as_ref() == Some(app)))
    }
}
