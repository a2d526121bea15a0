//! A session's life: its folder and sockets, the assembly of its parts, and its end.

mod control;
mod event_loop;
mod linger;
mod run;

use std::{
    cell::RefCell,
    fs,
    os::{
        fd::{AsFd, AsRawFd},
        unix::net::{SocketAddr, UnixListener},
    },
    path::{Path, PathBuf},
    rc::Rc,
    time::{Duration, Instant},
};

use agentcomp_journal::audit_log;
use agentcomp_protocol::{Error, Result, Settings, Size, bail, runtime};
use agentcomp_sandbox::{Lease, home};
use calloop::{EventLoop, signals::Signals};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use smithay::reexports::wayland_server::Display;

use self::control::Control;
pub use self::{linger::ABANDONED, run::Finished};
use crate::{
    host::{Attachment, Desktop, Host, HostControl},
    runtime::{
        Heap, Runtime,
        connections::{Connections, Watchdog},
        first_of, on_readable,
    },
    services::{
        apps::{self, Apps, Site},
        controls::Controls,
        handoff::Handoff,
        lifetime::Lifetime,
        recording::Recording,
        xwayland::{self, Xwayland},
    },
    steps::Context,
    wayland::{Compositor, Shared},
};

const DEFAULT_SIZE: Size = Size { width: 1280, height: 800 };

/// In seconds, once no drive is open.
const DESKTOP_LINGER: u32 = 10;

/// How long apps get to quit by themselves when the session has been sent a signal.
const QUITTING: Duration = Duration::from_secs(5);

pub struct Session {
    events: EventLoop<'static, ()>,
    context: Rc<Context>,
    control: Rc<RefCell<Control>>,
    xwayland: Option<Xwayland>,
    folder: Folder,
    heap: Heap,
    foreground: run::Foreground,
    apps: Rc<Connections<Compositor>>,
    /// Until it is served.
    app_socket: Option<UnixListener>,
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
    pub fn start(name: &str, settings: Settings, x11: xwayland::Options) -> Result<Option<Self>> {
        runtime::check_own_name(name)?;
        Self::claim(name, settings, x11, None)
    }

    /// The same for the human's desktop.
    pub fn of_host(host: Host) -> Result<Option<Self>> {
        let settings = Settings { no_sandbox: true, linger: Some(DESKTOP_LINGER), ..Settings::default() };
        let session = Self::claim(runtime::DESKTOP, settings, Default::default(), Some(host))?;
        Ok(session.map(|session| Self { app_socket: None, ..session }))
    }

    fn claim(name: &str, mut settings: Settings, x11: xwayland::Options, host: Option<Host>) -> Result<Option<Self>> {
        let size = settings.size.get_or_insert(DEFAULT_SIZE).checked()?;
        let scale = *settings.scale.get_or_insert(1.0);
        if !(1.0..=4.0).contains(&scale) || (scale * 120.0 - (scale * 120.0).round()).abs() > 1e-6 {
            bail!(Usage, "the scale {scale} cannot be used; give one from 1 to 4 in steps of 0.05, such as 1.5");
        }
        let path = runtime::session_folder(name)?;
        let Some(folder) = Lease::claim(&path).map_err(Error::cannot(format_args!("make {}", path.display())))? else {
            return Ok(None);
        };
        Self::assemble(name, settings, (x11, host), (size, scale), Folder(folder)).map(Some)
    }

    fn assemble(
        name: &str,
        settings: Settings,
        (options, host): (xwayland::Options, Option<Host>),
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
            (true, true) => Some(xwayland::Display::claim(&options)?),
            (true, false) => Some(xwayland::Display::confined(listen(&folder.0, apps::X11_SOCKET)?)?),
        };
        let alias = PathBuf::from(format!("/proc/{}/fd/{}", std::process::id(), folder.0.as_fd().as_raw_fd()));
        let fits = SocketAddr::from_pathname(folder.0.path().join(apps::WAYLAND_SOCKET)).is_ok();
        let site = Site {
            short_folder: if fits { folder.0.path() } else { &alias },
            session: name,
            settings: &settings,
            folder: folder.0.path(),
            x11: x11_display.as_ref().map(xwayland::Display::for_apps),
            only_x11: options.rootful,
        };
        let events = EventLoop::<()>::try_new().map_err(Error::cannot("start the event loop"))?;
        let runtime = Rc::new(Runtime::new(events.handle(), settings.run)?);
        let mut apps = Apps::start(runtime.clone(), &site, bus_socket)?;
        // After bubblewrap, which must not inherit the blocked signals, and before any thread, which must.
        let caught = run::PASSED_SIGNALS.into_iter().filter(|&signal| !settings.run || !run::is_ignored(signal));
        let signals = Signals::new(&Vec::from_iter(caught)).map_err(Error::cannot("catch signals"))?;
        let (mut compositor, server) = Compositor::new(size, scale, settings.layer_shell)?;
        compositor.scene.keeps_sizes = settings.run;
        // The keymap compiles while bubblewrap sets up, or else while the command starts.
        if !settings.run || !settings.no_sandbox {
            compositor.devices.keyboard()?;
        }
        let reports = apps.wait_ready()?;
        // Every buffer pool of every app is an fd of ours. The apps keep the usual limit.
        let most = getrlimit(Resource::Nofile).maximum;
        let _ = setrlimit(Resource::Nofile, Rlimit { current: most, maximum: most });

