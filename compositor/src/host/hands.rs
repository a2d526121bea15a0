//! The human's input in the window: what is for the strip, and what waits its turn for the apps.

use std::{
    collections::VecDeque,
    time::{Duration, Instant},
};

use wayland_protocols::xdg::shell::client::xdg_toplevel::ResizeEdge;

use super::{
    Window,
    clipboard::Bridge,
    keys::{Keys, Shortcut},
    look::{Button, FOOTER},
};
use crate::client::{
    events::{Event, LEFT_BUTTON},
    link::Link,
};
use crate::{Desktop, handoff::Handoff, seat::Input};

/// How long the human waits for an agent to let go of what it keeps held.
pub const LONGEST_HOLD: Duration = Duration::from_secs(1);

/// The width of the footer's right end, which resizes the window. The rest of it moves the window.
const GRIP: f64 = 26.0;

pub struct Hands {
    keys: Keys,
    pub clipboard: Bridge,
    /// In the window.
    pointer: Option<(f64, f64)>,
    is_over_picture: bool,
    /// The buttons whose presses went to the apps.
    buttons: Vec<u32>,
    waiting: VecDeque<Pending>,
    /// When the first press that is still waiting came.
    waiting_since: Option<Instant>,
}

enum Pending {
    Input(Input),
    Copy,
    Paste,
}

/// What the human asks of us, and not of an app.
pub enum Wish {
    Button(Button),
    ToggleQuiet,
}

impl Hands {
    pub fn new(link: &Link) -> Self {
        let (keys, clipboard) = (Keys::default(), Bridge::new(link));
        Self {
            keys,
            clipboard,
            pointer: None,
            is_over_picture: false,
            buttons: vec![],
            waiting: VecDeque::new(),
            waiting_since: None,
        }
    }

    /// `None` if the pointer is not in the window.
    pub fn is_over_app(&self) -> Option<bool> {
        self.pointer.map(|_| self.is_over_picture)
    }

    fn add(&mut self, inputs: impl IntoIterator<Item = Input>) {
        for input in inputs {
            if matches!((self.waiting.back(), &input), (Some(Pending::Input(Input::Point(_))), Input::Point(_))) {
                self.waiting.pop_back();
            }
            if is_press(&input) {
                self.waiting_since.get_or_insert_with(Instant::now);
            }
            self.waiting.push_back(Pending::Input(input));
        }
    }

    /// When an agent that keeps something held has to give way.
    pub fn patience(&self) -> Option<Instant> {
        self.waiting_since.map(|since| since + LONGEST_HOLD)
    }
}

fn is_press(input: &Input) -> bool {
    matches!(input, Input::Button(_, true) | Input::Key { down: true, .. } | Input::Wheel(_))
}

impl Window {
    /// Sorts what the host has sent.
    pub(super) fn sort_events(&mut self) -> Vec<Wish> {
        let (mut wishes, events) = (vec![], std::mem::take(&mut self.link.heard.events));
        let may_be_agents = !events.is_empty() && crate::handoff::is_borrowed();
        for event in events {
            let hands = &mut self.hands;
            match event {
                Event::Key(_, true) | Event::Wheel(_) if may_be_agents => {}
                Event::Moved(place) if may_be_agents => drop(self.track(Some(place))),
                Event::Button(_, true) if may_be_agents => self.strip.press_only_pause(),
                // A window may come under a pointer that has not moved.
                Event::Entered(_, place) => drop(self.track(Some(place))),
                Event::Moved(place) => {
                    let input = self.track(Some(place));
                    self.hands.add([input]);
                }
                Event::Left => {
                    let releases: Vec<_> = hands.buttons.drain(..).map(|code| Input::Button(code, false)).collect();
                    let input = self.track(None);
                    self.hands.add(releases.into_iter().chain([input]));
                }
                Event::Button(code, false) if hands.buttons.contains(&code) => {
                    hands.buttons.retain(|&other| other != code);
                    hands.add([Input::Button(code, false)]);
                }
                Event::Button(code, down) => {
                    if down && self.aim() {
                        self.hands.buttons.push(code);
                        self.hands.add([Input::Button(code, true)]);
                    } else if code == LEFT_BUTTON {
                        wishes.extend(self.strip.press(down).map(Wish::Button));
                        self.grip(down);
                    }
                }
                Event::Wheel(frame) => {
                    if self.aim() {
                        self.hands.add([Input::Wheel(frame)]);
                    }
                }
                Event::Keymap(keymap) => hands.keys.set_keymap(keymap),
                Event::Repeat(rate, delay) => hands.keys.set_repeat((rate, delay)),
                Event::Modifiers(modifiers) => {
                    let input = hands.keys.set_modifiers(modifiers);
                    hands.add(input);
                }
                Event::Key(code, down) => {
                    let (shortcut, inputs) = hands.keys.key(code, down);
                    match shortcut {
                        Some(Shortcut::Pause) => wishes.push(Wish::Button(Button::Pause)),
                        Some(Shortcut::Quiet) => wishes.push(Wish::ToggleQuiet),
                        Some(Shortcut::Copy) => hands.waiting.push_back(Pending::Copy),
                        Some(Shortcut::Paste) => hands.waiting.push_back(Pending::Paste),
                        None => {}
                    }
                    hands.add(inputs);
                }
                Event::Unfocused => {
                    let inputs = hands.keys.release_all();
                    hands.add(inputs);
                }
            }
        }
        wishes
    }

