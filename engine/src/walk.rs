//! Turns operands' strides into the structs of kernels/walk.cuh and kernels/pack.cuh.

use crate::layout::{MAX_RANK, PerAxis};
use crate::{DType, divisor};

/// The bytes that a thread loads at once, as in kernels/pack.cuh.
const PACK_BYTES: usize = 16;

/// The most that the 32-bit path can count or offset by.
const NARROW_LIMIT: usize = i32::MAX as usize;

pub(crate) const fn pack_length(dtype: DType) -> usize {
    PACK_BYTES / dtype.size()
}

/// One axis, with its stride in each of `N` operands.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Axis<const N: usize> {
    pub length: usize,
    pub strides: [isize; N],
}

impl<const N: usize> Axis<N> {
    /// Counts this axis in groups of `size` elements; the last may be short.
    pub fn grouped(self, size: usize) -> Self {
        let length = self.length.div_ceil(size);
        let scale = if length > 1 { size as isize } else { 0 };
        Self {
            length,
            strides: self.strides.map(|stride| stride * scale),
        }
    }
}

/// At least one axis, innermost first.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Axes<const N: usize>(pub PerAxis<Axis<N>>);

impl<const N: usize> Axes<N> {
    /// The fewest axes that visit the operands' elements in row-major order.
    pub fn merged(shape: &[usize], strides: [&[isize]; N]) -> Self {
        let axis = |a: usize| Axis {
            length: shape[a],
            strides: strides.map(|strides| strides[a]),
        };
        Self::merge((0..shape.len()).rev().map(axis))
    }

    /// The same, in the order in which the first operand's elements lie in memory.
    pub fn in_memory_order(shape: &[usize], strides: [&[isize]; N]) -> Self {
        let mut axes = Self::merged(shape, strides).0;
        axes.sort_by_key(|axis| axis.strides[0].unsigned_abs());
        Self::merge(axes)
    }

    /// Drops axes of length 1, and joins neighbours that are evenly spaced in every operand.
    pub fn merge(innermost_first: impl IntoIterator<Item = Axis<N>>) -> Self {
        Self::try_merge(innermost_first).expect("an array has at most MAX_RANK axes")
    }

    /// `None` if more than `MAX_RANK` axes remain.
    pub fn try_merge(innermost_first: impl IntoIterator<Item = Axis<N>>) -> Option<Self> {
        let mut axes = PerAxis::<Axis<N>>::new();
        for outer in innermost_first.into_iter().filter(|axis| axis.length != 1) {
            match axes.last_mut() {
                Some(inner)
                    if inner.strides.map(|s| s * inner.length as isize) == outer.strides =>
                {
                    inner.length *= outer.length;
                }
                _ => axes.try_push(outer).ok()?,
            }
        }
        if axes.is_empty() {
            axes.push(Axis {
                length: 1,
                strides: [0; N],
            });
        }
        Some(Self(axes))
    }

    pub fn innermost(&self) -> Axis<N> {
        self.0[0]
    }

    pub fn count(&self) -> usize {
        self.0.iter().map(|axis| axis.length).product()
    }

    /// The guard of the 32-bit path. It adds up distances, so it bounds every partial sum too.
    pub fn fits_narrow(&self) -> bool {
        let reach = |n: usize| {
            let along =
                |axis: &Axis<N>| axis.length.saturating_sub(1) * axis.strides[n].unsigned_abs();
            self.0.iter().map(along).sum::<usize>()
        };
        self.count() <= NARROW_LIMIT && (0..N).all(|n| reach(n) <= NARROW_LIMIT)
    }

    pub fn walk(&self) -> Walk<N> {
        let narrow = self.fits_narrow();
        let mut axes = [WalkAxis::UNUSED; MAX_RANK];
        for (to, &from) in axes.iter_mut().zip(&self.0) {
            *to = match narrow && self.count() > 0 {
                true => WalkAxis::narrow(from),
                false => WalkAxis::wide(from),
            };
        }
        Walk {
            count: self.count(),
            rank: self.0.len() as u32,
            wide: u32::from(!narrow),
            axes,
        }
    }

    /// A walk over packs of up to `pack_length` neighbours on the innermost axis.
    pub fn packs(mut self, pack_length: usize) -> Packs<N> {
        let row = self.innermost();
        self.0[0] = row.grouped(pack_length);
        Packs {
            walk: self.walk(),
            steps: row.strides,
            row_length: row.length,
            pack_length,
        }
    }
}

/// Division by a constant, as `(mul_hi(n, multiplier) + n) >> shift`, for `n` below 2^31.
struct Divisor {
    multiplier: u32,
    shift: u32,
}

