//! Reducing lanes of any length, where all but a few elements are the same.

use std::collections::BTreeSet;

use super::{Window, row_major};
use crate::DType;
use crate::array::input::planted;
use crate::array::ops::{Gather, Pool, PoolKind, Reduce, Reduction, stretch};
use crate::array::{Data, Fill, Input, Layout, NanRule, Op, Tie};

/// How many steps may lie between an input and the reduction. Each may double the search.
const MAX_DEPTH: usize = 12;

/// The row-major positions `start`, `start + step` and so on.
#[derive(Clone, Copy)]
struct Line {
    start: u64,
    step: i64,
    len: u64,
}

impl Line {
    fn at(self, i: u64) -> u64 {
        self.start.wrapping_add_signed(i as i64 * self.step)
    }

    /// The addresses of these positions of `view`, if they too are evenly spaced.
    fn through(self, view: &Layout) -> Option<Self> {
        let (first, last) = (self.start, self.at(self.len - 1));
        let start = view.address(first);
        let mut unit = 1;
        for (length, stride) in merged_axes(view) {
            let span = unit * length;
            if self.step % unit as i64 == 0 && first / span == last / span {
                return Some(Self {
                    start,
                    step: self.step / unit as i64 * stride,
                    ..self
                });
            }
            unit = span;
        }
        None
    }
}

/// The length and stride of each run of axes that act as one, the fastest first.
fn merged_axes(view: &Layout) -> Vec<(u64, i64)> {
    let mut axes: Vec<(u64, i64)> = Vec::new();
    for (length, stride) in view.long_axes().rev() {
        match axes.last_mut() {
            Some((inner, step)) if step.checked_mul(*inner as i64) == Some(stride) => {
                *inner *= length as u64
            }
            _ => axes.push((length as u64, stride)),
        }
    }
    axes
}

impl Window<'_> {
    /// The places on a line through a step's result outside which all its elements are the same.
    fn exceptions(&self, position: usize, line: Line, depth: usize) -> Option<BTreeSet<u64>> {
        let (step, depth) = (&self.program.steps[position], depth.checked_sub(1)?);
        let operands = step.pick(self.layouts);
        match &step.op {
            _ if line.step == 0 => Some(BTreeSet::new()),
            Op::Input(Input {
                fill: Fill::Formula {
                    data: Data::Sparse, ..
                },
                ..
            }) => {
                let ends = [line.start, line.at(line.len - 1)];
                let mut planted = planted(ends[0].min(ends[1]), ends[0].max(ends[1]));
                let distances = planted
                    .by_ref()
                    .take(self.limit)
                    .map(|at| at.abs_diff(line.start));
                let step = line.step.unsigned_abs();
                let places = distances
                    .filter(|distance| distance % step == 0)
                    .map(|distance| distance / step)
                    .collect();
                planted.next().is_none().then_some(places)
            }
            Op::Reshape(reshape) if operands[0].counts_by_column(reshape.order) => None,
            Op::Reshape(_) | Op::Copy(_) => self.exceptions(step.operands[0], line, depth),
            op if op.is_view(&operands) => {
                let view = op.layout(&[&row_major(operands[0])]).ok()?;
                self.exceptions(step.operands[0], line.through(&view)?, depth)
            }
            Op::Unary(_)
            | Op::Binary(_)
            | Op::Compare(_)
            | Op::Where(_)
            | Op::MaskedFill(_)
            | Op::Cast(_) => {
                let mut all = BTreeSet::new();
                for &operand in &step.operands {
                    let view =
                        stretch(&self.layouts[operand], &self.layouts[position].shape).ok()?;
                    all.append(&mut self.exceptions(operand, line.through(&view)?, depth)?);
                }
                Some(all)
            }
            _ => None,
        }
    }

    /// A reduction with a result for each start, of just the exceptions in its lane and a few of the
    /// other elements, their first and last among them.
    pub(super) fn sparsely_reduced(
        &mut self,
        kind: Reduction,
        operand: usize,
        starts: &[u64],
        lane: &Layout,
    ) -> Option<usize> {
        let [(len, step)] = merged_axes(lane)[..] else {
            return None;
        };
        let (mut rows, mut ordinary, mut width) = (Vec::new(), Vec::new(), 0);
        for &start in starts {
            let line = Line { start, step, len };
            let mut places = self.exceptions(operand, line, MAX_DEPTH)?;
            let last = (0..len).rfind(|i| !places.contains(i))?;
            ordinary.push(line.at(last));
            places.insert(last);
            width = width.max(places.len() + 1);
            if width * starts.len() > self.limit || width as u64 > len {
                return None;
            }
            rows.push((line, places));
        }
        for (_, places) in &mut rows {
            let mut next = 0..;
            while places.len() < width {
                places.insert(next.next()?);
            }
        }

        // How many ordinary elements there are must make no difference.
        let dtype = self.layouts[operand].dtype;
        let ordinary = self.look_at(operand, &ordinary)?.into_nominal(dtype);
        let all_are = |values: &[f64]| {
            ordinary
                .iter()
                .all(|&bits| values.contains(&dtype.decode(bits).to_f64()))
        };
        let is_position = matches!(kind, Reduction::ArgMax | Reduction::ArgMin);
        match kind {
            Reduction::Sum | Reduction::Mean => all_are(&[0.0]),
            Reduction::Prod => all_are(&[0.0, 1.0]),
            _ => {
                !is_position
                    || (self.rules.tie != Tie::Any && self.rules.nan != NanRule::Unspecified)
            }
        }
        .then_some(())?;

        let positions = rows
            .iter()
            .flat_map(|(line, places)| places.iter().map(|&i| line.at(i)));
        let flat = self.elements(operand, &Vec::from_iter(positions))?;
        let matrix = self.reshaped(flat, &[rows.len(), 1, width]);
        if kind == Reduction::Mean {
            // An average that counts padding divides by the whole length, whatever it holds.
            let (size, stride) = (vec![len as usize], vec![len as usize]);
            let pool = Pool {
                kind: PoolKind::Avg,
                size,
                stride,
                padding: vec![len as usize / 2],
            };
            return (width as u64 <= len / 4).then(|| self.push(pool, vec![matrix]));
        }
        let reduced = self.push(
            Reduce {
                kind,
                axes: vec![2],
                keep_dims: true,
            },
            vec![matrix],
        );
        if !is_position {
            return Some(reduced);
        }
        let places = self.values(
            DType::I64,
            rows.into_iter().flat_map(|(_, places)| places).collect(),
        );
        let places = self.reshaped(places, &[starts.len(), 1, width]);
        Some(self.push(Gather { axis: 2 }, vec![places, reduced]))
    }
}
