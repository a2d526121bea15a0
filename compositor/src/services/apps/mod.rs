//! The programs that a session has started in its sandbox.

mod bus;
mod setup;
mod surroundings;

use std::{
    cell::RefCell,
    collections::VecDeque,
    ffi::OsString,
    fs::File,
    io::{self, PipeReader, Read},
    os::{
        fd::{AsFd, BorrowedFd, OwnedFd},
        unix::{net::UnixListener, process::ExitStatusExt},
    },
    path::{Path, PathBuf},
    process::ExitStatus,
    rc::Rc,
    sync::{Arc, Mutex},
    time::Instant,
};

use agentcomp_journal::audit_log;
use agentcomp_protocol::{App, AppStatus, Command, Error, Result, bail, text::clipped};
use agentcomp_sandbox::{self as sandbox, Network, Notify, Report, Sandbox, Start, home::Home};

use self::surroundings::Surroundings;
pub use self::{
    bus::REGISTRIES,
    setup::{Site, X11},
    surroundings::{CHROMIUM_FLAGS, CHROMIUMS},
};
use crate::runtime::{Runtime, on_readable};

pub const WAYLAND_SOCKET: &str = "wayland-0";
pub const BUS_SOCKET: &str = "bus";
pub const X11_SOCKET: &str = "x11";

/// How many programs that have ended are remembered.
const MAX_ENDED: usize = 100;
const MAX_REFUSALS: usize = 256;

/// How much of a program's last output an error quotes.
const TAIL_BYTES: usize = 2000;

pub struct Apps {
    runtime: Rc<Runtime>,
    sandbox: Sandbox,
    /// A confined session has one.
    home: Option<Home>,
    surroundings: Surroundings,
    /// Ours until the bus starts.
    bus_socket: Option<UnixListener>,
    programs: Vec<Program>,
    last_id: u32,
    /// What the gate has lately refused, and when.
    refusals: Arc<Mutex<VecDeque<(Instant, String)>>>,
    /// An app that has ended badly since the last one was started, until a step has told of it.
    untold_crash: Option<u32>,
    /// Whether the sandbox has died under us.
    lost: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    App,
    /// A command of `exec`, whose output is its caller's.
    Command,
    /// The bus or the registry.
    Service,
    /// Xwayland, or a terminal.
    Display,
}

pub struct Program {
    pub id: u32,
    pub purpose: Purpose,
    pub arguments: Vec<OsString>,
    /// Its pid inside, once it has started.
    pub pid: Option<i32>,
    pub status: AppStatus,
    /// Why it could not start.
    pub refusal: Option<io::Error>,
    output: Rc<RefCell<Output>>,
    /// Our end of the socket that is its fd 3, if its start asked for one.
    link: Option<OwnedFd>,
}

struct Output {
    is_open: bool,
    tail: Vec<u8>,
}

impl Program {
    /// Whether it, or something that it started, can still print.
    pub fn is_printing(&self) -> bool {
        self.output.borrow().is_open
    }

    /// Whether it has ended, and all that it printed has been read.
    pub fn is_over(&self) -> bool {
        !self.is_running() && !self.is_printing()
    }

    pub fn name(&self) -> String {
        let path = Path::new(self.arguments.first().map_or("".as_ref(), OsString::as_os_str));
        path.file_name().unwrap_or(path.as_os_str()).to_string_lossy().into()
    }

    pub fn describe(&self) -> App {
        let words: Vec<_> = self.arguments.iter().map(|word| word.to_string_lossy()).collect();
        App { id: self.id, command: clipped(&words.join(" "), 1000).into(), status: self.status }
    }

    pub fn last_output(&self) -> String {
        String::from_utf8_lossy(&self.output.borrow().tail).trim().into()
    }

    pub fn has_failed(&self) -> bool {
        self.status.exit_status().is_some_and(|status| status != 0)
    }

    pub fn is_running(&self) -> bool {
        self.status == AppStatus::Running
    }
}

impl Apps {
    pub fn start(runtime: Rc<Runtime>, site: &Site, bus_socket: UnixListener) -> Result<Self> {
        let (sandbox, home, surroundings) = site.build()?;
        let (bus_socket, (programs, last_id, refusals, untold_crash, lost)) = (Some(bus_socket), Default::default());
        Ok(Self { runtime, sandbox, home, surroundings, bus_socket, programs, last_id, refusals, untold_crash, lost })
    }

