//! A Chromium that we talk to over its DevTools pipe. Its window is like any other app's.
//!
//! DevTools only loads, lists and evaluates, so that a page gets real input, and what the agent does is what the human
//! sees. With a pipe, the sandbox has no port that a page could reach, and every message passes the latch.

mod cdp_clients;
mod json;
mod tabs;

use std::{
    collections::HashMap,
    ffi::OsString,
    path::Path,
    rc::Rc,
    time::{Duration, Instant},
};

use agentcomp_protocol::Result;
use serde_json::{Value, json};

use self::cdp_clients::CdpClients;
pub use self::tabs::{Tab, Tabs};
use super::handoff::Handoff;
use crate::runtime::{Messages, Runtime};

/// How soon a socket that was full is tried again.
const RETRY: Duration = Duration::from_millis(2);

/// Other clients count their calls up from 1, and ours must not be mistaken for theirs. Ids have 31 bits.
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
    runtime: Rc<Runtime>,
    /// Its program.
    pub id: u32,
    /// Whether it is a browser, and not an app that is made of one.
    pub is_plain: bool,
    pub pipe: Pipe,
    pub tabs: Tabs,
    clients: CdpClients,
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
    pub fn new(runtime: Rc<Runtime>, id: u32, is_plain: bool, messages: Messages) -> Self {
        let mut pipe = Pipe { messages, last_id: FIRST_ID, answers: HashMap::new() };
        pipe.send(None, "Target.setDiscoverTargets", json!({ "discover": true }));
        Self { runtime, id, is_plain, pipe, tabs: Tabs::default(), clients: CdpClients::default(), was_paused: false }
    }

    /// The address for other DevTools clients.
    pub fn url(&mut self) -> Result<String> {
        self.clients.url(&self.runtime)
    }

    /// Takes in what the browser and its other clients have sent. Returns whether it is still there.
    pub fn listen(&mut self, handoff: &mut Handoff, human_holds: bool) -> bool {
        let Self { runtime, pipe, tabs, clients, was_paused, .. } = self;
        let messages = pipe.messages.take();
        let is_paused = (!messages.is_empty() || clients.any() || *was_paused) && handoff.check_latch();
        if std::mem::replace(was_paused, is_paused) && !is_paused {
            tabs.forget_stored_messages(pipe);
        }
        let busy_until = handoff.human.busy_until();
        let is_held = is_paused || busy_until.is_some() || human_holds;
        for message in messages.iter().filter_map(|bytes| json::parse(bytes)) {
            let Some(message) = clients.route(message, is_paused, is_held, pipe) else { continue };
            match message["id"].as_u64() {
                Some(id) => drop(pipe.answers.entry(id).and_modify(|answer| *answer = Some(message))),
                None => tabs.hear(&message, is_paused, pipe),
            }
        }
        if clients.serve(runtime, pipe, is_paused, is_held) {
            handoff.agent_acted();
        }
        if clients.any() {
            handoff.watch_latch();
            busy_until.inspect(|&time| runtime.wake_at(time));
        }
        !pipe.messages.has_ended()
    }

    /// Returns when to try again, if anything is left to write.
    pub fn flush(&mut self) -> Option<Instant> {
        (self.pipe.messages.flush() | self.clients.flush()).then(|| Instant::now() + RETRY)
    }
}
