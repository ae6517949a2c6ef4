//! Pooling in one or two dimensions, as in PyTorch.

use std::ops::Range;

use super::spatial::{Sweep, per_axis, per_axis_or, plane, spatial_axes};
use super::sum::Sum;
use super::{Definition, Operands, Reduction, Rule};
use crate::array::{Answer, Conventions, Layout, NoResult};
use crate::syntax::{Arguments, SyntaxError};

/// `max_pool(x, size, stride, padding)` or `avg_pool(...)`. The padding is at most half the size.
///
/// ```
/// # use stridefuzz_oracles::{DType, array::{*, ops::*}};
/// let x = Layout::dense(DType::F32, vec![1, 3, 8]).unwrap();
/// let op = Op::from(Pool { kind: PoolKind::Max, size: vec![2], stride: vec![2], padding: vec![0] });
/// assert_eq!(op.layout(&[&x]).unwrap().shape, [1, 3, 4]);
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Pool {
    /// What is made of each window.
    pub kind: PoolKind,
    /// The window's length on each spatial axis.
    pub size: Vec<usize>,
    /// The step between places, for each spatial axis.
    pub stride: Vec<usize>,
    /// How much is added at both ends of each spatial axis.
    pub padding: Vec<usize>,
}

/// What a [`Pool`] makes of each window.
///
/// ```
/// # use stridefuzz_oracles::{DType, array::{*, ops::*}};
/// let pool = Pool { kind: PoolKind::Avg, size: vec![2], stride: vec![2], padding: vec![0] };
/// assert_eq!(Op::from(pool).name(), "avg_pool");
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PoolKind {
    /// By the rules of `max`. Padding takes no part.
    Max,
    /// By the rules of `mean`. Padding counts as zeros.
    Avg,
}

impl Pool {
    pub(super) fn read(
        kind: PoolKind,
        arguments: &mut Arguments<'_>,
        rank: usize,
    ) -> Result<Self, SyntaxError> {
        let size = per_axis(arguments.required("size")?, rank)?;
        Ok(Self {
            kind,
            stride: arguments.or("stride", size.clone(), |text| per_axis(text, rank))?,
            padding: per_axis_or(arguments, "padding", 0, rank)?,
            size,
        })
    }

    fn sweeps(&self) -> Vec<Sweep> {
        let sweep = |axis: usize| Sweep {
            taps: self.size[axis],
            stride: self.stride[axis],
            dilation: 1,
            padding: self.padding[axis],
        };
        (0..self.size.len()).map(sweep).collect()
    }
}

/// The indices under the window at a place, without the padding.
fn covered(sweep: Sweep, place: usize, length: usize) -> Range<usize> {
    let start = place * sweep.stride;
    start.saturating_sub(sweep.padding)..(start + sweep.taps - sweep.padding).min(length)
}

impl Definition for Pool {
    fn name(&self) -> &'static str {
        match self.kind {
            PoolKind::Max => "max_pool",
            PoolKind::Avg => "avg_pool",
        }
    }

    fn layout(&self, operands: Operands<'_, Layout>) -> Result<Layout, NoResult> {
        let x = operands[0];
        let lengths = spatial_axes(self.name(), x, &[&self.size, &self.stride, &self.padding])?;
        let mut shape = x.shape[..2].to_vec();
        for (sweep, &length) in self.sweeps().into_iter().zip(lengths) {
            shape.push(sweep.places(length)?);
            if length == 0 {
                return Err(NoResult::Undefined(
                    "libraries differ on a window of nothing but padding".into(),
                ));
            }
            if sweep.padding > sweep.taps / 2 {
                return Err(NoResult::Undefined(
                    "libraries differ on padding of more than half the window".into(),
                ));
            }
        }
        Layout::dense(x.dtype, shape)
    }

    fn reads_per_element(&self, operands: Operands<'_, Layout>) -> usize {
        let axes = self.size.iter().zip(&operands[0].shape[2..]);
        axes.map(|(size, length)| size.min(length)).product()
    }

    fn rule<'a>(
        &'a self,
        operands: Operands<'a, Layout>,
        result: &'a Layout,
        rules: &'a Conventions,
    ) -> Option<Rule<'a>> {
        let (x, dtype) = (operands[0], result.dtype);
        let ([down, across], [height, width]) =
            (plane(&self.sweeps(), Sweep::STILL), plane(&x.shape[2..], 1));
        Some(Box::new(move |position, read| {
            let index = result.index_of(position);
            let (image, [row, column]) = (index[0] * x.shape[1] + index[1], plane(&index[2..], 0));
            let mut lane = Vec::new();
            for i in covered(down, row, height) {
                let start = (image * height + i) * width;
                lane.extend(
                    covered(across, column, width).map(|j| dtype.decode(read(0, start + j))),
                );
            }
            match self.kind {
                PoolKind::Max => Reduction::Max.answer(dtype, &lane, rules),
                PoolKind::Avg if lane.iter().any(|&x| rules.may_flush(dtype, x)) => Answer::Any,
                PoolKind::Avg => {
                    Sum::of(dtype, &lane, rules).mean(down.taps as f64 * across.taps as f64)
                }
            }
        }))
    }

    fn arguments(&self) -> String {
        format!(
            ", {:?}, stride={:?}, padding={:?}",
            self.size, self.stride, self.padding
        )
    }
}
