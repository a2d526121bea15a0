//! The picture of the output. It is composed only when someone looks, and only where it is damaged.

use std::{
    fs::File,
    sync::{Arc, Mutex},
};

use agentcomp_png::{BAND_ROWS, Band, cores};
use agentcomp_protocol::{Rect, Result, WindowId, human::Patch};

use super::draw::{self, Element};
use crate::wayland::scene::Scene;

/// The whole picture at one moment. It shares its bands, so it is cheap to keep.
#[derive(Clone)]
pub struct Frame {
    bands: Vec<Arc<Band>>,
    width: usize,
}

impl PartialEq for Frame {
    fn eq(&self, other: &Self) -> bool {
        self.bands.iter().map(Arc::as_ptr).eq(other.bands.iter().map(Arc::as_ptr))
    }
}

impl Frame {
    pub fn png(&self) -> Vec<u8> {
        agentcomp_png::encode(&self.bands, self.width).concat()
    }

    /// The same in a memfd.
    pub fn png_file(&self) -> Result<File> {
        agentcomp_png::file(&self.bands, self.width)
    }

    /// The bands that differ from an older frame's, stacked, with each one's top and height.
    pub fn since(&self, old: Option<&Self>) -> (Self, Vec<(u32, u32)>) {
        let old = old.filter(|old| old.bounds() == self.bounds());
        let changed = || {
            (0..self.bands.len())
                .filter(|&index| old.is_none_or(|old| !Arc::ptr_eq(&old.bands[index], &self.bands[index])))
        };
        let places =
            changed().map(|index| ((index * BAND_ROWS) as u32, (self.bands[index].pixels.len() / self.width) as u32));
        (Self { bands: changed().map(|index| self.bands[index].clone()).collect(), ..*self }, places.collect())
    }

    /// The box of what differs from an older frame, unless it takes more than `most` runs of one colour.
    pub fn patch(&self, old: &Self, most: usize) -> Option<Patch> {
        if old.bounds() != self.bounds() {
            return None;
        }
        let bands = old.bands.iter().zip(&self.bands).enumerate().filter(|(_, (old, new))| !Arc::ptr_eq(old, new));
        let rows = bands.flat_map(|(index, (old, new))| {
            (index * BAND_ROWS..).zip(old.pixels.chunks_exact(self.width).zip(new.pixels.chunks_exact(self.width)))
        });
        let changed = rows.filter(|(_, (old, new))| old != new).filter_map(|(y, (old, new))| {
            let first = old.iter().zip(new).position(|(old, new)| old != new)?;
            let last = old.iter().zip(new).rposition(|(old, new)| old != new)?;
            Some(Rect::new(first as i32, y as i32, (last + 1 - first) as i32, 1))
        });
        let area = changed.reduce(Rect::union)?;
        let mut runs = vec![];
        for y in area.y..area.bottom() {
            let row = self.row(y, area);
            runs.extend(row.chunk_by(|a, b| a == b).map(|run| (run[0] & 0xff_ffff, run.len() as u32)));
            if runs.len() > most {
                return None;
            }
        }
        Some(Patch { area, runs })
    }

    pub fn is_same_in(&self, other: &Self, area: Rect) -> bool {
        let rows = |area: Rect| (area.y..area.bottom()).all(|y| self.row(y, area) == other.row(y, area));
        self.bounds() == other.bounds() && area.intersection(self.bounds()).is_none_or(rows)
    }

    fn bounds(&self) -> Rect {
        let height: usize = self.bands.iter().map(|band| band.pixels.len() / self.width).sum();
        Rect::new(0, 0, self.width as i32, height as i32)
    }

    /// The part of a row that is in the columns of `area`.
    fn row(&self, y: i32, area: Rect) -> &[u32] {
        let y = y as usize;
        &self.bands[y / BAND_ROWS].pixels[y % BAND_ROWS * self.width + area.x as usize..][..area.width as usize]
    }

