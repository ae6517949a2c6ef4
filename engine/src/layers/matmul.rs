//! NumPy's `matmul`.

use super::LayerError;
use super::product::{Forms, Products};
use super::tiling::{Sizes, runs_deep};
use crate::driver::{Kernel, family};
use crate::layout::common_shape;
use crate::walk::Axes;
use crate::{Array, Result};

family!(TILES = "matmul_tiles", crate::layers::product::Product);
family!(DOTS = "matmul_dots", crate::layers::product::Product);

/// `Matrix` in kernels/matrices.cuh.
#[derive(Clone, Copy)]
#[repr(C)]
struct Matrix {
    first: u64,
    line_stride: isize,
    depth_stride: isize,
}

/// An operand as a batch of matrices, whose lines are the left's rows or the right's columns.
struct Operand<'a> {
    array: &'a Array,
    batch_shape: &'a [usize],
    /// A vector has none.
    lines: Option<usize>,
    depth: usize,
    matrix: Matrix,
}

impl<'a> Operand<'a> {
    /// `depth_from_end` is 1 on the left and 2 on the right.
    fn new(array: &'a Array, depth_from_end: usize) -> Option<Self> {
        let (shape, strides) = (array.shape(), array.strides());
        let (line_axis, depth_axis) = match array.rank() {
            0 => return None,
            1 => (None, 0),
            rank => (Some(rank + depth_from_end - 3), rank - depth_from_end),
        };
        Some(Self {
            array,
            batch_shape: &shape[..shape.len().saturating_sub(2)],
            lines: line_axis.map(|a| shape[a]),
            depth: shape[depth_axis],
            matrix: Matrix {
                first: array.address(),
                line_stride: line_axis.map_or(0, |a| strides[a]),
                depth_stride: strides[depth_axis],
            },
        })
    }

    /// Its strides on the result's batch axes, if it broadcasts to them.
    fn batch_strides(&self, batch: &[usize]) -> Option<Vec<isize>> {
        let mut strides = vec![0; batch.len() - self.batch_shape.len()];
        let own = self.batch_shape.iter().zip(self.array.strides());
        for ((&length, &stride), &to) in own.zip(&batch[strides.len()..]) {
            strides.push(match length {
                1 => 0,
                _ if length == to => stride,
                _ => return None,
            });
        }
        Some(strides)
    }
}

impl Array {
    /// The matrix product over the last two axes; the others broadcast. An operand with one axis
    /// is a row on the left and a column on the right, and adds no axis to the result.
    ///
    /// Integers wrap. Half types are summed in f32, and rounded once.
    pub fn matmul(&self, right: &Array) -> Result<Array> {
        let dtype = self.dtype();
        dtype.require_number()?;
        right.require_like(self)?;
        let no_product = || LayerError::NoProduct {
            left: self.shape().into(),
            right: right.shape().into(),
        };
        let operands = Operand::new(self, 1).zip(Operand::new(right, 2));
        let (a, b) = operands
            .filter(|(a, b)| a.depth == b.depth)
            .ok_or_else(no_product)?;
        let batch = common_shape([a.batch_shape, b.batch_shape].into_iter());
        let strides = a.batch_strides(&batch).zip(b.batch_strides(&batch));
        let (a_strides, b_strides) = strides.ok_or_else(no_product)?;

        let shape: Vec<_> = batch
            .iter()
            .copied()
            .chain(a.lines)
            .chain(b.lines)
            .collect();
        let out = self.device().unfilled(dtype, &shape)?;
        if out.is_empty() {
            return Ok(out);
        }
        let matrices = [a.matrix, b.matrix];
        let products = Products {
            sizes: Sizes {
                rows: a.lines.unwrap_or(1),
                columns: b.lines.unwrap_or(1),
                depth: a.depth,
            },
            batches: Axes::merged(&batch, [&a_strides, &b_strides]),
            runs_deep: matrices.map(|matrix| runs_deep(matrix.line_stride, matrix.depth_stride)),
        };
        let kernel = if dtype.is_float() {
            dtype.into()
        } else {
            Kernel::of_width(dtype)
        };
        let forms = Forms {
            tiles: &TILES,
            dots: &DOTS,
        };
        // SAFETY: the pair is a `Matrices`, and the sizes and strides are the operands' own.
        unsafe { products.launch(forms, kernel, &matrices, &out) }?;
        Ok(out)
    }
}
