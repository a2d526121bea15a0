//! Being an ordinary Wayland client, as the window on the host, the strip and a terminal all are.

pub mod buffers;
pub mod events;
pub mod link;
pub mod paint;
pub mod pane;
pub mod screencopy;
pub mod transfer;
pub mod virtual_input;

/// Our output's maker, by which a session is told from a human's desktop.
pub const MAKE: &str = "agentcomp";
