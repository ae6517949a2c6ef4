//! Where an array's elements lie in its storage. Nothing here touches a device.

mod overlap;
mod reshape;
mod slice;
#[cfg(test)]
mod tests;

use arrayvec::ArrayVec;

pub use slice::Slice;

use crate::{Error, Result};

pub const MAX_RANK: usize = 8;

pub(crate) type PerAxis<T> = ArrayVec<T, MAX_RANK>;

/// The order in which elements are counted.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Order {
    /// The last axis changes fastest.
    C,
    /// The first axis changes fastest.
    F,
    /// `F` for an array that is dense in that order only, else `C`.
    A,
}

/// The product of the lengths other than zero fits an `isize`, and every element lies inside the
/// storage. An empty layout has no elements to bound its strides and offset, so those are zero.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Layout {
    shape: PerAxis<usize>,
    strides: PerAxis<isize>,
    offset: isize,
}

impl Layout {
    /// Checks the limits on `(length, stride)` pairs.
    pub fn new(axes: impl IntoIterator<Item = (usize, isize)>, offset: isize) -> Result<Self> {
        let mut layout = Self {
            shape: PerAxis::new(),
            strides: PerAxis::new(),
            offset,
        };
        let mut axes = axes.into_iter();
        for (length, stride) in axes.by_ref().take(MAX_RANK) {
            layout.shape.push(length);
            layout.strides.push(stride);
        }
        check_rank(layout.rank() + axes.count())?;
        if element_count(&layout.shape)? == 0 {
            layout.strides.fill(0);
            layout.offset = 0;
        }
        Ok(layout)
    }

    /// Row-major, with no gaps.
    pub fn dense(shape: &[usize]) -> Result<Self> {
        let mut layout = Self::new(shape.iter().map(|&length| (length, 0)), 0)?;
        let mut stride = isize::from(!layout.is_empty());
        for axis in (0..shape.len()).rev() {
            layout.strides[axis] = stride;
            stride *= shape[axis] as isize;
        }
        Ok(layout)
    }

    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    pub fn strides(&self) -> &[isize] {
        &self.strides
    }

    pub fn offset(&self) -> usize {
        self.offset as usize
    }

    pub fn rank(&self) -> usize {
        self.shape.len()
    }

    pub fn len(&self) -> usize {
        self.shape.iter().product()
    }

    pub fn is_empty(&self) -> bool {
        self.shape.contains(&0)
    }

    pub fn axes(&self) -> impl DoubleEndedIterator<Item = (usize, isize)> + Clone {
        std::iter::zip(self.shape.iter().copied(), self.strides.iter().copied())
    }

    /// Whether the elements are row-major with no gaps.
    pub fn is_dense(&self) -> bool {
        let mut expected = 1;
        self.is_empty()
            || self.axes().rev().all(|(length, stride)| {
                let fits = length == 1 || stride == expected;
                expected *= length as isize;
                fits
            })
    }

    /// Whether `order` means column-major for this layout.
    pub fn counts_as_fortran(&self, order: Order) -> bool {
        match order {
            Order::C => false,
            Order::F => true,
            Order::A => !self.is_dense() && self.transpose().is_dense(),
        }
    }

    pub fn transpose(&self) -> Self {
        let mut layout = self.clone();
        layout.shape.reverse();
        layout.strides.reverse();
        layout
    }

    pub fn permute(&self, axes: &[isize]) -> Result<Self> {
        if axes.len() != self.rank() {
            return Err(Error::WrongAxisCount {
                given: axes.len(),
                rank: self.rank(),
            });
        }
        let axes = resolve_axes(axes, self.rank())?;
        Self::new(
            axes.iter()
                .map(|&axis| (self.shape[axis], self.strides[axis])),
            self.offset,
        )
    }

    pub fn squeeze(&self, axis: isize) -> Result<Self> {
        let axis = resolve_axis(axis, self.rank())?;
        if self.shape[axis] != 1 {
            return Err(Error::CannotSqueeze {
                axis,
                length: self.shape[axis],
            });
        }
        Self::new(
            self.axes().take(axis).chain(self.axes().skip(axis + 1)),
            self.offset,
        )
    }

