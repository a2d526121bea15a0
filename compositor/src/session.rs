//! A session's life: its folder and sockets, its event loop, and its end.

use std::{
    cell::{Cell, RefCell},
    fs, io,
    os::{
        fd::{AsFd, AsRawFd},
        unix::net::{SocketAddr, UnixListener},
    },
    path::{Path, PathBuf},
    rc::Rc,
    task::{Poll, Waker},
    time::Instant,
};

use agentcomp_protocol::{Error, Result, Settings, Size, bail, runtime};
use agentcomp_sandbox::{Lease, home};
use calloop::{
    EventLoop, Interest, LoopHandle, Mode, PostAction, RegistrationToken, generic::Generic, ping::make_ping,
    signals::Signals,
};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use smithay::reexports::wayland_server::Display;

use crate::{
    Desktop,
    access::{self, Access},
    apps::{self, Apps, Site},
    audit,
    borrow::Lender,
    connections::{Connections, Watchdog},
    context::{Context, first_of},
    control::Control,
    handoff::{Handoff, Note},
    heap::Heap,
    record::Recorder,
    run,
    steps::{FOREVER, PATIENCE, Queue},
    terminal::Terminal,
    x11,
};

const DEFAULT_SIZE: Size = Size { width: 1280, height: 800 };

/// How the audit log's entry begins for a session that nobody had used for too long.
pub const ABANDONED: &str = "abandoned";

/// In seconds, once no drive is open.
const DESKTOP_LINGER: u32 = 10;

/// How long apps get to quit by themselves when the session has been sent a signal.
const QUITTING: std::time::Duration = std::time::Duration::from_secs(5);

pub struct Session {
    events: EventLoop<'static, ()>,
    pub(crate) context: Rc<Context>,
    control: Rc<RefCell<Control>>,
    folder: Folder,
    heap: Heap,
    pub(crate) foreground: run::Foreground,
    pub(crate) apps: Rc<Connections<Desktop>>,
    /// Until it is served.
    pub(crate) app_socket: Option<UnixListener>,
}

/// The session's folder in the runtime folder. It goes before its name is free again.
struct Folder(Lease);

impl Drop for Folder {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(self.0.path());
    }
}

impl Session {
    /// Takes the name and starts the sandbox. `None` means that a session has this name already.
    ///
    /// Call it on the main thread, before any other thread exists.
    pub fn start(name: &str, settings: Settings, x11: x11::Options) -> Result<Option<Self>> {
        runtime::check_own_name(name)?;
        Self::claim(name, settings, x11)
    }

    /// The same for the human's desktop, which is on this display.
    pub fn borrow(display: &Path, lender: std::sync::Arc<dyn Lender>, pause_on_touch: bool) -> Result<Option<Self>> {
        let settings = Settings { no_sandbox: true, linger: Some(DESKTOP_LINGER), ..Settings::default() };
        let Some(mut session) = Self::claim(runtime::DESKTOP, settings, Default::default())? else { return Ok(None) };
        session.app_socket = None;
        match session.context.borrow(display, lender, pause_on_touch) {
            Ok(()) => Ok(Some(session)),
            Err(error) => session.end().and(Err(error)),
        }
    }

    fn claim(name: &str, mut settings: Settings, x11: x11::Options) -> Result<Option<Self>> {
        let size = settings.size.get_or_insert(DEFAULT_SIZE).checked()?;
        let scale = *settings.scale.get_or_insert(1.0);
        if !(1.0..=4.0).contains(&scale) || (scale * 120.0 - (scale * 120.0).round()).abs() > 1e-6 {
            bail!(Usage, "the scale {scale} cannot be used; give one from 1 to 4 in steps of 0.05, such as 1.5");
        }
        let path = runtime::session_folder(name)?;
        let Some(folder) = Lease::claim(&path).map_err(Error::cannot(format_args!("make {}", path.display())))? else {
            return Ok(None);
        };
        Self::assemble(name, settings, x11, (size, scale), Folder(folder)).map(Some)
    }

