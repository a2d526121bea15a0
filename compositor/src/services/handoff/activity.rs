//! What the human has done in a session's window, and who knows of it.

use std::{
    collections::HashMap,
    time::{Duration, Instant},
};

use smithay::reexports::wayland_server::backend::ClientId;

/// How long agents yield after a key, a button or the wheel, and after the pointer has only moved.
const AFTER_PRESS: Duration = Duration::from_millis(1500);
const AFTER_MOTION: Duration = Duration::from_millis(300);
/// How long after either the human still counts as using the window.
const IN_USE: Duration = Duration::from_secs(15);

/// What a controller may take for granted.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Knowledge {
    Focus,
    Points,
}

#[derive(Default)]
pub struct Activity {
    /// Keys, buttons and turns of the wheel that have reached the apps.
    presses: u64,
    /// That count when the pause began, when a reply last reported it, and as each controller knows it.
    before_pause: Option<u64>,
    reported: u64,
    known: HashMap<(ClientId, Knowledge), u64>,
    busy_until: Option<Instant>,
    last_input: Option<Instant>,
    last_actor: Option<&'static str>,
}

impl Activity {
    pub fn presses(&self) -> u64 {
        self.presses
    }

    /// "human" or "agent".
    pub fn last_actor(&self) -> Option<&'static str> {
        self.last_actor
    }

    pub fn yield_seat(&mut self) {
        self.last_actor = Some("agent");
    }

    pub fn pressed(&mut self) {
        self.has_acted();
        self.released();
    }

    pub fn has_acted(&mut self) {
        self.presses += 1;
        self.last_actor = Some("human");
    }

    pub fn released(&mut self) {
        self.stay_busy(AFTER_PRESS);
    }

    pub fn moved(&mut self) {
        self.stay_busy(AFTER_MOTION);
    }

    fn stay_busy(&mut self, time: Duration) {
        let now = Instant::now();
        (self.last_input, self.busy_until) = (Some(now), self.busy_until.max(Some(now + time)));
    }

    pub fn busy_until(&self) -> Option<Instant> {
        self.busy_until.filter(|&until| Instant::now() < until)
    }

    pub fn is_recent(&self) -> bool {
        self.last_input.is_some_and(|at| at.elapsed() < IN_USE)
    }

    /// A human who resumes has handed over, however lately they acted.
    pub fn set_paused(&mut self, paused: bool) {
        if paused {
            self.before_pause.get_or_insert(self.presses);
        } else if self.before_pause.take().is_some() {
            (self.busy_until, self.last_input) = (None, None);
        }
    }

    /// Whether the human has used the apps behind this controller's back. A new one is taken to
    /// know all that it could have seen, which is nothing of a pause.
    pub fn has_overtaken(&mut self, controller: &ClientId, knowledge: Knowledge) -> bool {
        let at_first = self.before_pause.unwrap_or(self.presses);
        for knowledge in [Knowledge::Focus, Knowledge::Points] {
            self.known.entry((controller.clone(), knowledge)).or_insert(at_first);
        }
        self.known.get(&(controller.clone(), knowledge)) != Some(&self.presses)
    }

    /// To know the points is to have looked, and so to know the focus too.
    pub fn catch_up(&mut self, controller: &ClientId, knowledge: Knowledge) {
        self.known.extend([Knowledge::Focus, knowledge].map(|known| ((controller.clone(), known), self.presses)));
    }

    pub fn forget(&mut self, controller: &ClientId) {
        self.known.retain(|(other, _), _| other != controller);
    }

    /// Whether there is something that no reply has reported. What is done in a pause waits for its end.
    pub fn take_news(&mut self) -> bool {
        self.before_pause.is_none() && std::mem::replace(&mut self.reported, self.presses) != self.presses
    }
}
