//! The event loop's two passes for the human: before the steps, and after them.

use std::{
    rc::Rc,
    time::{Duration, Instant},
};

use super::{hands::Wish, keep_strip, look::Button};
use crate::{
    context::Context,
    handoff::{self, Event},
    session::on_readable,
};

/// How often the ages on the strip are brought up to date.
const TICK: Duration = Duration::from_secs(1);

impl Context {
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
        if handoff.lacks_watch() {
            handoff.survey();
        }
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
                    Some(Err(error)) => self.apps.borrow().log().note(&error.message),
                    // The window may close, and the way to resume must stay.
                    Some(Ok(())) if handoff.latch().is_paused() => keep_strip(&window.link.path),
                    _ => {}
                }
            }
        }
        let mut desktop = self.desktop.borrow_mut();
        desktop.scene.newcomers.must_wait =
            handoff.is_taken() || (window.is_some() && (handoff.latch().is_paused() || handoff.human.is_recent()));
        if self.queue.gesture_end().is_some() {
            return;
        }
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
        // What an agent holds is released as soon as its gesture allows.
        let must_release = handoff.latch().is_paused() && self.desktop.borrow().devices.agent_holds();
        let patience = slot.as_ref().and_then(|window| window.hands.patience());
        let release = must_release.then(Instant::now).or(patience).map(|at| self.queue.gesture_end().unwrap_or(at));
        let due = [lapse, release, handoff.lacks_watch().then(|| Instant::now() + TICK)].into_iter().flatten().min();
        let Some(window) = slot.as_mut() else { return due };
        let notice = handoff.notice();
        let presented = window.present(&mut self.desktop(), notice.as_ref());
        drop((slot, handoff));
        presented.unwrap_or_else(|error| self.lose_window(&error));
        due.into_iter().chain(notice.map(|_| Instant::now() + TICK)).min()
    }
}
