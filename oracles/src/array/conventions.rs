//! The points on which correct libraries differ.

use crate::{DType, Number};

/// What a subject promises where there is more than one right behaviour. The default is NumPy's.
/// Whatever it says, sums of the half types must accumulate in `f32`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Conventions {
    /// What `maximum`, `minimum`, `max`, `min`, `argmax` and `sign` make of a NaN.
    pub nan: NanRule,
    /// Which index `argmax` gives on a tie.
    pub tie: Tie,
    /// What a cast to an integer gives for a float that the integer cannot hold.
    pub float_to_int: FloatToInt,
    /// Whether arithmetic may take a subnormal operand or result for zero.
    pub flushes_subnormals: bool,
    /// Whether a reshape is a view whenever one exists.
    pub reshape_views: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NanRule {
    /// A NaN wins.
    Propagate,
    /// A number wins, as in C's `fmax`.
    Ignore,
    Unspecified,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tie {
    First,
    Last,
    Any,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FloatToInt {
    /// The nearest integer of the type, and 0 for a NaN.
    Saturate,
    Unspecified,
}

impl Default for Conventions {
    fn default() -> Self {
        Self {
            nan: NanRule::Propagate,
            tie: Tie::First,
            float_to_int: FloatToInt::Unspecified,
            flushes_subnormals: false,
            reshape_views: true,
        }
    }
}

impl Conventions {
    /// Whether the subject may take `x` for zero.
    pub(super) fn may_flush(&self, dtype: DType, x: Number) -> bool {
        let is_subnormal = |x: f64| {
            dtype
                .float_format()
                .is_some_and(|f| x != 0.0 && x.abs() < f.min_normal())
        };
        self.flushes_subnormals && is_subnormal(x.to_f64())
    }
}
