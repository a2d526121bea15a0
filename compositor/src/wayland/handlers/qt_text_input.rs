//! Qt's own text input protocol, which Qt takes in place of any other.
//!
//! With text-input v2, Qt 6.4 overflows its stack as soon as a cell of a table or a list opens its editor.

use agentcomp_a11y::{Quirk, Toolkit};
use smithay::reexports::wayland_server::Client;

pub use self::generated::{qt_text_input_method_manager_v1 as manager, qt_text_input_method_v1 as input};
use crate::wayland::peer::Peer;

pub fn is_needed_by(client: &Client) -> bool {
    Peer::of(client)
        .process
        .is_some_and(|process| Toolkit::files_have(&process.mapped_files(), Quirk::CrashesOnTextInput))
}

#[allow(non_upper_case_globals, unused_imports, clippy::all)]
mod generated {
    use smithay::reexports::wayland_server::{self, protocol::*};

    use self::interfaces::*;

    pub mod interfaces {
        use smithay::reexports::wayland_server::protocol::__interfaces::*;

        wayland_scanner::generate_interfaces!("xml/qt-text-input.xml");
    }

    wayland_scanner::generate_server_code!("xml/qt-text-input.xml");
}
