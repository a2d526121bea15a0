//! Cropping, scaling and encoding. This runs beside the event loop.

use std::{fs::File, sync::Arc};

use agentcomp_png::{BAND_ROWS, Band, cores};
use agentcomp_protocol::{
    Error, Picture, Rect, Result, Size,
    action::{Format, PictureQuery},
    wire::bulk,
};
use smithay::reexports::pixman::FormatCode;

use super::{
    Bitmap,
    draw::Copied,
    marks::{self, Label},
};

const JPEG_QUALITY: u32 = 80;

/// Everything that one picture is made from.
pub struct Shot {
    pub bands: Vec<Arc<Band>>,
    /// All of them as a PNG, if that was made ahead.
    pub made: Option<File>,
    pub output: Rect,
    /// The part of the output to show.
    pub source: Rect,
    pub cursor: Option<(i32, i32)>,
    pub labels: Vec<Label>,
}

impl Shot {
    fn is_whole_png(&self, query: &PictureQuery) -> bool {
        let is_scaled =
            query.max_size.is_some_and(|limit| i64::from(limit) < self.output.width.max(self.output.height).into());
        query.format != Some(Format::Jpeg)
            && self.source == self.output
            && !is_scaled
            && self.cursor.is_none()
            && self.labels.is_empty()
    }

    /// Whether so little is left to do that a thread for it would take longer.
    pub fn is_nearly_encoded(&self, query: &PictureQuery) -> bool {
        self.is_whole_png(query) && self.bands.iter().filter(|band| band.packed.get().is_none()).count() <= 4
    }

    pub fn encode(mut self, query: &PictureQuery) -> Result<Picture> {
        let (source, format) = (self.source, query.format.unwrap_or_default());
        let longest = f64::from(source.width.max(source.height));
        let factor = query.max_size.map_or(1.0, |limit| (f64::from(limit) / longest).min(1.0));
        let side = |length: i32| ((f64::from(length) * factor).round() as u32).max(1);
        let size = Size { width: side(source.width), height: side(source.height) };
        let width = size.width as usize;

        let file_of = |bands: &[Arc<Band>]| agentcomp_png::file(bands, width);
        let file = match format {
            Format::Png if self.is_whole_png(query) => self.made.take().map_or_else(|| file_of(&self.bands), Ok)?,
            Format::Png if self.cursor.is_none() && self.labels.is_empty() => file_of(&self.scaled(size, true))?,
            Format::Png => file_of(&self.render(size, factor).bands())?,
            Format::Jpeg => {
                let (bitmap, mut data) = (self.render(size, factor), vec![]);
                jpeg_encoder::Encoder::new(&mut data, query.quality.unwrap_or(JPEG_QUALITY).clamp(1, 100) as u8)
                    .encode(
                        bytemuck::cast_slice(&bitmap.pixels),
                        size.width as u16,
                        size.height as u16,
                        jpeg_encoder::ColorType::Bgra,
                    )
                    .map_err(Error::cannot("encode the picture"))?;
                bulk::write(&data)?.into()
            }
        };
        Ok(Picture::new(file, format, size, source))
    }

    fn rows(&self) -> Vec<&[u32]> {
        let [x, y, width, height] = <[i32; 4]>::from(self.source).map(|n| n as usize);
        rows_of(&self.bands, self.output.width as usize).skip(y).take(height).map(|row| &row[x..][..width]).collect()
    }

    pub(super) fn cropped(&self) -> Bitmap {
        Bitmap { pixels: self.rows().concat(), width: self.source.width as usize, height: self.source.height as usize }
    }

    /// `for_png` encodes each band while it is in the cache.
    fn scaled(&self, size: Size, for_png: bool) -> Vec<Arc<Band>> {
        let wanted = (size.width as usize, size.height as usize);
        // A bilinear filter looks at every pixel only down to half the size.
        let towards =
            |(width, height): (usize, usize)| (wanted.0.max(width.div_ceil(2)), wanted.1.max(height.div_ceil(2)));
        let mut size = towards((self.source.width as usize, self.source.height as usize));
        let mut bands = scale(&self.rows(), size, for_png && size == wanted);
        while size != wanted {
            let rows: Vec<_> = rows_of(&bands, size.0).collect();
            size = towards(size);
            bands = scale(&rows, size, for_png && size == wanted);
        }
        bands
    }

