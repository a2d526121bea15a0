//! What our own connection to a new Xwayland does before any other client is let in.

use std::{io, os::unix::net::UnixStream, thread};

use x11rb::{
    CURRENT_TIME, NONE,
    connection::Connection,
    errors::ReplyOrIdError,
    protocol::{
        xproto::{ConnectionExt as _, KEY_RELEASE_EVENT},
        xtest::ConnectionExt as _,
    },
    rust_connection::{DefaultStream, RustConnection},
};

/// Returns the connection and its root window.
pub(super) fn connect(socket: UnixStream) -> Option<(RustConnection, u32)> {
    let x = RustConnection::connect_to_stream(DefaultStream::from_unix_stream(socket).ok()?.0, 0).ok()?;
    let root = x.setup().roots.first()?.root;
    // Newer versions of Xwayland lose the first event of XTEST, as they try in vain to pass it on to libei. This one
    // takes its place. It only counts if Xwayland can see the process behind the socket.
    drop(x.xtest_fake_input(KEY_RELEASE_EVENT, x.setup().min_keycode, 0, root, 0, 0, 0));
    Some((x, root))
}

/// Opens a screen that has no window manager. Xwayland lets other clients in once one has been announced.
pub fn start_bare(socket: UnixStream) -> io::Result<()> {
    let announce = |x: &RustConnection, root| -> Result<(), ReplyOrIdError> {
        let manager = x.intern_atom(false, b"WM_S0")?.reply()?.atom;
        for owner in [root, NONE] {
            x.set_selection_owner(owner, manager, CURRENT_TIME)?;
        }
        Ok(x.flush()?)
    };
    // The connection stays open, since a server may have been told to end with its last client.
    let stay = move || {
        let (x, _) = connect(socket).filter(|(x, root)| announce(x, *root).is_ok())?;
        while x.wait_for_event().is_ok() {}
        Some(())
    };
    thread::Builder::new().spawn(stay).map(drop)
}
