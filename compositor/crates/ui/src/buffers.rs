//! Shared memory that is drawn into again and again.

use std::{
    fs::File,
    os::fd::AsFd,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
};

use agentcomp_protocol::{Error, Rect, Result, wire::bulk};
use memmap2::MmapMut;
use wayland_client::protocol::{wl_buffer::WlBuffer, wl_shm::Format, wl_surface::WlSurface};

use super::link::Link;

const MAX_SLOTS: usize = 3;

/// Each buffer has a `Note` of what is in it.
pub struct Buffers<Note> {
    pub bounds: Rect,
    pub slots: Vec<Slot<Note>>,
}

pub struct Slot<Note> {
    memory: MmapMut,
    buffer: WlBuffer,
    busy: Arc<AtomicBool>,
    /// `None` until it has been drawn.
    pub note: Option<Note>,
}

impl<Note> Default for Buffers<Note> {
    fn default() -> Self {
        Self { bounds: Rect::default(), slots: vec![] }
    }
}

impl<Note> Buffers<Note> {
    /// The index of one of this size that the display is not reading, unless it has them all.
    pub fn free(&mut self, link: &Link, bounds: Rect) -> Result<Option<usize>> {
        let is_new = std::mem::replace(&mut self.bounds, bounds) != bounds;
        self.slots.extract_if(.., |_| is_new).for_each(|slot| slot.buffer.destroy());
        if self.slots.len() < MAX_SLOTS && self.slots.iter().all(|slot| slot.busy.load(Relaxed)) {
            self.slots.push(Slot::new(link, bounds)?);
        }
        Ok(self.slots.iter().position(|slot| !slot.busy.load(Relaxed)))
    }
}

/// A buffer of `stride` bytes a row, and its memory. The flag is cleared whenever the display releases it.
pub fn allocate(
    link: &Link,
    (width, height): (i32, i32),
    stride: i32,
    format: Format,
    busy: Arc<AtomicBool>,
) -> Result<(MmapMut, WlBuffer)> {
    let (file, bytes) = (File::from(bulk::write(&[])?), stride.saturating_mul(height));
    file.set_len(bytes as u64).map_err(Error::cannot("make a buffer for the display"))?;
    // SAFETY: only the display has this file too, and it writes only between our asking and its answer.
    let memory = unsafe { MmapMut::map_mut(&file) }.map_err(Error::cannot("map a buffer for the display"))?;
    let pool = link.shm.create_pool(file.as_fd(), bytes, &link.handle, ());
    let buffer = pool.create_buffer(0, width, height, stride, format, &link.handle, busy);
    pool.destroy();
    Ok((memory, buffer))
}

impl<Note> Slot<Note> {
    fn new(link: &Link, bounds: Rect) -> Result<Self> {
        let busy = Arc::<AtomicBool>::default();
        let (memory, buffer) =
            allocate(link, (bounds.width, bounds.height), bounds.width * 4, Format::Xrgb8888, busy.clone())?;
        Ok(Self { memory, buffer, busy, note: None })
    }

    pub fn pixels(&mut self) -> &mut [u32] {
        bytemuck::cast_slice_mut(&mut self.memory)
    }

    /// It shows with the surface's next commit.
    pub fn attach(&self, surface: &WlSurface, damage: &[Rect]) {
        self.busy.store(true, Relaxed);
        surface.attach(Some(&self.buffer), 0, 0);
        damage.iter().for_each(|rect| surface.damage_buffer(rect.x, rect.y, rect.width, rect.height));
    }
}
