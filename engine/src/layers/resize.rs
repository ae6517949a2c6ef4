//! Nearest and bilinear resizing.

use super::image::{Images, Spatial, nonzero, on_both_axes};
use crate::divisor::Divisor;
use crate::driver::{Grid, argument, family};
use crate::{Array, Result};

family!(RESIZE = "resize", Resizing);

/// Where output `i` of `m` comes from, among `n` inputs.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Interpolation {
    /// Input `floor(i * n / m)`.
    Nearest,
    /// A blend of the inputs round `(i + 0.5) * n / m - 0.5`.
    Bilinear,
    /// A blend of those round `i * (n - 1) / (m - 1)`: PyTorch's `align_corners`.
    BilinearAlignedCorners,
}

#[derive(Clone, Copy)]
#[repr(C)]
struct Source {
    whole: i64,
    part: u64,
}

#[derive(Clone, Copy)]
#[repr(C)]
struct Scale {
    start: Source,
    step: Source,
    step_fraction: u64,
    denominator: Divisor,
    outputs: Divisor,
    last: usize,
}

impl Scale {
    /// Neither length is zero, and `outputs` were allocated, so they are far fewer than 2^60.
    fn new(interpolation: Interpolation, inputs: usize, outputs: usize) -> Self {
        let (n, m) = (inputs as i128, outputs as i128);
        let (start, step, denominator) = match interpolation {
            Interpolation::Nearest => (0, n, m),
            Interpolation::Bilinear => (n - m, 2 * n, 2 * m),
            Interpolation::BilinearAlignedCorners => (0, n - 1, (m - 1).max(1)),
        };
        let [start, step] = [start, step].map(|numerator| Source {
            whole: numerator.div_euclid(denominator) as i64,
            part: numerator.rem_euclid(denominator) as u64,
        });
        Self {
            start,
            step,
            step_fraction: ((i128::from(step.part) << 64) / denominator) as u64,
            denominator: Divisor::new(denominator as usize),
            outputs: Divisor::new(outputs),
            last: inputs - 1,
        }
    }
}

#[derive(Clone, Copy)]
#[repr(C)]
struct Resizing {
    images: Images,
    axes: [Scale; 2],
    channels: Divisor,
    count: usize,
}

impl Array {
    /// Resamples the spatial axes of `[N, C, W]` or `[N, C, H, W]` to the lengths `size`.
    pub fn resize(&self, size: &[usize], interpolation: Interpolation) -> Result<Array> {
        let spatial = Spatial::of(self)?;
        let size = spatial.entries("size", size, 1)?;
        let from = on_both_axes(|a| nonzero("a spatial axis's length", spatial.lengths(self)[a]))?;
        let to = on_both_axes(|a| nonzero("a new length", size[a]))?;
        let out = spatial.result(self, self.shape()[1], to)?;
        if out.is_empty() {
            return Ok(out);
        }
        let plan = Resizing {
            images: Images::channels_first(self),
            axes: [0, 1].map(|a| Scale::new(interpolation, from[a], to[a])),
            channels: Divisor::new(self.shape()[1]),
            count: out.len(),
        };
        let blends = u32::from(interpolation != Interpolation::Nearest);
        let (grid, to) = (Grid::covering(out.len()), out.address());
        let arguments = [argument(&plan), argument(&to), argument(&blends)];
        // SAFETY: these are resize.cu's parameters, and every source lies inside its image.
        unsafe { out.device().launch(&RESIZE, out.dtype(), grid, arguments) }?;
        Ok(out)
    }
}
