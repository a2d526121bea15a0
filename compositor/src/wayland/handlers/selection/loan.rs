//! The human's clipboard, lent to one app for one paste.

use std::{
    os::fd::OwnedFd,
    sync::Arc,
    time::{Duration, Instant},
};

use agentcomp_ui::transfer::{Transfer, transfer};
use smithay::reexports::wayland_server::{Client, Resource};

use super::{Contents, Offer};
use crate::wayland::{Compositor, peer::Peer};

/// How long an app has to ask for the data once it has read the keystroke, and how long at most.
const AFTER_READING: Duration = Duration::from_secs(1);
const LONGEST: Duration = Duration::from_secs(4);

/// Each type is read a few times at most. The host's side must not be flooded.
const MAX_READS: u32 = 64;

pub struct Loan {
    /// Has the owner write a type into an fd.
    receive: Box<dyn Fn(String, OwnedFd)>,
    reads: u32,
    app: Client,
    ping: Option<u32>,
    until: Instant,
    /// The text that the session's clipboard had before.
    displaced: Transfer,
}

impl Loan {
    pub(super) fn is_to(&self, app: &Client) -> bool {
        self.app == *app
    }

    pub(super) fn send(&mut self, kind: String, fd: OwnedFd) {
        if self.reads < MAX_READS {
            self.reads += 1;
            (self.receive)(kind, fd);
        }
    }
}

impl Compositor {
    /// Call it just before the keystroke goes to the app that has the focus.
    pub(crate) fn lend(&mut self, types: Vec<String>, receive: Box<dyn Fn(String, OwnedFd)>) {
        let Some(app) = self.scene.focus().and_then(|focus| focus.surface.client()) else { return };
        let displaced = match (self.clipboard.loan.take(), self.clipboard_contents()) {
            (Some(earlier), _) => earlier.displaced,
            (None, Ok(Contents::Ours(text))) => Arc::new(Ok(text.as_bytes().to_vec()).into()),
            (None, Ok(Contents::Coming(pipe))) => transfer(pipe),
            (None, Err(_)) => Transfer::default(),
        };
        self.clipboard.loans += 1;
        let (number, until) = (self.clipboard.loans, Instant::now() + LONGEST);
        self.offer(types, Offer::Lent(number));
        let ping = Some(Peer::of(&app).ping());
        self.clipboard.loan = Some(Loan { receive, reads: 0, app, ping, until, displaced });
    }

    /// Ends the loan if it is time. If it is not, returns when it will be.
    pub(crate) fn tend_loan(&mut self) -> Option<Instant> {
        let loan = self.clipboard.loan.as_mut()?;
        if loan.ping.take_if(|&mut serial| Peer::of(&loan.app).has_answered(serial)).is_some() {
            loan.until = loan.until.min(Instant::now() + AFTER_READING);
        }
        if Instant::now() < loan.until {
            return Some(loan.until);
        }
        self.end_loan();
        None
    }

    pub(crate) fn end_loan_unless_to(&mut self, app: Option<&Client>) {
        if self.clipboard.loan.as_ref().is_some_and(|loan| Some(&loan.app) != app) {
            self.end_loan();
        }
    }

    pub(crate) fn end_loan(&mut self) {
        let Some(loan) = self.clipboard.loan.take() else { return };
        match loan.displaced.get().and_then(|read| read.as_ref().ok()).filter(|bytes| !bytes.is_empty()) {
            Some(bytes) => self.offer_text(&String::from_utf8_lossy(bytes)),
            None => self.offer(vec![], Offer::Text("".into())),
        }
    }
}
