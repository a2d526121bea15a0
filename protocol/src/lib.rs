//! The agentcomp control protocol: its vocabulary, its wire form and a client.

pub mod action;
mod client;
mod error;
mod geometry;
pub mod human;
pub mod keys;
mod reply;
mod request;
pub mod runtime;
pub mod schema;
mod screen;
mod settings;
pub mod target;
pub mod text;
mod tree;
pub mod wire;

pub use client::Client;
pub use error::{Error, ErrorKind, Result};
pub use geometry::{Rect, Size};
pub use reply::*;
pub use request::*;
pub use screen::*;
pub use settings::{Net, Settings};
pub use tree::*;

/// The app id of our windows on the human's desktop.
pub const APP_ID: &str = "agentcomp";
