//! Reshape and copy: the operations that count elements in an order.

use strum::{Display, EnumString, VariantArray};

use super::{Definition, Operands};
use crate::array::layout::check_size;
use crate::array::{Array, Conventions, Expected, Layout, NoResult, Order, invalid, row_major};
use crate::syntax::{Arguments, Expr, SyntaxError};

/// `reshape(x, shape, order, copy)`. One length may be -1, and is then inferred.
///
/// ```
/// # use stridefuzz_oracles::{DType, array::{*, ops::*}};
/// let x = Layout::dense(DType::F32, vec![2, 3]).unwrap();
/// let op = Op::from(Reshape { shape: vec![3, -1], order: Order::C, copy: CopyMode::IfNeeded });
/// assert_eq!(op.layout(&[&x]).unwrap().shape, [3, 2]);
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Reshape {
    /// The result's lengths.
    pub shape: Vec<i64>,
    /// The order in which elements are read and placed.
    pub order: Order,
    /// Whether the result may, or must, be a new array.
    pub copy: CopyMode,
}

/// Whether a [`Reshape`] copies.
///
/// ```
/// # use stridefuzz_oracles::{DType, array::{*, ops::*}};
/// assert_eq!("if_needed".parse(), Ok(CopyMode::IfNeeded));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, EnumString, VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum CopyMode {
    /// A view where one exists, and otherwise a copy.
    IfNeeded,
    /// The request is invalid when no view exists.
    Never,
    /// The result has a buffer of its own.
    Always,
}

/// `copy(x, order)`: the same elements in a new buffer, dense in that order.
///
/// ```
/// # use stridefuzz_oracles::{DType, array::{*, ops::*}};
/// let x = Layout::dense(DType::F32, vec![2, 3]).unwrap();
/// let op = Op::from(Copy { order: Order::F });
/// assert_eq!(op.layout(&[&x]).unwrap().strides, [1, 2]);
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Copy {
    /// The order in which the result is dense.
    pub order: Order,
}

impl Reshape {
    pub(super) fn read(arguments: &mut Arguments<'_>) -> Result<Self, SyntaxError> {
        Ok(Self {
            shape: arguments.required("shape")?.ints()?,
            order: arguments.or("order", Order::C, Expr::word)?,
            copy: arguments.or("copy", CopyMode::IfNeeded, Expr::word)?,
        })
    }

    /// The result's shape, for an operand of `count` elements.
    ///
    /// ```
    /// # use stridefuzz_oracles::{DType, array::{*, ops::*}};
    /// let reshape = Reshape { shape: vec![3, -1], order: Order::C, copy: CopyMode::IfNeeded };
    /// assert_eq!(reshape.resolve(6), Ok(vec![3, 2]));
    /// assert!(reshape.resolve(7).is_err());
    /// ```
    pub fn resolve(&self, count: usize) -> Result<Vec<usize>, NoResult> {
        let mut unknown = (0..self.shape.len()).filter(|&axis| self.shape[axis] < 0);
        let inferred = unknown.next();
        if unknown.next().is_some() {
            return invalid("only one length can be inferred");
        }
        if self.shape.iter().any(|&length| length < -1) {
            return Err(NoResult::Undefined(
                "libraries differ on a length below -1".into(),
            ));
        }
        let mut shape: Vec<_> = self
            .shape
            .iter()
            .map(|length| length.unsigned_abs() as usize)
            .collect();
        check_size(&shape)?;
        let known: usize = shape.iter().product();
        match inferred {
            Some(axis) if known > 0 && count.is_multiple_of(known) => shape[axis] = count / known,
            None if known == count => {}
            _ => {
                return invalid(format!(
                    "{count} elements do not make the shape {:?}",
                    self.shape
                ));
            }
        }
        Ok(shape)
    }

