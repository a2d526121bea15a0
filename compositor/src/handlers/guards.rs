//! Checks on requests before Smithay sees them, for what it would accept or panic on.

use smithay::{
    reexports::{
        wayland_protocols::xdg::shell::server::{
            xdg_popup::XdgPopup,
            xdg_positioner::{self, XdgPositioner},
            xdg_surface::{self, XdgSurface},
            xdg_toplevel::{self, XdgToplevel},
            xdg_wm_base::{self, XdgWmBase},
        },
        wayland_server::{
            Client, DataInit, Dispatch, DisplayHandle, Resource,
            backend::ClientId,
            delegate_dispatch, delegate_global_dispatch,
            protocol::{
                wl_buffer::WlBuffer,
                wl_callback::WlCallback,
                wl_compositor::WlCompositor,
                wl_region::WlRegion,
                wl_shm::{self, WlShm},
                wl_shm_pool::{self, WlShmPool},
                wl_subcompositor::WlSubcompositor,
                wl_subsurface::{self, WlSubsurface},
                wl_surface::WlSurface,
            },
        },
    },
    wayland::{
        compositor::{
            BufferAssignment, CompositorState, RegionUserData, SubsurfaceUserData, SurfaceAttributes, SurfaceData,
            SurfaceUserData, get_role, with_states,
        },
        shell::xdg::{XDG_POPUP_ROLE, XDG_TOPLEVEL_ROLE},
        shell::xdg::{
            XdgPositionerUserData, XdgShellState, XdgShellSurfaceUserData, XdgSurfaceUserData, XdgWmBaseUserData,
        },
        shm::{ShmBufferUserData, ShmPoolUserData, ShmState},
    },
};

use super::Peer;
use crate::{Desktop, scene};

/// The longest side of a buffer. Pixman's coordinates end at twice this.
const MAX_BUFFER_SIDE: i32 = 16_384;

