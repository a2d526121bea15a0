//! Whose turn it is: the pause latch, drives, and what the human has been doing.

mod activity;

use std::{
    cell::Cell,
    path::PathBuf,
    rc::Rc,
    time::{Duration, Instant},
};

use agentcomp_latch::{Caption, Event, Latch, Notice, Posted, Status, Store, Time, drain, now};
use agentcomp_protocol::{
    Result, bail,
    text::{is_same_secret, quoted, token},
};
use smithay::reexports::wayland_server::backend::ClientId;

use self::activity::Activity;
pub use self::activity::Knowledge;
use crate::runtime::{Runtime, on_readable};

/// Whether this session is paused, and who is driving it.
pub struct Handoff {
    runtime: Rc<Runtime>,
    /// A user with no state folder cannot have paused.
    store: Option<Store>,
    latch: Latch,
    /// Whether the latch only counts while the session has a window.
    is_exempt: bool,
    /// What all sessions have posted, while there is a pause and a window to show it in.
    statuses: Vec<Status>,
    /// `None` until that is needed, and then whether the kernel allowed it.
    is_watching: Option<bool>,
    has_changed: Rc<Cell<bool>>,
    /// Our status's name in the store, and what it says there.
    key: String,
    posted: (Status, Option<Posted>),
    drive: Option<Drive>,
    question: Option<Question>,
    /// Since when the human has had control from a viewer, which is a pause of this session alone.
    taken: Option<Time>,
    /// When each step that waits for the human began to.
    parked: Vec<Time>,
    pub human: Activity,
    /// Whether input on the human's desktop may be that of our agent.
    drives_host: bool,
}

struct Drive {
    token: String,
    line: Caption,
    holder: Holder,
    began: Instant,
}

pub struct Holder {
    pub who: Option<String>,
    pub controller: ClientId,
    /// Whether the drive ends with that controller's connection.
    pub tied: bool,
    /// The pid of the process that it ends with.
    pub process: Option<u32>,
}

pub struct Question {
    pub line: String,
    pub who: Option<String>,
    pub until: Time,
    pub answer: Option<bool>,
}

impl Handoff {
    pub fn new(runtime: Rc<Runtime>, is_exempt: bool) -> Result<Self> {
        Ok(Self {
            runtime,
            has_changed: Rc::default(),
            store: Store::new().ok(),
            latch: Latch::default(),
            is_exempt,
            statuses: vec![],
            is_watching: None,
            key: token()?,
            posted: Default::default(),
            drive: None,
            question: None,
            taken: None,
            parked: vec![],
            human: Activity::default(),
            drives_host: false,
        })
    }

    /// Reads the latch afresh, and tells whether it is set. Steps do so whenever they are about to
    /// go on, so a pause holds them whether or not the session has heard of it.
    pub fn check_latch(&mut self) -> bool {
        self.latch = self.store.as_ref().filter(|_| self.can_be_paused()).map(Store::read).unwrap_or_default();
        if let Some(since) = self.taken.filter(|_| !self.latch.is_paused()) {
            self.latch.apply(Event::Pause { host: PathBuf::new() }, since);
        }
        self.human.set_paused(self.latch.is_paused());
        self.lapse();
        self.latch.is_paused()
    }

    fn can_be_paused(&self) -> bool {
        // To close the window does not end a pause that has begun.
        !self.is_exempt || self.posted.0.host.is_some() || self.latch.is_paused()
    }

    pub fn is_taken(&self) -> bool {
        self.taken.is_some()
    }

    pub fn set_taken(&mut self, taken: bool) {
        if taken != self.is_taken() {
            agentcomp_journal::audit_log::add("human", "control", if taken { "took control" } else { "handed back" });
            // The time of the control does not count against a drive.
            self.taken = taken.then(now);
            self.latch = self.store.as_ref().filter(|_| !self.is_exempt).map(Store::read).unwrap_or_default();
            self.touch();
            self.check_latch();
        }
    }

