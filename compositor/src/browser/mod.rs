//! A Chromium that we talk to over its DevTools pipe. Its window is like any other app's.

mod guests;
mod json;
mod tabs;

use std::{
    collections::HashMap,
    ffi::OsString,
    path::Path,
    time::{Duration, Instant},
};

use serde_json::{Value, json};

use self::guests::Guests;
pub use self::tabs::{Tab, Tabs};
use crate::{context::Context, messages::Messages};

/// How soon a socket that was full is tried again.
const RETRY: Duration = Duration::from_millis(2);

/// Guests count their calls up from 1, and ours must not be mistaken for theirs. Ids have 31 bits.
const FIRST_ID: u64 = 1 << 30;

/// Chromium reads commands from fd 3, and writes to fd 4.
pub const PIPE_FLAG: &str = "--remote-debugging-pipe";

/// What keeps a fresh profile from greeting, asking, or calling home more than it must, and
/// a new page from dropping input. With scroll bars, a picture of a whole page would change its layout.
pub fn quiet_flags(profile: &Path) -> Vec<OsString> {
    let flags = "--no-first-run --no-default-browser-check --disable-search-engine-choice-screen --hide-crash-restore-bubble \
        --password-store=basic --disable-sync --disable-default-apps --disable-component-update --disable-background-networking \
        --disable-features=Translate,MediaRouter,PasswordLeakDetection,HttpsUpgrades --disable-smooth-scrolling --allow-pre-commit-input --hide-scrollbars";
    let folder = [OsString::from("--user-data-dir="), profile.into()].into_iter().collect();
    flags.split_whitespace().map(Into::into).chain([folder, "about:blank".into()]).collect()
}

pub struct Browser {
    /// Its program.
    pub id: u32,
    /// Whether it is a browser, and not an app that is made of one.
    pub is_plain: bool,
    pub pipe: Pipe,
    pub tabs: Tabs,
    pub guests: Guests,
    was_paused: bool,
}

pub struct Pipe {
    messages: Messages,
    last_id: u64,
    /// The calls of ours that someone waits for, with their answers.
    pub answers: HashMap<u64, Option<Value>>,
}

impl Pipe {
    /// With no session, it goes to the browser itself. Returns the call's id.
    pub fn send(&mut self, session: Option<&str>, method: &str, params: Value) -> u64 {
        self.last_id += 1;
        let mut message = json!({ "id": self.last_id, "method": method, "params": params });
        if let Some(session) = session {
            message["sessionId"] = session.into();
        }
        self.messages.send(&message);
        self.last_id
    }

    /// The same, for a call whose answer is to be kept.
    pub fn call(&mut self, session: Option<&str>, method: &str, params: Value) -> u64 {
        let id = self.send(session, method, params);
        self.answers.insert(id, None);
        id
    }
}

impl Browser {
    pub fn new(id: u32, is_plain: bool, messages: Messages) -> Self {
        let mut pipe = Pipe { messages, last_id: FIRST_ID, answers: HashMap::new() };
        pipe.send(None, "Target.setDiscoverTargets", json!({ "discover": true }));
        Self { id, is_plain, pipe, tabs: Tabs::default(), guests: Guests::default(), was_paused: false }
    }
}

impl Context {
    pub fn hear_browser(self: &std::rc::Rc<Self>) {
        let mut slot = self.browser.borrow_mut();
        let Some(Browser { pipe, tabs, guests, was_paused, .. }) = slot.as_mut() else { return };
        let messages = pipe.messages.take();
        let is_paused =
            (!messages.is_empty() || guests.any() || *was_paused) && self.handoff.borrow_mut().check_latch();
        if std::mem::replace(was_paused, is_paused) && !is_paused {
            tabs.forget_stored_messages(pipe);
        }
        let busy_until = self.handoff.borrow().human.busy_until();
        let is_held = is_paused || busy_until.is_some() || self.desktop.borrow().devices.human_holds();
        for message in messages.iter().filter_map(|bytes| json::parse(bytes)) {
            let Some(message) = guests.route(message, is_paused, is_held, pipe) else { continue };
            match message["id"].as_u64() {
                Some(id) => drop(pipe.answers.entry(id).and_modify(|answer| *answer = Some(message))),
                None => tabs.hear(&message, is_paused, pipe),
            }
        }
        if guests.serve(self, pipe, is_paused, is_held) {
            self.handoff.borrow_mut().agent_acted();
        }
        self.alarm.set(self.alarm.get().into_iter().chain(busy_until.filter(|_| guests.any())).min());
        slot.take_if(|browser| browser.pipe.messages.has_ended());
    }

    /// Returns when to try again, if anything is left to write.
    pub fn flush_browser(&self) -> Option<Instant> {
        let mut browser = self.browser.borrow_mut();
        let Browser { pipe, guests, .. } = browser.as_mut()?;
        (pipe.messages.flush() | guests.flush()).then(|| Instant::now() + RETRY)
    }
}
