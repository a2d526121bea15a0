//! Holding a picture against a reference.

use std::io::Cursor;

use agentcomp_protocol::{Error, Picture, Rect, Result, Size, action::Format, bail, wire::bulk};
use agentcomp_ui::paint::mix;

use super::{Bitmap, Shot};

const DIFFERENT: u32 = 0xff_00_40;
const MASKED: u32 = 0x8a_c2_ff;

pub struct Reference(Bitmap);

pub struct Difference {
    /// How many pixels differ, and the box around them in session pixels.
    pub count: u64,
    pub bounds: Rect,
    /// The screen, faded, with those pixels in red and the masks in blue.
    picture: Bitmap,
}

impl Reference {
    pub fn decode(data: &[u8], output: Size) -> Result<Self> {
        let bad = |cause| {
            agentcomp_protocol::ErrorKind::Usage
                .error(format!("the reference is not a PNG that can be read ({cause}); make it again with --update"))
        };
        let mut decoder = ::png::Decoder::new(Cursor::new(data));
        decoder.set_transformations(::png::Transformations::normalize_to_color8());
        let mut reader = decoder.read_info().map_err(bad)?;
        let (width, height) = reader.info().size();
        if width > output.width || height > output.height {
            bail!(
                Unmet,
                "the output is only {output}, and the reference {width}x{height}; if that is right, pass --update"
            );
        }
        let mut bytes = vec![0; reader.output_buffer_size().unwrap_or_default()];
        let samples = reader.next_frame(&mut bytes).map_err(bad)?.color_type.samples();
        let pixel =
            |p: &[u8]| u32::from_be_bytes(if samples < 3 { [0, p[0], p[0], p[0]] } else { [0, p[0], p[1], p[2]] });
        Ok(Self(Bitmap {
            pixels: bytes.chunks_exact(samples).map(pixel).collect(),
            width: width as usize,
            height: height as usize,
        }))
    }

    pub fn size(&self) -> Size {
        Size { width: self.0.width as u32, height: self.0.height as u32 }
    }

    /// The shot has the reference's size. A pixel differs if any of its colours does by more than the tolerance.
    pub fn compare(&self, shot: &Shot, masks: &[Rect], tolerance: u8) -> Difference {
        let (mut picture, source) = (shot.cropped(), shot.source);
        let (mut count, mut bounds) = (0, None);
        for (index, (pixel, wanted)) in picture.pixels.iter_mut().zip(&self.0.pixels).enumerate() {
            let (x, y) = (source.x + (index % self.0.width) as i32, source.y + (index / self.0.width) as i32);
            let differs = pixel
                .to_ne_bytes()
                .into_iter()
                .zip(wanted.to_ne_bytes())
                .any(|(is, wanted)| is.abs_diff(wanted) > tolerance);
            *pixel = if masks.iter().any(|mask| mask.contains((x, y))) {
                mix(*pixel, MASKED, 180)
            } else if differs {
                let dot = Rect::new(x, y, 1, 1);
                (count, bounds) = (count + 1, Some(bounds.map_or(dot, |bounds: Rect| bounds.union(dot))));
                DIFFERENT
            } else {
                mix(*pixel, 0xff_ff_ff, 180)
            };
        }
        Difference { count, bounds: bounds.unwrap_or_default(), picture }
    }
}

impl Difference {
    /// With the bytes of its PNG.
    pub fn picture(&self, source: Rect) -> Result<(Picture, Vec<u8>), Error> {
        let size = Size { width: self.picture.width as u32, height: self.picture.height as u32 };
        let png = self.picture.png();
        Ok((Picture::new(bulk::write(&png)?.into(), Format::Png, size, source), png))
    }
}
