//! Selecting elements by an array of indices.

use ndarray::{Axis, Dimension};

use super::{Definition, Operands, axis_argument, require_dtype};
use crate::array::{
    Array, Conventions, Expected, Layout, NegativeIds, NoResult, axis_index, invalid, row_major,
};

/// `take(x, ids, axis)`, also known as `index_select`: the axes of `ids` replace `axis`.
///
/// ```
/// # use stridefuzz_oracles::{DType, array::{*, ops::*}};
/// let x = Layout::dense(DType::F32, vec![2, 3]).unwrap();
/// let ids = Layout::dense(DType::I64, vec![5]).unwrap();
/// let op = Op::from(Take { axis: 1 });
/// assert_eq!(op.layout(&[&x, &ids]).unwrap().shape, [2, 5]);
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Take {
    /// Counts from the end if it is negative.
    pub axis: i64,
}

/// `gather(x, ids, axis)`: each element of `ids` names the element of `x` at its own index, except
/// along `axis`. On the other axes `ids` may be shorter than `x`.
///
/// ```
/// # use stridefuzz_oracles::{DType, array::{*, ops::*}};
/// let x = Layout::dense(DType::F32, vec![2, 3]).unwrap();
/// let ids = Layout::dense(DType::I64, vec![2, 5]).unwrap();
/// let op = Op::from(Gather { axis: 1 });
/// assert_eq!(op.layout(&[&x, &ids]).unwrap().shape, [2, 5]);
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Gather {
    /// Counts from the end if it is negative.
    pub axis: i64,
}

/// The position on an axis of this length that an id names.
#[doc(hidden)]
pub fn resolve_id(id: i128, length: usize, rules: &Conventions) -> Result<usize, NoResult> {
    let is_from_end = (-(length as i128)..0).contains(&id);
    match rules.negative_ids {
        _ if (0..length as i128).contains(&id) => Ok(id as usize),
        NegativeIds::Wrap if is_from_end => Ok((id + length as i128) as usize),
        NegativeIds::Unspecified if is_from_end => Err(NoResult::Undefined(
            "libraries differ on a negative index".into(),
        )),
        _ if !rules.checks_ids => Err(NoResult::Undefined(
            "the subject need not check an index".into(),
        )),
        _ => invalid(format!("index {id} is out of range for length {length}")),
    }
}

/// The positions that `ids` name, all of which must lie within `length`.
pub(super) fn positions(
    ids: &Array,
    length: usize,
    are_used: bool,
    rules: &Conventions,
) -> Result<Vec<usize>, NoResult> {
    let position = |&bits| resolve_id(ids.layout.dtype.decode(bits).to_i128(), length, rules);
    match ids.bits().iter().map(position).collect() {
        // Some libraries check only the ids that they use.
        Err(_) if !are_used => Err(NoResult::Undefined(
            "libraries differ on an index that is never used".into(),
        )),
        positions => positions,
    }
}

impl Definition for Take {
    fn name(&self) -> &'static str {
        "take"
    }

    fn layout(&self, operands: Operands<'_, Layout>) -> Result<Layout, NoResult> {
        let (x, ids) = (operands[0], operands[1]);
        require_dtype("an index", ids.dtype, ids.dtype.is_integer())?;
        let axis = axis_index(self.axis, x.rank())?;
        Layout::dense(
            x.dtype,
            [&x.shape[..axis], &ids.shape, &x.shape[axis + 1..]].concat(),
        )
    }

    fn evaluate(
        &self,
        operands: Operands<'_, Array>,
        result: &Layout,
        rules: &Conventions,
    ) -> Result<Expected, NoResult> {
        let x = operands[0];
        let axis = axis_index(self.axis, x.layout.rank())?;
        let positions = positions(operands[1], x.layout.shape[axis], !result.is_empty(), rules)?;
        if result.is_empty() {
            return Ok(Expected::Exact(Vec::new()));
        }
        Ok(Expected::Exact(row_major(
            x.view().select(Axis(axis), &positions).view(),
        )))
    }

    fn arguments(&self) -> String {
        axis_argument(&[self.axis])
    }
}

impl Definition for Gather {
    fn name(&self) -> &'static str {
        "gather"
    }

    fn layout(&self, operands: Operands<'_, Layout>) -> Result<Layout, NoResult> {
        let (x, ids) = (operands[0], operands[1]);
        require_dtype("an index", ids.dtype, ids.dtype.is_integer())?;
        let axis = axis_index(self.axis, x.rank())?;
        if ids.rank() != x.rank() || (0..x.rank()).any(|i| i != axis && ids.shape[i] > x.shape[i]) {
            return invalid(format!(
                "indices of shape {:?} do not fit the shape {:?}",
                ids.shape, x.shape
            ));
        }
        Layout::dense(x.dtype, ids.shape.clone())
    }

    fn evaluate(
        &self,
        operands: Operands<'_, Array>,
        result: &Layout,
        rules: &Conventions,
    ) -> Result<Expected, NoResult> {
        let x = operands[0].view();
        let axis = axis_index(self.axis, x.ndim())?;
        let positions = positions(operands[1], x.shape()[axis], !result.is_empty(), rules)?;
        let elements = ndarray::indices(&result.shape[..])
            .into_iter()
            .zip(positions)
            .map(|(mut index, position)| {
                index[axis] = position;
                x[index.slice()]
            });
        Ok(Expected::Exact(elements.collect()))
    }

    fn arguments(&self) -> String {
        axis_argument(&[self.axis])
    }
}
