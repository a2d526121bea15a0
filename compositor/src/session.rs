//! A session's life: its folder and sockets, its event loop, and its end.

use std::{
    cell::{Cell, RefCell},
    fs, io,
    os::{fd::AsFd, unix::net::UnixListener},
    path::Path,
    rc::Rc,
    time::Instant,
};

use agentcomp_protocol::{Error, Result, Settings, Size, bail, runtime};
use agentcomp_sandbox::{Lease, home};
use calloop::{
    EventLoop, Interest, LoopHandle, Mode, PostAction,
    generic::Generic,
    ping::make_ping,
    signals::{Signal, Signals},
};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use smithay::reexports::wayland_server::Display;

use crate::{
    Desktop,
    access::Access,
    apps::{self, Apps},
    connections::{Connections, Watchdog},
    context::Context,
    control::Control,
    handoff::{Handoff, Note},
    steps::Queue,
};

const DEFAULT_SIZE: Size = Size { width: 1280, height: 800 };

/// How long apps that have a profile get to quit by themselves.
const QUITTING: std::time::Duration = std::time::Duration::from_secs(5);

pub struct Session {
    events: EventLoop<'static, ()>,
    context: Rc<Context>,
    control: Rc<RefCell<Control>>,
    folder: Folder,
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
    pub fn start(name: &str, mut settings: Settings) -> Result<Option<Self>> {
        let size = settings.size.get_or_insert(DEFAULT_SIZE).checked()?;
        let scale = *settings.scale.get_or_insert(1.0);
        if !(1.0..=4.0).contains(&scale) || (scale * 120.0 - (scale * 120.0).round()).abs() > 1e-6 {
            bail!(Usage, "the scale {scale} cannot be used; give one from 1 to 4 in steps of 0.05, such as 1.5");
        }
        let path = runtime::session_folder(name)?;
        let Some(folder) = Lease::claim(&path).map_err(Error::cannot(format_args!("make {}", path.display())))? else {
            return Ok(None);
        };
        Self::assemble(name, settings, size, scale, Folder(folder)).map(Some)
    }

    fn assemble(name: &str, settings: Settings, size: Size, scale: f64, folder: Folder) -> Result<Self> {
        runtime::note_shares(folder.0.path(), &settings.share)?;
        let app_socket = listen(&folder.0, apps::WAYLAND_SOCKET)?;
        let bus_socket = listen(&folder.0, apps::BUS_SOCKET)?;
        let control_socket = listen(&folder.0, runtime::CONTROL_SOCKET)?;
        // Bubblewrap sets up while the keymap compiles.
        let mut apps = Apps::start(name, &settings, folder.0.path(), bus_socket)?;
        // After bubblewrap, which must not inherit the blocked signals, and before any thread, which must.
        let signals =
            Signals::new(&[Signal::SIGTERM, Signal::SIGINT, Signal::SIGHUP]).map_err(Error::cannot("catch signals"))?;
        let (desktop, server) = Desktop::new(size, scale, settings.layer_shell)?;
        let reports = apps.wait_ready()?;
        // Every buffer pool of every app is an fd of ours. The apps keep the usual limit.
        let most = getrlimit(Resource::Nofile).maximum;
        let _ = setrlimit(Resource::Nofile, Rlimit { current: most, maximum: most });

        let events = EventLoop::<()>::try_new().map_err(Error::cannot("start the event loop"))?;
        let handle = events.handle();
        let (waker, wakings) = make_ping().map_err(Error::cannot("start the event loop"))?;
        let context = Rc::new(Context {
            name: name.into(),
            settings,
            desktop: Rc::new(RefCell::new(desktop)),
            apps: RefCell::new(apps),
            access: Access::new(runtime::socket_path(folder.0.as_fd(), apps::BUS_SOCKET), waker.clone()),
            queue: Queue::default(),
            handoff: RefCell::new(Handoff::new()?),
            window: RefCell::default(),
            events: handle.clone(),
            waker,
            alarm: Cell::new(None),
            stopping: Cell::new(false),
        });
        let display = Display::<Control>::new().map_err(Error::cannot("start the control display"))?;
        let control = Rc::new(RefCell::new(Control::new(context.clone(), display.handle())));

        let shared = context.clone();
        handle
            .insert_source(signals, move |_, (), ()| shared.stopping.set(true))
            .map_err(Error::cannot("catch signals"))?;
        handle.insert_source(wakings, |(), (), ()| {}).map_err(Error::cannot("start the event loop"))?;
        let shared = context.clone();
        on_readable(&handle, reports, move |_| shared.apps.borrow_mut().take_reports())?;
        let (watchdog, log) =
            (Rc::new(Watchdog::start().map_err(Error::cannot("start a thread"))?), context.apps.borrow().log().clone());
        Connections::serve(&handle, app_socket, (server, context.desktop.clone()), watchdog.clone(), log.clone())?;
        Connections::serve(&handle, control_socket, (display, control.clone()), watchdog, log.clone())?;
        std::panic::set_hook(Box::new(move |panic| log.note(&format!("a bug in agentcomp: {panic}"))));
        Ok(Self { events, context, control, folder })
    }

