//! Opening a drive, and asking the human first.

use std::time::{Duration, Instant};

use agentcomp_protocol::{ErrorKind, Reply, Result, action::Begin, bail, text::quoted};
use rustix::process::{Pid, PidfdFlags, pidfd_open};

use crate::{
    host::HostControl,
    runtime::on_readable,
    services::handoff::{Holder, Question},
    steps::Step,
};

const COUNTDOWN: Duration = Duration::from_secs(5);

/// Takes the question away however its step ends.
struct Asking<'a>(&'a Step);

impl Drop for Asking<'_> {
    fn drop(&mut self) {
        self.0.handoff().set_question(None);
    }
}

impl Step {
    pub async fn begin_drive(&self, Begin { line, who, pid, tied }: Begin) -> Result<Reply> {
        let open = |pid: u32| {
            let process = Pid::from_raw(pid.try_into().ok()?)?;
            pidfd_open(process, PidfdFlags::empty()).ok()
        };
        let missing =
            |pid| ErrorKind::Usage.error(format!("there is no process {pid}; give one that runs, such as $$"));
        let process = pid.map(|pid| open(pid).map(|fd| (pid, fd)).ok_or_else(|| missing(pid))).transpose()?;
        let is_free = || !self.handoff().has_drive() && self.handoff().question().is_none();
        let (host, needs_drive) = (self.context.desktop.host(), self.context.desktop.ways().needs_drive);
        host.map_or(Ok(()), HostControl::check_allowed)?;
        if needs_drive && self.handoff().is_holder(self.options.drive.as_ref()) {
            bail!(Failed, "you have the desktop already; `drive say` changes the line, and `drive end` gives it back");
        }
        let patience = if needs_drive { agentcomp_latch::LONGEST_PARK } else { Duration::ZERO };
        if !self.holds(self.deadline(patience), is_free).await {
            let other = self.handoff().drive();
            let other = other.map_or("another agent is about to drive".into(), |drive| {
                format!("{} is already driving: {}", quoted(&drive.who), quoted(&drive.line))
            });
            bail!(
                Failed,
                "{other}; `drive say` changes the line of your own drive, and --timeout waits for another's end"
            );
        }
        let who = who.or(self.context.settings.owner.clone());
        if needs_drive || self.context.window.is_in_use() {
            host.inspect(|host| host.forget_trouble());
            let answer = self.ask_human(&line, who.clone()).await;
            host.map_or(Ok(()), HostControl::check_trouble).and(answer)?;
            host.map_or(Ok(()), HostControl::check_allowed)?;
        }
        if let Some((pid, fd)) = process {
            let context = self.context.clone();
            on_readable(self.runtime().events(), fd, move |_| {
                context.handoff.borrow_mut().process_ended(pid);
                false
            })?;
        }
        let token = agentcomp_protocol::text::token()?;
        let holder = Holder { who, controller: self.controller.clone(), tied, process: pid };
        self.handoff().begin(token.clone(), line, holder);
        Ok(Reply { text: Some(token), ..Reply::default() })
    }

    async fn ask_human(&self, line: &str, who: Option<String>) -> Result<()> {
        let (_asking, end) = (Asking(self), Instant::now() + COUNTDOWN);
        self.handoff().set_question(Some(Question {
            line: line.into(),
            who,
            until: agentcomp_latch::now() + COUNTDOWN,
            answer: None,
        }));
        let answer = || self.handoff().question()?.answer;
        match self.runtime().until(end.min(self.deadline(COUNTDOWN)), answer).await {
            Some(false) => bail!(Denied, "the human said no; leave it to them, and ask again later"),
            None if Instant::now() < end => {
                bail!(Held, "the human has not answered; give them 5 s, with a longer --timeout")
            }
            _ => Ok(()),
        }
    }
}
