//! The only two ways between the human's clipboard and the session's: their own keystrokes.

use std::{
    os::fd::AsFd,
    time::{Duration, Instant},
};

use agentcomp_ui::{events::Types, link::Link, transfer::transfer};
use wayland_client::{
    Proxy,
    protocol::{wl_data_device::WlDataDevice, wl_data_device_manager::WlDataDeviceManager},
};

use crate::wayland::Compositor;

/// How long an app has to answer a copy keystroke.
const COPYING: Duration = Duration::from_secs(1);

/// What may leave. A list of files would name the host's, and other types could mean anything there.
const SAFE_TYPES: [&str; 5] = ["text/plain;charset=utf-8", "UTF8_STRING", "text/plain", "text/html", "image/png"];

pub struct ClipboardBridge {
    host: Option<(WlDataDeviceManager, WlDataDevice)>,
    /// Until when, with the count of the session's copies before it.
    copying: Option<(Instant, u64)>,
    /// When the human last pressed something, and that count then.
    seen: (Instant, u64),
    /// That count and the count of the host's offers after a copy from a menu, which stays in the
    /// session. Until either changes, it is what the human expects to paste.
    copied_within: Option<(u64, u64)>,
}

impl ClipboardBridge {
    pub fn new(link: &Link) -> Self {
        Self { host: link.clipboard(), copying: None, seen: (Instant::now(), u64::MAX), copied_within: None }
    }

    /// The human has pressed or released something.
    pub fn touched(&mut self, compositor: &Compositor) {
        self.seen = (Instant::now(), compositor.clipboard.changes());
    }

    pub fn copy(&mut self, compositor: &Compositor) {
        self.copying = Some((Instant::now() + COPYING, compositor.clipboard.changes()));
    }

    pub fn paste(&mut self, link: &Link, compositor: &mut Compositor) {
        if self.copied_within == Some((compositor.clipboard.changes(), link.heard.offers)) {
            return;
        }
        let Some(offer) = link.heard.offer.clone() else { return };
        let types = offer.data::<Types>().and_then(|types| Some(types.lock().ok()?.clone())).unwrap_or_default();
        compositor.lend(types, Box::new(move |kind, fd| offer.receive(kind, fd.as_fd())));
    }

    /// Passes on what an app has just copied, if the human asked it to. It is read at once, so
    /// that the app cannot change it later.
    pub fn update(&mut self, link: &Link, compositor: &mut Compositor) {
        let changes = compositor.clipboard.changes();
        self.copying.take_if(|(until, _)| Instant::now() > *until);
        if self.copying.take_if(|(_, before)| *before != changes).is_none() {
            if self.seen.0.elapsed() < COPYING && self.seen.1.checked_add(1) == Some(changes) {
                (self.copied_within, self.seen.1) = (Some((changes, link.heard.offers)), changes);
            }
            return;
        }
        let offered = compositor.clipboard_types().to_vec();
        let kinds = offered.iter().filter(|kind| SAFE_TYPES.iter().any(|safe| safe.eq_ignore_ascii_case(kind)));
        let copy =
            |kind: &String| Some((kind.clone(), transfer(compositor.request_clipboard(Some(kind.clone())).ok()?)));
        let copies: Vec<_> = kinds.take(SAFE_TYPES.len()).filter_map(copy).collect();
        if let Some(host) = self.host.as_ref().filter(|_| !copies.is_empty()) {
            link.copy(host, copies);
            self.seen.1 = changes;
        }
    }
}
