//! A PNG encoder for screens.
//!
//! Bands are compressed apart, so they can share the cores and unchanged ones cost nothing.
//! Matches are found between whole pixels, which suits flat colour and text and is many times
//! faster than matching bytes. A band that turns out to be a photograph is filtered instead.
//! docs/benchmark.md compares it with the `png` crate.

pub mod cores;
mod deflate;
mod simd;

use std::{
    borrow::Cow,
    fs::File,
    sync::{Arc, OnceLock},
};

use agentcomp_protocol::{Result, wire::bulk};

use self::deflate::{Block, MAX_DISTANCE};

/// The rows of one band. Fewer make small changes cheaper to encode, and more compress better.
pub const BAND_ROWS: usize = 32;

/// Full rows of pixels. A band keeps its encoding until a pixel changes, and an encoder on
/// another thread keeps the band that it was given.
#[derive(Clone)]
pub struct Band {
    /// `0x00RRGGBB`.
    pub pixels: Vec<u32>,
    pub packed: OnceLock<Packed>,
}

impl Band {
    pub fn new(pixels: Vec<u32>) -> Arc<Self> {
        Arc::new(Self { pixels, packed: OnceLock::new() })
    }
}

/// One band as a chunk of deflate blocks that end on a byte, with the checksum and length of what they hold.
#[derive(Clone)]
pub struct Packed {
    bytes: Vec<u8>,
    adler: u32,
    length: usize,
}

const HASH_BITS: u32 = 12;

/// Fewer repeats of a pixel than this are not worth a copy.
const SHORTEST_RUN: usize = 3;

/// A run of this many is cheaper to copy from its left than, with a long distance each time, from above.
const LONG_RUN: usize = 256;

fn pack(bands: &[Arc<Band>], width: usize) {
    let missing: Vec<_> = bands.iter().filter(|band| band.packed.get().is_none()).collect();
    cores::share(missing, |tools, band| tools.packer.pack_once(band, width));
}

/// In a memfd.
pub fn file(bands: &[Arc<Band>], width: usize) -> Result<File> {
    bulk::write_parts(&encode(bands, width)).map(File::from)
}

/// The file, in parts that follow each other.
pub fn encode(bands: &[Arc<Band>], width: usize) -> Vec<Cow<'_, [u8]>> {
    pack(bands, width);
    let packed = || bands.iter().filter_map(|band| band.packed.get());
    let height = bands.iter().map(|band| band.pixels.len() / width).sum::<usize>();
    let adler = packed().fold(1, |adler, band| append_adler(adler, band.adler, band.length)).to_be_bytes();
    // Eight bits for each of red, green and blue.
    let header = chunk(b"IHDR", &[&(width as u32).to_be_bytes(), &(height as u32).to_be_bytes(), &[8, 2, 0, 0, 0]]);
    let head = [b"\x89PNG\r\n\x1a\n".to_vec(), header, chunk(b"IDAT", &[&[0x78, 0x01]])].concat();
    // A last, empty block.
    let tail = [chunk(b"IDAT", &[&[0x03, 0x00], &adler]), chunk(b"IEND", &[])].concat();
    [head.into()].into_iter().chain(packed().map(|band| Cow::from(&band.bytes))).chain([tail.into()]).collect()
}

fn chunk(name: &[u8; 4], parts: &[&[u8]]) -> Vec<u8> {
    let length: usize = parts.iter().map(|part| part.len()).sum();
    let mut chunk = Vec::with_capacity(length + 12);
    chunk.extend((length as u32).to_be_bytes());
    chunk.extend(name);
    parts.iter().for_each(|part| chunk.extend_from_slice(part));
    chunk.extend(crc32fast::hash(&chunk[4..]).to_be_bytes());
    chunk
}

/// The Adler-32 of two pieces of data, from that of each and the length of the second.
fn append_adler(first: u32, second: u32, length: usize) -> u32 {
    const PRIME: u64 = 65_521;
    let halves = |sum: u32| (u64::from(sum & 0xffff), u64::from(sum >> 16));
    let ((a1, b1), (a2, b2)) = (halves(first), halves(second));
    let a = (a1 + a2 + PRIME - 1) % PRIME;
    let b = (b1 + b2 + length as u64 % PRIME * (a1 + PRIME - 1)) % PRIME;
    (b << 16 | a) as u32
}

