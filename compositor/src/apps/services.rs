//! The bus and the accessibility registry. They start with the first program, so an empty session
//! does without them.

use std::{
    env,
    ffi::OsString,
    os::fd::AsFd,
    path::Path,
    rc::Rc,
    time::{Duration, Instant},
};

use agentcomp_protocol::{Command, ErrorKind, Result, bail};

use super::Purpose;
use crate::context::Context;

const START_LIMIT: Duration = Duration::from_secs(20);

/// Where Debian and Fedora, Arch, and older releases put it.
pub const REGISTRIES: [&str; 3] =
    ["/usr/libexec/at-spi2-registryd", "/usr/lib/at-spi2-registryd", "/usr/lib/at-spi2-core/at-spi2-registryd"];

impl Context {
    /// Returns once apps can publish their controls: one that starts before that never does.
    pub async fn start_services(self: &Rc<Self>) -> Result<()> {
        if self.is_desktop() {
            return Ok(());
        }
        if self.apps.borrow().bus_socket.is_some() {
            self.spawn_services()?;
        }
        let failure = || {
            let apps = self.apps.borrow();
            let dead =
                apps.programs.iter().find(|p| p.purpose == Purpose::Service && !p.is_running() && !p.printing)?;
            let (name, output) = (dead.name(), dead.last_output());
            Some(Err(ErrorKind::Sandbox
                .error(format!("{name} {}: {output}\n`stop` the session and start it again", dead.status))))
        };
        let started =
            self.until(Instant::now() + START_LIMIT, || self.access.is_ready().then_some(Ok(())).or_else(failure));
        started.await.unwrap_or_else(|| bail!(Timeout, "the session's bus did not start; see `logs`"))
    }

    fn spawn_services(self: &Rc<Self>) -> Result<()> {
        let on_path = env::split_paths(agentcomp_sandbox::SYSTEM_PATH).map(|folder| folder.join("dbus-daemon"));
        let Some(daemon) = on_path.into_iter().find(|path| path.exists()) else {
            bail!(Failed, "dbus-daemon is not installed; install the `dbus-daemon` package (`dbus` on Arch)");
        };
        let Some(registry) = REGISTRIES.iter().find(|path| Path::new(path).exists()) else {
            bail!(Failed, "the accessibility registry is not installed; install the `at-spi2-core` package");
        };
        let (config, address) = self.apps.borrow().surroundings.bus();
        // Without it, the registry would wait for an X server that waits for the registry.
        let wayland = self.apps.borrow().surroundings.wayland_variable();
        let start = |name: &str, arguments: Vec<OsString>, environment: String, listener| {
            let command =
                Command { arguments, environment: vec![environment.into(), wayland.clone()], ..Command::default() };
            let (start, _) = self.apps.borrow().surroundings.resolve(&command)?;
            self.run_logged(Purpose::Service, vec![name.into()], start, Option::as_slice(&listener))
        };

        // The daemon takes a listening socket as systemd hands one over, which names its own pid.
        let script = "LISTEN_PID=$$ exec \"$0\" --nofork --nopidfile --nosyslog --config-file \"$1\"";
        let arguments = vec!["/bin/sh".into(), "-c".into(), script.into(), daemon.into(), config.into()];
        let listener = self.apps.borrow_mut().bus_socket.take();
        start("dbus-daemon", arguments, "LISTEN_FDS=1".into(), listener.as_ref().map(AsFd::as_fd))?;
        start("at-spi2-registryd", vec![registry.into()], format!("AT_SPI_BUS_ADDRESS={address}"), None)?;
        self.access.serve(Some(address))
    }
}
