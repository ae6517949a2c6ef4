//! Reductions over any set of axes.

mod pass;
mod plan;

use pass::{Fold, Request};

use crate::layout::{PerAxis, resolve_axes};
use crate::{Array, DType, Error, Result};

/// The result has the operand's type, but for the positions. Half types accumulate in f32.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Reduction {
    /// For numbers. Integers wrap.
    Sum,
    Prod,
    /// For floats. The mean of nothing is NaN.
    Mean,
    /// For bools.
    Any,
    All,
    /// NaN propagates. No reduced axis may be empty, here and below.
    Min,
    Max,
    /// The row-major position among the reduced axes of the first least element, as an i64.
    /// A NaN is chosen before any number.
    ArgMin,
    ArgMax,
}

impl Array {
    /// Folds `axes` away or, with `keepdims`, down to length 1. The same operands always give
    /// the same bits.
    pub fn reduce(&self, op: Reduction, axes: &[isize], keepdims: bool) -> Result<Array> {
        use Reduction::*;
        let Reduced { axes, shape, count } = self.reduced(axes, keepdims)?;
        match op {
            Sum | Prod => self.dtype().require_number()?,
            Mean => self.dtype().require_float()?,
            Any | All => self.dtype().require(DType::Bool)?,
            Min | Max | ArgMin | ArgMax if count == 0 => return Err(Error::EmptyReduction),
            Min | Max | ArgMin | ArgMax => {}
        }
        let fold = match op {
            Sum | Mean => Fold::Sum,
            Prod | All => Fold::Product,
            Any | Min | Max => Fold::Max,
            ArgMin | ArgMax => Fold::ArgMax,
        };
        let request = Request {
            is_reversed: matches!(op, Min | ArgMin),
            divisor: if op == Mean { count as f64 } else { 1.0 },
            ..Request::new(fold, &shape)
        };
        request.run(self, &axes)
    }

    /// The squared deviations of floats from their mean, summed over `axes` and divided by their
    /// count less `ddof`, or by 0 if that is negative. The mean has a pass of its own, so a large
    /// one costs no accuracy.
    pub fn var(&self, axes: &[isize], ddof: usize, keepdims: bool) -> Result<Array> {
        let Reduced { axes, shape, count } = self.reduced(axes, keepdims)?;
        self.dtype().require_float()?;
        let mean = Request {
            divisor: count as f64,
            stays_wide: true,
            ..Request::new(Fold::Sum, &shape)
        };
        let means = mean.run(self, &axes)?;
        let variance = Request {
            divisor: count.saturating_sub(ddof) as f64,
            centres: Some(&means),
            ..Request::new(Fold::SquaredDeviations, &shape)
        };
        variance.run(self, &axes)
    }

    fn reduced(&self, axes: &[isize], keepdims: bool) -> Result<Reduced> {
        let axes = resolve_axes(axes, self.rank())?;
        let length = |axis: usize| match axes.contains(&axis) {
            true => keepdims.then_some(1),
            false => Some(self.shape()[axis]),
        };
        Ok(Reduced {
            shape: (0..self.rank()).filter_map(length).collect(),
            count: axes.iter().map(|&axis| self.shape()[axis]).product(),
            axes,
        })
    }
}

struct Reduced {
    axes: PerAxis<usize>,
    /// Of the result.
    shape: PerAxis<usize>,
    /// The elements behind each result.
    count: usize,
}
