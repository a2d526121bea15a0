//! The session that is the human's own desktop. It runs no apps: its input goes to the host, and its pixels come from there.

mod clerk;
mod eyes;
mod hands;
mod lender;
mod sight;
#[cfg_attr(not(feature = "libinput"), path = "untouched.rs")]
mod touch;
mod turn;

use std::{
    os::fd::AsFd,
    path::Path,
    rc::Rc,
    sync::Arc,
    time::{Duration, Instant},
};

use agentcomp_protocol::{Error, Rect, Result, WindowId, runtime};
use wayland_protocols_wlr::layer_shell::v1::client::zwlr_layer_shell_v1::ZwlrLayerShellV1;

use self::{
    clerk::{Clerk, Order},
    eyes::Eyes,
    hands::Makers,
    touch::Touches,
    turn::Phase,
};
pub use self::{
    hands::Hands,
    lender::{HostWindow, Lender, Signal, Survey},
};
use crate::{client::link::Link, context::Context, host::Overlay, session::on_readable};

/// After a step, frames are copied for this long, so that the next one need not wait for its first.
const AFTERGLOW: Duration = Duration::from_secs(1);

pub struct Borrowed {
    link: Link,
    pub lender: Arc<dyn Lender>,
    clerk: Clerk,
    overlay: Overlay,
    makers: Makers,
    eyes: Eyes,
    /// If the human has asked that a touch pauses. It comes with the time that driving began.
    touches: Option<(Touches, Instant)>,
    phase: Phase,
    /// Whether a drive is open or asked for, so that the keys are bound and the strip is up.
    is_engaged: bool,
    /// In a pause, when we last saw to it that the pause has its strip.
    kept: Option<Instant>,
    /// Since when the strip has not been on every screen.
    unshown_since: Option<Instant>,
    /// Until when, and until which sync, input that arrives anywhere may still be the agent's.
    echo: Option<(Instant, u32)>,
    /// Why the last drive was ended for its holder.
    pub trouble: Option<Error>,
    /// The window that was last found to have the keyboard.
    pub keyboard: Option<WindowId>,
    /// Each with its scale, as the host counts.
    screens: Vec<(Rect, f64)>,
    /// `None` until the desktop has told them for this drive.
    work_areas: Option<Vec<Rect>>,
    /// The host's keys for its windows, and our ids.
    keys: Vec<(u64, WindowId)>,
    last_id: u32,
    /// Whether the windows have to be asked for again.
    is_stale: bool,
    /// When the picture was last known to be the newest, and when a step last ran.
    looked: Option<Instant>,
    used: Option<Instant>,
}

impl Borrowed {
    pub fn is_driving(&self) -> bool {
        matches!(self.phase, Phase::Driving) && self.unshown_since.is_none()
    }

    pub fn key_of(&self, window: WindowId) -> Option<u64> {
        self.keys.iter().find(|(_, id)| *id == window).map(|known| known.0)
    }

    pub fn note_step(&mut self) {
        self.used = Some(Instant::now());
    }
}

impl Context {
    pub fn is_desktop(&self) -> bool {
        self.name == runtime::DESKTOP
    }

    pub(crate) fn borrow(self: &Rc<Self>, display: &Path, lender: Arc<dyn Lender>, pause_on_touch: bool) -> Result<()> {
        let mut link = Link::connect(display)?;
        link.needed::<ZwlrLayerShellV1>(1..=1)?;
        let (makers, mut eyes, overlay) = (Makers::bind(&link)?, Eyes::bind(&link)?, Overlay::new(&link)?);
        eyes.follow_outputs(&link);
        link.round_trip()?;

        let clerk = Clerk::start(lender.clone(), self.waker.clone())?;
        let (context, fd) = (self.clone(), link.connection.as_fd().try_clone_to_owned());
        on_readable(&self.events, fd.map_err(Error::cannot("watch the display"))?, move |_| {
            context.with_borrowed(|borrowed| {
                borrowed.link.read().map_err(|error| context.lose_desktop(borrowed, error)).is_ok()
            }) == Some(true)
        })?;
        let touches = pause_on_touch.then(Touches::new).transpose()?;
        if let Some(touches) = &touches {
            // The loop only has to wake.
            on_readable(
                &self.events,
                touches.fd().try_clone_to_owned().map_err(Error::cannot("watch the input devices"))?,
                |_| true,
            )?;
        }
        let mut borrowed = Borrowed {
            link,
            lender,
            clerk,
            overlay,
            makers,
            eyes,
            touches: touches.map(|touches| (touches, Instant::now())),
            phase: Phase::Free,
            is_engaged: false,
            kept: None,

            unshown_since: None,
            echo: None,
            trouble: None,
            keyboard: None,
            screens: vec![],
            work_areas: None,
            keys: vec![],
            last_id: 0,
            is_stale: true,
            looked: None,
            used: None,
        };
        borrowed.follow_screens(&mut self.desktop())?;
        self.borrowed.replace(Some(borrowed));
        self.watch_latch();
        // Without a bus there are still pixels, and `ui` says what is missing.
        let _ = self.access.serve(None);
        Ok(())
    }

    /// `None` in any other session.
    pub fn with_borrowed<T>(&self, work: impl FnOnce(&mut Borrowed) -> T) -> Option<T> {
        self.borrowed.borrow_mut().as_mut().map(work)
    }

    fn lose_desktop(&self, borrowed: &mut Borrowed, cause: Error) {
        self.stop_driving(borrowed, cause.kind.error(format!("the desktop has gone ({cause})")));
        self.stopping.set(true);
    }

    fn stop_driving(&self, borrowed: &mut Borrowed, cause: Error) {
        if borrowed.trouble.is_none() {
            self.warn(&format!("driving stopped: {cause}"));
            borrowed.trouble = Some(cause);
        }
        self.handoff.borrow_mut().revoke();
    }

    /// Waits until the host has passed on all input so far, and learns what that did to its windows.
    pub async fn host_answers(&self, deadline: Instant) -> bool {
        let Some(sync) = self.with_borrowed(|borrowed| borrowed.link.sync()) else { return true };
        let has_answered = || self.with_borrowed(|borrowed| borrowed.link.heard.syncs >= sync) == Some(true);
        self.holds(deadline, has_answered).await && self.survey_host(deadline).await
    }

    pub async fn survey_host(&self, deadline: Instant) -> bool {
        let Some(order) = self.with_borrowed(|borrowed| borrowed.clerk.order(Order::Survey)) else { return true };
        self.holds(deadline, || self.with_borrowed(|borrowed| borrowed.clerk.has_done(order)) == Some(true)).await
    }

    /// Waits for a frame that the host draws after now, unless one came within `age`.
    pub async fn host_draws(&self, age: Duration, deadline: Instant) -> bool {
        let look = self.with_borrowed(|borrowed| {
            let is_fresh = borrowed.eyes.are_open() && borrowed.looked.is_some_and(|at| at.elapsed() < age);
            (borrowed.phase.sees() && !is_fresh).then(|| borrowed.eyes.look())
        });
        let Some(look) = look.flatten() else { return true };
        let has_seen = || self.with_borrowed(|borrowed| borrowed.eyes.has_seen(look)) == Some(true);
        let has_drawn = self.holds(deadline, has_seen).await;
        self.with_borrowed(|borrowed| borrowed.looked = has_drawn.then(Instant::now));
        has_drawn
    }
}
