//! The session that is the human's own desktop. It runs no apps: its input goes to the host, and its pixels come from there.

mod ipc_worker;
mod scene_sync;
#[cfg_attr(not(feature = "libinput"), path = "no_touch.rs")]
mod touch;
mod turn;

use std::{
    cell::RefCell,
    io,
    os::fd::AsFd,
    path::PathBuf,
    rc::Rc,
    sync::Arc,
    time::{Duration, Instant},
};

use agentcomp_desktops::HostIpc;
use agentcomp_protocol::{Error, ErrorKind, Rect, Result, WindowId, bail, text::quoted};
use agentcomp_strip::Overlay;
use agentcomp_ui::{
    link::{self, Link},
    screencopy::Screencopy,
    virtual_input::InputManagers,
};
use wayland_protocols_wlr::layer_shell::v1::client::zwlr_layer_shell_v1::ZwlrLayerShellV1;

use self::{
    ipc_worker::{IpcWorker, Order},
    touch::Touches,
    turn::Phase,
};
use crate::{
    runtime::{FOREVER, Runtime, on_readable},
    services::{handoff::Handoff, lifetime::Lifetime},
    wayland::Shared,
};

/// After a step, frames are copied for this long, so that the next one need not wait for its first.
const AFTERGLOW: Duration = Duration::from_secs(1);

/// The desktop that is to be driven.
pub struct Host {
    /// The socket of its Wayland display.
    pub display: PathBuf,
    pub ipc: Arc<dyn HostIpc>,
    pub pause_on_touch: bool,
    /// Fails unless the human has turned driving on, and still has.
    pub check_allowed: fn() -> Result<()>,
}

pub struct HostControl {
    runtime: Rc<Runtime>,
    compositor: Shared,
    handoff: Rc<RefCell<Handoff>>,
    lifetime: Rc<Lifetime>,
    host: Host,
    state: RefCell<HostState>,
}

