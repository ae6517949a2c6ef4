//! A view of overlapping windows.

use super::{Definition, Operands, Rule};
use crate::array::layout::check_size;
use crate::array::{Answer, Conventions, Layout, NoResult, axis_index, invalid};
use crate::syntax::{Arguments, Expr, SyntaxError};

/// `sliding_windows(x, size, axis, step)`: `axis` counts the windows, and a new last axis runs
/// through each.
///
/// ```
/// # use stridefuzz_oracles::{DType, array::{*, ops::*}};
/// let x = Layout::dense(DType::F32, vec![2, 3]).unwrap();
/// let op = Op::from(SlidingWindows { size: 2, axis: 1, step: 1 });
/// assert_eq!(op.layout(&[&x]).unwrap().shape, [2, 2, 2]);
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct SlidingWindows {
    /// A window's length.
    pub size: usize,
    /// Counts from the end if it is negative.
    pub axis: i64,
    /// From one window's start to the next's.
    pub step: usize,
}

impl SlidingWindows {
    pub(super) fn read(arguments: &mut Arguments<'_>) -> Result<Self, SyntaxError> {
        Ok(Self {
            size: arguments.required("size")?.int()?,
            axis: arguments.required("axis")?.int()?,
            step: arguments.or("step", 1, Expr::int)?,
        })
    }
}

impl Definition for SlidingWindows {
    fn name(&self) -> &'static str {
        "sliding_windows"
    }

    fn layout(&self, operands: Operands<'_, Layout>) -> Result<Layout, NoResult> {
        let mut x = operands[0].clone();
        let axis = axis_index(self.axis, x.rank())?;
        let (length, stride) = (x.shape[axis], x.strides[axis]);
        if self.step == 0 {
            return invalid("the step between windows is 0");
        }
        if self.size > length {
            return invalid(format!(
                "a window of {} does not fit in {length}",
                self.size
            ));
        }
        x.shape[axis] = (length - self.size) / self.step + 1;
        x.shape.push(self.size);
        x.strides.push(stride);
        check_size(&x.shape)?;
        // A step that is never taken may be of any size.
        if x.shape[axis] > 1 && self.size > 0 {
            x.strides[axis] *= self.step as i64;
        }
        Ok(x)
    }

    fn is_view(&self, _: Operands<'_, Layout>) -> bool {
        true
    }

    fn rule<'a>(
        &'a self,
        operands: Operands<'a, Layout>,
        result: &'a Layout,
        _: &'a Conventions,
    ) -> Option<Rule<'a>> {
        let axis = axis_index(self.axis, operands[0].rank()).ok()?;
        Some(Box::new(move |position, read| {
            let mut index = result.index_of(position);
            index[axis] = index[axis] * self.step + position % self.size;
            Answer::Bits(read(0, operands[0].position_of(index)))
        }))
    }

    fn arguments(&self) -> String {
        format!(", {}, axis={}, step={}", self.size, self.axis, self.step)
    }
}
