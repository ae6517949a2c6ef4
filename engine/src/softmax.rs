//! Softmax along one axis.

use crate::driver::{Grid, argument, family};
use crate::layout::resolve_axis;
use crate::walk::{Axes, Axis, Walk};
use crate::{Array, Error, Result};

family!(SOFTMAX = "softmax", Lanes);

/// `Lanes` in kernels/softmax.cu.
#[derive(Clone, Copy)]
#[repr(C)]
struct Lanes {
    starts: Walk<2>,
    length: usize,
    steps: [isize; 2],
}

const WARP: usize = 32;

impl Array {
    /// `exp(x)` over its sum along `axis`, computed so that it cannot overflow. Half types are
    /// worked on in f32.
    pub fn softmax(&self, axis: isize) -> Result<Array> {
        let axis = resolve_axis(axis, self.rank())?;
        self.dtype().require_float()?;
        let out = self.device().unfilled(self.dtype(), self.shape())?;
        if out.is_empty() {
            return Ok(out);
        }
        let along = |a: usize| Axis {
            length: self.shape()[a],
            strides: [out.strides()[a], self.strides()[a]],
        };
        let starts = Axes::merge((0..self.rank()).rev().filter(|&a| a != axis).map(along)).walk();
        let lanes = Lanes {
            starts,
            length: along(axis).length,
            steps: along(axis).strides,
        };
        let grid = Grid::covering(starts.count.checked_mul(WARP).ok_or(Error::TooLarge)?);
        let (to, from) = (out.address(), self.address());
        // SAFETY: these are softmax.cu's parameters, the lanes cover just these two arrays, and the
        // blocks are whole warps.
        unsafe {
            self.device().launch(
                &SOFTMAX,
                self.dtype(),
                grid,
                [argument(&lanes), argument(&to), argument(&from)],
            )
        }?;
        Ok(out)
    }
}
