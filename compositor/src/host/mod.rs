//! What the human sees on their own desktop, the host: a session's window, and the strip.

mod attach;
mod attend;
mod clipboard;
mod commands;
mod cursor;
mod hands;
mod keys;
mod look;
mod mirror;
mod overlay;
mod paused;
mod strip;
mod window;

pub use self::{
    commands::{attached_hosts, keep_strip, pause, pause_from_afar, quiet},
    hands::LONGEST_HOLD,
    look::{AMBER, Button},
    overlay::Overlay,
    paused::{STRIP_COMMAND, be_strip},
    window::Window,
};
