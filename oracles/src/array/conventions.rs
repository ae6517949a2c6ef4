//! The points on which correct libraries differ.

use crate::{DType, Number};

/// What a subject promises where there is more than one right behaviour. The default is NumPy's,
/// except that negative ids are unspecified.
/// Whatever it says, sums of the half types must accumulate in `f32`, except a scatter's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Conventions {
    /// What extrema of every kind, sorts and `sign` make of a NaN.
    pub nan: NanRule,
    /// Which index `argmax` and `argmin` give on a tie.
    pub tie: Tie,
    /// What a cast to an integer gives for a float that the integer cannot hold.
    pub float_to_int: FloatToInt,
    /// Whether arithmetic may take a subnormal operand or result for zero.
    pub flushes_subnormals: bool,
    /// Whether a reshape is a view whenever one exists.
    pub reshape_views: bool,
    /// How `floor_divide` rounds, and so which sign `remainder` has.
    pub int_division: IntDivision,
    /// What an id in `-length..0` means.
    pub negative_ids: NegativeIds,
    /// Whether `argsort` keeps equal keys in their order.
    pub stable_sort: bool,
    /// Whether a `scatter` by `min` or `max` puts 0 above -0.
    pub scatter_orders_zeros: bool,
    /// Whether `resize` finds its source elements by integer arithmetic, not by a float scale.
    pub resizes_in_integers: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IntDivision {
    /// Down, as in Python.
    Floor,
    /// Toward zero, as in C.
    Truncate,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NegativeIds {
    /// They count from the end.
    Wrap,
    /// They are out of range.
    Refuse,
    Unspecified,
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
            int_division: IntDivision::Floor,
            negative_ids: NegativeIds::Unspecified,
            stable_sort: true,
            scatter_orders_zeros: false,
            resizes_in_integers: false,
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
