//! Pausing and quietening from outside of any window.

use std::{
    path::{Path, PathBuf},
    thread,
};

use agentcomp_latch::{Event, Store};
use agentcomp_process::detach;
use agentcomp_protocol::Result;
use agentcomp_ui::link::Link;

use super::STRIP_COMMAND;

/// Sets the latch, and returns once the display shows a way to resume. If it cannot, nothing is paused.
pub fn pause(host: &Path) -> Result<()> {
    let store = Store::new()?;
    Link::connect(host)?;
    let made = store.apply(Event::Pause { host: host.into() })?;
    let shown = detach::start(&[STRIP_COMMAND.as_ref(), host.as_ref()]).and_then(detach::verdict);
    if shown.is_err() {
        store.apply(Event::Withdraw(made.into()))?;
    }
    shown
}

/// For the viewer, which is its own way to resume and needs no display.
pub fn pause_from_afar(paused: bool) -> Result<()> {
    let store = Store::new()?;
    if store.read().is_paused() != paused {
        store.apply(if paused { Event::Pause { host: PathBuf::new() } } else { Event::Resume })?;
    }
    Ok(())
}

/// `None` toggles. Returns whether the strip is quiet now.
pub fn quiet(on: Option<bool>) -> Result<bool> {
    Ok(Store::new()?.apply(on.map_or(Event::ToggleQuiet, Event::Quiet))?.is_quiet(agentcomp_latch::now()))
}

/// The displays that sessions have their windows on.
pub fn attached_hosts() -> Vec<PathBuf> {
    Store::new().iter().flat_map(Store::statuses).filter_map(|status| status.host).collect()
}

/// Starts the process unless it runs, and does not wait for it.
pub fn keep_strip(host: &Path) {
    let is_missing = Store::new().is_ok_and(|store| matches!(store.claim_strip(host), Ok(Some(_))));
    if is_missing
        && host.exists()
        && let Ok(mut child) = detach::start(&[STRIP_COMMAND.as_ref(), host.as_ref()])
    {
        let _ = thread::Builder::new().spawn(move || child.wait());
    }
}