    fn assemble(
        name: &str,
        settings: Settings,
        options: x11::Options,
        (size, scale): (Size, f64),
        folder: Folder,
    ) -> Result<Self> {
        let heap = Heap::new();
        runtime::note_shares(folder.0.path(), &settings.share)?;
        let app_socket = listen(&folder.0, apps::WAYLAND_SOCKET)?;
        let bus_socket = listen(&folder.0, apps::BUS_SOCKET)?;
        let control_socket = listen(&folder.0, runtime::CONTROL_SOCKET)?;
        let x11_display = match (settings.x11, settings.no_sandbox) {
            (false, _) => None,
            (true, true) => Some(x11::Display::claim(&options)?),
            (true, false) => Some(x11::Display::confined(listen(&folder.0, apps::X11_SOCKET)?)?),
        };
        let alias = PathBuf::from(format!("/proc/{}/fd/{}", std::process::id(), folder.0.as_fd().as_raw_fd()));
        let fits = SocketAddr::from_pathname(folder.0.path().join(apps::WAYLAND_SOCKET)).is_ok();
        let site = Site {
            short_folder: if fits { folder.0.path() } else { &alias },
            session: name,
            settings: &settings,
            folder: folder.0.path(),
            x11: x11_display.as_ref(),
            only_x11: options.rootful,
        };
        let mut apps = Apps::start(&site, bus_socket)?;
        // After bubblewrap, which must not inherit the blocked signals, and before any thread, which must.
        let signals = Signals::new(
            &run::PASSED_SIGNALS
                .into_iter()
                .filter(|&signal| !settings.run || !run::is_ignored(signal))
                .collect::<Vec<_>>(),
        )
        .map_err(Error::cannot("catch signals"))?;
        let (mut desktop, server) = Desktop::new(size, scale, settings.layer_shell)?;
        desktop.scene.keeps_sizes = settings.run;
        // The keymap compiles while bubblewrap sets up, or else while the command starts.
        if !settings.run || !settings.no_sandbox {
            desktop.devices.keyboard()?;
        }
        let reports = apps.wait_ready()?;
        // Every buffer pool of every app is an fd of ours. The apps keep the usual limit.
        let most = getrlimit(Resource::Nofile).maximum;
        let _ = setrlimit(Resource::Nofile, Rlimit { current: most, maximum: most });

        let events = EventLoop::<()>::try_new().map_err(Error::cannot("start the event loop"))?;
        let handle = events.handle();
        let (waker, wakings) = make_ping().map_err(Error::cannot("start the event loop"))?;
        let bus = match name {
            runtime::DESKTOP => access::host_bus(),
            _ => SocketAddr::from_pathname(runtime::socket_path(folder.0.as_fd(), apps::BUS_SOCKET)),
        };
        let context = Rc::new(Context {
            name: name.into(),
            x11: RefCell::new(x11_display.map(|display| x11::Server::new(display, options))),
            recorder: RefCell::new(Recorder::start(name, &settings, waker.clone(), apps.log())?),
            handoff: RefCell::new(Handoff::new(settings.run)?),
            settings,
            desktop: Rc::new(RefCell::new(desktop)),
            apps: RefCell::new(apps),
            access: Access::new(bus, waker.clone()),
            queue: Queue::default(),
            terminals: RefCell::default(),
            browser: RefCell::default(),
            borrowed: RefCell::default(),
            window: RefCell::default(),
            viewers: RefCell::default(),
            notes: agentcomp_journal::Waiting::of(name),
            has_users: Cell::new(false),
            events: handle.clone(),
            waker,
            alarm: Cell::new(None),
            quitting: Cell::default(),
            question: RefCell::default(),
            stopping: Cell::new(false),
            signalled: Cell::new(false),
        });
        let display = Display::<Control>::new().map_err(Error::cannot("start the control display"))?;
        let control = Rc::new(RefCell::new(Control::new(context.clone(), display.handle())));

        let (shared, foreground) = (context.clone(), run::Foreground::default());
        let command = foreground.clone();
        handle
            .insert_source(signals, move |event, (), ()| match command.get() {
                Some(id) => shared.pass_signal(id, &event),
                None => [&shared.stopping, &shared.signalled].iter().for_each(|flag| flag.set(true)),
            })
            .map_err(Error::cannot("catch signals"))?;
        handle.insert_source(wakings, |(), (), ()| {}).map_err(Error::cannot("start the event loop"))?;
        let shared = context.clone();
        on_readable(&handle, reports, move |_| shared.apps.borrow_mut().take_reports())?;
        let (watchdog, log) =
            (Rc::new(Watchdog::start().map_err(Error::cannot("start a thread"))?), context.apps.borrow().log().clone());
        let apps = Connections::new(server, context.desktop.clone(), watchdog.clone(), log.clone());
        Connections::new(display, control.clone(), watchdog, log.clone()).serve(control_socket, &handle)?;
        std::panic::set_hook(Box::new(move |panic| log.note(&format!("a bug in agentcomp: {panic}"))));
        Ok(Self { events, context, control, folder, heap, foreground, apps, app_socket: Some(app_socket) })
    }

