//! Max and average pooling.

use super::LayerError;
use super::image::{Images, Sliding, Spatial, Window, nonzero, on_both_axes};
use crate::divisor::Divisor;
use crate::driver::{Grid, argument, family};
use crate::{Array, Result};

family!(POOL = "pool", Windows);

/// The windows of a pooling layer. Each list has an entry for each spatial axis.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Pooling<'a> {
    pub size: &'a [usize],
    pub stride: &'a [usize],
    /// On both sides, and at most half the size.
    pub padding: &'a [usize],
}

/// Kernels receive it by number, so kernels/pool.cu has the same order.
#[derive(Clone, Copy)]
#[repr(u32)]
enum Pool {
    Max,
    Average,
}

#[derive(Clone, Copy)]
#[repr(C)]
struct Windows {
    images: Images,
    axes: [Sliding; 2],
    channels: Divisor,
    count: usize,
}

impl Array {
    /// The greatest element of each window of `[N, C, W]` or `[N, C, H, W]`. NaN propagates.
    pub fn max_pool(&self, pooling: &Pooling) -> Result<Array> {
        self.pool(Pool::Max, pooling)
    }

    /// The mean of each window of `[N, C, W]` or `[N, C, H, W]`. Padding counts, as zeros.
    pub fn avg_pool(&self, pooling: &Pooling) -> Result<Array> {
        self.pool(Pool::Average, pooling)
    }

    fn pool(&self, op: Pool, pooling: &Pooling) -> Result<Array> {
        let spatial = Spatial::of(self)?;
        let sizes = spatial.entries("size", pooling.size, 1)?;
        let strides = spatial.entries("stride", pooling.stride, 1)?;
        let paddings = spatial.entries("padding", pooling.padding, 0)?;
        // These checks leave no window without an element.
        let axes = on_both_axes(|a| {
            let (size, padding) = (sizes[a], paddings[a]);
            if padding > size / 2 {
                return Err(LayerError::PaddingTooLong { padding, size }.into());
            }
            let length = nonzero("a spatial axis's length", spatial.lengths(self)[a])?;
            Window::new(size, strides[a], 1)?.over(length, padding)
        })?;
        let out = spatial.result(self, self.shape()[1], axes.map(Sliding::outputs))?;
        let windows = Windows {
            images: Images::channels_first(self),
            axes,
            channels: Divisor::new(self.shape()[1]),
            count: out.len(),
        };
        let (grid, to) = (Grid::covering(out.len()), out.address());
        let arguments = [argument(&windows), argument(&to), argument(&op)];
        // SAFETY: these are pool.cu's parameters, and it cuts each window to its image.
        unsafe { out.device().launch(&POOL, out.dtype(), grid, arguments) }?;
        Ok(out)
    }
}
