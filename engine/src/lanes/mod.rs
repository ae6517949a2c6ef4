//! Operations along one axis. A *lane* is the elements that differ only on that axis.

mod norm;
mod scan;
mod sort;

use crate::driver::{Grid, WARP, argument, family};
use crate::layout::{PerAxis, resolve_axis};
use crate::walk::{Axes, Axis, Walk, pack_length};
use crate::{Array, Result};

family!(SOFTMAX = "softmax", Lanes);

/// The largest block, as in kernels/lanes.cuh.
const MOST_THREADS: usize = 512;

/// About what the largest cards hold at once.
const BUSY_THREADS: usize = 1 << 18;

/// With less work than this, a member spends its time on exchanges with its team.
const PACKS_PER_MEMBER: usize = 4;

impl Array {
    /// `exp(x)` over its sum along `axis`, computed so that it cannot overflow. Half types are
    /// worked on in f32.
    pub fn softmax(&self, axis: isize) -> Result<Array> {
        let axis = resolve_axis(axis, self.rank())?;
        self.dtype().require_float()?;
        let out = self.device().unfilled(self.dtype(), self.shape())?;
        let lanes = Lanes::plan(&out, self, axis);
        let (to, from) = (out.address(), self.address());
        let arguments = [argument(&lanes), argument(&to), argument(&from)];
        // SAFETY: these are softmax.cu's parameters, and the lanes cover just these two arrays.
        unsafe {
            self.device()
                .launch(&SOFTMAX, self.dtype(), lanes.grid(), arguments)
        }?;
        Ok(out)
    }
}

/// `axis` of two arrays of one shape, and their other axes.
fn split(out: &Array, x: &Array, axis: usize) -> (Axis<2>, Axes<2>) {
    let along = |a: usize| Axis {
        length: x.shape()[a],
        strides: [out.strides()[a], x.strides()[a]],
    };
    let others: PerAxis<_> = (0..x.rank())
        .rev()
        .filter(|&a| a != axis)
        .map(along)
        .collect();
    (along(axis), Axes::merge(others))
}

/// As in kernels/lanes.cuh.
#[derive(Clone, Copy)]
#[repr(C)]
struct Lanes {
    starts: Walk<2>,
    length: usize,
    steps: [isize; 2],
    team_shift: u32,
    spread_shift: u32,
}

impl Lanes {
    fn plan(out: &Array, x: &Array, axis: usize) -> Self {
        let (lane, others) = split(out, x, axis);
        let spacing = |axis: Axis<2>| axis.strides[1].unsigned_abs();
        // Neighbouring threads should read neighbouring elements: of different lanes where those
        // lie closer together, else of the same one.
        let across_lanes = others.count() >= WARP && spacing(others.innermost()) < spacing(lane);
        let spread = if across_lanes { WARP } else { 1 };
        let team = (lane
            .length
            .div_ceil(pack_length(x.dtype()) * PACKS_PER_MEMBER))
        .min(MOST_THREADS / spread)
        .next_power_of_two();
        Self {
            starts: others.walk(),
            length: lane.length,
            steps: lane.strides,
            team_shift: team.trailing_zeros(),
            spread_shift: spread.trailing_zeros(),
        }
    }

    fn threads(&self) -> usize {
        let lanes = if self.length == 0 {
            0
        } else {
            self.starts.count
        };
        lanes.next_multiple_of(1 << self.spread_shift) << self.team_shift
    }

    /// Whole warps, and whole teams.
    fn grid(&self) -> Grid {
        let group = 1 << (self.team_shift + self.spread_shift);
        let block = self
            .threads()
            .clamp(WARP, MOST_THREADS / 2)
            .next_power_of_two()
            .max(group);
        Grid {
            blocks: self.threads().div_ceil(block),
            layers: 1,
            block: block as u32,
        }
    }
}
