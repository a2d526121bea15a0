//! Checks on requests before Smithay sees them, for what it would accept or panic on.

use smithay::{
    reexports::{
        wayland_protocols::xdg::shell::server::{
            xdg_popup::XdgPopup,
            xdg_positioner::XdgPositioner,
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
                wl_shm::{self, WlShm},
                wl_shm_pool::{self, WlShmPool},
            },
        },
    },
    wayland::{
        shell::xdg::{
            XdgPositionerUserData, XdgShellState, XdgShellSurfaceUserData, XdgSurfaceUserData, XdgWmBaseUserData,
        },
        shm::{ShmBufferUserData, ShmPoolUserData, ShmState},
    },
};

use super::Peer;
use crate::Desktop;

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
                request: <$interface as Resource>::Request,
                data: &$data,
                display: &DisplayHandle,
                init: &mut DataInit<'_, Self>,
            ) {
                match $check(Peer::of(client), resource, &request) {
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
delegate_dispatch!(Desktop: [XdgPositioner: XdgPositionerUserData] => XdgShellState);
delegate_dispatch!(Desktop: [XdgPopup: XdgShellSurfaceUserData] => XdgShellState);
guard!(XdgWmBase, XdgWmBaseUserData, XdgShellState, shell);
guard!(XdgSurface, XdgSurfaceUserData, XdgShellState, shell_surface);
guard!(XdgToplevel, XdgShellSurfaceUserData, XdgShellState, toplevel);

/// Smithay allows one ping at a time, and steps overlap, so pings are ours.
fn shell(peer: &Peer, shell: &XdgWmBase, request: &xdg_wm_base::Request) -> Verdict {
    match *request {
        xdg_wm_base::Request::Pong { serial } => {
            peer.pong(serial);
            return Verdict::Handled;
        }
        xdg_wm_base::Request::GetXdgSurface { .. } => peer.uses(shell),
        _ => {}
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
