//! Layers on signs that are packed 32 to a u32, lowest bit first. A set bit is -1.

mod channels;

pub use channels::{BinaryOutput, Scaling};

use super::LayerError;
use super::image::{Images, Sliding, Window, on_both_axes};
use super::tiling::{Sizes, Tiling, runs_deep};
use crate::divisor::Divisor;
use crate::driver::{argument, family};
use crate::{Array, DType, Error, Result};

family!(POPCOUNT = "popcount", Tiling);

/// Counts take 16 bits while a filter's signs and this many more would fit, which is Larq's rule.
const HEADROOM: usize = 512;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum BinaryPadding {
    /// None.
    Valid,
    /// TensorFlow's SAME, with zeros: those taps drop out of the dot product.
    SameZero,
    /// The same, with +1.
    SameOne,
}

/// How filters move over the rows and columns of an input.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct BinaryConvolution {
    /// The signs on the last axis of both operands. The bits after them are ignored.
    pub channels: usize,
    pub stride: [usize; 2],
    pub dilation: [usize; 2],
    pub padding: BinaryPadding,
}

/// `Operands` in kernels/popcount.cu.
#[derive(Clone, Copy)]
#[repr(C)]
struct Operands {
    images: Images,
    filters: Images,
    axes: [Sliding; 2],
    words: Divisor,
    last_mask: u32,
    padding_mask: u32,
}

fn words(signs: usize) -> usize {
    signs.div_ceil(u32::BITS as usize)
}

impl Array {
    /// Convolves `[N, H, W, words]` with filters of shape `[O, KH, KW, words]`.
    pub fn binary_conv(
        &self,
        filters: &Array,
        conv: &BinaryConvolution,
        output: BinaryOutput,
    ) -> Result<Array> {
        require_ranks(self, filters, 4, "4")?;
        filters.require_device(self.device())?;
        let (channels, words) = (conv.channels, words(conv.channels));
        for operand in [self, filters] {
            operand.dtype().require(DType::U32)?;
            if operand.shape()[3] != words {
                let words = operand.shape()[3];
                return Err(LayerError::WrongWordCount { channels, words }.into());
            }
        }
        let pads_with_zeros = conv.padding == BinaryPadding::SameZero;
        if pads_with_zeros && matches!(output, BinaryOutput::Bits { .. }) {
            return Err(LayerError::ThresholdsWithZeroPadding.into());
        }
        let (lengths, taps) = (&self.shape()[1..3], &filters.shape()[1..3]);
        let axes = on_both_axes(|a| {
            let window = Window::new(taps[a], conv.stride[a], conv.dilation[a])?;
            match conv.padding {
                BinaryPadding::Valid => window.over(lengths[a], 0),
                _ => window.over_same(lengths[a]),
            }
        })?;
        let (dtype, last) = output.check(filters.shape()[0], self.device())?;
        let shape = [self.shape()[0], axes[0].outputs(), axes[1].outputs(), last];
        let out = self.device().unfilled(dtype, &shape)?;
        if out.is_empty() {
            return Ok(out);
        }

        let count = count_type((taps[0] * taps[1]).saturating_mul(channels))?;
        let operands = Operands {
            images: Images::channels_last(self),
            filters: Images::channels_last(filters),
            axes,
            words: Divisor::new(words),
            last_mask: u32::MAX >> (channels.wrapping_neg() % u32::BITS as usize),
            padding_mask: if pads_with_zeros { 0 } else { u32::MAX },
        };
        let sizes = Sizes {
            rows: out.len() / last,
            columns: filters.shape()[0],
            depth: taps[0] * taps[1] * words,
        };
        let runs_deep = [operands.images, operands.filters]
            .map(|operand| runs_deep(operand.image_stride, operand.channel_stride));
        let tiling = Tiling::tiles(sizes, runs_deep);
        let (grid, to) = (tiling.grid(1), out.address());
        output.with_finish(|finish| {
            let arguments = [
                argument(&tiling),
                argument(&operands),
                argument(finish),
                argument(&to),
            ];
            // SAFETY: these are popcount.cu's parameters. It reads no tap outside an image, and the
            // per-channel arrays are padded for its loads.
            unsafe { out.device().launch(&POPCOUNT, count, grid, arguments) }
        })?;
        Ok(out)
    }

    /// The dot product of each row of `[M, words]` with each of `filters`, of shape `[O, words]`.
    pub fn binary_matmul(
        &self,
        filters: &Array,
        channels: usize,
        output: BinaryOutput,
    ) -> Result<Array> {
        require_ranks(self, filters, 2, "2")?;
        let pixels = |rows: &Array| rows.expand_dims(1)?.expand_dims(1);
        let conv = BinaryConvolution {
            channels,
            stride: [1; 2],
            dilation: [1; 2],
            padding: BinaryPadding::Valid,
        };
        let out = pixels(self)?.binary_conv(&pixels(filters)?, &conv, output)?;
        out.squeeze(1)?.squeeze(1)
    }
}

fn require_ranks(
    input: &Array,
    filters: &Array,
    rank: usize,
    expected: &'static str,
) -> Result<()> {
    for (operand, found) in [
        ("the input", input.rank()),
        ("the filter bank", filters.rank()),
    ] {
        if found != rank {
            return Err(Error::Layer(LayerError::WrongRank {
                operand,
                expected,
                found,
            }));
        }
    }
    Ok(())
}

/// The narrowest accumulator for the mismatches of a filter with so many signs.
fn count_type(signs: usize) -> Result<DType> {
    if u16::try_from(signs.saturating_add(HEADROOM)).is_ok() {
        Ok(DType::U16)
    } else if u32::try_from(signs).is_ok() {
        Ok(DType::U32)
    } else {
        Err(LayerError::TooDeep.into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_widen_before_they_can_overflow() {
        assert_eq!(count_type(65_023), Ok(DType::U16));
        assert_eq!(count_type(65_024), Ok(DType::U32));
        assert_eq!(count_type((1 << 32) - 1), Ok(DType::U32));
        assert_eq!(count_type(1 << 32), Err(LayerError::TooDeep.into()));
    }
}
