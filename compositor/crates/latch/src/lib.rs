//! The pause latch, which all of a user's sessions share, and what each of them tells the strip.

mod caption;
mod state;
mod store;

pub use self::{
    caption::Caption,
    state::{Event, LONGEST_PARK, Latch, Mode, Notice, Status, Time},
    store::{Posted, Store, drain, now},
};

pub fn is_paused() -> bool {
    Store::new().is_ok_and(|store| store.read().is_paused())
}

/// What is wrong with the latch's file, if anything, and the way out.
pub fn latch_damage() -> Option<String> {
    let next = "the human can resume in the viewer of `serve`, or delete that file";
    Some(format!("{}, so agents are held in case it recorded a pause; {next}", Store::new().ok()?.read().damage()?))
}

/// Whether an agent has the real pointer and keyboard. Nothing but a pause counts as the human's then.
pub fn is_host_driven() -> bool {
    Store::new().is_ok_and(|store| store.statuses().iter().any(|status| status.borrowing))
}

pub const HOST_DRIVEN: &str = "an agent is driving the desktop, so this may be its doing; pause first, and try again";
