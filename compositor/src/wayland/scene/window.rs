//! One window, whichever protocol it came by.

use std::time::{Duration, Instant};

use agentcomp_process::Process;
use agentcomp_protocol::{Rect, WindowId};
use smithay::{
    desktop::LayerSurface,
    reexports::wayland_server::{Resource, protocol::wl_surface::WlSurface},
    wayland::{
        compositor::with_states,
        shell::{
            wlr_layer::{KeyboardInteractivity, Layer},
            xdg::{SurfaceCachedState, ToplevelSurface, XdgToplevelSurfaceData, XdgToplevelSurfaceRoleAttributes},
        },
    },
};

use super::Recipient;
use crate::wayland::peer::Peer;

/// How long after we ask for a drawing we still expect it. Some windows are made and never shown.
pub(super) const DRAWING_EXPECTED: Duration = Duration::from_secs(2);

pub struct Window {
    pub(super) shell: Shell,
    /// It has one while it is mapped.
    pub(super) id: Option<WindowId>,
    pub(super) sizing: Sizing,
    pub(super) fullscreen: bool,
    /// Where it was put. Otherwise it is centred.
    pub(super) position: Option<(i32, i32)>,
    /// When it was made or last told a new size, until it has drawn that.
    pub(super) asked: Option<Instant>,
}

pub(super) enum Shell {
    Toplevel(ToplevelSurface),
    X11(X11Window),
    /// It has a place from its first commit until it is unmapped.
    Panel {
        panel: LayerSurface,
        place: Option<Rect>,
    },
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Sizing {
    /// Not decided until its first commit.
    Open,
    Own,
    Fixed(i32, i32),
    Fill,
}

pub(super) struct X11Window {
    pub surface: WlSurface,
    pub facts: Facts,
    pub parent: Option<WlSurface>,
}

/// What an X11 window says of itself.
#[derive(Clone, PartialEq)]
pub struct Facts {
    pub id: u32,
    pub bounds: Rect,
    /// Whether it chose its position, and whether it is not ours to manage at all.
    pub positioned: bool,
    pub floats: bool,
    pub resizable: bool,
    pub role: Role,
    pub title: String,
    pub class: String,
    pub parent: Option<u32>,
    pub modal: bool,
    pub maximized: bool,
    pub fullscreen: bool,
    pub process: Option<Process>,
    pub takes_input: bool,
    pub protocols: Vec<u32>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Normal,
    Menu,
    Other,
}

impl Window {
    pub fn app(&self) -> Option<Recipient> {
        let (client, facts) = (self.surface().client()?, self.x11().map(|x11| &x11.facts));
        let process = facts.map_or(Peer::of(&client).process, |facts| facts.process);
        Some(Recipient::new(Some(client), process, facts.map(|facts| facts.id)))
    }

    pub(super) fn new(shell: Shell) -> Self {
        Self { shell, id: None, sizing: Sizing::Open, fullscreen: false, position: None, asked: Some(Instant::now()) }
    }

    pub fn id(&self) -> Option<WindowId> {
        self.id
    }

    pub fn surface(&self) -> &WlSurface {
        match &self.shell {
            Shell::Toplevel(toplevel) => toplevel.wl_surface(),
            Shell::X11(x11) => &x11.surface,
            Shell::Panel { panel, .. } => panel.wl_surface(),
        }
    }

    pub(super) fn x11(&self) -> Option<&X11Window> {
        if let Shell::X11(x11) = &self.shell { Some(x11) } else { None }
    }

    fn attribute<T>(&self, read: impl FnOnce(&XdgToplevelSurfaceRoleAttributes) -> Option<T>) -> Option<T> {
        with_states(self.surface(), |states| read(&*states.data_map.get::<XdgToplevelSurfaceData>()?.lock().ok()?))
    }

    pub fn title(&self) -> String {
        match &self.shell {
            Shell::Toplevel(_) => self.attribute(|role| role.title.clone()).unwrap_or_default(),
            Shell::X11(x11) => x11.facts.title.clone(),
            Shell::Panel { panel, .. } => panel.namespace().into(),
        }
    }

    pub fn app_id(&self) -> String {
        self.x11()
            .map(|x11| x11.facts.class.clone())
            .or_else(|| self.attribute(|role| role.app_id.clone()))
            .unwrap_or_default()
    }

    pub fn is_modal(&self) -> bool {
        self.x11().is_some_and(|x11| x11.facts.modal) || self.attribute(|role| Some(role.modal)) == Some(true)
    }

    pub(super) fn parent(&self) -> Option<WlSurface> {
        self.x11().map_or_else(|| self.attribute(|role| role.parent.clone()), |x11| x11.parent.clone())
    }

    pub(super) fn has_unanswered_configure(&self) -> bool {
        self.attribute(|role| Some(!role.pending_configures().is_empty())) == Some(true)
    }

    pub(super) fn is_resizable(&self) -> bool {
        with_states(self.surface(), |states| {
            let state = *states.cached_state.get::<SurfaceCachedState>().current();
            state.max_size.w == 0 || state.max_size != state.min_size
        })
    }

    /// Returns the X11 window that the caller has to close instead.
    pub fn close(&self) -> Option<u32> {
        match &self.shell {
            Shell::Toplevel(toplevel) => toplevel.send_close(),
            Shell::X11(x11) => return Some(x11.facts.id),
            Shell::Panel { panel, .. } => panel.layer_surface().send_close(),
        }
        None
    }

    pub(super) fn awaits_drawing(&self) -> bool {
        self.asked.is_some_and(|asked| asked.elapsed() < DRAWING_EXPECTED)
    }

    pub(super) fn takes_keyboard(&self) -> bool {
        match &self.shell {
            Shell::Toplevel(_) | Shell::X11(_) => true,
            Shell::Panel { panel, .. } => panel.can_receive_keyboard_focus(),
        }
    }

    /// Whether it is a launcher or the like, which has the keyboard for as long as it is shown.
    pub(super) fn demands_keyboard(&self) -> bool {
        matches!(&self.shell, Shell::Panel { panel, .. }
            if panel.cached_state().keyboard_interactivity == KeyboardInteractivity::Exclusive
                && matches!(panel.layer(), Layer::Top | Layer::Overlay))
    }

    /// Windows of a higher level are always above those of a lower one.
    pub(super) fn level(&self) -> u8 {
        match &self.shell {
            Shell::Toplevel(_) | Shell::X11(_) => 2,
            Shell::Panel { panel, .. } => match panel.layer() {
                Layer::Background => 0,
                Layer::Bottom => 1,
                Layer::Top => 3,
                Layer::Overlay => 4,
            },
        }
    }
}
