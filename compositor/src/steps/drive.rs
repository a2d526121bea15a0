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
        if !self.holds(self.deadline(Duration::ZERO), is_free).await {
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
        if self.is_in_use() {
            self.ask_human(&line, who.clone()).await?;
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
            Some(false) => bail!(Denied, "the human said no; leave the session to them, and ask again later"),
            None if Instant::now() < end => {
                bail!(
                    Held,
                    "the human is using the window and has not answered; give them 5 s, with a longer --timeout"
                )
            }
            _ => Ok(()),
        }
    }
}
