//! The app behind a surface, whichever protocol it speaks.

use std::cell::OnceCell;

use agentcomp_a11y::{Quirk, Toolkit};
use agentcomp_process::Process;
use smithay::reexports::wayland_server::Client;

use crate::wayland::peer::Peer;

#[derive(Clone)]
pub struct Recipient {
    /// For an X11 app, this is Xwayland. An app on the human's desktop is no client of ours.
    client: Option<Client>,
    pub process: Option<Process>,
    /// The X11 window that answers for it.
    pub x11: Option<u32>,
    pacing: OnceCell<Pacing>,
}

/// How an app paces itself, which decides how a step knows that it has finished.
#[derive(Debug, Clone, Copy)]
pub struct Pacing {
    /// Whether it has processes of its own, as a browser does.
    pub has_helpers: bool,
    pub is_x11: bool,
    /// Whether it is a whole X server in one window, whose own apps we cannot tell apart or ask.
    pub is_opaque: bool,
}

impl Pacing {
    /// Whether its frames may follow each other on a timer of its own, and not on our frame clock.
    pub fn keeps_own_time(self) -> bool {
        self.is_x11 || self.has_helpers
    }
}

impl PartialEq for Recipient {
    fn eq(&self, other: &Self) -> bool {
        self.client == other.client && self.process == other.process
    }
}

impl Recipient {
    pub(super) fn new(client: Option<Client>, process: Option<Process>, x11: Option<u32>) -> Self {
        Self { client, process, x11, pacing: OnceCell::new() }
    }

    pub fn peer(&self) -> Option<&Peer> {
        self.client.as_ref().map(Peer::of)
    }

    /// It is worked out when a step first asks.
    pub fn pacing(&self) -> Pacing {
        *self.pacing.get_or_init(|| {
            let (is_x11, has_helpers) =
                (self.peer().is_some_and(Peer::is_xwayland), self.process.is_some_and(Process::has_helpers));
            Pacing { has_helpers, is_x11, is_opaque: is_x11 && self.x11.is_none() }
        })
    }

    /// For the quirks of toolkits that work through helper processes.
    pub fn has(&self, quirk: Quirk) -> bool {
        self.process
            .is_some_and(|process| self.pacing().has_helpers && Toolkit::files_have(&process.mapped_files(), quirk))
    }

    /// The processes that work on what it draws.
    pub fn processes(&self) -> Vec<Process> {
        let server = self.peer().and_then(|peer| peer.process).filter(|_| self.x11.is_some());
        [self.process, server, self.peer().and_then(|peer| peer.guest.get().copied())].into_iter().flatten().collect()
    }
}
