//! Being an ordinary Wayland client, as the window on the host and a terminal both are.

pub mod buffers;
pub mod events;
pub mod link;
pub mod pane;
