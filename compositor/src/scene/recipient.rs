//! The app behind a surface, whichever protocol it speaks.

use smithay::reexports::wayland_server::{Client, Resource, protocol::wl_surface::WlSurface};

use super::{Foreign, Scene, Window};
use crate::{handlers::Peer, process::Process};

#[derive(Clone)]
pub struct Recipient {
    /// For an X11 app, this is Xwayland. An app on the human's desktop is no client of ours.
    pub client: Option<Client>,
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
    pub fn peer(&self) -> Option<&Peer> {
        self.client.as_ref().map(Peer::of)
    }

    pub fn is_xwayland(&self) -> bool {
        self.peer().is_some_and(Peer::is_xwayland)
    }

    pub fn has_helpers(&self) -> bool {
        self.process.is_some_and(Process::has_helpers)
    }

    /// Whether it has a library that works through helper processes.
    pub fn has_library(&self, name: &str) -> bool {
        self.process.is_some_and(|process| process.has_helpers() && process.mapped_files().contains(name))
    }

    /// Whether its frames may follow each other on a timer of its own, and not on our frame clock.
    pub fn keeps_own_time(&self) -> bool {
        self.is_xwayland() || self.has_helpers()
    }

    /// Those that work on what it draws.
    pub fn processes(&self) -> Vec<Process> {
        self.process
            .into_iter()
            .chain(self.peer().and_then(|peer| peer.process).filter(|_| self.x11.is_some()))
            .chain(self.peer().and_then(|peer| peer.guest.get().copied()))
            .collect()
    }

    /// Whether it is a whole X server in one window, whose own apps we cannot tell apart or ask.
    pub fn is_opaque(&self) -> bool {
        self.x11.is_none() && self.is_xwayland()
    }
}

impl Window {
    pub fn app(&self) -> Option<Recipient> {
        let (client, facts) = (self.surface().client()?, self.x11().map(|x11| &x11.facts));
        Some(Recipient {
            process: facts.map_or(Peer::of(&client).process, |facts| facts.process),
            x11: facts.map(|facts| facts.id),
            client: Some(client),
        })
    }
}

impl Scene {
    pub fn app_of(&self, surface: &WlSurface) -> Option<Recipient> {
        match self.layout.iter().find(|placed| placed.surface == *surface) {
            Some(placed) => self.window(placed.window)?.app(),
            None => surface.client().map(|client| Recipient {
                process: Peer::of(&client).process,
                x11: None,
                client: Some(client),
            }),
        }
    }

    /// Those of the windows that show.
    pub fn apps(&self) -> Vec<Recipient> {
        match &self.foreign {
            Some(foreign) => foreign.shown().map(Some).map(Foreign::app).collect(),
            None => self.windows().filter_map(|(_, window)| window.app()).collect(),
        }
    }

    pub fn focused_app(&self) -> Option<Recipient> {
        match &self.foreign {
            Some(foreign) => Some(Foreign::app(foreign.focused())),
            None => self.window(self.focus()?.window)?.app(),
        }
    }

    pub fn has_left(&self, app: &Recipient) -> bool {
        app.peer().is_some_and(Peer::has_left)
            || (app.x11.is_some() && !self.windows.iter().any(|window| window.app().as_ref() == Some(app)))
    }
}
