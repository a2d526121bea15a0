//! Encoding the picture before it is asked for, while the agent thinks.
//!
//! An agent that has taken a screenshot is likely to take another. But an animation that nobody looks at must
//! cost nothing, so each screenshot pays for only a few changes, and for a short while.

use std::{
    fs::File,
    thread::{self, JoinHandle},
    time::{Duration, Instant},
};

use agentcomp_protocol::Result;

use crate::wayland::Compositor;

const CHANGES: u64 = 2;
/// A caret's blink, or a drawing that changes nothing, only counts towards this.
const PASSES: u32 = 16;
const WHILE: Duration = Duration::from_secs(60);
/// How long the apps must not have drawn.
const REST: Duration = Duration::from_millis(4);

pub struct Ahead {
    until: Instant,
    changes_left: u64,
    passes_left: u32,
    /// The scene's revision and the count of changes, as last encoded.
    done: (u64, u64),
    /// The file that is being made, with the version of the canvas that it shows.
    file: Option<(u64, JoinHandle<Result<File>>)>,
}

impl Compositor {
    /// For a screenshot that the encoded bands serve as they are. Returns its file, if that was made ahead.
    pub(crate) fn expect_screenshot(&mut self) -> Option<File> {
        let done = (self.scene.revision(), self.compose());
        let next =
            Ahead { until: Instant::now() + WHILE, changes_left: CHANGES, passes_left: PASSES, done, file: None };
        let (version, job) = self.ahead.replace(next)?.file?;
        (version == self.canvas.version() && job.is_finished()).then(|| job.join().ok()?.ok())?
    }

    /// Call it only while no step acts. Returns when it is next due.
    pub(crate) fn encode_ahead(&mut self) -> Option<Instant> {
        self.ahead.take_if(|ahead| Instant::now() >= ahead.until);
        self.make_file().or_else(|| self.ahead.as_ref().filter(|ahead| ahead.file.is_some()).map(|ahead| ahead.until))
    }

    /// If the apps have yet to rest, it returns when they will have.
    fn make_file(&mut self) -> Option<Instant> {
        let is_due = |ahead: &&mut Ahead| {
            ahead.changes_left > 0 && ahead.passes_left > 0 && ahead.done.0 != self.scene.revision()
        };
        let ahead = self.ahead.as_mut().filter(is_due)?;
        let due = self.scene.last_commit() + REST;
        if Instant::now() < due {
            return Some(due);
        }
        let (changes, frame) = (self.canvas.compose(&self.scene, false), self.canvas.frame());
        ahead.file =
            thread::Builder::new().spawn(move || frame.png_file()).ok().map(|job| (self.canvas.version(), job));
        ahead.changes_left -= u64::from(changes != ahead.done.1);
        ahead.passes_left -= 1;
        ahead.done = (self.scene.revision(), changes);
        None
    }
}
