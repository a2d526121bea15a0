//! The strip on the human's screen, which shows what an agent does and has the buttons to pause and to resume.

mod commands;
pub mod cursor;
mod keeper;
mod overlay;
mod strip;
pub mod theme;

pub use self::{
    commands::{attached_hosts, keep_strip, pause, pause_from_afar, quiet},
    keeper::{STRIP_COMMAND, be_strip},
    overlay::Overlay,
    strip::Strip,
};
