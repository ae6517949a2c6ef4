//! Answers for a few elements of a result that is too large to hold.
//!
//! Each operation says here which elements of its operands a window of its result needs. That makes
//! a small program, which the operations' ordinary definitions then evaluate.

mod indexed;
mod lanes;
mod sparse;

use super::ops::{
    CopyMode, Excerpt, IndexAdd, Lanewise, Reduce, Reshape, Scatter, ScatterOp, Take, Var, Where,
    stretch,
};
use super::{Array, Chain, Conventions, Expected, Fill, Input, Layout, Op, Order, Program, Step};
use crate::{DType, Number};

/// The most elements that a window may need from any one step.
#[doc(hidden)]
pub const MAX_WINDOW: usize = 1 << 20;

impl Program {
    /// A small program whose last step gives the elements at these row-major positions of a step's
    /// result, as one axis. `None` if the step is invalid, or they need too many others.
    #[doc(hidden)]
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
            rules: *conventions,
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
#[doc(hidden)]
pub struct Window<'a> {
    program: &'a Program,
    layouts: &'a [Layout],
    known: &'a [Option<Array>],
    /// Gives an input's element, unless that is its fill's.
    input: &'a dyn Fn(usize, u64) -> Option<u64>,
    limit: usize,
    rules: Conventions,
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
            rules: Conventions::default(),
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
        self.rules = *rules;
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

    /// The answers for some elements of a step, on which the small program depends.
    fn look_at(&self, step: usize, positions: &[u64]) -> Option<Expected> {
        let window = Window {
            input: self.input,
            ..Window::new(self.program, self.layouts, self.known)
        };
        window.expected(step, positions, &self.rules)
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
            | Op::Expand(_)
            | Op::SlidingWindows(_) => {
                let view = step.op.layout(&[&row_major(operands[0])]).ok()?;
                return self.narrow(step.operands[0], &each(&|p| view.address(p)));
            }
            Op::Unary(_)
            | Op::Binary(_)
            | Op::Compare(_)
            | Op::Where(_)
            | Op::MaskedFill(_)
            | Op::Cast(_) => {
                let stretched = step.operands.iter().map(|&operand| {
                    let view = stretch(&self.layouts[operand], &result.shape).ok()?;
                    self.elements(operand, &each(&|p| view.address(p)))
                });
                let x: Vec<_> = stretched.collect::<Option<_>>()?;
                match step.op {
                    Op::MaskedFill(_) => self.push(Where, vec![x[1], x[2], x[0]]),
                    _ => self.push(step.op.clone(), x),
                }
            }
            Op::Reduce(op) => {
                let each_row = Reduce {
                    axes: vec![1],
                    keep_dims: false,
                    ..*op
                };
                return self.reduced(step.operands[0], &op.axes, each_row.into(), positions);
            }
            Op::Var(op) => {
                let each_row = Var {
                    axes: vec![1],
                    keep_dims: false,
                    ..*op
                };
                return self.reduced(step.operands[0], &op.axes, each_row.into(), positions);
            }
            Op::Lanewise(op) => {
                let each_row = Lanewise { axis: 1, ..*op };
                return self.lanewise(step, op.axis, each_row.into(), positions);
            }
            Op::Norm(_) => return self.lanewise(step, -1, step.op.clone(), positions),
            Op::Scatter(op) => self.scattered(step, op, positions)?,
            &Op::IndexAdd(IndexAdd { axis }) => self.scattered(
                step,
                &Scatter {
                    axis,
                    reduce: ScatterOp::Add,
                },
                positions,
            )?,
            Op::Matmul(_) => return self.matmul(step, result, positions),
            Op::Take(_) | Op::Gather(_) => {
                let sources = self.indexed(step, result, positions)?;
                return self.narrow(step.operands[0], &sources);
            }
            _ => self.excerpt(step, positions)?,
        };
        Some((narrowed, None))
    }

    /// An operation with a rule says itself which elements it reads.
    fn excerpt(&mut self, step: &Step, positions: &[u64]) -> Option<usize> {
        let operands = step.pick(self.layouts);
        if step
            .op
            .reads_per_element(&operands)
            .checked_mul(positions.len())?
            / 2
            > self.limit
        {
            return None;
        }
        let excerpt = Excerpt::new(&step.op, &operands, positions, &self.rules)?;
        let needs = step.operands.iter().zip(excerpt.needs());
        let held = needs
            .map(|(&operand, needs)| self.elements(operand, needs))
            .collect::<Option<_>>()?;
        Some(self.push(excerpt, held))
    }
}

fn row_major(layout: &Layout) -> Layout {
    Layout::dense(layout.dtype, layout.shape.clone()).expect("it is the shape of a result")
}
