//! A PNG encoder for screens.
//!
//! Bands are compressed apart, so they can share the cores and unchanged ones cost nothing.
//! Matches are found between whole pixels, which suits flat colour and text and is several times
//! faster than matching bytes. A band that turns out to be a photograph is filtered instead.

use std::{
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    thread,
};

use super::{
    canvas::Band,
    deflate::{Block, MAX_DISTANCE},
};

/// One band as deflate blocks that end on a byte, with the checksum and length of what they hold.
#[derive(Clone)]
pub struct Packed {
    bytes: Vec<u8>,
    adler: u32,
    length: usize,
}

const HASH_BITS: u32 = 12;

/// A thread is worth starting for this many bands.
const BANDS_PER_THREAD: usize = 6;

pub fn encode(bands: &[Arc<Band>], width: usize) -> Vec<u8> {
    let missing: Vec<_> = bands.iter().filter(|band| band.packed.get().is_none()).collect();
    let next = AtomicUsize::new(0);
    let work = || {
        let mut packer = Packer::default();
        while let Some(band) = missing.get(next.fetch_add(1, Relaxed)) {
            band.packed.get_or_init(|| packer.pack(&band.pixels, width));
        }
    };
    thread::scope(|scope| {
        let cores = rustix::thread::sched_getaffinity(None).map_or(1, |cores| cores.count() as usize);
        for _ in 1..cores.min(missing.len() / BANDS_PER_THREAD) {
            // With no thread to be had, this one does it all.
            let _ = thread::Builder::new().spawn_scoped(scope, work);
        }
        work();
    });

    let packed: Vec<_> = bands.iter().filter_map(|band| band.packed.get()).collect();
    let height = bands.iter().map(|band| band.pixels.len() / width).sum::<usize>();
    let adler = packed.iter().fold(1, |adler, band| append_adler(adler, band.adler, band.length)).to_be_bytes();
    let mut data: Vec<&[u8]> = vec![&[0x78, 0x01]];
    data.extend(packed.iter().map(|band| &band.bytes[..]));
    // A last, empty block.
    data.extend([&[0x03, 0x00], &adler[..]]);

    let mut png = b"\x89PNG\r\n\x1a\n".to_vec();
    // Eight bits for each of red, green and blue.
    chunk(&mut png, b"IHDR", &[&(width as u32).to_be_bytes(), &(height as u32).to_be_bytes(), &[8, 2, 0, 0, 0]]);
    chunk(&mut png, b"IDAT", &data);
    chunk(&mut png, b"IEND", &[]);
    png
}

fn chunk(png: &mut Vec<u8>, name: &[u8; 4], parts: &[&[u8]]) {
    let length: usize = parts.iter().map(|part| part.len()).sum();
    png.reserve(length + 24);
    png.extend((length as u32).to_be_bytes());
    let start = png.len();
    png.extend(name);
    parts.iter().for_each(|part| png.extend_from_slice(part));
    png.extend(crc32fast::hash(&png[start..]).to_be_bytes());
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
struct Packer {
    block: Block,
    /// The band as PNG rows: a filter byte, and then three bytes for each pixel.
    rows: Vec<u8>,
    /// Where a pair of pixels with each hash was last seen: the row, and the column.
    seen: Vec<(u16, u16)>,
}

impl Packer {
    fn pack(&mut self, pixels: &[u32], width: usize) -> Packed {
        let stride = 1 + 3 * width;
        self.rows.resize(pixels.len() / width * stride, 0);
        for (row, pixels) in self.rows.chunks_exact_mut(stride).zip(pixels.chunks_exact(width)) {
            row[0] = 0;
            to_bytes(pixels, &mut row[1..]);
        }
        if !self.match_pixels(pixels, width) {
            self.filter(stride);
        }
        Packed { bytes: self.block.finish(), adler: simd_adler32::adler32(&&self.rows[..]), length: self.rows.len() }
    }

    /// Gives up, and returns false, once too few pixels repeat.
    fn match_pixels(&mut self, pixels: &[u32], width: usize) -> bool {
        let stride = 1 + 3 * width;
        self.seen.clear();
        self.seen.resize(1 << HASH_BITS, (0, 0));
        let mut literals = 0;
        for (y, row) in pixels.chunks_exact(width).enumerate() {
            self.block.bytes(&[0]);
            let mut x = 0;
            while x < width {
                let ahead = &row[x..];
                let (mut length, mut distance) = (0, 0);
                if x > 0 && row[x - 1] == ahead[0] {
                    (length, distance) = (common(&row[x - 1..], ahead), 3);
                }
                let mut consider = |from_y: usize, from_x: usize, length: &mut usize| {
                    let source = &pixels[from_y * width..][from_x..width];
                    let back = (y * stride + 3 * x) - (from_y * stride + 3 * from_x);
                    // Only a match that is longer than the best so far is worth measuring.
                    if (1..=MAX_DISTANCE).contains(&back)
                        && ahead.get(*length).is_some_and(|p| source.get(*length) == Some(p))
                    {
                        let found = common(source, ahead);
                        if found > *length + 1 {
                            (*length, distance) = (found, back);
                        }
                    }
                };
                if y > 0 {
                    consider(y - 1, x, &mut length);
                }
                if let [first, second, ..] = *ahead {
                    let hash = (u64::from(first) << 24 | u64::from(second)).wrapping_mul(0x9e37_79b9_7f4a_7c15)
                        >> (64 - HASH_BITS);
                    let (from_y, from_x) = std::mem::replace(&mut self.seen[hash as usize], (y as u16, x as u16));
                    consider(from_y.into(), from_x.into(), &mut length);
                }
                if length == 0 {
                    self.block.pixel(ahead[0]);
                    literals += 1;
                    x += 1;
                } else {
                    self.block.copy(3 * length, distance);
                    x += length;
                }
            }
            if y >= 2 && literals * 3 > (y + 1) * width {
                self.block.clear();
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

/// How many pixels two slices share at their start.
fn common(a: &[u32], b: &[u32]) -> usize {
    let (wide_a, wide_b) = (a.as_chunks::<8>().0, b.as_chunks::<8>().0);
    let whole = 8 * wide_a.iter().zip(wide_b).take_while(|(a, b)| a == b).count();
    whole + a[whole..].iter().zip(&b[whole..]).take_while(|(a, b)| a == b).count()
}

fn to_bytes(pixels: &[u32], bytes: &mut [u8]) {
    #[inline(always)]
    fn convert(pixels: &[u32], bytes: &mut [u8]) {
        for (pixel, out) in pixels.iter().zip(bytes.as_chunks_mut::<3>().0) {
            *out = [(pixel >> 16) as u8, (pixel >> 8) as u8, *pixel as u8];
        }
    }
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") {
        #[target_feature(enable = "avx2")]
        fn convert_with_shuffles(pixels: &[u32], bytes: &mut [u8]) {
            convert(pixels, bytes);
        }
        // SAFETY: the processor has AVX2, as just checked.
        return unsafe { convert_with_shuffles(pixels, bytes) };
    }
    convert(pixels, bytes);
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;
    use crate::capture::canvas::BAND_ROWS;

    fn assert_round_trip(pixels: &[u32], width: usize) -> usize {
        let bands: Vec<_> = pixels.chunks(width * BAND_ROWS).map(|band| Band::new(band.to_vec())).collect();
        let encoded = encode(&bands, width);
        let mut options = ::png::DecodeOptions::default();
        options.set_ignore_adler32(false);
        let mut reader = ::png::Decoder::new_with_options(std::io::Cursor::new(&encoded), options).read_info().unwrap();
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
