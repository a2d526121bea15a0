//! Checks on requests before Smithay sees them, for what it would accept or panic on.

use smithay::{
    reexports::{
        wayland_protocols::{
            wp::primary_selection::zv1::server::{
                zwp_primary_selection_device_manager_v1::ZwpPrimarySelectionDeviceManagerV1,
                zwp_primary_selection_device_v1::ZwpPrimarySelectionDeviceV1,
                zwp_primary_selection_source_v1::{self, ZwpPrimarySelectionSourceV1},
            },
            xdg::shell::server::{
                xdg_popup::XdgPopup,
                xdg_positioner::{self, XdgPositioner},
                xdg_surface::{self, XdgSurface},
                xdg_toplevel::{self, XdgToplevel},
                xdg_wm_base::{self, XdgWmBase},
            },
        },
        wayland_server::{
            Client, DataInit, Dispatch, DisplayHandle, Resource,
            backend::ClientId,
            delegate_dispatch, delegate_global_dispatch,
            protocol::{
                wl_buffer::WlBuffer,
                wl_callback::WlCallback,
                wl_compositor::{self, WlCompositor},
                wl_data_device::WlDataDevice,
                wl_data_device_manager::WlDataDeviceManager,
                wl_data_source::{self, WlDataSource},
                wl_region::{self, WlRegion},
                wl_shm::{self, WlShm},
                wl_shm_pool::{self, WlShmPool},
                wl_subcompositor::{self, WlSubcompositor},
                wl_subsurface::{self, WlSubsurface},
                wl_surface::{self, WlSurface},
            },
        },
    },
    wayland::{
        compositor::{
            BufferAssignment, CompositorState, RegionUserData, SubsurfaceUserData, SurfaceAttributes, SurfaceData,
            SurfaceUserData, get_role, with_states,
        },
        selection::{
            data_device::{DataDeviceState, DataDeviceUserData, DataSourceUserData},
            primary_selection::{
                PrimaryDeviceManagerGlobalData, PrimaryDeviceUserData, PrimarySelectionState, PrimarySourceUserData,
            },
        },
        shell::xdg::{
            XDG_POPUP_ROLE, XDG_TOPLEVEL_ROLE, XdgPositionerUserData, XdgShellState, XdgShellSurfaceUserData,
            XdgSurfaceUserData, XdgWmBaseUserData,
        },
        shm::{ShmBufferUserData, ShmPoolUserData, ShmState},
    },
};

use super::limits;
use crate::wayland::{Compositor, peer::Peer, scene};

