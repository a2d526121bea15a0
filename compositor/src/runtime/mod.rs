//! Waiting, worker threads and the log.
//!
//! A step is a future on the event loop's thread. The loop polls every step after anything has
//! happened, so a wait is just a condition and a deadline. Dropping the future cancels the step.

pub mod connections;
mod heap;
mod log;
mod messages;
mod tracing;

use std::{
    any::Any,
    cell::Cell,
    future::poll_fn,
    io::{self, Write},
    os::fd::AsFd,
    panic::{AssertUnwindSafe, catch_unwind},
    pin::pin,
    sync::mpsc,
    task::Poll,
    thread,
    time::{Duration, Instant},
};

use agentcomp_protocol::{Error, ErrorKind, Result, text::printable};
use calloop::{
    Interest, LoopHandle, Mode, PostAction, RegistrationToken,
    generic::Generic,
    ping::{Ping, make_ping},
};

pub use self::{heap::Heap, log::Log, messages::Messages};

pub const FOREVER: Duration = Duration::from_secs(100 * 365 * 86_400);

pub struct Runtime {
    events: LoopHandle<'static, ()>,
    waker: Ping,
    /// The earliest deadline that anything waits for.
    alarm: Cell<Option<Instant>>,
    log: Log,
    /// Whether a user reads our standard error, as under `run`.
    has_user: bool,
}

impl Runtime {
    pub fn new(events: LoopHandle<'static, ()>, has_user: bool) -> Result<Self> {
        let (waker, wakings) = make_ping().map_err(Error::cannot("start the event loop"))?;
        events.insert_source(wakings, |(), (), ()| {}).map_err(Error::cannot("start the event loop"))?;
        let log = Log::default();
        tracing::start(log.clone(), has_user)?;
        Ok(Self { events, waker, alarm: Cell::default(), log, has_user })
    }

    pub fn events(&self) -> &LoopHandle<'static, ()> {
        &self.events
    }

    /// Any thread can ping this to make the loop go round once more.
    pub fn waker(&self) -> Ping {
        self.waker.clone()
    }

    pub fn wake_at(&self, time: Instant) {
        self.alarm.set(Some(self.alarm.get().map_or(time, |other| other.min(time))));
    }

    /// When the loop next has to go round. Whatever still waits then says so again.
    pub fn take_alarm(&self) -> Option<Instant> {
        self.alarm.take()
    }

    pub fn log(&self) -> &Log {
        &self.log
    }

    /// For the log, and for the user of `run`, who may never read that.
    pub fn warn(&self, text: &str) {
        self.log.note(text);
        if self.has_user {
            let _ = writeln!(io::stderr(), "agentcomp: {}", printable(text));
        }
    }

    /// Waits until `check` gives a value, or the deadline passes.
    pub async fn until<T>(&self, deadline: Instant, mut check: impl FnMut() -> Option<T>) -> Option<T> {
        poll_fn(|_| match check() {
            None if Instant::now() < deadline => {
                self.wake_at(deadline);
                Poll::Pending
            }
            result => Poll::Ready(result),
        })
        .await
    }

    /// Waits until `check` holds, and tells whether it did before the deadline.
    pub async fn holds(&self, deadline: Instant, mut check: impl FnMut() -> bool) -> bool {
        self.until(deadline, || check().then_some(())).await.is_some()
    }

    pub async fn rest_until(&self, time: Instant) {
        self.holds(time, || false).await;
    }

    /// Runs work that blocks on a thread of its own. The work has to bound its own time.
    pub async fn beside<T: Send + 'static>(&self, work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
        let (sender, receiver) = mpsc::sync_channel(1);
        let waker = self.waker.clone();
        let job = move || {
            let _ =
                sender.send(catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| Err(internal_fault(panic))));
            waker.ping();
        };
        thread::Builder::new().spawn(job).map_err(Error::cannot("start a thread"))?;
        poll_fn(|_| receiver.try_recv().map_or(Poll::Pending, Poll::Ready)).await
    }
}

/// What a step that panicked answers.
pub fn internal_fault(panic: Box<dyn Any + Send>) -> Error {
    let cause = panic
        .downcast_ref::<String>()
        .map(String::as_str)
        .or(panic.downcast_ref::<&str>().copied())
        .unwrap_or_default();
    ErrorKind::Failed.error(format!(
        "this step hit a bug in agentcomp ({cause}); the session goes on, so try again, and please report it"
    ))
}

/// The result of whichever ends first. The other is cancelled.
pub async fn first_of<T>(one: impl Future<Output = T>, other: impl Future<Output = T>) -> T {
    let (mut one, mut other) = (pin!(one), pin!(other));
    poll_fn(|task| match one.as_mut().poll(task) {
        Poll::Pending => other.as_mut().poll(task),
        ended => ended,
    })
    .await
}

/// Calls `serve` whenever there is something to read, for as long as it returns true.
pub fn on_readable<F: AsFd + 'static>(
    events: &LoopHandle<'static, ()>,
    fd: F,
    mut serve: impl FnMut(&F) -> bool + 'static,
) -> Result<RegistrationToken> {
    let callback = move |_, fd: &mut calloop::generic::NoIoDrop<F>, _: &mut ()| {
        io::Result::Ok(if serve(fd) { PostAction::Continue } else { PostAction::Remove })
    };
    events.insert_source(Generic::new(fd, Interest::READ, Mode::Level), callback).map_err(Error::cannot("watch an fd"))
}
