//! Cropping, scaling and encoding. This runs beside the event loop.

use std::sync::Arc;

use agentcomp_protocol::{
    Error, Picture, Rect, Result, Size,
    action::{Format, PictureQuery},
    wire::bulk,
};
use smithay::reexports::pixman::FormatCode;

use super::{
    canvas::{BAND_ROWS, Band},
    cores,
    draw::Copied,
    marks, png,
};

const JPEG_QUALITY: u32 = 80;

/// Everything that one picture is made from.
pub struct Shot {
    pub bands: Vec<Arc<Band>>,
    pub output: Rect,
    /// The part of the output to show.
    pub source: Rect,
    pub cursor: Option<(i32, i32)>,
    /// Refs, with the boxes to draw them on.
    pub labels: Vec<(String, Rect)>,
}

/// Pixels as `0x00RRGGBB`, row by row.
pub(super) struct Bitmap {
    pub pixels: Vec<u32>,
    pub width: usize,
    pub height: usize,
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

    pub fn encode(self, query: &PictureQuery) -> Result<Picture> {
        let (source, format) = (self.source, query.format.unwrap_or_default());
        let longest = f64::from(source.width.max(source.height));
        let factor = query.max_size.map_or(1.0, |limit| (f64::from(limit) / longest).min(1.0));
        let side = |length: i32| ((f64::from(length) * factor).round() as u32).max(1);
        let size = Size { width: side(source.width), height: side(source.height) };
        let width = size.width as usize;

        let data = match format {
            Format::Png if self.is_whole_png(query) => png::encode(&self.bands, width),
            Format::Png => self.render(size, factor).png(),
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
                data
            }
        };
        Ok(Picture::new(bulk::write(&data)?.into(), format, size, source))
    }

    pub(super) fn cropped(&self) -> Bitmap {
        let [x, y, width, height] = <[i32; 4]>::from(self.source).map(|n| n as usize);
        let mut bitmap = Bitmap { pixels: Vec::with_capacity(width * height), width, height };
        let rows = self.bands.iter().flat_map(|band| band.pixels.chunks_exact(self.output.width as usize));
        rows.skip(y).take(height).for_each(|row| bitmap.pixels.extend_from_slice(&row[x..][..width]));

        bitmap
    }

    fn render(&self, size: Size, factor: f64) -> Bitmap {
        let mut bitmap = self.cropped();
        // A bilinear filter looks at every pixel only down to half the size.
        let (width, height) = (size.width as usize, size.height as usize);
        while (bitmap.width, bitmap.height) != (width, height) {
            let next = (width.max(bitmap.width.div_ceil(2)), height.max(bitmap.height.div_ceil(2)));
            bitmap = bitmap.scaled(next.0, next.1);
        }
        // Marks come after scaling, so that they stay legible.
        let place = |rect: Rect| rect.moved(-self.source.x, -self.source.y).scaled(factor);
        let labels: Vec<_> = self.labels.iter().map(|(label, bounds)| (label.as_str(), place(*bounds))).collect();
        marks::refs(&mut bitmap, &labels);
        if let Some((x, y)) = self.cursor {
            marks::cursor(&mut bitmap, place(Rect::new(x, y, 0, 0)).centre());
        }
        bitmap
    }
}

impl Bitmap {
    pub fn png(&self) -> Vec<u8> {
        png::encode(
            &self.pixels.chunks(self.width * BAND_ROWS).map(|band| Band::new(band.to_vec())).collect::<Vec<_>>(),
            self.width,
        )
    }

    fn scaled(self, width: usize, height: usize) -> Self {
        let (across, down) = (self.width as f64 / width as f64, self.height as f64 / height as f64);
        let source = Copied {
            bytes: bytemuck::cast_slice(&self.pixels),
            format: FormatCode::X8R8G8B8,
            size: (self.width, self.height),
            mapping: [[across, 0.0, 0.0], [0.0, down, 0.0], [0.0, 0.0, 1.0]],
            place: Rect::new(0, 0, width as i32, height as i32),
        };
        let mut pixels = vec![0; width * height];
        let bands = (0..).step_by(BAND_ROWS).zip(pixels.chunks_mut(width * BAND_ROWS)).collect();
        cores::share(bands, |(): &mut (), (y, band): (i32, &mut [u32])| {
            source.paint(Rect::new(0, y, width as i32, (band.len() / width) as i32), band)
        });
        Self { pixels, width, height }
    }

    pub fn fill(&mut self, area: Rect, colour: u32) {
        let Some(area) = area.intersection(Rect::new(0, 0, self.width as i32, self.height as i32)) else { return };
        for row in self.pixels.chunks_exact_mut(self.width).skip(area.y as usize).take(area.height as usize) {
            row[area.x as usize..area.right() as usize].fill(colour);
        }
    }
}
