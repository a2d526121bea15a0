//! The Wayland library handles a client's requests for as long as more keep coming. This cuts off
//! a client that never lets it finish.

use std::{
    io,
    os::fd::OwnedFd,
    sync::{Arc, Mutex, PoisonError},
    thread,
    time::Duration,
};

use agentcomp_process::clock_time;
use rustix::time::{Itimerspec, TimerfdClockId, TimerfdFlags, TimerfdTimerFlags, timerfd_create, timerfd_settime};

use super::ClientSocket;

/// How much processor time one unbroken run of requests may take. Time on the clock would blame a
/// client for a busy machine.
const LIMIT: Duration = Duration::from_millis(250);

const PERIOD: Duration = Duration::from_millis(50);

pub struct Watchdog(Arc<Shared>);

struct Shared {
    /// It only ticks during a run, so an idle session has no wake-ups.
    timer: OwnedFd,
    /// The client being served, and the event loop's processor time at the run's first tick.
    run: Mutex<Option<(Arc<ClientSocket>, Option<Duration>)>>,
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
                if let Some((socket, start)) = &mut *watched.run.lock().unwrap_or_else(PoisonError::into_inner)
                    && clock_time(clock).saturating_sub(*start.get_or_insert_with(|| clock_time(clock))) > LIMIT
                {
                    socket.cut("it sent requests without a pause");
                }
            }
        })?;
        Ok(Self(shared))
    }

    pub(super) fn watch<T>(&self, socket: &Arc<ClientSocket>, work: impl FnOnce() -> T) -> T {
        let set = |run, period: Duration| {
            *self.0.run.lock().unwrap_or_else(PoisonError::into_inner) = run;
            let period = period.try_into().unwrap_or_default();
            let _ = timerfd_settime(
                &self.0.timer,
                TimerfdTimerFlags::empty(),
                &Itimerspec { it_interval: period, it_value: period },
            );
        };
        set(Some((socket.clone(), None)), PERIOD);
        let result = work();
        set(None, Duration::ZERO);
        result
    }
}
