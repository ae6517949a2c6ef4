//! The triangles of the matrices on the last two axes. Diagonal `k` is where column - row = k.

use crate::driver::{Kernel, argument, family};
use crate::layout::{PerAxis, resolve_axis};
use crate::sweep::Sweep;
use crate::walk::{Axes, pack_length};
use crate::{Array, Result};

family!(TRIANGLE = "triangle", Sweep<3>);

impl Array {
    /// Zeros below diagonal `k`.
    pub fn triu(&self, k: isize) -> Result<Array> {
        self.triangle(1, k)
    }

    /// Zeros above diagonal `k`.
    pub fn tril(&self, k: isize) -> Result<Array> {
        self.triangle(-1, k.saturating_neg())
    }

    /// Keeps the elements where `sign * (column - row)` is at least `first_kept`.
    fn triangle(&self, sign: isize, first_kept: isize) -> Result<Array> {
        let batch_rank = resolve_axis(-2, self.rank())?;
        let out = self.device().unfilled(self.dtype(), self.shape())?;
        let diagonals: PerAxis<_> = std::iter::repeat_n(0, batch_rank)
            .chain([-sign, sign])
            .collect();
        let axes = Axes::merged(self.shape(), [out.strides(), self.strides(), &diagonals]);
        let sweep = Sweep::plan(axes, pack_length(self.dtype()));
        let (kernel, to, from) = (
            Kernel::of_width(self.dtype()),
            out.address(),
            self.address(),
        );
        let arguments = [
            argument(&sweep),
            argument(&to),
            argument(&from),
            argument(&first_kept),
        ];
        // SAFETY: these are triangle.cu's parameters, and the sweep covers just these two arrays.
        unsafe {
            self.device()
                .launch(&TRIANGLE, kernel, sweep.grid(), arguments)
        }?;
        Ok(out)
    }
}