    /// The file with the cookie of an unconfined session's X display.
    pub fn x11_authority(&self) -> std::path::PathBuf {
        self.context.apps.borrow().x11_authority()
    }

    /// Runs the event loop until the work is done.
    pub(crate) fn serve<T>(&mut self, work: impl Future<Output = T>) -> Result<T> {
        let (context, mut work, mut wake_at) = (&self.context, std::pin::pin!(work), Some(Instant::now()));
        loop {
            let timeout = wake_at.map(|at| at.saturating_duration_since(Instant::now()));
            self.events.dispatch(timeout, &mut ()).map_err(Error::cannot("run the event loop"))?;
            self.apps.catch_up(&context.events);
            let x11_due = context.tend_x11();
            context.terminals.borrow_mut().retain_mut(Terminal::listen);
            context.hear_human();
            context.hear_browser();
            context.tend_desktop();
            let has_worked = self.control.borrow_mut().advance();
            if let Poll::Ready(result) = work.as_mut().poll(&mut std::task::Context::from_waker(Waker::noop())) {
                return Ok(result);
            }
            let due = [
                x11_due,
                context.tend_desktop(),
                context.flush_browser(),
                context.show_human(),
                context.record(),
                context.alarm.take(),
                self.heap.tend(has_worked),
            ];
            let mut desktop = context.desktop.borrow_mut();
            desktop.clipboard.serve(&context.events);
            let frame_due = desktop.refresh();
            let ahead_due = context.queue.is_empty().then(|| desktop.encode_ahead()).flatten();
            // A test under `run` takes no steps, and its round trips must not wait for the clock.
            let is_unwatched =
                !context.settings.run && self.control.borrow().is_idle() && context.window.borrow().is_none();
            let (animated, tick_due) = desktop.frames.steady().filter(|_| is_unwatched).unzip();
            let defers = self.apps.defer(animated.unwrap_or_default(), &context.events);
            wake_at = due.into_iter().chain([frame_due, ahead_due, tick_due.filter(|_| defers)]).flatten().min();
        }
    }

    /// Serves until the session is stopped.
    pub fn run(mut self) -> Result<()> {
        let context = self.context.clone();
        self.app_socket.take().map_or(Ok(()), |socket| self.apps.serve(socket, &context.events))?;
        audit::begin(&context.name, context.apps.borrow().log().clone());
        audit::add("agentcomp", "start", &context.settings.confinement().join(" "));
        let served = self.serve(async {
            let reason = live(&context).await;
            if context.signalled.get() && !context.is_desktop() {
                // Nobody is left to answer a question.
                let limit = Instant::now() + QUITTING;
                first_of(async { drop(context.quit_apps(limit).await) }, context.rest_until(limit)).await;
            }
            reason
        });
        audit::add("agentcomp", "end", served.as_deref().unwrap_or_else(|error| &error.message));
        audit::finish();
        self.end().and(served).map(drop)
    }

