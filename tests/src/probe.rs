//! The probes of `tests/apps`: the same app in each toolkit, which reports what it receives.

use std::{
    fs::File,
    io::{BufRead, BufReader},
    ops::Deref,
    sync::mpsc::{Receiver, channel},
    thread,
};

use rustix::fs::{CWD, Mode, mkfifoat};
use serde_json::{Value, json};

use crate::{DEADLINE, Desk};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Toolkit {
    Qt5,
    Qt6,
    Quick,
    Gtk3,
    Gtk4,
    Chromium,
    Firefox,
}

impl Toolkit {
    pub const ALL: [Self; 7] =
        [Self::Qt5, Self::Qt6, Self::Quick, Self::Gtk3, Self::Gtk4, Self::Chromium, Self::Firefox];

    pub fn script(self) -> &'static str {
        match self {
            Self::Qt5 => "qt.py 5",
            Self::Qt6 => "qt.py 6",
            Self::Quick => "quick.py",
            Self::Gtk3 => "gtk.py 3",
            Self::Gtk4 => "gtk.py 4",
            Self::Chromium => "web.py chromium",
            Self::Firefox => "web.py firefox",
        }
    }

    pub fn is_browser(self) -> bool {
        matches!(self, Self::Chromium | Self::Firefox)
    }
}

/// A running probe. Commands go to its desk.
pub struct Probe<'a> {
    desk: &'a Desk,
    pub toolkit: Toolkit,
    events: Receiver<(String, Value)>,
}

impl Deref for Probe<'_> {
    type Target = Desk;

    fn deref(&self) -> &Desk {
        self.desk
    }
}

impl Desk {
    /// Starts one of the scripts in `tests/apps`, in the default session.
    pub fn script(&self, script: &str, flags: &[&str]) {
        let app = format!("/usr/bin/python3 {}", self.at(&format!("apps/{script}")));
        let session = if flags.contains(&"-s") { &[][..] } else { &["-s", "default"] };
        let start =
            ["spawn", "--timeout", "120", "--share-ro", &self.at("apps"), "--share", &self.at("share"), "--app", &app];
        self.ok(&[&start, session, flags].concat());
    }

    /// Starts a probe, in the default session unless the flags name another.
    pub fn probe(&self, toolkit: Toolkit, flags: &[&str]) -> Probe<'_> {
        let log = (0..).map(|n| self.path(&format!("share/.events-{n}"))).find(|path| !path.exists()).unwrap();
        mkfifoat(CWD, &log, Mode::RUSR | Mode::WUSR).unwrap();
        self.own(&log);
        let (sender, events) = channel();
        let variable = format!("PROBE_LOG={}", log.display());
        thread::spawn(move || {
            let lines = BufReader::new(File::open(log).unwrap()).lines().map_while(Result::ok);
            lines.map(|line| serde_json::from_str(&line).unwrap()).try_for_each(|event| sender.send(event))
        });
        let session = flags.iter().skip_while(|&&flag| flag != "-s").nth(1).unwrap_or(&"default");
        self.script(toolkit.script(), &[&["--env", &variable], flags].concat());
        if toolkit.is_browser() {
            self.ok(&["wait", "Row 0", "-s", session, "--timeout", "120"]);
            self.ok(&["wait", "--idle", "-s", session]);
        }
        Probe { desk: self, toolkit, events }
    }
}

impl Probe<'_> {
    /// The events up to and including the next of this kind.
    #[track_caller]
    pub fn until(&self, kind: &str) -> Vec<(String, Value)> {
        let mut seen = vec![];
        while seen.last().is_none_or(|(last, _): &(String, Value)| last != kind) {
            match self.events.recv_timeout(DEADLINE / 15) {
                Ok(event) => seen.push(event),
                Err(_) => panic!("the app reported no {kind:?}, only {seen:?}"),
            }
        }
        seen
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
