//! How one pass of a reduction shares its work among threads.

use crate::DType;
use crate::driver::Grid;
use crate::layout::{Layout, PerAxis};
use crate::walk::{Axes, Axis, Packs, Walk, pack_length};

const WARP: usize = 32;

/// Several times what the largest cards hold at once, so that the last wave's gaps cost little.
const BUSY_THREADS: usize = 1 << 20;

/// With less work than this, a lane spends its time on set-up and shuffles.
const PACKS_PER_LANE: usize = 16;

/// `Plan` in kernels/reduce.cu.
#[derive(Debug, Clone, Copy)]
#[repr(C)]
pub(crate) struct Plan {
    kept: Walk<2>,
    reduced: Packs<2>,
    packs_per_part: usize,
    team_shift: u32,
    has_heads: u32,
}

impl Plan {
    /// `in_order` keeps the reduced elements in row-major order, which only argmax needs.
    pub fn new(x: &Layout, dtype: DType, address: u64, axes: &[usize], in_order: bool) -> Self {
        let by_stride = |axis: &Axis<2>| axis.strides[0].unsigned_abs();
        let mut kept = numbered(x, (0..x.rank()).filter(|axis| !axes.contains(axis)));
        kept.sort_by_key(by_stride);
        let mut reduced = numbered(x, (0..x.rank()).filter(|axis| axes.contains(axis)));
        if !in_order {
            reduced.iter_mut().for_each(|axis| axis.strides[1] = 0);
            reduced.sort_by_key(by_stride);
        }
        let (kept, mut reduced) = (Axes::merge(kept), Axes::merge(reduced));

        let pack = pack_length(dtype);
        let row = reduced.innermost();
        let others = kept.0.iter().chain(&reduced.0[1..]);
        let rows_are_aligned = address.is_multiple_of((pack * dtype.size()) as u64)
            && others
                .map(by_stride)
                .all(|stride| stride.is_multiple_of(pack));
        let has_heads = row.strides[0] == 1 && row.length >= 2 * pack && !rows_are_aligned;
        if has_heads {
            // Packs move back by less than their length, so a row may need one more.
            reduced.0[0].length += pack - 1;
        }
        let reduced = Packs {
            row_length: row.length,
            ..reduced.packs(pack)
        };
        let packs = reduced.walk.count;

        // Neighbouring lanes should read neighbouring elements: of different results where
        // those lie closer together, else of the same one.
        let across_results = kept.count() >= WARP && by_stride(&kept.innermost()) < by_stride(&row);
        let spare_threads = BUSY_THREADS / kept.count().max(1);
        let team = match across_results {
            true => 1,
            false => packs
                .min(spare_threads.max(packs / 4))
                .clamp(1, WARP)
                .next_power_of_two(),
        };
        let parts = (spare_threads / team)
            .min(packs / (team * PACKS_PER_LANE))
            .clamp(1, u16::MAX.into());
        Self {
            kept: kept.walk(),
            reduced,
            packs_per_part: packs.div_ceil(parts).next_multiple_of(team).max(1),
            team_shift: team.trailing_zeros(),
            has_heads: has_heads.into(),
        }
    }

    pub fn results(&self) -> usize {
        self.kept.count
    }

    /// Into how many parts the elements behind each result are split.
    pub fn parts(&self) -> u16 {
        self.reduced.walk.count.div_ceil(self.packs_per_part).max(1) as u16
    }

    /// Whole warps, because the shuffles name every lane.
    pub fn grid(&self) -> Grid {
        let threads = (self.results() << self.team_shift).next_multiple_of(WARP);
        Grid {
            layers: self.parts(),
            ..Grid::covering(threads)
        }
    }
}

/// Some axes of `x`, innermost first, each with its stride in `x` and in a row-major count.
fn numbered(x: &Layout, axes: impl DoubleEndedIterator<Item = usize>) -> PerAxis<Axis<2>> {
    let mut position = 1;
    let axes = axes.rev().map(|axis| {
        let axis = Axis {
            length: x.shape()[axis],
            strides: [x.strides()[axis], position],
        };
        position *= axis.length as isize;
        axis
    });
    axes.collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn plan(shape: &[usize], address: u64, axes: &[usize]) -> Plan {
        Plan::new(
            &Layout::dense(shape).unwrap(),
            DType::F32,
            address,
            axes,
            false,
        )
    }

    #[test]
    fn lanes_follow_the_dense_axis() {
        assert_eq!(plan(&[100, 1000], 0, &[1]).team_shift, 5);
        assert_eq!(plan(&[100, 1000], 0, &[0]).team_shift, 0);
    }

    #[test]
    fn only_rows_that_may_be_misaligned_get_heads() {
        assert_eq!(plan(&[3, 100], 0, &[1]).has_heads, 0);
        assert_eq!(plan(&[3, 100], 4, &[1]).has_heads, 1);
        assert_eq!(plan(&[3, 101], 0, &[1]).has_heads, 1);
    }

    #[test]
    fn parts_cover_every_pack_and_always_shrink_the_work() {
        for results in [1, 31, 32, 5000] {
            for length in [0, 1, 127, 128, 4097, 1 << 20, (1 << 40) + 1] {
                for plan in [
                    plan(&[results, length], 0, &[1]),
                    plan(&[length, results], 0, &[0]),
                ] {
                    let parts = usize::from(plan.parts());
                    assert!(parts * plan.packs_per_part >= plan.reduced.walk.count);
                    assert!(parts == 1 || parts <= length / PACKS_PER_LANE);
                }
            }
        }
        assert!(plan(&[1 << 20], 0, &[0]).parts() > 1);
    }
}
