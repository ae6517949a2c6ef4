//! What counts as a right value.

use std::collections::{HashMap, HashSet};
use std::ops::Deref;
use std::sync::Arc;

use crate::{DType, Number};

/// The right answer for one element.
#[doc(hidden)]
#[derive(Clone, Debug, PartialEq)]
pub enum Answer {
    /// These bits. Any NaN stands for any other.
    Bits(u64),
    /// Any of these.
    OneOf(Choices),
    /// At most `bound` from `value`. A bound of 0 frees only the sign of a zero.
    Near { value: f64, bound: f64 },
    /// The subject's conventions leave it open.
    Any,
}

/// The values that an element may take.
#[doc(hidden)]
#[derive(Clone, Debug, PartialEq)]
pub struct Choices {
    values: Arc<[u64]>,
    /// The values ascend, and the elements of a result that share them must each take another.
    are_dealt: bool,
}

impl Choices {
    /// Ascending values for as many elements, which take them in any order.
    pub(super) fn dealt(values: &[u64]) -> Self {
        Self {
            values: values.into(),
            are_dealt: true,
        }
    }
}

impl FromIterator<u64> for Choices {
    fn from_iter<I: IntoIterator<Item = u64>>(values: I) -> Self {
        Self {
            values: values.into_iter().collect(),
            are_dealt: false,
        }
    }
}

impl Deref for Choices {
    type Target = [u64];

    fn deref(&self) -> &[u64] {
        &self.values
    }
}

/// The right answers for a result's elements, in row-major order.
#[doc(hidden)]
#[derive(Clone, Debug, PartialEq)]
pub enum Expected {
    Exact(Vec<u64>),
    Judged(Vec<Answer>),
}

impl Answer {
    /// `number`, rounded once to `dtype`.
    pub fn rounded(dtype: DType, number: Number) -> Self {
        Self::Bits(dtype.encode(number))
    }

    /// Like [`Answer::rounded`], but a floating-point zero may have either sign.
    pub fn either_zero(dtype: DType, number: Number) -> Self {
        match number {
            Number::Float(0.0) => Self::Near {
                value: 0.0,
                bound: 0.0,
            },
            _ => Self::rounded(dtype, number),
        }
    }

    /// Any of `choices`, of which there is at least one.
    pub fn one_of(choices: impl IntoIterator<Item = u64>) -> Self {
        let mut seen = HashSet::new();
        let distinct: Vec<_> = choices.into_iter().filter(|&x| seen.insert(x)).collect();
        match distinct[..] {
            [only] => Self::Bits(only),
            _ => Self::OneOf(distinct.into_iter().collect()),
        }
    }

    /// At most `ulps` units in the last place of `dtype`, plus `slack`, from `value`.
    pub fn within(dtype: DType, value: f64, ulps: f64, slack: f64) -> Self {
        match dtype.float_format() {
            Some(format) if value.is_finite() => Self::Near {
                value,
                bound: ulps * format.ulp(value.abs() + slack) + slack,
            },
            _ => Self::rounded(dtype, Number::Float(value)),
        }
    }

    pub fn accepts(&self, dtype: DType, got: u64) -> bool {
        let same = |&bits: &u64| {
            bits == got || (dtype.decode(bits).is_nan() && dtype.decode(got).is_nan())
        };
        match *self {
            Self::Bits(ref bits) => same(bits),
            Self::OneOf(ref choices) if choices.are_dealt => choices.binary_search(&got).is_ok(),
            Self::OneOf(ref choices) => choices.iter().any(same),
            Self::Near { value, bound } => {
                let got = dtype.decode(got).to_f64();
                let may_overflow =
                    |format: crate::FloatFormat| value * got.signum() + bound > format.max_finite();
                (got - value).abs() <= bound
                    || (got.is_infinite() && dtype.float_format().is_some_and(may_overflow))
            }
            Self::Any => true,
        }
    }

    /// One value that is right.
    pub fn nominal(&self, dtype: DType) -> u64 {
        match *self {
            Self::Bits(bits) => bits,
            Self::OneOf(ref choices) => choices[0],
            Self::Near { value, .. } => dtype.encode(Number::Float(value)),
            Self::Any => 0,
        }
    }
}

impl FromIterator<Answer> for Expected {
    /// `Exact` if every answer is.
    fn from_iter<I: IntoIterator<Item = Answer>>(answers: I) -> Self {
        let mut answers = answers.into_iter();
        let mut exact = Vec::with_capacity(answers.size_hint().0);
        while let Some(answer) = answers.next() {
            let Answer::Bits(bits) = answer else {
                let before = exact.into_iter().map(Answer::Bits);
                return Self::Judged(before.chain([answer]).chain(answers).collect());
            };
            exact.push(bits);
        }
        Self::Exact(exact)
    }
}

impl Expected {
    /// The answer for the element at a row-major position, whatever the others are.
    pub fn answer(&self, position: usize) -> Answer {
        match self {
            Self::Exact(bits) => Answer::Bits(bits[position]),
            Self::Judged(answers) => match answers[position].clone() {
                Answer::OneOf(choices) => Answer::OneOf(Choices {
                    are_dealt: false,
                    ..choices
                }),
                answer => answer,
            },
        }
    }

    /// The positions at which `got` is wrong.
    pub fn mismatches(&self, dtype: DType, got: &[u64]) -> Vec<usize> {
        if matches!(self, Self::Exact(bits) if bits == got) {
            return Vec::new();
        }
        let mut taken = HashSet::new();
        let wrong = |&i: &usize| match self {
            Self::Exact(bits) => bits[i] != got[i] && !Answer::Bits(bits[i]).accepts(dtype, got[i]),
            Self::Judged(answers) => {
                let is_repeat = matches!(&answers[i], Answer::OneOf(list) if list.are_dealt && !taken.insert((list.as_ptr(), got[i])));
                is_repeat || !answers[i].accepts(dtype, got[i])
            }
        };
        (0..got.len()).filter(wrong).collect()
    }

    /// Whether there are elements, and any value would do for each of them.
    pub fn is_open(&self) -> bool {
        matches!(self, Self::Judged(answers) if !answers.is_empty() && answers.iter().all(|a| *a == Answer::Any))
    }

    /// One result that is right.
    pub fn into_nominal(self, dtype: DType) -> Vec<u64> {
        let mut taken = HashMap::new();
        let nominal = |answer: &Answer| match answer {
            Answer::OneOf(list) if list.are_dealt => {
                let next = taken.entry(list.as_ptr()).and_modify(|n| *n += 1);
                list[*next.or_insert(0) % list.len()]
            }
            _ => answer.nominal(dtype),
        };
        match self {
            Self::Exact(bits) => bits,
            Self::Judged(answers) => answers.iter().map(nominal).collect(),
        }
    }
}
