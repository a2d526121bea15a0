//! The human's own desktop, which is called the host: a session's window there, and driving it.

mod attachment;
mod control;
mod window;

use std::{
    rc::Rc,
    time::{Duration, Instant},
};

use agentcomp_protocol::Result;

pub use self::{
    attachment::Attachment,
    control::{Host, HostControl},
    window::input::LONGEST_HOLD,
};

/// What a session's steps act on. This is the one place that tells the two kinds apart.
pub enum Desktop {
    /// Our compositor, with the apps that the session has started.
    Own,
    /// The human's. Our seat also feeds its virtual devices, and our scene is filled from copies of its screens and
    /// from its IPC. So steps, the latch and the reading of trees are the same code there.
    Humans(Rc<HostControl>),
}

/// What each kind of desktop can do.
pub struct Ways {
    /// Whether it runs programs, and so has a bus, a clipboard and a size that are ours to change.
    pub runs_programs: bool,
    /// Whether we have each surface, and so know the popups, where input goes, and what a covered window shows.
    pub has_surfaces: bool,
    /// Whether nothing may be seen or done outside a drive, which the human has to grant.
    pub needs_drive: bool,
}

impl Desktop {
    pub fn ways(&self) -> Ways {
        match self {
            Self::Own => Ways { runs_programs: true, has_surfaces: true, needs_drive: false },
            Self::Humans(_) => Ways { runs_programs: false, has_surfaces: false, needs_drive: true },
        }
    }

    /// The control of the human's desktop, or `None` on our own.
    pub fn host(&self) -> Option<&HostControl> {
        if let Self::Humans(host) = self { Some(host) } else { None }
    }

    /// Fails unless a step with this token may see or do anything.
    pub fn check_holder(&self, token: Option<&String>) -> Result<()> {
        self.host().map_or(Ok(()), |host| host.check_holder(token))
    }

    /// Waits for a frame that is drawn after now. Ours is composed when someone looks.
    pub async fn draws(&self, deadline: Instant) -> bool {
        let Some(host) = self.host() else { return true };
        host.draws(Duration::ZERO, deadline).await
    }

    /// Waits until all input so far has been passed on to the apps.
    pub async fn passes_input_on(&self, deadline: Instant) -> bool {
        let Some(host) = self.host() else { return true };
        host.answers(deadline).await
    }

    /// Makes sure that the windows are as they are now, and the picture as it was at most `age` ago.
    pub async fn catch_up(&self, age: Duration) -> Result<()> {
        let Some(host) = self.host() else { return Ok(()) };
        host.catch_up(age).await
    }
}
