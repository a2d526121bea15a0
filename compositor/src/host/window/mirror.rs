//! The session's picture in the window. Only what is damaged is composed, straight into the
//! host's buffer, and nothing while the host is not showing it.

use std::sync::{
    Arc,
    atomic::{AtomicU32, Ordering::Relaxed},
};

use agentcomp_protocol::{Rect, Result};
use agentcomp_ui::{buffers::Buffers, link::Link, pane::Pane};

use crate::wayland::{
    capture::draw::{self, Element},
    scene::Scene,
};

/// How many frames the host may be sent before it shows one. We ask to be told of only one of them.
const FRAMES_AHEAD: u32 = 4;
const ASKING_FRAME: u32 = 2;
const MAX_RECTANGLES: usize = 16;

pub struct Mirror {
    pub pane: Pane,
    /// Each with where it is behind the picture.
    buffers: Buffers<Vec<Rect>>,
    /// What the host has, and the scene's revision then.
    elements: Vec<Element>,
    revision: Option<u64>,
    unshown: Arc<AtomicU32>,
}

impl Mirror {
    pub fn new(pane: Pane) -> Self {
        Self { pane, buffers: Buffers::default(), elements: vec![], revision: None, unshown: Arc::default() }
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
        let is_new = self.buffers.bounds != bounds;
        if !is_new && (self.revision == Some(scene.revision()) || self.is_behind()) {
            return Ok(());
        }
        let Some(free) = self.buffers.free(link, bounds)? else { return Ok(()) };
        let elements: Vec<_> = draw::elements(scene, None).into_iter().map(|element| element.zoomed(zoom)).collect();
        let damage = draw::damage(&self.elements, &elements).filter(|_| !is_new).unwrap_or(vec![bounds]);
        let damage = merged(damage.into_iter().filter_map(|rect| rect.intersection(bounds)).collect());
        (self.elements, self.revision) = (elements, Some(scene.revision()));
        if damage.is_empty() {
            return Ok(());
        }
        for stale in self.buffers.slots.iter_mut().filter_map(|slot| slot.note.as_mut()) {
            *stale = merged([&stale[..], &damage].concat());
        }
        let (slot, layers) = (&mut self.buffers.slots[free], draw::layers(&self.elements));
        for area in slot.note.replace(vec![]).unwrap_or(vec![bounds]) {
            draw::paint_within(&layers, area, bounds, slot.pixels());
        }
        slot.attach(&self.pane.surface, &damage);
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
