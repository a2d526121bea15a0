//! The placement policy. An app's main window fills the output, its other windows keep their
//! size and are centred on their parent, and a new window takes the focus.

use std::time::Instant;

use agentcomp_a11y::Kind;
use agentcomp_protocol::{Rect, Size, WindowId};
use smithay::reexports::{
    wayland_protocols::xdg::shell::server::xdg_toplevel::State,
    wayland_server::{Resource, protocol::wl_surface::WlSurface},
};

use super::{
    Placed, Scene, drawn, shape,
    window::{Shell, Sizing, Window},
};

/// What an app asks for its window.
pub enum Wish {
    Maximize(bool),
    Fullscreen(bool),
}

impl Scene {
    pub(super) fn commit_window(&mut self, index: usize) {
        if self.windows[index].sizing == Sizing::Open {
            self.windows[index].sizing = if self.is_main(&self.windows[index]) { Sizing::Fill } else { Sizing::Own };
        }
        let has_its_size = self.has_its_size(&self.windows[index]);
        let (area, window) = (self.work_area, &mut self.windows[index]);
        let is_drawn = drawn(window.surface()).is_some();
        if is_drawn && !window.has_unanswered_configure() && (window.x11().is_none() || has_its_size) {
            window.asked = None;
        }
        let unmapping = !is_drawn && window.id.take().is_some();
        match &mut window.shell {
            Shell::Panel { place, .. } if unmapping => *place = None,
            Shell::Panel { place, .. } => *place = place.or(Some(Rect::default())),
            // It starts again with its next commit.
            Shell::Toplevel(_) if unmapping => window.sizing = Sizing::Open,
            Shell::Toplevel(_) | Shell::X11(_) => {}
        }
        if is_drawn && window.id.is_none() {
            self.last_id += 1;
            window.id = Some(WindowId(self.last_id));
            // GTK 3 ignores the bounds that it is given, and a dialog's buttons may then be out of reach.
            if let Some((own, _)) = shape(window.surface())
                && (own.width > area.width || own.height > area.height)
                && window.sizing == Sizing::Own
                && window.is_resizable()
            {
                window.sizing = Sizing::Fixed(own.width.min(area.width), own.height.min(area.height));
            }
            // Other compositors activate a window now, and some apps wait for that configure.
            if let Shell::Toplevel(toplevel) = &window.shell
                && toplevel.is_initial_configure_sent()
            {
                toplevel.send_configure();
            }
            let process = window.app().and_then(|app| app.process);
            if window.parent().is_none() && self.newcomers.holds_back(process.map(|process| process.inner_session)) {
                self.windows[..=index].rotate_right(1);
            } else {
                self.raise(WindowId(self.last_id));
            }
        }
    }

    fn is_main(&self, window: &Window) -> bool {
        let is_its_apps_main = |other: &Window| {
            other.sizing == Sizing::Fill && other.surface().id().same_client_as(&window.surface().id())
        };
        !self.keeps_sizes
            && window.parent().is_none()
            && window.is_resizable()
            && !self.windows.iter().any(is_its_apps_main)
    }

    /// Brings a window to the top, with its dialogs above it, and gives it the keyboard.
    pub fn raise(&mut self, id: WindowId) {
        let Some(window) = self.window(id) else { return };
        let root = self.ancestors(window).last().and_then(Window::id);
        // Its family goes above the rest, and within that, it and its own dialogs go on top.
        let rank = |other: &Window| [root, Some(id)].map(|top| self.ancestors(other).any(|above| above.id == top));
        let ranks: Vec<_> = self.windows.iter().map(rank).collect();
        if window.takes_keyboard() {
            if self.focus().is_some_and(|focus| focus.window != id) {
                self.dismiss_menus();
            }
            self.chosen = Some(id);
        }
        let mut ranked: Vec<_> = ranks.into_iter().zip(self.windows.drain(..)).collect();
        ranked.sort_by_key(|(rank, _)| *rank);
        self.windows.extend(ranked.into_iter().map(|(_, window)| window));
        self.touch();
    }

    /// The window itself, its parent, and so on.
    fn ancestors<'a>(&'a self, window: &'a Window) -> impl Iterator<Item = &'a Window> {
        std::iter::successors(Some(window), |window| self.parent_of(window)).take(self.windows.len())
    }

    /// Some toolkits name a dialog's parent only after showing it.
    pub fn reparent(&mut self, surface: &WlSurface) {
        let window = self.index_of(surface).map(|index| &self.windows[index]);
        if let Some(id) = window.filter(|window| window.parent().is_some()).and_then(Window::id) {
            self.raise(id);
        }
    }

    pub fn grant(&mut self, surface: &WlSurface, wish: Wish) {
        let Some(index) = self.index_of(surface) else { return };
        let window = &mut self.windows[index];
        match wish {
            Wish::Fullscreen(wanted) => window.fullscreen = wanted,
            Wish::Maximize(true) => (window.sizing, window.position) = (Sizing::Fill, None),
            // Toolkits say this of every new window.
            Wish::Maximize(false) if window.id.is_none() => return,
            Wish::Maximize(false) => {
                window.sizing = window
                    .x11()
                    .map_or(Sizing::Own, |x11| Sizing::Fixed(x11.facts.bounds.width, x11.facts.bounds.height))
            }
        }
        // Such a request is always answered, even if nothing changes.
        if let Shell::Toplevel(toplevel) = &self.windows[index].shell
            && toplevel.is_initial_configure_sent()
        {
            self.propose(&self.windows[index]);
            toplevel.send_configure();
        }
        self.touch();
    }

