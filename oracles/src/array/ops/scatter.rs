//! Sending elements to the places that an array of indices names.

use strum::{Display, EnumString, VariantArray};

use super::elementwise::common_dtype;
use super::index::positions;
use super::sum::Sum;
use super::{Definition, Operands, Reduction, axis_argument, require_dtype};
use crate::array::{Answer, Array, Conventions, Expected, Layout, NoResult, axis_index, invalid};
use crate::syntax::{Arguments, Expr, SyntaxError};
use crate::{DType, Number};

/// `scatter(x, ids, src, axis, reduce)`: `x` after each element of `ids` has sent the element of
/// `src` at its own index to that index with the id on `axis`. `ids` may be shorter than `src`, and
/// on the other axes shorter than `x`.
///
/// ```
/// # use stridefuzz_oracles::{DType, array::{*, ops::*}};
/// let x = Layout::dense(DType::F32, vec![2, 3]).unwrap();
/// let ids = Layout::dense(DType::I64, vec![5, 3]).unwrap();
/// let src = Layout::dense(DType::F32, vec![5, 3]).unwrap();
/// let op = Op::from(Scatter { axis: 0, reduce: ScatterOp::Add });
/// assert_eq!(op.layout(&[&x, &ids, &src]).unwrap().shape, [2, 3]);
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Scatter {
    /// Counts from the end if it is negative.
    pub axis: i64,
    /// How an element takes in what is sent to it.
    pub reduce: ScatterOp,
}

/// How an element of `x` takes in what is sent to it.
///
/// ```
/// # use stridefuzz_oracles::{DType, array::{*, ops::*}};
/// assert_eq!("add".parse(), Ok(ScatterOp::Add));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, EnumString, VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum ScatterOp {
    /// It becomes any one of them.
    Set,
    /// In any order, and each addition may be rounded to the dtype.
    Add,
    /// It becomes the least of itself and them.
    Min,
    /// It becomes the greatest.
    Max,
}

/// `index_add(x, ids, src, axis)`: `x` with slice `i` of `src` added to slice `ids[i]`.
///
/// ```
/// # use stridefuzz_oracles::{DType, array::{*, ops::*}};
/// let x = Layout::dense(DType::F32, vec![2, 3]).unwrap();
/// let ids = Layout::dense(DType::I64, vec![5]).unwrap();
/// let src = Layout::dense(DType::F32, vec![5, 3]).unwrap();
/// let op = Op::from(IndexAdd { axis: 0 });
/// assert_eq!(op.layout(&[&x, &ids, &src]).unwrap().shape, [2, 3]);
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct IndexAdd {
    /// Counts from the end if it is negative.
    pub axis: i64,
}

impl ScatterOp {
    /// Whether the operation is defined for this dtype.
    ///
    /// ```
    /// # use stridefuzz_oracles::{DType, array::{*, ops::*}};
    /// assert!(ScatterOp::Set.takes(DType::Bool));
    /// ```
    pub fn takes(self, dtype: DType) -> bool {
        self != Self::Add || dtype != DType::Bool
    }

    fn answer(self, dtype: DType, own: u64, sent: &[u64], rules: &Conventions) -> Answer {
        if sent.is_empty() {
            return Answer::Bits(own);
        }
        let lane: Vec<_> = [own]
            .iter()
            .chain(sent)
            .map(|&bits| dtype.decode(bits))
            .collect();
        let (extreme, winning_zero) = match self {
            Self::Set => return Answer::one_of(sent.iter().rev().copied()),
            _ if lane.iter().any(|&x| rules.may_flush(dtype, x)) => return Answer::Any,
            Self::Add => return Sum::of(dtype, &lane, rules).in_place().answer(rules),
            Self::Min => (Reduction::Min, -0.0),
            Self::Max => (Reduction::Max, 0.0),
        };
        match extreme.answer(dtype, &lane, rules) {
            Answer::Near { value: 0.0, .. } if rules.scatter_orders_zeros => {
                let [winner, loser] =
                    [winning_zero, -winning_zero].map(|x| dtype.encode(Number::Float(x)));
                Answer::Bits(if own == winner || sent.contains(&winner) {
                    winner
                } else {
                    loser
                })
            }
            answer => answer,
        }
    }

    /// `x` after each `(position, bits)` has been sent to it.
    fn apply(
        self,
        x: &Array,
        sends: impl Iterator<Item = (usize, u64)>,
        rules: &Conventions,
    ) -> Expected {
        let mut inboxes = vec![Vec::new(); x.layout.len()];
        sends.for_each(|(position, bits)| inboxes[position].push(bits));
        let elements = x.bits().iter().zip(inboxes);
        elements
            .map(|(&own, sent)| self.answer(x.layout.dtype, own, &sent, rules))
            .collect()
    }
}

