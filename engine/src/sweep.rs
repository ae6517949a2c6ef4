//! Chooses how the threads of an elementwise kernel share its packs, for kernels/sweep.cuh.

use crate::driver::Grid;
use crate::walk::{Axes, Axis, Packs, WalkAxis};

/// A block's packs when an operand is transposed, as in kernels/sweep.cuh.
const PATCH_PACKS: usize = 8;
const PATCH_ROWS: usize = 32;

#[derive(Debug, Clone, Copy)]
#[repr(C)]
pub(crate) struct Sweep<const N: usize> {
    packs: Packs<N>,
    patches: u32,
    row_ends: u32,
    row: WalkAxis<N>,
}

impl<const N: usize> Sweep<N> {
    pub fn plan(axes: Axes<N>, pack_length: usize) -> Self {
        Self::in_patches(&axes, pack_length)
            .or_else(|| Self::across_rows(&axes, pack_length))
            .unwrap_or_else(|| Self::along_rows(axes, pack_length))
    }

    fn along_rows(axes: Axes<N>, pack_length: usize) -> Self {
        Self {
            packs: axes.packs(pack_length),
            patches: 0,
            row_ends: 0,
            row: WalkAxis::UNUSED,
        }
    }

    /// An operand that is dense along another axis wastes most of each cache line on one row. A
    /// block that covers neighbouring rows uses the rest.
    fn in_patches(axes: &Axes<N>, pack_length: usize) -> Option<Self> {
        let row = axes.innermost();
        let is_dense_operand =
            |axis: &Axis<N>, n: usize| axis.strides[n].abs() == 1 && row.strides[n].abs() > 1;
        let dense = (axes.0.iter()).position(|axis| (0..N).any(|n| is_dense_operand(axis, n)))?;
        if row.length < PATCH_PACKS * pack_length || axes.count() / row.length < PATCH_ROWS {
            return None;
        }
        let mut axes = axes.clone();
        axes.0[1..=dense].rotate_right(1);
        let patches = row.length.div_ceil(PATCH_PACKS * pack_length);
        Some(Self {
            patches: patches.try_into().ok()?,
            ..Self::along_rows(axes, pack_length)
        })
    }

    /// Rows that do not hold a whole number of packs would misalign every dense operand, so the
    /// packs run on into the next row.
    fn across_rows(axes: &Axes<N>, pack_length: usize) -> Option<Self> {
        let (row, next) = (axes.innermost(), *axes.0.get(1)?);
        if row.length.is_multiple_of(pack_length) || !axes.fits_narrow() {
            return None;
        }
        let mut joined = axes.clone();
        joined.0[0].length *= joined.0.remove(1).length;
        let jumps = std::array::from_fn(|n| next.strides[n] - row.strides[n] * row.length as isize);
        let row_ends = (0..pack_length).step_by(row.length).map(|k| 1 << k).sum();
        Some(Self {
            row_ends,
            row: WalkAxis::narrow(Axis {
                strides: jumps,
                ..row
            }),
            ..Self::along_rows(joined, pack_length)
        })
    }

    pub fn grid(&self) -> Grid {
        let Packs {
            walk,
            row_length,
            pack_length,
            ..
        } = self.packs;
        if self.patches == 0 {
            return Grid::covering(walk.count);
        }
        let rows = walk.count / row_length.div_ceil(pack_length);
        Grid {
            blocks: rows.div_ceil(PATCH_ROWS) * self.patches as usize,
            layers: 1,
            block: (PATCH_PACKS * PATCH_ROWS) as u32,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn plan(shape: &[usize], result: &[isize], source: &[isize]) -> Sweep<2> {
        Sweep::plan(Axes::merged(shape, [result, source]), 4)
    }

    #[test]
    fn short_rows_share_packs() {
        let sweep = plan(&[100, 3], &[3, 1], &[0, 1]);
        assert_eq!((sweep.packs.walk.count, sweep.row_ends), (75, 0b1001));
        assert_eq!(plan(&[100, 4], &[4, 1], &[0, 1]).row_ends, 0);
    }

    #[test]
    fn a_transposed_operand_is_read_in_patches() {
        let sweep = plan(&[33, 65], &[65, 1], &[1, 33]);
        assert_eq!((sweep.patches, sweep.grid().blocks), (3, 6));
        assert_eq!(plan(&[33, 65], &[65, 1], &[130, 2]).patches, 0);
    }
}
