//! Windows that must look at ids to know which elements they need.

use std::collections::HashMap;

use super::lanes::distinct;
use super::{Window, row_major};
use crate::DType;
use crate::array::ops::{Scatter, Take, resolve_id};
use crate::array::{Answer, Layout, Op, Step, axis_index};

impl Window<'_> {
    /// The positions in the source that `take` or `gather` reads for these positions.
    pub(super) fn indexed(
        &self,
        step: &Step,
        result: &Layout,
        positions: &[u64],
    ) -> Option<Vec<u64>> {
        let (x, ids) = (
            row_major(&self.layouts[step.operands[0]]),
            row_major(&self.layouts[step.operands[1]]),
        );
        // Two views with the result's shape: of the ids, and of the source at id 0.
        let view = |strides: Vec<i64>| Layout {
            strides,
            ..row_major(result)
        };
        let (axis, id_strides, filler) = match step.op {
            Op::Take(Take { axis }) => {
                let axis = axis_index(axis, x.rank()).ok()?;
                (
                    axis,
                    [
                        &vec![0; axis][..],
                        &ids.strides,
                        &vec![0; x.rank() - axis - 1],
                    ]
                    .concat(),
                    ids.rank(),
                )
            }
            Op::Gather(ref gather) => (
                axis_index(gather.axis, x.rank()).ok()?,
                ids.strides.clone(),
                1,
            ),
            _ => return None,
        };
        let (of_ids, of_x) = (
            view(id_strides),
            view([&x.strides[..axis], &vec![0; filler], &x.strides[axis + 1..]].concat()),
        );
        let id_positions: Vec<_> = positions.iter().map(|&p| of_ids.address(p)).collect();
        let targets = self.ids(step.operands[1], &id_positions, x.shape[axis])?;
        let source = |(&p, id): (&u64, u64)| of_x.address(p) + id * x.strides[axis] as u64;
        Some(positions.iter().zip(targets).map(source).collect())
    }

    /// The places on an axis of this length that some elements of a step's result name.
    fn ids(&self, step: usize, positions: &[u64], length: usize) -> Option<Vec<u64>> {
        let (dtype, expected) = (self.layouts[step].dtype, self.look_at(step, positions)?);
        let place = |i: usize| match expected.answer(i) {
            Answer::Bits(bits) => resolve_id(dtype.decode(bits).to_i128(), length, &self.rules)
                .ok()
                .map(|id| id as u64),
            _ => None,
        };
        (0..positions.len()).map(place).collect()
    }

    /// A scatter along one axis, of just the elements that are sent to these positions. An
    /// `index_add` is a scatter whose lanes all have the same ids.
    pub(super) fn scattered(
        &mut self,
        step: &Step,
        op: &Scatter,
        positions: &[u64],
    ) -> Option<usize> {
        let [x, mut ids, src] = [0, 1, 2].map(|slot| row_major(&self.layouts[step.operands[slot]]));
        let axis = axis_index(op.axis, x.rank()).ok()?;
        if let Op::IndexAdd(_) = step.op {
            ids.shape = src.shape.clone();
            ids.strides = (0..x.rank()).map(|other| (other == axis).into()).collect();
        }
        let (length, id_stride) = (ids.shape[axis] as u64, ids.strides[axis] as u64);

        // For each position that a lane of ids reaches: the id it answers to, and where the lanes start.
        let mut reached = Vec::new();
        for (place, &position) in positions.iter().enumerate() {
            let mut index = x.index_of(position as usize);
            let id = std::mem::take(&mut index[axis]) as u64;
            if index.iter().zip(&ids.shape).all(|(i, length)| i < length) {
                let start = ids.address(ids.position_of(index.clone()) as u64);
                reached.push((start, (place as u64, id, src.position_of(index) as u64)));
            }
        }
        let (starts, rows) = distinct(reached.iter().map(|&(start, _)| start).collect());
        if starts.len().checked_mul(length as usize)? > self.limit {
            return None;
        }
        let lanes = starts
            .iter()
            .flat_map(|start| (0..length).map(move |i| start + i * id_stride));
        let mut senders: HashMap<_, Vec<_>> = HashMap::new();
        for (i, id) in
            (0..).zip(self.ids(step.operands[1], &Vec::from_iter(lanes), x.shape[axis])?)
        {
            senders
                .entry((i / length, id))
                .or_default()
                .push(i % length);
        }

        let (mut targets, mut sources) = (Vec::new(), Vec::new());
        for (row, (_, (place, id, start))) in rows.into_iter().zip(reached) {
            for i in senders.get(&(row, id)).into_iter().flatten() {
                targets.push(place);
                sources.push(start + i * src.strides[axis] as u64);
            }
            if sources.len() > self.limit {
                return None;
            }
        }
        let operands = vec![
            self.elements(step.operands[0], positions)?,
            self.values(DType::U64, targets),
            self.elements(step.operands[2], &sources)?,
        ];
        Some(self.push(Scatter { axis: 0, ..*op }, operands))
    }
}
