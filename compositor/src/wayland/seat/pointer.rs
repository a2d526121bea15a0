//! Pointer events.

use std::time::{Duration, Instant};

use agentcomp_a11y::Kind;
use agentcomp_protocol::action::{Button, Direction};
use agentcomp_ui::virtual_input::now;
use smithay::{
    backend::input::{Axis, AxisSource, ButtonState},
    input::pointer::{AxisFrame, ButtonEvent, MotionEvent, RelativeMotionEvent},
    reexports::wayland_server::{Resource, protocol::wl_surface::WlSurface},
    utils::{Logical, Point, SERIAL_COUNTER},
};

use super::Devices;
use crate::wayland::Compositor;

/// A surface, and where its corner is.
pub(super) type Under = (WlSurface, Point<f64, Logical>);

/// What libinput reports for one notch of a wheel.
const NOTCH: f64 = 15.0;

/// How far a drag and drop has come.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Drag {
    None,
    /// `welcome`: the surface under the pointer has named an action that it would take.
    Carrying {
        welcome: bool,
    },
    Dropped {
        accepted: bool,
    },
}

/// Above what any toolkit takes as the time, and the logical distance, of a double click.
const DOUBLE_CLICK_TIME: Duration = Duration::from_millis(520);
/// GTK 3 allows twice its double click time for a third click.
const TRIPLE_CLICK_TIME: Duration = Duration::from_millis(820);
const DOUBLE_CLICK_DISTANCE: f64 = 11.0;

pub(super) struct PastClick {
    button: Button,
    position: (i32, i32),
    /// When apps will have forgotten it.
    until: Instant,
    is_read: bool,
}

impl Compositor {
    /// Until when a click at this point would be counted together with an earlier one. GTK counts
    /// for each widget, so a click elsewhere in between does not help.
    pub(crate) fn click_merges_until(&self, button: Button, (x, y): (i32, i32)) -> Option<Instant> {
        let reach = DOUBLE_CLICK_DISTANCE * self.scene.output().scale();
        let is_near =
            |click: &&PastClick| f64::from(x.abs_diff(click.position.0).max(y.abs_diff(click.position.1))) < reach;
        let near = self.devices.clicks.iter().filter(|click| click.button == button).filter(is_near);
        near.map(|click| click.until).max().filter(|&until| Instant::now() < until)
    }
}

impl Devices {
    /// Some toolkits time a click by when they read it, which on a busy machine is well after it was sent.
    pub fn note_clicks_read(&mut self) {
        if let Some(click) = self.clicks.last_mut().filter(|click| !click.is_read) {
            (click.until, click.is_read) = (click.until.max(Instant::now() + DOUBLE_CLICK_TIME), true);
        }
    }

    /// When apps will have forgotten every click so far.
    pub fn clicks_forgotten(&self) -> Option<Instant> {
        self.clicks.iter().map(|click| click.until).max()
    }

    pub fn position(&self) -> Option<(i32, i32)> {
        self.position
    }

    pub fn pointer_focus(&self) -> Option<WlSurface> {
        self.pointer.current_focus()
    }
}

impl Compositor {
    pub fn move_pointer(&mut self, to: (i32, i32)) {
        self.devices.position = Some(to);
        self.devices.relay.iter().for_each(|input| input.point(to, self.scene.output().size()));
        self.follow_pointer();
    }

    /// Where the pointer is: the human's while they have it, and otherwise the agent's.
    fn location(&self) -> Option<Point<f64, Logical>> {
        self.devices.visitor.place.unwrap_or_else(|| Some(self.scene.output().point(self.devices.position?)))
    }

    pub(super) fn follow_pointer(&mut self) {
        let entered = self.devices.pointer_focus();
        self.send_motion(self.under_pointer());
        // Entering carries a position, but toolkits only hover on motion.
        if self.devices.pointer_focus() != entered {
            self.send_motion(self.under_pointer());
        }
    }

    /// Tells apps when something else has come to be under a pointer that did not move.
    pub(super) fn refocus_pointer(&mut self) {
        let under = self.under_pointer();
        if under != self.devices.under {
            self.send_motion(under);
        }
    }

    /// While a menu is open, only its own app gets pointer events.
    fn under_pointer(&self) -> Option<Under> {
        let hit = self.scene.hit(self.location()?)?;
        let menu = self.scene.focus().filter(|focus| focus.kind == Kind::Menu);
        menu.is_none_or(|menu| menu.surface.id().same_client_as(&hit.surface.id()))
            .then(|| (hit.surface, hit.origin.to_f64()))
    }

