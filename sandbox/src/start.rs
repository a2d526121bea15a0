//! Starting a sandbox, and talking to its init.

use std::{
    collections::BTreeSet,
    env,
    ffi::OsString,
    fs,
    io::{self, Read},
    net::{Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener},
    os::{
        fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd},
        unix::process::CommandExt,
    },
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
    time::Duration,
};

use rustix::{
    event::{PollFd, PollFlags, Timespec, poll},
    fs::{CWD, Mode, OFlags, ResolveFlags, openat2},
    io::{FdFlags, fcntl_setfd},
    net::{self, AddressFamily, RecvFlags, SendFlags, SocketFlags, SocketType},
    process::{Pid, PidfdFlags, pidfd_open},
};

use crate::{
    Binary, Error, Network, Notify, Policy, Report, Result, Start, autorun, cannot,
    cgroup::Groups,
    channel::{self, Order},
    gate::{self, Rules},
    guard, init, memfd,
    plan::{self, Operation},
    policy::{RUNTIME, UID},
    seccomp,
};

const PROXY_VARIABLES: [&str; 3] = ["http_proxy", "https_proxy", "all_proxy"];

const START_LIMIT: Duration = Duration::from_secs(10);

/// What a session puts into its sandbox.
#[derive(Debug, Default)]
pub struct Setup {
    /// The host folder that becomes the apps' home.
    pub home: PathBuf,
    /// The one that becomes their `/`, and so gets what they save outside the home and the shares.
    pub root: PathBuf,
    /// Listening sockets, each with its path inside, where it cannot be replaced.
    pub sockets: Vec<(PathBuf, PathBuf)>,
    /// Files to make, with their contents.
    pub files: Vec<(PathBuf, Vec<u8>)>,
}

/// A running init. Dropping it ends everything that it started.
pub struct Sandbox {
    channel: OwnedFd,
    process: Child,
    groups: Groups,
    /// What would run as the user from the writable shares.
    autorun: BTreeSet<PathBuf>,
}

impl Sandbox {
    /// Call this on a thread that lives as long as the sandbox should: bubblewrap dies with it.
    pub fn confined(policy: &Policy, setup: &Setup) -> Result<Self> {
        installed_init()?;
        let mut bwrap = Bwrap::default();
        bwrap.words(&["--unshare-user", "--unshare-pid", "--unshare-ipc", "--unshare-uts"]);
        bwrap.words(&["--unshare-cgroup-try", "--as-pid-1", "--die-with-parent", "--new-session"]);
        bwrap.words(&["--uid", &UID.to_string(), "--gid", &UID.to_string(), "--cap-drop", "ALL"]);
        bwrap.words(&["--hostname", "agentcomp", "--clearenv"]);
        bwrap.words(if policy.network == Network::Host { &[] } else { &["--unshare-net"] });
        let filter = seccomp::filter().map_err(io::Error::other).and_then(|filter| memfd(&filter));
        bwrap.fd("--seccomp", filter.map_err(cannot("build the system call filter"))?.into());
        let autorun = policy.writable.iter().flat_map(|share| autorun::within(share)).collect();
        for operation in plan::plan(policy, setup, &autorun)? {
            bwrap.operation(operation)?;
        }
        bwrap.words(&["--chdir", "/"]).path(&Binary::Front.path_inside()).words(&[init::COMMAND]);
        bwrap.words(if policy.network == Network::Host { &[init::SHARED_NETWORK] } else { &[] });
        let groups = Groups::create(&policy.limits)?;
        let doors = groups.doors().map_err(cannot("open the control group"))?;

        let mut command = Command::new("bwrap");
        command.args(&bwrap.arguments).env_clear().envs(env::var_os("PATH").map(|path| ("PATH", path)));
        // An interrupt from the terminal would kill bubblewrap, and with it all that is inside.
        command.process_group(0);
        // SAFETY: between fork and exec, the closure only makes system calls.
        unsafe {
            command.pre_exec(move || {
                doors.iter().try_for_each(|door| rustix::io::write(door, b"0").map(drop))?;
                // Under `run`, we have all that our caller had open.
                libc::syscall(libc::SYS_close_range, 3, u32::MAX, libc::CLOSE_RANGE_CLOEXEC);
                Ok(bwrap.fds.iter().try_for_each(|fd| fcntl_setfd(fd, FdFlags::empty()))?)
            });
        }
        Self::spawn(command, groups, autorun).map_err(|error| match error {
            Error::Io(_, cause) if cause.kind() == io::ErrorKind::NotFound => Error::Missing,
            other => other,
        })
    }

    /// An init that confines nothing, and still ends every process that it started.
    pub fn unconfined() -> Result<Self> {
        let mut command = Command::new(installed_init()?);
        command.arg(init::COMMAND);
        Self::spawn(command, Groups::default(), BTreeSet::new())
    }