    pub fn resize_output(&mut self, size: Size) {
        self.screen.resize(size);
        self.touch();
    }

    /// Gives a window a size, a position or both, in place of what the policy chose.
    pub fn put(&mut self, surface: &WlSurface, size: Option<(i32, i32)>, position: Option<(i32, i32)>) {
        let Some(index) = self.index_of(surface) else { return };
        let window = &mut self.windows[index];
        (window.fullscreen, window.position) = (false, position);
        window.sizing = size.map_or(window.sizing, |(width, height)| Sizing::Fixed(width, height));
        self.touch();
    }

    pub(super) fn place_windows(&mut self) {
        let mut order: Vec<_> = self.windows.iter().collect();
        order.sort_by_key(|window| window.level());
        for window in order {
            let (Some(id), Some((geometry, extent))) = (window.id, shape(window.surface())) else { continue };
            let (kind, (x, y)) = match &window.shell {
                Shell::Panel { place, .. } => {
                    (Kind::Panel, window.position.or(place.map(|place| (place.x, place.y))).unwrap_or_default())
                }
                Shell::Toplevel(_) | Shell::X11(_) => {
                    let area = self.area_for(window);
                    let parent = window.parent().and_then(|parent| self.layout.iter().find(|p| p.surface == parent));
                    let around = parent.map_or(area, |parent| parent.geometry);
                    (
                        Kind::Window,
                        window.position.filter(|_| !window.fullscreen).unwrap_or(centred(geometry, around, area)),
                    )
                }
            };
            let surface = window.surface().clone();
            self.layout.push(Placed {
                surface,
                window: id,
                kind,
                geometry: geometry.moved(x, y),
                extent: extent.moved(x, y),
            });
        }
    }

    fn area_for(&self, window: &Window) -> Rect {
        if window.fullscreen { self.screen.bounds() } else { self.work_area }
    }

    /// The size that the window is told to have, unless that is left to it.
    pub(super) fn size_for(&self, window: &Window) -> Option<(i32, i32)> {
        let area = self.area_for(window);
        match window.sizing {
            Sizing::Fixed(width, height) if !window.fullscreen => Some((width, height)),
            Sizing::Open | Sizing::Own if !window.fullscreen => None,
            _ => Some((area.width, area.height)),
        }
    }

    fn has_its_size(&self, window: &Window) -> bool {
        self.size_for(window).zip(drawn(window.surface())).is_none_or(|(told, own)| told == (own.width, own.height))
    }

    pub(super) fn configure_windows(&mut self) {
        for index in 0..self.windows.len() {
            if self.windows[index].x11().is_some() && !self.has_its_size(&self.windows[index]) {
                self.windows[index].asked.get_or_insert_with(Instant::now);
            }
            let window = &self.windows[index];
            let Shell::Toplevel(toplevel) = &window.shell else { continue };
            if window.sizing != Sizing::Open {
                let resized = self.propose(window);
                toplevel.send_pending_configure();
                if resized {
                    self.windows[index].asked = Some(Instant::now());
                }
            }
        }
    }

    /// Sets the state that the window's next configure carries. Returns whether the size is new.
    fn propose(&self, window: &Window) -> bool {
        let Shell::Toplevel(toplevel) = &window.shell else { return false };
        let area = self.area_for(window);
        let size = self.size_for(window).map(Into::into);
        // A new window is about to have the focus, so its first drawing can be its last.
        let active = window.id.is_none() || self.focus().map(|focus| focus.window) == window.id;
        let maximized = window.sizing == Sizing::Fill && !window.fullscreen;
        toplevel.with_pending_state(|state| {
            state.bounds = Some((area.width, area.height).into());
            for (flag, on) in
                [(State::Activated, active), (State::Maximized, maximized), (State::Fullscreen, window.fullscreen)]
            {
                let _ = if on { state.states.set(flag) } else { state.states.unset(flag) };
            }
            std::mem::replace(&mut state.size, size) != size
        })
    }
}

/// Where a box goes to be centred on another. It stays within `area`, or at least its corner does.
pub(super) fn centred(size: Rect, around: Rect, area: Rect) -> (i32, i32) {
    let (x, y) = around.centre();
    let axis = |centre: i32, length: i32, start: i32, end: i32| {
        centre.saturating_sub(length / 2).min(end.saturating_sub(length)).max(start)
    };
    (axis(x, size.width, area.x, area.right()), axis(y, size.height, area.y, area.bottom()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_dialog_is_centred_on_its_parent_and_kept_on_the_output() {
        let area = Rect::new(0, 30, 1000, 700);
        assert_eq!(centred(Rect::new(0, 0, 200, 100), area, area), (400, 330));
        assert_eq!(centred(Rect::new(0, 0, 400, 100), Rect::new(900, 30, 100, 100), area), (600, 30));
        assert_eq!(centred(Rect::new(0, 0, 2000, 2000), area, area), (0, 30));
    }
}
