//! How one pass of a reduction shares its work among threads.

use crate::DType;
use crate::driver::{Grid, WARP};
use crate::layout::{Layout, PerAxis};
use crate::walk::{Axes, Axis, Packs, Walk, pack_length};

/// Several times what the largest cards hold at once, so that the last wave's gaps cost little.
const BUSY_THREADS: usize = 1 << 20;

/// A thread of `Columns` writes a whole pack of parts, which the next pass must read: fewer do.
const BUSY_COLUMNS: usize = 1 << 18;

/// With less work than this, a thread spends its time on set-up and shuffles.
const PACKS_PER_THREAD: usize = 16;

/// The packs that a thread loads together, as in kernels/fold.cuh.
const BATCH: usize = 4;

#[derive(Debug, Clone, Copy)]
pub(super) enum Plan {
    Teams(Teams),
    Columns(Columns),
}

/// As in kernels/reduce.cu.
#[derive(Debug, Clone, Copy)]
#[repr(C)]
pub(super) struct Teams {
    kept: Walk<2>,
    reduced: Packs<2>,
    packs_per_part: usize,
    team_shift: u32,
    has_heads: u32,
}

/// As in kernels/columns.cu.
#[derive(Debug, Clone, Copy)]
#[repr(C)]
pub(super) struct Columns {
    kept: Walk<2>,
    reduced: Walk<1>,
    rows_per_part: usize,
    result_step: isize,
    results: usize,
}

impl Plan {
    /// `in_order` keeps the reduced elements in row-major order, which only argmax needs.
    pub fn new(x: &Layout, dtype: DType, address: u64, axes: &[usize], in_order: bool) -> Self {
        let mut kept = numbered(x, (0..x.rank()).filter(|axis| !axes.contains(axis)));
        kept.sort_by_key(spacing);
        let mut reduced = numbered(x, (0..x.rank()).filter(|axis| axes.contains(axis)));
        if !in_order {
            reduced.iter_mut().for_each(|axis| axis.strides[1] = 0);
            reduced.sort_by_key(spacing);
        }
        let (kept, reduced) = (Axes::merge(kept), Axes::merge(reduced));

        let pack = pack_length(dtype);
        // Whether every run along the innermost axis of `along` starts at a pack's boundary.
        let is_aligned = |along: &Axes<2>, others: &Axes<2>| {
            let mut others = along.0[1..].iter().chain(&others.0);
            address.is_multiple_of((pack * dtype.size()) as u64)
                && others.all(|axis| spacing(axis).is_multiple_of(pack))
        };
        let results = kept.innermost();
        let results_fill_packs = results.strides[0] == 1 && results.length.is_multiple_of(pack);
        let positions_fit = !in_order || u32::try_from(reduced.count()).is_ok();
        if positions_fit && results_fill_packs && is_aligned(&kept, &reduced) {
            return Self::Columns(Columns::new(kept, &reduced, pack));
        }
        let rows_are_aligned = is_aligned(&reduced, &kept);
        Self::Teams(Teams::new(&kept, reduced, pack, rows_are_aligned))
    }

    /// Into how many parts the elements behind each result are split.
    fn part_count(&self) -> usize {
        let parts = match self {
            Self::Teams(plan) => plan.reduced.walk.count.div_ceil(plan.packs_per_part),
            Self::Columns(plan) => plan.reduced.count.div_ceil(plan.rows_per_part),
        };
        parts.max(1)
    }

    /// If results are split: the shape of what this pass writes, and its axis of parts.
    pub fn parts(&self) -> Option<([usize; 2], usize)> {
        match (self.part_count(), self) {
            (1, _) => None,
            (parts, Self::Teams(plan)) => Some(([plan.kept.count, parts], 1)),
            (parts, Self::Columns(plan)) => Some(([parts, plan.results], 0)),
        }
    }

