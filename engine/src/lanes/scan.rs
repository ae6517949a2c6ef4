//! Running sums.

use super::{BUSY_THREADS, Lanes, PACKS_PER_MEMBER};
use crate::driver::{Grid, Kernel, argument, family};
use crate::layout::resolve_axis;
use crate::walk::pack_length;
use crate::{Array, Result};

family!(SCAN = "scan", Lanes);

/// As in kernels/scan.cu.
#[derive(Clone, Copy)]
#[repr(C)]
struct Parts {
    length: usize,
    totals: u64,
    wants_totals: u32,
}

impl Array {
    /// The sum of the numbers up to each position on `axis`. Integers wrap, and half types
    /// accumulate in f32. The same operand always gives the same bits.
    pub fn cumsum(&self, axis: isize) -> Result<Array> {
        let (device, dtype) = (self.device(), self.dtype());
        let axis = resolve_axis(axis, self.rank())?;
        dtype.require_number()?;
        let out = device.unfilled(dtype, self.shape())?;
        if out.is_empty() {
            return Ok(out);
        }
        let lanes = Lanes::plan(&out, self, axis);
        // What a team scans at once. Splitting costs a second read, so it must at least double the threads.
        let round = pack_length(dtype) << lanes.team_shift;
        let most_parts =
            (BUSY_THREADS / lanes.threads()).min(lanes.length / (round * PACKS_PER_MEMBER));
        let length = lanes
            .length
            .div_ceil(most_parts.max(1))
            .next_multiple_of(round);
        let count = lanes.length.div_ceil(length);

        let launch = |totals: Option<&Array>, wants_totals: bool| {
            let parts = Parts {
                length,
                totals: totals.map_or(0, Array::address),
                wants_totals: wants_totals.into(),
            };
            // A split lane has a whole block, so there are at most BUSY_THREADS / MOST_THREADS parts.
            let grid = Grid {
                layers: count as u16,
                ..lanes.grid()
            };
            let (to, from) = (out.address(), self.address());
            let arguments = [
                argument(&lanes),
                argument(&to),
                argument(&from),
                argument(&parts),
            ];
            // SAFETY: these are scan.cu's parameters. The lanes cover just these two arrays, and if
            // they are split there is a total for each part.
            unsafe { device.launch(&SCAN, Kernel::ignoring_sign(dtype), grid, arguments) }
        };
        if count == 1 {
            launch(None, false)?;
        } else {
            let totals = device.unfilled(dtype.accumulator(), &[lanes.starts.count, count])?;
            launch(Some(&totals), true)?;
            launch(Some(&totals.cumsum(1)?), false)?;
        }
        Ok(out)
    }
}
