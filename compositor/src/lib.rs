//! One session: a headless Wayland compositor, the sandbox of its apps, and the steps that agents run on them.
//!
//! Each layer uses only those before it: `runtime`, `wayland`, `services`, `host`, `steps` and `session`.

mod host;
mod runtime;
mod services;
mod session;
mod steps;
mod wayland;

pub use self::{
    host::Host,
    services::{
        apps::{CHROMIUMS, REGISTRIES},
        recording::format_of as video_format,
        xwayland::{Options as X11Options, is_installed as check_xwayland},
    },
    session::{ABANDONED, Finished, Session, reap},
    wayland::{Compositor, Server, globals},
};
