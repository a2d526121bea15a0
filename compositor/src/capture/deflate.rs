//! Writes deflate blocks (RFC 1951) from literals and copies that the caller has found.

pub const MAX_DISTANCE: usize = 32_768;
const MAX_LENGTH: usize = 258;
const END_OF_BLOCK: usize = 256;

/// Literals and lengths come first, and then distances.
const DISTANCES: usize = 286;
const SYMBOLS: usize = DISTANCES + 30;

#[derive(Clone, Copy)]
enum Token {
    /// So many of the next bytes of `Block::literals`.
    Literals(u32),
    Copy {
        length: Coded,
        distance: Coded,
        times: u16,
    },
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

#[derive(Default)]
pub struct Block {
    tokens: Vec<Token>,
    literals: Vec<u8>,
    /// How many of the literals have a token.
    claimed: usize,
}

impl Block {
    pub fn clear(&mut self) {
        self.tokens.clear();
        self.literals.clear();
        self.claimed = 0;
    }

    pub fn bytes(&mut self, bytes: &[u8]) {
        self.literals.extend_from_slice(bytes);
    }

    #[inline]
    pub fn pixel(&mut self, pixel: u32) {
        self.literals.extend_from_slice(&pixel.to_be_bytes()[1..]);
    }

    /// Repeats `length` bytes, at least three, from `distance` back.
    #[inline]
    pub fn copy(&mut self, length: usize, distance: usize) {
        self.claim_literals();
        let distance = Coded::new(DISTANCES, distance - 1, 1);
        let mut push = |length, times| self.tokens.push(Token::Copy { length: Coded::length(length), distance, times });
        let whole = (length - 3) / MAX_LENGTH;
        let mut rest = length - whole * MAX_LENGTH;
        if whole > 0 {
            push(MAX_LENGTH, whole as u16);
        }
        if rest > MAX_LENGTH {
            push(3, 1);
            rest -= 3;
        }
        push(rest, 1);
    }

    /// Adds bytes in which only long runs of zeros are worth a copy.
    pub fn runs(&mut self, mut bytes: &[u8]) {
        while let Some(start) = bytes.as_chunks::<16>().0.iter().position(|chunk| *chunk == [0; 16]) {
            let (literals, rest) = bytes.split_at(16 * start + 1);
            let zeros = rest.iter().take_while(|&&byte| byte == 0).count();
            self.bytes(literals);
            self.copy(zeros, 1);
            bytes = &rest[zeros..];
        }
        self.bytes(bytes);
    }

    #[inline]
    fn claim_literals(&mut self) {
        if self.literals.len() > self.claimed {
            self.tokens.push(Token::Literals((self.literals.len() - self.claimed) as u32));
            self.claimed = self.literals.len();
        }
    }

    fn counts(&self) -> [u32; SYMBOLS] {
        // Several tables, so that equal bytes in a row do not wait for each other's increment.
        let mut tables = [[0; 256]; 4];
        let (groups, rest) = self.literals.as_chunks::<4>();
        for group in groups {
            (0..4).for_each(|i| tables[i][usize::from(group[i])] += 1);
        }
        rest.iter().for_each(|&byte| tables[0][usize::from(byte)] += 1);
        let mut counts = std::array::from_fn(|symbol| tables.iter().filter_map(|table| table.get(symbol)).sum());
        let table: &mut [u32; SYMBOLS] = &mut counts;
        for token in &self.tokens {
            if let Token::Copy { length, distance, times } = *token {
                table[usize::from(length.symbol)] += u32::from(times);
                table[usize::from(distance.symbol)] += u32::from(times);
            }
        }
        table[END_OF_BLOCK] = 1;
        counts
    }

    /// The block, with codes of its own, and an empty one after it that pads it to a byte.
    pub fn finish(&mut self) -> Vec<u8> {
        self.claim_literals();
        let counts = self.counts();
        let mut codes = Code::table(&counts[..DISTANCES], 15);
        codes.extend(Code::table(&counts[DISTANCES..], 15));
        let bits: usize =
            counts.iter().zip(&codes).map(|(&count, code)| count as usize * usize::from(code.length)).sum();
        let mut out = Bits::with_room(bits / 8 + 3 * self.tokens.len() + 2 * counts[285] as usize + 1024);
        write_header(&mut out, &codes);

        let bytes: &[Code; 256] = &std::array::from_fn(|byte| codes[byte]);
        let mut literals = &self.literals[..];
        for token in &self.tokens {
            match *token {
                Token::Literals(count) => {
                    let (now, later) = literals.split_at(count as usize);
                    let (triples, rest) = now.as_chunks::<3>();
                    for triple in triples {
                        let [a, b, c] = triple.map(|byte| bytes[usize::from(byte)]);
                        out.put(a.then(b).then(c));
                    }
                    rest.iter().for_each(|&byte| out.put(bytes[usize::from(byte)]));
                    literals = later;
                }
                Token::Copy { length, distance, times } => {
                    let code = |c: Coded| codes[usize::from(c.symbol)].then(Code::plain(c.extra.into(), c.extra_bits));
                    let both = code(length).then(code(distance));
                    (0..times).for_each(|_| out.put(both));
                }
            }
        }
        out.put(codes[END_OF_BLOCK].then(Code::plain(0, 3)));
        self.clear();
        let mut bytes = out.finish();
        bytes.extend([0, 0, 0xff, 0xff]);
        bytes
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

struct Bits {
    bytes: Vec<u8>,
    written: usize,
    /// Fewer than eight bits that are not yet a whole byte.
    pending: Code,
}

impl Bits {
    fn with_room(bytes: usize) -> Self {
        Self { bytes: vec![0; bytes], written: 0, pending: Code::default() }
    }

    /// Takes up to 56 bits.
    #[inline]
    fn put(&mut self, code: Code) {
        let all = self.pending.then(code);
        self.bytes[self.written..][..8].copy_from_slice(&all.bits.to_le_bytes());
        self.written += usize::from(all.length / 8);
        self.pending = Code::plain(all.bits >> (all.length & !7), all.length % 8);
    }

    fn finish(mut self) -> Vec<u8> {
        self.bytes.truncate(self.written + usize::from(self.pending.length > 0));
        self.bytes
    }
}