    pub fn blank(&self) -> Self {
        Self { bands: self.bands.iter().map(|band| Band::new(vec![0; band.pixels.len()])).collect(), ..*self }
    }
}

#[derive(Default)]
pub struct Canvas {
    bounds: Rect,
    bands: Vec<Arc<Band>>,
    /// What the bands show, and the scene's revision then.
    elements: Vec<Element>,
    revision: u64,
    changes: u64,
    /// Grows whenever any pixel may have changed.
    version: u64,
    /// What has changed and looked like a caret. A bar that creeps on looks like that at each step, but not in all.
    slight: Option<Rect>,
}

impl Canvas {
    pub fn frame(&self) -> Frame {
        Frame { bands: self.bands(), width: self.bounds.width as usize }
    }

    pub fn version(&self) -> u64 {
        self.version
    }

    pub fn bands(&self) -> Vec<Arc<Band>> {
        self.bands.clone()
    }

    /// Returns how many times the picture has been found changed. A caret's blink does not count.
    ///
    /// `for_png` says that a PNG of all of it comes next. Bands are then encoded as they are
    /// composed, while they are in the cache, unless that would hold the event loop up for long.
    pub fn compose(&mut self, scene: &Scene, for_png: bool) -> u64 {
        let bounds = scene.output().pixels();
        if scene.foreign.is_some() || (self.bounds == bounds && self.revision == scene.revision()) {
            return self.changes;
        }
        let elements = draw::elements(scene, None);
        let mut damage = draw::damage(&self.elements, &elements).unwrap_or(vec![bounds]);
        if self.bounds != bounds {
            self.clear(bounds);
            damage = vec![bounds];
        }
        (self.elements, self.revision) = (elements, scene.revision());
        let layers = draw::layers(&self.elements);
        self.repaint(scene, &damage, for_png, |area, pixels| draw::paint(&layers, area, pixels))
    }

    /// Someone has compared the picture, so what was too slight to count is no longer added up.
    pub fn forget_slight(&mut self) {
        self.slight = None;
    }

    pub fn clear(&mut self, bounds: Rect) {
        let blank = |area: Rect| Band::new(vec![0; (area.width * area.height) as usize]);
        self.version += 1;
        (self.bounds, self.bands) = (bounds, band_areas(bounds).map(blank).collect());
    }

    /// Has `paint` draw what is damaged, a band at a time.
    pub fn repaint(
        &mut self,
        scene: &Scene,
        damage: &[Rect],
        for_png: bool,
        paint: impl Fn(Rect, &mut [u32]) + Sync,
    ) -> u64 {
        self.version += 1;
        let bounds = self.bounds;
        let packing = for_png && bounds.width * bounds.height <= 3840 * 2160;
        let damaged = |(band, whole)| {
            Some((band, whole, damage.iter().filter_map(|rect| rect.intersection(whole)).reduce(Rect::union)?))
        };
        let jobs = self.bands.iter_mut().zip(band_areas(bounds)).filter_map(damaged).collect();
        let changed = Mutex::new(vec![]);
        cores::share(
            jobs,
            |cores::Tools { pixels: scratch, packer }, (band, whole, area): (&mut Arc<Band>, _, Rect)| {
                scratch.resize((area.width * area.height) as usize, 0);
                paint(area, scratch);
                let difference = update(band, whole, scratch, area);
                changed.lock().into_iter().for_each(|mut changed| changed.extend(difference));
                if packing {
                    packer.pack_once(band, bounds.width as usize);
                }
            },
        );
        self.slight = changed.into_inner().unwrap_or_default().into_iter().chain(self.slight).reduce(Rect::union);
        self.changes +=
            u64::from(self.slight.take_if(|&mut changed| !is_caret(scene.output().to_logical(changed))).is_some());
        self.changes
    }
}

