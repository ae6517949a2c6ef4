//! Sending elements to where arrays of ids say.

use super::ids::Ids;
use crate::driver::{Grid, Kernel, argument, family};
use crate::layout::{Layout, PerAxis, resolve_axis};
use crate::walk::{Axes, Walk};
use crate::{Array, DType, Error, Result};

family!(SCATTER = "scatter", Walk<3>);
family!(ACCUMULATE = "accumulate", Accumulation);

/// The longest result that a block collects in shared memory, as in kernels/accumulate.cu.
const MOST_BINS: usize = 2048;

/// A block with bins takes so many elements for each, so that emptying them costs little.
const ELEMENTS_PER_BIN: usize = 8;

/// What becomes of an element and the values that are sent to it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[repr(u32)]
pub enum Scatter {
    /// Any one of the values replaces it.
    Set,
    /// For numbers, in no fixed order. Integers wrap, and half types accumulate in f32.
    Add,
    /// NaN propagates, and 0 is above -0.
    Min,
    Max,
}

/// As in kernels/accumulate.cu.
#[derive(Clone, Copy)]
#[repr(C)]
struct Accumulation {
    walk: Walk<3>,
    per_block: u32,
    bins: u32,
    op: Scatter,
}

impl Array {
    /// PyTorch's `scatter_reduce`, on a copy: each element of `source` that has an id goes to its
    /// own position, with the id for the coordinate on `axis`. `ids` is no longer than `source`,
    /// nor than this array on the other axes.
    pub fn scatter(&self, op: Scatter, ids: &Array, source: &Array, axis: isize) -> Result<Array> {
        let axis = resolve_axis(axis, self.rank())?;
        Ids::check_usable(ids, self)?;
        source.require_like(self)?;
        if op == Scatter::Add {
            self.dtype().require_number()?;
        }
        let fits = |a: usize| {
            ids.shape()[a] <= source.shape()[a] && (a == axis || ids.shape()[a] <= self.shape()[a])
        };
        if [ids.rank(), source.rank()] != [self.rank(); 2] || !(0..self.rank()).all(fits) {
            return Err(Error::CannotScatter {
                into: self.shape().into(),
                ids: ids.shape().into(),
                from: source.shape().into(),
            });
        }
        if ids.is_empty() {
            return self.astype(self.dtype());
        }
        let dtype = match op {
            Scatter::Set => self.dtype(),
            _ => with_atomics(self.dtype()),
        };
        let out = self.astype(dtype)?;
        let source = source.corner(ids.shape())?.into_dtype_unstretched(dtype)?;
        let mut out_strides: PerAxis<_> = out.strides().iter().copied().collect();
        out_strides[axis] = 0;
        let walk =
            Axes::in_memory_order(ids.shape(), [source.strides(), ids.strides(), &out_strides])
                .walk();
        Ids::lend(ids, &out, axis, |ids| out.send(op, walk, &source, ids))?;
        out.into_dtype(self.dtype())
    }

    /// PyTorch's `index_add`, on a copy: slice `k` of `source` along `axis` is added to slice
    /// `ids[k]`. `ids` has one axis.
    pub fn index_add(&self, ids: &Array, source: &Array, axis: isize) -> Result<Array> {
        let resolved = resolve_axis(axis, self.rank())?;
        ids.require_shape(&[ids.len()])?;
        let mut shape: PerAxis<_> = self.shape().iter().copied().collect();
        shape[resolved] = ids.len();
        source.require_shape(&shape)?;
        if source.is_empty() {
            // Nothing is sent, but the ids must still be in range.
            self.take(ids, axis)?;
        }
        let stride = |a: usize| if a == resolved { ids.strides()[0] } else { 0 };
        let spread = Layout::new(
            (0..self.rank()).map(|a| (shape[a], stride(a))),
            ids.offset() as isize,
        )?;
        self.scatter(Scatter::Add, &ids.view(spread), source, axis)
    }

    /// The first elements on each axis. `shape` is no longer than this array's.
    fn corner(&self, shape: &[usize]) -> Result<Array> {
        let axes = shape.iter().copied().zip(self.strides().iter().copied());
        Ok(self.view(Layout::new(axes, self.offset() as isize)?))
    }

    /// Converts each stored element once, however far it is broadcast.
    fn into_dtype_unstretched(self, dtype: DType) -> Result<Array> {
        let stored =
            |(length, stride): (usize, isize)| if stride == 0 { length.min(1) } else { length };
        let shape: PerAxis<_> = self.layout().axes().map(stored).collect();
        self.corner(&shape)?
            .into_dtype(dtype)?
            .broadcast_to(self.shape())
    }

    /// `walk` is over `source`, the ids and this array, which is dense.
    fn send(&self, op: Scatter, walk: Walk<3>, source: &Array, ids: &Ids) -> Result<()> {
        let (device, dtype) = (self.device(), self.dtype());
        let (to, from) = (self.address(), source.address());
        let has_bins = op != Scatter::Set && self.len() <= MOST_BINS && walk.count > self.len();
        let bins = if has_bins { self.len() } else { 0 };
        let mut grid = Grid::covering(walk.count);
        let per_block = (bins * ELEMENTS_PER_BIN).max(grid.block as usize);
        grid.blocks = walk.count.div_ceil(per_block);
        let plan = Accumulation {
            walk,
            per_block: per_block as u32,
            bins: bins as u32,
            op,
        };
        let (family, kernel, plan) = match op {
            Scatter::Set => (&SCATTER, Kernel::of_width(dtype), argument(&walk)),
            _ => (&ACCUMULATE, dtype.into(), argument(&plan)),
        };
        // SAFETY: scatter.cu and accumulate.cu take these. The walk covers just these arrays, and
        // the kernels use no id that would lead outside the result.
        unsafe {
            device.launch(
                family,
                kernel,
                grid,
                [plan, argument(&to), argument(&from), argument(ids)],
            )
        }
    }
}

/// The narrowest type that holds every value of `dtype`, and that the card has atomics for.
fn with_atomics(dtype: DType) -> DType {
    match dtype {
        DType::Bool | DType::U8 | DType::U16 => DType::U32,
        DType::I8 | DType::I16 => DType::I32,
        _ => dtype.accumulator(),
    }
}