    pub fn latch(&self) -> &Latch {
        &self.latch
    }

    /// From now on, a change of the latch wakes the loop. Most sessions never need that.
    pub fn watch_latch(&mut self) {
        let Some(store) = self.store.as_ref().filter(|_| self.is_watching.is_none()) else { return };
        let has_changed = self.has_changed.clone();
        let on_change = move |watch: &_| {
            drain(watch);
            has_changed.set(true);
            true
        };
        self.is_watching =
            Some(store.watch().is_ok_and(|watch| on_readable(self.runtime.events(), watch, on_change).is_ok()));
    }

    /// For each round of the event loop.
    pub fn follow_latch(&mut self) {
        if self.has_changed.take() || self.lacks_watch() {
            self.survey();
        }
    }

    /// A user has only so many watches, 128 by default.
    pub fn lacks_watch(&self) -> bool {
        self.is_watching == Some(false)
    }

    pub fn survey(&mut self) {
        let is_shown = self.check_latch() && self.posted.0.host.is_some();
        self.statuses = self.store.iter().filter(|_| is_shown).flat_map(Store::statuses).collect();
    }

    /// Only the window calls this, with what the human did there.
    pub fn apply(&mut self, event: Event) -> Result<()> {
        if event == Event::Resume {
            self.set_taken(false);
        }
        Store::new()?.apply(event)?;
        self.survey();
        Ok(())
    }

    fn lapse(&mut self) {
        self.drive.take_if(|drive| drive.time_left(&self.latch).is_some_and(|left| left.is_zero()));
        self.drive.iter_mut().for_each(|drive| drive.line.thaw(&self.latch, now()));
    }

    /// Tells the other sessions and the host's strip how things stand here. Returns when to call it again.
    pub fn publish(&mut self, host: Option<PathBuf>, watched: bool) -> Option<Instant> {
        if self.drive.as_ref().and_then(|drive| drive.time_left(&self.latch)).is_some_and(|left| left.is_zero()) {
            self.check_latch();
        }
        let line = self.drive.as_ref().map(|drive| drive.line.shown().clone());
        let parked = self.parked.iter().copied().min().filter(|_| self.latch.is_paused());
        let who =
            self.drive.as_ref().map(|drive| &drive.holder.who).or(self.question.as_ref().map(|question| &question.who));
        let who = who.cloned().flatten();
        self.post(Status {
            line,
            who,
            parked,
            host,
            watched: watched && self.latch.is_paused(),
            borrowing: self.drives_host,
        });
        Some(Instant::now() + self.drive.as_ref()?.time_left(&self.latch)?.max(Duration::from_secs(1)))
    }

    /// Takes this session off the strip.
    pub fn leave(&mut self) {
        self.post(Status::default());
    }

    fn post(&mut self, status: Status) {
        let Some(store) = self.store.as_ref().filter(|_| status != self.posted.0) else { return };
        if status != Status::default() {
            self.posted.1 = store.post(&self.key, &status).ok();
        } else if let Some(posted) = self.posted.1.take() {
            store.withdraw(&self.key, posted);
        }
        if std::mem::replace(&mut self.posted.0, status).host != self.posted.0.host {
            self.survey();
        }
    }

    /// What the window's strip shows.
    pub fn notice(&self) -> Option<Notice> {
        let statuses = [std::slice::from_ref(&self.posted.0), &self.statuses].concat();
        let question = self.question.as_ref().map(|question| (&question.line[..], question.until));
        self.latch.notice(now(), &statuses, question)
    }

    pub fn drive(&self) -> Option<agentcomp_protocol::Drive> {
        self.drive.as_ref().map(|drive| agentcomp_protocol::Drive {
            line: drive.line.shown().0.clone(),
            who: drive.holder.name().into(),
            pid: drive.holder.process,
            seconds: drive.began.elapsed().as_secs() as u32,
        })
    }

