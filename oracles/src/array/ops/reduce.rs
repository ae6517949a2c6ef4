//! Reductions over any set of axes.

use std::cmp::Ordering;

use ndarray::ArrayViewD;
use strum::{EnumString, IntoStaticStr, VariantArray};

use super::elementwise::extreme;
use super::product::product;
use super::sum::Sum;
use super::{Definition, Operands, axis_argument, require_dtype};
use crate::array::layout::distinct_axes;
use crate::array::{
    Answer, Array, Conventions, Expected, Layout, NoResult, Tie, invalid, row_major,
};
use crate::{DType, Number};

/// `sum(x, axis, keepdims)` and its like.
///
/// ```
/// # use stridefuzz_oracles::{DType, array::{*, ops::*}};
/// let x = Layout::dense(DType::F32, vec![2, 3]).unwrap();
/// let op = Op::from(Reduce { kind: Reduction::Sum, axes: vec![0], keep_dims: false });
/// assert_eq!(op.layout(&[&x]).unwrap().shape, [3]);
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Reduce {
    /// What is made of each lane.
    pub kind: Reduction,
    /// Each counts from the end if it is negative. An empty list reduces no axis.
    pub axes: Vec<i64>,
    /// Whether the reduced axes stay, with length 1.
    pub keep_dims: bool,
}

/// What a [`Reduce`] makes of each lane.
///
/// ```
/// # use stridefuzz_oracles::{DType, array::{*, ops::*}};
/// assert_eq!("argmax".parse(), Ok(Reduction::ArgMax));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumString, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum Reduction {
    /// In the operand's dtype: integers wrap, and the half types accumulate in at least `f32`.
    Sum,
    /// The sum over the count.
    Mean,
    /// The least. `Conventions::nan` says what a NaN does.
    Min,
    /// The greatest, likewise.
    Max,
    /// The row-major position within the reduced axes, as `i64`.
    ArgMax,
    /// As `ArgMax`, for the least.
    ArgMin,
    /// By the same rules as `Sum`.
    Prod,
    /// Whether some element is true.
    Any,
    /// Whether every element is true.
    All,
}

impl Reduction {
    /// Whether the operation is defined for this dtype.
    ///
    /// ```
    /// # use stridefuzz_oracles::{DType, array::{*, ops::*}};
    /// assert!(Reduction::Mean.takes(DType::F32));
    /// ```
    pub fn takes(self, dtype: DType) -> bool {
        match self {
            Self::Sum | Self::Prod => dtype != DType::Bool,
            Self::Any | Self::All => dtype == DType::Bool,
            Self::Mean => dtype.is_float(),
            Self::Min | Self::Max | Self::ArgMax | Self::ArgMin => true,
        }
    }

    /// Whether an empty lane has an answer.
    ///
    /// ```
    /// # use stridefuzz_oracles::{DType, array::{*, ops::*}};
    /// assert!(Reduction::Sum.has_identity() && !Reduction::Max.has_identity());
    /// ```
    pub fn has_identity(self) -> bool {
        !matches!(self, Self::Min | Self::Max | Self::ArgMax | Self::ArgMin)
    }

    pub(super) fn answer(self, dtype: DType, lane: &[Number], rules: &Conventions) -> Answer {
        if lane.iter().any(|&x| rules.may_flush(dtype, x)) {
            return Answer::Any;
        }
        let best = |wanted, nan| {
            lane.iter()
                .try_fold(lane[0], |best, &x| extreme(best, x, wanted, nan))
        };
        let value = |best| Answer::either_zero(dtype, best);
        match self {
            Self::Sum => Sum::of(dtype, lane, rules).answer(rules),
            Self::Mean => Sum::of(dtype, lane, rules).mean(lane.len() as f64),
            Self::Prod => product(dtype, lane, rules),
            Self::Any => Answer::Bits(lane.contains(&Number::Int(1)).into()),
            Self::All => Answer::Bits((!lane.contains(&Number::Int(0))).into()),
            Self::ArgMin => position_of(best(Ordering::Less, rules.nan_order()), lane, rules.tie),
            Self::Min => best(Ordering::Less, rules.nan).map_or(Answer::Any, value),
            Self::Max => best(Ordering::Greater, rules.nan).map_or(Answer::Any, value),
            Self::ArgMax => {
                position_of(best(Ordering::Greater, rules.nan_order()), lane, rules.tie)
            }
        }
    }
}

