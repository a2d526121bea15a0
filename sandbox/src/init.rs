//! The first process of a sandbox. It starts programs on request, reports how they end, and ends
//! them all when its session goes away.

use std::{
    collections::HashMap,
    fs::{self, File},
    io::{self, BufReader},
    os::{
        fd::{AsFd, AsRawFd, BorrowedFd, FromRawFd, OwnedFd},
        unix::{
            fs::{MetadataExt, OpenOptionsExt},
            net::UnixStream,
            process::CommandExt,
        },
    },
    path::{Path, PathBuf},
    process::Command,
    time::{Duration, Instant},
};

use landlock::{CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetError, Scope};
use rustix::{
    event::{PollFd, PollFlags, Timespec, poll},
    net::{AddressFamily, RecvFlags, SendFlags, SocketType},
    process::{self, DumpableBehavior, Pid, Signal, WaitOptions},
};

use crate::channel::{self, Order, Program, Report, Start};

/// The first argument that makes our binary run [`run`].
pub const COMMAND: &str = "__init";

/// How long apps get to finish writing after SIGTERM.
pub(crate) const GRACE: Duration = Duration::from_secs(1);

/// The mode of a program that was copied in. Its sticky bit, which means nothing on a file, tells it from a document.
pub(crate) const COPY_MODE: u32 = 0o1500;

/// Tells init that it is on the host's network, where the host's abstract sockets are too.
pub(crate) const SHARED_NETWORK: &str = "--shared-network";

fn abstract_scope() -> Result<Ruleset, RulesetError> {
    Ruleset::default().set_compatibility(CompatLevel::HardRequirement).scope(Scope::AbstractUnixSocket)
}

/// It takes Landlock, as of Linux 6.12.
pub fn can_hide_abstract_sockets() -> bool {
    abstract_scope().is_ok()
}

struct Init {
    channel: BorrowedFd<'static>,
    /// Readable when a child has ended.
    endings: OwnedFd,
    running: HashMap<Pid, Child>,
}

struct Child {
    id: u32,
    /// The path and inode of its program, if that is a copy.
    copy: Option<(PathBuf, u64)>,
}

/// Serves the session on standard input until it hangs up.
pub fn run() -> io::Result<()> {
    // Apps share our uid. This keeps them from tracing us or opening our fds.
    process::set_dumpable_behavior(DumpableBehavior::NotDumpable)?;
    // With no pid namespace, this is what brings orphans to us.
    process::set_child_subreaper(Some(process::getpid()))?;
    if std::env::args().any(|argument| argument == SHARED_NETWORK)
        && let Ok(scope) = abstract_scope()
    {
        scope.create().and_then(|scope| scope.restrict_self()).map_err(io::Error::other)?;
    }
    let mut init = Init { channel: rustix::stdio::stdin(), endings: child_signals()?, running: HashMap::new() };
    let served = init.serve();
    init.end_all()?;
    served.or_else(|cause| if cause.kind() == io::ErrorKind::UnexpectedEof { Ok(()) } else { Err(cause) })
}

impl Init {
    fn serve(&mut self) -> io::Result<()> {
        self.report(&Report::Ready, &[]);
        loop {
            let mut fds = [PollFd::new(&self.channel, PollFlags::IN), PollFd::new(&self.endings, PollFlags::IN)];
            rustix::io::retry_on_intr(|| poll(&mut fds, None))?;
            if !fds[0].revents().is_empty() {
                match channel::receive(self.channel, RecvFlags::empty())? {
                    (Order::Start, fds) => self.start(fds)?,
                    (Order::Socket { ipv6 }, _) => {
                        let family = if ipv6 { AddressFamily::INET6 } else { AddressFamily::INET };
                        let socket = rustix::net::socket(family, SocketType::STREAM, None).ok();
                        self.report(&Report::Ready, socket.as_ref().map(AsFd::as_fd).as_slice());
                    }
                    (Order::Guard, _) => {
                        let fds = crate::guard::install().unwrap_or_default();
                        self.report(&Report::Ready, &Vec::from_iter(fds.iter().map(AsFd::as_fd)));
                    }
                    (Order::Signal { id, signal }, _) => {
                        if let Some((&pid, _)) = self.running.iter().find(|(_, child)| child.id == id) {
                            let _ = Signal::from_named_raw(signal).map(|signal| process::kill_process(pid, signal));
                        }
                    }
                    (Order::Kill { id }, _) => {
                        if let Some((&leader, _)) = self.running.iter().find(|(_, child)| child.id == id) {
                            let _ = process::kill_process_group(leader, Signal::KILL);
                        }
                    }
                }
            }
            self.reap();
        }
    }

