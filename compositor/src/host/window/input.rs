//! The human's input in the window: what is for the strip, and what waits its turn for the apps.

use std::{
    collections::VecDeque,
    time::{Duration, Instant},
};

use agentcomp_strip::theme::{Button, FOOTER};
use agentcomp_ui::{
    events::{Event, LEFT_BUTTON},
    link::Link,
};
use wayland_protocols::xdg::shell::client::xdg_toplevel::ResizeEdge;

use super::{
    Window,
    clipboard::ClipboardBridge,
    keys::{Keys, Shortcut},
};
use crate::{
    services::handoff::Handoff,
    wayland::{Compositor, seat::Input},
};

/// How long the human waits for an agent to let go of what it keeps held.
pub const LONGEST_HOLD: Duration = Duration::from_secs(1);

/// The width of the footer's right end, which resizes the window. The rest of it moves the window.
const GRIP: f64 = 26.0;

pub struct HumanInput {
    keys: Keys,
    pub clipboard: ClipboardBridge,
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

impl HumanInput {
    pub fn new(link: &Link) -> Self {
        let (keys, clipboard) = (Keys::default(), ClipboardBridge::new(link));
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
    pub fn sort_events(&mut self) -> Vec<Wish> {
        let (mut wishes, events) = (vec![], std::mem::take(&mut self.link.heard.events));
        let may_be_agents = !events.is_empty() && agentcomp_latch::is_host_driven();
        for event in events {
            let human = &mut self.human;
            match event {
                Event::Key(_, true) | Event::Wheel(_) if may_be_agents => {}
                Event::Moved(place) if may_be_agents => drop(self.track(Some(place))),
                Event::Button(_, true) if may_be_agents => self.strip.press_only_pause(),
                // A window may come under a pointer that has not moved.
                Event::Entered(_, place) => drop(self.track(Some(place))),
                Event::Moved(place) => {
                    let input = self.track(Some(place));
                    self.human.add([input]);
                }
                Event::Left => {
                    let releases: Vec<_> = human.buttons.drain(..).map(|code| Input::Button(code, false)).collect();
                    let input = self.track(None);
                    self.human.add(releases.into_iter().chain([input]));
                }
                Event::Button(code, false) if human.buttons.contains(&code) => {
                    human.buttons.retain(|&other| other != code);
                    human.add([Input::Button(code, false)]);
                }
                Event::Button(code, down) => {
                    if down && self.aim() {
                        self.human.buttons.push(code);
                        self.human.add([Input::Button(code, true)]);
                    } else if code == LEFT_BUTTON {
                        wishes.extend(self.strip.press(down).map(Wish::Button));
                        self.grip(down);
                    }
                }
                Event::Wheel(frame) => {
                    if self.aim() {
                        self.human.add([Input::Wheel(frame)]);
                    }
                }
                Event::Keymap(keymap) => human.keys.set_keymap(keymap),
                Event::Repeat(rate, delay) => human.keys.set_repeat((rate, delay)),
                Event::Modifiers(modifiers) => {
                    let input = human.keys.set_modifiers(modifiers);
                    human.add(input);
                }
                Event::Key(code, down) => {
                    let (shortcut, inputs) = human.keys.key(code, down);
                    match shortcut {
                        Some(Shortcut::Pause) => wishes.push(Wish::Button(Button::Pause)),
                        Some(Shortcut::Quiet) => wishes.push(Wish::ToggleQuiet),
                        Some(Shortcut::Copy) => human.waiting.push_back(Pending::Copy),
                        Some(Shortcut::Paste) => human.waiting.push_back(Pending::Paste),
                        None => {}
                    }
                    human.add(inputs);
                }
                Event::Unfocused => {
                    let inputs = human.keys.release_all();
                    human.add(inputs);
                }
            }
        }
        wishes
    }

    /// Notes where the pointer is, and returns what apps would be told of it. A drag stays theirs.
    fn track(&mut self, place: Option<(f64, f64)>) -> Input {
        let (human, corner) = (&mut self.human, self.strip_at);
        let is_dragging = !human.buttons.is_empty();
        let on_strip = self
            .strip
            .point(place.filter(|_| !is_dragging).map(|(x, y)| (x - f64::from(corner.0), y - f64::from(corner.1))));
        let inside = place
            .zip(self.layout)
            .filter(|&((x, y), layout)| is_dragging || (!on_strip && layout.picture.contains((x as i32, y as i32))));
        (human.pointer, human.is_over_picture) = (place, inside.is_some());
        Input::Point(inside.map(|(place, layout)| layout.to_session(place)))
    }

    /// Gets the apps ready for a button or the wheel, if the pointer is over them.
    fn aim(&mut self) -> bool {
        let place = self.track(self.human.pointer);
        if self.human.is_over_picture {
            let prelude = self.human.keys.prelude();
            self.human.add([place].into_iter().chain(prelude));
        }
        self.human.is_over_picture
    }

    /// Some hosts draw no title bar, so the footer serves as one.
    fn grip(&self, down: bool) {
        let (Some((x, y)), Some(layout), Some(seat)) = (self.human.pointer, self.layout, &self.link.heard.seat) else {
            return;
        };
        match (down && y >= f64::from(layout.size.1 - FOOTER), x >= f64::from(layout.size.0) - GRIP) {
            (true, true) => self.toplevel.resize(seat, self.link.heard.press, ResizeEdge::BottomRight),
            (true, false) => self.toplevel._move(seat, self.link.heard.press),
            (false, _) => {}
        }
    }

    /// Gives all that waits to the apps.
    pub fn deliver(&mut self, compositor: &mut Compositor, handoff: &mut Handoff) {
        let human = &mut self.human;
        let is_overdue = human.patience().is_some_and(|at| at <= Instant::now());
        // An X11 app has to be able to get the clipboard by the time that the paste key reaches it.
        while is_overdue || compositor.x11.as_ref().is_none_or(crate::wayland::xwm::Bridge::is_caught_up) {
            let Some(pending) = human.waiting.pop_front() else {
                human.waiting_since = None;
                return;
            };
            compositor.arrange();
            let input = match pending {
                Pending::Input(input) => input,
                Pending::Copy => {
                    human.clipboard.copy(compositor);
                    continue;
                }
                Pending::Paste => {
                    human.clipboard.paste(&self.link, compositor);
                    compositor.instruct_x11();
                    continue;
                }
            };
            match &input {
                Input::Point(Some(_)) => handoff.human.moved(),
                Input::Button(_, false) | Input::Key { down: false, is_modifier: false, .. } => {
                    handoff.human.released();
                    human.clipboard.touched(compositor);
                }
                input if is_press(input) => {
                    handoff.human.pressed();
                    human.clipboard.touched(compositor);
                }
                _ => {}
            }
            compositor.take_human_input(input);
        }
    }
}
