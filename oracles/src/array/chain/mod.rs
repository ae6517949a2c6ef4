//! Judging a chain of which the subject shows only the ends, as a fused kernel does.
//!
//! A step on values that are certain has the operation's own answers. After that, each element
//! carries a bound on its error, which is zero for as long as no order of evaluation can round.

mod arithmetic;
mod estimate;
mod layers;
mod moves;

use estimate::Estimate;
use moves::only_moves;
use ndarray::ArrayD;

use super::ops::Unary;
use super::{Answer, Array, Conventions, Expected, Layout, NoResult, Op, Program};
use crate::{DType, Number};

/// A program with the steps whose results the subject shows.
#[doc(hidden)]
#[derive(Clone, Debug)]
pub struct Chain {
    pub program: Program,
    pub shown: Vec<usize>,
    /// The inputs that are literals which their dtype cannot hold. A subject may have more digits.
    pub rounded_literals: Vec<usize>,
}

/// What is known of one step's result.
struct Known {
    /// One result that is right.
    nominal: Array,
    expected: Expected,
    /// What later steps may be given. `None` if that is the nominal result and nothing else.
    estimates: Option<Vec<Estimate>>,
}

impl Chain {
    /// The right answers for each shown step. `input` gives the elements of the input at a step, in
    /// row-major order, unless they are those of its fill.
    pub fn evaluate(
        &self,
        conventions: &Conventions,
        mut input: impl FnMut(usize) -> Option<Vec<u64>>,
    ) -> Result<Vec<Expected>, NoResult> {
        let mut results: Vec<Known> = Vec::with_capacity(self.program.steps.len());
        for (position, step) in self.program.steps.iter().enumerate() {
            let operands = step.pick(&results);
            let multiplies = matches!(
                meaning(&step.op),
                Op::Matmul(_) | Op::Conv(_) | Op::ConvTranspose(_)
            );
            let cut: Vec<_> = (operands.iter())
                .map(|x| (multiplies && conventions.tf32_products).then(|| x.in_tf32())?)
                .collect();
            let operands: Vec<_> = (cut.iter().zip(operands))
                .map(|(cut, whole)| cut.as_ref().unwrap_or(whole))
                .collect();
            let layouts: Vec<_> = operands.iter().map(|x| &x.nominal.layout).collect();
            let layout = step.op.layout(&layouts)?;
            results.push(match &step.op {
                Op::Input(fill) => {
                    let known =
                        Known::certain(layout, input(position).unwrap_or_else(|| fill.bits()));
                    if self.rounded_literals.contains(&position) {
                        known.with_more_digits()
                    } else {
                        known
                    }
                }
                op if layout.is_empty() || operands.is_empty() => {
                    Known::plainly(op, &operands, conventions)?
                }
                op if only_moves(op, &layouts) => Known::moved(op, &operands, conventions)?,
                op if layout.dtype.is_float() => Known::floats(
                    op,
                    &operands,
                    layout,
                    self.program.is_used(position),
                    conventions,
                )?,
                op => Known::integers(op, &operands, conventions)?,
            });
        }
        Ok(self
            .shown
            .iter()
            .map(|&step| results[step].expected.clone())
            .collect())
    }
}

/// The operation that an excerpt is of, or else `op`.
fn meaning(op: &Op) -> &Op {
    match op {
        Op::Excerpt(excerpt) => excerpt.op(),
        _ => op,
    }
}

fn estimate(op: &Op, operands: &[&Known], result: &Layout, rules: &Conventions) -> Vec<Estimate> {
    let estimates: Vec<_> = operands.iter().map(|x| x.to_estimates(rules)).collect();
    arithmetic::estimate(op, &estimates, operands[0].dtype(), result, rules)
        .or_else(|| layers::estimate(op, operands, &estimates, result, rules))
        .unwrap_or_else(|| vec![Estimate::OPEN; result.len()])
}

impl Known {
    fn certain(layout: Layout, bits: Vec<u64>) -> Self {
        Self {
            expected: Expected::Exact(bits.clone()),
            nominal: Array::new(layout, bits),
            estimates: None,
        }
    }

    fn judged(layout: Layout, expected: Expected, estimates: Option<Vec<Estimate>>) -> Self {
        let bits = expected.clone().into_nominal(layout.dtype);
        Self {
            nominal: Array::new(layout, bits),
            expected,
            estimates,
        }
    }

    /// The operation's own answers for the nominal operands.
    fn plainly(op: &Op, operands: &[&Self], rules: &Conventions) -> Result<Self, NoResult> {
        let nominals: Vec<_> = operands.iter().map(|x| &x.nominal).collect();
        let (layout, expected) = op.evaluate(&nominals, rules)?;
        Ok(Self::judged(layout, expected, None))
    }

    fn with_more_digits(self) -> Self {
        let dtype = self.dtype();
        let value = dtype.decode(self.nominal.bits()[0]).to_f64();
        let ulp = dtype.float_format().map_or(0.0, |format| format.ulp(value));
        let estimate = if value.is_finite() {
            Estimate::near(value, ulp / 2.0)
        } else {
            Estimate::OPEN
        };
        Self {
            expected: Expected::Judged(vec![estimate.answer(dtype)]),
            estimates: Some(vec![estimate]),
            ..self
        }
    }

