//! Giving freed memory back. By itself, glibc only returns the end of a heap, so a session would keep
//! what its largest picture or tree had once needed.

use std::time::{Duration, Instant};

/// Steps that follow each other closely use the same memory again within this time.
const DELAY: Duration = Duration::from_millis(500);

pub struct Heap {
    due: Option<Instant>,
}

impl Heap {
    /// Call it before any other thread exists. All share one heap from then on, so that what one frees, another uses.
    pub fn new() -> Self {
        #[cfg(target_env = "gnu")]
        // SAFETY: it only sets a number, and no other thread exists yet.
        unsafe {
            libc::mallopt(libc::M_ARENA_MAX, 1)
        };
        Self { due: None }
    }

    /// For each round of the event loop. Returns when it is next due.
    pub fn tend(&mut self, has_worked: bool) -> Option<Instant> {
        if self.due.take_if(|due| *due <= Instant::now()).is_none() {
            self.due = self.due.or_else(|| has_worked.then(|| Instant::now() + DELAY));
            return self.due;
        }
        #[cfg(target_env = "gnu")]
        // SAFETY: it takes the allocator's lock, and only touches what is free.
        unsafe {
            libc::malloc_trim(0)
        };
        None
    }
}
