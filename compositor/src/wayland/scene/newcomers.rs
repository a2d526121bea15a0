//! What the human is typing must not land in a window that an agent has just opened.

use std::{
    collections::VecDeque,
    rc::{Rc, Weak},
};

const REMEMBERED: usize = 64;

#[derive(Default)]
pub struct Newcomers {
    /// Programs by their session id, each with the step that waits for its window, and whether that has come.
    programs: VecDeque<(i32, Weak<()>, bool)>,
    /// Whether it is the human's turn.
    pub must_wait: bool,
}

impl Newcomers {
    pub fn add(&mut self, session: i32, waiting: &Rc<()>) {
        if self.programs.iter().all(|program| program.0 != session) {
            self.programs.truncate(REMEMBERED);
            self.programs.push_front((session, Rc::downgrade(waiting), false));
        }
    }

    /// Whether a new main window opens behind the others. While a start is waited for, it may be
    /// any app's, since a program can hand its work to a copy that runs.
    pub(super) fn holds_back(&mut self, session: Option<i32>) -> bool {
        let own = self.programs.iter_mut().find(|program| Some(program.0) == session);
        let is_first = own.is_some_and(|program| !std::mem::replace(&mut program.2, true));
        self.must_wait && (is_first || self.programs.iter().any(|program| program.1.strong_count() > 0))
    }
}