    fn spawn(mut command: Command, groups: Groups, autorun: BTreeSet<PathBuf>) -> Result<Self> {
        let (channel, theirs) = net::socketpair(AddressFamily::UNIX, SocketType::SEQPACKET, SocketFlags::CLOEXEC, None)
            .map_err(cannot("make a socket pair"))?;
        let process = command.stdin(theirs).stdout(Stdio::null()).stderr(Stdio::piped()).spawn();
        Ok(Self { channel, process: process.map_err(cannot("start the sandbox"))?, groups, autorun })
    }

    /// Blocks until init runs. The caller can do other work first, while bubblewrap sets up.
    pub fn wait_ready(&mut self) -> Result<()> {
        if readable(self.channel.as_fd(), START_LIMIT) && matches!(self.report(), Ok(Some((Report::Ready, _)))) {
            return Ok(());
        }
        let mut said = [0; 2048];
        let errors = self.process.stderr.as_mut().filter(|pipe| readable(pipe.as_fd(), init::GRACE));
        let length = errors.and_then(|pipe| pipe.read(&mut said).ok()).unwrap_or(0);
        Err(Error::Refused(match String::from_utf8_lossy(&said[..length]).trim() {
            "" => "it gave no reason".into(),
            reason => reason.into(),
        }))
    }

    /// Has what apps write in the writable shares checked from now on. Call it before any program starts.
    pub fn guard_shares(&self, policy: &Policy, notify: Notify) -> Result<()> {
        if policy.writable.is_empty() {
            return Ok(());
        }
        let may_read_calls =
            fs::read_to_string("/proc/sys/kernel/yama/ptrace_scope").map_or(true, |scope| scope.trim() != "3");
        let fds = self.ask(&Order::Guard).map_err(cannot("reach the sandbox"))?;
        if fds.is_empty() || !may_read_calls {
            return Err(Error::Limits(
                "a writable share cannot be guarded here, since that takes seccomp's notifications, which some containers \
                 keep for themselves, and a ptrace_scope below 3; use --share-ro, and `cp` the results out"
                    .into(),
            ));
        }
        guard::serve(fds, policy.writable.clone(), self.autorun.clone(), notify).map_err(cannot("guard the shares"))
    }

    /// Gives init an order that it answers with fds.
    fn ask(&self, order: &Order) -> io::Result<Vec<OwnedFd>> {
        channel::send(self.channel.as_fd(), order, &[], SendFlags::empty())?;
        readable(self.channel.as_fd(), START_LIMIT);
        channel::receive::<Report>(self.channel.as_fd(), RecvFlags::DONTWAIT).map(|(_, fds)| fds)
    }

    /// Opens the ways out that the policy has, before any program starts. Returns the variables
    /// that lead programs to them.
    pub fn open_gate(&self, policy: &Policy, notify: &Notify) -> Result<Vec<(OsString, OsString)>> {
        if policy.network == Network::Host {
            let is_proxy = |name: &OsString| {
                PROXY_VARIABLES.iter().chain(&["no_proxy"]).any(|other| name.eq_ignore_ascii_case(other))
            };
            // Programs need these whole, with any login, where the proxy is the only way out.
            return Ok(env::vars_os().filter(|(name, _)| is_proxy(name)).collect());
        }
        for &port in &policy.ports {
            let failed = || cannot(format!("forward port {port}"));
            let four = self.listen((Ipv4Addr::LOCALHOST, port).into()).map_err(failed())?;
            // The kernel may have no IPv6.
            for listener in [four].into_iter().chain(self.listen((Ipv6Addr::LOCALHOST, port).into())) {
                gate::forward(listener, port, notify.clone()).map_err(failed())?;
            }
        }
        let Network::Internet { allowed, blocked } = policy.network.clone() else { return Ok(vec![]) };
        let opened = self.listen((Ipv4Addr::LOCALHOST, 0).into()).and_then(|listener| {
            let address = listener.local_addr()?;
            gate::serve_proxy(listener, Rules { allowed, blocked }, notify.clone())
                .map(|()| format!("http://{address}"))
        });
        let proxy = opened.map_err(cannot("open the network gate"))?;
        let variables =
            PROXY_VARIABLES.map(|name| (name, &proxy[..])).into_iter().chain([("no_proxy", "localhost,127.0.0.1,::1")]);
        Ok(variables
            .flat_map(|(name, value)| [name.into(), name.to_uppercase()].map(|name| (name.into(), value.into())))
            .collect())
    }

    /// Init makes the socket and we bind it, since as the namespace's owner we may use low ports.
    fn listen(&self, address: SocketAddr) -> io::Result<TcpListener> {
        let socket = self.ask(&Order::Socket { ipv6: address.is_ipv6() })?.pop().ok_or(io::ErrorKind::Unsupported)?;
        net::bind(&socket, &address).and_then(|()| net::listen(&socket, 1024))?;
        Ok(socket.into())
    }