enum Verdict {
    Pass,
    Handled,
    /// A protocol error, which disconnects the app.
    Refuse(u32, &'static str),
}

impl Verdict {
    /// Few protocols have an error for a limit, so the message has to say it.
    fn limit(is_within: bool, reason: &'static str) -> Self {
        if is_within { Self::Pass } else { Self::Refuse(0, reason) }
    }
}

/// Counts one more item of an object, and returns how many it has.
fn add_item(peer: &Peer, object: &impl Resource) -> u64 {
    *peer.usage().items.entry(object.id()).and_modify(|count| *count += 1).or_insert(1)
}

fn forget(peer: &Peer, object: &impl Resource) -> Verdict {
    peer.usage().items.remove(&object.id());
    Verdict::Pass
}

macro_rules! guard {
    ($interface:ty, $data:ty, $smithay:ty, $check:expr) => {
        impl Dispatch<$interface, $data> for Compositor {
            fn request(
                compositor: &mut Self,
                client: &Client,
                resource: &$interface,
                mut request: <$interface as Resource>::Request,
                data: &$data,
                display: &DisplayHandle,
                init: &mut DataInit<'_, Self>,
            ) {
                match $check(Peer::of(client), resource, &mut request) {
                    Verdict::Pass => <$smithay>::request(compositor, client, resource, request, data, display, init),
                    Verdict::Handled => {}
                    Verdict::Refuse(code, reason) => resource.post_error(code, reason),
                }
            }

            fn destroyed(compositor: &mut Self, client: ClientId, resource: &$interface, data: &$data) {
                <$smithay as Dispatch<$interface, $data, Self>>::destroyed(compositor, client, resource, data);
            }
        }
    };
}

delegate_global_dispatch!(Compositor: [WlCompositor: ()] => CompositorState);
delegate_global_dispatch!(Compositor: [WlSubcompositor: ()] => CompositorState);
guard!(WlCompositor, (), CompositorState, compositor);
guard!(WlSubcompositor, (), CompositorState, subcompositor);
guard!(WlSurface, SurfaceUserData, CompositorState, surface);
guard!(WlRegion, RegionUserData, CompositorState, region);
delegate_dispatch!(Compositor: [WlCallback: ()] => CompositorState);
guard!(WlSubsurface, SubsurfaceUserData, CompositorState, subsurface);

fn compositor(peer: &Peer, _: &WlCompositor, request: &wl_compositor::Request) -> Verdict {
    let mut usage = peer.usage();
    usage.surfaces += usize::from(matches!(request, wl_compositor::Request::CreateSurface { .. }));
    Verdict::limit(usage.surfaces <= limits::SURFACES, "it has over 512 surfaces")
}

fn subcompositor(_: &Peer, _: &WlSubcompositor, request: &wl_subcompositor::Request) -> Verdict {
    let wl_subcompositor::Request::GetSubsurface { surface, parent, .. } = request else { return Verdict::Pass };
    Verdict::limit(limits::depth_with(parent, surface) <= limits::SURFACE_DEPTH, "its subsurfaces are over 32 deep")
}

fn surface(peer: &Peer, surface: &WlSurface, request: &mut wl_surface::Request) -> Verdict {
    use wl_surface::Request::*;
    match request {
        Damage { width, height, .. } | DamageBuffer { width, height, .. } if *width <= 0 || *height <= 0 => {
            Verdict::Handled
        }
        Damage { .. } | DamageBuffer { .. } => {
            Verdict::limit(add_item(peer, surface) <= limits::RECTANGLES, "it sent over 16,384 rectangles of damage")
        }
        // This is only a hint, and Smithay takes time by the square of its rectangles at each commit.
        SetOpaqueRegion { region } => {
            region.take_if(|region| peer.usage().items.get(&region.id()).is_some_and(|&count| count > 64));
            Verdict::Pass
        }
        Commit => forget(peer, surface),
        Destroy => {
            peer.usage().surfaces -= 1;
            forget(peer, surface)
        }
        _ => Verdict::Pass,
    }
}

fn region(peer: &Peer, region: &WlRegion, request: &wl_region::Request) -> Verdict {
    use wl_region::Request::*;
    match *request {
        Add { width, height, .. } | Subtract { width, height, .. } if width <= 0 || height <= 0 => Verdict::Handled,
        Destroy => forget(peer, region),
        _ => Verdict::limit(add_item(peer, region) <= limits::RECTANGLES, "a region of its has over 16,384 rectangles"),
    }
}

fn subsurface(_: &Peer, subsurface: &WlSubsurface, request: &wl_subsurface::Request) -> Verdict {
    match (request, subsurface.data::<SubsurfaceUserData>()) {
        (&wl_subsurface::Request::SetPosition { x, y }, Some(data)) => {
            super::subsurface::request(data.surface(), x, y);
            Verdict::Handled
        }
        _ => Verdict::Pass,
    }
}

delegate_global_dispatch!(Compositor: [WlShm: ()] => ShmState);
guard!(WlShm, (), ShmState, memory);
delegate_dispatch!(Compositor: [WlBuffer: ShmBufferUserData] => ShmState);
guard!(WlShmPool, ShmPoolUserData, ShmState, pool);

fn memory(peer: &Peer, _: &WlShm, request: &wl_shm::Request) -> Verdict {
    if let wl_shm::Request::CreatePool { size, .. } = *request {
        let mut usage = peer.usage();
        usage.largest_new = usage.largest_new.max(size.try_into().ok());
    }
    Verdict::Pass
}

fn pool(peer: &Peer, pool: &WlShmPool, request: &wl_shm_pool::Request) -> Verdict {
    match *request {
        wl_shm_pool::Request::Resize { size } if size <= 0 => {
            Verdict::Refuse(wl_shm::Error::InvalidFd.into(), "a pool cannot shrink")
        }
        wl_shm_pool::Request::Resize { size } => {
            let mut usage = peer.usage();
            usage.pools.insert(pool.id(), size as u64);
            usage.largest_new.get_or_insert(0);
            Verdict::Pass
        }
        wl_shm_pool::Request::CreateBuffer { width, height, .. } if width.max(height) > limits::BUFFER_SIDE => {
            Verdict::Refuse(wl_shm::Error::InvalidStride.into(), "a buffer has at most 16384 pixels a side")
        }
        wl_shm_pool::Request::CreateBuffer { offset, stride, .. } if offset % 4 != 0 || stride % 4 != 0 => {
            Verdict::Refuse(wl_shm::Error::InvalidStride.into(), "offset and stride must be whole pixels")
        }
        _ => Verdict::Pass,
    }
}

delegate_global_dispatch!(Compositor: [XdgWmBase: ()] => XdgShellState);
delegate_dispatch!(Compositor: [XdgPopup: XdgShellSurfaceUserData] => XdgShellState);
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

delegate_global_dispatch!(Compositor: [WlDataDeviceManager: ()] => DataDeviceState);
delegate_dispatch!(Compositor: [WlDataDeviceManager: ()] => DataDeviceState);
delegate_dispatch!(Compositor: [WlDataDevice: DataDeviceUserData] => DataDeviceState);
delegate_global_dispatch!(Compositor: [ZwpPrimarySelectionDeviceManagerV1: PrimaryDeviceManagerGlobalData] => PrimarySelectionState);
delegate_dispatch!(Compositor: [ZwpPrimarySelectionDeviceManagerV1: ()] => PrimarySelectionState);
delegate_dispatch!(Compositor: [ZwpPrimarySelectionDeviceV1: PrimaryDeviceUserData] => PrimarySelectionState);
guard!(WlDataSource, DataSourceUserData, DataDeviceState, |peer, source, request: &_| {
    offer(peer, source, matches!(request, &wl_data_source::Request::Destroy))
});
guard!(ZwpPrimarySelectionSourceV1, PrimarySourceUserData, PrimarySelectionState, |peer, source, request: &_| {
    offer(peer, source, matches!(request, &zwp_primary_selection_source_v1::Request::Destroy))
});

/// Every type is sent on to the app with the focus, which too many would disconnect.
fn offer(peer: &Peer, source: &impl Resource, is_end: bool) -> Verdict {
    if is_end {
        forget(peer, source)
    } else {
        Verdict::limit(add_item(peer, source) <= limits::OFFERED_TYPES, "it offers over 256 types of data")
    }
}
