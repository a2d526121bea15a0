//! Encoding the picture before it is asked for, while the agent thinks.
//!
//! An agent that has taken a screenshot is likely to take another. But an animation that nobody looks at must
//! cost nothing, so each screenshot pays for only a few changes, and for a short while.

use std::time::{Duration, Instant};

use crate::Desktop;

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
}

impl Desktop {
    /// For a screenshot that the encoded bands serve as they are.
    pub(crate) fn expect_screenshot(&mut self) {
        let done = (self.scene.revision(), self.compose());
        self.ahead = Some(Ahead { until: Instant::now() + WHILE, changes_left: CHANGES, passes_left: PASSES, done });
    }

    /// Call it only while no step acts. Returns when it is next due.
    pub(crate) fn encode_ahead(&mut self) -> Option<Instant> {
        self.ahead.take_if(|ahead| ahead.changes_left == 0 || ahead.passes_left == 0 || Instant::now() > ahead.until);
        let ahead = self.ahead.as_mut().filter(|ahead| ahead.done.0 != self.scene.revision())?;
        let due = self.scene.last_commit() + REST;
        if Instant::now() < due {
            return Some(due);
        }
        let (changes, frame) = (self.canvas.compose(&self.scene, false), self.canvas.frame());
        let _ = std::thread::Builder::new().spawn(move || frame.pack());
        ahead.changes_left -= u64::from(changes != ahead.done.1);
        ahead.passes_left -= 1;
        ahead.done = (self.scene.revision(), changes);
        None
    }
}