#[derive(Default)]
pub struct Packer {
    block: Block,
    /// The band as PNG rows: a filter byte, and then three bytes for each pixel.
    rows: Vec<u8>,
    /// For one row, a bit for each pixel that is the same as the one to its left.
    repeats: Vec<u64>,
    /// Where a stretch with each hash was last seen: the row, and the column.
    seen: Vec<(u16, u16)>,
}

impl Packer {
    pub fn pack_once(&mut self, band: &Band, width: usize) {
        band.packed.get_or_init(|| self.pack(&band.pixels, width));
    }

    fn pack(&mut self, pixels: &[u32], width: usize) -> Packed {
        let (stride, length) = (1 + 3 * width, pixels.len() / width * (1 + 3 * width));
        self.rows.resize(length, 0);
        for (row, pixels) in self.rows.chunks_exact_mut(stride).zip(pixels.chunks_exact(width)) {
            row[0] = 0;
            simd::to_bytes(pixels, &mut row[1..]);
        }
        if !self.match_pixels(pixels, width) {
            self.block.clear();
            self.filter(stride);
        }
        Packed {
            bytes: chunk(b"IDAT", &self.block.finish(&self.rows)),
            adler: simd_adler32::adler32(&&self.rows[..]),
            length,
        }
    }

    /// A row is runs of one colour, with stretches of detail between them, such as a slice of a
    /// word. A stretch is copied if it was seen before. Returns false once too few pixels repeat.
    fn match_pixels(&mut self, pixels: &[u32], width: usize) -> bool {
        let stride = 1 + 3 * width;
        self.seen.clear();
        self.seen.resize(1 << HASH_BITS, (0, 0));
        let mut literals = 0;
        for (y, row) in pixels.chunks_exact(width).enumerate() {
            simd::find_repeats(row, &mut self.repeats);
            let mut x = 0;
            while x < width {
                let at = y * stride + 1 + 3 * x;
                let run = next_bit(&self.repeats, x, |bits, _| !bits).min(width) - x;
                if run >= SHORTEST_RUN {
                    self.block.copy(at, 3 * run, 3);
                    x += run;
                    continue;
                }
                let starts_run =
                    |bits: u64, next: u64| (1..SHORTEST_RUN).fold(bits, |all, n| all & (bits >> n | next << (64 - n)));
                let end = next_bit(&self.repeats, x, starts_run).min(width);
                let hash = (u64::from(row[x]) << 40 ^ u64::from(row[(x + end) / 2]) << 16 ^ (end - x) as u64)
                    .wrapping_mul(0x9e37_79b9_7f4a_7c15);
                let (from_y, from_x) =
                    std::mem::replace(&mut self.seen[(hash >> (64 - HASH_BITS)) as usize], (y as u16, x as u16));
                let found = [(usize::from(from_y), usize::from(from_x)), (y.saturating_sub(1), x)]
                    .into_iter()
                    .find_map(|(from_y, from_x)| {
                        let (back, source) =
                            (at - (from_y * stride + 1 + 3 * from_x), &pixels[from_y * width..][from_x..width]);
                        let is_likely = source[0] == row[x] && (1..=MAX_DISTANCE).contains(&back);
                        let length = is_likely.then(|| simd::common(source, &row[x..]))?;
                        let meets_long_run = length > LONG_RUN
                            && next_bit(&self.repeats, end, |bits, _| !bits).min(width) > end + LONG_RUN;
                        Some((if meets_long_run { length.min(end - x) } else { length }, back))
                            .filter(|&(length, _)| length > 1)
                    });
                match found {
                    Some((length, back)) => {
                        self.block.copy(at, 3 * length, back);
                        x += length;
                    }
                    None => {
                        literals += end - x;
                        x = end;
                    }
                }
            }
            if y >= 2 && literals * 2 > (y + 1) * width {
                return false;
            }
        }
        true
    }

