//! The sandbox's one way out: an HTTP proxy and some forwarded ports.
//!
//! The listening sockets belong to the sandbox's network, and are served here, on the host's.

mod addresses;
mod proxy;
mod relay;
mod rules;
mod upstream;

use std::{
    io,
    net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener, TcpStream},
    sync::Arc,
    thread,
    time::Duration,
};

pub use self::rules::HostRule;
pub(crate) use self::rules::Rules;
use self::upstream::Upstreams;

/// How many connections each listener serves at once. More are closed.
const MAX_CONNECTIONS: usize = 512;

const CONNECT_LIMIT: Duration = Duration::from_secs(10);

/// Gets a line for each connection that was refused or failed.
pub type Notify = Arc<dyn Fn(String) + Send + Sync>;

pub(crate) fn serve_proxy(listener: TcpListener, rules: Rules, notify: Notify) -> io::Result<()> {
    let upstreams = Upstreams::from_environment(|name| std::env::var(name).ok());
    serve(listener, notify, move |client| proxy::serve(client, &rules, &upstreams))
}

/// Connects each client to the same port on the host's loopback.
pub(crate) fn forward(listener: TcpListener, port: u16, notify: Notify) -> io::Result<()> {
    serve(listener, notify, move |client| {
        let loopback =
            [IpAddr::from(Ipv4Addr::LOCALHOST), Ipv6Addr::LOCALHOST.into()].map(|ip| SocketAddr::new(ip, port));
        let server = TcpStream::connect(&loopback[..])
            .map_err(|_| format!("nothing listens on the host's localhost:{port}; start the server"))?;
        relay::both_ways(&client, &server, || Ok(()));
        Ok(())
    })
}

fn serve(
    listener: TcpListener,
    notify: Notify,
    handle: impl Fn(TcpStream) -> Result<(), String> + Send + Sync + 'static,
) -> io::Result<()> {
    // Each connection's thread holds a reference, which makes this a count of them.
    let handle = Arc::new(handle);
    let accept = move || {
        loop {
            let Ok((client, _)) = listener.accept() else {
                // We are out of fds, and the connection is still waiting.
                thread::sleep(Duration::from_millis(100));
                continue;
            };
            if Arc::strong_count(&handle) > MAX_CONNECTIONS {
                notify(format!("refused a connection, since {MAX_CONNECTIONS} are open"));
                continue;
            }
            let (handle, notify) = (handle.clone(), notify.clone());
            let _ = thread::Builder::new().spawn(move || handle(client).unwrap_or_else(|note| notify(note)));
        }
    };
    thread::Builder::new().spawn(accept).map(drop)
}
