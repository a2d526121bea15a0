//! The encoder's inner loops. Each has a form for AVX2, and a plain one that also finishes its rest.

/// Writes `0x00RRGGBB` pixels as three bytes each.
pub fn to_bytes(pixels: &[u32], bytes: &mut [u8]) {
    let done = accelerated!(avx2::to_bytes(pixels, bytes));
    for (pixel, out) in pixels[done..].iter().zip(bytes[3 * done..].as_chunks_mut::<3>().0) {
        *out = [(pixel >> 16) as u8, (pixel >> 8) as u8, *pixel as u8];
    }
}

/// Sets a bit for each pixel that equals the one before it. A word of zeros follows the last.
pub fn find_repeats(row: &[u32], words: &mut Vec<u64>) {
    words.clear();
    words.resize(row.len().div_ceil(64) + 1, 0);
    let done = accelerated!(avx2::find_repeats(row, words));
    for x in (1..row.len().min(8)).chain(done.max(8)..row.len()) {
        words[x / 64] |= u64::from(row[x] == row[x - 1]) << (x % 64);
    }
}

/// How many pixels two slices share at their start.
#[inline]
pub fn common(a: &[u32], b: &[u32]) -> usize {
    let mut length = 0;
    for (a, b) in a.as_chunks::<8>().0.iter().zip(b.as_chunks::<8>().0) {
        let differing = (0..8).fold(0u32, |bits, i| bits | u32::from(a[i] != b[i]) << i);
        if differing != 0 {
            return length + differing.trailing_zeros() as usize;
        }
        length += 8;
    }
    length + a[length..].iter().zip(&b[length..]).take_while(|(a, b)| a == b).count()
}

/// Makes the call if the processor can, and gives how many pixels it did.
macro_rules! accelerated {
    ($call:expr) => {{
        #[cfg(target_arch = "x86_64")]
        // SAFETY: the processor has AVX2, as checked.
        let done = if is_x86_feature_detected!("avx2") { unsafe { $call } } else { 0 };
        #[cfg(not(target_arch = "x86_64"))]
        let done = 0;
        done
    }};
}
use accelerated;

#[cfg(target_arch = "x86_64")]
mod avx2 {
    use std::arch::x86_64::*;

    use bytemuck::{bytes_of, cast};

    #[target_feature(enable = "avx2")]
    pub fn to_bytes(pixels: &[u32], bytes: &mut [u8]) -> usize {
        let half = [2u8, 1, 0, 6, 5, 4, 10, 9, 8, 14, 13, 12, 0, 0, 0, 0];
        let (within_halves, across_halves) = (cast([half, half]), cast([0u32, 1, 2, 4, 5, 6, 0, 0]));
        let mut done = 0;
        // Each store runs eight bytes past its pixels, which the next one overwrites.
        while let (Some(group), Some(out)) =
            (pixels[done..].first_chunk::<8>(), bytes[3 * done..].first_chunk_mut::<32>())
        {
            out.copy_from_slice(bytes_of(&_mm256_permutevar8x32_epi32(
                _mm256_shuffle_epi8(cast(*group), within_halves),
                across_halves,
            )));
            done += 8;
        }
        done
    }

    /// Leaves out the first eight pixels.
    #[target_feature(enable = "avx2")]
    pub fn find_repeats(row: &[u32], words: &mut [u64]) -> usize {
        let (Some(groups), Some(lefts)) = (row.get(8..), row.get(7..)) else { return 0 };
        let bytes: &mut [u8] = bytemuck::cast_slice_mut(words);
        for ((group, left), out) in groups.as_chunks::<8>().0.iter().zip(lefts.as_chunks::<8>().0).zip(&mut bytes[1..])
        {
            *out = _mm256_movemask_ps(cast(_mm256_cmpeq_epi32(cast(*group), cast(*left)))) as u8;
        }
        row.len() / 8 * 8
    }
}
