//! Views that only rearrange, add or drop axes.

use ndarray::Axis;

use super::{Definition, Operands, axis_argument};
use crate::array::layout::{check_size, distinct_axes};
use crate::array::{
    Array, Conventions, Expected, Layout, NoResult, axis_index, broadcast_shapes, invalid,
    row_major,
};

/// `transpose(x, axes)`: the result's axis `i` is the operand's `axes[i]`.
///
/// ```
/// # use stridefuzz_oracles::{DType, array::{*, ops::*}};
/// let x = Layout::dense(DType::F32, vec![2, 3]).unwrap();
/// let op = Op::from(Permute { axes: vec![1, 0] });
/// assert_eq!(op.layout(&[&x]).unwrap().strides, [1, 3]);
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Permute {
    /// Each counts from the end if it is negative.
    pub axes: Vec<i64>,
}

/// `flip(x, axis)`
///
/// ```
/// # use stridefuzz_oracles::{DType, array::{*, ops::*}};
/// let x = Layout::dense(DType::F32, vec![2, 3]).unwrap();
/// let op = Op::from(Flip { axes: vec![0] });
/// assert_eq!(op.layout(&[&x]).unwrap().strides, [-3, 1]);
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Flip {
    /// Each counts from the end if it is negative.
    pub axes: Vec<i64>,
}

/// `broadcast_to(x, shape)`
///
/// ```
/// # use stridefuzz_oracles::{DType, array::{*, ops::*}};
/// let x = Layout::dense(DType::F32, vec![2, 3]).unwrap();
/// let op = Op::from(Broadcast { shape: vec![4, 2, 3] });
/// assert_eq!(op.layout(&[&x]).unwrap().strides, [0, 3, 1]);
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Broadcast {
    /// The result's lengths.
    pub shape: Vec<usize>,
}

/// `squeeze(x, axis)`: drops an axis of length 1.
///
/// ```
/// # use stridefuzz_oracles::{DType, array::{*, ops::*}};
/// let x = Layout::dense(DType::F32, vec![1, 3]).unwrap();
/// let op = Op::from(Squeeze { axis: 0 });
/// assert_eq!(op.layout(&[&x]).unwrap().shape, [3]);
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Squeeze {
    /// Counts from the end if it is negative.
    pub axis: i64,
}

/// `expand_dims(x, axis)`: adds an axis of length 1, at this position in the result.
///
/// ```
/// # use stridefuzz_oracles::{DType, array::{*, ops::*}};
/// let x = Layout::dense(DType::F32, vec![2, 3]).unwrap();
/// let op = Op::from(Expand { axis: -1 });
/// assert_eq!(op.layout(&[&x]).unwrap().shape, [2, 3, 1]);
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Expand {
    /// Counts from the end if it is negative.
    pub axis: i64,
}

impl Definition for Permute {
    fn name(&self) -> &'static str {
        "transpose"
    }

    fn layout(&self, operands: Operands<'_, Layout>) -> Result<Layout, NoResult> {
        let x = operands[0];
        let axes = distinct_axes(&self.axes, x.rank())?;
        if axes.len() != x.rank() {
            return invalid(format!(
                "{} axes are given for rank {}",
                axes.len(),
                x.rank()
            ));
        }
        let (shape, strides) = axes
            .iter()
            .map(|&axis| (x.shape[axis], x.strides[axis]))
            .unzip();
        Ok(Layout {
            shape,
            strides,
            ..*x
        })
    }

    fn is_view(&self, _: Operands<'_, Layout>) -> bool {
        true
    }

    fn evaluate(
        &self,
        x: Operands<'_, Array>,
        result: &Layout,
        _: &Conventions,
    ) -> Result<Expected, NoResult> {
        let axes = distinct_axes(&self.axes, result.rank())?;
        Ok(Expected::Exact(row_major(x[0].view().permuted_axes(axes))))
    }

    fn arguments(&self) -> String {
        format!(", {:?}", self.axes)
    }
}