impl Divisor {
    const fn new(divisor: u32) -> Self {
        let shift = divisor.next_power_of_two().trailing_zeros();
        // 2^(32 + shift) / divisor has 33 bits. The kernel's `+ n` stands for the top one.
        let multiplier = ((1u64 << (32 + shift)) / divisor as u64 + 1) as u32;
        Self { multiplier, shift }
    }
}

#[derive(Debug, Clone, Copy)]
#[repr(C)]
pub(crate) struct WalkAxis<const N: usize> {
    length: usize,
    /// A narrow `Divisor`, or the multiplier of a wide one.
    divisor: u64,
    strides: [isize; N],
}

impl<const N: usize> WalkAxis<N> {
    pub const UNUSED: Self = Self {
        length: 0,
        divisor: 0,
        strides: [0; N],
    };

    fn wide(Axis { length, strides }: Axis<N>) -> Self {
        Self {
            length,
            divisor: divisor::Divisor::new(length).multiplier,
            strides,
        }
    }

    /// For a length from 1 to 2^31 - 1.
    pub fn narrow(Axis { length, strides }: Axis<N>) -> Self {
        let Divisor { multiplier, shift } = Divisor::new(length as u32);
        Self {
            length,
            divisor: u64::from(shift) << 32 | u64::from(multiplier),
            strides,
        }
    }
}

#[derive(Debug, Clone, Copy)]
#[repr(C)]
pub(crate) struct Walk<const N: usize> {
    pub count: usize,
    rank: u32,
    wide: u32,
    axes: [WalkAxis<N>; MAX_RANK],
}

#[derive(Debug, Clone, Copy)]
#[repr(C)]
pub(crate) struct Packs<const N: usize> {
    pub walk: Walk<N>,
    pub steps: [isize; N],
    pub row_length: usize,
    pub pack_length: usize,
}

const _: () = assert!(
    size_of::<usize>() == 8,
    "kernels take lengths and strides in 64 bits"
);

#[cfg(test)]
mod tests {
    use super::*;

    fn lengths<const N: usize>(axes: &Axes<N>) -> Vec<usize> {
        axes.0.iter().map(|axis| axis.length).collect()
    }

    #[test]
    fn axes_merge_only_where_every_operand_is_evenly_spaced() {
        let (shape, dense) = ([2, 1, 3, 4], [12, 99, 4, 1]);
        assert_eq!(lengths(&Axes::merged(&shape, [&dense])), [24]);
        assert_eq!(
            lengths(&Axes::merged(&shape, [&dense, &[-12, 0, -4, -1]])),
            [24]
        );
        assert_eq!(
            lengths(&Axes::merged(&shape, [&dense, &[0, 0, 0, 1]])),
            [4, 6]
        );
        assert_eq!(
            lengths(&Axes::merged(&shape, [&dense, &[1, 0, 2, 6]])),
            [4, 3, 2]
        );
        assert_eq!(lengths(&Axes::merged(&[], [&[]])), [1]);
    }

    #[test]
    fn the_narrow_path_ends_at_31_bits() {
        let wide = |shape: &[usize], strides: &[isize]| Axes::merged(shape, [strides]).walk().wide;
        let limit = NARROW_LIMIT as isize;
        assert_eq!(wide(&[NARROW_LIMIT], &[0]), 0);
        assert_eq!(wide(&[NARROW_LIMIT + 1], &[0]), 1);
        assert_eq!(wide(&[2], &[-limit]), 0);
        assert_eq!(wide(&[2], &[limit + 1]), 1);
        assert_eq!(wide(&[2, 2], &[limit, 1]), 1);
        assert_eq!(wide(&[1, 2], &[1 << 40, 1]), 0);
    }

    #[test]
    fn a_row_ends_in_a_short_pack() {
        let packs = Axes::merged(&[3, 9], [&[20, 2]]).packs(4);
        assert_eq!(
            (packs.walk.count, packs.row_length, packs.steps),
            (9, 9, [2])
        );
        assert_eq!(packs.walk.axes[0].strides, [8]);
    }

    #[test]
    fn multiplication_divides_exactly() {
        let limit = NARROW_LIMIT as u32;
        let near_powers = (1..32).flat_map(|bits| [(1 << bits) - 1, 1 << bits, (1 << bits) + 1]);
        for d in (1..2000).chain(near_powers).filter(|&d| d <= limit) {
            let Divisor { multiplier, shift } = Divisor::new(d);
            // The error grows with n, and tips the quotient just below a multiple first.
            let last_multiple = limit / d * d;
            for n in [0, d - 1, d, last_multiple - 1, last_multiple, limit] {
                let high = ((u64::from(n) * u64::from(multiplier)) >> 32) as u32;
                assert_eq!((high + n) >> shift, n / d, "{n} / {d}");
            }
        }
    }
}
