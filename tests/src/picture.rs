//! Screenshots, decoded by a library that shares nothing with our encoder.

use std::{fs::File, io::BufReader, path::Path};

use serde_json::Value;

#[derive(PartialEq)]
pub struct Picture {
    pub width: usize,
    pub height: usize,
    pixels: Vec<u32>,
}

impl Picture {
    pub fn read(path: &Path) -> Self {
        let mut reader = png::Decoder::new(BufReader::new(File::open(path).unwrap())).read_info().unwrap();
        let mut bytes = vec![0; reader.output_buffer_size().unwrap()];
        let frame = reader.next_frame(&mut bytes).unwrap();
        let pixels =
            bytes.chunks(frame.color_type.samples()).map(|p| u32::from_be_bytes([0, p[0], p[1], p[2]])).collect();
        Self { width: frame.width as usize, height: frame.height as usize, pixels }
    }

    /// As `0xRRGGBB`.
    pub fn at(&self, x: usize, y: usize) -> u32 {
        self.pixels[y * self.width + x]
    }

    /// The pixels in a node's box.
    pub fn within(&self, node: &Value) -> Vec<u32> {
        let [x, y, width, height]: [usize; 4] = serde_json::from_value(node["box"].clone()).unwrap();
        (y..(y + height).min(self.height))
            .flat_map(|y| (x..(x + width).min(self.width)).map(move |x| self.at(x, y)))
            .collect()
    }

    pub fn count(&self, colour: u32) -> usize {
        self.pixels.iter().filter(|&&pixel| pixel == colour).count()
    }

    /// The smallest box that holds every pixel of this colour.
    pub fn extent_of(&self, colour: u32) -> Option<[usize; 4]> {
        let points =
            || (0..self.pixels.len()).filter(|&i| self.pixels[i] == colour).map(|i| (i % self.width, i / self.width));
        let (left, top) = (points().map(|p| p.0).min()?, points().map(|p| p.1).min()?);
        Some([left, top, points().map(|p| p.0).max()? + 1 - left, points().map(|p| p.1).max()? + 1 - top])
    }
}
