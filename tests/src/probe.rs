//! The probes of `tests/apps`: the same app in each toolkit, which reports what it receives.

use std::ops::Deref;

use serde_json::{Value, json};

use crate::{Desk, Events, repository};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Toolkit {
    Qt5,
    Qt6,
    Quick,
    Gtk3,
    Gtk4,
    Chromium,
    Firefox,
    PySide6,
    Adwaita,
    WebKit,
    Slint,
    /// WebKit within GTK 3, as Tauri has it.
    WebKit3,
    Qt5X11,
    Gtk3X11,
}

impl Toolkit {
    /// Those that the benchmark and the soak take.
    pub const ALL: [Self; 7] =
        [Self::Qt5, Self::Qt6, Self::Quick, Self::Gtk3, Self::Gtk4, Self::Chromium, Self::Firefox];

    /// The others of the matrix that speak Wayland.
    pub const MORE: [Self; 5] = [Self::PySide6, Self::Adwaita, Self::WebKit, Self::WebKit3, Self::Slint];

    pub const X11: [Self; 2] = [Self::Qt5X11, Self::Gtk3X11];

    pub fn script(self) -> &'static str {
        match self {
            Self::Qt5 | Self::Qt5X11 => "qt.py PyQt5",
            Self::Qt6 => "qt.py PyQt6",
            Self::PySide6 => "qt.py PySide6",
            Self::Adwaita => "gtk.py 4 adwaita",
            Self::WebKit => "web.py webkit4",
            Self::WebKit3 => "web.py webkit3",
            Self::Slint => "slint_probe.py",
            Self::Quick => "quick.py",
            Self::Gtk3 | Self::Gtk3X11 => "gtk.py 3",
            Self::Gtk4 => "gtk.py 4",
            Self::Chromium => "web.py chromium",
            Self::Firefox => "web.py firefox",
        }
    }

    pub fn is_x11(self) -> bool {
        Self::X11.contains(&self)
    }

    pub fn is_browser(self) -> bool {
        matches!(self, Self::Chromium | Self::Firefox | Self::WebKit | Self::WebKit3)
    }
}

/// A running probe. Commands go to its desk.
pub struct Probe<'a> {
    desk: &'a Desk,
    pub toolkit: Toolkit,
    pub events: Events,
}

impl Deref for Probe<'_> {
    type Target = Desk;

    fn deref(&self) -> &Desk {
        self.desk
    }
}

impl Desk {
    /// Begins to start another program in the default session, beside a script.
    pub fn beside_script(&self, words: &[&str]) -> std::process::Child {
        let start = ["spawn", "-s", "default", "--share-ro", &self.at("apps"), "--share", &self.at("share")];
        self.begin(&[&start, words].concat())
    }

    /// Starts one of the scripts in `tests/apps`, in the default session.
    pub fn script(&self, script: &str, flags: &[&str]) {
        let app = format!("/usr/bin/python3 {}", self.at(&format!("apps/{script}")));
        let session = if flags.contains(&"-s") { &[][..] } else { &["-s", "default"] };
        let start =
            ["spawn", "--timeout", "120", "--share-ro", &self.at("apps"), "--share", &self.at("share"), "--app", &app];
        self.ok(&[&start, session, flags].concat());
    }

    /// The same with these variables, and with what it reports.
    pub fn logged_script(&self, script: &str, variables: &[&str], flags: &[&str]) -> Events {
        let events = Events::new(self);
        let log = format!("PROBE_LOG={}", events.path);
        let variables = variables.iter().copied().chain([&log[..]]).flat_map(|variable| ["--env", variable]);
        self.script(script, &variables.chain(flags.iter().copied()).collect::<Vec<_>>());
        events
    }

    /// Starts a probe, in the default session unless the flags name another.
    pub fn probe(&self, toolkit: Toolkit, flags: &[&str]) -> Probe<'_> {
        let probe = self.probe_unready(toolkit, flags);
        if toolkit.is_browser() {
            self.ok(&["wait", "Row 0", "--timeout", "120"]);
            self.ok(&["wait", "--idle"]);
        }
        probe
    }

    /// The same, but a browser may not have loaded its page.
    pub fn probe_unready(&self, toolkit: Toolkit, flags: &[&str]) -> Probe<'_> {
        let x11 = ["--x11", "--env", "QT_QPA_PLATFORM=xcb", "--env", "GDK_BACKEND=x11", "--env", "PROBE_STALL_AT=800"];
        let wheels = repository().join("target/toolkits").to_str().unwrap().to_owned();
        let path = format!("PYTHONPATH={wheels}");
        let own = match toolkit {
            Toolkit::PySide6 | Toolkit::Slint => &["--share-ro", &wheels, "--env", &path][..],
            _ if toolkit.is_x11() => &x11,
            _ => &[],
        };
        let events = self.logged_script(toolkit.script(), &[], &[own, flags].concat());
        Probe { desk: self, toolkit, events }
    }
}

impl Probe<'_> {
    #[track_caller]
    pub fn until(&self, kind: &str) -> Vec<(String, Value)> {
        self.events.until(kind)
    }

    /// Checks the value of the next event of this kind.
    #[track_caller]
    pub fn expect(&self, kind: &str, value: impl Into<Value>) {
        let seen = self.until(kind);
        assert_eq!(seen.last().unwrap().1, value.into(), "{seen:?}");
    }

    /// Clicks a button by name, and checks that it and nothing else was clicked.
    #[track_caller]
    pub fn press(&self, name: &str) -> Value {
        let reply = self.json(&["click", name]);
        self.expect("click", name);
        reply
    }

    /// The text of the fields, and everything else that the app has reported since the last check.
    #[track_caller]
    pub fn report(&self) -> (Value, Vec<(String, Value)>) {
        self.ok(&["click", "Report", "--settle", "0"]);
        let mut seen = self.until("report");
        let fields = seen.pop().unwrap().1;
        assert_eq!(seen.pop(), Some(("click".into(), json!("Report"))));
        (fields, seen)
    }

    /// The values of the events of this kind since the last check.
    #[track_caller]
    pub fn received(&self, kind: &str) -> Vec<Value> {
        self.report().1.into_iter().filter(|event| event.0 == kind).map(|event| event.1).collect()
    }
}