    /// Notes where the pointer is, and returns what apps would be told of it. A drag stays theirs.
    fn track(&mut self, place: Option<(f64, f64)>) -> Input {
        let (hands, corner) = (&mut self.hands, self.strip_at);
        let is_dragging = !hands.buttons.is_empty();
        let on_strip = self
            .strip
            .point(place.filter(|_| !is_dragging).map(|(x, y)| (x - f64::from(corner.0), y - f64::from(corner.1))));
        let inside = place
            .zip(self.layout)
            .filter(|&((x, y), layout)| is_dragging || (!on_strip && layout.picture.contains((x as i32, y as i32))));
        (hands.pointer, hands.is_over_picture) = (place, inside.is_some());
        Input::Point(inside.map(|(place, layout)| layout.to_session(place)))
    }

    /// Gets the apps ready for a button or the wheel, if the pointer is over them.
    fn aim(&mut self) -> bool {
        let place = self.track(self.hands.pointer);
        if self.hands.is_over_picture {
            let prelude = self.hands.keys.prelude();
            self.hands.add([place].into_iter().chain(prelude));
        }
        self.hands.is_over_picture
    }

    /// Some hosts draw no title bar, so the footer serves as one.
    fn grip(&self, down: bool) {
        let (Some((x, y)), Some(layout), Some(seat)) = (self.hands.pointer, self.layout, &self.link.heard.seat) else {
            return;
        };
        match (down && y >= f64::from(layout.size.1 - FOOTER), x >= f64::from(layout.size.0) - GRIP) {
            (true, true) => self.toplevel.resize(seat, self.link.heard.press, ResizeEdge::BottomRight),
            (true, false) => self.toplevel._move(seat, self.link.heard.press),
            (false, _) => {}
        }
    }

    /// Hands all that waits to the apps.
    pub(super) fn deliver(&mut self, desktop: &mut Desktop, handoff: &mut Handoff) {
        let hands = &mut self.hands;
        let is_overdue = hands.patience().is_some_and(|at| at <= Instant::now());
        // An X11 app has to be able to get the clipboard by the time that the paste key reaches it.
        while is_overdue || desktop.x11.as_ref().is_none_or(crate::x11::Bridge::is_caught_up) {
            let Some(pending) = hands.waiting.pop_front() else {
                hands.waiting_since = None;
                return;
            };
            desktop.arrange();
            let input = match pending {
                Pending::Input(input) => input,
                Pending::Copy => {
                    hands.clipboard.copy(desktop);
                    continue;
                }
                Pending::Paste => {
                    hands.clipboard.paste(&self.link, desktop);
                    desktop.instruct_x11();
                    continue;
                }
            };
            match &input {
                Input::Point(Some(_)) => handoff.human.moved(),
                Input::Button(_, false) | Input::Key { down: false, is_modifier: false, .. } => {
                    handoff.human.released();
                    hands.clipboard.touched(desktop);
                }
                input if is_press(input) => {
                    handoff.human.pressed();
                    hands.clipboard.touched(desktop);
                }
                _ => {}
            }
            desktop.take_human_input(input);
        }
    }
}
