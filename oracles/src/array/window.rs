//! Answers for a few elements of a result that is too large to hold.
//!
//! Each operation says here which elements of its operands a window of its result needs. That makes
//! a small program, which the operations' ordinary definitions then evaluate.

use super::ops::{CopyMode, Lanewise, Matmul, Reduce, Reshape, Take};
use super::{
    Array, Chain, Conventions, Expected, Fill, Input, Layout, Op, Order, Program, Step, axis_index,
};
use crate::{DType, Number};

/// The most elements that a window may need from any one step.
pub const MAX_WINDOW: usize = 1 << 20;

impl Program {
    /// A small program whose last step gives the elements at these row-major positions of a step's
    /// result, as one axis. `None` if the step is invalid, or they need too many others.
    pub fn window(&self, step: usize, positions: &[u64]) -> Option<Program> {
        let layouts = self.layouts();
        let mut window = Window::new(self, layouts.get(..=step)?, &[]);
        window.elements(step, positions)?;
        Some(window.small)
    }
}

impl Chain {
    /// As [`Chain::evaluate`], for some row-major positions of one step. `None` if they need more
    /// than `limit` elements of any other. `input` gives one element of the input at a step.
    pub fn evaluate_at(
        &self,
        (step, positions): (usize, &[u64]),
        limit: usize,
        conventions: &Conventions,
        input: &dyn Fn(usize, u64) -> Option<u64>,
    ) -> Option<Expected> {
        let layouts = self.program.layouts();
        let mut window = Window {
            input,
            limit,
            ..Window::new(&self.program, layouts.get(..=step)?, &[])
        };
        let shown = vec![window.elements(step, positions)?];
        let literals = window
            .inputs
            .iter()
            .filter(|(_, origin)| self.rounded_literals.contains(origin));
        let rounded_literals = literals.map(|&(small, _)| small).collect();
        Self {
            program: window.small,
            shown,
            rounded_literals,
        }
        .evaluate(conventions, |_| None)
        .ok()?
        .pop()
    }
}

/// Builds the small program for a window.
pub struct Window<'a> {
    program: &'a Program,
    layouts: &'a [Layout],
    known: &'a [Option<Array>],
    /// Gives an input's element, unless that is its fill's.
    input: &'a dyn Fn(usize, u64) -> Option<u64>,
    limit: usize,
    small: Program,
    /// The steps of the small program that hold part of an input, each with that input's step.
    inputs: Vec<(usize, usize)>,
}

/// A step of the small program, and which of its elements are wanted if not all.
type Narrowed = (usize, Option<Vec<u64>>);

impl<'a> Window<'a> {
    /// `layouts` are those of the steps' results. A result that is `known` is taken as it is.
    pub fn new(program: &'a Program, layouts: &'a [Layout], known: &'a [Option<Array>]) -> Self {
        Self {
            program,
            layouts,
            known,
            input: &|_, _| None,
            limit: MAX_WINDOW,
            small: Program::default(),
            inputs: Vec::new(),
        }
    }

    /// The right answers at these row-major positions of a step's result.
    pub fn expected(
        mut self,
        step: usize,
        positions: &[u64],
        rules: &Conventions,
    ) -> Option<Expected> {
        let (_, picks) = self.narrow(step, positions)?;
        let last = self.small.steps.pop()?;
        let results = self.small.evaluate(rules).ok()?;
        let (_, all) = last.op.evaluate(&last.pick(&results), rules).ok()?;
        Some(match picks {
            Some(picks) => Expected::Judged(
                picks
                    .into_iter()
                    .map(|pick| all.answer(pick as usize))
                    .collect(),
            ),
            None => all,
        })
    }

    fn push(&mut self, op: impl Into<Op>, operands: Vec<usize>) -> usize {
        self.small.steps.push(Step {
            op: op.into(),
            operands,
        });
        self.small.steps.len() - 1
    }

    fn values(&mut self, dtype: DType, bits: Vec<u64>) -> usize {
        self.push(
            Input {
                dtype,
                shape: vec![bits.len()],
                fill: Fill::Values(bits),
            },
            Vec::new(),
        )
    }

    fn reshaped(&mut self, step: usize, shape: &[usize]) -> usize {
        let shape = shape.iter().map(|&length| length as i64).collect();
        self.push(
            Reshape {
                shape,
                order: Order::C,
                copy: CopyMode::IfNeeded,
            },
            vec![step],
        )
    }

    /// A step of the small program with exactly these elements, on one axis.
    fn elements(&mut self, step: usize, positions: &[u64]) -> Option<usize> {
        let (narrowed, Some(picks)) = self.narrow(step, positions)? else {
            return Some(self.small.steps.len() - 1);
        };
        let flat = self.push(
            Reshape {
                shape: vec![-1],
                order: Order::C,
                copy: CopyMode::IfNeeded,
            },
            vec![narrowed],
        );
        let picks = self.values(DType::U64, picks);
        Some(self.push(Take { axis: 0 }, vec![flat, picks]))
    }

