//! X11 windows in the scene. X has one plane of coordinates, and we keep it the same as ours.

use std::time::Instant;

use agentcomp_a11y::Kind;
use agentcomp_protocol::{Rect, WindowId};
use smithay::reexports::wayland_server::protocol::wl_surface::WlSurface;

pub use super::window::{Facts, Role};
use super::{
    Placed, Scene, drawn,
    placement::centred,
    window::{Shell, Sizing, Window, X11Window},
};

/// The managed windows, topmost first, and the one that has the keyboard.
#[derive(Clone, Default, PartialEq)]
pub struct Arrangement {
    pub windows: Vec<Place>,
    pub focus: Option<u32>,
}

#[derive(Clone, Copy, PartialEq)]
pub struct Place {
    pub id: u32,
    pub bounds: Rect,
    pub maximized: bool,
    pub fullscreen: bool,
}

/// A menu or a tooltip, which places itself.
pub(super) struct Float {
    pub window: X11Window,
    pub owner: WindowId,
    pub grabs: bool,
    pub made: Instant,
}

impl Scene {
    fn x11_index(&self, id: u32) -> Option<usize> {
        self.windows.iter().position(|window| window.x11().is_some_and(|x11| x11.facts.id == id))
    }

    pub fn x11_surface(&self, id: u32) -> Option<WlSurface> {
        let floats = self.floats.iter().map(|float| &float.window);
        let mut all = self.windows.iter().filter_map(Window::x11).chain(floats);
        all.find(|x11| x11.facts.id == id).map(|x11| x11.surface.clone())
    }

    /// Where a window goes before it is mapped, and whether it then fills the output.
    pub fn first_place(&self, facts: &Facts) -> (Rect, bool) {
        let is_its_apps_main = |other: &Window| {
            other.sizing == Sizing::Fill && other.x11().is_some_and(|x11| x11.facts.process == facts.process)
        };
        let is_main = facts.role == Role::Normal
            && facts.parent.is_none()
            && facts.resizable
            && !self.windows.iter().any(is_its_apps_main);
        let (own, area) = (facts.bounds, self.work_area);
        if facts.maximized || (is_main && !self.keeps_sizes) {
            return (area, true);
        }
        let own = if facts.resizable && !self.keeps_sizes {
            Rect { width: own.width.min(area.width), height: own.height.min(area.height), ..own }
        } else {
            own
        };
        let parent = facts
            .parent
            .and_then(|id| self.x11_surface(id))
            .and_then(|parent| self.layout.iter().find(|placed| placed.surface == parent));
        let (x, y) = match facts.positioned && self.keeps_sizes {
            true => (own.x, own.y),
            false => centred(own, parent.map_or(area, |parent| parent.geometry), area),
        };
        (Rect { x, y, ..own }, false)
    }

    pub fn add_x11(&mut self, surface: WlSurface, facts: Facts, fills: bool) {
        self.remove(&surface);
        let (parent, bounds) = (facts.parent.and_then(|id| self.x11_surface(id)), facts.bounds);
        let is_kin =
            |(_, window): &(&Placed, &Window)| window.x11().is_some_and(|x11| x11.facts.process == facts.process);
        let owner = self.layout.iter().find(|placed| Some(&placed.surface) == parent.as_ref());
        let owner = owner.or(self.windows().find(is_kin).map(|(placed, _)| placed)).map(|placed| placed.window);
        let (grabs, fullscreen, floats) = (facts.role == Role::Menu, facts.fullscreen, facts.floats);
        let window = X11Window { surface: surface.clone(), facts, parent };
        match owner.filter(|_| floats) {
            Some(owner) => self.floats.push(Float { window, owner, grabs, made: Instant::now() }),
            None => self.windows.push(Window {
                sizing: if fills { Sizing::Fill } else { Sizing::Fixed(bounds.width, bounds.height) },
                position: (!fills).then_some((bounds.x, bounds.y)),
                fullscreen,
                ..Window::new(Shell::X11(window))
            }),
        }
        // It may have been drawn before we knew whose it is.
        self.commit(&surface);
    }

    pub fn update_x11(&mut self, facts: Facts) {
        self.touch();
        let parent = facts.parent.and_then(|id| self.x11_surface(id));
        if let Some(float) = self.floats.iter_mut().find(|float| float.window.facts.id == facts.id) {
            float.window.facts = facts;
        } else if let Some(window) = self.x11_index(facts.id).map(|index| &mut self.windows[index]) {
            if facts.floats {
                window.position = Some((facts.bounds.x, facts.bounds.y));
                window.sizing = Sizing::Fixed(facts.bounds.width, facts.bounds.height);
            }
            window.shell = Shell::X11(X11Window { surface: window.surface().clone(), facts, parent });
        }
    }

    /// A window that fills the output stays as it is.
    pub fn reshape_x11(&mut self, id: u32, wanted: Rect) {
        if let Some(window) =
            self.x11_index(id).map(|index| &mut self.windows[index]).filter(|window| window.sizing != Sizing::Fill)
        {
            (window.sizing, window.position) = (Sizing::Fixed(wanted.width, wanted.height), Some((wanted.x, wanted.y)));
            self.touch();
        }
    }

    pub fn raise_x11(&mut self, id: u32) {
        if let Some(id) = self.x11_index(id).and_then(|index| self.windows[index].id) {
            self.raise(id);
        }
    }

    pub(super) fn place_floats(&mut self) {
        for Float { window, owner, grabs, .. } in
            self.floats.iter().filter(|float| self.windows.iter().any(|window| window.id == Some(float.owner)))
        {
            let Some(area) =
                drawn(&window.surface).map(|size| size.moved(window.facts.bounds.x, window.facts.bounds.y))
            else {
                continue;
            };
            let kind = if *grabs { Kind::Menu } else { Kind::Popup };
            self.layout.push(Placed {
                surface: window.surface.clone(),
                window: *owner,
                kind,
                geometry: area,
                extent: area,
            });
        }
    }

    /// What the X server has to be told.
    pub fn x11_arrangement(&self) -> Arrangement {
        let managed =
            |window: &Window| window.x11().map(|x11| &x11.facts).filter(|facts| !facts.floats).map(|facts| facts.id);
        let place = |(placed, window): (&Placed, &Window)| {
            let (width, height) = self.size_for(window).unwrap_or((placed.geometry.width, placed.geometry.height));
            let bounds = Rect { width, height, ..placed.geometry };
            Some(Place {
                id: managed(window)?,
                bounds,
                maximized: window.sizing == Sizing::Fill,
                fullscreen: window.fullscreen,
            })
        };
        let focus = self.focus().and_then(|focus| managed(self.window(focus.window)?));
        Arrangement { windows: self.windows().filter_map(place).collect(), focus }
    }
}
