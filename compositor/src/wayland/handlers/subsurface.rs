//! A subsurface moves with its parent's commit. Smithay would move it with its own.

use std::sync::Mutex;

use smithay::{
    reexports::wayland_server::protocol::wl_surface::WlSurface,
    wayland::compositor::{
        SubsurfaceCachedState, SurfaceData, TraversalAction, get_children, is_sync_subsurface, with_states,
        with_surface_tree_downward,
    },
};

#[derive(Default)]
struct Position {
    requested: Option<(i32, i32)>,
    /// Its parent has committed this, and it shows when that commit does.
    committed: Option<(i32, i32)>,
}

fn with_position(states: &SurfaceData, change: impl FnOnce(&mut Position)) {
    if let Ok(mut position) = states.data_map.get_or_insert_threadsafe(Mutex::<Position>::default).lock() {
        change(&mut position);
    }
}

pub fn request(surface: &WlSurface, x: i32, y: i32) {
    with_states(surface, |states| with_position(states, |position| position.requested = Some((x, y))));
}

pub fn parent_commits(parent: &WlSurface) {
    for child in get_children(parent) {
        with_states(&child, |states| with_position(states, |p| p.committed = p.requested.take().or(p.committed)));
    }
}

/// Call this when a surface's commit takes effect, before its buffers are looked at.
pub fn apply(surface: &WlSurface) {
    if is_sync_subsurface(surface) {
        return;
    }
    let place = |inner: &WlSurface, states: &SurfaceData, (): &()| {
        with_position(states, |position| {
            // It stays, since commits that Smithay has cached carry an older position.
            if let Some(to) = position.committed.filter(|_| inner != surface) {
                let mut state = states.cached_state.get::<SubsurfaceCachedState>();
                state.pending().location = to.into();
                state.current().location = to.into();
            }
        });
    };
    with_surface_tree_downward(surface, (), |_, _, ()| TraversalAction::DoChildren(()), place, |_, _, ()| true);
}