    fn narrow(&mut self, position: usize, positions: &[u64]) -> Option<Narrowed> {
        if positions.len() > self.limit || self.small.steps.len() > super::MAX_STEPS {
            return None;
        }
        let (step, result) = (&self.program.steps[position], &self.layouts[position]);
        let each = |f: &dyn Fn(u64) -> u64| positions.iter().map(|&p| f(p)).collect::<Vec<_>>();
        if let Some(Some(array)) = self.known.get(position) {
            return Some((
                self.values(result.dtype, each(&|p| array.bits()[p as usize])),
                None,
            ));
        }
        let operands = step.pick(self.layouts);
        let narrowed = match &step.op {
            _ if positions.is_empty() => self.values(result.dtype, Vec::new()),
            Op::Input(input) => {
                let given = self.input;
                let element =
                    |p| given(position, p).unwrap_or_else(|| input.fill.element(input.dtype, p));
                self.inputs.push((self.small.steps.len(), position));
                if result.len() == 1 {
                    return Some((
                        self.values(input.dtype, vec![element(0)]),
                        Some(each(&|_| 0)),
                    ));
                }
                self.values(input.dtype, each(&element))
            }
            Op::Arange(range) => {
                let value = |p| {
                    Number::Int(i128::from(range.start) + i128::from(p) * i128::from(range.step))
                };
                self.values(range.dtype, each(&|p| range.dtype.encode(value(p))))
            }
            Op::Reshape(reshape) if operands[0].counts_by_column(reshape.order) => {
                let by_column = row_major(&result.clone().transposed()).transposed();
                let from = row_major(operands[0]).transposed();
                return self.narrow(
                    step.operands[0],
                    &each(&|p| from.address(by_column.address(p))),
                );
            }
            Op::Reshape(_) | Op::Copy(_) => return self.narrow(step.operands[0], positions),
            // In a row-major operand, an element's address is its position.
            Op::Permute(_)
            | Op::Slice(_)
            | Op::Flip(_)
            | Op::Broadcast(_)
            | Op::Squeeze(_)
            | Op::Expand(_) => {
                let view = step.op.layout(&[&row_major(operands[0])]).ok()?;
                return self.narrow(step.operands[0], &each(&|p| view.address(p)));
            }
            Op::Unary(_) | Op::Binary(_) | Op::Compare(_) | Op::Where(_) | Op::Cast(_) => {
                let stretched = step.operands.iter().map(|&operand| {
                    let view = stretch(&self.layouts[operand], &result.shape);
                    self.elements(operand, &each(&|p| view.address(p)))
                });
                let stretched = stretched.collect::<Option<_>>()?;
                self.push(step.op.clone(), stretched)
            }
            Op::Reduce(reduce) => {
                let x = row_major(operands[0]);
                let is_reduced = |axis| {
                    reduce
                        .axes
                        .iter()
                        .any(|&named| axis_index(named, x.rank()) == Ok(axis))
                };
                let kept = only(&x, |axis| !is_reduced(axis));
                let (starts, picks) = distinct(each(&|p| kept.address(p)));
                let lanes = self.lanes(step.operands[0], &starts, &only(&x, is_reduced))?;
                let each_lane = Reduce {
                    axes: vec![1],
                    keep_dims: false,
                    ..*reduce
                };
                return Some((self.push(each_lane, vec![lanes]), Some(picks)));
            }
            Op::Lanewise(op) => return self.lanewise(op, step.operands[0], positions),
            Op::Matmul(_) => self.matmul(step, result, positions)?,
            Op::Take(_) | Op::Gather(_) => {
                let sources = self.indexed(step, result, positions)?;
                return self.narrow(step.operands[0], &sources);
            }
        };
        Some((narrowed, None))
    }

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

    fn lanewise(&mut self, op: &Lanewise, operand: usize, positions: &[u64]) -> Option<Narrowed> {
        let x = row_major(&self.layouts[operand]);
        let axis = axis_index(op.axis, x.rank()).ok()?;
        let (length, stride) = (x.shape[axis] as u64, x.strides[axis] as u64);
        let along = |p: u64| p / stride % length;
        let (starts, rows) = distinct(positions.iter().map(|&p| p - along(p) * stride).collect());
        let lanes = self.lanes(operand, &starts, &only(&x, |other| other == axis))?;
        let picks = rows
            .into_iter()
            .zip(positions)
            .map(|(row, &p)| row * length + along(p));
        Some((
            self.push(Lanewise { axis: 1, ..*op }, vec![lanes]),
            Some(picks.collect()),
        ))
    }

    /// One product of a row and a column for each position.
    fn matmul(&mut self, step: &Step, result: &Layout, positions: &[u64]) -> Option<usize> {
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
            let outer = stretch_strides(&outer, &result.shape);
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
        let products = self.push(Matmul, factors);
        Some(self.reshaped(products, &[positions.len()]))
    }

    /// The positions in the source that `take` or `gather` reads for these positions.
    fn indexed(&self, step: &Step, result: &Layout, positions: &[u64]) -> Option<Vec<u64>> {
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
        let window = Window {
            input: self.input,
            ..Window::new(self.program, self.layouts, self.known)
        };
        let values = window
            .expected(step.operands[1], &id_positions, &Conventions::default())?
            .into_nominal(ids.dtype);
        let source = |(&p, bits)| match ids.dtype.decode(bits) {
            Number::Int(id) if (0..x.shape[axis] as i128).contains(&id) => {
                Some(of_x.address(p) + id as u64 * x.strides[axis] as u64)
            }
            _ => None,
        };
        positions.iter().zip(values).map(source).collect()
    }
}

/// The distinct values in order, and the place among them of each value.
fn distinct(values: Vec<u64>) -> (Vec<u64>, Vec<u64>) {
    let mut sorted = values.clone();
    sorted.sort_unstable();
    sorted.dedup();
    let places = values
        .iter()
        .map(|value| sorted.partition_point(|other| other < value) as u64)
        .collect();
    (sorted, places)
}

fn row_major(layout: &Layout) -> Layout {
    Layout::dense(layout.dtype, layout.shape.clone()).expect("it is the shape of a result")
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

fn stretch(x: &Layout, shape: &[usize]) -> Layout {
    stretch_strides(&row_major(x), shape)
}

fn stretch_strides(x: &Layout, shape: &[usize]) -> Layout {
    let broadcast = Op::from(super::ops::Broadcast {
        shape: shape.to_vec(),
    });
    broadcast
        .layout(&[x])
        .expect("the operands broadcast to their result")
}
