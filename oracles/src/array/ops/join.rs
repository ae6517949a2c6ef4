//! Joining any number of arrays.

use std::fmt;

use super::elementwise::common_dtype;
use super::{Definition, Operands, Rule};
use crate::array::layout::checked_length;
use crate::array::{Answer, Conventions, Layout, NoResult, axis_index, invalid};

/// `concatenate([a, b, ...], axis)`
///
/// ```
/// # use stridefuzz_oracles::{DType, array::{*, ops::*}};
/// let x = Layout::dense(DType::F32, vec![2, 3]).unwrap();
/// let op = Op::from(Concatenate { axis: 0 });
/// assert_eq!(op.layout(&[&x, &x]).unwrap().shape, [4, 3]);
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Concatenate {
    /// Counts from the end if it is negative.
    pub axis: i64,
}

/// `stack([a, b, ...], axis)`: along a new axis, at this position in the result.
///
/// ```
/// # use stridefuzz_oracles::{DType, array::{*, ops::*}};
/// let x = Layout::dense(DType::F32, vec![2, 3]).unwrap();
/// let op = Op::from(Stack { axis: -1 });
/// assert_eq!(op.layout(&[&x, &x]).unwrap().shape, [2, 3, 2]);
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Stack {
    /// Counts from the end if it is negative.
    pub axis: i64,
}

/// Refuses operands whose shapes differ anywhere but on the `free` axis.
fn check_alike(
    name: &str,
    operands: Operands<'_, Layout>,
    free: Option<usize>,
) -> Result<(), NoResult> {
    let first = operands[0];
    for x in operands {
        common_dtype(name, first, x)?;
        let differs = |axis| Some(axis) != free && x.shape[axis] != first.shape[axis];
        if x.rank() != first.rank() || (0..x.rank()).any(differs) {
            return invalid(format!(
                "the shapes {:?} and {:?} do not join",
                first.shape, x.shape
            ));
        }
    }
    Ok(())
}

impl Definition for Concatenate {
    fn name(&self) -> &'static str {
        "concatenate"
    }

    fn layout(&self, operands: Operands<'_, Layout>) -> Result<Layout, NoResult> {
        let mut shape = operands[0].shape.clone();
        if shape.is_empty() {
            return invalid("an array of rank 0 has no axis to join along");
        }
        let axis = axis_index(self.axis, shape.len())?;
        check_alike(self.name(), operands, Some(axis))?;
        let total = operands
            .iter()
            .try_fold(0, |total, x| x.shape[axis].checked_add(total));
        shape[axis] = checked_length(total)?;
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
            let (mut index, mut part) = (result.index_of(position), 0);
            while index[axis] >= operands[part].shape[axis] {
                index[axis] -= operands[part].shape[axis];
                part += 1;
            }
            Answer::Bits(read(part, operands[part].position_of(index)))
        }))
    }

    fn write(&self, f: &mut fmt::Formatter<'_>, operands: &[String]) -> fmt::Result {
        write!(
            f,
            "concatenate([{}], axis={})",
            operands.join(", "),
            self.axis
        )
    }
}

impl Definition for Stack {
    fn name(&self) -> &'static str {
        "stack"
    }

    fn layout(&self, operands: Operands<'_, Layout>) -> Result<Layout, NoResult> {
        check_alike(self.name(), operands, None)?;
        let mut shape = operands[0].shape.clone();
        shape.insert(axis_index(self.axis, shape.len() + 1)?, operands.len());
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
            let part = index.remove(axis);
            Answer::Bits(read(part, operands[part].position_of(index)))
        }))
    }

    fn write(&self, f: &mut fmt::Formatter<'_>, operands: &[String]) -> fmt::Result {
        write!(f, "stack([{}], axis={})", operands.join(", "), self.axis)
    }
}
