//! A session that lives for as long as one command, in the process that the user started.
//!
//! That saves a process to start and to signal. Init is the command's parent, and cleans up even after a SIGKILL.

use std::{
    cell::Cell,
    io,
    os::fd::OwnedFd,
    rc::Rc,
    time::{Duration, Instant},
};

use agentcomp_protocol::{Command, Result};
use calloop::signals::{Event, Signal};

use super::Session;
use crate::{
    runtime::{FOREVER, first_of},
    steps::Context,
};

/// A command that is over sooner than this has no use for the bus or the keymap, and does not pay for them.
const HEAD_START: Duration = Duration::from_millis(5);
/// How long the command gets to end by itself once it has been told to.
const GRACE: Duration = Duration::from_secs(2);

pub const PASSED_SIGNALS: [Signal; 6] =
    [Signal::SIGTERM, Signal::SIGINT, Signal::SIGHUP, Signal::SIGQUIT, Signal::SIGUSR1, Signal::SIGUSR2];

/// The command's program, once it has started.
pub type Foreground = Rc<Cell<Option<u32>>>;

pub struct Finished {
    /// As a shell would report it.
    pub status: u8,
    pub log: String,
    /// Where the documents of a sandbox are kept.
    pub kept: Option<String>,
}

/// Such as SIGHUP under `nohup`. The command inherits that, and must not be killed for it.
pub fn is_ignored(signal: Signal) -> bool {
    // SAFETY: the action is plain data, and with no new action, the call only fills it in.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal as i32, std::ptr::null(), &mut action) == 0 && action.sa_sigaction == libc::SIG_IGN
    }
}

/// A signal goes to the command, if there is one, and otherwise ends the session.
pub fn take_signal(context: &Context, command: Option<u32>, event: &Event) {
    match command {
        // The terminal signals the whole foreground group, which an unconfined command is in.
        Some(_)
            if event.code() == libc::SI_KERNEL && context.settings.no_sandbox && event.signal() != Signal::SIGHUP => {}
        Some(id) => context.apps.borrow().signal(id, event.signal() as i32),
        None => context.lifetime.stop(),
    }
    if command.is_none() || matches!(event.signal(), Signal::SIGTERM | Signal::SIGHUP) {
        context.lifetime.signal();
    }
}

async fn see_through(Context { runtime, apps, lifetime, .. }: &Context, id: u32) -> u8 {
    let status = || apps.borrow().program(id)?.status.exit_status();
    runtime
        .holds(Instant::now() + FOREVER, || status().is_some() || lifetime.is_signalled() || lifetime.is_stopping())
        .await;
    if !lifetime.is_signalled() {
        apps.borrow().signal(id, libc::SIGTERM);
    }
    let status = runtime.until(Instant::now() + GRACE, status).await.unwrap_or_else(|| {
        apps.borrow().signal(id, libc::SIGKILL);
        128 + libc::SIGKILL
    });
    let apps = apps.borrow();
    let Some((program, cause)) = apps.program(id).and_then(|program| Some((program, program.refusal.as_ref()?))) else {
        return status as u8;
    };
    runtime.warn(&format!("cannot run {:?}: {cause}", program.arguments[0]));
    if cause.kind() == io::ErrorKind::NotFound { 127 } else { 126 }
}

impl Session {
    pub fn run_command(mut self, command: Command, streams: [OwnedFd; 3]) -> Result<Finished> {
        let context = self.context.clone();
        let id = context.apps.borrow_mut().execute(command, &streams, context.settings.no_sandbox)?;
        drop(streams);
        self.foreground.set(Some(id));
        let (apps, socket) = (self.apps.clone(), self.app_socket.take());
        let prepare = async {
            context.runtime.rest_until(Instant::now() + HEAD_START).await;
            context.compositor.get().devices.keyboard()?;
            if let Err(error) = context.controls.start_bus().await {
                context.runtime.warn(&format!("{error}. Apps run, but their controls have no names"));
                context.apps.borrow_mut().give_up_bus();
            }
            // An app that starts before the registry never publishes, so apps wait in the socket's queue until now.
            if let Some(Err(error)) = socket.map(|socket| apps.serve(socket, context.runtime.events())) {
                context.runtime.warn(&error.message);
            }
            std::future::pending().await
        };
        let status = match self.serve(first_of(async { Ok(see_through(&context, id).await) }, prepare)).flatten() {
            Ok(status) => status,
            Err(error) => return self.end().and(Err(error)),
        };
        self.serve(context.recording.record_end(status))?;
        let log = context.runtime.log().text();
        Ok(Finished { status, log, kept: self.end()? })
    }
}
