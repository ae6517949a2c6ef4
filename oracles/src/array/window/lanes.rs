//! Windows whose elements each need whole lanes.

use super::{Narrowed, Window, row_major};
use crate::array::layout::distinct_axes;
use crate::array::ops::{Broadcast, Matmul};
use crate::array::{Layout, Op, Step, axis_index};

impl Window<'_> {
    /// A matrix with a row for each start: the elements that `lane` reaches from there.
    fn lanes(&mut self, step: usize, starts: &[u64], lane: &Layout) -> Option<usize> {
        if starts.len().checked_mul(lane.len())? > self.limit {
            return None;
        }
        let offsets: Vec<_> = (0..lane.len() as u64).map(|p| lane.address(p)).collect();
        let positions: Vec<_> = starts
            .iter()
            .flat_map(|start| offsets.iter().map(move |offset| start + offset))
            .collect();
        let flat = self.elements(step, &positions)?;
        Some(self.reshaped(flat, &[starts.len(), lane.len()]))
    }

    /// `each_row` of the lanes along `axes` that lie behind these positions.
    pub(super) fn reduced(
        &mut self,
        operand: usize,
        axes: &[i64],
        each_row: Op,
        positions: &[u64],
    ) -> Option<Narrowed> {
        let x = row_major(&self.layouts[operand]);
        let reduced = distinct_axes(axes, x.rank()).ok()?;
        let kept = only(&x, |axis| !reduced.contains(&axis));
        let (starts, picks) = distinct(positions.iter().map(|&p| kept.address(p)).collect());
        let lane = only(&x, |axis| reduced.contains(&axis));
        if let Op::Reduce(op) = &each_row
            && starts.len().saturating_mul(lane.len()) > self.limit
        {
            return Some((
                self.sparsely_reduced(op.kind, operand, &starts, &lane)?,
                Some(picks),
            ));
        }
        let lanes = self.lanes(operand, &starts, &lane)?;
        Some((self.push(each_row, vec![lanes]), Some(picks)))
    }

    /// `each_row` of the lanes that hold these positions. Further operands are taken whole.
    pub(super) fn lanewise(
        &mut self,
        step: &Step,
        axis: i64,
        each_row: Op,
        positions: &[u64],
    ) -> Option<Narrowed> {
        let operand = step.operands[0];
        let x = row_major(&self.layouts[operand]);
        let axis = axis_index(axis, x.rank()).ok()?;
        let (length, stride) = (x.shape[axis] as u64, x.strides[axis] as u64);
        let along = |p: u64| p / stride % length;
        let (starts, rows) = distinct(positions.iter().map(|&p| p - along(p) * stride).collect());
        let mut operands = vec![self.lanes(operand, &starts, &only(&x, |other| other == axis))?];
        for &other in &step.operands[1..] {
            operands.push(self.elements(other, &Vec::from_iter(0..length))?);
        }
        let picks = rows
            .into_iter()
            .zip(positions)
            .map(|(row, &p)| row * length + along(p));
        Some((self.push(each_row, operands), Some(picks.collect())))
    }

    /// One product of a row and a column for each position.
    pub(super) fn matmul(
        &mut self,
        step: &Step,
        result: &Layout,
        positions: &[u64],
    ) -> Option<Narrowed> {
        let [a, b] = [0, 1].map(|slot| row_major(&self.layouts[step.operands[slot]]));
        let (has_rows, has_columns) = (a.rank() > 1, b.rank() > 1);
        let mut factors = Vec::new();
        for (slot, x, inner) in [(0, &a, a.rank() - 1), (1, &b, b.rank().saturating_sub(2))] {
            // Without its inner axis, and with a unit axis for the other's, it broadcasts to the result.
            let mut outer = only(x, |axis| axis != inner);
            let unit = if slot == 0 {
                has_columns.then(|| outer.rank())
            } else {
                (has_rows && has_columns).then_some(inner)
            };
            if let Some(axis) = unit {
                outer.shape.insert(axis, 1);
                outer.strides.insert(axis, 0);
            }
            let outer = Op::from(Broadcast {
                shape: result.shape.clone(),
            })
            .layout(&[&outer])
            .ok()?;
            let starts: Vec<_> = positions.iter().map(|&p| outer.address(p)).collect();
            let lanes = self.lanes(step.operands[slot], &starts, &only(x, |axis| axis == inner))?;
            let (count, k) = (positions.len(), x.shape[inner]);
            factors.push(self.reshaped(
                lanes,
                &if slot == 0 {
                    [count, 1, k]
                } else {
                    [count, k, 1]
                },
            ));
        }
        Some((
            self.push(Matmul, factors),
            Some((0..positions.len() as u64).collect()),
        ))
    }
}

/// The distinct values in order, and the place among them of each value.
pub(super) fn distinct(values: Vec<u64>) -> (Vec<u64>, Vec<u64>) {
    let mut sorted = values.clone();
    sorted.sort_unstable();
    sorted.dedup();
    let places = values
        .iter()
        .map(|value| sorted.partition_point(|other| other < value) as u64)
        .collect();
    (sorted, places)
}

/// `x` with only the wanted axes.
fn only(x: &Layout, wanted: impl Fn(usize) -> bool) -> Layout {
    let (shape, strides) = (0..x.rank())
        .filter(|&axis| wanted(axis))
        .map(|axis| (x.shape[axis], x.strides[axis]))
        .unzip();
    Layout {
        shape,
        strides,
        ..*x
    }
}