/// A picture of the output with only one window on it, so that others cannot cover it.
pub fn bands_of(scene: &Scene, window: WindowId) -> Vec<Arc<Band>> {
    let layers = draw::layers(&draw::elements(scene, Some(window)));
    let paint = |area: Rect| {
        let mut pixels = vec![0; (area.width * area.height) as usize];
        draw::paint(&layers, area, &mut pixels);
        Band::new(pixels)
    };
    band_areas(scene.output().pixels()).map(paint).collect()
}

fn band_areas(bounds: Rect) -> impl Iterator<Item = Rect> {
    let band = move |y| Rect::new(0, y, bounds.width, (bounds.height - y).min(BAND_ROWS as i32));
    (0..bounds.height).step_by(BAND_ROWS).map(band)
}

fn is_caret(changed: Rect) -> bool {
    changed.width <= 3 && (8..=120).contains(&changed.height)
}

/// The first and the last column that changed. A few pixels that are off by one level do not count:
/// Firefox rounds differently at the edge of a tile when it draws that again for a caret.
fn changed_columns(old: &[u32], new: &[u32]) -> Option<(usize, usize)> {
    const FEW: usize = 8;
    let differing = || (0..old.len()).filter(|&x| old[x] != new[x]);
    let is_faint =
        |&x: &usize| old[x].to_ne_bytes().into_iter().zip(new[x].to_ne_bytes()).all(|(a, b)| a.abs_diff(b) <= 1);
    let are_many = differing().filter(is_faint).nth(FEW).is_some();
    let mut counted = differing().filter(|x| are_many || !is_faint(x));
    let first = counted.next()?;
    Some((first, counted.next_back().unwrap_or(first)))
}

/// Copies new pixels into a band, and returns the box of those that differed.
fn update(band: &mut Arc<Band>, whole: Rect, pixels: &[u32], area: Rect) -> Option<Rect> {
    let mut changed: Option<Rect> = None;
    for (y, new) in (area.y..).zip(pixels.chunks_exact(area.width as usize)) {
        let start = ((y - whole.y) * whole.width + area.x) as usize;
        let old = &band.pixels[start..][..new.len()];
        if old == new {
            continue;
        }
        // The exact columns only matter while the change could still be a caret.
        let columns = match changed {
            Some(changed) if changed.width > 32 => Some((0, new.len() - 1)),
            _ => changed_columns(old, new),
        };
        let row = columns.map(|(first, last)| Rect::new(area.x + first as i32, y, (last + 1 - first) as i32, 1));
        changed = changed.into_iter().chain(row).reduce(Rect::union);
        let band = Arc::make_mut(band);
        band.packed.take();
        band.pixels[start..][..new.len()].copy_from_slice(new);
    }
    changed
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_patch_has_the_box_that_changed_unless_that_is_intricate() {
        let old = Frame { bands: vec![Band::new(vec![0; 8 * BAND_ROWS]); 3], width: 8 };
        let mut new = old.clone();
        Arc::make_mut(&mut new.bands[0]).pixels[8 * (BAND_ROWS - 1) + 2] = 5;
        Arc::make_mut(&mut new.bands[1]).pixels[3..5].fill(7);
        let patch =
            Patch { area: Rect::new(2, BAND_ROWS as i32 - 1, 3, 2), runs: vec![(5, 1), (0, 2), (0, 1), (7, 2)] };
        assert_eq!((new.patch(&old, 4), new.patch(&old, 3), new.patch(&new, 4)), (Some(patch), None, None));
        // A page clears its canvas for a new size, even one with as many bands.
        Arc::make_mut(&mut new.bands[2]).pixels.truncate(8);
        assert_eq!(new.patch(&old, 4), None);
    }

    #[test]
    fn stray_rounding_is_no_change_and_a_faint_area_is() {
        let (old, mut new) = ([0x77_7777; 100], [0x77_7777; 100]);
        new[90] = 0x78_7876;
        assert_eq!(changed_columns(&old, &new), None);
        new[10] = 0x77_7779;
        assert_eq!(changed_columns(&old, &new), Some((10, 10)));
        new[20..40].fill(0x77_7778);
        assert_eq!(changed_columns(&old, &new), Some((10, 90)));
    }
}
