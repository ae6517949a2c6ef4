//! Batches of images, and windows that slide over them, for kernels/image.cuh.

use super::LayerError;
use crate::divisor::Divisor;
use crate::{Array, Error, Result};

#[derive(Debug, Clone, Copy)]
#[repr(C)]
pub(super) struct Images {
    first: u64,
    pub image_stride: isize,
    pub channel_stride: isize,
    row_stride: isize,
    pub column_stride: isize,
}

impl Images {
    /// `array` has the axes of [`Spatial`].
    pub fn channels_first(array: &Array) -> Self {
        let strides = array.strides();
        let [row, column] = Spatial(array.rank() - 2).widen(&strides[2..], 0);
        Self::new(array, [strides[0], strides[1], row, column])
    }

    /// `array` has images, rows, columns and channels.
    pub fn channels_last(array: &Array) -> Self {
        Self::new(array, [0, 3, 1, 2].map(|axis| array.strides()[axis]))
    }

    fn new(array: &Array, strides: [isize; 4]) -> Self {
        Self {
            first: array.address(),
            image_stride: strides[0],
            channel_stride: strides[1],
            row_stride: strides[2],
            column_stride: strides[3],
        }
    }
}

/// How many axes follow a float array's images and channels: 1 or 2. Kernels always take two, and
/// a signal is an image of one row.
#[derive(Debug, Clone, Copy)]
pub(super) struct Spatial(usize);

impl Spatial {
    pub fn of(input: &Array) -> Result<Self> {
        input.dtype().require_float()?;
        match input.rank() {
            rank @ (3 | 4) => Ok(Self(rank - 2)),
            found => Err(Error::Layer(LayerError::WrongRank {
                operand: "the input",
                expected: "3 or 4",
                found,
            })),
        }
    }

    fn widen<T: Copy>(self, entries: &[T], of_one_row: T) -> [T; 2] {
        match self.0 {
            1 => [of_one_row, entries[0]],
            _ => [entries[0], entries[1]],
        }
    }

    /// The height and width of an array with these axes.
    pub fn lengths(self, array: &Array) -> [usize; 2] {
        self.widen(&array.shape()[2..], 1)
    }

    /// An argument's entries for the rows and the columns.
    pub fn entries(
        self,
        argument: &'static str,
        entries: &[usize],
        of_one_row: usize,
    ) -> Result<[usize; 2]> {
        if entries.len() != self.0 {
            return Err(Error::Layer(LayerError::WrongEntryCount {
                argument,
                axes: self.0,
                given: entries.len(),
            }));
        }
        Ok(self.widen(entries, of_one_row))
    }

    /// The result of a layer on `input`, for a kernel to fill.
    pub fn result(self, input: &Array, channels: usize, lengths: [usize; 2]) -> Result<Array> {
        let shape = [&[input.shape()[0], channels], &lengths[2 - self.0..]].concat();
        input.device().unfilled(input.dtype(), &shape)
    }
}

/// What `along` gives for the rows, 0, and the columns, 1.
pub(super) fn on_both_axes<T>(along: impl Fn(usize) -> Result<T>) -> Result<[T; 2]> {
    Ok([along(0)?, along(1)?])
}

pub(super) fn nonzero(what: &'static str, value: usize) -> Result<usize> {
    match value {
        0 => Err(LayerError::Zero(what).into()),
        _ => Ok(value),
    }
}

/// Kernels keep coordinates in an i64. The products and sums of a few lengths fit a `u128`.
pub(super) fn coordinate(value: u128) -> Result<usize> {
    Ok(isize::try_from(value).map_err(|_| Error::TooLarge)? as usize)
}

/// A window on one axis.
#[derive(Debug, Clone, Copy)]
pub(super) struct Window {
    pub taps: usize,
    pub stride: usize,
    pub dilation: usize,
    /// From the first tap to the last, with both.
    pub span: usize,
}

impl Window {
    pub fn new(taps: usize, stride: usize, dilation: usize) -> Result<Self> {
        let gaps = nonzero("a window's size", taps)? - 1;
        // A step past every coordinate is never taken, whatever its length.
        let longest = isize::MAX as usize;
        Ok(Self {
            taps,
            stride: nonzero("a stride", stride)?.min(longest),
            dilation: nonzero("a dilation", dilation)?.min(longest),
            span: coordinate(gaps as u128 * dilation as u128 + 1)?,
        })
    }

    /// Takes every place that fits, with `padding` on both sides.
    pub fn over(self, length: usize, padding: usize) -> Result<Sliding> {
        let (span, padded) = (self.span, coordinate(length as u128 + 2 * padding as u128)?);
        let slack = padded
            .checked_sub(span)
            .ok_or(LayerError::WindowTooLong { span, padded })?;
        Ok(self.sliding(length, padding, slack / self.stride + 1))
    }

    /// TensorFlow's SAME: an output for each stride of the length. An odd row of padding goes after.
    pub fn over_same(self, length: usize) -> Result<Sliding> {
        let outputs = length.div_ceil(self.stride);
        let padded = coordinate((outputs.saturating_sub(1) * self.stride + self.span) as u128)?;
        Ok(self.sliding(length, padded.saturating_sub(length) / 2, outputs))
    }

    fn sliding(self, length: usize, padding: usize, outputs: usize) -> Sliding {
        Sliding {
            length,
            stride: self.stride,
            padding,
            dilation: self.dilation,
            taps: Divisor::new(self.taps),
            outputs: Divisor::new(outputs),
        }
    }
}

#[derive(Debug, Clone, Copy)]
#[repr(C)]
pub(super) struct Sliding {
    length: usize,
    stride: usize,
    padding: usize,
    dilation: usize,
    taps: Divisor,
    outputs: Divisor,
}

impl Sliding {
    pub fn outputs(self) -> usize {
        self.outputs.value
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn same_padding_puts_the_odd_row_after() {
        let same = |length, taps, stride, dilation| {
            let sliding = Window::new(taps, stride, dilation)?.over_same(length)?;
            Ok((sliding.outputs(), sliding.padding))
        };
        assert_eq!(same(1, 2, 1, 1), Ok((1, 0)));
        assert_eq!(same(5, 3, 2, 1), Ok((3, 1)));
        assert_eq!(same(6, 3, 2, 1), Ok((3, 0)));
        assert_eq!(same(6, 1, 4, 1), Ok((2, 0)));
        assert_eq!(same(2, 3, 1, 4), Ok((2, 4)));
        assert_eq!(same(2, 2, 1, (1 << 63) - 2), Err(Error::TooLarge));
    }

    #[test]
    fn lengths_that_would_wrap_are_refused() {
        let over = |taps, dilation, padding| Window::new(taps, 1, dilation)?.over(3, padding);
        for (taps, dilation, padding) in [(5, 1 << 62, 0), (1, 1, 1 << 63), (2, usize::MAX, 0)] {
            assert_eq!(over(taps, dilation, padding).err(), Some(Error::TooLarge));
        }
    }
}
