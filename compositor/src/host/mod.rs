//! What the human sees on their own desktop, the host: a session's window, and the strip.

mod clipboard;
mod cursor;
mod events;
mod hands;
mod keys;
mod link;
mod look;
mod mirror;
mod overlay;
mod pane;
mod strip;
mod window;

use std::{
    os::fd::AsFd,
    path::PathBuf,
    rc::Rc,
    time::{Duration, Instant},
};

use agentcomp_protocol::{Error, Result, bail};

pub use self::{
    hands::LONGEST_GESTURE,
    overlay::{STRIP_COMMAND, attached_hosts, be_strip, keep_strip, pause, quiet},
    pane::APP_ID,
    window::Window,
};
use self::{hands::Wish, link::Link, look::Button};
use crate::{
    context::Context,
    handoff::{self, Event, Store},
    paint::Fonts,
    session::on_readable,
};

/// How often the ages on the strip are brought up to date.
const TICK: Duration = Duration::from_millis(250);

impl Context {
    /// Returns once the host has the window.
    pub async fn attach(self: &Rc<Self>, socket: PathBuf, title: String) -> Result<()> {
        // Without it, the window's Pause button could not work.
        Store::new()?;
        let (link, fonts) = self.beside(move || Ok((Link::connect(&socket)?, Fonts::load()?))).await?;
        self.detach();
        let (context, connection) = (self.clone(), link.connection.clone());
        let fd = connection.as_fd().try_clone_to_owned().map_err(Error::cannot("watch the display"))?;
        on_readable(&self.events, fd, move |_| {
            let mut window = context.window.borrow_mut();
            let Some(read) =
                window.as_mut().filter(|window| window.link.connection == connection).map(|window| window.link.read())
            else {
                return false;
            };
            drop(window);
            read.map_err(|error| context.lose_window(&error)).is_ok()
        })?;
        self.window.replace(Some(Window::open(link, fonts, &self.name, &title)));
        self.watch_latch();
        self.handoff.borrow_mut().survey();

        let (deadline, mut awaited) = (Instant::now() + link::PATIENCE, None);
        let is_shown = || {
            let mut window = self.window.borrow_mut();
            let Some(window) = window.as_mut() else { return Some(false) };
            let awaited = window.layout.map(|_| *awaited.get_or_insert_with(|| window.link.sync()));
            // The first drawing comes after this, in the same round of the loop.
            if awaited.is_none() && window.frame.told().size.is_some() {
                self.waker.ping();
            }
            (awaited == Some(window.link.heard.syncs)).then_some(true)
        };
        if self.until(deadline, is_shown).await != Some(true) {
            self.detach();
            bail!(Failed, "the display did not take the window; see `logs`");
        }
        Ok(())
    }

    pub fn detach(&self) {
        if let Some(window) = self.window.take() {
            // The event loop has the socket open too, and lets go of it when it reads this.
            let _ = rustix::net::shutdown(&window.link.connection, rustix::net::Shutdown::Both);
            let mut desktop = self.desktop();
            desktop.end_loan();
            desktop.release_human();
        }
    }

    fn lose_window(&self, error: &Error) {
        self.apps.borrow().log().note(&format!("the window has gone: {error}"));
        self.detach();
    }

    /// Whether the human is at work in the window.
    pub fn is_in_use(&self) -> bool {
        let is_attached = self.window.borrow().is_some();
        is_attached && (self.handoff.borrow().human.is_recent() || self.desktop.borrow().devices.human_holds())
    }

    /// From now on, a change of the latch wakes the loop. Most sessions never need that.
    pub fn watch_latch(self: &Rc<Self>) {
        let (context, watch) = (self.clone(), self.handoff.borrow_mut().watch());
        let _ = watch.map(|watch| {
            on_readable(&self.events, watch, move |watch| {
                handoff::drain(watch);
                context.handoff.borrow_mut().survey();
                true
            })
        });
    }

    /// Deals with the human's input. It comes before the steps, so that it overtakes them.
    pub fn hear_human(&self) {
        if self.window.borrow().as_ref().is_some_and(|window| window.frame.told().closed) {
            self.detach();
        }
        let (mut window, mut handoff) = (self.window.borrow_mut(), self.handoff.borrow_mut());
        if let Some(window) = window.as_mut() {
            for wish in window.sort_events() {
                let event = match wish {
                    Wish::Button(button @ (Button::Allow | Button::Deny)) => {
                        handoff
                            .question
                            .iter_mut()
                            .for_each(|question| question.answer = Some(button == Button::Allow));
                        None
                    }
                    Wish::Button(button) => button.event(&window.link.path),
                    Wish::ToggleQuiet => Some(Event::ToggleQuiet),
                };
                match event.map(|event| handoff.apply(event)) {
                    Some(Err(error)) => self.apps.borrow().log().note(&error.message),
                    // The window may close, and the way to resume must stay.
                    Some(Ok(())) if handoff.latch().is_paused() => keep_strip(&window.link.path),
                    _ => {}
                }
            }
        }
        if self.queue.is_in_gesture() {
            return;
        }
        let mut desktop = self.desktop.borrow_mut();
        let is_impatient =
            window.as_ref().and_then(|window| window.hands.patience()).is_some_and(|at| at <= Instant::now());
        if handoff.latch().is_paused() || is_impatient {
            desktop.shelve_held();
        }
        if let Some(window) = window.as_mut().filter(|_| !desktop.devices.agent_holds()) {
            window.deliver(&mut desktop, &mut handoff);
        }
    }

    /// Brings the window and the strips up to date. Returns when that is next due.
    pub fn show_human(&self) -> Option<Instant> {
        let (mut slot, mut handoff) = (self.window.borrow_mut(), self.handoff.borrow_mut());
        let is_watched = slot.as_ref().is_some_and(|window| window.frame.told().active);
        let lapse = handoff.publish(slot.as_ref().map(|window| window.link.path.clone()), is_watched);
        if handoff.latch().is_paused() && self.desktop.borrow().devices.agent_holds() && !self.queue.is_in_gesture() {
            self.waker.ping();
        }
        let Some(window) = slot.as_mut() else { return lapse };
        let notice = handoff.notice();
        let (presented, patience) = (window.present(&self.desktop(), notice.as_ref()), window.hands.patience());
        drop((slot, handoff));
        presented.unwrap_or_else(|error| self.lose_window(&error));
        let patience = patience.filter(|_| !self.queue.is_in_gesture());
        lapse.into_iter().chain(patience).chain(notice.map(|_| Instant::now() + TICK)).min()
    }
}
