//! A session's window on the human's desktop: opening it, closing it, and its two passes of the event loop.

use std::{
    cell::RefCell,
    os::fd::AsFd,
    path::PathBuf,
    rc::Rc,
    time::{Duration, Instant},
};

use agentcomp_latch::{Event, Store};
use agentcomp_protocol::{Error, Result, bail};
use agentcomp_strip::{keep_strip, theme::Button};
use agentcomp_ui::{
    link::{self, Link},
    paint::Fonts,
};

use super::window::{Window, input::Wish};
use crate::{
    runtime::{Runtime, on_readable},
    services::handoff::Handoff,
    wayland::Shared,
};

/// How often the ages on the strip are brought up to date.
const TICK: Duration = Duration::from_secs(1);

pub struct Attachment {
    runtime: Rc<Runtime>,
    compositor: Shared,
    handoff: Rc<RefCell<Handoff>>,
    window: RefCell<Option<Window>>,
}

impl Attachment {
    pub fn new(runtime: Rc<Runtime>, compositor: Shared, handoff: Rc<RefCell<Handoff>>) -> Self {
        Self { runtime, compositor, handoff, window: RefCell::default() }
    }

    pub fn is_attached(&self) -> bool {
        self.window.borrow().is_some()
    }

    /// Returns once the host has the window.
    pub async fn attach(self: &Rc<Self>, name: &str, socket: PathBuf, title: String) -> Result<()> {
        // Without it, the window's Pause button could not work.
        Store::new()?;
        let (link, fonts) = self.runtime.beside(move || Ok((Link::connect(&socket)?, Fonts::load()?))).await?;
        self.detach();
        let (this, connection) = (self.clone(), link.connection.clone());
        let fd = connection.as_fd().try_clone_to_owned().map_err(Error::cannot("watch the display"))?;
        on_readable(self.runtime.events(), fd, move |_| {
            let mut window = this.window.borrow_mut();
            let Some(read) =
                window.as_mut().filter(|window| window.link.connection == connection).map(|window| window.link.read())
            else {
                return false;
            };
            drop(window);
            read.map_err(|error| this.lose_window(&error)).is_ok()
        })?;
        self.window.replace(Some(Window::open(link, fonts, name, &title)));
        self.handoff.borrow_mut().watch_latch();
        self.handoff.borrow_mut().survey();

        let (deadline, mut awaited) = (Instant::now() + link::PATIENCE, None);
        let is_shown = || {
            let mut window = self.window.borrow_mut();
            let Some(window) = window.as_mut() else { return Some(false) };
            let awaited = window.layout.map(|_| *awaited.get_or_insert_with(|| window.link.sync()));
            // The first drawing comes after this, in the same round of the loop.
            if awaited.is_none() && window.frame.told().size.is_some() {
                self.runtime.waker().ping();
            }
            awaited.is_some_and(|awaited| window.link.heard.syncs >= awaited).then_some(true)
        };
        if self.runtime.until(deadline, is_shown).await != Some(true) {
            self.detach();
            bail!(Failed, "the display did not take the window; see `logs`");
        }
        Ok(())
    }

    pub fn detach(&self) {
        if let Some(window) = self.window.take() {
            // The event loop has the socket open too, and lets go of it when it reads this.
            let _ = rustix::net::shutdown(&window.link.connection, rustix::net::Shutdown::Both);
            let mut compositor = self.compositor.get();
            compositor.end_loan();
            compositor.release_human();
        }
    }

    fn lose_window(&self, error: &Error) {
        self.runtime.log().note(&format!("the window has gone: {error}"));
        self.detach();
    }

    /// Whether the human is at work in the window.
    pub fn is_in_use(&self) -> bool {
        self.is_attached()
            && (self.handoff.borrow().human.is_recent() || self.compositor.0.borrow().devices.human_holds())
    }

    /// Deals with the human's input. It comes before the steps, so that it overtakes them.
    pub fn listen(&self, gesture_end: Option<Instant>) {
        if self.window.borrow().as_ref().is_some_and(|window| window.frame.told().closed) {
            self.detach();
        }
        let (mut window, mut handoff) = (self.window.borrow_mut(), self.handoff.borrow_mut());
        if let Some(window) = window.as_mut() {
            for wish in window.sort_events() {
                let event = match wish {
                    Wish::Button(button @ (Button::Allow | Button::Deny)) => {
                        handoff.answer(button == Button::Allow);
                        None
                    }
                    Wish::Button(button) => button.event(&window.link.path),
                    Wish::ToggleQuiet => Some(Event::ToggleQuiet),
                };
                match event.map(|event| handoff.apply(event)) {
                    Some(Err(error)) => self.runtime.log().note(&error.message),
                    // The window may close, and the way to resume must stay.
                    Some(Ok(())) if handoff.latch().is_paused() => keep_strip(&window.link.path),
                    _ => {}
                }
            }
        }
        let mut compositor = self.compositor.0.borrow_mut();
        compositor.scene.newcomers.must_wait =
            handoff.is_taken() || (window.is_some() && (handoff.latch().is_paused() || handoff.human.is_recent()));
        if gesture_end.is_some() {
            return;
        }
        let is_impatient =
            window.as_ref().and_then(|window| window.human.patience()).is_some_and(|at| at <= Instant::now());
        if handoff.latch().is_paused() || is_impatient {
            compositor.shelve_held();
        }
        if let Some(window) = window.as_mut().filter(|_| !compositor.devices.agent_holds()) {
            window.deliver(&mut compositor, &mut handoff);
        }
    }

    /// Brings the window and the strips up to date. Returns when that is next due.
    pub fn present(&self, gesture_end: Option<Instant>) -> Option<Instant> {
        let (mut slot, mut handoff) = (self.window.borrow_mut(), self.handoff.borrow_mut());
        let is_watched = slot.as_ref().is_some_and(|window| window.frame.told().active);
        let lapse = handoff.publish(slot.as_ref().map(|window| window.link.path.clone()), is_watched);
        // What an agent holds is released as soon as its gesture allows.
        let must_release = handoff.latch().is_paused() && self.compositor.0.borrow().devices.agent_holds();
        let patience = slot.as_ref().and_then(|window| window.human.patience());
        let release = must_release.then(Instant::now).or(patience).map(|at| gesture_end.unwrap_or(at));
        let due = [lapse, release, handoff.lacks_watch().then(|| Instant::now() + TICK)].into_iter().flatten().min();
        let Some(window) = slot.as_mut() else { return due };
        let notice = handoff.notice();
        let presented = window.present(&mut self.compositor.get(), notice.as_ref());
        drop((slot, handoff));
        presented.unwrap_or_else(|error| self.lose_window(&error));
        due.into_iter().chain(notice.map(|_| Instant::now() + TICK)).min()
    }
}
