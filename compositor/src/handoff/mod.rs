//! Whose turn it is: the pause latch, drives, and what the human has been doing.

mod activity;
mod drive;
mod latch;
mod store;

use std::{
    os::fd::OwnedFd,
    path::PathBuf,
    time::{Duration, Instant},
};

use agentcomp_protocol::{
    Error, Result, bail,
    text::{is_same_secret, quoted},
};
use smithay::reexports::wayland_server::backend::ClientId;

use self::{activity::Activity, drive::Line, store::Posted};
pub use self::{
    activity::Knowledge,
    latch::{Event, LONGEST_PARK, Latch, Mode, Note, Notice, Time},
    store::{Store, drain, now},
};

/// One session's view of all that.
pub struct Handoff {
    /// A user with no state folder cannot have paused.
    store: Option<Store>,
    latch: Latch,
    /// Whether the latch only counts while the session has a window.
    is_exempt: bool,
    /// What all sessions have posted, while there is a pause and a window to show it in.
    notes: Vec<Note>,
    /// `None` until that is needed, and then whether the kernel allowed it.
    is_watching: Option<bool>,
    /// Our note's name in the store, and what it says there.
    key: String,
    posted: (Note, Option<Posted>),
    drive: Option<Drive>,
    pub question: Option<Question>,
    /// Since when the human has had control from a viewer, which is a pause of this session alone.
    taken: Option<Time>,
    /// When each step that waits for the human began to.
    pub parked: Vec<Time>,
    pub human: Activity,
    /// For the note.
    pub is_borrowing: bool,
}

struct Drive {
    token: String,
    line: Line,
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

pub fn is_paused() -> bool {
    Store::new().is_ok_and(|store| store.read().is_paused())
}

/// What is wrong with the latch's file, if anything, and the way out.
pub fn latch_damage() -> Option<String> {
    let next = "the human can resume in the viewer of `serve`, or delete that file";
    Some(format!("{}, so agents are held in case it recorded a pause; {next}", Store::new().ok()?.read().damage()?))
}

/// Whether an agent has the real pointer and keyboard. Nothing but a pause counts as the human's then.
pub fn is_borrowed() -> bool {
    Store::new().is_ok_and(|store| store.notes().iter().any(|note| note.borrowing))
}

pub const BORROWED: &str = "an agent is driving the desktop, so this may be its doing; pause first, and try again";

pub fn token() -> Result<String> {
    let mut bytes = [0; 16];
    rustix::rand::getrandom(&mut bytes, rustix::rand::GetRandomFlags::empty())
        .map_err(Error::cannot("get random bytes"))?;
    Ok(format!("{:032x}", u128::from_ne_bytes(bytes)))
}

impl Handoff {
    pub fn new(is_exempt: bool) -> Result<Self> {
        Ok(Self {
            store: Store::new().ok(),
            latch: Latch::default(),
            is_exempt,
            notes: vec![],
            is_watching: None,
            key: token()?,
            posted: Default::default(),
            drive: None,
            question: None,
            taken: None,
            parked: vec![],
            human: Activity::default(),
            is_borrowing: false,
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
            crate::audit::add("human", "control", if taken { "took control" } else { "handed back" });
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

    /// The first call returns an fd that is readable when it is time for [`Handoff::survey`].
    pub fn watch(&mut self) -> Option<OwnedFd> {
        let fd = self.store.as_ref().filter(|_| self.is_watching.is_none())?.watch().ok();
        self.is_watching = Some(fd.is_some());
        fd
    }

    /// A user has only so many watches, 128 by default.
    pub fn lacks_watch(&self) -> bool {
        self.is_watching == Some(false)
    }

    pub fn survey(&mut self) {
        let is_shown = self.check_latch() && self.posted.0.host.is_some();
        self.notes = self.store.iter().filter(|_| is_shown).flat_map(Store::notes).collect();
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
        self.post(Note {
            line,
            who,
            parked,
            host,
            watched: watched && self.latch.is_paused(),
            borrowing: self.is_borrowing,
        });
        Some(Instant::now() + self.drive.as_ref()?.time_left(&self.latch)?.max(Duration::from_secs(1)))
    }

    pub fn post(&mut self, note: Note) {
        let Some(store) = self.store.as_ref().filter(|_| note != self.posted.0) else { return };
        if note != Note::default() {
            self.posted.1 = store.post(&self.key, &note).ok();
        } else if let Some(posted) = self.posted.1.take() {
            store.withdraw(&self.key, posted);
        }
        if std::mem::replace(&mut self.posted.0, note).host != self.posted.0.host {
            self.survey();
        }
    }

    /// What the window's strip shows.
    pub fn notice(&self) -> Option<Notice> {
        let notes = [std::slice::from_ref(&self.posted.0), &self.notes].concat();
        let question = self.question.as_ref().map(|question| (&question.line[..], question.until));
        self.latch.notice(now(), &notes, question)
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
        self.drive = Some(Drive { token, line: Line::new(line, &self.latch, now()), holder, began: Instant::now() });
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
        self.human.last_actor = Some("agent");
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
