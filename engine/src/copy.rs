//! Copies, and the reshape that may need one.

use crate::driver::{Grid, Kernel, argument, family};
use crate::layout::Layout;
use crate::walk::{Axes, Axis, Walk, pack_length};
use crate::{Array, Error, Order, Result};

family!(COPY = "copy", crate::walk::Packs<2>);
family!(TRANSPOSE = "transpose", Tiles);

/// Whether a reshape may copy.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Copying {
    /// A view whenever one exists.
    IfNeeded,
    /// A view, or [`Error::NeedsCopy`].
    Never,
    Always,
}

impl Array {
    /// The same elements in new storage, with no gaps.
    pub fn copy(&self, order: Order) -> Result<Array> {
        if self.layout().counts_as_fortran(order) {
            return Ok(self.transpose().copy(Order::C)?.transpose());
        }
        let (device, dtype) = (self.device(), self.dtype());
        let out = device.unfilled(dtype, self.shape())?;
        let axes = Axes::merged(self.shape(), [out.strides(), self.strides()]);
        let (to, from) = (out.address(), self.address());
        if let Some(tiles) = Tiles::plan(&axes) {
            let grid = Grid {
                blocks: tiles.walk.count,
                layers: 1,
                block: TILE_THREADS,
            };
            let arguments = [argument(&tiles), argument(&to), argument(&from)];
            // SAFETY: these are transpose.cu's parameters, and the tiles cover just the two arrays.
            unsafe { device.launch(&TRANSPOSE, Kernel::of_width(dtype), grid, arguments) }?;
        } else {
            let packs = axes.packs(pack_length(dtype));
            let arguments = [argument(&packs), argument(&to), argument(&from)];
            // SAFETY: these are copy.cu's parameters, and the packs cover just the two arrays.
            unsafe {
                device.launch(
                    &COPY,
                    Kernel::of_width(dtype),
                    Grid::covering(packs.walk.count),
                    arguments,
                )
            }?;
        }
        Ok(out)
    }

    /// Reads the elements in `order` and lays them out in the same order under `shape`, in which
    /// one length may be -1.
    pub fn reshape(&self, shape: &[isize], order: Order, copying: Copying) -> Result<Array> {
        let mut shape = self.layout().infer_shape(shape)?;
        if self.layout().counts_as_fortran(order) {
            shape.reverse();
            return Ok(self.transpose().reshape_rows(&shape, copying)?.transpose());
        }
        self.reshape_rows(&shape, copying)
    }

    fn reshape_rows(&self, shape: &[usize], copying: Copying) -> Result<Array> {
        match (copying, self.layout().reshape(shape)) {
            (Copying::IfNeeded | Copying::Never, Some(layout)) => Ok(self.view(layout)),
            (Copying::Never, None) => Err(Error::NeedsCopy),
            _ => Ok(self.copy(Order::C)?.view(Layout::dense(shape)?)),
        }
    }
}

/// The side of a tile and the threads that move it, as in kernels/transpose.cu.
const TILE: usize = 32;
const TILE_THREADS: u32 = 128;

#[derive(Clone, Copy)]
#[repr(C)]
struct Tiles {
    walk: Walk<3>,
    rows: usize,
    columns: usize,
    out_row_stride: isize,
    x_column_stride: isize,
}

impl Tiles {
    /// Tiles pay when the source is dense along another axis than the result, and both axes
    /// fill at least half a tile.
    fn plan(axes: &Axes<2>) -> Option<Self> {
        let is_long = |axis: &Axis<2>| axis.length >= TILE / 2;
        let columns = axes.innermost();
        if !is_long(&columns) || columns.strides[1].abs() <= 1 {
            return None;
        }
        let row_axis = axes
            .0
            .iter()
            .position(|axis| axis.strides[1] == 1 && is_long(axis))?;
        let rows = axes.0[row_axis];
        let tiled = axes.0.iter().enumerate().map(
            |(
                a,
                &Axis {
                    length,
                    strides: [out, x],
                },
            )| {
                let axis = Axis {
                    length,
                    strides: [out, x, isize::from(a == row_axis)],
                };
                if a == 0 || a == row_axis {
                    axis.grouped(TILE)
                } else {
                    axis
                }
            },
        );
        Some(Self {
            walk: Axes(tiled.collect()).walk(),
            rows: rows.length,
            columns: columns.length,
            out_row_stride: rows.strides[0],
            x_column_stride: columns.strides[1],
        })
    }
}
