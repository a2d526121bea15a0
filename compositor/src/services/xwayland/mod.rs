//! Xwayland's life. It starts when a client connects, and again if it dies.

mod display;

use std::{
    cell::{Cell, RefCell},
    os::{fd::AsFd, unix::net::UnixStream},
    rc::Rc,
    time::{Duration, Instant},
};

use agentcomp_protocol::{Error, Result, bail};
use smithay::reexports::{
    wayland_protocols::xdg::shell::server::xdg_wm_base::XdgWmBase,
    wayland_server::{Client, Resource},
};

pub use self::display::{Display, Options};
use super::apps::Apps;
use crate::{
    runtime::{Runtime, on_readable},
    wayland::{
        Shared,
        peer::Peer,
        xwm::{Bridge, opening},
    },
};

const PROGRAM: &str = "Xwayland";
const START_LIMIT: Duration = Duration::from_secs(20);

pub struct Xwayland {
    runtime: Rc<Runtime>,
    compositor: Shared,
    apps: Rc<RefCell<Apps>>,
    display: Display,
    options: Options,
    /// For each socket, whether the event loop is watching it for a first client.
    watched: Vec<Rc<Cell<bool>>>,
    life: Life,
}

enum Life {
    New,
    Waiting,
    /// With its program and its deadline.
    Starting(u32, Instant),
    Running(u32),
}

pub fn is_installed() -> Result<()> {
    let path = std::env::var_os("PATH").unwrap_or_default();
    if !std::env::split_paths(&path)
        .chain(std::env::split_paths(agentcomp_sandbox::SYSTEM_PATH))
        .any(|folder| folder.join(PROGRAM).exists())
    {
        bail!(
            Failed,
            "X11 apps need Xwayland; install the package xwayland (xorg-xwayland on Arch, xorg-x11-server-Xwayland on Fedora)"
        );
    }
    Ok(())
}

fn knows_flag(flag: &str) -> bool {
    let help = std::process::Command::new(PROGRAM).arg("-help").output();
    help.is_ok_and(|help| String::from_utf8_lossy(&help.stderr).contains(flag))
}

impl Xwayland {
    pub fn new(
        runtime: Rc<Runtime>,
        compositor: Shared,
        apps: Rc<RefCell<Apps>>,
        display: Display,
        options: Options,
    ) -> Self {
        let watched = display.listeners.iter().map(|_| Rc::default()).collect();
        Self { runtime, compositor, apps, watched, display, options, life: Life::New }
    }

    /// Returns when it next has to be called, if nothing else happens.
    pub fn tend(&mut self) -> Option<Instant> {
        self.life = self.advance().unwrap_or_else(|error| {
            self.runtime.warn(&error.message);
            self.compositor.get().x11 = None;
            // Its clients would otherwise wait for ever.
            for listener in &self.display.listeners {
                let _ = rustix::io::ioctl_fionbio(listener, true);
                while rustix::net::accept(listener).is_ok() {}
            }
            self.runtime.waker().ping();
            Life::New
        });
        self.compositor.0.borrow_mut().hear_x11();
        let asking = self.compositor.0.borrow_mut().x11.as_mut().and_then(Bridge::ask_again);
        if let Life::Starting(.., deadline) = self.life { Some(deadline) } else { asking }
    }