    fn render(&self, size: Size, factor: f64) -> Bitmap {
        let (width, height) = (size.width as usize, size.height as usize);
        let mut bitmap = match (width, height) == (self.source.width as usize, self.source.height as usize) {
            true => self.cropped(),
            false => {
                Bitmap { pixels: rows_of(&self.scaled(size, false), width).collect::<Vec<_>>().concat(), width, height }
            }
        };
        // Marks come after scaling, so that they stay legible.
        let place = |rect: Rect| rect.moved(-self.source.x, -self.source.y).scaled(factor);
        let labels: Vec<_> =
            self.labels.iter().map(|label| Label { bounds: place(label.bounds), ..label.clone() }).collect();
        marks::refs(&mut bitmap, &labels);
        if let Some((x, y)) = self.cursor {
            marks::cursor(&mut bitmap, place(Rect::new(x, y, 0, 0)).centre());
        }
        bitmap
    }
}

fn rows_of(bands: &[Arc<Band>], width: usize) -> impl Iterator<Item = &[u32]> {
    bands.iter().flat_map(move |band| band.pixels.chunks_exact(width))
}

/// Each band is made from a copy of just the rows that it needs.
fn scale(rows: &[&[u32]], (width, height): (usize, usize), for_png: bool) -> Vec<Arc<Band>> {
    let columns = rows.first().map_or(0, |row| row.len());
    let (across, down) = (columns as f64 / width as f64, rows.len() as f64 / height as f64);
    let mut bands = vec![None; height.div_ceil(BAND_ROWS)];
    let jobs = (0..).step_by(BAND_ROWS).zip(&mut bands).collect();
    cores::share(jobs, |cores::Tools { pixels: part, packer }, (y, slot): (usize, &mut Option<_>)| {
        let area = Rect::new(0, 0, width as i32, (height - y).min(BAND_ROWS) as i32);
        let top = y as f64 * down;
        let needed =
            (top as usize).saturating_sub(1)..rows.len().min((top + f64::from(area.height) * down) as usize + 2);
        part.clear();
        rows[needed.clone()].iter().for_each(|row| part.extend_from_slice(row));
        let source = Copied {
            bytes: bytemuck::cast_slice(part),
            format: FormatCode::X8R8G8B8,
            size: (columns, needed.len()),
            mapping: [[across, 0.0, 0.0], [0.0, down, top - needed.start as f64], [0.0, 0.0, 1.0]],
            place: area,
        };
        let mut pixels = vec![0; width * area.height as usize];
        source.paint(area, &mut pixels);
        let band = slot.insert(Band::new(pixels));
        if for_png {
            packer.pack_once(band, width);
        }
    });
    bands.into_iter().flatten().collect()
}

impl Bitmap {
    fn bands(&self) -> Vec<Arc<Band>> {
        self.pixels.chunks(self.width * BAND_ROWS).map(|band| Band::new(band.to_vec())).collect()
    }

    pub fn png(&self) -> Vec<u8> {
        agentcomp_png::encode(&self.bands(), self.width).concat()
    }

    pub fn fill(&mut self, area: Rect, colour: u32) {
        let Some(area) = area.intersection(Rect::new(0, 0, self.width as i32, self.height as i32)) else { return };
        for row in self.pixels.chunks_exact_mut(self.width).skip(area.y as usize).take(area.height as usize) {
            row[area.x as usize..area.right() as usize].fill(colour);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bands_meet_without_a_seam_at_any_size() {
        let pixels = (0..250).flat_map(|y| (0..200).map(move |x| y << 16 | x)).collect();
        let (bands, output) = (Bitmap { pixels, width: 200, height: 250 }.bands(), Rect::new(0, 0, 200, 250));
        let shot = Shot { bands, made: None, output, source: Rect::new(10, 5, 180, 240), cursor: None, labels: vec![] };
        for (width, height) in [(180, 240), (179, 239), (135, 180), (75, 100), (30, 40)] {
            let scaled = shot.scaled(Size { width, height }, false);
            let rows: Vec<_> = rows_of(&scaled, width as usize).collect();
            assert_eq!(rows.len(), height as usize);
            for (y, row) in (0..).zip(rows) {
                let wanted = 4.5 + (f64::from(y) + 0.5) * 240.0 / f64::from(height);
                let off = |pixel: &u32| (f64::from(pixel >> 16) - wanted).abs();
                assert!(row.iter().all(|pixel| off(pixel) <= 1.5), "row {y} of {height}");
            }
        }
    }
}
