//! Our window manager for Xwayland. Smithay's would have to start Xwayland itself, outside the sandbox.
//!
//! Xwayland is as little trusted as the apps, so all that speaks X runs on a thread of its own, and the event loop
//! only trades messages with that. It reports and obeys, so one placement policy serves both kinds of window.

mod atoms;
mod bridge;
mod facts;
mod manager;
pub mod opening;

use std::os::fd::OwnedFd;

use agentcomp_protocol::Rect;

pub use self::bridge::Bridge;
use super::scene::{
    Wish,
    x11::{Arrangement, Facts, Place},
};

/// From the event loop to the window manager, which carries them out in order.
enum Order {
    Map(Place),
    Arrange(Arrangement),
    Close(u32),
    /// Asks a window, or else the server, to show that it has read all before.
    Ping(Option<u32>, u32),
    /// The Wayland side has a clipboard of these types.
    Own(Vec<String>),
    /// The X app that has the clipboard has yet to say what types it has.
    AskAgain,
    /// It wants a type of the X side's.
    Read(String, OwnedFd),
    /// What an X app asked for has come.
    Supply(x11rb::protocol::xproto::SelectionRequestEvent, Option<Vec<u8>>),
}

/// From the window manager to the event loop.
enum News {
    /// A window wants to be mapped, or an override-redirect window has been.
    Appeared(Facts),
    Changed(Facts),
    /// The id of the Wayland surface that a window is drawn on.
    Surface(u32, u32),
    Gone(u32),
    Reshape(u32, Rect),
    Wish(u32, Wish),
    Activate(u32),
    Answered(u32),
    /// An X app has taken the clipboard, and then: it has these types.
    Copied,
    Offered(Vec<String>),
    /// An X app wants a type of the Wayland side's.
    Wanted(String, OwnedFd),
}