    /// Starts a program. The answer comes as a [`Report`].
    pub fn start(&self, start: &Start, streams: [BorrowedFd; 3], others: &[BorrowedFd]) -> io::Result<()> {
        let order = memfd(&serde_json::to_vec(start)?)?;
        let fds: Vec<_> = [order.as_fd()].into_iter().chain(streams).chain(others.iter().copied()).collect();
        channel::send(self.channel.as_fd(), &Order::Start, &fds, SendFlags::DONTWAIT)
    }

    pub fn kill(&self, id: u32) -> io::Result<()> {
        channel::send(self.channel.as_fd(), &Order::Kill { id }, &[], SendFlags::DONTWAIT)
    }

    pub fn signal(&self, id: u32, signal: i32) -> io::Result<()> {
        channel::send(self.channel.as_fd(), &Order::Signal { id, signal }, &[], SendFlags::DONTWAIT)
    }

    /// The next report, if one waits, with the socket that a start asked for. An error means that the sandbox is gone.
    pub fn report(&self) -> io::Result<Option<(Report, Option<OwnedFd>)>> {
        match channel::receive(self.channel.as_fd(), RecvFlags::DONTWAIT) {
            Ok((report, mut fds)) => Ok(Some((report, fds.pop()))),
            Err(cause) if cause.kind() == io::ErrorKind::WouldBlock => Ok(None),
            Err(cause) => Err(cause),
        }
    }

    /// Ends every process inside, first asking them to, and returns once they are gone.
    pub fn end(&mut self) {
        let _ = net::shutdown(&self.channel, net::Shutdown::Both);
        if !matches!(self.process.try_wait(), Ok(None)) {
            return;
        }
        let exit = pidfd_open(Pid::from_child(&self.process), PidfdFlags::empty());
        if !exit.is_ok_and(|exit| readable(exit.as_fd(), init::GRACE + init::GRACE / 2)) {
            let _ = self.process.kill();
        }
        let _ = self.process.wait();
        self.groups = Groups::default();
    }
}

/// Readable when a report waits.
impl AsFd for Sandbox {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.channel.as_fd()
    }
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        self.end();
    }
}

fn installed_init() -> Result<PathBuf> {
    let found = Binary::Front.path().and_then(|path| path.metadata().map(|_| path));
    found.map_err(cannot("find agentcomp, which has to be in the folder that has agentcomp-core"))
}

fn readable(fd: BorrowedFd, limit: Duration) -> bool {
    let limit = Timespec::try_from(limit).unwrap_or_default();
    rustix::io::retry_on_intr(|| poll(&mut [PollFd::new(&fd, PollFlags::IN)], Some(&limit))) == Ok(1)
}

/// A bubblewrap command line, with the fds that it names.
#[derive(Default)]
struct Bwrap {
    arguments: Vec<OsString>,
    fds: Vec<OwnedFd>,
}

impl Bwrap {
    fn words(&mut self, words: &[&str]) -> &mut Self {
        self.arguments.extend(words.iter().map(Into::into));
        self
    }

    fn path(&mut self, path: &Path) -> &mut Self {
        self.arguments.push(path.into());
        self
    }

    fn fd(&mut self, flag: &str, fd: OwnedFd) -> &mut Self {
        self.words(&[flag, &fd.as_raw_fd().to_string()]).fds.push(fd);
        self
    }

    fn operation(&mut self, operation: Operation) -> Result<()> {
        match operation {
            Operation::Memory(path, bytes) => {
                let mode = if path.starts_with(RUNTIME) { "0700" } else { "0755" };
                self.words(&["--perms", mode, "--size", &bytes.to_string(), "--tmpfs"]).path(&path)
            }
            Operation::Folder(path) => self.words(&["--dir"]).path(&path),
            Operation::System(path) => self.words(&["--ro-bind"]).path(&path).path(&path),
            Operation::Bind { source, target, writable } => {
                let flags = OFlags::PATH | OFlags::CLOEXEC;
                let fd = openat2(CWD, &source, flags, Mode::empty(), ResolveFlags::NO_SYMLINKS)
                    .map_err(cannot(format_args!("share {}", source.display())))?;
                self.fd(if writable { "--bind-fd" } else { "--ro-bind-fd" }, fd).path(&target)
            }
            Operation::Link { path, target } => self.words(&["--symlink"]).path(&target).path(&path),
            Operation::File(path, text) => {
                self.fd("--file", memfd(&text).map_err(cannot("make a memfd"))?.into()).path(&path)
            }
            Operation::ReadOnly(path) => self.words(&["--remount-ro"]).path(&path),
            Operation::Processes => self.words(&["--proc", "/proc"]),
            Operation::Devices => self.words(&["--dev", "/dev"]),
        };
        Ok(())
    }
}
