//! Finding the accessibility bus of the human's desktop, as a toolkit does.

use std::{
    env, io,
    os::{
        linux::net::SocketAddrExt,
        unix::net::{SocketAddr, UnixStream},
    },
    time::{Duration, Instant},
};

use zbus::{
    address::{Transport, transport::UnixSocket},
    message::Type,
};

use super::connection::{Address, Connection};

/// The session bus may have to start the other one first.
const PATIENCE: Duration = Duration::from_secs(3);

pub fn host_bus() -> io::Result<SocketAddr> {
    let address = match env::var("AT_SPI_BUS_ADDRESS") {
        Ok(address) => address,
        Err(_) => ask_session_bus()
            .map_err(|cause| io::Error::other(format!("the desktop's session bus names none: {cause}")))?,
    };
    socket_of(&address.parse().map_err(io::Error::other)?)
}

fn ask_session_bus() -> io::Result<String> {
    let session = socket_of(&zbus::Address::session().map_err(io::Error::other)?)?;
    let (mut connection, deadline) =
        (Connection::to_bus(UnixStream::connect_addr(&session)?)?, Instant::now() + PATIENCE);
    let reply = connection.ask(Address("org.a11y.Bus", "/org/a11y/bus"), "GetAddress", &(), deadline)?;
    let address = reply.body().deserialize().ok().filter(|_| reply.message_type() == Type::MethodReturn);
    address.ok_or_else(|| io::Error::other("at-spi2-core may be missing"))
}

fn socket_of(address: &zbus::Address) -> io::Result<SocketAddr> {
    let Transport::Unix(unix) = address.transport() else { return Err(io::ErrorKind::Unsupported.into()) };
    match unix.path() {
        UnixSocket::File(path) => SocketAddr::from_pathname(path),
        UnixSocket::Abstract(name) => SocketAddr::from_abstract_name(name.as_encoded_bytes()),
        _ => Err(io::ErrorKind::Unsupported.into()),
    }
}
