//! Steps that send input take turns, in the order that they came.

use std::{
    cell::{Cell, RefCell},
    collections::VecDeque,
    rc::Rc,
    time::{Duration, Instant},
};

use agentcomp_protocol::{Result, bail};
use tracing::debug;

use super::progress::Progress;
use crate::steps::Step;

/// How long a step waits for those ahead of it, unless it has a timeout of its own.
const LONGEST_WAIT: Duration = Duration::from_secs(600);

#[derive(Default)]
pub struct Queue {
    /// Each step that has a place, by how far it has come.
    steps: RefCell<VecDeque<Rc<Cell<Progress>>>>,
    /// Grows once a step has given all of its input.
    inputs: Cell<u64>,
    /// Whether the step whose turn it is may still give some.
    is_giving: Cell<bool>,
    /// The count of picture changes when the last action or look ended.
    seen: Cell<u64>,
    /// Whether the last action used the pointer, and did not give the app its usual time.
    is_hurried: Cell<bool>,
}

impl Queue {
    pub fn inputs(&self) -> u64 {
        self.inputs.get()
    }

    pub fn end_input(&self) {
        self.is_giving.set(false);
        self.inputs.set(self.inputs() + 1);
    }

    pub fn seen(&self) -> u64 {
        self.seen.get()
    }

    pub fn see(&self, changes: u64) {
        self.seen.set(changes);
    }

    /// Returns what it was before.
    pub fn set_hurried(&self, is_hurried: bool) -> bool {
        self.is_hurried.replace(is_hurried)
    }

    pub fn is_empty(&self) -> bool {
        self.steps.borrow().is_empty()
    }

    /// If an agent is inside a click, a drag or a chord: until when it may stay so.
    pub fn gesture_end(&self) -> Option<Instant> {
        self.steps.borrow().front()?.get().gesture_end(Instant::now())
    }
}

/// A place in the queue, and then the right to the seat. However the step ends, dropping this
/// releases what it still has pressed.
pub struct Turn<'a>(&'a Step);

impl Step {
    pub fn line_up(&self) -> Turn<'_> {
        self.context.queue.steps.borrow_mut().push_back(self.progress.clone());
        Turn(self)
    }
}

impl Turn<'_> {
    fn has_come(&self) -> bool {
        self.0.context.queue.steps.borrow().front().is_some_and(|first| Rc::ptr_eq(first, &self.0.progress))
    }

    pub async fn come(&self) -> Result<()> {
        let Self(step) = self;
        if !self.has_come() {
            debug!("waiting for earlier steps");
        }
        if !step.holds(step.deadline(LONGEST_WAIT), || self.has_come()).await {
            bail!(Timeout, "earlier steps were still running, so nothing was done; try again, or raise --timeout");
        }
        step.context.queue.is_giving.set(true);
        step.compositor().frames.hurry(true);
        step.take_seat()
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        if self.has_come() {
            let mut compositor = self.0.compositor();
            compositor.release_held(None);
            compositor.frames.hurry(false);
            if self.0.context.queue.is_giving.get() {
                self.0.context.queue.end_input();
            }
        }
        self.0.context.queue.steps.borrow_mut().retain(|other| !Rc::ptr_eq(other, &self.0.progress));
        self.0.runtime().waker().ping();
    }
}
