//! The session's own clipboard, and drag and drop.

mod loan;

use std::{
    fs::File,
    io::{self, Write},
    os::fd::OwnedFd,
    sync::Arc,
};

use agentcomp_protocol::{Error, Result, bail};
use agentcomp_ui::transfer::TEXT_TYPES;
use calloop::{Interest, LoopHandle, Mode, PostAction, generic::Generic};
use rustix::fs::OFlags;
use smithay::{
    input::Seat,
    reexports::wayland_server::{
        Client,
        protocol::{wl_data_device_manager::DndAction, wl_data_source::WlDataSource, wl_surface::WlSurface},
    },
    wayland::selection::{
        SelectionHandler, SelectionSource, SelectionTarget,
        data_device::{
            self, ClientDndGrabHandler, DataDeviceHandler, DataDeviceState, ServerDndGrabHandler,
            clear_data_device_selection, request_data_device_client_selection, set_data_device_selection,
        },
        primary_selection::{PrimarySelectionHandler, PrimarySelectionState},
    },
};

use self::loan::Loan;
use crate::wayland::{Compositor, seat::Drag};

/// How many pastes of our text may be under way. An app that reads none gets no more.
const MAX_PASTES: usize = 64;

#[derive(Default)]
pub struct Clipboard {
    /// What the clipboard offers, and who serves that unless it is a Wayland app.
    types: Vec<String>,
    offer: Option<Offer>,
    /// How many offers there have been. Only those of apps and agents are changes too.
    offers: u64,
    /// Pastes that wait to be handed to the event loop.
    pastes: Vec<(OwnedFd, Arc<str>)>,
    changes: u64,
    loan: Option<Loan>,
    loans: u64,
}

/// What the clipboard holds when no app owns it.
#[derive(Clone, PartialEq)]
pub enum Offer {
    Text(Arc<str>),
    /// The human's clipboard, by the number of its loan.
    Lent(u64),
    /// An X11 app has it.
    X11,
}

pub enum Contents {
    Ours(Arc<str>),
    /// An app is writing its text into this pipe.
    Coming(io::PipeReader),
}

impl Clipboard {
    pub fn changes(&self) -> u64 {
        self.changes
    }

    pub fn offers(&self) -> u64 {
        self.offers
    }

    pub fn is_x11s(&self) -> bool {
        matches!(self.offer, Some(Offer::X11))
    }

    /// What an app may know of.
    pub fn types_for(&self, app: &Client) -> Vec<String> {
        if self.loan.as_ref().is_none_or(|loan| loan.is_to(app)) { self.types.clone() } else { vec![] }
    }

    pub fn is_lent(&self) -> bool {
        self.loan.is_some()
    }

    /// Writes our text to the apps that asked for it, as fast as each reads.
    pub fn serve(&mut self, events: &LoopHandle<'static, ()>) {
        for (fd, text) in self.pastes.drain(..) {
            let mut sent = 0;
            let _ = rustix::fs::fcntl_setfl(&fd, OFlags::NONBLOCK);
            let _ =
                events.insert_source(Generic::new(File::from(fd), Interest::WRITE, Mode::Level), move |_, pipe, ()| {
                    match (&**pipe).write(&text.as_bytes()[sent..]) {
                        Ok(count) => sent += count,
                        Err(cause) if cause.kind() == io::ErrorKind::WouldBlock => {}
                        Err(_) => sent = text.len(),
                    }
                    Ok(if sent < text.len() { PostAction::Continue } else { PostAction::Remove })
                });
        }
    }
}

impl Compositor {
    pub(crate) fn set_clipboard(&mut self, text: &str) {
        self.offer_text(text);
        self.clipboard.changes += 1;
    }

    pub(super) fn offer_text(&mut self, text: &str) {
        self.offer(TEXT_TYPES.map(Into::into).into(), Offer::Text(text.into()));
    }

    pub(crate) fn offer_x11s(&mut self, types: Vec<String>) {
        self.clipboard.loan = None;
        self.offer(types, Offer::X11);
        self.clipboard.changes += 1;
    }

