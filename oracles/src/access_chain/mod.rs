//! The `access_chain` family: the address that a chain of indices reaches in a nested type.

mod answer;
mod text;
mod types;

use strum::{Display, EnumString, VariantArray};

pub use answer::{NoAddress, Term};
pub use types::{MAX_SIZE, Placement, Type};

/// Chains that are all evaluated in one way.
///
/// ```
/// # use stridefuzz_oracles::{Case, DType, access_chain::*};
/// let text = "stridefuzz 1 access_chain\nrule = llvm\nchain(u32, [i32(-1)], base=0x1000)";
/// let Ok(Case::AccessChain(case)) = text.parse() else { panic!() };
/// assert_eq!(case.chains[0].address(case.addressing), Ok(0xffc));
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Chains {
    /// How an offset becomes an address.
    pub addressing: Addressing,
    /// Which of a subject's evaluators is meant. `None` means each one that supports the case.
    pub via: Option<String>,
    /// They are independent of each other.
    pub chains: Vec<Chain>,
}

/// How an offset becomes an address: a rule, and the widths that it works in.
///
/// ```
/// # use stridefuzz_oracles::{Case, DType, access_chain::*};
/// let narrow = Addressing { rule: Rule::Llvm, pointer_bits: 64, index_bits: 32 };
/// assert!(Addressing::all(Rule::Llvm).any(|known| known == narrow));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Addressing {
    /// What becomes of an offset that does not fit.
    pub rule: Rule,
    /// 32 or 64.
    pub pointer_bits: u32,
    /// How many of a pointer's low bits an offset changes: 32, or all of them.
    pub index_bits: u32,
}

/// What becomes of an offset that does not fit.
///
/// ```
/// # use stridefuzz_oracles::{Case, DType, access_chain::*};
/// assert_eq!("first_index".parse(), Ok(Rule::FirstIndex));
/// ```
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
///
/// ```
/// # use stridefuzz_oracles::{Case, DType, access_chain::*};
/// let chain = Chain {
///     root: Type::array(Type::Scalar(DType::F32), 10),
///     base: 0x1000,
///     first: Index::constant(32, 1),
///     steps: vec![Step::Element(Index::variable(64, 2))],
/// };
/// assert_eq!(chain.exact_offset(), Ok(48));
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Chain {
    /// The type that the pointer points to.
    pub root: Type,
    /// The pointer's value.
    pub base: u64,
    /// Steps over whole objects of the root type.
    pub first: Index,
    /// Each goes one level down.
    pub steps: Vec<Step>,
}

/// One level down into a type.
///
/// ```
/// # use stridefuzz_oracles::{Case, DType, access_chain::*};
/// let steps = [Step::Field(1), Step::Element(Index::variable(32, 3))];
/// assert!(matches!(steps[1], Step::Element(index) if index.value() == 3));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    /// Into a struct, by the field's position.
    Field(u32),
    /// Into an array or a vector.
    Element(Index),
}

/// A signed integer: a part known only at run time, if any, plus a constant. The sum wraps.
///
/// ```
/// # use stridefuzz_oracles::{Case, DType, access_chain::*};
/// assert_eq!(Index { bits: 8, variable: Some(127), constant: 1 }.value(), -128);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Index {
    /// One of [`Index::WIDTHS`]. Both parts fit it.
    pub bits: u32,
    /// The part that a subject must not take for a constant.
    pub variable: Option<i64>,
    /// The part that it may fold.
    pub constant: i64,
}

impl Addressing {
    /// Every pair of widths under `rule`.
    ///
    /// ```
    /// # use stridefuzz_oracles::{Case, DType, access_chain::*};
    /// assert_eq!(Addressing::all(Rule::Spirv).count(), 2);
    /// ```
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

    /// The highest address that a pointer holds.
    ///
    /// ```
    /// # use stridefuzz_oracles::{Case, DType, access_chain::*};
    /// let addressing = Addressing { rule: Rule::Llvm, pointer_bits: 32, index_bits: 32 };
    /// assert_eq!(addressing.last_address(), 0xffff_ffff);
    /// ```
    pub fn last_address(self) -> u64 {
        u64::MAX >> (64 - self.pointer_bits)
    }
}

impl Chain {
    /// The first index, and that of each step into an array or a vector.
    ///
    /// ```
    /// # use stridefuzz_oracles::{Case, DType, access_chain::*};
    /// let first = Index::constant(32, 1);
    /// let chain = Chain { root: Type::Scalar(DType::F32), base: 0, first, steps: vec![] };
    /// assert!(chain.indices().eq([first]));
    /// ```
    pub fn indices(&self) -> impl Iterator<Item = Index> {
        let later = self.steps.iter().filter_map(|step| match step {
            Step::Element(index) => Some(*index),
            Step::Field(_) => None,
        });
        std::iter::once(self.first).chain(later)
    }
}

impl Index {
    /// The widths that an index can have, in bits.
    ///
    /// ```
    /// # use stridefuzz_oracles::{Case, DType, access_chain::*};
    /// assert!(Index::WIDTHS.contains(&16));
    /// ```
    pub const WIDTHS: [u32; 4] = [8, 16, 32, 64];

    /// An index known at compile time. The value wraps to fit.
    ///
    /// ```
    /// # use stridefuzz_oracles::{Case, DType, access_chain::*};
    /// assert_eq!(Index::constant(8, 255).constant, -1);
    /// ```
    pub fn constant(bits: u32, value: i128) -> Self {
        Self {
            bits,
            variable: None,
            constant: wrap(value, bits),
        }
    }

    /// An index known only at run time. The value wraps to fit.
    ///
    /// ```
    /// # use stridefuzz_oracles::{Case, DType, access_chain::*};
    /// assert_eq!(Index::variable(32, 5).variable, Some(5));
    /// ```
    pub fn variable(bits: u32, value: i128) -> Self {
        Self {
            bits,
            variable: Some(wrap(value, bits)),
            constant: 0,
        }
    }

    /// The sum of the two parts, wrapped.
    ///
    /// ```
    /// # use stridefuzz_oracles::{Case, DType, access_chain::*};
    /// assert_eq!(Index::variable(16, -3).value(), -3);
    /// ```
    pub fn value(self) -> i64 {
        let sum = i128::from(self.variable.unwrap_or(0)) + i128::from(self.constant);
        wrap(sum, self.bits)
    }
}

/// The signed integer of at most 64 `bits` that is congruent to `value`.
///
/// ```
/// # use stridefuzz_oracles::{Case, DType, access_chain::*};
/// assert_eq!(wrap(1 << 31, 32), -(1 << 31));
/// ```
pub fn wrap(value: i128, bits: u32) -> i64 {
    let half = 1 << (bits - 1);
    ((value.rem_euclid(2 * half) + half) % (2 * half) - half) as i64
}