    fn advance(&mut self) -> Result<Life> {
        let life = std::mem::replace(&mut self.life, Life::New);
        if let Life::Starting(id, ..) | Life::Running(id) = life
            && let Some(dead) = self.apps.borrow().program(id).filter(|program| program.is_over())
        {
            bail!(
                Failed,
                "{PROGRAM} {}, and its apps lost their windows. Its last output:\n{}",
                dead.status,
                dead.last_output()
            );
        }
        Ok(match life {
            Life::New => {
                for (listener, watched) in
                    self.display.listeners.iter().zip(&self.watched).filter(|(_, watched)| !watched.replace(true))
                {
                    let (fd, watched) =
                        (listener.try_clone().map_err(Error::cannot("watch the X socket"))?, watched.clone());
                    on_readable(self.runtime.events(), fd, move |_| {
                        watched.set(false);
                        false
                    })?;
                }
                Life::Waiting
            }
            Life::Waiting if self.watched.iter().any(|watched| !watched.get()) => self.start_xwayland()?,
            Life::Starting(id, deadline) => match self.connected_xwayland(id) {
                Some((_, socket)) if self.options.rootful => {
                    opening::start_bare(socket).map_err(Error::cannot("start a thread"))?;
                    Life::Running(id)
                }
                Some((client, socket)) => {
                    let bridge = Bridge::start(client, socket, self.runtime.waker(), self.apps.borrow().bus_address());
                    self.compositor.get().x11 = Some(bridge.map_err(Error::cannot("start the X window manager"))?);
                    Life::Running(id)
                }
                None if Instant::now() < deadline => Life::Starting(id, deadline),
                None => {
                    self.apps.borrow().kill(id);
                    bail!(Failed, "{PROGRAM} did not start within {} s; see `logs`", START_LIMIT.as_secs())
                }
            },
            Life::Running(id) => {
                self.compositor.get().x11.take_if(|bridge| bridge.has_ended()).inspect(|_| self.apps.borrow().kill(id));
                Life::Running(id)
            }
            life => life,
        })
    }

    fn start_xwayland(&self) -> Result<Life> {
        let Self { display, options, .. } = self;
        is_installed()?;
        let authority = self.apps.borrow().x11_authority();
        let mut arguments =
            vec![PROGRAM.into(), format!(":{}", display.number).into(), "-auth".into(), authority.into()];
        let mode: &[_] = if options.rootful { &[] } else { &["-rootless"] };
        let listeners = (4..4 + display.listeners.len()).flat_map(|fd| ["-listenfd".into(), fd.to_string()]);
        let flags = ["-shm", "-noreset", "-wm", "3"].iter().chain(mode).map(ToString::to_string).chain(listeners);
        // Since 23.1, a whole screen has the size of this flag, and not that of the output. Before, the flag is an error.
        if options.rootful && knows_flag("-geometry") {
            arguments.extend(["-geometry".into(), self.compositor.get().scene.output().size().to_string().into()]);
        }
        arguments.extend(flags.chain(options.arguments.clone()).map(Into::into));
        let fds: Vec<_> = display.listeners.iter().map(AsFd::as_fd).collect();
        Ok(Life::Starting(
            self.apps.borrow_mut().start_display_server(arguments, true, &fds)?,
            Instant::now() + START_LIMIT,
        ))
    }

    /// Its connection to us and ours to it, once it can be pinged. It makes no window of the shell's, which is how
    /// other apps show that.
    fn connected_xwayland(&self, id: u32) -> Option<(Client, UnixStream)> {
        let (pid, display) = (self.apps.borrow().program(id)?.pid?, self.compositor.get().display.clone());
        let (backend, mut ids, mut objects) = (display.backend_handle(), vec![], vec![]);
        backend.with_all_clients(|id| ids.push(id));
        let is_it = |id: &_| {
            backend.get_client_data(Clone::clone(id)).is_ok_and(|data| {
                data.downcast_ref::<Peer>()
                    .and_then(|peer| peer.process)
                    .is_some_and(|process| process.inner_session == pid)
            })
        };
        backend.with_all_objects_for(ids.into_iter().find(is_it)?, |object| objects.push(object)).ok()?;
        let shell = objects.into_iter().find_map(|object| XdgWmBase::from_id(&display, object).ok())?;
        let client = shell.client()?;
        Peer::of(&client).uses(&shell);
        Peer::of(&client).set_xwayland();
        Some((client, self.apps.borrow_mut().take_link(id)?.into()))
    }
}
