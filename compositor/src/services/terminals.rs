//! The session's end of each terminal's side channel.

use std::{cell::RefCell, path::PathBuf};

use agentcomp_process::Process;
use agentcomp_terminal::{Answer, Question, Said};

use super::apps::Apps;
use crate::runtime::Messages;

#[derive(Default)]
pub struct Terminals(RefCell<Vec<Terminal>>);

impl Terminals {
    pub fn add(&self, id: u32, messages: Messages) {
        self.0.borrow_mut().push(Terminal {
            id,
            guest: None,
            messages,
            pty: None,
            changes: 0,
            asked: 0,
            answers: vec![],
        });
    }

    /// Takes in what they have said, and forgets those that have ended.
    pub fn listen(&self) {
        self.0.borrow_mut().retain_mut(Terminal::listen);
    }

    /// Grows whenever the text of one has changed.
    pub fn revision(&self) -> u64 {
        self.0.borrow().iter().map(|terminal| terminal.changes).sum()
    }

    pub fn with<T>(&self, id: u32, work: impl FnOnce(&mut Terminal) -> Option<T>) -> Option<T> {
        work(self.0.borrow_mut().iter_mut().find(|terminal| terminal.id == id)?)
    }

    /// The terminal that this process is.
    pub fn of(&self, process: Option<Process>, apps: &Apps) -> Option<u32> {
        let pid = Some(process?.inner_pid);
        self.0
            .borrow()
            .iter()
            .map(|terminal| terminal.id)
            .find(|&id| apps.program(id).is_some_and(|own| own.pid == pid))
    }

    /// Whether this program was started on one of them.
    pub fn runs(&self, program: u32) -> bool {
        self.0.borrow().iter().any(|terminal| terminal.guest == Some(program))
    }
}

pub struct Terminal {
    /// Its own program, and the one that runs on it.
    pub id: u32,
    pub guest: Option<u32>,
    messages: Messages,
    pub pty: Option<PathBuf>,
    changes: u64,
    asked: u64,
    /// Those that steps have yet to take.
    answers: Vec<Answer>,
}

impl Terminal {
    /// Returns whether it is still there.
    fn listen(&mut self) -> bool {
        for said in self.messages.take().iter().filter_map(|bytes| serde_json::from_slice(bytes).ok()) {
            match said {
                Said::Ready(path) => self.pty = Some(path),
                Said::Changed => self.changes += 1,
                Said::Answer(answer) => {
                    // Some steps are cancelled before they take theirs.
                    self.answers.drain(..self.answers.len().saturating_sub(16));
                    self.answers.push(*answer);
                }
            }
        }
        self.messages.flush();
        !self.messages.has_ended()
    }

    pub fn ask(&mut self, question: Question) -> u64 {
        self.asked += 1;
        self.messages.send(&Question { number: self.asked, ..question });
        self.asked
    }

    pub fn answer(&mut self, number: u64) -> Option<Answer> {
        Some(self.answers.remove(self.answers.iter().position(|answer| answer.number == number)?))
    }
}
