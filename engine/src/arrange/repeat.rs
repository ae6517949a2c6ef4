//! Repeating elements or whole arrays. That is a strided copy, whose source has a stride of 0
//! along an extra axis for each count.

use crate::layout::{PerAxis, check_rank, resolve_axis};
use crate::walk::{Axes, Axis};
use crate::{Array, Error, Result};

#[derive(Clone, Copy)]
enum Repeated {
    Elements,
    WholeAxes,
}

impl Array {
    /// Each element `count` times in a row, along `axis`.
    pub fn repeat(&self, count: usize, axis: isize) -> Result<Array> {
        let axis = resolve_axis(axis, self.rank())?;
        let counts: PerAxis<_> = (0..self.rank())
            .map(|a| if a == axis { count } else { 1 })
            .collect();
        self.replicate(&counts, Repeated::Elements)
    }

    /// The whole array `counts[k]` times along each of its last axes. More counts than axes add
    /// leading ones.
    pub fn tile(&self, counts: &[usize]) -> Result<Array> {
        let rank = self.rank().max(counts.len());
        check_rank(rank)?;
        let after_ones = |last: &[usize]| -> PerAxis<_> {
            std::iter::repeat_n(1, rank - last.len())
                .chain(last.iter().copied())
                .collect()
        };
        self.broadcast_to(&after_ones(self.shape()))?
            .replicate(&after_ones(counts), Repeated::WholeAxes)
    }

    /// There is a count for each axis.
    fn replicate(&self, counts: &[usize], repeated: Repeated) -> Result<Array> {
        let lengths = self.shape().iter().zip(counts);
        let shape: Option<PerAxis<_>> = lengths
            .map(|(length, &count)| length.checked_mul(count))
            .collect();
        let out = self
            .device()
            .unfilled(self.dtype(), &shape.ok_or(Error::TooLarge)?)?;
        if out.is_empty() {
            return Ok(out);
        }
        let both = |a: usize| {
            let (own, copies) = ((self.shape()[a], self.strides()[a]), (counts[a], 0));
            let (inner, outer) = match repeated {
                Repeated::Elements => (copies, own),
                Repeated::WholeAxes => (own, copies),
            };
            let stride = out.strides()[a];
            [
                Axis {
                    length: inner.0,
                    strides: [stride, inner.1],
                },
                Axis {
                    length: outer.0,
                    strides: [stride * inner.0 as isize, outer.1],
                },
            ]
        };
        if let Some(axes) = Axes::try_merge((0..self.rank()).rev().flat_map(both)) {
            // SAFETY: each pair of axes covers one of the result's, and one of this array's.
            unsafe { out.fill_along(axes, self) }?;
            return Ok(out);
        }
        drop(out);

        // Too many axes for one copy. One count is left for a second, whose source is dense.
        let last = counts.iter().rposition(|&count| count > 1);
        let only = |is_last: bool| -> PerAxis<_> {
            let count = |a: usize| {
                if (Some(a) == last) == is_last {
                    counts[a]
                } else {
                    1
                }
            };
            (0..self.rank()).map(count).collect()
        };
        self.replicate(&only(false), repeated)?
            .replicate(&only(true), repeated)
    }
}
