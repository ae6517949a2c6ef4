//! Cuts matrix products into the tiles of kernels/tile.cuh.

use crate::divisor::Divisor;
use crate::driver::{Grid, WARP};

/// The longest side of a tile, as in kernels/tile.cuh.
const TILE: usize = 64;
/// `SLICE / PASSES` there.
const THREADS_PER_LINE: usize = 4;

/// The lengths of one product.
#[derive(Debug, Clone, Copy)]
#[repr(C)]
pub(super) struct Sizes {
    pub rows: usize,
    pub columns: usize,
    pub depth: usize,
}

#[derive(Debug, Clone, Copy)]
#[repr(C)]
pub(super) struct Tiling {
    sizes: Sizes,
    down: Divisor,
    across: Divisor,
    runs_deep: [u32; 2],
}

/// Whether an operand is best read along its depth, and not from line to line.
pub(super) fn runs_deep(line_stride: isize, depth_stride: isize) -> bool {
    depth_stride.unsigned_abs() < line_stride.unsigned_abs()
}

impl Tiling {
    pub fn tiles(sizes: Sizes, runs_deep: [bool; 2]) -> Self {
        Self::new(sizes, TILE, runs_deep)
    }

    /// Each tile is one element.
    pub fn elements(sizes: Sizes) -> Self {
        Self::new(sizes, 1, [true; 2])
    }

    fn new(sizes: Sizes, side: usize, runs_deep: [bool; 2]) -> Self {
        Self {
            sizes,
            down: Divisor::new(sizes.rows.div_ceil(side)),
            across: Divisor::new(sizes.columns.div_ceil(side)),
            runs_deep: runs_deep.map(u32::from),
        }
    }

    /// A block for each tile of `products`, with only as many warps as its longer side needs.
    pub fn grid(&self, products: usize) -> Grid {
        let lines = self.sizes.rows.max(self.sizes.columns).min(TILE);
        Grid {
            blocks: products * self.down.value * self.across.value,
            layers: 1,
            block: (lines * THREADS_PER_LINE).next_multiple_of(WARP) as u32,
        }
    }
}
