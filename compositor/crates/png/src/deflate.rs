//! Writes deflate blocks (RFC 1951) from literals and copies that the caller has found.

pub const MAX_DISTANCE: usize = 32_768;
const MAX_LENGTH: usize = 258;
const END_OF_BLOCK: usize = 256;

/// Literals and lengths come first, and then distances.
const DISTANCES: usize = 286;
const SYMBOLS: usize = DISTANCES + 30;

/// So many literal bytes, and then a copy so many times.
#[derive(Clone, Copy)]
struct Token {
    literals: u32,
    /// How many bytes the copies make in all.
    copied: u32,
    length: Coded,
    distance: Coded,
    times: u16,
}

/// A symbol, and the bits that follow it.
#[derive(Clone, Copy)]
struct Coded {
    symbol: u16,
    extra: u16,
    extra_bits: u8,
}

impl Coded {
    /// Lengths and distances both fall in ranges that double after every `2^steps` symbols.
    fn new(first: usize, value: usize, steps: u32) -> Self {
        let extra_bits = (value | 1).ilog2().saturating_sub(steps);
        let symbol = first + ((extra_bits as usize) << steps) + (value >> extra_bits);
        Self { symbol: symbol as u16, extra: (value & ((1 << extra_bits) - 1)) as u16, extra_bits: extra_bits as u8 }
    }

    fn length(length: usize) -> Self {
        if length == MAX_LENGTH { Self::new(285, 0, 0) } else { Self::new(257, length - 3, 2) }
    }
}

/// The copies within some data. All that they do not cover is literal.
#[derive(Default)]
pub struct Block {
    tokens: Vec<Token>,
    /// Where the last copy ends.
    end: usize,
    scratch: Vec<u8>,
}

impl Block {
    pub fn clear(&mut self) {
        self.tokens.clear();
        self.end = 0;
    }

    /// Says that the `length` bytes at `at`, at least three, repeat those `distance` before them.
    #[inline]
    pub fn copy(&mut self, at: usize, length: usize, distance: usize) {
        let distance = Coded::new(DISTANCES, distance - 1, 1);
        let mut literals = (at - std::mem::replace(&mut self.end, at + length)) as u32;
        let mut push = |length: usize, times: usize| {
            let (literals, copied) = (std::mem::take(&mut literals), (length * times) as u32);
            self.tokens.push(Token { literals, copied, length: Coded::length(length), distance, times: times as u16 });
        };
        let mut rest = length;
        if rest > MAX_LENGTH {
            let whole = (length - 3) / MAX_LENGTH;
            push(MAX_LENGTH, whole);
            rest -= whole * MAX_LENGTH;
            if rest > MAX_LENGTH {
                push(3, 1);
                rest -= 3;
            }
        }
        push(rest, 1);
    }

    /// Finds the copies in data where only long runs of zeros are worth one.
    pub fn runs(&mut self, data: &[u8]) {
        while let Some(skipped) = data[self.end..].as_chunks::<16>().0.iter().position(|chunk| *chunk == [0; 16]) {
            let at = self.end + 16 * skipped + 1;
            self.copy(at, data[at..].iter().take_while(|&&byte| byte == 0).count(), 1);
        }
    }

    /// Estimates the literals' counts from a sample, and gives every byte a code.
    fn counts(&self, data: &[u8]) -> [u32; SYMBOLS] {
        const SAMPLING: usize = 8;
        let (mut counts, mut at) = ([0; SYMBOLS], 0);
        counts[..=END_OF_BLOCK].fill(1);
        let sample = |literals: &[u8], counts: &mut [u32; SYMBOLS]| {
            literals.iter().for_each(|&byte| counts[usize::from(byte)] += SAMPLING as u32);
        };
        for (index, token) in self.tokens.iter().enumerate() {
            counts[usize::from(token.length.symbol)] += u32::from(token.times);
            counts[usize::from(token.distance.symbol)] += u32::from(token.times);
            if index % SAMPLING == 0 {
                sample(&data[at..][..token.literals as usize], &mut counts);
            }
            at += (token.literals + token.copied) as usize;
        }
        data[at..].chunks(48).step_by(SAMPLING).for_each(|literals| sample(literals, &mut counts));
        counts
    }

    /// The block, with codes of its own, and an empty one after it that pads it to a byte.
    pub fn finish(&mut self, data: &[u8]) -> [&[u8]; 2] {
        let counts = self.counts(data);
        let mut codes = Code::table(&counts[..DISTANCES], 15);
        codes.extend(Code::table(&counts[DISTANCES..], 15));
        // No byte of the data takes more than two.
        self.scratch.resize(self.scratch.len().max(2 * data.len() + 1024), 0);
        let mut out = Bits { bytes: &mut self.scratch, written: 0, pending: Code::default() };
        write_header(&mut out, &codes);

        let bytes: &[Code; 256] = &std::array::from_fn(|byte| codes[byte]);
        let put_literals = |out: &mut Bits, literals: &[u8]| {
            let (triples, rest) = literals.as_chunks::<3>();
            for triple in triples {
                let [a, b, c] = triple.map(|byte| bytes[usize::from(byte)]);
                out.put(a.then(b).then(c));
            }
            rest.iter().for_each(|&byte| out.put(bytes[usize::from(byte)]));
        };
        let mut at = 0;
        for token in &self.tokens {
            put_literals(&mut out, &data[at..][..token.literals as usize]);
            let code =
                |coded: Coded| codes[usize::from(coded.symbol)].then(Code::plain(coded.extra.into(), coded.extra_bits));
            let both = code(token.length).then(code(token.distance));
            (0..token.times).for_each(|_| out.put(both));
            at += (token.literals + token.copied) as usize;
        }
        put_literals(&mut out, &data[at..]);
        out.put(codes[END_OF_BLOCK].then(Code::plain(0, 3)));
        let length = out.length();
        self.clear();
        [&self.scratch[..length], &[0, 0, 0xff, 0xff]]
    }
}