    fn report(&self, report: &Report, fds: &[BorrowedFd]) {
        // A session that has gone is noticed by the next receive.
        let _ = channel::send(self.channel, report, fds, SendFlags::empty());
    }

    fn start(&mut self, mut fds: Vec<OwnedFd>) -> io::Result<()> {
        let mut others = fds.split_off(fds.len().min(4));
        let [order, input, output, errors] = fds.try_into().map_err(|_| io::ErrorKind::InvalidData)?;
        let start: Start = serde_json::from_reader(BufReader::new(File::from(order)))?;
        let (id, foreground) = (start.id, start.foreground);
        let (link, theirs) = start.linked.then(UnixStream::pair).transpose()?.unzip();
        others.splice(..0, theirs.map(OwnedFd::from));
        let report = match spawn(start, [input, output, errors], others) {
            Ok((pid, child)) => {
                self.running.insert(pid, child);
                Report::Started { id, pid: pid.as_raw_pid() }
            }
            Err(cause) => Report::NotStarted { id, errno: cause.raw_os_error().unwrap_or(libc::EINVAL) },
        };
        if foreground {
            // Whatever kills that group has to leave us to clear away after it.
            let _ = process::setsid();
        }
        self.report(&report, link.as_ref().map(AsFd::as_fd).as_slice());
        Ok(())
    }

    /// Collects the children that have ended, and tells whether any are left.
    fn reap(&mut self) -> bool {
        let _ = rustix::io::read(&self.endings, &mut [0; 1024]);
        loop {
            match process::wait(WaitOptions::NOHANG) {
                Ok(Some((pid, status))) => {
                    let Some(Child { id, copy }) = self.running.remove(&pid) else { continue };
                    if let Some((path, inode)) = copy
                        && fs::symlink_metadata(&path).is_ok_and(|found| found.ino() == inode)
                    {
                        let _ = fs::remove_file(path);
                    }
                    self.report(&Report::Ended { id, status: status.as_raw() }, &[]);
                }
                left => return left.is_ok(),
            }
        }
    }

    /// Signals only our own unreaped children, whose pids cannot have been reused. As they end,
    /// their children become ours.
    fn end_all(&mut self) -> io::Result<()> {
        let deadline = Instant::now() + GRACE;
        let mut asked = Vec::new();
        while self.reap() {
            let left = deadline.saturating_duration_since(Instant::now());
            let children = fs::read_to_string("/proc/thread-self/children")?;
            for pid in children.split_whitespace().filter_map(|pid| Pid::from_raw(pid.parse().ok()?)) {
                if left.is_zero() || !asked.contains(&pid) {
                    let signal = if left.is_zero() { Signal::KILL } else { Signal::TERM };
                    let _ = process::kill_process_group(pid, signal).or_else(|_| process::kill_process(pid, signal));
                    asked.push(pid);
                }
            }
            let wait = Timespec::try_from(if left.is_zero() { GRACE } else { left }).unwrap_or_default();
            let _ = poll(&mut [PollFd::new(&self.endings, PollFlags::IN)], Some(&wait));
        }
        Ok(())
    }
}

