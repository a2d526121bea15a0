//! The display servers that we are compared with.

use std::{fs, os::unix::net::UnixStream, process::Command, time::Instant};

use agentcomp_tests::{DEADLINE, Desk, Events, Outcome, processes::Started, virtual_pointer::VirtualPointer};

pub struct Peer<'a> {
    desk: &'a Desk,
    environment: Vec<(&'static str, String)>,
    apps: Vec<Started>,
    /// Headless sway's seat has no pointer until there is such a device.
    _pointer: Option<VirtualPointer>,
    pub server: Started,
}

/// Polls, since none of the peers has an event for these things.
pub fn poll<T>(what: &str, mut attempt: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + DEADLINE;
    std::iter::repeat_with(&mut attempt)
        .take_while(|_| Instant::now() < deadline)
        .flatten()
        .next()
        .unwrap_or_else(|| panic!("no {what}"))
}

impl<'a> Peer<'a> {
    pub fn xvfb(desk: &'a Desk) -> Self {
        let number = desk.write("work/display", "");
        let script = format!("exec Xvfb -screen 0 1920x1080x24 -nolisten tcp -noreset -displayfd 3 3>{number}");
        let server = Started::new(desk.program("sh").args(["-c", &script]));
        let display = poll("X display", || Some(format!(":{}", fs::read_to_string(&number).ok()?.strip_suffix('\n')?)));
        Self {
            desk,
            environment: vec![("DISPLAY", display), ("GSK_RENDERER", "cairo".into())],
            apps: vec![],
            _pointer: None,
            server,
        }
    }

    pub fn sway(desk: &'a Desk) -> Self {
        let config = desk.write(
            "work/sway",
            "output HEADLESS-1 mode 1920x1080\ndefault_border none\nxwayland disable\nswaybg_command -\n",
        );
        let (socket, control) = (desk.at("run/wayland-1"), desk.at("run/sway"));
        let mut command = desk.offline("sway");
        command.args(["-c", &config]).envs([
            ("WLR_BACKENDS", "headless"),
            ("WLR_RENDERER", "pixman"),
            ("SWAYSOCK", &control),
        ]);
        let server = Started::new(&mut command);
        let pointer = VirtualPointer::new(poll("sway", || UnixStream::connect(&socket).ok()));
        let environment =
            vec![("WAYLAND_DISPLAY", socket), ("SWAYSOCK", control), ("QT_QPA_PLATFORM", "wayland".into())];
        Self { desk, environment, apps: vec![], _pointer: Some(pointer), server }
    }

    pub fn weston(desk: &'a Desk) -> Self {
        let flags = [
            "--backend=headless-backend.so",
            "--use-pixman",
            "--width=1920",
            "--height=1080",
            "--socket=weston",
            "--shell=kiosk-shell.so",
        ];
        let server = Started::new(desk.offline("weston").args(flags));
        let peer = Self {
            desk,
            environment: vec![("WAYLAND_DISPLAY", desk.at("run/weston"))],
            apps: vec![],
            _pointer: None,
            server,
        };
        poll("weston", || (Outcome::of(&mut peer.tool("wayland-info", &[])).status == 0).then_some(()));
        peer
    }

    pub fn tool(&self, program: &str, arguments: &[&str]) -> Command {
        let mut command = self.desk.program(program);
        command.args(arguments).envs(self.environment.iter().cloned());
        command
    }

    /// Starts one of the scripts in `tests/apps`.
    pub fn script(&mut self, script: &str, environment: &[(&str, &str)]) -> Events {
        let events = Events::new(self.desk);
        let mut command = self.desk.offline("/usr/bin/python3");
        command.args(self.desk.at(&format!("apps/{script}")).split(' ')).envs(self.environment.iter().cloned());
        self.apps.push(Started::new(command.envs(environment.iter().copied()).env("PROBE_LOG", &events.path)));
        events
    }
}