/// Says how long each symbol's code is. Only runs of unused symbols are abbreviated.
fn write_header(out: &mut Bits, codes: &[Code]) {
    const ORDER: [usize; 19] = [16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15];
    let (mut items, mut rest) = (vec![], codes);
    while let Some(code) = rest.first() {
        let unused = rest.iter().take(138).take_while(|code| code.length == 0).count();
        let (symbol, extra, taken) = match unused {
            11.. => (18, Code::plain(unused as u64 - 11, 7), unused),
            3.. => (17, Code::plain(unused as u64 - 3, 3), unused),
            _ => (usize::from(code.length), Code::default(), 1),
        };
        items.push((symbol, extra));
        rest = &rest[taken..];
    }
    let mut counts = [0; ORDER.len()];
    items.iter().for_each(|&(symbol, _)| counts[symbol] += 1);
    let table = Code::table(&counts, 7);
    // Not the last block; codes of its own; every literal, distance and length symbol is listed.
    for (value, bits) in [(0, 1), (2, 2), (DISTANCES - 257, 5), (SYMBOLS - DISTANCES - 1, 5), (ORDER.len() - 4, 4)] {
        out.put(Code::plain(value as u64, bits));
    }
    ORDER.iter().for_each(|&symbol| out.put(Code::plain(table[symbol].length.into(), 3)));
    items.iter().for_each(|&(symbol, extra)| out.put(table[symbol].then(extra)));
}

/// Bits in the order of writing, lowest first.
#[derive(Clone, Copy, Default)]
struct Code {
    bits: u64,
    length: u8,
}

impl Code {
    fn plain(bits: u64, length: u8) -> Self {
        Self { bits, length }
    }

    #[inline]
    fn then(self, next: Self) -> Self {
        Self { bits: self.bits | next.bits << self.length, length: self.length + next.length }
    }

    /// The canonical Huffman code for these counts.
    fn table(counts: &[u32], limit: u8) -> Vec<Self> {
        // Evening out the rarest symbols makes the tree shallower.
        let mut lengths = (0..32).map(|shift| huffman_lengths(counts, 1 << shift));
        let lengths = lengths.find(|lengths| lengths.iter().all(|&length| length <= limit)).unwrap_or_default();
        let mut next = [0u16; 17];
        lengths.iter().filter(|&&length| length > 0).for_each(|&length| next[usize::from(length) + 1] += 1);
        (2..16).for_each(|length| next[length] = (next[length - 1] + next[length]) << 1);
        let assign = |&length: &u8| {
            let code = &mut next[usize::from(length)];
            *code = code.wrapping_add(1);
            Self::plain(u64::from((*code - 1).reverse_bits()) >> (16 - length), length)
        };
        lengths.iter().map(assign).collect()
    }
}

/// A used symbol counts at least `floor`. Two symbols always get a code, as decoders require.
fn huffman_lengths(counts: &[u32], floor: u64) -> Vec<u8> {
    let used = counts.iter().enumerate().filter(|&(symbol, &count)| count > 0 || symbol < 2);
    let mut leaves: Vec<_> = used.map(|(symbol, &count)| (u64::from(count).max(floor), symbol)).collect();
    leaves.sort_unstable();
    // Joined nodes come out in order of weight too, so the lightest is at the front of either list.
    let mut weights: Vec<_> = leaves.iter().map(|leaf| leaf.0).collect();
    let mut parents = vec![0; 2 * leaves.len() - 1];
    let (mut leaf, mut joined) = (0, leaves.len());
    while weights.len() < parents.len() {
        let mut sum = 0;
        for _ in 0..2 {
            let take_leaf = leaf < leaves.len() && weights.get(joined).is_none_or(|&other| weights[leaf] <= other);
            let front = if take_leaf { &mut leaf } else { &mut joined };
            parents[*front] = weights.len();
            sum += weights[*front];
            *front += 1;
        }
        weights.push(sum);
    }
    let mut depths = vec![0u8; parents.len()];
    (0..parents.len() - 1).rev().for_each(|node| depths[node] = depths[parents[node]] + 1);
    let mut lengths = vec![0; counts.len()];
    leaves.iter().zip(depths).for_each(|(&(_, symbol), depth)| lengths[symbol] = depth);
    lengths
}

struct Bits<'a> {
    bytes: &'a mut [u8],
    written: usize,
    /// Fewer than eight bits that are not yet a whole byte.
    pending: Code,
}

impl Bits<'_> {
    /// Takes up to 56 bits.
    #[inline]
    fn put(&mut self, code: Code) {
        let all = self.pending.then(code);
        self.bytes[self.written..][..8].copy_from_slice(&all.bits.to_le_bytes());
        self.written += usize::from(all.length / 8);
        self.pending = Code::plain(all.bits >> (all.length & !7), all.length % 8);
    }

    fn length(self) -> usize {
        self.written + usize::from(self.pending.length > 0)
    }
}