    /// Replaces each byte by its difference from the mean of those to its left and above.
    fn filter(&mut self, stride: usize) {
        const SUB: u8 = 1;
        const AVERAGE: u8 = 3;
        let mut filtered = vec![0; stride];
        for start in (0..self.rows.len()).step_by(stride).rev() {
            let (before, row) = self.rows.split_at_mut(start);
            let (row, bytes) = (&mut row[..stride], &mut filtered[1..]);
            let (first, rest, left) = (&row[1..4], &row[4..], &row[1..]);
            // The band's first row cannot refer to another band.
            if let Some(above) = before.get(start.wrapping_sub(stride).wrapping_add(1)..).filter(|_| start > 0) {
                (0..3).for_each(|i| bytes[i] = first[i].wrapping_sub(above[i] / 2));
                for (((out, byte), left), above) in bytes[3..].iter_mut().zip(rest).zip(left).zip(&above[3..]) {
                    *out = byte.wrapping_sub(left.midpoint(*above));
                }
            } else {
                bytes[..3].copy_from_slice(first);
                bytes[3..]
                    .iter_mut()
                    .zip(rest)
                    .zip(left)
                    .for_each(|((out, byte), left)| *out = byte.wrapping_sub(*left));
            }
            filtered[0] = if start > 0 { AVERAGE } else { SUB };
            row.copy_from_slice(&filtered);
        }
        self.block.runs(&self.rows);
    }
}

/// The first position from `start` on whose bit is set once `pick` has made each word, given the next.
#[inline]
fn next_bit(words: &[u64], start: usize, pick: impl Fn(u64, u64) -> u64) -> usize {
    let mut wanted = u64::MAX << (start % 64);
    for (index, pair) in words.windows(2).enumerate().skip(start / 64) {
        match pick(pair[0], pair[1]) & std::mem::replace(&mut wanted, u64::MAX) {
            0 => {}
            bits => return 64 * index + bits.trailing_zeros() as usize,
        }
    }
    usize::MAX
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    fn assert_round_trip(pixels: &[u32], width: usize) -> usize {
        let bands: Vec<_> = pixels.chunks(width * BAND_ROWS).map(|band| Band::new(band.to_vec())).collect();
        let encoded = encode(&bands, width).concat();
        let mut options = png::DecodeOptions::default();
        options.set_ignore_adler32(false);
        let mut reader = png::Decoder::new_with_options(std::io::Cursor::new(&encoded), options).read_info().unwrap();
        let mut bytes = vec![0; reader.output_buffer_size().unwrap()];
        reader.next_frame(&mut bytes).unwrap();
        reader.finish().unwrap();
        let decoded: Vec<_> = bytes.chunks(3).map(|p| u32::from_be_bytes([0, p[0], p[1], p[2]])).collect();
        assert!(decoded == pixels, "the pixels differ at width {width}");
        encoded.len()
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 200, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn another_decoder_gets_the_same_pixels(
            width in prop_oneof![1usize..40, 80usize..400, Just(8192)],
            height in 1usize..70,
            longest in prop_oneof![Just(1usize), Just(4), Just(300)],
            runs in prop::collection::vec((prop_oneof![0u32..4, 0u32..1 << 24], any::<usize>()), 1..3000),
        ) {
            let run = |&(colour, length): &(u32, usize)| std::iter::repeat_n(colour, 1 + length % longest);
            let pixels: Vec<_> = runs.iter().flat_map(run).cycle().take(width * height).collect();
            assert_round_trip(&pixels, width);
        }
    }

    #[test]
    fn flat_and_smooth_pictures_are_small() {
        assert!(assert_round_trip(&vec![0x33_6699; 1920 * 1080], 1920) < 20_000);
        let smooth: Vec<_> = (0..250 * 250).map(|i| (i % 250) << 16 | (i / 250) << 8).collect();
        assert!(assert_round_trip(&smooth, 250) < 250 * 250);
    }
}
