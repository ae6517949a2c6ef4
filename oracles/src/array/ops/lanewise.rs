//! Operations that turn each lane along one axis into another as long.

use std::cmp::Ordering;
use std::iter::repeat_n;

use ndarray::{ArrayD, ArrayViewD, Axis};
use strum::{EnumString, IntoStaticStr, VariantArray};

use super::elementwise::{DIVISION_ULPS, ROOT_EXP_LOG_ULPS, approximate_ulps};
use super::reduce::lane_length;
use super::sum::{Sum, half_rounding};
use super::{Definition, Operands, axis_argument, require_dtype};
use crate::array::{
    Answer, Array, Choices, Conventions, Expected, Layout, NanRule, NoResult, axis_index,
};
use crate::syntax::{Arguments, Expr, SyntaxError};
use crate::{DType, Number};

/// `cumsum(x, axis)`, `softmax(x, axis)`, `sort(x, axis)` or `argsort(x, axis)`.
///
/// ```
/// # use stridefuzz_oracles::{DType, array::{*, ops::*}};
/// let x = Layout::dense(DType::F32, vec![2, 3]).unwrap();
/// let op = Op::from(Lanewise { kind: LaneOp::ArgSort, axis: -1 });
/// assert_eq!(op.layout(&[&x]).unwrap().dtype, DType::I64);
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Lanewise {
    /// What is done to each lane.
    pub kind: LaneOp,
    /// Counts from the end if it is negative.
    pub axis: i64,
}

/// What a [`Lanewise`] does to each lane.
///
/// ```
/// # use stridefuzz_oracles::{DType, array::{*, ops::*}};
/// assert_eq!("cumsum".parse(), Ok(LaneOp::CumSum));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumString, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum LaneOp {
    /// Inclusive, and by the rules of `sum`.
    CumSum,
    /// `exp(x)` over the sum of those.
    Softmax,
    /// Ascending, with NaNs last.
    Sort,
    /// The positions that `Sort` takes its elements from, as `i64`.
    ArgSort,
}

impl LaneOp {
    /// Whether the operation is defined for this dtype.
    ///
    /// ```
    /// # use stridefuzz_oracles::{DType, array::{*, ops::*}};
    /// assert!(!LaneOp::Softmax.takes(DType::I32));
    /// ```
    pub fn takes(self, dtype: DType) -> bool {
        match self {
            Self::CumSum => dtype != DType::Bool,
            Self::Softmax => dtype.is_float(),
            Self::Sort | Self::ArgSort => true,
        }
    }

    fn answers(self, dtype: DType, mut lane: Vec<Number>, rules: &Conventions) -> Vec<Answer> {
        let open = |lane: &[Number]| vec![Answer::Any; lane.len()];
        match self {
            Self::Softmax => softmax_under(rules, dtype, &lane).unwrap_or_else(|| open(&lane)),
            _ if lane.iter().any(|&x| rules.may_flush(dtype, x)) => open(&lane),
            Self::CumSum => {
                let mut sum = Sum::new(dtype, rules);
                let running = lane.into_iter().map(|term| {
                    sum.add(term);
                    sum.answer(rules)
                });
                running.collect()
            }
            Self::Sort | Self::ArgSort
                if rules.nan_order() != NanRule::Propagate && lane.iter().any(|x| x.is_nan()) =>
            {
                open(&lane)
            }
            Self::Sort => {
                lane.sort_by(|&a, &b| nan_last(a, b));
                lane.into_iter()
                    .map(|x| Answer::either_zero(dtype, x))
                    .collect()
            }
            Self::ArgSort => argsort(&lane, rules.stable_sort),
        }
    }
}

fn nan_last(a: Number, b: Number) -> Ordering {
    a.partial_cmp(&b)
        .unwrap_or_else(|| a.is_nan().cmp(&b.is_nan()))
}

fn argsort(lane: &[Number], is_stable: bool) -> Vec<Answer> {
    let order = |&i: &u64, &j: &u64| nan_last(lane[i as usize], lane[j as usize]);
    let mut positions = Vec::from_iter(0..lane.len() as u64);
    positions.sort_by(order);
    let ties = positions.chunk_by(|i, j| !is_stable && order(i, j).is_eq());
    ties.flat_map(|tie| match *tie {
        [only] => repeat_n(Answer::Bits(only), 1),
        _ => repeat_n(Answer::OneOf(Choices::dealt(tie)), tie.len()),
    })
    .collect()
}

/// For a kernel, which sums in `f32` at least.
pub(in crate::array) fn softmax(dtype: DType, lane: &[Number]) -> Option<Vec<Answer>> {
    softmax_under(&Conventions::default(), dtype, lane)
}

