//! Drawing our own shapes and text, crisply at any scale.

mod fonts;

use agentcomp_protocol::Rect;
use swash::zeno::{Cap, Fill, Join, Mask, Stroke, Style, Transform};

pub use self::fonts::{Fonts, Pen};

/// Its methods take logical coordinates, and colours as `0xRRGGBB`.
pub struct Image {
    /// The logical size, and the size in pixels.
    pub size: (i32, i32),
    pub bounds: Rect,
    pub scale: f64,
    /// Premultiplied `0xAARRGGBB`.
    pub pixels: Vec<u32>,
}

impl Image {
    pub fn new((width, height): (i32, i32), scale: f64) -> Self {
        let bounds = Rect::new(0, 0, width, height).scaled(scale);
        let bounds = Rect::new(0, 0, bounds.width.max(1), bounds.height.max(1));
        Self { size: (width, height), bounds, scale, pixels: vec![0; (bounds.width * bounds.height) as usize] }
    }

    pub fn fill(&mut self, area: Rect, colour: u32) {
        let Some(area) = area.scaled(self.scale).intersection(self.bounds) else { return };
        let rows = self.pixels.chunks_exact_mut(self.bounds.width as usize).skip(area.y as usize);
        rows.take(area.height as usize)
            .for_each(|row| row[area.x as usize..area.right() as usize].fill(0xff00_0000 | colour));
    }

    /// Its straight edges fall between pixels.
    pub fn rounded(&mut self, area: Rect, radius: f64, colour: u32) {
        let area = area.scaled(self.scale);
        let r = (radius * self.scale).min(f64::from(area.width.min(area.height).max(0)) / 2.0);
        let (w, h) = (f64::from(area.width) - 2.0 * r, f64::from(area.height) - 2.0 * r);
        let arc = format!("a {r} {r} 0 0 1");
        let path =
            format!("M {r} 0 h {w} {arc} {r} {r} v {h} {arc} -{r} {r} h -{w} {arc} -{r} -{r} v -{h} {arc} {r} -{r} Z");
        self.mask(&path, Fill::NonZero.into(), 1.0, (area.x, area.y), colour);
    }

    /// Fills an SVG path whose origin is at `at`, or with a width, draws along it.
    pub fn shape(&mut self, path: &str, (x, y): (i32, i32), width: Option<f32>, colour: u32) {
        let stroke = |width| Style::Stroke(*Stroke::new(width).cap(Cap::Round).join(Join::Round));
        let at = Rect::new(x, y, 0, 0).scaled(self.scale);
        self.mask(path, width.map_or(Fill::NonZero.into(), stroke), self.scale as f32, (at.x, at.y), colour);
    }

    fn mask(&mut self, path: &str, style: Style, scale: f32, (x, y): (i32, i32), colour: u32) {
        let (mask, place) = Mask::new(path).style(style).transform(Some(Transform::scale(scale, scale))).render();
        for (row, line) in (y + place.top..).zip(mask.chunks_exact(place.width.max(1) as usize)) {
            (x + place.left..).zip(line).for_each(|(column, &cover)| self.blend((column, row), colour, cover));
        }
    }

    /// Puts a colour over one pixel.
    fn blend(&mut self, (x, y): (i32, i32), colour: u32, cover: u8) {
        if cover > 0 && self.bounds.contains((x, y)) {
            let pixel = &mut self.pixels[(y * self.bounds.width + x) as usize];
            *pixel = mix(*pixel, 0xff00_0000 | colour, cover);
        }
    }
}

/// The colour that is `part` 255ths of the way from one to another.
pub fn mix(from: u32, to: u32, part: u8) -> u32 {
    let (from, to, part) = (from.to_ne_bytes(), to.to_ne_bytes(), u32::from(part));
    u32::from_ne_bytes(std::array::from_fn(|i| {
        ((u32::from(from[i]) * (255 - part) + u32::from(to[i]) * part + 127) / 255) as u8
    }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_disc_is_whole_at_every_scale() {
        for scale in (60..=480).step_by(6).map(|steps| f64::from(steps) / 120.0) {
            let mut image = Image::new((62, 62), scale);
            image.rounded(Rect::new(14, 14, 34, 34), 17.0, 0);
            let area: f64 = image.pixels.iter().map(|pixel| f64::from(pixel >> 24) / 255.0).sum();
            assert!((area / (17.0 * scale).powi(2) - std::f64::consts::PI).abs() < 0.3, "{scale}");
        }
    }
}
