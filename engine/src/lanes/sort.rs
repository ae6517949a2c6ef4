//! A stable merge sort: tiles in shared memory, and then a pass for each doubling of their length.

use half::{bf16, f16};

use super::split;
use crate::driver::{Grid, Kernel, WARP, argument, family};
use crate::layout::{PerAxis, resolve_axis};
use crate::walk::{Axis, Walk};
use crate::{Array, DType, Result};

family!(SORT = "sort", Sorting);
family!(MERGE = "merge", Sorting);

/// As in kernels/sort.cu.
const TILE: usize = 1024;
const SORTED_PER_THREAD: usize = 5;

/// As in kernels/merge.cu.
const MERGED_PER_THREAD: usize = 8;

/// As in kernels/merging.cuh.
#[derive(Clone, Copy)]
#[repr(C)]
struct Sorting {
    walk: Walk<2>,
    length: usize,
    steps: [isize; 2],
    run: usize,
    sign: u64,
    infinity: u64,
    values: u64,
    positions: u64,
    earlier_positions: u64,
}

/// What a pass reads or writes, with the sorted axis last. The two have the same strides.
struct Runs {
    values: Option<Array>,
    positions: Option<Array>,
}

impl Array {
    /// Ascending along `axis`. NaNs come last, and equal elements (0 and -0 too) keep their order.
    pub fn sort(&self, axis: isize) -> Result<Array> {
        self.sorted(axis, false)
    }

    /// The positions on `axis`, as i64, from which [`sort`](Self::sort) takes its elements.
    pub fn argsort(&self, axis: isize) -> Result<Array> {
        self.sorted(axis, true)
    }

    fn sorted(&self, axis: isize, wants_positions: bool) -> Result<Array> {
        let axis = resolve_axis(axis, self.rank())?;
        let dtype = if wants_positions {
            DType::I64
        } else {
            self.dtype()
        };
        let out = self.device().unfilled(dtype, self.shape())?;
        if out.is_empty() {
            return Ok(out);
        }
        let others = (0..self.rank()).filter(|&a| a != axis);
        let axis_last: PerAxis<_> = others.chain([axis]).map(|a| a as isize).collect();
        let (x, result) = (self.permute(&axis_last)?, out.permute(&axis_last)?);
        let length = self.shape()[axis];

        // Where a pass that makes runs of `run` writes.
        let destination = |run: usize| -> Result<Runs> {
            let scratch = |dtype| self.device().unfilled(dtype, x.shape());
            Ok(match run >= length {
                true => Runs {
                    values: (!wants_positions).then(|| result.clone()),
                    positions: wants_positions.then(|| result.clone()),
                },
                false => Runs {
                    values: Some(scratch(self.dtype())?),
                    positions: wants_positions.then(|| scratch(DType::I64)).transpose()?,
                },
            })
        };
        let mut run = length.next_power_of_two().min(TILE);
        let mut runs = destination(run)?;
        sort_tiles(&runs, &x, run)?;
        while let Some(values) = runs.values.as_ref().filter(|_| run < length) {
            let merged = destination(2 * run)?;
            merge(&merged, values, runs.positions.as_ref(), run)?;
            (runs, run) = (merged, 2 * run);
        }
        Ok(out)
    }
}

fn sort_tiles(to: &Runs, x: &Array, run: usize) -> Result<()> {
    let plan = Sorting::plan(to, x, run, |lane| Axis {
        length: lane.length.next_multiple_of(run),
        ..lane
    });
    let threads = plan.walk.count.min(TILE).div_ceil(SORTED_PER_THREAD);
    let grid = Grid {
        blocks: plan.walk.count.div_ceil(TILE),
        layers: 1,
        block: threads.next_multiple_of(WARP) as u32,
    };
    let (kernel, from) = (Kernel::of_width(x.dtype()), x.address());
    // SAFETY: these are sort.cu's parameters. The arrays have one shape, and it skips the padding.
    unsafe {
        x.device()
            .launch(&SORT, kernel, grid, [argument(&plan), argument(&from)])
    }
}

fn merge(to: &Runs, x: &Array, positions: Option<&Array>, run: usize) -> Result<()> {
    let plan = Sorting {
        earlier_positions: positions.map_or(0, Array::address),
        ..Sorting::plan(to, x, run, |lane| lane.grouped(MERGED_PER_THREAD))
    };
    let (kernel, from) = (Kernel::of_width(x.dtype()), x.address());
    let grid = Grid::covering(plan.walk.count);
    // SAFETY: these are merge.cu's parameters. The arrays have one shape, and the sources are dense.
    unsafe {
        x.device()
            .launch(&MERGE, kernel, grid, [argument(&plan), argument(&from)])
    }
}

impl Sorting {
    /// `walked` gives the walk's innermost axis for the sorted one.
    fn plan(to: &Runs, x: &Array, run: usize, walked: impl Fn(Axis<2>) -> Axis<2>) -> Self {
        let written = to.values.as_ref().or(to.positions.as_ref());
        let (lane, mut axes) = split(written.expect("a pass writes"), x, x.rank() - 1);
        axes.0.insert(0, walked(lane));
        let dtype = x.dtype();
        let has_sign = dtype.is_float() || dtype.is_signed_integer();
        Self {
            walk: axes.walk(),
            length: lane.length,
            steps: lane.strides,
            run,
            sign: u64::from(has_sign) << (8 * dtype.size() - 1),
            infinity: match dtype {
                DType::F16 => f16::INFINITY.to_bits().into(),
                DType::BF16 => bf16::INFINITY.to_bits().into(),
                DType::F32 => f32::INFINITY.to_bits().into(),
                DType::F64 => f64::INFINITY.to_bits(),
                _ => 0,
            },
            values: to.values.as_ref().map_or(0, Array::address),
            positions: to.positions.as_ref().map_or(0, Array::address),
            earlier_positions: 0,
        }
    }
}