        let (compositor, apps) = (Shared(Rc::new(compositor.into())), Rc::new(RefCell::new(apps)));
        let (handoff, lifetime) =
            (Rc::new(RefCell::new(Handoff::new(runtime.clone(), settings.run)?)), Rc::<Lifetime>::default());
        let own_bus = || SocketAddr::from_pathname(runtime::socket_path(folder.0.as_fd(), apps::BUS_SOCKET));
        let (bus, browser) =
            (if host.is_some() { agentcomp_a11y::host_bus() } else { own_bus() }, Rc::<RefCell<_>>::default());
        let controls = Rc::new(Controls::new(runtime.clone(), compositor.clone(), apps.clone(), browser.clone(), bus));
        let desktop = match host {
            Some(host) => {
                // Without a bus there are still pixels, and `ui` says what is missing.
                let _ = controls.bus().serve(None, runtime.waker());
                Desktop::Humans(HostControl::start(
                    host,
                    runtime.clone(),
                    compositor.clone(),
                    handoff.clone(),
                    lifetime.clone(),
                )?)
            }
            None => Desktop::Own,
        };
        let xwayland = x11_display
            .map(|display| Xwayland::new(runtime.clone(), compositor.clone(), apps.clone(), display, options));
        let watched = (handoff.clone(), controls.clone(), lifetime.clone());
        let context = Rc::new(Context {
            name: name.into(),
            recording: Recording::start((name, &settings), (runtime.clone(), compositor.clone()), watched)?,
            window: Rc::new(Attachment::new(runtime.clone(), compositor.clone(), handoff.clone())),
            notes: agentcomp_journal::Waiting::of(name),
            terminals: Default::default(),
            queue: Default::default(),
            pages: Default::default(),
            viewers: Default::default(),
            settings,
            runtime,
            compositor,
            desktop,
            apps: apps.clone(),
            browser,
            controls,
            handoff,
            lifetime,
        });
        let display = Display::<Control>::new().map_err(Error::cannot("start the control display"))?;
        let control = Rc::new(RefCell::new(Control::new(context.clone(), display.handle())));

        let (handle, log, foreground) = (events.handle(), context.runtime.log().clone(), run::Foreground::default());
        let (shared, command) = (context.clone(), foreground.clone());
        let on_signal = move |event, _: &mut (), _: &mut ()| run::take_signal(&shared, command.get(), &event);
        handle.insert_source(signals, on_signal).map_err(Error::cannot("catch signals"))?;
        on_readable(&handle, reports, move |_| apps.borrow_mut().take_reports())?;
        let watchdog = Rc::new(Watchdog::start().map_err(Error::cannot("start a thread"))?);
        let apps = Connections::new(server, context.compositor.0.clone(), watchdog.clone(), log.clone());
        Connections::new(display, control.clone(), watchdog, log.clone()).serve(control_socket, &handle)?;
        std::panic::set_hook(Box::new(move |panic| log.note(&format!("a bug in agentcomp: {panic}"))));
        Ok(Self { events, context, control, xwayland, folder, heap, foreground, apps, app_socket: Some(app_socket) })
    }

    /// The file with the cookie of an unconfined session's X display.
    pub fn x11_authority(&self) -> PathBuf {
        self.context.apps.borrow().x11_authority()
    }

    /// Serves until the session is stopped.
    pub fn run(mut self) -> Result<()> {
        let (context, control, log) = (self.context.clone(), self.control.clone(), self.context.runtime.log().clone());
        self.app_socket.take().map_or(Ok(()), |socket| self.apps.serve(socket, context.runtime.events()))?;
        audit_log::begin(&context.name, move |complaint| log.note(complaint));
        audit_log::add("agentcomp", "start", &context.settings.confinement().join(" "));
        let served = self.serve(async {
            let reason = linger::live(&context, &control).await;
            if context.lifetime.is_signalled() && context.desktop.ways().runs_programs {
                // Nobody is left to answer a question.
                let limit = Instant::now() + QUITTING;
                first_of(async { drop(context.quit().run(limit).await) }, context.runtime.rest_until(limit)).await;
            }
            reason
        });
        audit_log::add("agentcomp", "end", served.as_deref().unwrap_or_else(|error| &error.message));
        audit_log::finish();
        self.end().and(served).map(drop)
    }

    /// Leaves nothing behind but documents, and returns where those are.
    fn end(self) -> Result<Option<String>> {
        let context = &self.context;
        self.control.borrow_mut().interrupt();
        context.recording.finish();
        context.window.detach();
        context.desktop.host().inspect(|host| host.give_back());
        context.handoff.borrow_mut().leave();
        let kept = context.apps.borrow_mut().end().map(|kept| kept.map(|path| path.to_string_lossy().into()));
        drop((self.xwayland, self.folder));
        self.control.borrow_mut().farewell(&kept);
        kept
    }
}

/// Clears away what sessions that were killed have left, and keeps their documents.
/// Returns the names of those sessions.
pub fn reap() -> Result<Vec<String>> {
    let mut names = runtime::session_names()?;
    let root = runtime::folder()?;
    names.retain(|name| Lease::abandoned(&root.join(name)).is_some_and(|dead| fs::remove_dir_all(dead.path()).is_ok()));
    names.iter().for_each(|name| audit_log::add_for(name, "agentcomp", "crash", "crashed or was killed"));
    agentcomp_sandbox::cgroup::remove_abandoned();
    home::rescue()?;
    Ok(names)
}

fn listen(folder: &Lease, name: &str) -> Result<UnixListener> {
    let path = runtime::socket_path(folder.as_fd(), name);
    let _ = fs::remove_file(&path);
    UnixListener::bind(path).map_err(Error::cannot(format_args!("listen in {}", Path::display(folder.path()))))
}
