//! The display servers that we are compared with.

use std::{fs, process::Command};

use crate::poll;
use agentcomp_tests::{Desk, Events, Human, processes::Started};

pub struct Peer<'a> {
    desk: &'a Desk,
    environment: Vec<(&'static str, String)>,
    apps: Vec<Started>,
    /// Headless sway's seat has no pointer until there is such a device.
    _human: Option<Human>,
    pub server: Started,
}

impl<'a> Peer<'a> {
    pub fn xvfb(desk: &'a Desk, (width, height): (u32, u32)) -> Self {
        let number = desk.write("work/display", "");
        let script = format!("exec Xvfb -screen 0 {width}x{height}x24 -nolisten tcp -noreset -displayfd 3 3>{number}");
        let server = Started::new(desk.program("sh").args(["-c", &script]));
        let display = poll("X display", || Some(format!(":{}", fs::read_to_string(&number).ok()?.strip_suffix('\n')?)));
        Self {
            desk,
            environment: vec![("DISPLAY", display), ("GSK_RENDERER", "cairo".into())],
            apps: vec![],
            _human: None,
            server,
        }
    }

    pub fn sway(desk: &'a Desk, size: (u32, u32)) -> Self {
        let (server, human, environment) = desk.sway(size, 1);
        Self { desk, environment, apps: vec![], _human: Some(human), server }
    }

    pub fn weston(desk: &'a Desk) -> Self {
        let (server, socket) = desk.weston(&["--width=1920", "--height=1080", "--shell=kiosk-shell.so"]);
        Self { desk, environment: vec![("WAYLAND_DISPLAY", socket)], apps: vec![], _human: None, server }
    }

    pub fn tool(&self, program: &str, arguments: &[&str]) -> Command {
        let mut command = self.desk.program(program);
        command.args(arguments).envs(self.environment.iter().cloned());
        command
    }

    /// Starts one of the scripts in `tests/apps`.
    pub fn script(&mut self, script: &str, environment: &[(&str, &str)]) -> Events {
        let ours = self.environment.iter().map(|(name, value)| (*name, &value[..]));
        let (app, events) = self.desk.own_app(script, &ours.chain(environment.iter().copied()).collect::<Vec<_>>());
        self.apps.push(app);
        events
    }
}