/// Where `best` is in `lane`. An unspecified best is still somewhere in it.
fn position_of(best: Option<Number>, lane: &[Number], tie: Tie) -> Answer {
    let is_best = |x: Number| best.is_none_or(|best| x == best || (x.is_nan() && best.is_nan()));
    let mut positions = (0..lane.len() as u64).filter(|&i| is_best(lane[i as usize]));
    match (best, tie) {
        (Some(_), Tie::First) => Answer::Bits(positions.next().expect("the best is in the lane")),
        (Some(_), Tie::Last) => {
            Answer::Bits(positions.next_back().expect("the best is in the lane"))
        }
        _ => Answer::OneOf(positions.collect()),
    }
}

/// What `reduce` makes of the elements behind each of the `count` results, for valid `axes`.
pub(in crate::array) fn map_reduced<T: Copy, U>(
    x: ArrayViewD<'_, T>,
    axes: &[i64],
    count: usize,
    mut reduce: impl FnMut(&[T]) -> U,
) -> Vec<U> {
    let reduced = distinct_axes(axes, x.ndim()).expect("the layout was checked");
    let width: usize = reduced.iter().map(|&axis| x.shape()[axis]).product();
    let mut kept_first: Vec<_> = (0..x.ndim()).collect();
    kept_first.sort_by_key(|axis| reduced.contains(axis));
    let elements = row_major(x.permuted_axes(kept_first));
    (0..count)
        .map(|lane| reduce(&elements[lane * width..][..width]))
        .collect()
}

impl Definition for Reduce {
    fn name(&self) -> &'static str {
        self.kind.into()
    }

    fn layout(&self, operands: Operands<'_, Layout>) -> Result<Layout, NoResult> {
        let x = operands[0];
        require_dtype(self.name(), x.dtype, self.kind.takes(x.dtype))?;
        let axes = distinct_axes(&self.axes, x.rank())?;
        if !self.kind.has_identity() && axes.iter().any(|&axis| x.shape[axis] == 0) {
            return invalid(format!("an empty axis has no {}", self.name()));
        }
        let dtype = match self.kind {
            Reduction::ArgMax | Reduction::ArgMin => DType::I64,
            _ => x.dtype,
        };
        Layout::dense(dtype, reduced_shape(x, &axes, self.keep_dims))
    }

    fn reads_per_element(&self, operands: Operands<'_, Layout>) -> usize {
        lane_length(operands[0], &self.axes)
    }

    fn evaluate(
        &self,
        x: Operands<'_, Array>,
        result: &Layout,
        rules: &Conventions,
    ) -> Result<Expected, NoResult> {
        let dtype = x[0].layout.dtype;
        let numbers = x[0].view().mapv(|bits| dtype.decode(bits));
        Ok(Expected::Judged(map_reduced(
            numbers.view(),
            &self.axes,
            result.len(),
            |lane| self.kind.answer(dtype, lane, rules),
        )))
    }

    fn arguments(&self) -> String {
        axis_argument(&self.axes) + keep_dims_argument(self.keep_dims)
    }
}

pub(super) fn reduced_shape(x: &Layout, axes: &[usize], keep_dims: bool) -> Vec<usize> {
    let length = |axis| {
        if axes.contains(&axis) {
            keep_dims.then_some(1)
        } else {
            Some(x.shape[axis])
        }
    };
    (0..x.rank()).filter_map(length).collect()
}

/// The number of elements along valid `axes`.
pub(super) fn lane_length(x: &Layout, axes: &[i64]) -> usize {
    let axes = distinct_axes(axes, x.rank()).unwrap_or_default();
    axes.iter().map(|&axis| x.shape[axis]).product()
}

pub(super) fn keep_dims_argument(keep_dims: bool) -> &'static str {
    if keep_dims { ", keepdims=true" } else { "" }
}
