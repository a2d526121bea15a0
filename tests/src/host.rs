//! A real headless compositor as the human's desktop.

use std::{ops::Deref, os::unix::net::UnixStream, process::Command};

use serde_json::Value;

use crate::{CONFIG, Desk, Events, Human, Outcome, Picture, Probe, Toolkit, poll, processes::Started};

pub const ORANGE: u32 = 0xff_7a_1a;
pub const AMBER: u32 = 0xff_b8_24;
pub const GREEN: u32 = 0x46_d3_84;
pub const BLUE: u32 = 0x8a_c2_ff;

/// The logical size of [`Host::new`]'s output, and where a default session's picture then is.
const SIZE: (u32, u32) = (1400, 900);
pub const PICTURE: (usize, usize) = (60, 74);

/// Sway. The desk's commands run in its session.
pub struct Host<'a> {
    desk: &'a Desk,
    pub human: Human,
    pub scale: usize,
    pub server: Started,
    /// The session bus, on a desktop that agents may drive.
    _bus: Option<Started>,
}

impl Deref for Host<'_> {
    type Target = Desk;

    fn deref(&self) -> &Desk {
        self.desk
    }
}

impl Desk {
    /// Starts sway with one output, and returns it with the human and the variables that lead to it.
    pub fn sway(&self, (width, height): (u32, u32), scale: u32) -> (Started, Human, Vec<(&'static str, String)>) {
        let output = format!("output HEADLESS-1 mode {}x{} scale {scale}", width * scale, height * scale);
        self.sway_with(self.offline("sway"), &output, (width, height))
    }

    /// `extent` is the logical size of all the outputs that the config has.
    pub fn sway_with(
        &self,
        mut command: Command,
        config: &str,
        extent: (u32, u32),
    ) -> (Started, Human, Vec<(&'static str, String)>) {
        command.env("WLR_HEADLESS_OUTPUTS", config.matches("output HEADLESS").count().to_string());
        let config =
            self.write("work/sway", format!("{config}\ndefault_border none\nxwayland disable\nswaybg_command -\n"));
        let (socket, control) = (self.at("run/wayland-1"), self.at("run/sway"));
        command.args(["-c", &config]).envs([
            ("WLR_BACKENDS", "headless"),
            ("WLR_RENDERER", "pixman"),
            ("SWAYSOCK", &control),
        ]);
        let server = Started::new(command.env_remove("LD_PRELOAD"));
        let human = Human::new(poll("sway", || UnixStream::connect(&socket).ok()), extent);
        (server, human, vec![("WAYLAND_DISPLAY", socket), ("SWAYSOCK", control), ("QT_QPA_PLATFORM", "wayland".into())])
    }

    /// Starts weston, and returns it with its socket.
    pub fn weston(&self, flags: &[&str]) -> (Started, String) {
        let usual = ["--backend=headless-backend.so", "--use-pixman", "--socket=weston"];
        let (server, socket) = (Started::new(self.offline("weston").args(usual).args(flags)), self.at("run/weston"));
        let is_up = || Outcome::of(self.program("wayland-info").env("WAYLAND_DISPLAY", &socket)).status == 0;
        poll("weston", || is_up().then_some(()));
        (server, socket)
    }

    /// Serves `tests/apps/pages.py` on loopback, and returns its port.
    pub fn pages(&self) -> (Started, String) {
        let fifo = self.fifo("port");
        let server = Started::new(self.program("/usr/bin/python3").args([&self.at("apps/pages.py"), &fifo]));
        (server, std::fs::read_to_string(fifo).unwrap().trim().into())
    }

    /// Starts one of the scripts in `tests/apps` outside of any session.
    pub fn own_app(&self, script: &str, environment: &[(&str, &str)]) -> (Started, Events) {
        let events = Events::new(self);
        let mut command = self.offline("/usr/bin/python3");
        command.args(self.at(&format!("apps/{script}")).split(' ')).envs(environment.iter().copied());
        (Started::new(command.env("PROBE_LOG", &events.path)), events)
    }
}

impl<'a> Host<'a> {
    pub fn new(desk: &'a Desk, scale: usize) -> Self {
        let (server, human, variables) = desk.sway(SIZE, scale as u32);
        variables.iter().for_each(|(name, value)| desk.set_variable(name, value));
        Self { desk, human, scale, server, _bus: None }
    }

    /// A desktop that agents may drive, with a session bus. It numbers processes as the desk's commands do.
    pub fn lent(desk: &'a Desk, config: &str, extent: (u32, u32)) -> Self {
        let mut sway = desk.program("bwrap");
        sway.args(
            "--dev-bind / / --unshare-user --uid 1000 --gid 1000 --unshare-net --die-with-parent sway".split(' '),
        );
        let (server, human, variables) = desk.sway_with(sway, config, extent);
        variables.iter().for_each(|(name, value)| desk.set_variable(name, value));
        let address = format!("--address=unix:path={}", desk.at("run/bus"));
        let bus = Started::new(desk.program("dbus-daemon").args(["--session", "--nofork", &address]));
        poll("the session bus", || UnixStream::connect(desk.path("run/bus")).ok());
        desk.set_variable("AGENTCOMP_SESSION", "desktop");
        desk.write(CONFIG, "net = \"none\"\ndesktop = true\n");
        Self { desk, human, scale: 1, server, _bus: Some(bus) }
    }

    /// Starts one of the scripts in `tests/apps` as the human would, and waits for its window.
    pub fn open(&self, script: &str, environment: &[(&str, &str)]) -> (Started, Events) {
        let (events, count) = (Events::new(self), self.windows().len());
        let mut command = self.program("bwrap");
        command.args(
            "--dev-bind / / --proc /proc --unshare-net --unshare-pid --die-with-parent /usr/bin/python3".split(' '),
        );
        command.args(self.at(&format!("apps/{script}")).split(' ')).envs(environment.iter().copied());
        command.envs([("ACCESSIBILITY_ENABLED", "1"), ("GNOME_ACCESSIBILITY", "1"), ("MOZ_ENABLE_WAYLAND", "1")]);
        command.env("DBUS_SESSION_BUS_ADDRESS", format!("unix:path={}", self.at("run/bus")));
        command.envs([("QT_LINUX_ACCESSIBILITY_ALWAYS_ON", "1"), ("GSK_RENDERER", "cairo"), ("GTK_USE_PORTAL", "0")]);
        let app = Started::new(command.env("PROBE_LOG", &events.path));
        poll("the app's window", || (self.windows().len() > count).then_some(()));
        (app, events)
    }

    /// Runs `drive begin` with these words, has the human allow it, and uses its token from then on.
    pub fn allow(&self, words: &[&str]) {
        let asking = self.begin(&[&["drive", "begin"], words].concat());
        self.grant();
        let outcome = Outcome::from(asking);
        assert_eq!(outcome.status, 0, "{outcome:?}");
        self.set_variable("AGENTCOMP_DRIVE", outcome.stdout.trim());
    }

    /// Presses Allow, and waits for the drive.
    pub fn grant(&self) {
        self.strip(BLUE, 62);
        self.await_hands();
        self.press_strip(BLUE, 0);
        self.strip(AMBER, 62);
    }

    /// Waits until input on the desktop counts as the human's.
    pub fn await_hands(&self) {
        let notes =
            || std::fs::read_dir(self.path("home/.local/state/agentcomp/latch")).into_iter().flatten().flatten();
        let is_borrowed = || {
            notes()
                .flat_map(|note| std::fs::read_to_string(note.path()))
                .any(|note| note.contains("\"borrowing\":true"))
        };
        poll("end of the agent's input", || (!is_borrowed()).then_some(()));
    }

    /// A probe in the default session, whose window the human has gone to.
    pub fn visit(&self, toolkit: Toolkit) -> Probe<'a> {
        let probe = self.desk.probe(toolkit, &["--attach"]);
        self.ok(&["jump"]);
        self.shows("the window", |picture| picture.at(0, 0) == ORANGE);
        probe
    }

    pub fn swaymsg(&self, arguments: &[&str]) -> Value {
        let outcome = Outcome::of(self.program("swaymsg").arg("--raw").args(arguments));
        assert_eq!(outcome.status, 0, "{outcome:?}");
        serde_json::from_str(&outcome.stdout).unwrap()
    }

    /// Each window, with the name of its workspace.
    pub fn windows(&self) -> Vec<(String, Value)> {
        let tree = self.swaymsg(&["-t", "get_tree"]);
        let children =
            |node: &Value| ["nodes", "floating_nodes"].map(|key| node[key].as_array().unwrap().clone()).concat();
        let workspaces = children(&tree).into_iter().flat_map(|output| children(&output));
        workspaces
            .flat_map(|space| {
                children(&space).into_iter().map(move |window| (space["name"].as_str().unwrap().into(), window))
            })
            .collect()
    }

    /// A picture of the host's screen, with the human's cursor.
    pub fn grab(&self) -> Picture {
        self.grab_output("HEADLESS-1")
    }

    pub fn grab_output(&self, name: &str) -> Picture {
        assert_eq!(Outcome::of(self.program("grim").args(["-c", "-l", "0", "-o", name, "host.png"])).status, 0);
        Picture::read(&self.path("work/host.png"))
    }

    #[track_caller]
    pub fn shows(&self, what: &str, is_wanted: impl Fn(&Picture) -> bool) -> Picture {
        poll(what, || Some(self.grab()).filter(&is_wanted))
    }

    /// Waits for a strip of this colour and logical height, and returns its logical box.
    #[track_caller]
    pub fn strip(&self, colour: u32, height: usize) -> [usize; 4] {
        let extent = |picture: Picture| Some(picture.extent_of(colour)?.map(|side| side / self.scale));
        poll(&format!("strip in {colour:06x} of {height} pixels"), || {
            extent(self.grab()).filter(|extent| extent[3] == height)
        })
    }

    /// Clicks the strip's last button, or with an offset, one before it.
    #[track_caller]
    pub fn press_strip(&self, colour: u32, offset: usize) {
        let [x, y, width, _] = self.strip(colour, 62);
        // Another place for each strip, or two clicks would be a double click.
        self.human.click((x + width - 50 - offset, y + 28 + colour as usize % 5));
    }

    #[track_caller]
    pub fn resume(&self) {
        self.await_hands();
        self.press_strip(GREEN, 0);
        self.shows("end of the pause", |picture| picture.count(GREEN) == 0);
    }

    /// Where the human sees a node of the visited session.
    pub fn place_of(&self, node: &Value) -> (usize, usize) {
        let [x, y, width, height]: [usize; 4] = serde_json::from_value(node["box"].clone()).unwrap();
        (PICTURE.0 + x + width / 2, PICTURE.1 + y + height / 2)
    }
}
