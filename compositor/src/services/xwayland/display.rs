//! An X display's number, its sockets and its cookie. They exist before its server does.
//!
//! A display is claimed by binding its abstract socket, so the kernel decides every race, and frees the number when
//! its holder dies.

use std::{
    fs::{self, File},
    io::{self, Read},
    net::{Ipv4Addr, TcpListener},
    os::{
        fd::OwnedFd,
        linux::net::SocketAddrExt,
        unix::{
            fs::{FileExt, OpenOptionsExt, PermissionsExt},
            net::{SocketAddr, UnixListener, UnixStream},
        },
    },
    path::{Path, PathBuf},
};

use agentcomp_protocol::{Error, Result, bail};
use rustix::process::{Pid, test_kill_process};

use crate::services::apps::X11;

const SOCKETS: &str = "/tmp/.X11-unix";
/// Where `xvfb-run` starts too, well above the displays of people.
const FIRST: u32 = 99;
const NUMBERS: u32 = 5000;
/// With `--net host`, a lower one could be the host's, whose abstract socket clients try first.
const NUMBER_INSIDE: u32 = 9000;

/// What `xvfb-run` can ask for.
#[derive(Default)]
pub struct Options {
    /// One window for the whole X screen, with no window manager.
    pub rootful: bool,
    pub number: Option<u32>,
    /// Whether a later number will do too.
    pub or_later: bool,
    pub tcp: bool,
    /// For the server.
    pub arguments: Vec<String>,
}

pub struct Display {
    pub number: u32,
    pub listeners: Vec<OwnedFd>,
    /// The text of an Xauthority file.
    pub authority: Vec<u8>,
    /// What we made outside of the session's folder, and the lock that says that it is in use.
    files: Vec<PathBuf>,
    _lock: Option<File>,
}

impl Display {
    /// A display for a sandbox, which has all numbers to itself.
    pub fn confined(listener: UnixListener) -> Result<Self> {
        let authority = authority(NUMBER_INSIDE, b"agentcomp")?;
        Ok(Self { number: NUMBER_INSIDE, listeners: vec![listener.into()], authority, files: vec![], _lock: None })
    }

    pub fn for_apps(&self) -> X11 {
        X11 { number: self.number, socket: socket(self.number), authority: self.authority.clone() }
    }

    /// A display beside the host's others.
    pub fn claim(options: &Options) -> Result<Self> {
        let first = options.number.unwrap_or(FIRST);
        let count = if options.number.is_some() && !options.or_later { 1 } else { NUMBERS };
        if fs::create_dir(SOCKETS).is_ok() {
            let _ = fs::set_permissions(SOCKETS, fs::Permissions::from_mode(0o1777));
        }
        let Some(mut display) =
            (first..first.saturating_add(count)).find_map(|number| Self::take(number, options.tcp).ok())
        else {
            bail!(
                Failed,
                "the X display :{first} is in use, or /tmp cannot be written; pass -a to take the next free one"
            );
        };
        display.authority = authority(display.number, rustix::system::uname().nodename().to_bytes())?;
        Ok(display)
    }

    /// Only one process can bind the abstract socket. The lock file is for X servers, and for
    /// whatever shares /tmp with us but not the network.
    fn take(number: u32, tcp: bool) -> io::Result<Self> {
        let (path, lock_path) = (socket(number), PathBuf::from(format!("/tmp/.X{number}-lock")));
        let mut listeners = vec![
            UnixListener::bind_addr(&SocketAddr::from_abstract_name(path.as_os_str().as_encoded_bytes())?)?.into(),
        ];
        if tcp {
            let port = u16::try_from(6000 + u64::from(number)).map_err(io::Error::other)?;
            listeners.push(TcpListener::bind((Ipv4Addr::UNSPECIFIED, port))?.into());
        }
        let flags = libc::O_NOFOLLOW | libc::O_NONBLOCK;
        let lock =
            File::options().read(true).write(true).create(true).truncate(false).custom_flags(flags).open(&lock_path)?;
        lock.try_lock()?;
        let holder = io::read_to_string((&lock).take(16))?
            .trim()
            .parse()
            .ok()
            .filter(|&pid| pid > 0 && pid != std::process::id() as i32)
            .and_then(Pid::from_raw);
        if holder.is_some_and(|pid| test_kill_process(pid) != Err(rustix::io::Errno::SRCH))
            || UnixStream::connect(&path).is_ok()
        {
            return Err(io::ErrorKind::AddrInUse.into());
        }
        let mut display = Self { number, listeners, authority: vec![], files: vec![lock_path], _lock: None };
        display._lock.insert(lock).write_all_at(format!("{:10}\n", std::process::id()).as_bytes(), 0)?;
        let _ = fs::remove_file(&path);
        match UnixListener::bind(&path) {
            Ok(listener) => {
                display.listeners.push(listener.into());
                display.files.insert(0, path);
            }
            // Clients make do with the abstract one, where the folder is not ours to write.
            Err(cause) if cause.kind() != io::ErrorKind::AddrInUse => {}
            Err(cause) => return Err(cause),
        }
        Ok(display)
    }
}

impl Drop for Display {
    fn drop(&mut self) {
        self.files.iter().for_each(|file| drop(fs::remove_file(file)));
    }
}

fn socket(number: u32) -> PathBuf {
    Path::new(SOCKETS).join(format!("X{number}"))
}

/// One entry for this host, and one for any, which not every library understands.
fn authority(number: u32, host: &[u8]) -> Result<Vec<u8>> {
    let mut cookie = [0; 16];
    rustix::rand::getrandom(&mut cookie, rustix::rand::GetRandomFlags::empty())
        .map_err(Error::cannot("get random bytes"))?;
    let number = number.to_string();
    let entry = |(family, host): (u16, &[u8])| {
        let fields = [host, number.as_bytes(), b"MIT-MAGIC-COOKIE-1", &cookie]
            .map(|field| [&(field.len() as u16).to_be_bytes(), field].concat());
        [&family.to_be_bytes(), &fields.concat()[..]].concat()
    };
    Ok([(256, host), (u16::MAX, b"")].map(entry).concat())
}
