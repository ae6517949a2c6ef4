//! The points on which correct libraries differ.

use super::Answer;
use super::ops::{LaneOp, Lanewise, Op, Reduce, Reduction, accumulator};
use crate::{DType, FloatFormat, Number};

/// What a subject promises where there is more than one right behaviour.
///
/// The default is NumPy's, with three exceptions: negative ids are unspecified, sums of the half
/// types accumulate in `f32`, and sums of integers keep their dtype.
///
/// ```
/// use stridefuzz_oracles::DType;
/// use stridefuzz_oracles::array::{Conventions, IntDivision, Tie};
///
/// let conventions = Conventions {
///     tie: Tie::Any,
///     int_division: IntDivision::Truncate,
///     index_dtype: DType::U32,
///     ..Conventions::default()
/// };
/// assert!(conventions.stable_sort);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Conventions {
    /// What extrema of every kind, sorts and `sign` make of a NaN.
    pub nan: NanRule,
    /// Whether `sign` follows [`NanRule::Propagate`]. If not, it may give anything for a NaN.
    pub sign_keeps_nan: bool,
    /// Which index `argmax` and `argmin` give on a tie.
    pub tie: Tie,
    /// What a cast to an integer gives for a float that the integer cannot hold.
    pub float_to_int: FloatToInt,
    /// Whether a cast to an integer may be refused when an element does not fit.
    pub checked_casts: bool,
    /// Whether arithmetic may take a subnormal operand or result for zero.
    pub flushes_subnormals: bool,
    /// Whether a kernel's matrix products and convolutions may cut `f32` operands to TF32. Only a
    /// [`Chain`](super::Chain) allows for it.
    pub tf32_products: bool,
    /// Whether a reshape is a view whenever one exists.
    pub reshape_views: bool,
    /// Whether integer operations have NumPy's result for any operands: 0 for a zero divisor, a
    /// quotient that wraps, and every bit shifted out by a count outside the width.
    pub total_integers: bool,
    /// How `floor_divide` rounds, and which sign `remainder` has.
    pub int_division: IntDivision,
    /// What an id in `-length..0` means.
    pub negative_ids: NegativeIds,
    /// Whether an id that is out of range must be refused. Otherwise none is asked for.
    pub checks_ids: bool,
    /// Whether `nan` covers sorts, `argmin` and `argmax`. Otherwise a NaN may stand anywhere there.
    pub orders_nans: bool,
    /// Whether an integer result that its dtype cannot hold wraps. Otherwise it is open, and the
    /// request may be refused, as under Rust's overflow checks.
    pub wraps_integers: bool,
    /// Whether `argsort` keeps equal keys in their order.
    pub stable_sort: bool,
    /// Whether a `scatter` by `min` or `max` puts 0 above -0.
    pub scatter_orders_zeros: bool,
    /// Whether `resize` finds its source elements by integer arithmetic, not by a float scale.
    pub resizes_in_integers: bool,
    /// Whether sums and products of `f16` and `bf16` accumulate in at least `f32`, in reductions,
    /// scans, norms, matrix products and convolutions. If not, every step may round to the half type,
    /// as a scatter's always may.
    pub accumulates_in_f32: bool,
    /// The dtype that `argmax`, `argmin` and `argsort` give.
    pub index_dtype: DType,
    /// The dtype that `sum`, `prod` and `cumsum` give for narrower signed integers, if not their own.
    pub signed_sum_dtype: Option<DType>,
    /// The same for unsigned integers.
    pub unsigned_sum_dtype: Option<DType>,
}

/// How a quotient of integers is rounded.
///
/// ```
/// # use stridefuzz_oracles::array::*;
/// let like_rust = Conventions { int_division: IntDivision::Truncate, ..Conventions::default() };
/// assert_ne!(like_rust, Conventions::default());
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IntDivision {
    /// Down, as in Python: the remainder has the divisor's sign.
    Floor,
    /// Toward zero, as in C and Rust: the remainder has the dividend's sign.
    Truncate,
    /// Toward zero, but the remainder is that of [`IntDivision::Floor`].
    TruncateWithFloorRemainder,
}

