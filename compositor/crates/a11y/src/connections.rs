//! The bus, and beside it a connection to each app that offers one.
//!
//! The bus's daemon takes as long over a call as the app does. Apps that speak through ATK, browsers
//! among them, also answer on a socket of their own.

use std::{
    collections::HashMap,
    io,
    os::{fd::AsRawFd, unix::net::UnixStream},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

use agentcomp_process::Process;
use rustix::net::{self, AddressFamily, SocketAddrUnix, SocketFlags, SocketType};
use zbus::Message;

use super::connection::{self, Connection};

/// Apps beyond this many are read over the bus.
const MAX_DIRECT: usize = 64;

/// How often a wait looks whether it is still wanted.
const GLANCE: Duration = Duration::from_millis(100);

/// Set when nobody waits for the answers any more.
pub type Cancelled = Arc<AtomicBool>;

pub struct Connections {
    pub cancelled: Cancelled,
    bus: Connection,
    /// By the app's name on the bus.
    direct: HashMap<Arc<str>, Connection>,
}

pub enum Heard {
    /// With the app that sent it, unless it came over the bus.
    Message(Message, Option<Arc<str>>),
    /// This app's own connection has failed, and its calls go over the bus from now on.
    Lost(Arc<str>),
}

impl Connections {
    pub fn new(bus: Connection) -> Self {
        Self { cancelled: Cancelled::default(), bus, direct: HashMap::new() }
    }

    pub fn keep_only(&mut self, is_there: impl Fn(&str) -> bool) {
        self.direct.retain(|app, _| is_there(app));
    }

    pub fn to(&mut self, app: &str) -> &mut Connection {
        self.direct.get_mut(app).unwrap_or(&mut self.bus)
    }

    /// The address is the app's word. So it is looked up among the app's own files, and nothing is sent
    /// unless it is the app that listens there.
    pub fn connect(&mut self, app: Arc<str>, address: &str, process: Process) -> io::Result<()> {
        if self.direct.len() >= MAX_DIRECT {
            return Err(io::ErrorKind::QuotaExceeded.into());
        }
        let escaped = address.strip_prefix("unix:path=").ok_or(io::ErrorKind::Unsupported)?;
        let file = process.look_up(&percent_encoding::percent_decode_str(escaped).collect::<Vec<_>>())?;
        let socket = net::socket_with(
            AddressFamily::UNIX,
            SocketType::STREAM,
            SocketFlags::CLOEXEC | SocketFlags::NONBLOCK,
            None,
        )?;
        net::connect(&socket, &SocketAddrUnix::new(format!("/proc/self/fd/{}", file.as_raw_fd()))?)?;
        let socket = UnixStream::from(socket);
        if Process::behind(&socket) != Some(process) {
            return Err(io::ErrorKind::PermissionDenied.into());
        }
        self.direct.insert(app, Connection::new(socket)?);
        Ok(())
    }

    /// Fails with `TimedOut` at the deadline, or once it is cancelled.
    pub fn next(&mut self, deadline: Instant) -> io::Result<Heard> {
        loop {
            if let Some(message) = self.bus.take()? {
                return Ok(Heard::Message(message, None));
            }
            let taken = self
                .direct
                .iter_mut()
                .find_map(|(app, connection)| Some((app.clone(), connection.take().transpose()?)));
            let failed = match taken {
                Some((app, Ok(message))) => return Ok(Heard::Message(message, Some(app))),
                Some((app, Err(_))) => Some(app),
                None => {
                    let mut all: Vec<_> = [&mut self.bus].into_iter().chain(self.direct.values_mut()).collect();
                    let until = if self.cancelled.load(Relaxed) { Instant::now() } else { deadline };
                    let mut results = match connection::exchange(&mut all, Some(until.min(Instant::now() + GLANCE))) {
                        Err(cause) if cause.kind() == io::ErrorKind::TimedOut && Instant::now() < until => continue,
                        results => results?.into_iter(),
                    };
                    results.next().transpose()?;
                    self.direct.keys().zip(results).find(|(_, result)| result.is_err()).map(|(app, _)| app.clone())
                }
            };
            if let Some(app) = failed {
                self.direct.remove(&app);
                return Ok(Heard::Lost(app));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::{
        io::{Read, Write},
        os::unix::net::UnixListener,
        process::Command,
    };

    use super::*;

    #[test]
    fn a_wait_ends_once_it_is_cancelled_and_a_queue_is_bounded() {
        let (bus, _daemon) = UnixStream::pair().unwrap();
        let (mut connections, far) =
            (Connections::new(Connection::new(bus).unwrap()), Instant::now() + Duration::from_secs(600));
        let (deaf, _app) = UnixStream::pair().unwrap();
        connections.direct.insert(":1.1".into(), Connection::new(deaf).unwrap());
        for _ in 0..100 {
            connections.to(":1.1").call(connection::DAEMON, "a.b", "c", &"x".repeat(100_000)).unwrap();
        }
        assert!(matches!(connections.next(far), Ok(Heard::Lost(_))));
        connections.cancelled.store(true, Relaxed);
        assert!(connections.next(far).is_err_and(|cause| cause.kind() == io::ErrorKind::TimedOut));
    }

    #[test]
    fn nothing_is_sent_to_a_socket_that_is_not_the_apps_own() {
        let folder = tempfile::tempdir().unwrap();
        let listener = UnixListener::bind(folder.path().join("a b")).unwrap();
        let address = format!("unix:path={}/a%20b", folder.path().display());
        let (bus, _daemon) = UnixStream::pair().unwrap();
        let mut connections = Connections::new(Connection::new(bus).unwrap());

        let mut other = Command::new("cat").stdin(std::process::Stdio::piped()).spawn().unwrap();
        let refused = connections.connect(":1.1".into(), &address, Process::of(other.id() as i32).unwrap());
        other.wait().unwrap();
        assert_eq!(refused.unwrap_err().kind(), io::ErrorKind::PermissionDenied);
        assert_eq!(listener.accept().unwrap().0.read(&mut [0]).unwrap(), 0);

        connections.connect(":1.2".into(), &address, Process::of(std::process::id() as i32).unwrap()).unwrap();
        // A greeting that never ends.
        let (mut app, _) = listener.accept().unwrap();
        app.write_all(&[b'x'; 2000]).unwrap();
        let heard = connections.next(Instant::now() + std::time::Duration::from_secs(20)).unwrap();
        assert!(matches!(heard, Heard::Lost(app) if &*app == ":1.2") && connections.direct.is_empty());
    }
}
