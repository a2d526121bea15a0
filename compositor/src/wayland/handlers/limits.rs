//! How much one app may have. Each limit is far above what real apps use.

use std::{collections::HashMap, io, os::unix::net::UnixStream, sync::Arc};

use smithay::{
    reexports::wayland_server::{
        Client, Resource,
        backend::ObjectId,
        protocol::{wl_buffer::WlBuffer, wl_surface::WlSurface},
    },
    wayland::{
        compositor::{get_children, get_parent},
        shm::with_buffer_contents,
    },
};

use crate::{
    runtime::connections::{ClientSocket, Served},
    wayland::{Compositor, peer::Peer},
};

/// The longest side of a buffer. Pixman's coordinates end at twice this.
pub const BUFFER_SIDE: i32 = 16_384;
pub const SURFACES: usize = 512;
pub const SURFACE_DEPTH: usize = 32;
/// Rectangles in a region, or of damage between two commits, and types of one clipboard offer.
pub const RECTANGLES: u64 = 16_384;
pub const OFFERED_TYPES: u64 = 256;
const POOLS: usize = 1024;
const MAPPED_BYTES: u64 = 4 << 30;

/// How deep the tree would be if `child` were put below `parent`.
pub fn depth_with(parent: &WlSurface, child: &WlSurface) -> usize {
    let above = std::iter::successors(Some(parent.clone()), get_parent).take(SURFACE_DEPTH + 1).count();
    let below = |level: &Vec<WlSurface>| {
        Some(level.iter().flat_map(get_children).collect::<Vec<_>>()).filter(|next| !next.is_empty())
    };
    above + std::iter::successors(Some(vec![child.clone()]), below).take(SURFACE_DEPTH + 1).count()
}

impl Served for Compositor {
    const CLIENT: &str = "an app";

    fn connect(&mut self, stream: UnixStream) -> io::Result<(Client, Arc<ClientSocket>)> {
        let client = Compositor::connect(self, stream)?;
        let socket = Peer::of(&client).socket.clone();
        Ok((client, socket))
    }

    fn is_suspect(&self, client: &Client) -> bool {
        Peer::of(client).usage().largest_new.is_some()
    }

    /// A pool stays mapped for as long as it or any of its buffers lives.
    fn check(&self, client: &Client, objects: &[ObjectId]) -> Result<(), &'static str> {
        let of = |interface: &'static str| objects.iter().filter(move |object| object.interface().name == interface);
        let buffers = of("wl_buffer").filter_map(|id| WlBuffer::from_id(&self.display, id.clone()).ok());
        let pinned: HashMap<_, _> = buffers
            .filter_map(|buffer| with_buffer_contents(&buffer, |start, length, _| (start, length as u64)).ok())
            .collect();

        let mut usage = Peer::of(client).usage();
        let largest_new = usage.largest_new.take().unwrap_or(0);
        usage.pools = of("wl_shm_pool")
            .map(|pool| (pool.clone(), usage.pools.get(pool).copied().unwrap_or(largest_new)))
            .collect();
        if pinned.len().max(usage.pools.len()) > POOLS {
            return Err("it has over 1,024 pools of shared memory");
        }
        if pinned.values().sum::<u64>().max(usage.pools.values().sum()) > MAPPED_BYTES {
            return Err("it has mapped over 4 GiB");
        }
        Ok(())
    }
}
