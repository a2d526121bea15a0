//! Whether the session is ending, and what keeps it from doing so.

use std::cell::{Cell, RefCell};

#[derive(Default)]
pub struct Lifetime {
    /// How many steps are asking the apps to quit.
    quitters: Cell<usize>,
    question: RefCell<Option<String>>,
    is_stopping: Cell<bool>,
    is_signalled: Cell<bool>,
}

/// Marks the session as quitting, for as long as it lives.
pub struct Quitting<'a>(&'a Lifetime);

impl Drop for Quitting<'_> {
    fn drop(&mut self) {
        self.0.quitters.update(|count| count - 1);
    }
}

impl Lifetime {
    pub fn begin_quitting(&self) -> Quitting<'_> {
        self.quitters.update(|count| count + 1);
        Quitting(self)
    }

    pub fn is_quitting(&self) -> bool {
        self.quitters.get() > 0
    }

    pub fn stop(&self) {
        self.is_stopping.set(true);
    }

    pub fn is_stopping(&self) -> bool {
        self.is_stopping.get()
    }

    /// The session, or the command of `run`, has been sent a signal to end.
    pub fn signal(&self) {
        self.is_signalled.set(true);
    }

    pub fn is_signalled(&self) -> bool {
        self.is_signalled.get()
    }

    /// The title of a window whose question has kept the session from ending, until an agent acts again.
    pub fn question(&self) -> Option<String> {
        self.question.borrow().clone()
    }

    pub fn set_question(&self, title: Option<String>) {
        self.question.replace(title);
    }
}