    /// The view of `x` with the given shape, if there is one.
    fn view(&self, x: &Layout, shape: &[usize]) -> Option<Layout> {
        if x.counts_by_column(self.order) {
            let reversed: Vec<_> = shape.iter().rev().copied().collect();
            row_major_view(&x.clone().transposed(), &reversed).map(Layout::transposed)
        } else {
            row_major_view(x, shape)
        }
    }
}

/// Walking the elements in order, the address jumps wherever an axis of `x` does not carry on
/// from the one after it. A view exists when an axis of the new shape starts at every such jump.
fn row_major_view(x: &Layout, shape: &[usize]) -> Option<Layout> {
    let mut view = Layout::dense(x.dtype, shape.to_vec()).ok()?;
    view.offset = x.offset;
    if x.is_empty() {
        return Some(view);
    }
    let address = |position: i64| -> i64 {
        x.index_of(position as usize)
            .iter()
            .zip(&x.strides)
            .map(|(&i, stride)| i as i64 * stride)
            .sum()
    };
    let (mut position, mut carried_on) = (1, None);
    for (length, stride) in x.long_axes().rev() {
        if carried_on.is_some_and(|next| next != i128::from(stride))
            && !view.strides.contains(&position)
        {
            return None;
        }
        position *= length as i64;
        carried_on = Some(i128::from(stride) * length as i128);
    }
    view.strides
        .iter_mut()
        .for_each(|stride| *stride = address(*stride));
    Some(view)
}

fn dense_in(order: Order, x: &Layout, mut shape: Vec<usize>) -> Result<Layout, NoResult> {
    if !x.counts_by_column(order) {
        return Layout::dense(x.dtype, shape);
    }
    shape.reverse();
    Layout::dense(x.dtype, shape).map(Layout::transposed)
}

fn order_argument(order: Order) -> String {
    if order == Order::C {
        String::new()
    } else {
        format!(", order={order}")
    }
}

impl Definition for Reshape {
    fn name(&self) -> &'static str {
        "reshape"
    }

    fn layout(&self, operands: Operands<'_, Layout>) -> Result<Layout, NoResult> {
        let x = operands[0];
        let shape = self.resolve(x.len())?;
        match (self.view(x, &shape), self.copy) {
            (Some(view), CopyMode::IfNeeded | CopyMode::Never) => Ok(view),
            (None, CopyMode::Never) => invalid(format!("no view has the shape {shape:?}")),
            _ => dense_in(self.order, x, shape),
        }
    }

    fn is_view(&self, operands: Operands<'_, Layout>) -> bool {
        let x = operands[0];
        self.copy != CopyMode::Always
            && self
                .resolve(x.len())
                .is_ok_and(|shape| self.view(x, &shape).is_some())
    }

    fn evaluate(
        &self,
        x: Operands<'_, Array>,
        result: &Layout,
        _: &Conventions,
    ) -> Result<Expected, NoResult> {
        let by_column = x[0].layout.counts_by_column(self.order);
        let order = if by_column {
            ndarray::Order::ColumnMajor
        } else {
            ndarray::Order::RowMajor
        };
        let view = x[0].view();
        let reshaped = view
            .to_shape((&result.shape[..], order))
            .expect("the element count was checked");
        Ok(Expected::Exact(row_major(reshaped.view())))
    }

    fn arguments(&self) -> String {
        let copy = if self.copy == CopyMode::IfNeeded {
            String::new()
        } else {
            format!(", copy={}", self.copy)
        };
        format!(", {:?}{}{copy}", self.shape, order_argument(self.order))
    }
}

impl Copy {
    pub(super) fn read(arguments: &mut Arguments<'_>) -> Result<Self, SyntaxError> {
        Ok(Self {
            order: arguments.or("order", Order::C, Expr::word)?,
        })
    }
}

impl Definition for Copy {
    fn name(&self) -> &'static str {
        "copy"
    }

    fn layout(&self, operands: Operands<'_, Layout>) -> Result<Layout, NoResult> {
        dense_in(self.order, operands[0], operands[0].shape.clone())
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
        order_argument(self.order)
    }
}
