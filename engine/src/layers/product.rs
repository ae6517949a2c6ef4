//! Plans and launches batches of matrix products, for kernels/product.cuh.

use super::tiling::{Sizes, Tiling};
use crate::divisor::Divisor;
use crate::driver::{Family, Grid, Kernel, WARP, argument};
use crate::walk::Axes;
use crate::{Array, MAX_RANK, Result};

/// The rows and the columns that a thread sums in a tile, as in kernels/product.cuh.
const PART: usize = 4;

/// So many dot products keep a card busy with one lane each.
const MANY_DOTS: usize = 1 << 20;

/// Up to so many products, a block for each costs little however small they are.
const FEW_PRODUCTS: usize = 256;

#[derive(Clone, Copy)]
#[repr(C)]
struct BatchAxis {
    length: Divisor,
    strides: [isize; 2],
}

#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Product {
    tiling: Tiling,
    count: usize,
    team_shift: u32,
    batch_rank: u32,
    batch_axes: [BatchAxis; MAX_RANK],
}

/// The products that make a dense result, one after another.
pub(super) struct Products {
    pub sizes: Sizes,
    /// With the strides of the left and the right operand.
    pub batches: Axes<2>,
    pub runs_deep: [bool; 2],
}

/// The two forms of a kernel.
pub(super) struct Forms {
    pub tiles: &'static Family,
    pub dots: &'static Family,
}

impl Products {
    /// # Safety
    /// `operands` are those of the `forms`, and hold every element that these products read.
    /// `out` has the products' elements, and at least one.
    pub unsafe fn launch<T: Copy>(
        &self,
        forms: Forms,
        kernel: impl Into<Kernel>,
        operands: &T,
        out: &Array,
    ) -> Result<()> {
        let (family, tiling, team, grid) = if let Some((tiling, grid)) = self.tiles() {
            (forms.tiles, tiling, 1, grid)
        } else {
            let team = self.team();
            let grid = Grid::covering((out.len() * team).next_multiple_of(WARP));
            (forms.dots, Tiling::elements(self.sizes), team, grid)
        };
        let batch_axes = std::array::from_fn(|a| {
            let axis = self.batches.0.get(a).unwrap_or(&self.batches.0[0]);
            BatchAxis {
                length: Divisor::new(axis.length),
                strides: axis.strides,
            }
        });
        let product = Product {
            tiling,
            count: out.len(),
            team_shift: team.ilog2(),
            batch_rank: self.batches.0.len() as u32,
            batch_axes,
        };
        let to = out.address();
        let arguments = [argument(&product), argument(operands), argument(&to)];
        // SAFETY: these are the parameters of `PRODUCT`, the blocks are whole warps, and the caller
        // vouches for the memory.
        unsafe { out.device().launch(family, kernel, grid, arguments) }
    }

    /// Tiles need matrices that fill a thread's part, and many of them must fill a warp's too.
    fn tiles(&self) -> Option<(Tiling, Grid)> {
        let Sizes { rows, columns, .. } = self.sizes;
        let products = self.batches.count();
        let tiling = Tiling::tiles(self.sizes, self.runs_deep);
        let pays = rows.min(columns) >= PART
            && (products <= FEW_PRODUCTS || rows * columns >= WARP * PART * PART);
        pays.then(|| (tiling, tiling.grid(products)))
    }

    /// How many lanes share a dot product. Each gets at least two terms.
    fn team(&self) -> usize {
        let Sizes {
            rows,
            columns,
            depth,
        } = self.sizes;
        let lanes_are_neighbours = columns >= WARP && !self.runs_deep[1];
        if lanes_are_neighbours || self.batches.count() * rows * columns >= MANY_DOTS {
            return 1;
        }
        1 << (depth / 2).clamp(1, WARP).ilog2()
    }
}
