//! A chain's offset in exact integers, and the address that a rule makes of it.

use super::{Addressing, Chain, Index, Rule, Step, Type, wrap};

/// Why a chain has no address.
///
/// ```
/// # use stridefuzz_oracles::{DType, access_chain::*};
/// let (root, first) = (Type::Scalar(DType::F32), Index::variable(32, -1));
/// let chain = Chain { root, base: 0, first, steps: vec![] };
/// let too_deep = Chain { steps: vec![Step::Field(0)], ..chain };
/// assert!(matches!(too_deep.terms(), Err(NoAddress::Invalid(_))));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum NoAddress {
    /// The chain does not fit its type, and a subject must refuse it.
    #[error("{0}")]
    Invalid(&'static str),
    /// The rule allows any outcome.
    #[error("{0}")]
    Undefined(&'static str),
}

/// What one step adds to the offset.
///
/// ```
/// # use stridefuzz_oracles::{DType, access_chain::*};
/// let term = Term::Scaled { index: Index::constant(32, -2), scale: 4, length: None };
/// assert_eq!(term.bytes(), -8);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Term {
    /// A field's offset.
    Bytes(i128),
    /// An index times a stride.
    Scaled {
        /// The index.
        index: Index,
        /// The stride, in bytes.
        scale: i128,
        /// The bound of the index. The first has none.
        length: Option<u64>,
    },
}

impl Chain {
    /// A term for the first index and one for each step.
    ///
    /// ```
    /// # use stridefuzz_oracles::{DType, access_chain::*};
    /// let (root, first) = (Type::Scalar(DType::F32), Index::variable(32, -1));
    /// let chain = Chain { root, base: 0, first, steps: vec![] };
    /// assert_eq!(chain.terms(), Ok(vec![Term::Scaled { index: first, scale: 4, length: None }]));
    /// ```
    pub fn terms(&self) -> Result<Vec<Term>, NoAddress> {
        let invalid = |why| Err(NoAddress::Invalid(why));
        let mut terms = vec![Term::Scaled {
            index: self.first,
            scale: self.root.size(),
            length: None,
        }];
        // `None` is an element of a vector.
        let mut inside = Some(&self.root);
        for step in &self.steps {
            let Some(outer) = inside.filter(|outer| !matches!(outer, Type::Scalar(_))) else {
                return invalid("a scalar has no parts");
            };
            let scaled = |index, length| Term::Scaled {
                index,
                scale: outer.stride(),
                length: Some(length),
            };
            let term;
            (term, inside) = match (outer, *step) {
                (Type::Struct(fields, _), Step::Field(field)) => {
                    match outer.fields().get(field as usize) {
                        Some(bytes) => (Term::Bytes(bytes.start), Some(&fields[field as usize])),
                        None => return invalid("the struct has no such field"),
                    }
                }
                (
                    Type::Array {
                        element, length, ..
                    },
                    Step::Element(index),
                ) => (scaled(index, *length), Some(&**element)),
                (Type::Vector(_, length), Step::Element(index)) => {
                    (scaled(index, (*length).into()), None)
                }
                (_, Step::Field(_)) => {
                    return Err(NoAddress::Undefined(
                        "only a struct has fields; write an index such as i32(1)",
                    ));
                }
                (_, Step::Element(Index { variable: None, .. })) => {
                    return Err(NoAddress::Undefined("a field is chosen by its bare number"));
                }
                (_, Step::Element(_)) => return invalid("a field cannot be chosen at run time"),
            };
            terms.push(term);
        }
        Ok(terms)
    }

    /// The offset from the base in bytes, with nothing wrapped.
    ///
    /// ```
    /// # use stridefuzz_oracles::{DType, access_chain::*};
    /// let (root, first) = (Type::Scalar(DType::F32), Index::variable(32, -1));
    /// let chain = Chain { root, base: 0, first, steps: vec![] };
    /// assert_eq!(chain.exact_offset(), Ok(-4));
    /// ```
    pub fn exact_offset(&self) -> Result<i128, NoAddress> {
        Ok(self.terms()?.iter().map(Term::bytes).sum())
    }

    /// The address that a subject must give.
    ///
    /// ```
    /// # use stridefuzz_oracles::{DType, access_chain::*};
    /// let (root, first) = (Type::Scalar(DType::F32), Index::variable(32, -1));
    /// let chain = Chain { root, base: 0, first, steps: vec![] };
    /// let addressing = Addressing { rule: Rule::Llvm, pointer_bits: 32, index_bits: 32 };
    /// assert_eq!(chain.address(addressing), Ok(0xffff_fffc));
    /// ```
    pub fn address(&self, addressing: Addressing) -> Result<u64, NoAddress> {
        let terms = self.terms()?;
        let exact: i128 = terms.iter().map(Term::bytes).sum();
        let base = i128::from(self.base);
        let offset = match addressing.rule {
            Rule::Llvm => exact,
            Rule::FirstIndex => wrap(exact, self.first.bits).into(),
            Rule::Spirv => {
                // Both the object at the base and the one that the first index picks must exist.
                let room = 0..=i128::from(addressing.last_address()) + 1 - self.root.size().max(1);
                if !room.contains(&base) || !room.contains(&(base + terms[0].bytes())) {
                    return Err(NoAddress::Undefined(
                        "the object lies outside the address space",
                    ));
                }
                if !terms.iter().all(Term::is_in_bounds) {
                    return Err(NoAddress::Undefined("an index is out of bounds"));
                }
                exact
            }
        };
        let span = 1 << addressing.index_bits;
        Ok((base - base % span + (base + offset).rem_euclid(span)) as u64)
    }
}

impl Term {
    /// Its value, with nothing wrapped.
    ///
    /// ```
    /// # use stridefuzz_oracles::{DType, access_chain::*};
    /// assert_eq!(Term::Bytes(8).bytes(), 8);
    /// ```
    pub fn bytes(&self) -> i128 {
        match *self {
            Self::Bytes(bytes) => bytes,
            Self::Scaled { index, scale, .. } => i128::from(index.value()) * scale,
        }
    }

    /// Whether its index, if it has a bound, keeps to it.
    ///
    /// ```
    /// # use stridefuzz_oracles::{DType, access_chain::*};
    /// let term = Term::Scaled { index: Index::constant(32, 4), scale: 4, length: Some(4) };
    /// assert!(!term.is_in_bounds());
    /// ```
    pub fn is_in_bounds(&self) -> bool {
        match *self {
            Self::Scaled {
                index,
                length: Some(length),
                ..
            } => u64::try_from(index.value()).is_ok_and(|value| value < length),
            _ => true,
        }
    }
}