/// `None` where the largest element is infinite: some libraries give NaN, and some a limit.
fn softmax_under(rules: &Conventions, dtype: DType, lane: &[Number]) -> Option<Vec<Answer>> {
    let values = || lane.iter().map(|x| x.to_f64());
    if values().any(f64::is_nan) {
        return Some(vec![
            Answer::rounded(dtype, Number::Float(f64::NAN));
            lane.len()
        ]);
    }
    let max = values().max_by(|a, b| a.partial_cmp(b).unwrap_or(Ordering::Equal))?;
    if max.is_infinite() {
        return None;
    }
    let format = rules.accumulator(dtype);
    let total: f64 = values().map(|x| (x - max).exp()).sum();
    // An element and the maximum may each be scaled to base 2, by a rounded constant, before they
    // are subtracted. An error in the exponent is a relative error of the power.
    let exponent_ulps = |x: f64| {
        if x.is_finite() {
            2.0 * (x.abs() + max.abs())
        } else {
            0.0
        }
    };
    let weighted: f64 = values()
        .map(|x| (x - max).exp() / total * exponent_ulps(x))
        .sum();
    // A one-pass softmax rescales its sum, by another exponential, as often as it adds to it.
    let total_ulps = weighted + lane.len() as f64 * (ROOT_EXP_LOG_ULPS + 1.0);
    // In a half type, the difference and its power may each be rounded to that type.
    let (half, underflow) = half_rounding(dtype);
    let half_error = |x: f64| {
        let most =
            ((x - max) * (1.0 - half)).exp() * (1.0 + 2.0 * approximate_ulps(dtype, 0.0) * half);
        (most - (x - max).exp() + underflow) / total
    };
    let half_total: f64 = values().map(half_error).sum();
    let answer = |x: f64| {
        let value = (x - max).exp() / total;
        let relative = ((exponent_ulps(x) + total_ulps + ROOT_EXP_LOG_ULPS)
            * (format.epsilon() + f64::EPSILON))
            .exp_m1();
        // Fast exponentials flush what is subnormal.
        let in_half = (half_error(x) + value * half_total) / (1.0 - half_total).max(0.0);
        let slack = (value + in_half) * relative + in_half + format.min_normal();
        if slack < 1.0 {
            Answer::within(dtype, value, approximate_ulps(dtype, DIVISION_ULPS), slack)
        } else {
            Answer::Any
        }
    };
    Some(values().map(answer).collect())
}

impl Lanewise {
    pub(super) fn read(
        kind: LaneOp,
        arguments: &mut Arguments<'_>,
        rank: usize,
    ) -> Result<Self, SyntaxError> {
        // Without an axis NumPy's `cumsum` flattens its operand, and the others take the last.
        let axis = if kind == LaneOp::CumSum && rank != 1 {
            arguments.required("axis")?.int()?
        } else {
            arguments.or("axis", -1, Expr::int)?
        };
        Ok(Self { kind, axis })
    }
}

/// What `change` makes of each lane of `x` along `axis`, in row-major order.
pub(in crate::array) fn map_lanes<T: Copy, U: Clone>(
    x: ArrayViewD<'_, T>,
    axis: usize,
    mut change: impl FnMut(Vec<T>) -> Vec<U>,
) -> Vec<U> {
    if x.is_empty() {
        return Vec::new();
    }
    let mut result = ArrayD::from_elem(x.shape(), None);
    for (from, to) in x
        .lanes(Axis(axis))
        .into_iter()
        .zip(result.lanes_mut(Axis(axis)))
    {
        to.into_iter()
            .zip(change(from.to_vec()))
            .for_each(|(slot, element)| *slot = Some(element));
    }
    result.into_iter().flatten().collect()
}

impl Definition for Lanewise {
    fn name(&self) -> &'static str {
        self.kind.into()
    }

    fn layout(&self, operands: Operands<'_, Layout>) -> Result<Layout, NoResult> {
        let x = operands[0];
        require_dtype(self.name(), x.dtype, self.kind.takes(x.dtype))?;
        axis_index(self.axis, x.rank())?;
        let dtype = match self.kind {
            LaneOp::ArgSort => DType::I64,
            _ => x.dtype,
        };
        Layout::dense(dtype, x.shape.clone())
    }

    fn reads_per_element(&self, operands: Operands<'_, Layout>) -> usize {
        lane_length(operands[0], &[self.axis])
    }

    fn evaluate(
        &self,
        x: Operands<'_, Array>,
        result: &Layout,
        rules: &Conventions,
    ) -> Result<Expected, NoResult> {
        let (dtype, axis) = (x[0].layout.dtype, axis_index(self.axis, result.rank())?);
        Ok(Expected::Judged(map_lanes(x[0].view(), axis, |lane| {
            self.kind.answers(
                dtype,
                lane.into_iter().map(|bits| dtype.decode(bits)).collect(),
                rules,
            )
        })))
    }

    fn arguments(&self) -> String {
        axis_argument(&[self.axis])
    }
}
