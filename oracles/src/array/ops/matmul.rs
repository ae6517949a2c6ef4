//! Matrix products.

use ndarray::{ArrayViewD, Axis};

use super::sum::Sum;
use super::{Definition, Operands, require_dtype};
use crate::DType;
use crate::array::{Array, Conventions, Expected, Layout, NoResult, broadcast_shapes, invalid};

/// `matmul(a, b)` over the last two axes, by the rules of `sum`. The other axes broadcast, and an
/// operand with one axis is a row on the left and a column on the right.
///
/// ```
/// # use stridefuzz_oracles::{DType, array::{*, ops::*}};
/// let x = Layout::dense(DType::F32, vec![2, 3]).unwrap();
/// let y = Layout::dense(DType::F32, vec![3, 4]).unwrap();
/// let op = Op::from(Matmul);
/// assert_eq!(op.layout(&[&x, &y]).unwrap().shape, [2, 4]);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Matmul;

/// The axes before the last two.
fn batch(shape: &[usize]) -> &[usize] {
    &shape[..shape.len().saturating_sub(2)]
}

/// What `dot` makes of the row of `a` and the column of `b` behind each element of their product,
/// in row-major order. The shapes must agree, and the product must have elements.
pub(in crate::array) fn map_dots<T: Copy, U>(
    mut a: ArrayViewD<'_, T>,
    mut b: ArrayViewD<'_, T>,
    mut dot: impl FnMut(&[T], &[T]) -> U,
) -> Vec<U> {
    if a.ndim() == 1 {
        a.insert_axis_inplace(Axis(0));
    }
    if b.ndim() == 1 {
        b.insert_axis_inplace(Axis(0));
    } else {
        b.swap_axes(b.ndim() - 2, b.ndim() - 1);
    }
    let batches =
        broadcast_shapes(batch(a.shape()), batch(b.shape())).expect("the layout was checked");
    let stacked = |x: &ArrayViewD<'_, T>| {
        let matrix = &x.shape()[x.ndim() - 2..];
        let stack = x
            .broadcast([&batches[..], matrix].concat())
            .expect("the layout was checked");
        (stack.iter().copied().collect::<Vec<_>>(), matrix[0])
    };
    let ((rows, m), (columns, n), k) = (stacked(&a), stacked(&b), a.shape()[a.ndim() - 1]);
    let element = |position: usize| {
        let (row, column) = (position / n, position / (m * n) * n + position % n);
        dot(&rows[row * k..][..k], &columns[column * k..][..k])
    };
    (0..batches.iter().product::<usize>() * m * n)
        .map(element)
        .collect()
}

impl Definition for Matmul {
    fn name(&self) -> &'static str {
        "matmul"
    }

    fn layout(&self, operands: Operands<'_, Layout>) -> Result<Layout, NoResult> {
        let dtype = super::elementwise::common_dtype(self.name(), operands[0], operands[1])?;
        require_dtype(self.name(), dtype, dtype != DType::Bool)?;
        let (a, b) = (&operands[0].shape[..], &operands[1].shape[..]);
        let (inner, columns) = match b {
            [.., k, n] => (Some(k), Some(n)),
            _ => (b.first(), None),
        };
        if inner.is_none() || inner != a.last() {
            return invalid(format!("the shapes {a:?} and {b:?} have no matrix product"));
        }
        let mut shape = broadcast_shapes(batch(a), batch(b))?;
        shape.extend(a.iter().rev().nth(1).into_iter().chain(columns));
        Layout::dense(dtype, shape)
    }

    fn reads_per_element(&self, operands: Operands<'_, Layout>) -> usize {
        operands[0].shape[operands[0].rank() - 1].saturating_mul(2)
    }

    fn evaluate(
        &self,
        x: Operands<'_, Array>,
        result: &Layout,
        rules: &Conventions,
    ) -> Result<Expected, NoResult> {
        if result.is_empty() {
            return Ok(Expected::Exact(Vec::new()));
        }
        let dtype = result.dtype;
        let [a, b] = [0, 1].map(|i| x[i].view().mapv(|bits| dtype.decode(bits)));
        Ok(Expected::Judged(map_dots(
            a.view(),
            b.view(),
            |row, column| {
                Sum::dot(
                    dtype,
                    row.iter().copied().zip(column.iter().copied()),
                    rules,
                )
            },
        )))
    }
}
