//! Copies, and the reshape that may need one.

mod tiles;

use tiles::Tiles;

use crate::driver::{Kernel, argument, family};
use crate::layout::Layout;
use crate::sweep::Sweep;
use crate::walk::{Axes, pack_length};
use crate::{Array, Error, Order, Result};

family!(COPY = "copy", Sweep<2>);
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
        let out = self.device().unfilled(self.dtype(), self.shape())?;
        out.fill_from(self)?;
        Ok(out)
    }

    /// `source` has this array's type, shape and device, and is this very view or shares no element with it.
    pub(crate) fn fill_from(&self, source: &Array) -> Result<()> {
        let axes = Axes::in_memory_order(self.shape(), [self.strides(), source.strides()]);
        // SAFETY: the axes are the two arrays' own.
        unsafe { self.fill_along(axes, source) }
    }

    /// # Safety
    /// `axes` lead only to elements of this array and of `source`, which has its type and device.
    pub(crate) unsafe fn fill_along(&self, axes: Axes<2>, source: &Array) -> Result<()> {
        let (device, kernel) = (self.device(), Kernel::of_width(self.dtype()));
        let (to, from) = (self.address(), source.address());
        if let Some(tiles) = Tiles::plan(&axes) {
            let arguments = [argument(&tiles), argument(&to), argument(&from)];
            // SAFETY: these are transpose.cu's parameters, and the tiles cover just the axes.
            return unsafe { device.launch(&TRANSPOSE, kernel, tiles.grid(), arguments) };
        }
        let sweep = Sweep::plan(axes, pack_length(self.dtype()));
        let arguments = [argument(&sweep), argument(&to), argument(&from)];
        // SAFETY: these are copy.cu's parameters, and the sweep covers just the axes.
        unsafe { device.launch(&COPY, kernel, sweep.grid(), arguments) }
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
