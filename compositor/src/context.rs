//! What steps share, and how they wait.
//!
//! A step is a future on the event loop's thread. The loop polls every step after anything has
//! happened, so a wait is just a condition and a deadline. Dropping the future cancels the step.

use std::{
    any::Any,
    cell::{Cell, RefCell, RefMut},
    future::poll_fn,
    io::{self, Write},
    panic::{AssertUnwindSafe, catch_unwind},
    pin::pin,
    rc::Rc,
    sync::mpsc,
    task::Poll,
    thread,
    time::Instant,
};

use agentcomp_protocol::{Error, ErrorKind, Result, Settings, text::printable};
use calloop::{LoopHandle, ping::Ping};

use crate::{
    Desktop, access::Access, apps::Apps, browser::Browser, handoff::Handoff, host, record::Recorder, steps::Queue,
    terminal::Terminal, x11,
};

pub struct Context {
    pub name: String,
    pub settings: Settings,
    pub desktop: Rc<RefCell<Desktop>>,
    pub apps: RefCell<Apps>,
    pub access: Access,
    pub queue: Queue,
    pub terminals: RefCell<Vec<Terminal>>,
    pub browser: RefCell<Option<Browser>>,
    pub x11: RefCell<Option<x11::Server>>,
    pub recorder: RefCell<Option<Recorder>>,
    pub handoff: RefCell<Handoff>,
    /// The session's window on the human's desktop.
    pub window: RefCell<Option<host::Window>>,
    /// In the session that is the human's desktop.
    pub borrowed: RefCell<Option<crate::borrow::Borrowed>>,
    pub viewers:
        RefCell<std::collections::HashMap<smithay::reexports::wayland_server::backend::ClientId, crate::steps::Seen>>,
    pub notes: agentcomp_journal::Waiting,
    /// Whether any connection that has acted or watched is open.
    pub has_users: Cell<bool>,
    pub events: LoopHandle<'static, ()>,
    /// Makes the loop go round once more, from any thread.
    pub waker: Ping,
    /// The earliest deadline that a step waits for.
    pub alarm: Cell<Option<Instant>>,
    /// How many steps are asking the apps to quit.
    pub quitting: Cell<usize>,
    /// The title of a window whose question has kept the session from ending, until an agent acts again.
    pub question: RefCell<Option<String>>,
    pub stopping: Cell<bool>,
    /// Whether the session, or the command of `run`, has been sent a signal to end.
    pub signalled: Cell<bool>,
}

impl Context {
    /// The desktop, with its layout up to date. Never hold it across an await.
    pub fn desktop(&self) -> RefMut<'_, Desktop> {
        let mut desktop = self.desktop.borrow_mut();
        desktop.arrange();
        desktop
    }

    /// Whether it has no window, and nothing runs in it that the user started.
    pub fn is_empty(&self) -> bool {
        self.desktop().scene.is_empty() && !self.apps.borrow().runs_anything()
    }

    /// For the log, and for the user of `run`, who may never read that.
    pub fn warn(&self, text: &str) {
        self.apps.borrow().log().note(text);
        if self.settings.run {
            let _ = writeln!(io::stderr(), "agentcomp: {}", printable(text));
        }
    }

    /// Waits until `check` gives a value, or the deadline passes.
    pub async fn until<T>(&self, deadline: Instant, mut check: impl FnMut() -> Option<T>) -> Option<T> {
        poll_fn(|_| match check() {
            None if Instant::now() < deadline => {
                self.alarm.set(Some(self.alarm.get().map_or(deadline, |other| other.min(deadline))));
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