/// What a negative id means to `take`, `gather` and the scatters.
///
/// ```
/// # use stridefuzz_oracles::array::*;
/// assert_eq!(Conventions::default().negative_ids, NegativeIds::Unspecified);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NegativeIds {
    /// They count from the end.
    Wrap,
    /// They are out of range.
    Refuse,
    /// They are never asked for.
    Unspecified,
}

/// Which of a NaN and a number is the extreme.
///
/// ```
/// # use stridefuzz_oracles::array::*;
/// assert_eq!(Conventions::default().nan, NanRule::Propagate);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NanRule {
    /// A NaN wins, and sorts last.
    Propagate,
    /// A number wins, as in C's `fmax`.
    Ignore,
    /// Any result will do.
    Unspecified,
}

/// Which of several equal extremes has its index given.
///
/// ```
/// # use stridefuzz_oracles::array::*;
/// assert_eq!(Conventions::default().tie, Tie::First);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tie {
    /// The lowest index.
    First,
    /// The highest index.
    Last,
    /// Any one of them.
    Any,
}

/// What becomes of a float that is cast to an integer too narrow for it.
///
/// ```
/// # use stridefuzz_oracles::array::*;
/// assert_eq!(Conventions::default().float_to_int, FloatToInt::Unspecified);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FloatToInt {
    /// The nearest integer of the type, and 0 for a NaN.
    Saturate,
    /// Any value will do.
    Unspecified,
}

impl Default for Conventions {
    fn default() -> Self {
        Self {
            nan: NanRule::Propagate,
            sign_keeps_nan: true,
            tie: Tie::First,
            float_to_int: FloatToInt::Unspecified,
            checked_casts: false,
            flushes_subnormals: false,
            tf32_products: false,
            reshape_views: true,
            total_integers: false,
            int_division: IntDivision::Floor,
            negative_ids: NegativeIds::Unspecified,
            checks_ids: true,
            orders_nans: true,
            wraps_integers: true,
            stable_sort: true,
            scatter_orders_zeros: false,
            resizes_in_integers: false,
            accumulates_in_f32: true,
            index_dtype: DType::I64,
            signed_sum_dtype: None,
            unsigned_sum_dtype: None,
        }
    }
}

impl Conventions {
    /// The dtype in which the subject gives the result of `op`, which the oracle has as `dtype`.
    ///
    /// A case means the same on every subject, so the harness has the subject cast such a result to
    /// `dtype` before it is judged and used.
    #[doc(hidden)]
    pub fn result_dtype(&self, op: &Op, dtype: DType) -> DType {
        use {LaneOp::*, Reduction::*};
        let sum_dtype = match dtype {
            _ if !dtype.is_integer() => None,
            _ if dtype.is_signed() => self.signed_sum_dtype,
            _ => self.unsigned_sum_dtype,
        };
        match op {
            Op::Reduce(Reduce {
                kind: ArgMax | ArgMin,
                ..
            })
            | Op::Lanewise(Lanewise { kind: ArgSort, .. }) => self.index_dtype,
            Op::Reduce(Reduce {
                kind: Sum | Prod, ..
            })
            | Op::Lanewise(Lanewise { kind: CumSum, .. }) => sum_dtype
                .filter(|wide| wide.size() >= dtype.size())
                .unwrap_or(dtype),
            _ => dtype,
        }
    }

    /// The narrowest format in which the subject may add floats of `dtype`.
    pub(super) fn accumulator(&self, dtype: DType) -> FloatFormat {
        let own = dtype.float_format().filter(|_| !self.accumulates_in_f32);
        own.unwrap_or_else(|| accumulator(dtype))
    }

    /// `number`, rounded or wrapped to `dtype` as the subject promises.
    pub(super) fn fit(&self, dtype: DType, number: Number) -> Answer {
        match number {
            Number::Int(n) if self.leaves_open(dtype, n) => Answer::Any,
            _ => Answer::rounded(dtype, number),
        }
    }

    /// Whether an integer result is open once `n` arises on the way to it.
    pub(super) fn leaves_open(&self, dtype: DType, n: i128) -> bool {
        !self.wraps_integers && dtype.is_integer() && !dtype.int_range().contains(&n)
    }

    /// What sorts, `argmin` and `argmax` make of a NaN.
    pub(super) fn nan_order(&self) -> NanRule {
        if self.orders_nans {
            self.nan
        } else {
            NanRule::Unspecified
        }
    }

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
