//! Bindings that are generated from the XML.

#![allow(clippy::all, clippy::undocumented_unsafe_blocks, unused_imports)]

mod interfaces {
    wayland_scanner::generate_interfaces!("xml/agentcomp-control-v1.xml");
}

pub mod client {
    use wayland_client;

    use super::interfaces::*;
    wayland_scanner::generate_client_code!("xml/agentcomp-control-v1.xml");
}

pub mod server {
    use wayland_server;

    use super::interfaces::*;
    wayland_scanner::generate_server_code!("xml/agentcomp-control-v1.xml");
}