    /// Whether the others have been told that input may be an agent's.
    pub fn has_warned(&self) -> bool {
        self.posted.0.borrowing && self.posted.1.is_some()
    }

    pub fn drives_host(&self) -> bool {
        self.drives_host
    }

    /// Tells the others whether input on the human's desktop may be that of our agent.
    pub fn set_drives_host(&mut self, drives_host: bool) {
        self.drives_host = drives_host;
        self.publish(None, false);
    }

    /// Counts a step as waiting for the human since then, or no longer.
    pub fn set_parked(&mut self, since: Time, is_parked: bool) {
        match self.parked.iter().position(|&other| other == since).filter(|_| !is_parked) {
            Some(index) => drop(self.parked.swap_remove(index)),
            None => self.parked.extend(is_parked.then_some(since)),
        }
    }

    /// The question of a drive that asks to begin.
    pub fn question(&self) -> Option<&Question> {
        self.question.as_ref()
    }

    pub fn set_question(&mut self, question: Option<Question>) {
        self.question = question;
    }

    pub fn is_holder(&self, token: Option<&String>) -> bool {
        self.drive.as_ref().is_some_and(|drive| token.is_some_and(|token| is_same_secret(token, &drive.token)))
    }

    pub fn has_drive(&self) -> bool {
        self.drive.is_some()
    }

    /// Ends the drive, and refuses one that asks to begin.
    pub fn revoke(&mut self) {
        self.drive = None;
        self.answer(false);
    }

    pub fn answer(&mut self, allow: bool) {
        self.question.iter_mut().for_each(|question| question.answer = Some(allow));
    }

    pub fn begin(&mut self, token: String, line: String, holder: Holder) {
        self.drive = Some(Drive { token, line: Caption::new(line, &self.latch, now()), holder, began: Instant::now() });
    }

    /// Changes the line of the caller's drive, or with no line, ends it.
    pub fn say(&mut self, line: Option<String>, token: Option<&String>, controller: &ClientId) -> Result<()> {
        self.check_latch();
        let has_token = self.is_holder(token);
        match (&mut self.drive, line) {
            (None, None) => {}
            (None, Some(_)) => bail!(Failed, "no drive is open, or it has lapsed; open one with `drive begin`"),
            (Some(drive), _) if !has_token && (!drive.holder.tied || drive.holder.controller != *controller) => {
                bail!(
                    Failed,
                    "the drive {} belongs to {}; if that is you, pass the token that `drive begin` printed as --token or AGENTCOMP_DRIVE",
                    quoted(&drive.line.shown().0),
                    quoted(drive.holder.name())
                )
            }
            (Some(drive), Some(line)) => drive.line.say(line, &self.latch, now()),
            (Some(_), None) => self.drive = None,
        }
        Ok(())
    }

    /// A step is under way, so the drive is not idle.
    pub fn touch(&mut self) {
        self.drive.iter_mut().for_each(|drive| drive.line.touch(&self.latch, now()));
    }

    /// For an agent that acts outside of any step.
    pub fn agent_acted(&mut self) {
        self.human.yield_seat();
        self.touch();
    }

    pub fn process_ended(&mut self, pid: u32) {
        self.drive.take_if(|drive| drive.holder.process == Some(pid));
    }

    pub fn controller_left(&mut self, controller: &ClientId) {
        self.drive.take_if(|drive| drive.holder.tied && drive.holder.controller == *controller);
        self.human.forget(controller);
    }
}

impl Drive {
    /// A tied drive never lapses.
    fn time_left(&self, latch: &Latch) -> Option<Duration> {
        (!self.holder.tied && self.holder.process.is_none()).then(|| self.line.time_left(latch, now()))
    }
}

impl Holder {
    fn name(&self) -> &str {
        self.who.as_deref().unwrap_or("an agent")
    }
}
