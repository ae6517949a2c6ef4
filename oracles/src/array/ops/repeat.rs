//! Repeating each element, or the whole array.

use super::{Definition, Operands, Rule};
use crate::array::layout::checked_length;
use crate::array::{Answer, Conventions, Layout, NoResult, axis_index};

/// `repeat(x, repeats, axis)`: `a b` becomes `a a b b`.
///
/// ```
/// # use stridefuzz_oracles::{DType, array::{*, ops::*}};
/// let x = Layout::dense(DType::F32, vec![2, 3]).unwrap();
/// let op = Op::from(Repeat { repeats: 2, axis: 1 });
/// assert_eq!(op.layout(&[&x]).unwrap().shape, [2, 6]);
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Repeat {
    /// How often each element appears.
    pub repeats: usize,
    /// Counts from the end if it is negative.
    pub axis: i64,
}

/// `tile(x, reps)`: `a b` becomes `a b a b`. The shorter of `reps` and the shape gets leading ones.
///
/// ```
/// # use stridefuzz_oracles::{DType, array::{*, ops::*}};
/// let x = Layout::dense(DType::F32, vec![2, 3]).unwrap();
/// let op = Op::from(Tile { reps: vec![2] });
/// assert_eq!(op.layout(&[&x]).unwrap().shape, [2, 6]);
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Tile {
    /// How often the array appears along each axis.
    pub reps: Vec<usize>,
}

impl Definition for Repeat {
    fn name(&self) -> &'static str {
        "repeat"
    }

    fn layout(&self, operands: Operands<'_, Layout>) -> Result<Layout, NoResult> {
        let mut shape = operands[0].shape.clone();
        let axis = axis_index(self.axis, shape.len())?;
        shape[axis] = checked_length(shape[axis].checked_mul(self.repeats))?;
        Layout::dense(operands[0].dtype, shape)
    }

    fn rule<'a>(
        &'a self,
        operands: Operands<'a, Layout>,
        result: &'a Layout,
        _: &'a Conventions,
    ) -> Option<Rule<'a>> {
        let axis = axis_index(self.axis, result.rank()).ok()?;
        Some(Box::new(move |position, read| {
            let mut index = result.index_of(position);
            index[axis] /= self.repeats;
            Answer::Bits(read(0, operands[0].position_of(index)))
        }))
    }

    fn arguments(&self) -> String {
        format!(", {}, axis={}", self.repeats, self.axis)
    }
}

impl Definition for Tile {
    fn name(&self) -> &'static str {
        "tile"
    }

    fn layout(&self, operands: Operands<'_, Layout>) -> Result<Layout, NoResult> {
        let x = operands[0];
        let mut shape = vec![1; self.reps.len().saturating_sub(x.rank())];
        shape.extend(&x.shape);
        for (length, &reps) in shape.iter_mut().rev().zip(self.reps.iter().rev()) {
            *length = checked_length(reps.checked_mul(*length))?;
        }
        Layout::dense(x.dtype, shape)
    }

    fn rule<'a>(
        &'a self,
        operands: Operands<'a, Layout>,
        result: &'a Layout,
        _: &'a Conventions,
    ) -> Option<Rule<'a>> {
        let x = operands[0];
        Some(Box::new(move |position, read| {
            let index = result.index_of(position);
            let own_axes = index[result.rank() - x.rank()..].iter().zip(&x.shape);
            Answer::Bits(read(
                0,
                x.position_of(own_axes.map(|(i, length)| i % length)),
            ))
        }))
    }

    fn arguments(&self) -> String {
        format!(", {:?}", self.reps)
    }
}
