//! The bus and the accessibility registry. They start with the first program, so an empty session
//! does without them.

use std::{env, ffi::OsString, os::fd::AsFd, path::Path};

use agentcomp_protocol::{Command, Error, ErrorKind, Result, bail};

use super::{Apps, Purpose};

/// Where Debian and Fedora, Arch, and older releases put it.
pub const REGISTRIES: [&str; 3] =
    ["/usr/libexec/at-spi2-registryd", "/usr/lib/at-spi2-registryd", "/usr/lib/at-spi2-core/at-spi2-registryd"];

impl Apps {
    /// Why the bus or the registry has ended, if one has.
    pub fn bus_failure(&self) -> Option<Error> {
        let dead = self.programs.iter().find(|program| program.purpose == Purpose::Service && program.is_over())?;
        let (name, output) = (dead.name(), dead.last_output());
        Some(
            ErrorKind::Sandbox
                .error(format!("{name} {}: {output}\n`stop` the session and start it again", dead.status)),
        )
    }

    /// Returns the bus's address, unless it has been started before.
    pub fn start_bus(&mut self) -> Result<Option<String>> {
        if self.bus_socket.is_none() {
            return Ok(None);
        }
        let on_path = env::split_paths(agentcomp_sandbox::SYSTEM_PATH).map(|folder| folder.join("dbus-daemon"));
        let Some(daemon) = on_path.into_iter().find(|path| path.exists()) else {
            bail!(Failed, "dbus-daemon is not installed; install the `dbus-daemon` package (`dbus` on Arch)");
        };
        let Some(registry) = REGISTRIES.iter().find(|path| Path::new(path).exists()) else {
            bail!(Failed, "the accessibility registry is not installed; install the `at-spi2-core` package");
        };
        let (config, address) = self.surroundings.bus();
        // Without it, the registry would wait for an X server that waits for the registry.
        let wayland = self.surroundings.wayland_variable();
        let listener = self.bus_socket.take();
        let mut start = |name: &str, arguments: Vec<OsString>, environment: String, listener| {
            let command =
                Command { arguments, environment: vec![environment.into(), wayland.clone()], ..Command::default() };
            let (start, _) = self.surroundings.resolve(&command)?;
            self.run_logged(Purpose::Service, vec![name.into()], start, Option::as_slice(&listener))
        };

        // The daemon takes a listening socket as systemd hands one over, which names its own pid.
        let script = "LISTEN_PID=$$ exec \"$0\" --nofork --nopidfile --nosyslog --config-file \"$1\"";
        let arguments = vec!["/bin/sh".into(), "-c".into(), script.into(), daemon.into(), config.into()];
        start("dbus-daemon", arguments, "LISTEN_FDS=1".into(), listener.as_ref().map(AsFd::as_fd))?;
        start("at-spi2-registryd", vec![registry.into()], format!("AT_SPI_BUS_ADDRESS={address}"), None)?;
        Ok(Some(address))
    }
}