    /// With no types, it empties the clipboard.
    pub(super) fn offer(&mut self, types: Vec<String>, offer: Offer) {
        match types.is_empty() {
            true => clear_data_device_selection(&self.display, self.devices.seat()),
            false => set_data_device_selection(&self.display, self.devices.seat(), types.clone(), offer.clone()),
        }
        (self.clipboard.types, self.clipboard.offer) = (types, Some(offer));
        self.clipboard.offers += 1;
    }

    /// Has whoever serves the clipboard write one of its types. If nobody does, the fd just closes.
    pub(crate) fn send_clipboard(&mut self, kind: String, fd: OwnedFd) {
        let Clipboard { offer, loan, pastes, .. } = &mut self.clipboard;
        match (&*offer, loan, &self.x11) {
            (None, ..) => drop(request_data_device_client_selection(self.devices.seat(), kind, fd)),
            (Some(Offer::Text(text)), ..) if Arc::strong_count(text) <= MAX_PASTES => pastes.push((fd, text.clone())),
            (Some(Offer::Lent(_)), Some(loan), _) => loan.send(kind, fd),
            (Some(Offer::X11), _, Some(bridge)) => bridge.read_clipboard(kind, fd),
            _ => {}
        }
    }

    /// The types that the app that owns the clipboard offers.
    pub(crate) fn clipboard_types(&self) -> &[String] {
        &self.clipboard.types
    }

    /// Asks that app for one of them. With no such app, the pipe closes and reads as empty.
    pub(crate) fn request_clipboard(&mut self, kind: Option<String>) -> Result<io::PipeReader> {
        let (reader, writer) = io::pipe().map_err(Error::cannot("make a pipe"))?;
        if let Some(kind) = kind {
            self.send_clipboard(kind, writer.into());
        }
        Ok(reader)
    }

    pub(crate) fn clipboard_contents(&mut self) -> Result<Contents> {
        match &self.clipboard.offer {
            Some(Offer::Text(text)) => return Ok(Contents::Ours(text.clone())),
            Some(Offer::Lent(_)) => bail!(Held, "the human is pasting; try again in a moment"),
            Some(Offer::X11) | None => {}
        }
        let offered = &self.clipboard.types;
        let kind = TEXT_TYPES.iter().find_map(|kind| offered.iter().find(|other| other.eq_ignore_ascii_case(kind)));
        if kind.is_none() && !offered.is_empty() {
            bail!(Failed, "the clipboard holds no text, only {}; paste it into an app", offered.join(", "));
        }
        self.request_clipboard(kind.cloned()).map(Contents::Coming)
    }
}

impl SelectionHandler for Compositor {
    type SelectionUserData = Offer;

    fn new_selection(&mut self, target: SelectionTarget, source: Option<SelectionSource>, _: Seat<Self>) {
        if target == SelectionTarget::Clipboard {
            (self.clipboard.loan, self.clipboard.offer) = (None, None);
            self.clipboard.offers += 1;
            self.clipboard.types = source.map(|source| source.mime_types()).unwrap_or_default();
            self.clipboard.changes += 1;
        }
    }

    fn send_selection(&mut self, _: SelectionTarget, kind: String, fd: OwnedFd, _: Seat<Self>, offer: &Offer) {
        // An app may have kept an offer that is no longer the clipboard's.
        if self.clipboard.offer.as_ref() == Some(offer) {
            self.send_clipboard(kind, fd);
        }
    }
}

impl DataDeviceHandler for Compositor {
    fn data_device_state(&self) -> &DataDeviceState {
        &self.protocols.data_device
    }

    fn action_choice(&mut self, available: DndAction, preferred: DndAction) -> DndAction {
        let action = data_device::default_action_chooser(available, preferred);
        if let Drag::Carrying { welcome } = &mut self.devices.drag {
            *welcome = !action.is_empty();
        }
        action
    }
}

impl ClientDndGrabHandler for Compositor {
    fn started(&mut self, _: Option<WlDataSource>, _: Option<WlSurface>, _: Seat<Self>) {
        self.devices.drag = Drag::Carrying { welcome: false };
    }

    fn dropped(&mut self, _: Option<WlSurface>, accepted: bool, _: Seat<Self>) {
        self.devices.drag = Drag::Dropped { accepted };
    }
}

impl ServerDndGrabHandler for Compositor {}

impl PrimarySelectionHandler for Compositor {
    fn primary_selection_state(&self) -> &PrimarySelectionState {
        &self.protocols.primary_selection
    }
}