impl Definition for Flip {
    fn name(&self) -> &'static str {
        "flip"
    }

    fn layout(&self, operands: Operands<'_, Layout>) -> Result<Layout, NoResult> {
        let mut x = operands[0].clone();
        for axis in distinct_axes(&self.axes, x.rank())? {
            x.offset += x.shape[axis].saturating_sub(1) as i64 * x.strides[axis];
            x.strides[axis] *= -1;
        }
        Ok(x)
    }

    fn is_view(&self, _: Operands<'_, Layout>) -> bool {
        true
    }

    fn evaluate(
        &self,
        x: Operands<'_, Array>,
        result: &Layout,
        _: &Conventions,
    ) -> Result<Expected, NoResult> {
        let mut view = x[0].view();
        for axis in distinct_axes(&self.axes, result.rank())? {
            view.invert_axis(Axis(axis));
        }
        Ok(Expected::Exact(row_major(view)))
    }

    fn arguments(&self) -> String {
        axis_argument(&self.axes)
    }
}

impl Definition for Broadcast {
    fn name(&self) -> &'static str {
        "broadcast_to"
    }

    fn layout(&self, operands: Operands<'_, Layout>) -> Result<Layout, NoResult> {
        let x = operands[0];
        if broadcast_shapes(&x.shape, &self.shape)? != self.shape {
            return invalid(format!(
                "{:?} does not broadcast to {:?}",
                x.shape, self.shape
            ));
        }
        check_size(&self.shape)?;
        let mut strides = vec![0; self.shape.len() - x.rank()];
        strides.extend(
            x.shape
                .iter()
                .zip(&x.strides)
                .map(|(&length, &stride)| if length == 1 { 0 } else { stride }),
        );
        Ok(Layout {
            shape: self.shape.clone(),
            strides,
            ..*x
        })
    }

    fn is_view(&self, _: Operands<'_, Layout>) -> bool {
        true
    }

    fn evaluate(
        &self,
        x: Operands<'_, Array>,
        result: &Layout,
        _: &Conventions,
    ) -> Result<Expected, NoResult> {
        Ok(Expected::Exact(stretched(x[0], result)))
    }

    fn arguments(&self) -> String {
        format!(", {:?}", self.shape)
    }
}

/// The elements of `x`, broadcast to a shape that is known to allow it.
pub(in crate::array) fn stretched(x: &Array, result: &Layout) -> Vec<u64> {
    row_major(
        x.view()
            .broadcast(&result.shape[..])
            .expect("the layout was checked"),
    )
}

/// A view of `x` with this shape, in which an element's address is its row-major position in `x`.
pub(in crate::array) fn stretch(x: &Layout, shape: &[usize]) -> Result<Layout, NoResult> {
    let shape = shape.to_vec();
    Broadcast { shape }.layout(&[&Layout::dense(x.dtype, x.shape.clone())?])
}

impl Definition for Squeeze {
    fn name(&self) -> &'static str {
        "squeeze"
    }

    fn layout(&self, operands: Operands<'_, Layout>) -> Result<Layout, NoResult> {
        let mut x = operands[0].clone();
        let axis = axis_index(self.axis, x.rank())?;
        x.strides.remove(axis);
        match x.shape.remove(axis) {
            1 => Ok(x),
            length => invalid(format!("axis {axis} has length {length}, not 1")),
        }
    }

    fn is_view(&self, _: Operands<'_, Layout>) -> bool {
        true
    }

    fn evaluate(
        &self,
        x: Operands<'_, Array>,
        _: &Layout,
        _: &Conventions,
    ) -> Result<Expected, NoResult> {
        Ok(Expected::Exact(x[0].bits().to_vec()))
    }

    fn arguments(&self) -> String {
        axis_argument(&[self.axis])
    }
}

impl Definition for Expand {
    fn name(&self) -> &'static str {
        "expand_dims"
    }

    fn layout(&self, operands: Operands<'_, Layout>) -> Result<Layout, NoResult> {
        let mut x = operands[0].clone();
        let axis = axis_index(self.axis, x.rank() + 1)?;
        x.shape.insert(axis, 1);
        x.strides.insert(axis, 0);
        Ok(x)
    }

    fn is_view(&self, _: Operands<'_, Layout>) -> bool {
        true
    }

    fn evaluate(
        &self,
        x: Operands<'_, Array>,
        _: &Layout,
        _: &Conventions,
    ) -> Result<Expected, NoResult> {
        Ok(Expected::Exact(x[0].bits().to_vec()))
    }

    fn arguments(&self) -> String {
        axis_argument(&[self.axis])
    }
}