    /// As a tensor core may read it, which is without the last 13 bits. `None` if it loses nothing.
    fn in_tf32(&self) -> Option<Self> {
        let format = self
            .dtype()
            .float_format()
            .filter(|_| self.dtype() == DType::F32)?;
        let fits = |x: &Estimate| x.is_exact() && x.value % (8192.0 * format.ulp(x.value)) == 0.0;
        let whole = || (0..self.nominal.layout.len()).map(|position| self.estimate_at(position));
        let cut = |x: Estimate| match fits(&x) {
            true => x,
            false => x.widened(8192.0 * format.ulp(x.value.abs() + x.error())),
        };
        (!whole().all(|x| fits(&x))).then(|| Self {
            nominal: self.nominal.clone(),
            expected: self.expected.clone(),
            estimates: Some(whole().map(cut).collect()),
        })
    }

    fn dtype(&self) -> DType {
        self.nominal.layout.dtype
    }

    fn estimate_at(&self, position: usize) -> Estimate {
        match &self.estimates {
            Some(estimates) => estimates[position],
            None => {
                let number = self.dtype().decode(self.nominal.bits()[position]);
                let value = number.to_f64();
                let is_rounded = matches!(number, Number::Int(n) if value as i128 != n);
                Estimate::near(
                    value,
                    if is_rounded {
                        value.abs() * f64::EPSILON
                    } else {
                        0.0
                    },
                )
            }
        }
    }

    fn to_estimates(&self, rules: &Conventions) -> ArrayD<Estimate> {
        let flushed_below = self
            .dtype()
            .float_format()
            .filter(|_| rules.flushes_subnormals)
            .map_or(0.0, |format| format.min_normal());
        let estimates = (0..self.nominal.layout.len()).map(|position| {
            let x = self.estimate_at(position);
            let may_flush =
                x.value.abs() - x.error() < flushed_below && x.value.abs() + x.error() > 0.0;
            if may_flush {
                x.widened(flushed_below)
            } else {
                x
            }
        });
        ArrayD::from_shape_vec(&self.nominal.layout.shape[..], estimates.collect())
            .expect("one for each element")
    }

    fn floats(
        op: &Op,
        operands: &[&Self],
        layout: Layout,
        is_used: bool,
        rules: &Conventions,
    ) -> Result<Self, NoResult> {
        // A kernel may use the fast forms of these two, which the estimates allow for.
        let is_plain = operands.iter().all(|x| x.estimates.is_none())
            && !matches!(op, Op::Unary(Unary::Exp | Unary::Log));
        if is_plain && !is_used {
            return Self::plainly(op, operands, rules);
        }
        let (dtype, unrounded) = (layout.dtype, estimate(op, operands, &layout, rules));
        let estimates = is_used.then(|| unrounded.iter().map(|x| x.kept_in(dtype)).collect());
        if is_plain {
            return Ok(Self {
                estimates,
                ..Self::plainly(op, operands, rules)?
            });
        }
        let answers = unrounded.iter().map(|x| {
            let is_tiny = rules.may_flush(dtype, Number::Float(x.value.abs() + x.error()))
                || rules.may_flush(dtype, Number::Float(x.value));
            if is_tiny {
                Answer::Any
            } else {
                x.answer(dtype)
            }
        });
        Ok(Self::judged(
            layout,
            Expected::Judged(answers.collect()),
            estimates,
        ))
    }

    /// The answers for the nominal operands, where every other right operand gives the same.
    fn integers(op: &Op, operands: &[&Self], rules: &Conventions) -> Result<Self, NoResult> {
        let mut known = Self::plainly(op, operands, rules)?;
        let (dtype, count) = (known.dtype(), known.nominal.layout.len());
        let is_open = |x: &&Self| {
            let is_doubtful = |e: &Estimate| e.is_open() || (x.dtype().is_float() && !e.is_exact());
            x.estimates.iter().flatten().any(is_doubtful)
        };
        let doubts = match operands[0].dtype().is_float() {
            true if operands.iter().any(|x| x.estimates.is_some()) => {
                estimate(op, operands, &known.nominal.layout, rules)
            }
            // Estimates of integers do not wrap, so the values are left out and only openness spreads.
            false if operands.iter().any(is_open) => {
                let mark = |x: Estimate| if x.is_open() { x } else { Estimate::exact(0.0) };
                let marks: Vec<_> = operands
                    .iter()
                    .map(|x| x.to_estimates(rules).mapv(mark))
                    .collect();
                arithmetic::estimate(op, &marks, dtype, &known.nominal.layout, rules)
                    .unwrap_or_else(|| vec![Estimate::OPEN; count])
            }
            _ => Vec::new(),
        };
        if !doubts.is_empty() {
            let answer = |(position, doubt): (usize, &Estimate)| {
                if doubt.is_open() {
                    Answer::Any
                } else {
                    known.expected.answer(position)
                }
            };
            known.expected = Expected::Judged(doubts.iter().enumerate().map(answer).collect());
        }
        let is_settled =
            |position: usize| matches!(known.expected.answer(position), Answer::Bits(_));
        if !(0..count).all(is_settled) {
            let estimates = (0..count).map(|position| {
                if is_settled(position) {
                    known.estimate_at(position)
                } else {
                    Estimate::OPEN
                }
            });
            known.estimates = Some(estimates.collect());
        }
        Ok(known)
    }
}
