//! What counts as a right value.

use crate::{DType, Number};

/// The right answer for one element.
#[derive(Clone, Debug, PartialEq)]
pub enum Answer {
    /// These bits. Any NaN stands for any other.
    Bits(u64),
    /// Any of these.
    OneOf(Box<[u64]>),
    /// At most `bound` from `value`. A bound of 0 frees only the sign of a zero.
    Near { value: f64, bound: f64 },
    /// The subject's conventions leave it open.
    Any,
}

/// The right answers for a result's elements, in row-major order.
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

impl Expected {
    /// The answer for the element at a row-major position.
    pub fn answer(&self, position: usize) -> Answer {
        match self {
            Self::Exact(bits) => Answer::Bits(bits[position]),
            Self::Judged(answers) => answers[position].clone(),
        }
    }

    /// The positions at which `got` is wrong.
    pub fn mismatches(&self, dtype: DType, got: &[u64]) -> Vec<usize> {
        let wrong = |&i: &usize| match self {
            Self::Exact(bits) => bits[i] != got[i] && !Answer::Bits(bits[i]).accepts(dtype, got[i]),
            Self::Judged(answers) => !answers[i].accepts(dtype, got[i]),
        };
        (0..got.len()).filter(wrong).collect()
    }

    /// Whether there are elements, and any value would do for each of them.
    pub fn is_open(&self) -> bool {
        matches!(self, Self::Judged(answers) if !answers.is_empty() && answers.iter().all(|a| *a == Answer::Any))
    }

    /// One result that is right.
    pub fn into_nominal(self, dtype: DType) -> Vec<u64> {
        match self {
            Self::Exact(bits) => bits,
            Self::Judged(answers) => answers.iter().map(|answer| answer.nominal(dtype)).collect(),
        }
    }
}