    pub fn grid(&self) -> Grid {
        let threads = match self {
            // Whole warps, because the shuffles name every lane.
            Self::Teams(plan) => (plan.kept.count << plan.team_shift).next_multiple_of(WARP),
            Self::Columns(plan) => plan.kept.count,
        };
        Grid {
            layers: self.part_count() as u16,
            ..Grid::covering(threads)
        }
    }
}

impl Teams {
    fn new(kept: &Axes<2>, mut reduced: Axes<2>, pack: usize, rows_are_aligned: bool) -> Self {
        let row = reduced.innermost();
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
        let across_results = kept.count() >= WARP && spacing(&kept.innermost()) < spacing(&row);
        let spare_threads = BUSY_THREADS / kept.count().max(1);
        let team = match across_results {
            true => 1,
            false => packs
                .min(spare_threads.max(packs / BATCH))
                .clamp(1, WARP)
                .next_power_of_two(),
        };
        Self {
            kept: kept.walk(),
            reduced,
            packs_per_part: part_length(packs, team, spare_threads),
            team_shift: team.trailing_zeros(),
            has_heads: has_heads.into(),
        }
    }
}

impl Columns {
    fn new(kept: Axes<2>, reduced: &Axes<2>, pack: usize) -> Self {
        let results = kept.count();
        let kept = kept.packs(pack);
        let rows = reduced.0.iter().map(|axis| Axis {
            length: axis.length,
            strides: [axis.strides[0]],
        });
        let spare_threads = BUSY_COLUMNS / kept.walk.count.max(1);
        Self {
            kept: kept.walk,
            reduced: Axes(rows.collect()).walk(),
            rows_per_part: part_length(reduced.count(), 1, spare_threads),
            result_step: kept.steps[1],
            results,
        }
    }
}

/// How many of a result's `packs` one team folds, if `threads` may work on that result.
fn part_length(packs: usize, team: usize, threads: usize) -> usize {
    let parts = (threads / team)
        .min(packs / (team * PACKS_PER_THREAD))
        .clamp(1, u16::MAX.into());
    packs.div_ceil(parts).max(1).next_multiple_of(team * BATCH)
}

fn spacing(axis: &Axis<2>) -> usize {
    axis.strides[0].unsigned_abs()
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

    fn teams(shape: &[usize], address: u64, axes: &[usize]) -> Teams {
        match plan(shape, address, axes) {
            Plan::Teams(teams) => teams,
            Plan::Columns(columns) => panic!("{columns:?}"),
        }
    }

    #[test]
    fn threads_follow_the_dense_axis() {
        assert_eq!(teams(&[100, 1000], 0, &[1]).team_shift, 5);
        assert_eq!(teams(&[100, 1001], 0, &[0]).team_shift, 0);
        assert_eq!(teams(&[100, 1000], 4, &[0]).team_shift, 0);
        assert!(matches!(plan(&[100, 1000], 0, &[0]), Plan::Columns(_)));
    }

    #[test]
    fn only_rows_that_may_be_misaligned_get_heads() {
        assert_eq!(teams(&[3, 100], 0, &[1]).has_heads, 0);
        assert_eq!(teams(&[3, 100], 4, &[1]).has_heads, 1);
        assert_eq!(teams(&[3, 101], 0, &[1]).has_heads, 1);
    }

    #[test]
    fn parts_fit_the_grid_and_always_shrink_the_work() {
        for results in [1, 4, 31, 32, 5000] {
            for length in [0, 1, 127, 128, 4097, 1 << 20, (1 << 40) + 1] {
                for plan in [
                    plan(&[results, length], 0, &[1]),
                    plan(&[length, results], 0, &[0]),
                ] {
                    let parts = plan.part_count();
                    assert_eq!(parts, usize::from(plan.grid().layers));
                    assert!(parts == 1 || parts <= length / PACKS_PER_THREAD);
                }
            }
        }
        assert!(plan(&[1 << 20], 0, &[0]).parts().is_some());
    }
}