enum Verdict {
    Pass,
    Handled,
    /// A protocol error, which disconnects the app.
    Refuse(u32, &'static str),
}

macro_rules! guard {
    ($interface:ty, $data:ty, $smithay:ty, $check:expr) => {
        impl Dispatch<$interface, $data> for Desktop {
            fn request(
                desktop: &mut Self,
                client: &Client,
                resource: &$interface,
                mut request: <$interface as Resource>::Request,
                data: &$data,
                display: &DisplayHandle,
                init: &mut DataInit<'_, Self>,
            ) {
                match $check(Peer::of(client), resource, &mut request) {
                    Verdict::Pass => <$smithay>::request(desktop, client, resource, request, data, display, init),
                    Verdict::Handled => {}
                    Verdict::Refuse(code, reason) => resource.post_error(code, reason),
                }
            }

            fn destroyed(desktop: &mut Self, client: ClientId, resource: &$interface, data: &$data) {
                <$smithay as Dispatch<$interface, $data, Self>>::destroyed(desktop, client, resource, data);
            }
        }
    };
}

delegate_global_dispatch!(Desktop: [WlCompositor: ()] => CompositorState);
delegate_global_dispatch!(Desktop: [WlSubcompositor: ()] => CompositorState);
delegate_dispatch!(Desktop: [WlCompositor: ()] => CompositorState);
delegate_dispatch!(Desktop: [WlSubcompositor: ()] => CompositorState);
delegate_dispatch!(Desktop: [WlSurface: SurfaceUserData] => CompositorState);
delegate_dispatch!(Desktop: [WlRegion: RegionUserData] => CompositorState);
delegate_dispatch!(Desktop: [WlCallback: ()] => CompositorState);
guard!(WlSubsurface, SubsurfaceUserData, CompositorState, subsurface);

fn subsurface(_: &Peer, subsurface: &WlSubsurface, request: &wl_subsurface::Request) -> Verdict {
    match (request, subsurface.data::<SubsurfaceUserData>()) {
        (&wl_subsurface::Request::SetPosition { x, y }, Some(data)) => {
            super::subsurface::request(data.surface(), x, y);
            Verdict::Handled
        }
        _ => Verdict::Pass,
    }
}

delegate_global_dispatch!(Desktop: [WlShm: ()] => ShmState);
delegate_dispatch!(Desktop: [WlShm: ()] => ShmState);
delegate_dispatch!(Desktop: [WlBuffer: ShmBufferUserData] => ShmState);
guard!(WlShmPool, ShmPoolUserData, ShmState, pool);

fn pool(_: &Peer, _: &WlShmPool, request: &wl_shm_pool::Request) -> Verdict {
    match *request {
        wl_shm_pool::Request::Resize { size } if size <= 0 => {
            Verdict::Refuse(wl_shm::Error::InvalidFd.into(), "a pool cannot shrink")
        }
        wl_shm_pool::Request::CreateBuffer { width, height, .. } if width.max(height) > MAX_BUFFER_SIDE => {
            Verdict::Refuse(wl_shm::Error::InvalidStride.into(), "a buffer has at most 16384 pixels a side")
        }
        wl_shm_pool::Request::CreateBuffer { offset, stride, .. } if offset % 4 != 0 || stride % 4 != 0 => {
            Verdict::Refuse(wl_shm::Error::InvalidStride.into(), "offset and stride must be whole pixels")
        }
        _ => Verdict::Pass,
    }
}

delegate_global_dispatch!(Desktop: [XdgWmBase: ()] => XdgShellState);
delegate_dispatch!(Desktop: [XdgPopup: XdgShellSurfaceUserData] => XdgShellState);
guard!(XdgWmBase, XdgWmBaseUserData, XdgShellState, shell);
guard!(XdgPositioner, XdgPositionerUserData, XdgShellState, positioner);
guard!(XdgSurface, XdgSurfaceUserData, XdgShellState, shell_surface);
guard!(XdgToplevel, XdgShellSurfaceUserData, XdgShellState, toplevel);

/// Smithay allows one ping at a time, and steps overlap, so pings are ours.
fn shell(peer: &Peer, shell: &XdgWmBase, request: &xdg_wm_base::Request) -> Verdict {
    match *request {
        xdg_wm_base::Request::Pong { serial } => {
            peer.pong(serial);
            return Verdict::Handled;
        }
        xdg_wm_base::Request::GetXdgSurface { ref surface, .. } => {
            if get_role(surface).is_some_and(|role| role != XDG_TOPLEVEL_ROLE && role != XDG_POPUP_ROLE) {
                return Verdict::Refuse(xdg_wm_base::Error::Role.into(), "the surface has another role");
            }
            let is_attached = |states: &SurfaceData| {
                matches!(
                    states.cached_state.get::<SurfaceAttributes>().pending().buffer,
                    Some(BufferAssignment::NewBuffer(_))
                )
            };
            // A surface that was a window before may still have its last buffer.
            if get_role(surface).is_none() && (with_states(surface, is_attached) || scene::drawn(surface).is_some()) {
                return Verdict::Refuse(
                    xdg_wm_base::Error::InvalidSurfaceState.into(),
                    "the surface has a buffer already",
                );
            }
            peer.uses(shell);
        }
        _ => {}
    }
    Verdict::Pass
}

/// An anchor may be a point or a line, which Smithay would refuse.
fn positioner(_: &Peer, _: &XdgPositioner, request: &mut xdg_positioner::Request) -> Verdict {
    if let xdg_positioner::Request::SetAnchorRect { width, height, .. } = request {
        [width, height].into_iter().filter(|side| **side == 0).for_each(|side| *side = 1);
    }
    Verdict::Pass
}

fn shell_surface(_: &Peer, _: &XdgSurface, request: &xdg_surface::Request) -> Verdict {
    match *request {
        xdg_surface::Request::SetWindowGeometry { width, height, .. } if width <= 0 || height <= 0 => {
            Verdict::Refuse(xdg_surface::Error::InvalidSize.into(), "a window's size must be positive")
        }
        _ => Verdict::Pass,
    }
}

fn toplevel(_: &Peer, _: &XdgToplevel, request: &xdg_toplevel::Request) -> Verdict {
    use xdg_toplevel::Request::{SetMaxSize, SetMinSize};
    match *request {
        SetMinSize { width, height } | SetMaxSize { width, height } if width < 0 || height < 0 => {
            Verdict::Refuse(xdg_toplevel::Error::InvalidSize.into(), "a size cannot be negative")
        }
        _ => Verdict::Pass,
    }
}
