//! How undefined bits flow through registers.

use crate::memory::State;

/// The undefined bits of one lane's value, and where they came from.
#[derive(Clone, Copy, Debug)]
pub struct Undefined {
    pub bits: u64,
    pub state: State,
    /// The operation that loaded or made them, or `NO_OP`.
    pub op: u32,
}

impl Undefined {
    pub const NO_OP: u32 = u32::MAX;
    pub const NONE: Self = Self {
        bits: 0,
        state: State::Defined,
        op: Self::NO_OP,
    };
    pub const UNWRITTEN: Self = Self::new(State::Unwritten, Self::NO_OP);

    pub const fn new(state: State, op: u32) -> Self {
        Self {
            bits: u64::MAX,
            state,
            op,
        }
    }

    #[inline(always)]
    pub fn within(self, mask: u64) -> Self {
        Self {
            bits: self.bits & mask,
            ..self
        }
    }

    /// Wholly undefined if either is at all.
    #[inline(always)]
    pub fn or(self, other: Self) -> Self {
        let worst = if other.bits != 0 && (self.bits == 0 || other.state > self.state) {
            other
        } else {
            self
        };
        Self {
            bits: if worst.bits == 0 { 0 } else { u64::MAX },
            ..worst
        }
    }
}

/// Which bits of a result depend on the undefined bits of its inputs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Spread {
    /// All of them.
    Everywhere,
    /// All of them; and a zero second input makes the result undefined.
    Quotient,
    /// The inputs in this set are data, whose bits are only moved about. The others say where.
    Moves(u8),
    /// Each bit depends on the same bit of each input.
    Bitwise,
    /// Each bit depends on those at and below it.
    Upwards,
    /// As `Upwards`, but the first two inputs are factors, and zero times anything is defined.
    Product,
    /// Each half of 32 bits depends on the same half of each input.
    Halves,
    /// Whether a word, the first input, is what a compare-and-swap expected. Bits that are undefined
    /// in both were read from that word, and the loop that retries works whatever they are.
    Recheck,
    /// What a compare-and-swap leaves in the word.
    Swap,
}

impl Spread {
    /// The undefined bits of `formula(values)`, given those of the values.
    #[inline(always)]
    pub fn through(
        self,
        formula: &dyn Fn([u64; 4]) -> u64,
        values: [u64; 4],
        bits: [u64; 4],
    ) -> u64 {
        let any = bits.iter().fold(0, |any, bits| any | bits);
        let everywhere = |bits: u64| if bits == 0 { 0 } else { u64::MAX };
        let upwards = |bits: u64| bits | bits.wrapping_neg();
        match self {
            Self::Everywhere | Self::Quotient => everywhere(any),
            Self::Moves(data) => {
                let is_data = |input: usize| data >> input & 1 != 0;
                if (0..4).any(|input| !is_data(input) && bits[input] != 0) {
                    return u64::MAX;
                }
                formula(std::array::from_fn(|input| {
                    if is_data(input) {
                        bits[input]
                    } else {
                        values[input]
                    }
                }))
            }
            Self::Bitwise => (1..8).fold(0, |varies, flips: usize| {
                let flipped =
                    std::array::from_fn(|at| values[at] ^ (bits[at] * (flips >> at & 1) as u64));
                varies | formula(flipped) ^ formula(values)
            }),
            Self::Product if (0..2).any(|input| values[input] | bits[input] == 0) => {
                upwards(bits[2])
            }
            Self::Upwards | Self::Product => upwards(any),
            Self::Halves => everywhere(any & 0xffff) & 0xffff | everywhere(any >> 16) << 16,
            Self::Recheck => everywhere(bits[0] & !bits[1]),
            Self::Swap => {
                let left = if values[0] == values[1] { 2 } else { 0 };
                everywhere(bits[0] & !bits[1]) | bits[left]
            }
        }
    }
}
