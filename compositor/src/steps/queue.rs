//! Steps that send input take turns, in the order that they came.

use std::{
    cell::{Cell, RefCell},
    collections::VecDeque,
    time::Duration,
};

use agentcomp_protocol::{Result, bail};

use super::Step;

/// How long a step waits for those ahead of it, unless it has a timeout of its own.
const LONGEST_WAIT: Duration = Duration::from_secs(600);

#[derive(Default)]
pub struct Queue {
    tickets: RefCell<VecDeque<u64>>,
    issued: Cell<u64>,
    /// The count of picture changes when the last action or look ended.
    pub(super) seen: Cell<u64>,
}

impl Queue {
    pub fn turns(&self) -> u64 {
        self.issued.get()
    }
}

/// A place in the queue, and then the right to the seat. However the step ends, dropping this
/// releases what it still has pressed.
pub struct Turn<'a> {
    step: &'a Step,
    ticket: u64,
}

impl Step {
    pub(super) async fn turn(&self) -> Result<Turn<'_>> {
        let ticket = self.queue.issued.replace(self.queue.issued.get() + 1);
        self.queue.tickets.borrow_mut().push_back(ticket);
        let turn = Turn { step: self, ticket };
        if !self.holds(self.deadline(LONGEST_WAIT), || turn.has_come()).await {
            bail!(Timeout, "earlier steps were still running, so nothing was done; try again, or raise --timeout");
        }
        self.desktop().frames.hurry(true);
        Ok(turn)
    }
}

impl Turn<'_> {
    fn has_come(&self) -> bool {
        self.step.queue.tickets.borrow().front() == Some(&self.ticket)
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        if self.has_come() {
            let mut desktop = self.step.desktop();
            desktop.release_held(None);
            desktop.frames.hurry(false);
        }
        self.step.queue.tickets.borrow_mut().retain(|&ticket| ticket != self.ticket);
        self.step.waker.ping();
    }
}