    /// Leaves nothing behind but documents, and returns where those are.
    pub(crate) fn end(self) -> Result<Option<String>> {
        let context = &self.context;
        self.control.borrow_mut().interrupt();
        context.finish_recording();
        context.detach();
        context.return_desktop();
        context.handoff.borrow_mut().post(Note::default());
        let kept = context.apps.borrow_mut().end().map(|kept| kept.map(|path| path.to_string_lossy().into()));
        drop((context.x11.take(), self.folder));
        self.control.borrow_mut().farewell(&kept);
        kept
    }
}

/// Returns why the session has to end.
async fn live(context: &Context) -> String {
    let is_used = || {
        context.has_users.get()
            || context.window.borrow().is_some()
            || (context.is_desktop() && context.handoff.borrow().has_drive())
    };
    loop {
        context
            .holds(Instant::now() + FOREVER, || {
                context.stopping.get() || (context.settings.linger.is_some() && !is_used())
            })
            .await;
        let seconds = context.settings.linger.unwrap_or(0);
        let is_wanted = context
            .holds(Instant::now() + std::time::Duration::from_secs(seconds.into()), || {
                context.stopping.get() || is_used()
            })
            .await;
        let abandoned = format!("{ABANDONED} for {seconds} s");
        match (context.stopping.get(), is_wanted) {
            (true, _) => return "stopped".into(),
            (_, false) if context.is_empty() && !context.is_desktop() => return abandoned,
            (_, false) if context.handoff.borrow_mut().check_latch() => {}
            (_, false) if context.is_desktop() => return abandoned,
            (_, false) => {
                let is_wanted = || context.stopping.get() || is_used() || context.handoff.borrow_mut().check_latch();
                let interrupted = async {
                    context.holds(Instant::now() + FOREVER, is_wanted).await;
                    None
                };
                match first_of(interrupted, async { Some(context.quit_apps(Instant::now() + PATIENCE).await) }).await {
                    Some(Ok(())) => return abandoned,
                    Some(Err(question)) => {
                        audit::add("agentcomp", "question", "an app's question kept the session from ending");
                        context.question.replace(Some(question.window.title));
                        context.holds(Instant::now() + FOREVER, || context.stopping.get() || is_used()).await;
                    }
                    None => {}
                }
            }
            _ => {}
        }
    }
}

/// Clears away what sessions that were killed have left, and keeps their documents.
/// Returns the names of those sessions.
pub fn reap() -> Result<Vec<String>> {
    let mut names = runtime::session_names()?;
    let root = runtime::folder()?;
    names.retain(|name| Lease::abandoned(&root.join(name)).is_some_and(|dead| fs::remove_dir_all(dead.path()).is_ok()));
    names.iter().for_each(|name| audit::add_for(name, "agentcomp", "crash", "crashed or was killed"));
    agentcomp_sandbox::cgroup::remove_abandoned();
    home::rescue().map_err(apps::sandbox_error)?;
    Ok(names)
}

fn listen(folder: &Lease, name: &str) -> Result<UnixListener> {
    let path = runtime::socket_path(folder.as_fd(), name);
    let _ = fs::remove_file(&path);
    UnixListener::bind(path).map_err(Error::cannot(format_args!("listen in {}", Path::display(folder.path()))))
}

/// Calls `serve` whenever there is something to read, for as long as it returns true.
pub fn on_readable<F: AsFd + 'static>(
    events: &LoopHandle<'static, ()>,
    fd: F,
    mut serve: impl FnMut(&F) -> bool + 'static,
) -> Result<RegistrationToken> {
    let callback = move |_, fd: &mut calloop::generic::NoIoDrop<F>, _: &mut ()| {
        io::Result::Ok(if serve(fd) { PostAction::Continue } else { PostAction::Remove })
    };
    events.insert_source(Generic::new(fd, Interest::READ, Mode::Level), callback).map_err(Error::cannot("watch an fd"))
}
