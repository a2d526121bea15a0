//! The session's picture in the window. Only what is damaged is composed, straight into the
//! host's buffer, and nothing while the host is not showing it.

use std::{
    fs::File,
    os::fd::AsFd,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicU32, Ordering::Relaxed},
    },
};

use agentcomp_protocol::{Error, Rect, Result, wire::bulk};
use memmap2::MmapMut;
use wayland_client::protocol::{wl_buffer::WlBuffer, wl_shm::Format};

use super::{link::Link, pane::Pane};
use crate::{
    capture::draw::{self, Element},
    scene::Scene,
};

/// How many frames the host may be sent before it shows one. We ask to be told of only one of them.
const FRAMES_AHEAD: u32 = 4;
const ASKING_FRAME: u32 = 2;
const MAX_SLOTS: usize = 3;
const MAX_RECTANGLES: usize = 16;

pub struct Mirror {
    pub pane: Pane,
    bounds: Rect,
    slots: Vec<Slot>,
    /// What the host has, and the scene's revision then.
    elements: Vec<Element>,
    revision: Option<u64>,
    unshown: Arc<AtomicU32>,
}

struct Slot {
    memory: MmapMut,
    buffer: WlBuffer,
    busy: Arc<AtomicBool>,
    /// Where it is behind the picture.
    stale: Vec<Rect>,
}

impl Mirror {
    pub fn new(pane: Pane) -> Self {
        Self { pane, bounds: Rect::default(), slots: vec![], elements: vec![], revision: None, unshown: Arc::default() }
    }

    /// Whether the host has stopped asking for frames, as it does for a hidden window.
    pub fn is_behind(&self) -> bool {
        self.unshown.load(Relaxed) >= FRAMES_AHEAD
    }

    /// Commits, and counts that as a frame.
    pub fn commit(&self, link: &Link) {
        if self.unshown.fetch_add(1, Relaxed) + 1 == ASKING_FRAME {
            self.pane.surface.frame(&link.handle, self.unshown.clone());
        }
        self.pane.surface.commit();
    }

    /// `width` is how many of the host's pixels it has across. We shrink it ourselves, since sway
    /// would just leave pixels out.
    pub fn update(&mut self, link: &Link, scene: &Scene, width: f64) -> Result<()> {
        let whole = scene.output().pixels();
        let zoom = Some(width / f64::from(whole.width)).filter(|&zoom| zoom < 0.995).unwrap_or(1.0);
        let bounds = whole.scaled(zoom).union(Rect::new(0, 0, 1, 1));
        if self.bounds == bounds && (self.revision == Some(scene.revision()) || self.is_behind()) {
            return Ok(());
        }
        let is_new = std::mem::replace(&mut self.bounds, bounds) != bounds;
        self.slots.extract_if(.., |_| is_new).for_each(|slot| slot.buffer.destroy());
        let free = match self.slots.iter().position(|slot| !slot.busy.load(Relaxed)) {
            Some(free) => free,
            None if self.slots.len() == MAX_SLOTS => return Ok(()),
            None => {
                self.slots.push(Slot::new(link, bounds)?);
                self.slots.len() - 1
            }
        };
        let elements: Vec<_> = draw::elements(scene, None).into_iter().map(|element| element.zoomed(zoom)).collect();
        let damage = draw::damage(&self.elements, &elements).filter(|_| !is_new).unwrap_or(vec![bounds]);
        let damage = merged(damage.into_iter().filter_map(|rect| rect.intersection(bounds)).collect());
        (self.elements, self.revision) = (elements, Some(scene.revision()));
        if damage.is_empty() {
            return Ok(());
        }
        self.slots.iter_mut().for_each(|slot| slot.stale = merged([&slot.stale[..], &damage].concat()));
        let (slot, layers) = (&mut self.slots[free], draw::layers(&self.elements));
        for area in slot.stale.drain(..) {
            draw::paint_within(&layers, area, bounds, bytemuck::cast_slice_mut(&mut slot.memory));
        }
        slot.busy.store(true, Relaxed);
        self.pane.surface.attach(Some(&slot.buffer), 0, 0);
        damage.iter().for_each(|rect| self.pane.surface.damage_buffer(rect.x, rect.y, rect.width, rect.height));
        self.commit(link);
        Ok(())
    }
}

/// Few boxes that cover all of these, so that little is painted twice.
fn merged(rects: Vec<Rect>) -> Vec<Rect> {
    let mut kept: Vec<Rect> = vec![];
    for rect in rects {
        let is_full = kept.len() >= MAX_RECTANGLES;
        let joined = kept.extract_if(.., |other| is_full || other.intersection(rect).is_some()).fold(rect, Rect::union);
        kept.push(joined);
    }
    kept
}

impl Slot {
    fn new(link: &Link, bounds: Rect) -> Result<Self> {
        let (file, bytes) = (File::from(bulk::write(&[])?), bounds.width * bounds.height * 4);
        file.set_len(bytes as u64).map_err(Error::cannot("make the window's buffer"))?;
        // SAFETY: only the host has this file too, and it only reads.
        let memory = unsafe { MmapMut::map_mut(&file) }.map_err(Error::cannot("map the window's buffer"))?;
        let (pool, busy) = (link.shm.create_pool(file.as_fd(), bytes, &link.handle, ()), Arc::<AtomicBool>::default());
        let buffer = pool.create_buffer(
            0,
            bounds.width,
            bounds.height,
            bounds.width * 4,
            Format::Xrgb8888,
            &link.handle,
            busy.clone(),
        );
        pool.destroy();
        Ok(Self { memory, buffer, busy, stale: vec![bounds] })
    }
}
