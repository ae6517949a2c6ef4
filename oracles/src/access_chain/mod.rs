//! The `access_chain` family: the address that a chain of indices reaches in a nested type.

mod answer;
mod text;
mod types;

use strum::{Display, EnumString, VariantArray};

pub use answer::{NoAddress, Term};
pub use types::{MAX_SIZE, Placement, Type};

/// Chains that are all evaluated in one way.
#[derive(Clone, Debug, PartialEq)]
pub struct Chains {
    pub addressing: Addressing,
    /// Which of a subject's evaluators is meant. `None` means each one that supports the case.
    pub via: Option<String>,
    pub chains: Vec<Chain>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Addressing {
    pub rule: Rule,
    /// 32 or 64.
    pub pointer_bits: u32,
    /// How many of a pointer's low bits an offset changes: 32, or all of them.
    pub index_bits: u32,
}

/// What becomes of an offset that does not fit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString, VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum Rule {
    /// It wraps in the index width.
    Llvm,
    /// It wraps in the first index's type, and is then sign-extended.
    FirstIndex,
    /// Nothing wraps, and only a chain that stays in bounds has an answer.
    Spirv,
}

/// A walk from a pointer to `root`, as LLVM's `getelementptr` or SPIR-V's `OpPtrAccessChain`.
#[derive(Clone, Debug, PartialEq)]
pub struct Chain {
    pub root: Type,
    pub base: u64,
    /// Steps over whole objects of the root type.
    pub first: Index,
    /// Each goes one level down.
    pub steps: Vec<Step>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    Field(u32),
    Element(Index),
}

/// A signed integer: a part known only at run time, if any, plus a constant. The sum wraps.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Index {
    /// One of [`Index::WIDTHS`]. Both parts fit it.
    pub bits: u32,
    pub variable: Option<i64>,
    pub constant: i64,
}

impl Addressing {
    /// Every pair of widths under `rule`.
    pub fn all(rule: Rule) -> impl Iterator<Item = Self> {
        let widths = [(64, 64), (32, 32), (64, 32)].into_iter();
        widths
            .filter(move |(pointer, index)| rule != Rule::Spirv || pointer == index)
            .map(move |(pointer_bits, index_bits)| Self {
                rule,
                pointer_bits,
                index_bits,
            })
    }

    pub fn last_address(self) -> u64 {
        u64::MAX >> (64 - self.pointer_bits)
    }
}

impl Chain {
    /// The first index, and that of each step into an array or a vector.
    pub fn indices(&self) -> impl Iterator<Item = Index> {
        let later = self.steps.iter().filter_map(|step| match step {
            Step::Element(index) => Some(*index),
            Step::Field(_) => None,
        });
        std::iter::once(self.first).chain(later)
    }
}

impl Index {
    pub const WIDTHS: [u32; 4] = [8, 16, 32, 64];

    pub fn constant(bits: u32, value: i128) -> Self {
        Self {
            bits,
            variable: None,
            constant: wrap(value, bits),
        }
    }

    pub fn variable(bits: u32, value: i128) -> Self {
        Self {
            bits,
            variable: Some(wrap(value, bits)),
            constant: 0,
        }
    }

    pub fn value(self) -> i64 {
        let sum = i128::from(self.variable.unwrap_or(0)) + i128::from(self.constant);
        wrap(sum, self.bits)
    }
}

/// The signed integer of at most 64 `bits` that is congruent to `value`.
pub fn wrap(value: i128, bits: u32) -> i64 {
    let half = 1 << (bits - 1);
    ((value.rem_euclid(2 * half) + half) % (2 * half) - half) as i64
}