    fn serve(&mut self, deadline: Option<Instant>, is_done: impl Fn() -> bool) -> calloop::Result<()> {
        let mut wake_at = Some(Instant::now());
        while !is_done() && deadline.is_none_or(|deadline| Instant::now() < deadline) {
            self.events.dispatch(wake_at.map(|at| at.saturating_duration_since(Instant::now())), &mut ())?;
            self.context.hear_human();
            self.control.borrow_mut().advance();
            let shown_until = self.context.show_human();
            let mut desktop = self.context.desktop.borrow_mut();
            desktop.clipboard.serve(&self.context.events);
            wake_at =
                desktop.refresh().into_iter().chain(self.context.alarm.take()).chain(shown_until).chain(deadline).min();
        }
        Ok(())
    }

    /// Chromium only saves its newest cookies when its windows are closed, and not on SIGTERM.
    fn let_apps_quit(&mut self) -> calloop::Result<()> {
        let context = self.context.clone();
        let windows = || context.desktop.borrow().scene.windows().count();
        let count = windows();
        if context.settings.profile.is_none() || count == 0 {
            return Ok(());
        }
        context.desktop.borrow().scene.windows().for_each(|(_, window)| window.close());
        // A new window is a question, which nobody will answer.
        let is_done = || windows() > count || !context.apps.borrow().apps().any(|app| app.is_running());
        self.serve(Some(Instant::now() + QUITTING), is_done)
    }

    /// Serves until the session is stopped, and leaves nothing behind but documents.
    pub fn run(mut self) -> Result<()> {
        let context = self.context.clone();
        let served = self.serve(None, || context.stopping.get()).and_then(|()| self.let_apps_quit());
        self.control.borrow_mut().interrupt();
        context.detach();
        context.handoff.borrow_mut().post(Note::default());
        let kept = context.apps.borrow_mut().end();
        drop(self.folder);
        self.control.borrow_mut().farewell(&kept.map(|kept| kept.map(|path| path.to_string_lossy().into())));
        served.map_err(Error::cannot("run the event loop"))
    }
}

/// Clears away what sessions that were killed have left, and keeps their documents.
/// Returns the names of those sessions.
pub fn reap() -> Result<Vec<String>> {
    let mut names = runtime::session_names()?;
    let root = runtime::folder()?;
    names.retain(|name| Lease::abandoned(&root.join(name)).is_some_and(|dead| fs::remove_dir_all(dead.path()).is_ok()));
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
) -> Result<()> {
    let callback = move |_, fd: &mut calloop::generic::NoIoDrop<F>, _: &mut ()| {
        io::Result::Ok(if serve(fd) { PostAction::Continue } else { PostAction::Remove })
    };
    events
        .insert_source(Generic::new(fd, Interest::READ, Mode::Level), callback)
        .map(drop)
        .map_err(Error::cannot("watch an fd"))
}