    pub fn expand_dims(&self, axis: isize) -> Result<Self> {
        let axis = resolve_axis(axis, self.rank() + 1)?;
        Self::new(
            self.axes()
                .take(axis)
                .chain([(1, 0)])
                .chain(self.axes().skip(axis)),
            self.offset,
        )
    }

    pub fn sliding_windows(&self, size: usize, axis: isize, step: usize) -> Result<Self> {
        let axis = resolve_axis(axis, self.rank())?;
        let (length, stride) = (self.shape[axis], self.strides[axis]);
        let spare = length
            .checked_sub(size)
            .ok_or(Error::WindowTooLong { size, length })?;
        let count = spare.checked_div(step).ok_or(Error::ZeroStep)? + 1;
        // A step that is never taken is bounded by nothing, and could overflow.
        let windows = (
            count,
            if count > 1 {
                stride * step as isize
            } else {
                stride
            },
        );
        let axes = self
            .axes()
            .enumerate()
            .map(|(a, own)| if a == axis { windows } else { own });
        Self::new(axes.chain([(size, stride)]), self.offset)
    }

    pub fn broadcast_to(&self, shape: &[usize]) -> Result<Self> {
        let refusal = || Error::CannotBroadcast {
            from: self.shape.to_vec(),
            to: shape.to_vec(),
        };
        let added = shape.len().checked_sub(self.rank()).ok_or_else(refusal)?;
        check_rank(shape.len())?;
        let mut axes: PerAxis<_> = shape.iter().map(|&length| (length, 0)).collect();
        for (to, from) in axes[added..].iter_mut().zip(self.axes()) {
            if from.0 == to.0 {
                *to = from;
            } else if from.0 != 1 {
                return Err(refusal());
            }
        }
        Self::new(axes, self.offset)
    }
}

/// The only shape that all of `shapes` might broadcast to; `broadcast_to` says whether they do.
pub(crate) fn common_shape<'a>(
    shapes: impl Iterator<Item = &'a [usize]> + Clone,
) -> PerAxis<usize> {
    let rank = shapes.clone().map(<[usize]>::len).max().unwrap_or(0);
    let mut common: PerAxis<_> = std::iter::repeat_n(1, rank).collect();
    for shape in shapes {
        for (common, &length) in common.iter_mut().rev().zip(shape.iter().rev()) {
            if *common == 1 {
                *common = length;
            }
        }
    }
    common
}

/// Counts a negative axis from the end.
pub(crate) fn resolve_axis(axis: isize, rank: usize) -> Result<usize> {
    let resolved = if axis < 0 { axis + rank as isize } else { axis };
    if !(0..rank as isize).contains(&resolved) {
        return Err(Error::AxisOutOfRange { axis, rank });
    }
    Ok(resolved as usize)
}

/// Resolves axes that must all differ.
pub(crate) fn resolve_axes(axes: &[isize], rank: usize) -> Result<PerAxis<usize>> {
    let mut resolved = PerAxis::new();
    for &axis in axes {
        let axis = resolve_axis(axis, rank)?;
        if resolved.contains(&axis) {
            return Err(Error::RepeatedAxis(axis));
        }
        resolved.push(axis);
    }
    Ok(resolved)
}

pub(crate) fn check_rank(rank: usize) -> Result<()> {
    if rank > MAX_RANK {
        return Err(Error::TooManyAxes(rank));
    }
    Ok(())
}

/// A zero must not hide an overflow: reducing its axis away would bring the overflow back.
fn element_count(shape: &[usize]) -> Result<usize> {
    let bound = shape.iter().try_fold(1usize, |product, &length| {
        product.checked_mul(length.max(1))
    });
    match bound {
        Some(bound) if isize::try_from(bound).is_ok() => Ok(shape.iter().product()),
        _ => Err(Error::TooLarge),
    }
}
