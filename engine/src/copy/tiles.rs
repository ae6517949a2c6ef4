//! Cuts a permuted copy into the tiles of kernels/transpose.cu.

use crate::driver::Grid;
use crate::walk::{Axes, Axis, Walk};

/// A tile has 2^12 elements, and sides of at least 2^2, as in the kernel.
const TILE_SHIFT: u32 = 12;
const THINNEST_SHIFT: u32 = 2;
const THREADS: u32 = 256;
const BANKS: u32 = 32;

/// A smaller plane lies within one block of a plain copy, whose cache turns it round as well.
const SMALLEST_PLANE: usize = 1024;

#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Tiles {
    walk: Walk<3>,
    rows: usize,
    columns: usize,
    out_row_stride: isize,
    x_column_stride: isize,
    row_shift: u32,
    pitch: u32,
}

impl Tiles {
    /// Tiles pay when the source is dense along another axis than the result.
    pub fn plan(axes: &Axes<2>) -> Option<Self> {
        let columns = axes.innermost();
        if columns.strides[0] != 1 || columns.strides[1].abs() <= 1 {
            return None;
        }
        let row_axis = (axes.0.iter()).position(|axis| {
            axis.strides[1] == 1 && axis.length * columns.length >= SMALLEST_PLANE
        })?;
        let rows = axes.0[row_axis];

        // Square, unless an axis is too short to fill its side.
        let side = |length: usize| {
            let shift = length.next_power_of_two().trailing_zeros();
            shift.clamp(THINNEST_SHIFT, TILE_SHIFT / 2)
        };
        let row_shift = match rows.length < columns.length {
            true => side(rows.length),
            false => TILE_SHIFT - side(columns.length),
        };
        let width = 1 << (TILE_SHIFT - row_shift);

        let tiled = axes.0.iter().enumerate().map(|(a, axis)| {
            let axis = Axis {
                length: axis.length,
                strides: [axis.strides[0], axis.strides[1], isize::from(a == row_axis)],
            };
            match a {
                0 => axis.grouped(width as usize),
                _ if a == row_axis => axis.grouped(1 << row_shift),
                _ => axis,
            }
        });
        Some(Self {
            walk: Axes(tiled.collect()).walk(),
            rows: rows.length,
            columns: columns.length,
            out_row_stride: rows.strides[0],
            x_column_stride: columns.strides[1],
            row_shift,
            pitch: width + (BANKS >> row_shift).max(1),
        })
    }

    pub fn grid(&self) -> Grid {
        Grid {
            blocks: self.walk.count,
            layers: 1,
            block: THREADS,
        }
    }
}
