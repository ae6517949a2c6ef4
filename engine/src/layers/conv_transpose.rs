//! Transposed convolution.

use super::conv::Filtering;
use super::image::{Images, Window, coordinate, nonzero, on_both_axes};
use super::{Convolution, LayerError};
use crate::divisor::Divisor;
use crate::driver::{Grid, argument, family};
use crate::{Array, Error, Result};

family!(CONV_TRANSPOSE = "conv_transpose", Transposed);

/// The output channels of one thread, as in kernels/conv_transpose.cu.
const CHANNELS: usize = 4;

#[derive(Clone, Copy)]
#[repr(C)]
struct Spread {
    last_input: usize,
    last_tap: usize,
    padding: usize,
    stride: Divisor,
    dilation: Divisor,
    outputs: Divisor,
    tap_step: usize,
    input_step: usize,
}

impl Spread {
    fn new(window: Window, length: usize, padding: usize, output_padding: usize) -> Result<Self> {
        let Window {
            taps,
            stride,
            dilation,
            span,
        } = window;
        if output_padding >= stride.max(dilation) {
            return Err(LayerError::OutputPaddingTooLong(output_padding).into());
        }
        let last_input = nonzero("a spatial axis's length", length)? - 1;
        let last_start = last_input as u128 * stride as u128;
        let length = coordinate(last_start + span as u128 + output_padding as u128)?;
        let outputs = length.saturating_sub(padding).saturating_sub(padding);
        if outputs == 0 {
            return Err(LayerError::NothingLeft { padding, length }.into());
        }
        let common = greatest_common_divisor(stride, dilation);
        Ok(Self {
            last_input,
            last_tap: taps - 1,
            padding,
            stride: Divisor::new(stride),
            dilation: Divisor::new(dilation),
            outputs: Divisor::new(outputs),
            // A longer step leaves the filter just the same, and could overflow.
            tap_step: (stride / common).min(taps),
            input_step: dilation / common,
        })
    }
}

fn greatest_common_divisor(a: usize, b: usize) -> usize {
    match b {
        0 => a,
        _ => greatest_common_divisor(b, a % b),
    }
}

#[derive(Clone, Copy)]
#[repr(C)]
struct Transposed {
    images: Images,
    filters: Images,
    axes: [Spread; 2],
    groups: Divisor,
    parts: Divisor,
    group_inputs: usize,
    group_outputs: usize,
    threads: usize,
}

impl Array {
    /// PyTorch's `conv_transpose1d` of `[N, C, W]` or `conv_transpose2d` of `[N, C, H, W]`, by
    /// filters of shape `[C, O / groups, ...]`. `output_padding` lengthens the end of each axis.
    pub fn conv_transpose(
        &self,
        filters: &Array,
        conv: &Convolution,
        output_padding: &[usize],
    ) -> Result<Array> {
        let Filtering {
            spatial,
            windows,
            padding,
        } = conv.check(self, filters, || filters.shape()[0] == self.shape()[1])?;
        let lengths = spatial.lengths(self);
        let extra = spatial.entries("output_padding", output_padding, 0)?;
        let axes = on_both_axes(|a| Spread::new(windows[a], lengths[a], padding[a], extra[a]))?;
        let group_outputs = filters.shape()[1];
        let channels = group_outputs.checked_mul(conv.groups);
        let lengths = axes.map(|axis| axis.outputs.value);
        let out = spatial.result(self, channels.ok_or(Error::TooLarge)?, lengths)?;
        if out.is_empty() {
            return Ok(out);
        }

        let parts = group_outputs.div_ceil(CHANNELS);
        let plan = Transposed {
            images: Images::channels_first(self),
            filters: Images::channels_first(filters),
            axes,
            groups: Divisor::new(conv.groups),
            parts: Divisor::new(parts),
            group_inputs: self.shape()[1] / conv.groups,
            group_outputs,
            threads: out.len() / group_outputs * parts,
        };
        let (grid, to) = (Grid::covering(plan.threads), out.address());
        let arguments = [argument(&plan), argument(&to)];
        // SAFETY: these are conv_transpose.cu's parameters, and the plan covers just these arrays.
        unsafe {
            out.device()
                .launch(&CONV_TRANSPOSE, out.dtype(), grid, arguments)
        }?;
        Ok(out)
    }
}
