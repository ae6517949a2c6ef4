//! The choices that generators make, read from a fuzzer's bytes.

use std::ops::RangeInclusive;

use arbitrary::Unstructured;
use stridefuzz_oracles::scramble;

/// The most bytes that a case is made from. Past them every choice is the first.
pub const MAX_INPUT: usize = 1024;

/// The top byte of a size that is spelt out in the seven below it.
const LITERAL: u8 = 0xff;

/// `input`, continued to [`MAX_INPUT`] bytes by a generator seeded with its hash. Without that,
/// the few bytes that libFuzzer starts from would all make the same trivial case.
pub fn stretch(input: &[u8]) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(MAX_INPUT + 8);
    bytes.extend(&input[..input.len().min(MAX_INPUT)]);
    let seed = hash(&bytes);
    while bytes.len() < MAX_INPUT {
        bytes.extend(scramble(seed.wrapping_add(bytes.len() as u64)).to_le_bytes());
    }
    bytes.truncate(MAX_INPUT);
    bytes
}

/// A hash that is the same in every process and release.
pub fn hash(bytes: &[u8]) -> u64 {
    let word = |chunk: &[u8]| {
        chunk
            .iter()
            .fold(0, |word, &byte| word << 8 | u64::from(byte))
    };
    bytes.chunks(8).fold(bytes.len() as u64, |hash, chunk| {
        scramble(hash ^ word(chunk))
    })
}

/// The bytes that make [`Entropy::size`] give `value`.
pub fn literal_size(value: u64) -> [u8; 8] {
    let mut bytes = value.to_le_bytes();
    bytes[7] = LITERAL;
    bytes
}

/// A source of choices that never fails.
pub struct Entropy<'a> {
    bytes: Unstructured<'a>,
    total: usize,
    size_offsets: Vec<usize>,
}

impl<'a> Entropy<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self {
            bytes: Unstructured::new(bytes),
            total: bytes.len(),
            size_offsets: Vec::new(),
        }
    }

    /// How many bytes have been read.
    pub fn consumed(&self) -> usize {
        self.total - self.bytes.len()
    }

    /// Where in the bytes each [`Entropy::size`] was read.
    pub fn size_offsets(&self) -> &[usize] {
        &self.size_offsets
    }

    pub fn range(&mut self, range: RangeInclusive<usize>) -> usize {
        let first = *range.start();
        self.bytes.int_in_range(range).unwrap_or(first)
    }

    /// A number in `0..count`, which must not be empty.
    pub fn below(&mut self, count: usize) -> usize {
        self.range(0..=count - 1)
    }

    /// True about once in `count` times, and false when the bytes have run out.
    pub fn one_in(&mut self, count: usize) -> bool {
        self.below(count) == count - 1
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }

    /// One of `choices`, each as likely as its weight. `None` if no weight is positive.
    pub fn weighted_from<T>(
        &mut self,
        mut choices: impl Iterator<Item = (usize, T)> + Clone,
    ) -> Option<T> {
        let total: usize = choices.clone().map(|(weight, _)| weight).sum();
        // Two bytes, so that the remainder does not favour the first choices.
        let mut left =
            usize::from(self.bytes.arbitrary::<u16>().unwrap_or(0)).checked_rem(total)?;
        choices
            .find(|(weight, _)| left.checked_sub(*weight).map(|rest| left = rest).is_none())
            .map(|(_, choice)| choice)
    }

    pub fn weighted<T: Copy>(&mut self, choices: &[(usize, T)]) -> T {
        self.weighted_from(choices.iter().copied())
            .expect("a table has a positive weight")
    }

    pub fn shuffle<T>(&mut self, items: &mut [T]) {
        for last in (1..items.len()).rev() {
            items.swap(last, last - self.below(last + 1));
        }
    }

    pub fn u64(&mut self) -> u64 {
        self.bytes.arbitrary().unwrap_or(0)
    }

    /// A size: normally what `usual` draws, from seven bytes of its own. The mutator may instead
    /// write here a number that a kernel compared against, which is taken if it is at most `max`.
    pub fn size(&mut self, max: usize, usual: impl FnOnce(&mut Entropy<'_>) -> usize) -> usize {
        self.size_offsets.push(self.consumed());
        let word = self.u64();
        let (bytes, literal) = (word.to_le_bytes(), (word << 8 >> 8) as usize);
        if bytes[7] == LITERAL && literal <= max {
            literal
        } else {
            usual(&mut Entropy::new(&bytes[..7]))
        }
    }
}