struct HostState {
    link: Link,
    worker: IpcWorker,
    overlay: Overlay,
    managers: InputManagers,
    screencopy: Screencopy,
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
    trouble: Option<Error>,
    /// The window that was last found to have the keyboard.
    keyboard: Option<WindowId>,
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

impl HostControl {
    pub fn start(
        host: Host,
        runtime: Rc<Runtime>,
        compositor: Shared,
        handoff: Rc<RefCell<Handoff>>,
        lifetime: Rc<Lifetime>,
    ) -> Result<Rc<Self>> {
        let mut link = Link::connect(&host.display)?;
        link.needed::<ZwlrLayerShellV1>(1..=1)?;
        let (managers, mut screencopy, overlay) =
            (InputManagers::bind(&link)?, Screencopy::bind(&link)?, Overlay::new(&link)?);
        screencopy.follow_outputs(&link);
        link.round_trip()?;
        let socket = link.connection.as_fd().try_clone_to_owned().map_err(Error::cannot("watch the display"))?;
        let touches = host.pause_on_touch.then(Touches::new).transpose()?;
        if let Some(touches) = &touches {
            let devices = touches.fd().try_clone_to_owned().map_err(Error::cannot("watch the input devices"))?;
            // The loop only has to wake.
            on_readable(runtime.events(), devices, |_| true)?;
        }
        let mut state = HostState {
            link,
            worker: IpcWorker::start(host.ipc.clone(), runtime.waker())?,
            overlay,
            managers,
            screencopy,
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
        state.follow_screens(&mut compositor.get())?;
        handoff.borrow_mut().watch_latch();
        let control = Rc::new(Self { runtime, compositor, handoff, lifetime, host, state: state.into() });
        let this = control.clone();
        on_readable(control.runtime.events(), socket, move |_| {
            let state = &mut *this.state.borrow_mut();
            state.link.read().map_err(|error| this.lose_desktop(state, error)).is_ok()
        })?;
        Ok(control)
    }

    /// Whether the drive's input may go out now. A step of its holder's keeps the screens being copied.
    pub fn is_ready_for_step(&self, is_holders: bool) -> bool {
        let mut state = self.state.borrow_mut();
        state.used = is_holders.then(Instant::now).or(state.used);
        matches!(state.phase, Phase::Driving) && state.unshown_since.is_none()
    }

    /// Whether this window has yet to be found to have the keyboard.
    pub fn doubts_keyboard(&self, focus: Option<WindowId>) -> bool {
        self.state.borrow().keyboard != focus
    }

    pub fn confirm_keyboard(&self, focus: Option<WindowId>) {
        self.state.borrow_mut().keyboard = focus;
    }

    pub fn check_allowed(&self) -> Result<()> {
        (self.host.check_allowed)()
    }

    /// Fails with why the last drive was ended for its holder, if it was.
    pub fn check_trouble(&self) -> Result<()> {
        let Some(cause) = &self.state.borrow().trouble else { return Ok(()) };
        bail!(Failed, "driving stopped: {cause}; tell the human, or `drive begin` again")
    }

    pub fn forget_trouble(&self) {
        self.state.borrow_mut().trouble = None;
    }

    pub(super) fn check_holder(&self, token: Option<&String>) -> Result<()> {
        let handoff = self.handoff.borrow();
        match handoff.drive() {
            _ if handoff.is_holder(token) => Ok(()),
            Some(drive) => bail!(
                Held,
                "{} has the desktop, for {}; if that is you, pass the token that `drive begin` printed, as AGENTCOMP_DRIVE or over HTTP as ?drive=; if not, `drive begin` waits your turn",
                quoted(&drive.who),
                quoted(&drive.line)
            ),
            None if token.is_some() && self.check_trouble().is_err() => self.check_trouble(),
            None => bail!(
                Held,
                "nothing is seen or done on the desktop outside a drive, and none is open; ask with `drive begin`"
            ),
        }
    }

    /// Has the host do something to a window.
    pub async fn order(&self, window: WindowId, order: fn(&dyn HostIpc, u64) -> io::Result<()>) -> Result<()> {
        let key = self.state.borrow().keys.iter().find(|(_, id)| *id == window).map(|known| known.0);
        let (ipc, key) =
            (self.host.ipc.clone(), key.ok_or(ErrorKind::NotFound.error("that window has gone; see `windows`"))?);
        self.runtime.beside(move || order(&*ipc, key).map_err(Error::cannot("have the desktop do that"))).await?;
        self.catch_up(FOREVER).await
    }

    fn lose_desktop(&self, state: &mut HostState, cause: Error) {
        self.stop_driving(state, cause.kind.error(format!("the desktop has gone ({cause})")));
        self.lifetime.stop();
    }

    fn stop_driving(&self, state: &mut HostState, cause: Error) {
        if state.trouble.is_none() {
            self.runtime.warn(&format!("driving stopped: {cause}"));
            state.trouble = Some(cause);
        }
        self.handoff.borrow_mut().revoke();
    }

    pub(super) async fn catch_up(&self, age: Duration) -> Result<()> {
        let deadline = Instant::now() + link::PATIENCE;
        if !(self.draws(age, deadline).await && self.survey(deadline).await) {
            self.check_trouble()?;
            bail!(Timeout, "the desktop draws no frames; a screen may be off, so tell the human");
        }
        Ok(())
    }

    /// Waits until the host has passed on all input so far, and learns what that did to its windows.
    pub(super) async fn answers(&self, deadline: Instant) -> bool {
        let sync = self.state.borrow_mut().link.sync();
        self.runtime.holds(deadline, || self.state.borrow().link.heard.syncs >= sync).await
            && self.survey(deadline).await
    }

    async fn survey(&self, deadline: Instant) -> bool {
        let order = self.state.borrow_mut().worker.order(Order::Survey);
        self.runtime.holds(deadline, || self.state.borrow().worker.has_done(order)).await
    }

    /// Waits for a frame that the host draws after now, unless one came within `age`. We cannot ping another
    /// compositor's app or see its commits, so this is how a picture is known to have settled.
    pub(super) async fn draws(&self, age: Duration, deadline: Instant) -> bool {
        let look = {
            let mut state = self.state.borrow_mut();
            let is_fresh = state.screencopy.are_open() && state.looked.is_some_and(|at| at.elapsed() < age);
            (state.phase.sees() && !is_fresh).then(|| state.screencopy.look())
        };
        let Some(look) = look else { return true };
        let has_drawn = self.runtime.holds(deadline, || self.state.borrow().screencopy.has_seen(look)).await;
        self.state.borrow_mut().looked = has_drawn.then(Instant::now);
        has_drawn
    }
}
