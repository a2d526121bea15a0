//! The controls of a session at one moment, and the surfaces that they were placed on.

mod reach;
mod unpublished;

use agentcomp_protocol::{Rect, WindowId};
use atspi::{Role, State};

pub use self::reach::Blocker;
use super::{
    calls::{Coordinates, Object, States},
    roles,
    toolkit::{Quirk, Toolkit},
};

/// The scene, in a form that another thread can have.
#[derive(Debug, Clone, Default, PartialEq)]
#[cfg_attr(any(test, feature = "recording"), derive(serde::Serialize, serde::Deserialize))]
pub struct Stage {
    pub scale: f64,
    /// In session pixels.
    pub output: Rect,
    /// Bottom to top.
    pub surfaces: Vec<Surface>,
    /// Whether it is the human's desktop, which tells us of no popups.
    pub is_foreign: bool,
}

#[derive(Debug, Clone, PartialEq)]
#[cfg_attr(any(test, feature = "recording"), derive(serde::Serialize, serde::Deserialize))]
pub struct Surface {
    pub window: WindowId,
    pub kind: Kind,
    /// Both boxes are logical.
    pub geometry: Rect,
    pub extent: Rect,
    /// So are those of its subsurfaces.
    pub layers: Vec<Rect>,
    /// That of the screen that it is on.
    pub scale: f64,
    pub title: String,
    /// Its process, as the bus knows it.
    pub pid: Option<i32>,
    /// The same as we know it, unless it is on the human's desktop.
    #[cfg_attr(any(test, feature = "recording"), serde(skip))]
    pub process: Option<agentcomp_process::Process>,
    pub focused: bool,
    pub parent: Option<WindowId>,
    pub modal: bool,
    /// Whether it is our browser's, whose own controls are left out unless they are asked for.
    pub is_browser: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[cfg_attr(any(test, feature = "recording"), derive(serde::Serialize, serde::Deserialize))]
pub enum Kind {
    Window,
    Panel,
    /// A popup with a grab, which takes the keyboard and closes at a click elsewhere.
    Menu,
    /// Any other popup, such as a tooltip.
    Popup,
}

impl Kind {
    pub fn is_popup(self) -> bool {
        matches!(self, Self::Menu | Self::Popup)
    }
}

impl Stage {
    /// The part of a surface that is on the output, in session pixels.
    pub fn area(&self, surface: usize) -> Rect {
        self.surfaces[surface].geometry.scaled(self.scale).intersection(self.output).unwrap_or_default()
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
#[cfg_attr(any(test, feature = "recording"), derive(serde::Serialize, serde::Deserialize))]
pub enum Sight {
    Shown,
    /// Scrolling would show it.
    ScrolledAway,
    #[default]
    Hidden,
}

/// How a control's own coordinates become session pixels, and what of it can be seen.
#[derive(Debug, Clone, Copy, Default)]
#[cfg_attr(any(test, feature = "recording"), derive(serde::Serialize, serde::Deserialize))]
pub struct Place {
    /// Its index in the stage.
    pub surface: usize,
    /// Session pixels for each of the toolkit's.
    pub factor: f64,
    pub offset: (i32, i32),
    /// How much of that makes up for a bar that the app leaves out.
    pub lowered: i32,
    /// What its ancestors leave to be seen.
    pub clip: Rect,
    /// Whether one of them scrolls.
    pub scrolls: bool,
    pub in_popup: bool,
    /// Whether that is a popup whose position nobody knows, so that only keys can reach it.
    pub is_unplaced: bool,
}

impl Place {
    pub fn to_pixels(self, own: Rect) -> Rect {
        own.scaled(self.factor).moved(self.offset.0, self.offset.1)
    }

    pub fn to_own(self, (x, y): (i32, i32)) -> (i32, i32) {
        let axis = |at: i32, offset: i32| ((f64::from(at) - f64::from(offset)) / self.factor) as i32;
        (axis(x, self.offset.0), axis(y, self.offset.1))
    }
}

#[derive(Debug, Clone)]
#[cfg_attr(any(test, feature = "recording"), derive(serde::Serialize, serde::Deserialize))]
pub struct Control {
    /// A window that publishes nothing has the default.
    pub object: Object,
    /// Changes when the path comes to mean another object.
    pub generation: u32,
    pub toolkit: Toolkit,
    pub coordinates: Coordinates,
    pub parent: Option<usize>,
    pub children: Vec<usize>,
    pub role: Role,
    /// A switch has the role of a check box here, since our library of roles is older than switches.
    pub is_switch: bool,
    /// The role that agents are told.
    #[cfg_attr(any(test, feature = "recording"), serde(skip))]
    pub aria: &'static str,
    pub states: States,
    pub name: String,
    pub description: String,
    pub value: Option<String>,
    /// Whether the value goes on beyond what was read.
    pub value_is_cut: bool,
    /// Its box as the toolkit gave it.
    pub extents: Rect,
    pub place: Place,
    pub sight: Sight,
    /// Whether all of the above was read. One that was skipped has only its sight.
    pub read: bool,
    /// Whether it is a GTK widget among those of an app that draws its own, in a place that is lowered.
    pub is_embedded: bool,
    /// Whether it has children that were not read.
    pub cut: bool,
    /// How many children it has, if only the visible ones were looked for.
    pub unlisted: usize,
}

impl Control {
    pub fn new(object: Object, toolkit: Toolkit, parent: Option<usize>) -> Self {
        Self {
            object,
            generation: 0,
            toolkit,
            coordinates: Coordinates::of(toolkit),
            parent,
            children: vec![],
            role: Role::Invalid,
            is_switch: false,
            aria: roles::GENERIC,
            states: States::default(),
            name: String::new(),
            description: String::new(),
            value: None,
            value_is_cut: false,
            extents: Rect::default(),
            place: Place::default(),
            sight: Sight::default(),
            read: false,
            is_embedded: false,
            cut: false,
            unlisted: 0,
        }
    }

    pub fn has(&self, quirk: Quirk) -> bool {
        self.toolkit.has(quirk)
    }

    /// Whether its value is in the attribute `valuetext`.
    pub fn has_value_in_attribute(&self) -> bool {
        self.is(Role::SpinButton, Quirk::LagsInNumberFields) || self.is(Role::ComboBox, Quirk::NamesByRelation)
    }

    /// Whether it is an editor in a page, or a part of one that has lines of its own.
    pub fn is_editor_block(&self) -> bool {
        self.has(Quirk::IsBrowser) && roles::is_block(self.role) && self.states.has(State::Editable)
    }

    /// Its box in session pixels. GTK 3 gives what is out of view the least position there is.
    pub fn bounds(&self) -> Option<Rect> {
        (!self.extents.is_empty() && self.extents.x != i32::MIN).then(|| self.place.to_pixels(self.extents))
    }

    pub fn visible_part(&self) -> Option<Rect> {
        self.bounds()?.intersection(self.place.clip).filter(|_| self.sight == Sight::Shown && !self.place.is_unplaced)
    }

    /// Toolkits set one of these two, or both.
    pub fn is_enabled(&self) -> bool {
        self.states.has(State::Sensitive) || self.states.has(State::Enabled)
    }

    /// For an assertion. `listed` are the states that an outline shows, which leaves out what goes
    /// without saying. `None` is a state that it cannot be said to have or to lack.
    pub fn has_state(&self, state: &str, listed: &[String]) -> Option<bool> {
        let is_listed = |state: &str| listed.iter().any(|other| other == state);
        let can_be_checked = self.states.has(State::Checkable)
            || self.role == Role::ToggleButton
            || self.is_switch
            || self.aria.ends_with("checkbox")
            || self.aria.ends_with("radio");
        match state {
            "disabled" if self.parent.is_some() => Some(!self.is_enabled()),
            "checked" if is_listed("checked") || is_listed("pressed") => Some(true),
            "checked" => (can_be_checked && !is_listed("mixed")).then_some(false),
            state => Some(is_listed(state)),
        }
    }

    /// What an answer about its value has to add, if that was too long to read whole.
    pub fn unread_text(&self) -> String {
        let read = self.value.as_ref().filter(|_| self.value_is_cut).map(|value| value.chars().count() - 1);
        read.map(|read| format!(", though only the first {read} characters were read")).unwrap_or_default()
    }

    /// Whether it is a popup that is drawn within its window, and published as a window in that.
    pub fn is_inner_popup(&self) -> bool {
        self.is(Role::Frame, Quirk::NestsPopupWindows) && self.parent.is_some()
    }

    /// Whether it has this role, in a toolkit that has this quirk.
    pub fn is(&self, role: Role, quirk: Quirk) -> bool {
        self.role == role && self.has(quirk)
    }

    pub fn is_password(&self) -> bool {
        self.role == Role::PasswordText
    }
}

#[derive(Debug, Clone, Default)]
#[cfg_attr(any(test, feature = "recording"), derive(serde::Serialize, serde::Deserialize))]
pub struct Snapshot {
    pub stage: Stage,
    /// A parent comes before its children.
    pub controls: Vec<Control>,
    /// One for each window, topmost first.
    pub roots: Vec<usize>,
    /// The windows whose apps did not answer in time.
    pub silent: Vec<WindowId>,
    /// The processes that are on the bus as apps.
    pub listed: Vec<i32>,
    /// Whether the limit on objects or on time was reached.
    pub exhausted: bool,
    /// The app and the width of each bare top level that is none of our popups, as GTK 3's completions are.
    pub bare_tops: Vec<(i32, i32)>,
}

impl std::ops::Index<usize> for Snapshot {
    type Output = Control;

    fn index(&self, index: usize) -> &Control {
        &self.controls[index]
    }
}

impl Snapshot {
    /// The control itself, its parent, and so on.
    pub fn ancestors(&self, index: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(index), |&index| self[index].parent)
    }

    pub fn is_within(&self, index: usize, ancestor: usize) -> bool {
        self.ancestors(index).any(|other| other == ancestor)
    }

    /// The control itself and all below it that were read, in reading order.
    pub fn descendants(&self, index: usize) -> impl Iterator<Item = usize> {
        let mut stack = vec![index];
        std::iter::from_fn(move || {
            let next = stack.pop()?;
            stack.extend(self[next].children.iter().rev().filter(|&&child| self[child].read));
            Some(next)
        })
    }

    pub fn all(&self) -> impl Iterator<Item = usize> {
        self.within(None)
    }

    /// The controls of one window, or of all.
    pub fn within(&self, window: Option<WindowId>) -> impl Iterator<Item = usize> {
        self.roots_of(window).flat_map(|root| self.descendants(root))
    }

    pub fn roots_of(&self, window: Option<WindowId>) -> impl Iterator<Item = usize> {
        self.roots.iter().copied().filter(move |&root| window.is_none_or(|window| self.surface(root).window == window))
    }

    /// Whether a window has nothing but frames in it.
    pub fn is_empty(&self, root: usize) -> bool {
        self.descendants(root).skip(1).all(|index| self[index].aria == roles::GENERIC && self[index].name.is_empty())
    }

    /// Whether no window has anything but frames in it.
    pub fn is_blank(&self) -> bool {
        self.roots.iter().all(|&root| self.is_empty(root))
    }

    /// Whether it is one of our browser's own controls, as against its page and the dialogs and menus over that.
    pub fn is_chrome(&self, index: usize) -> bool {
        let is_content = |index: usize| {
            self[index].place.in_popup || matches!(self[index].aria, "document" | "dialog" | "alert" | "menu")
        };
        self.surface(index).is_browser && self[index].parent.is_some() && !self.ancestors(index).any(is_content)
    }

    pub fn root_of(&self, index: usize) -> usize {
        self.ancestors(index).last().unwrap_or(index)
    }

    pub fn surface(&self, index: usize) -> &Surface {
        &self.stage.surfaces[self[index].place.surface]
    }

    /// Whether another window hides all of this one.
    pub fn is_buried(&self, root: usize) -> bool {
        let surface = self[root].place.surface;
        let area = self.stage.area(surface);
        let hides = |other: usize| {
            self.stage.surfaces[other].kind == Kind::Window && self.stage.area(other).intersection(area) == Some(area)
        };
        (surface + 1..self.stage.surfaces.len()).any(hides)
    }
}