    fn send_motion(&mut self, under: Option<Under>) {
        let location = self.location().unwrap_or_else(|| self.devices.pointer.current_location());
        let pointer = self.devices.pointer.clone();
        self.devices.under.clone_from(&under);
        let (delta, client) =
            (location - pointer.current_location(), under.as_ref().and_then(|under| under.0.client()));
        let is_wanted = match client.is_some_and(|client| crate::wayland::peer::Peer::of(&client).is_xwayland()) {
            // With this, it moves and scrolls by one device, and the human's first notch is not lost. The agent's wheel is nudged instead.
            true => self.devices.visitor.place.is_some(),
            false => delta != Point::default(),
        };
        if is_wanted {
            pointer.relative_motion(
                self,
                under.clone(),
                &RelativeMotionEvent { delta, delta_unaccel: delta, utime: u64::from(now()) * 1000 },
            );
        }
        pointer.motion(self, under, &MotionEvent { location, serial: SERIAL_COUNTER.next_serial(), time: now() });
        pointer.frame(self);
    }

    pub(super) fn send_button(&mut self, button: Button, down: bool) {
        let position = self.devices.position.unwrap_or_default();

        self.devices.clicks.retain(|click| Instant::now() < click.until);
        let is_repeat = down && self.click_merges_until(button, position).is_some();
        let until = Instant::now() + if is_repeat { TRIPLE_CLICK_TIME } else { DOUBLE_CLICK_TIME };
        self.devices.clicks.push(PastClick { button, position, until, is_read: false });
        self.devices.relay.iter().for_each(|input| input.button(button_code(button), down));
        // From linux/input-event-codes.h. Mice report back and forward as "side" and "extra".
        self.send_button_code(button_code(button), down);
    }

    pub(super) fn send_button_code(&mut self, button: u32, down: bool) {
        if down && !self.devices.pointer.is_grabbed() {
            self.focus_for_press();
        }
        let state = if down { ButtonState::Pressed } else { ButtonState::Released };
        let pointer = self.devices.pointer.clone();
        pointer.button(self, &ButtonEvent { serial: SERIAL_COUNTER.next_serial(), time: now(), button, state });
        pointer.frame(self);
    }

    /// A press raises its window. While a menu is open, its app decides what a press on its own
    /// windows does, and a press anywhere else only closes the menu.
    fn focus_for_press(&mut self) {
        let focus = self.scene.focus().map(|focus| (focus.kind, focus.window));
        let window = self.location().and_then(|point| self.scene.hit(point)).map(|hit| hit.placed.window);
        match (focus, window) {
            (Some((Kind::Menu, _)), _) if self.under_pointer().is_none() => self.scene.dismiss_menus(),
            (Some((Kind::Menu, _)), _) | (_, None) => {}
            (focus, Some(window)) => {
                if focus.is_none_or(|(_, focused)| focused != window) {
                    self.scene.raise(window);
                    self.arrange();
                }
            }
        }
    }

    /// Takes a drag off its target, so that letting go drops nothing.
    pub(super) fn abandon_drag(&mut self) {
        if matches!(self.devices.drag, Drag::Carrying { .. }) {
            self.send_motion(None);
        }
    }

    /// Xwayland moves and scrolls by two devices, and toolkits only take their bearings from a
    /// device's first turn. This is one that is too small to count. X also adds such turns up
    /// until they make a notch, so the sum has to lean the way that the notches will go.
    pub(crate) fn nudge_wheel(&mut self, direction: Direction) {
        let (axis, sign) = axis_of(direction);
        let sum = &mut self.devices.nudges[usize::from(axis == Axis::Vertical)];
        let wanted = if *sum == sign { 2 * sign } else { sign };
        let step = wanted - std::mem::replace(sum, wanted);
        self.send_axis(AxisFrame::new(now()).source(AxisSource::Wheel).value(axis, f64::from(step) / 256.0));
    }

    pub(crate) fn scroll(&mut self, direction: Direction, notches: u32) {
        let (axis, sign) = axis_of(direction);
        let notches = sign * notches as i32;
        self.devices
            .relay
            .iter()
            .for_each(|input| input.turn(axis == Axis::Vertical, NOTCH * f64::from(notches), notches));
        let frame = AxisFrame::new(now())
            .source(AxisSource::Wheel)
            .value(axis, NOTCH * f64::from(notches))
            .v120(axis, 120 * notches);
        self.send_axis(frame);
    }

    pub(super) fn send_axis(&mut self, frame: AxisFrame) {
        let pointer = self.devices.pointer.clone();
        pointer.axis(self, frame);
        pointer.frame(self);
    }
}

/// As in `linux/input-event-codes.h`.
pub fn button_code(button: Button) -> u32 {
    match button {
        Button::Left => 0x110,
        Button::Right => 0x111,
        Button::Middle => 0x112,
        Button::Back => 0x113,
        Button::Forward => 0x114,
    }
}

fn axis_of(direction: Direction) -> (Axis, i32) {
    match direction {
        Direction::Up => (Axis::Vertical, -1),
        Direction::Down => (Axis::Vertical, 1),
        Direction::Left => (Axis::Horizontal, -1),
        Direction::Right => (Axis::Horizontal, 1),
    }
}