    /// Returns an fd that is readable when [`Apps::take_reports`] has work.
    pub fn wait_ready(&mut self) -> Result<OwnedFd> {
        // An init that confines nothing has no set-up that could fail, and orders wait for it.
        if let Some(policy) = self.surroundings.policy() {
            self.sandbox.wait_ready()?;
            self.runtime.log().note(match policy.network {
                Network::None => "there is no network; --net internet or --net host gives one",
                Network::Internet { .. } => "the network serves programs that honour a proxy; others, such as ssh or anything over UDP, need --net host",
                Network::Host if sandbox::init::can_hide_abstract_sockets() => "apps are on the host's network",
                Network::Host => "apps are on the host's network, and this kernel cannot hide its abstract sockets from them",
            });
            let (log, refusals) = (self.runtime.log().clone(), self.refusals.clone());
            let tell = move |kind: &str, line: &str| {
                log.note(&format!("{kind}: {line}"));
                audit_log::add("app", kind, line);
            };
            let tell_of_gate = tell.clone();
            let notify: Notify = Arc::new(move |line| {
                tell_of_gate("gate", &line);
                if let Ok(mut refusals) = refusals.lock() {
                    refusals.truncate(MAX_REFUSALS);
                    refusals.push_front((Instant::now(), line));
                }
            });
            self.sandbox.guard_shares(policy, Arc::new(move |line| tell("share", &line)))?;
            let variables = self.sandbox.open_gate(policy, &notify)?;
            self.surroundings.add_variables(variables);
        }
        self.sandbox.as_fd().try_clone_to_owned().map_err(Error::cannot("watch the sandbox"))
    }

    /// Ends every program. Returns where their documents are kept, if they saved any.
    pub fn end(&mut self) -> Result<Option<PathBuf>> {
        self.sandbox.end();
        // If this fails, links that are made there later are not trusted either.
        let _ = self.surroundings.policy().map(|policy| sandbox::lent::note(&policy.writable, true));
        self.home.take().map_or(Ok(None), |home| home.retire().map_err(Into::into))
    }

    pub fn program(&self, id: u32) -> Option<&Program> {
        self.programs.iter().find(|program| program.id == id)
    }

    /// The newest line of the gate's since then that passes a test.
    pub fn refusal_since(&self, since: Instant, is_wanted: impl Fn(&str) -> bool) -> Option<String> {
        self.refusals
            .lock()
            .ok()?
            .iter()
            .find(|(at, line)| *at >= since && is_wanted(line))
            .map(|(_, line)| line.clone())
    }

    /// An app that has ended badly since the last one was started. With `forget`, it is only told of this once.
    pub fn untold_crash(&mut self, forget: bool) -> Option<&Program> {
        let id = if forget { self.untold_crash.take() } else { self.untold_crash }?;
        self.program(id)
    }

    pub fn x11_authority(&self) -> PathBuf {
        self.surroundings.authority()
    }

    pub fn take_link(&mut self, id: u32) -> Option<OwnedFd> {
        self.programs.iter_mut().find(|program| program.id == id)?.link.take()
    }

    /// The programs that were started as apps, oldest first.
    pub fn apps(&self) -> impl DoubleEndedIterator<Item = &Program> {
        self.programs.iter().filter(|program| program.purpose == Purpose::App)
    }

    /// Whether a session id inside is that of another app or command than this one.
    pub fn is_anothers(&self, session: i32, id: u32) -> bool {
        let mut others = self
            .programs
            .iter()
            .filter(|other| other.id != id && matches!(other.purpose, Purpose::App | Purpose::Command));
        others.any(|other| other.pid == Some(session))
    }

    pub fn runs_anything(&self) -> bool {
        self.programs.iter().any(|program| program.is_running() && program.purpose != Purpose::Service)
    }

    pub fn check_sandbox(&self) -> Result<()> {
        if self.lost {
            bail!(
                Sandbox,
                "the session's sandbox has died, and its apps with it; `stop` the session and start it again"
            );
        }
        Ok(())
    }

    pub fn bus_address(&self) -> String {
        self.surroundings.bus().1
    }

    /// Apps then fail to connect to the bus, where they would have waited for it.
    pub fn give_up_bus(&mut self) {
        self.bus_socket = None;
    }

    pub fn signal(&self, id: u32, signal: i32) {
        let _ = self.sandbox.signal(id, signal);
    }

    /// Starts a command on the caller's own streams. In the foreground, it has our terminal and our folder too.
    pub fn execute(&mut self, command: Command, pipes: &[OwnedFd; 3], foreground: bool) -> Result<u32> {
        let (start, fourth) = self.surroundings.resolve(&command)?;
        let start = if foreground { Start { foreground, directory: ".".into(), ..start } } else { start };
        self.run(
            Purpose::Command,
            command.arguments.clone(),
            start,
            pipes.each_ref().map(AsFd::as_fd),
            fourth.as_slice(),
        )
    }

    pub fn kill(&self, id: u32) {
        let _ = self.sandbox.kill(id);
    }

    fn run(
        &mut self,
        purpose: Purpose,
        arguments: Vec<OsString>,
        start: Start,
        streams: [BorrowedFd; 3],
        others: &[BorrowedFd],
    ) -> Result<u32> {
        self.check_sandbox()?;
        self.last_id += 1;
        let id = self.last_id;
        self.sandbox.start(&Start { id, ..start }, streams, others).map_err(Error::cannot("reach the sandbox"))?;
        let is_over = |program: &Program| !program.is_running() && program.purpose == purpose;
        if self.programs.iter().filter(|program| is_over(program)).count() >= MAX_ENDED
            && let Some(oldest) = self.programs.iter().position(is_over)
        {
            self.programs.remove(oldest);
        }
        let output = Rc::new(Output { is_open: purpose != Purpose::Command, tail: vec![] }.into());
        let (pid, refusal, link) = Default::default();
        self.programs.push(Program { id, purpose, arguments, pid, status: AppStatus::Running, refusal, output, link });
        Ok(id)
    }

