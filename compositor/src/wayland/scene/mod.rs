//! Which surfaces are shown, where, and in what order.
//!
//! Positions here are logical, as apps count them. [`Screen`] turns them into session pixels.

mod foreign;
mod frames;
mod newcomers;
mod output;
mod panels;
mod placement;
mod popups;
mod recipient;
mod window;
pub mod x11;

use std::time::Instant;

use agentcomp_a11y::Kind;
use agentcomp_protocol::{Rect, Size, WindowId};
use smithay::{
    backend::renderer::utils::with_renderer_surface_state,
    desktop::{LayerSurface, WindowSurfaceType, utils::under_from_surface_tree},
    reexports::wayland_server::{DisplayHandle, Resource, protocol::wl_surface::WlSurface},
    utils::{Logical, Point, Rectangle},
    wayland::{
        compositor::{get_children, with_states},
        shell::xdg::{SurfaceCachedState, ToplevelSurface},
    },
};

pub use self::{
    foreign::{Foreign, ForeignWindow},
    frames::FrameClock,
    output::Screen,
    placement::Wish,
    recipient::Recipient,
    window::Window,
};
use self::{popups::Popup, window::Shell};
use super::peer::Peer;

pub struct Scene {
    screen: Screen,
    /// In the session that is the human's desktop, this stands in for all the rest.
    pub foreign: Option<Foreign>,
    /// What panels leave for windows.
    work_area: Rect,
    /// Bottom to top, mapped or not.
    windows: Vec<Window>,
    /// Oldest first, so a parent comes before its children.
    popups: Vec<Popup>,
    floats: Vec<x11::Float>,
    /// Whether main windows keep the size that they ask for.
    pub keeps_sizes: bool,
    /// When an X11 window was mapped that has no surface yet.
    pub x11_awaited: Option<Instant>,
    /// The window that was opened, clicked or focused last.
    chosen: Option<WindowId>,
    pub newcomers: newcomers::Newcomers,
    last_id: u32,
    /// What [`Scene::arrange`] made of the above, bottom to top.
    layout: Vec<Placed>,
    arranged: bool,
    revision: u64,
    layout_revision: u64,
    last_commit: Instant,
}

/// A window or a popup, with its subsurfaces.
#[derive(Debug, Clone, PartialEq)]
pub struct Placed {
    pub surface: WlSurface,
    /// The window, or the one that the popup belongs to.
    pub window: WindowId,
    pub kind: Kind,
    /// What a person would call its box: without shadows.
    pub geometry: Rect,
    /// The box of its main surface.
    pub extent: Rect,
}

/// The surface at a point.
pub struct Hit<'a> {
    pub placed: &'a Placed,
    pub surface: WlSurface,
    pub origin: Point<i32, Logical>,
}

impl Scene {
    pub fn new(display: &DisplayHandle, size: Size, scale: f64) -> Self {
        let screen = Screen::new(display, size, scale);
        Self {
            work_area: screen.bounds(),
            screen,
            foreign: None,
            windows: vec![],
            popups: vec![],
            floats: vec![],
            keeps_sizes: false,
            x11_awaited: None,
            chosen: None,
            newcomers: Default::default(),
            last_id: 0,
            layout: vec![],
            arranged: true,
            revision: 0,
            layout_revision: 0,
            last_commit: Instant::now(),
        }
    }

    pub fn output(&self) -> &Screen {
        &self.screen
    }

    pub fn layout(&self) -> &[Placed] {
        &self.layout
    }

    /// Grows whenever an app commits or something moves.
    pub fn revision(&self) -> u64 {
        self.revision
    }

    /// Grows whenever a window or a popup appears, goes or moves.
    pub fn layout_revision(&self) -> u64 {
        self.layout_revision
    }

    pub fn last_commit(&self) -> Instant {
        self.last_commit
    }

    fn touch(&mut self) {
        self.arranged = false;
        self.revision += 1;
    }

    pub fn add_toplevel(&mut self, toplevel: ToplevelSurface) {
        // An app can ask for the same role on one surface again and again.
        self.remove(toplevel.wl_surface());
        self.windows.push(Window::new(Shell::Toplevel(toplevel)));
    }

    pub fn add_panel(&mut self, panel: LayerSurface) {
        self.remove(panel.wl_surface());
        self.windows.push(Window::new(Shell::Panel { panel, place: None }));
    }

    pub fn commit(&mut self, surface: &WlSurface) {
        self.touch();
        self.last_commit = Instant::now();
        if let Some(client) = surface.client() {
            *Peer::of(&client).drew() = self.last_commit;
        }
        match self.index_of(surface) {
            Some(index) => self.commit_window(index),
            None => self.commit_popup(surface),
        }
    }

    /// Forgets a surface, or the role that it had.
    pub fn remove(&mut self, surface: &WlSurface) {
        self.touch();
        self.popups.retain(|popup| popup.surface() != surface);
        self.floats.retain(|float| float.window.surface != *surface);
        self.windows.retain(|window| window.surface() != surface);
    }

    fn index_of(&self, surface: &WlSurface) -> Option<usize> {
        self.windows.iter().position(|window| window.surface() == surface)
    }

    pub fn window(&self, id: WindowId) -> Option<&Window> {
        self.windows.iter().find(|window| window.id() == Some(id))
    }

    /// The mapped windows, topmost first.
    pub fn windows(&self) -> impl Iterator<Item = (&Placed, &Window)> {
        let windows = self.layout.iter().rev().filter(|placed| !placed.kind.is_popup());
        windows.filter_map(|placed| Some((placed, self.window(placed.window)?)))
    }

