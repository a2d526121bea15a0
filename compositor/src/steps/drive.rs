//! Opening a drive, and asking the human first.

use std::time::{Duration, Instant};

use agentcomp_protocol::{ErrorKind, Reply, Result, action::Begin, bail, text::quoted};
use rustix::process::{Pid, PidfdFlags, pidfd_open};

use super::Step;
use crate::{
    handoff::{self, Holder, Question},
    session::on_readable,
};

const COUNTDOWN: Duration = Duration::from_secs(5);

/// Takes the question away however its step ends.
struct Asking<'a>(&'a Step);

impl Drop for Asking<'_> {
    fn drop(&mut self) {
        self.0.handoff.borrow_mut().question = None;
    }
}

impl Step {
    pub(super) async fn begin_drive(&self, Begin { line, who, pid, tied }: Begin) -> Result<Reply> {
        let open = |pid: u32| {
            let process = Pid::from_raw(pid.try_into().ok()?)?;
            pidfd_open(process, PidfdFlags::empty()).ok()
        };
        let missing =
            |pid| ErrorKind::Usage.error(format!("there is no process {pid}; give one that runs, such as $$"));
        let process = pid.map(|pid| open(pid).map(|fd| (pid, fd)).ok_or_else(|| missing(pid))).transpose()?;
        let is_free = || self.handoff.borrow().drive().is_none() && self.handoff.borrow().question.is_none();
        let check_allowed = || self.with_borrowed(|borrowed| borrowed.lender.check_allowed()).unwrap_or(Ok(()));
        check_allowed()?;
        if self.is_desktop() && self.handoff.borrow().is_holder(self.options.drive.as_ref()) {
            bail!(Failed, "you have the desktop already; `drive say` changes the line, and `drive end` gives it back");
        }
        let patience = if self.is_desktop() { handoff::LONGEST_PARK } else { Duration::ZERO };
        if !self.holds(self.deadline(patience), is_free).await {
            let other = self.handoff.borrow().drive();
            let other = other.map_or("another agent is about to drive".into(), |drive| {
                format!("{} is already driving: {}", quoted(&drive.who), quoted(&drive.line))
            });
            bail!(
                Failed,
                "{other}; `drive say` changes the line of your own drive, and --timeout waits for another's end"
            );
        }
        let who = who.or(self.settings.owner.clone());
        if self.is_desktop() || self.is_in_use() {
            self.with_borrowed(|borrowed| borrowed.trouble = None);
            let answer = self.ask_human(&line, who.clone()).await;
            self.check_trouble().and(answer).and_then(|()| check_allowed())?;
        }
        if let Some((pid, fd)) = process {
            let context = self.context.clone();
            on_readable(&self.events, fd, move |_| {
                context.handoff.borrow_mut().process_ended(pid);
                false
            })?;
        }
        let token = handoff::token()?;
        let holder = Holder { who, controller: self.controller.clone(), tied, process: pid };
        self.handoff.borrow_mut().begin(token.clone(), line, holder);
        Ok(Reply { text: Some(token), ..Reply::default() })
    }

    async fn ask_human(&self, line: &str, who: Option<String>) -> Result<()> {
        let (_asking, end) = (Asking(self), Instant::now() + COUNTDOWN);
        self.handoff.borrow_mut().question =
            Some(Question { line: line.into(), who, until: handoff::now() + COUNTDOWN, answer: None });
        let answer = || self.handoff.borrow().question.as_ref()?.answer;
        match self.until(end.min(self.deadline(COUNTDOWN)), answer).await {
            Some(false) => bail!(Denied, "the human said no; leave it to them, and ask again later"),
            None if Instant::now() < end => {
                bail!(Held, "the human has not answered; give them 5 s, with a longer --timeout")
            }
            _ => Ok(()),
        }
    }
}