fn spawn(start: Start, [input, output, errors]: [OwnedFd; 3], mut others: Vec<OwnedFd>) -> io::Result<(Pid, Child)> {
    let (program, copy) = match &start.program {
        Program::Installed(name) => (name, None),
        Program::Copied(path) => {
            let inode = copy(others.pop().ok_or(io::ErrorKind::InvalidInput)?.into(), path.as_ref())?;
            (path, Some((path.into(), inode)))
        }
    };
    let mut command = Command::new(program);
    command.args(start.arguments).env_clear().envs(start.environment).current_dir(start.directory);
    let has_terminal = start.terminal.is_some();
    match start
        .terminal
        .map(|path| File::options().read(true).write(true).custom_flags(libc::O_NOCTTY).open(path))
        .transpose()?
    {
        Some(terminal) => command.stdin(terminal.try_clone()?).stdout(terminal.try_clone()?).stderr(terminal),
        None => command.stdin(input).stdout(output).stderr(errors),
    };
    // Out of the way of the numbers that they are to have.
    let passed = others.iter().map(|fd| rustix::io::fcntl_dupfd_cloexec(fd, 64)).collect::<Result<Vec<_>, _>>()?;
    // SAFETY: between fork and exec, the closure only makes system calls on its own stack values.
    unsafe {
        command.pre_exec(move || {
            if !start.foreground {
                process::setsid()?;
                heed_all_signals();
            }
            if has_terminal {
                process::ioctl_tiocsctty(rustix::stdio::stdin())?;
            }
            libc::sigprocmask(libc::SIG_SETMASK, &signal_set(&[]), std::ptr::null_mut());
            if (3..).zip(&passed).any(|(number, fd)| libc::dup2(fd.as_raw_fd(), number) < 0) {
                return Err(io::Error::last_os_error());
            }
            Ok(())
        });
    }
    Ok((Pid::from_child(&command.spawn()?), Child { id: start.id, copy }))
}

/// A background job ignores SIGINT and SIGQUIT, and what it starts inherits that. It is safe between fork and exec.
pub fn heed_all_signals() {
    for signal in 1..libc::SIGRTMIN() {
        // SAFETY: the default action needs no handler, and signals that have no other are only refused.
        unsafe { libc::signal(signal, libc::SIG_DFL) };
    }
}

/// Returns the copy's inode. An earlier copy that still runs keeps its own.
fn copy(mut source: File, path: &Path) -> io::Result<u64> {
    fs::create_dir_all(path.parent().unwrap_or(path))?;
    let _ = fs::remove_file(path);
    let mut target = File::options().write(true).create_new(true).mode(COPY_MODE).open(path)?;
    io::copy(&mut source, &mut target)?;
    Ok(target.metadata()?.ino())
}

fn signal_set(signals: &[i32]) -> libc::sigset_t {
    // SAFETY: a signal set is plain data, and both calls get a valid pointer to it.
    unsafe {
        let mut set = std::mem::zeroed();
        libc::sigemptyset(&mut set);
        for &signal in signals {
            libc::sigaddset(&mut set, signal);
        }
        set
    }
}

fn child_signals() -> io::Result<OwnedFd> {
    let set = signal_set(&[libc::SIGCHLD]);
    // We end when the session does, and only after all that we started.
    let blocked = signal_set(&[libc::SIGCHLD, libc::SIGTERM, libc::SIGINT, libc::SIGHUP, libc::SIGQUIT]);
    // SAFETY: the set is initialised, and nothing else owns the new fd.
    unsafe {
        libc::sigprocmask(libc::SIG_BLOCK, &blocked, std::ptr::null_mut());
        match libc::signalfd(-1, &set, libc::SFD_CLOEXEC | libc::SFD_NONBLOCK) {
            -1 => Err(io::Error::last_os_error()),
            fd => Ok(OwnedFd::from_raw_fd(fd)),
        }
    }
}