    /// Returns false once the sandbox is gone.
    pub fn take_reports(&mut self) -> bool {
        match self.sandbox.report() {
            Ok(report) => report.into_iter().for_each(|(report, link)| self.note(report, link)),
            Err(_) => {
                self.lost = true;
                self.runtime.log().note("the sandbox has died");
                let running: Vec<_> = self.programs.iter().filter(|p| p.is_running()).map(|p| p.id).collect();
                running.into_iter().for_each(|id| self.note(Report::Ended { id, status: libc::SIGKILL }, None));
            }
        }
        !self.lost
    }

    fn note(&mut self, report: Report, link: Option<OwnedFd>) {
        let (Report::Started { id, .. } | Report::NotStarted { id, .. } | Report::Ended { id, .. }) = report else {
            return;
        };
        let Some(program) = self.programs.iter_mut().find(|program| program.id == id) else { return };
        match report {
            Report::Started { pid, .. } => (program.pid, program.link) = (Some(pid), link),
            Report::NotStarted { errno, .. } => {
                program.status = AppStatus::Exited { status: 127 };
                program.refusal = Some(io::Error::from_raw_os_error(errno));
            }
            Report::Ended { status, .. } => {
                let status = ExitStatus::from_raw(status);
                let killed = AppStatus::Killed { signal: status.signal().unwrap_or(0) };
                program.status = status.code().map_or(killed, |status| AppStatus::Exited { status });
            }
            Report::Ready => {}
        }
        if program.purpose == Purpose::App {
            self.untold_crash =
                Some(id).filter(|_| program.has_failed()).or(self.untold_crash.filter(|_| !program.is_running()));
        }
        match (program.purpose, program.status, &program.refusal) {
            (Purpose::Command, ..) | (Purpose::Service | Purpose::Display, AppStatus::Running, _) => {}
            (.., Some(cause)) => self.runtime.log().note(&format!("{} could not start: {cause}", program.name())),
            (_, AppStatus::Running, _) => self.runtime.log().note(&format!("{} started", program.name())),
            (_, status, _) => self.runtime.log().note(&format!("{} {status}", program.name())),
        }
    }

    /// Starts an app, with its output going to the log. `fds` become its 3 and up.
    pub fn launch(&mut self, command: &Command, adjust: impl FnOnce(&mut Start), fds: &[BorrowedFd]) -> Result<u32> {
        let (mut start, program) = self.surroundings.resolve(command)?;
        surroundings::add_flags(&command.arguments, &mut start.arguments);
        adjust(&mut start);
        self.run_logged(Purpose::App, command.arguments.clone(), start, &[fds, program.as_slice()].concat())
    }

    /// Starts our own binary in the sandbox.
    pub fn start_own(&mut self, mut arguments: Vec<OsString>, fds: &[BorrowedFd]) -> Result<u32> {
        let own = if self.home.is_none() {
            std::env::current_exe().map_err(Error::cannot("find our own executable"))?
        } else {
            sandbox::Binary::Core.path_inside()
        };
        arguments.insert(0, own.into());
        self.start_display_server(arguments, false, fds)
    }

    pub fn start_display_server(&mut self, arguments: Vec<OsString>, linked: bool, fds: &[BorrowedFd]) -> Result<u32> {
        let display = self.surroundings.wayland_variable();
        let command = Command { arguments, environment: vec![display], ..Command::default() };
        let (start, _) = self.surroundings.resolve(&command)?;
        self.run_logged(Purpose::Display, command.arguments[..1].into(), Start { linked, ..start }, fds)
    }

    fn run_logged(
        &mut self,
        purpose: Purpose,
        arguments: Vec<OsString>,
        start: Start,
        others: &[BorrowedFd],
    ) -> Result<u32> {
        let nothing = File::open("/dev/null").map_err(Error::cannot("open /dev/null"))?;
        let (output, input) = io::pipe().map_err(Error::cannot("make a pipe"))?;
        let id = self.run(purpose, arguments, start, [nothing.as_fd(), input.as_fd(), input.as_fd()], others)?;
        let Some(program) = self.program(id) else { return Ok(id) };
        let (log, name, kept) = (self.runtime.log().clone(), program.name(), program.output.clone());
        on_readable(self.runtime.events(), output, move |mut pipe: &PipeReader| {
            let (mut buffer, Output { is_open, tail }) = ([0; 16_384], &mut *kept.borrow_mut());
            let length = pipe.read(&mut buffer).unwrap_or(0);
            log.output(id, &name, &buffer[..length]);
            tail.extend(&buffer[..length]);
            tail.drain(..tail.len().saturating_sub(TAIL_BYTES));
            *is_open = length > 0;
            *is_open
        })?;
        Ok(id)
    }
}

/// A session that fails to start leaves no home behind.
impl Drop for Apps {
    fn drop(&mut self) {
        let _ = self.end();
    }
}
