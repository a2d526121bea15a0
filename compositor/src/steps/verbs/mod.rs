//! A file for each verb, or for a few that belong together.

pub mod browser;
pub mod clipboard;
pub mod drive;
pub mod expect;
pub mod fill;
pub mod keyboard;
pub mod launch;
pub mod look;
pub mod menus;
pub mod pointer;
pub mod select;
pub mod stop;
pub mod tabs;
pub mod terminal;
pub mod viewer;
pub mod wait;
pub mod watch;
pub mod windows;
