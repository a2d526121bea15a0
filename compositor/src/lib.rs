//! One session: a headless Wayland compositor, the sandbox of its apps, and the steps that agents
//! run on them.

mod access;
mod apps;
mod capture;
mod connections;
mod context;
mod control;
mod desktop;
pub mod globals;
mod handlers;
mod names;
mod process;
mod scene;
mod seat;
mod session;
mod steps;

pub use apps::{REGISTRIES, sandbox_error};
pub use desktop::{Desktop, Server};
pub use session::{Session, reap};
