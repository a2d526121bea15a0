//! The Wayland library handles a client's requests for as long as more keep coming. This cuts off
//! a client that never lets it finish.

use std::{
    cell::Cell,
    io,
    os::fd::OwnedFd,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    thread,
    time::{Duration, Instant},
};

use rustix::time::{Itimerspec, TimerfdClockId, TimerfdFlags, TimerfdTimerFlags, timerfd_create, timerfd_settime};

use super::Line;
use crate::process::clock_time;

/// How much processor time one unbroken run of requests may take. Time on the clock would blame a
/// client for a busy machine.
const LIMIT: Duration = Duration::from_millis(250);

/// A run is first looked at after one or two of these, and then after each.
const PERIOD: Duration = Duration::from_millis(50);

pub struct Watchdog {
    shared: Arc<Shared>,
    /// When the timer was last set. To set it for each run would take as long as most runs do.
    wound: Cell<Option<Instant>>,
}

struct Shared {
    /// It goes off once, so an idle session has no wake-ups.
    timer: OwnedFd,
    /// The client being served, and the event loop's processor time when the run was first looked at.
    run: Mutex<Option<(Arc<Line>, Option<Duration>)>>,
}

impl Shared {
    fn run(&self) -> MutexGuard<'_, Option<(Arc<Line>, Option<Duration>)>> {
        self.run.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Tells whether a run is under way.
    fn look(&self, clock: libc::clockid_t) -> bool {
        let Some((line, start)) = &mut *self.run() else { return false };
        if clock_time(clock).saturating_sub(*start.get_or_insert_with(|| clock_time(clock))) > LIMIT {
            line.cut("it sent requests without a pause");
        }
        true
    }
}

impl Watchdog {
    /// Call this on the event loop's thread.
    pub fn start() -> io::Result<Self> {
        let shared = Arc::new(Shared {
            timer: timerfd_create(TimerfdClockId::Monotonic, TimerfdFlags::CLOEXEC)?,
            run: Mutex::default(),
        });
        let (watched, mut clock) = (shared.clone(), 0);
        // SAFETY: the thread is the running one, and the pointer is to a live value.
        unsafe { libc::pthread_getcpuclockid(libc::pthread_self(), &mut clock) };
        thread::Builder::new().spawn(move || {
            while rustix::io::retry_on_intr(|| rustix::io::read(&watched.timer, &mut [0; 8])).is_ok() {
                while watched.look(clock) {
                    thread::sleep(PERIOD);
                }
            }
        })?;
        Ok(Self { shared, wound: Cell::new(None) })
    }

    pub(super) fn watch<T>(&self, line: &Arc<Line>, work: impl FnOnce() -> T) -> T {
        *self.shared.run() = Some((line.clone(), None));
        if self.wound.get().is_none_or(|wound| wound.elapsed() >= PERIOD) {
            self.wound.set(Some(Instant::now()));
            let [it_interval, it_value] = [Duration::ZERO, 2 * PERIOD].map(|time| time.try_into().unwrap_or_default());
            let _ =
                timerfd_settime(&self.shared.timer, TimerfdTimerFlags::empty(), &Itimerspec { it_interval, it_value });
        }
        let result = work();
        *self.shared.run() = None;
        result
    }
}