    /// The windows, topmost first, as agents are told of them.
    pub fn describe(&self) -> Vec<agentcomp_protocol::Window> {
        if let Some(foreign) = &self.foreign {
            return foreign.describe(self.screen.scale());
        }
        let focus = self.focused_window();
        let describe = |(placed, window): (&Placed, &Window)| agentcomp_protocol::Window {
            name: agentcomp_protocol::WindowName { id: placed.window, title: window.title() },
            app_id: window.app_id(),
            bounds: self.screen.to_pixels(placed.geometry),
            focused: focus == Some(placed.window),
            parent: self.parent_of(window).and_then(Window::id),
        };
        self.windows().map(describe).collect()
    }

    pub fn parent_of(&self, window: &Window) -> Option<&Window> {
        self.windows.get(self.index_of(&window.parent()?)?).filter(|parent| parent.id().is_some())
    }

    /// What should have the keyboard.
    pub fn focus(&self) -> Option<&Placed> {
        let find = |wanted: &dyn Fn(&Placed, &Window) -> bool| {
            self.windows().find(|(placed, window)| wanted(placed, window)).map(|(placed, _)| placed)
        };
        (self.layout.iter().rfind(|placed| placed.kind == Kind::Menu))
            .or_else(|| find(&|_, window| window.demands_keyboard()))
            .or_else(|| find(&|placed, window| self.chosen == Some(placed.window) && window.takes_keyboard()))
            .or_else(|| find(&|placed, _| placed.kind == Kind::Window))
    }

    pub fn hit(&self, point: Point<f64, Logical>) -> Option<Hit<'_>> {
        self.layout.iter().rev().find_map(|placed| {
            let origin = (placed.extent.x, placed.extent.y);
            let (surface, origin) = under_from_surface_tree(&placed.surface, point, origin, WindowSurfaceType::ALL)?;
            Some(Hit { placed, surface, origin })
        })
    }

    /// Whether an app has begun to open a window or popup, or to resize one, and has yet to draw it.
    pub fn awaits_drawing(&self) -> bool {
        let undrawn = self.floats.iter().filter(|float| drawn(&float.window.surface).is_none()).map(|float| float.made);
        self.windows.iter().any(Window::awaits_drawing)
            || self.popups.iter().any(Popup::awaits_drawing)
            || undrawn.chain(self.x11_awaited).any(|made| made.elapsed() < window::DRAWING_EXPECTED)
    }

    pub fn app_of(&self, surface: &WlSurface) -> Option<Recipient> {
        match self.layout.iter().find(|placed| placed.surface == *surface) {
            Some(placed) => self.window(placed.window)?.app(),
            None => {
                surface.client().map(|client| Recipient::new(Some(client.clone()), Peer::of(&client).process, None))
            }
        }
    }

    /// Those of the windows that show.
    pub fn apps(&self) -> Vec<Recipient> {
        match &self.foreign {
            Some(foreign) => foreign.shown().map(Some).map(Foreign::app).collect(),
            None => self.windows().filter_map(|(_, window)| window.app()).collect(),
        }
    }

    pub fn focused_app(&self) -> Option<Recipient> {
        match &self.foreign {
            Some(foreign) => Some(Foreign::app(foreign.focused())),
            None => self.window(self.focus()?.window)?.app(),
        }
    }

    pub fn has_left(&self, app: &Recipient) -> bool {
        app.peer().is_some_and(Peer::has_left)
            || (app.x11.is_some() && !self.windows.iter().any(|window| window.app().as_ref() == Some(app)))
    }

    /// Works out the layout, if anything changed. Returns whether it did.
    pub fn arrange(&mut self) -> bool {
        if std::mem::replace(&mut self.arranged, true) {
            return false;
        }
        let old = std::mem::take(&mut self.layout);
        self.arrange_panels();
        self.place_windows();
        self.place_popups();
        self.place_floats();
        self.configure_windows();
        self.layout_revision += u64::from(old != self.layout);
        self.screen.show(&old, &self.layout);
        true
    }
}

fn rect(rectangle: Rectangle<i32, Logical>) -> Rect {
    Rect::new(rectangle.loc.x, rectangle.loc.y, rectangle.size.w, rectangle.size.h)
}

/// The size of a surface's buffer, if it has one.
pub fn drawn(surface: &WlSurface) -> Option<Rect> {
    with_renderer_surface_state(surface, |state| state.surface_size())?.map(|size| Rect::new(0, 0, size.w, size.h))
}

impl Placed {
    /// The boxes of the subsurfaces that are drawn directly on it.
    pub fn layers(&self) -> Vec<Rect> {
        let layer = |child: &WlSurface| {
            let view = with_renderer_surface_state(child, |state| state.view())??;
            Some(Rect::new(view.offset.x, view.offset.y, view.dst.w, view.dst.h).moved(self.extent.x, self.extent.y))
        };
        get_children(&self.surface).iter().filter_map(layer).collect()
    }
}

/// The geometry and the extent of a drawn surface, both relative to the geometry's corner.
fn shape(surface: &WlSurface) -> Option<(Rect, Rect)> {
    let extent = drawn(surface)?;
    let whole = rect(smithay::desktop::utils::bbox_from_surface_tree(surface, (0, 0)));
    let stated = with_states(surface, |states| states.cached_state.get::<SurfaceCachedState>().current().geometry);
    let geometry = stated.and_then(|stated| rect(stated).intersection(whole)).unwrap_or(extent);
    let (dx, dy) = (geometry.x.saturating_neg(), geometry.y.saturating_neg());
    Some((geometry.moved(dx, dy), extent.moved(dx, dy)))
}
