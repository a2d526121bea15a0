//! The scene of the human's own desktop, whose windows we know only from what it tells us.

use agentcomp_a11y::{Kind, Surface};
use agentcomp_process::Process;
use agentcomp_protocol::{Rect, Size, Window, WindowId, WindowName};

use super::{Recipient, Scene};

/// Its boxes are logical, from the corner of all the screens together.
#[derive(Default, PartialEq)]
pub struct Foreign {
    /// Each with its scale.
    pub screens: Vec<(Rect, f64)>,
    pub strips: Vec<Rect>,
    /// Bottom to top.
    pub windows: Vec<ForeignWindow>,
}

#[derive(PartialEq)]
pub struct ForeignWindow {
    pub name: WindowName,
    pub app_id: String,
    /// Empty while it is on no screen.
    pub area: Rect,
    /// With its border and title bar.
    pub frame: Rect,
    pub focused: bool,
    pub pid: Option<i32>,
}

impl Foreign {
    pub(super) fn shown(&self) -> impl DoubleEndedIterator<Item = &ForeignWindow> {
        self.windows.iter().filter(|window| !window.area.is_empty())
    }

    pub fn focused(&self) -> Option<&ForeignWindow> {
        self.windows.iter().find(|window| window.focused)
    }

    pub fn surfaces(&self) -> Vec<Surface> {
        let surface = |window: &ForeignWindow| Surface {
            process: None,
            window: window.name.id,
            kind: Kind::Window,
            geometry: window.area,
            extent: window.area,
            layers: vec![],
            scale: self
                .screens
                .iter()
                .find(|(screen, _)| screen.contains(window.area.centre()))
                .map_or(1.0, |screen| screen.1),
            title: window.name.title.clone(),
            pid: window.pid,
            focused: window.focused,
            parent: None,
            modal: false,
            is_browser: false,
        };
        self.shown().map(surface).collect()
    }

    /// The index among the surfaces of the window at a point.
    pub fn index_at(&self, point: (i32, i32)) -> Option<usize> {
        let found = self.shown().enumerate().filter(|(_, window)| window.frame.contains(point)).last();
        found.filter(|(_, window)| window.area.contains(point) && !self.is_under_strip(point)).map(|(index, _)| index)
    }

    pub fn is_under_strip(&self, point: (i32, i32)) -> bool {
        self.strips.iter().any(|strip| strip.contains(point))
    }

    /// Input also goes where there is no window, to a bar or a launcher, say.
    pub fn app(window: Option<&ForeignWindow>) -> Recipient {
        Recipient::new(None, window.and_then(|window| Process::of(window.pid?)), None)
    }

    pub fn app_at(&self, point: (i32, i32)) -> Recipient {
        Self::app(self.shown().rfind(|window| window.area.contains(point)))
    }

    pub(super) fn describe(&self, scale: f64) -> Vec<Window> {
        let describe = |window: &ForeignWindow| Window {
            name: window.name.clone(),
            app_id: window.app_id.clone(),
            bounds: window.area.scaled(scale),
            focused: window.focused,
            parent: None,
        };
        self.windows.iter().rev().map(describe).collect()
    }
}

impl Scene {
    pub fn set_foreign(&mut self, foreign: Foreign) {
        self.layout_revision += u64::from(self.foreign.as_ref() != Some(&foreign));
        self.foreign = Some(foreign);
    }

    pub fn set_foreign_output(&mut self, size: Size, scale: f64) {
        self.screen.scale = scale;
        self.resize_output(size);
    }

    pub fn foreign_drew(&mut self) {
        self.revision += 1;
        self.last_commit = std::time::Instant::now();
    }

    pub fn is_empty(&self) -> bool {
        self.foreign.as_ref().map_or(self.layout.is_empty(), |foreign| foreign.shown().next().is_none())
    }

    pub fn focused_window(&self) -> Option<WindowId> {
        self.foreign.as_ref().map_or_else(|| Some(self.focus()?.window), |foreign| Some(foreign.focused()?.name.id))
    }
}