/// Checks the dtypes, and gives the axis.
fn checked_axis(
    name: &str,
    operands: Operands<'_, Layout>,
    op: ScatterOp,
    axis: i64,
) -> Result<usize, NoResult> {
    let (x, ids, src) = (operands[0], operands[1], operands[2]);
    require_dtype("an index", ids.dtype, ids.dtype.is_integer())?;
    require_dtype(name, x.dtype, op.takes(common_dtype(name, x, src)?))?;
    axis_index(axis, x.rank())
}

fn misfit<T>(operands: Operands<'_, Layout>) -> Result<T, NoResult> {
    let [x, ids, src] = [0, 1, 2].map(|i| &operands[i].shape);
    invalid(format!(
        "indices of shape {ids:?} do not send the shape {src:?} into {x:?}"
    ))
}

impl Scatter {
    pub(super) fn read(arguments: &mut Arguments<'_>) -> Result<Self, SyntaxError> {
        Ok(Self {
            axis: arguments.required("axis")?.int()?,
            reduce: arguments.or("reduce", ScatterOp::Set, Expr::word)?,
        })
    }
}

impl Definition for Scatter {
    fn name(&self) -> &'static str {
        "scatter"
    }

    fn layout(&self, operands: Operands<'_, Layout>) -> Result<Layout, NoResult> {
        let axis = checked_axis(self.name(), operands, self.reduce, self.axis)?;
        let (x, ids, src) = (operands[0], operands[1], operands[2]);
        let sticks_out =
            |i: usize| ids.shape[i] > src.shape[i] || (i != axis && ids.shape[i] > x.shape[i]);
        if ids.rank() != x.rank() || src.rank() != x.rank() || (0..x.rank()).any(sticks_out) {
            return misfit(operands);
        }
        Layout::dense(x.dtype, x.shape.clone())
    }

    fn reads_per_element(&self, operands: Operands<'_, Layout>) -> usize {
        super::reduce::lane_length(operands[1], &[self.axis]).max(1)
    }

    fn evaluate(
        &self,
        operands: Operands<'_, Array>,
        result: &Layout,
        rules: &Conventions,
    ) -> Result<Expected, NoResult> {
        let (x, ids, src) = (operands[0], operands[1], operands[2]);
        let axis = axis_index(self.axis, result.rank())?;
        let targets = positions(ids, result.shape[axis], !result.is_empty(), rules)?;
        let sends = targets.into_iter().enumerate().map(|(position, target)| {
            let mut index = ids.layout.index_of(position);
            let bits = src.bits[&index[..]];
            index[axis] = target;
            (result.position_of(index), bits)
        });
        Ok(self.reduce.apply(x, sends, rules))
    }

    fn arguments(&self) -> String {
        format!(", axis={}, reduce={}", self.axis, self.reduce)
    }
}

impl Definition for IndexAdd {
    fn name(&self) -> &'static str {
        "index_add"
    }

    fn layout(&self, operands: Operands<'_, Layout>) -> Result<Layout, NoResult> {
        let axis = checked_axis(self.name(), operands, ScatterOp::Add, self.axis)?;
        let (x, ids, src) = (operands[0], operands[1], operands[2]);
        if ids.rank() != 1
            || src.shape != [&x.shape[..axis], &ids.shape, &x.shape[axis + 1..]].concat()
        {
            return misfit(operands);
        }
        Layout::dense(x.dtype, x.shape.clone())
    }

    fn reads_per_element(&self, operands: Operands<'_, Layout>) -> usize {
        operands[1].len().max(1)
    }

    fn evaluate(
        &self,
        operands: Operands<'_, Array>,
        result: &Layout,
        rules: &Conventions,
    ) -> Result<Expected, NoResult> {
        let (x, ids, src) = (operands[0], operands[1], operands[2]);
        let axis = axis_index(self.axis, result.rank())?;
        let targets = positions(ids, result.shape[axis], !result.is_empty(), rules)?;
        let sends = src.bits().iter().enumerate().map(|(position, &bits)| {
            let mut index = src.layout.index_of(position);
            index[axis] = targets[index[axis]];
            (result.position_of(index), bits)
        });
        Ok(ScatterOp::Add.apply(x, sends, rules))
    }

    fn arguments(&self) -> String {
        axis_argument(&[self.axis])
    }
}
