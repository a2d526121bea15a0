//! One session: a headless Wayland compositor, the sandbox of its apps, and the steps that agents
//! run on them.

mod access;
mod apps;
mod audit;
mod borrow;
mod browser;
mod capture;
mod client;
mod connections;
mod context;
mod control;
mod desktop;
pub mod detach;
pub mod globals;
mod handlers;
mod handoff;
mod heap;
mod host;
mod messages;
mod names;
mod paint;
mod process;
mod quit;
mod record;
mod run;
mod scene;
mod seat;
mod session;
mod steps;
mod terminal;
mod x11;

pub use apps::{CHROMIUMS, REGISTRIES, sandbox_error};
pub use borrow::{HostWindow, Lender, Signal, Survey};
pub use client::pane::APP_ID;
pub use desktop::{Desktop, Server};
pub use handoff::{BORROWED, is_borrowed, is_paused, latch_damage, token};
pub use host::{STRIP_COMMAND, attached_hosts, be_strip, pause, pause_from_afar, quiet};
pub use record::format_of as video_format;
pub use run::Finished;
pub use session::{ABANDONED, Session, reap};
pub use terminal::{TERMINAL_COMMAND, be_terminal};
pub use x11::{Options as X11Options, is_installed as check_xwayland};
