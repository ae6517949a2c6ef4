//! What convolutions, pools, norms and the like make of estimates.

use ndarray::ArrayD;

use super::arithmetic::Arithmetic;
use super::{Estimate, Known, meaning};
use crate::array::ops::{
    Norm, NormKind, PoolKind, ScatterOp, Unary, map_lanes, map_reduced, trace,
};
use crate::array::{Answer, Array, Conventions, Layout, NegativeIds, Op};
use crate::{DType, Number};

/// The elements that a rule reads for one answer, each with its operand's place.
type Reads = [(usize, Estimate)];

/// The result of a valid request that has elements. `None` if no bound can be carried.
pub fn estimate(
    op: &Op,
    operands: &[&Known],
    x: &[ArrayD<Estimate>],
    result: &Layout,
    rules: &Conventions,
) -> Option<Vec<Estimate>> {
    let on = Arithmetic::new(result.dtype, rules);
    let layouts: Vec<_> = operands.iter().map(|x| &x.nominal.layout).collect();
    // What `combine` makes of the elements that the operation's rule reads.
    let by_reads = |combine: &dyn Fn(&Reads) -> Estimate| {
        let rule = op.definition().rule(&layouts, result, rules)?;
        let flat: Vec<_> = x.iter().map(|x| x.as_slice()).collect::<Option<_>>()?;
        let reads = |position| {
            trace(&rule, position)
                .into_iter()
                .map(|(operand, at)| (operand, flat[operand][at]))
        };
        Some(
            (0..result.len())
                .map(|position| combine(&Vec::from_iter(reads(position))))
                .collect::<Vec<_>>(),
        )
    };
    let lane = |reads: &Reads| Vec::from_iter(reads.iter().map(|read| read.1));

    let carried = match meaning(op) {
        Op::Conv(_) | Op::ConvTranspose(_) => return by_reads(&|reads| on.taps(reads)),
        Op::Update(_) => return by_reads(&|reads| on.sum(lane(reads).into_iter())),
        Op::Pool(pool) => {
            let count = pool.size.iter().map(|&length| length as f64).product();
            return by_reads(&|reads| match pool.kind {
                PoolKind::Max => on.extreme(&lane(reads), f64::max),
                PoolKind::Avg => on.share(on.sum(lane(reads).into_iter()), count),
            });
        }
        _ if operands.iter().all(|x| x.is_nominal()) => vec![0.0; result.len()],
        Op::IndexAdd(_) => return on.scattered(op, operands, x),
        Op::Scatter(scatter) if scatter.reduce == ScatterOp::Add => {
            return on.scattered(op, operands, x);
        }
        // The weights add up to 1.
        Op::Resize(_) => {
            let worst = |reads: &[_]| {
                Estimate::near(
                    0.0,
                    lane(reads).iter().map(|x| x.error()).fold(0.0, f64::max),
                )
            };
            errors(by_reads(&worst)?)
        }
        Op::Var(var) => errors(map_reduced(x[0].view(), &var.axes, result.len(), |lane| {
            on.mean_square(&on.centred(lane), lane.len().saturating_sub(var.ddof))
        })),
        Op::Norm(norm) => errors(map_lanes(x[0].view(), result.rank() - 1, |lane| {
            on.norm(norm, lane, &x[1..])
        })),
        _ => return None,
    };
    // The operation's own answers allow for its forms, and the rest for the error of its operands.
    let own = Known::plainly(op, operands, rules).ok()?.expected;
    let each =
        |(position, carried): (usize, f64)| on.unrounded(&own.answer(position)).widened(carried);
    Some(carried.into_iter().enumerate().map(each).collect())
}

/// Twice each error: the subject's result and the nominal one may lie on opposite sides.
fn errors(estimates: Vec<Estimate>) -> Vec<f64> {
    estimates.into_iter().map(|x| 2.0 * x.error()).collect()
}

impl Known {
    /// Whether the subject holds the nominal result and nothing else.
    fn is_nominal(&self) -> bool {
        let holds = |(x, &bits): (&Estimate, _)| {
            x.is_exact() && self.dtype().decode(bits).to_f64() == x.value
        };
        self.estimates
            .iter()
            .flatten()
            .zip(self.nominal.bits())
            .all(holds)
    }
}

impl Arithmetic {
    /// What lies behind an answer, whose last rounding the subject may have skipped.
    fn unrounded(&self, answer: &Answer) -> Estimate {
        let x = match answer {
            Answer::OneOf(choices) => {
                let value = |bits: u64| self.dtype.decode(bits).to_f64();
                let spread = |&bits: &u64| (value(bits) - value(choices[0])).abs();
                Estimate::near(value(choices[0]), choices.iter().map(spread).sum())
            }
            _ => Estimate::of_answer(answer, self.dtype),
        };
        match x.value {
            value if value.is_finite() => x.widened(self.format.ulp(value) / 2.0),
            // An overflow that came from the rounding may not have happened.
            value if value.is_infinite() => Estimate::OPEN,
            _ => x,
        }
    }

    /// The sum of each weight times the element read after it, or times 0 if there is none.
    fn taps(&self, reads: &Reads) -> Estimate {
        let taps = reads.chunk_by(|_, next| next.0 == 0);
        self.sum(taps.map(|tap| match *tap {
            [(_, weight), (_, element)] => weight.times(element, self.accumulator),
            [(_, weight)] if weight.value.is_finite() && !weight.is_open() => Estimate::exact(0.0),
            _ => Estimate::OPEN,
        }))
    }

    fn centred(&self, lane: &[Estimate]) -> Vec<Estimate> {
        let mean = self.share(self.sum(lane.iter().copied()), lane.len() as f64);
        let less_mean = |x: &Estimate| x.plus(mean.with_value(-mean.value), self.accumulator);
        lane.iter().map(less_mean).collect()
    }

    fn mean_square(&self, lane: &[Estimate], count: usize) -> Estimate {
        self.share(
            self.sum(lane.iter().map(|&x| x.times(x, self.accumulator))),
            count as f64,
        )
    }

    /// `parameters` are the weights, and the biases if there are any.
    fn norm(
        &self,
        norm: &Norm,
        lane: Vec<Estimate>,
        parameters: &[ArrayD<Estimate>],
    ) -> Vec<Estimate> {
        let lane = if norm.kind == NormKind::Layer {
            self.centred(&lane)
        } else {
            lane
        };
        let spread = self
            .mean_square(&lane, lane.len())
            .plus(Estimate::exact(norm.eps), self.accumulator);
        let scale = self.reciprocal(self.unary(Unary::Sqrt, spread));
        let each = |(i, x): (usize, Estimate)| {
            let weighted = x
                .times(scale, self.accumulator)
                .times(parameters[0][i], self.accumulator);
            parameters
                .get(1)
                .map_or(weighted, |bias| weighted.plus(bias[i], self.accumulator))
        };
        lane.into_iter().enumerate().map(each).collect()
    }

    /// A scatter that adds is linear, so it sums the errors as it does the values.
    fn scattered(
        &self,
        op: &Op,
        operands: &[&Known],
        x: &[ArrayD<Estimate>],
    ) -> Option<Vec<Estimate>> {
        let ids = operands[1].is_nominal().then_some(&operands[1].nominal)?;
        let rules = Conventions {
            negative_ids: NegativeIds::Wrap,
            ..Conventions::default()
        };
        let sums = |of: fn(&Estimate) -> f64| {
            let [own, sent] = [0, 2].map(|i| {
                let layout = Layout {
                    dtype: DType::F64,
                    ..operands[i].nominal.layout.clone()
                };
                Array::new(
                    layout,
                    x[i].iter()
                        .map(|x| DType::F64.encode(Number::Float(of(x))))
                        .collect(),
                )
            });
            let (layout, sums) = op.evaluate(&[&own, ids, &sent], &rules).ok()?;
            let each = |position| Estimate::of_answer(&sums.answer(position), DType::F64);
            Some(Vec::from_iter((0..layout.len()).map(each)))
        };
        let (values, errors) = (sums(|x| x.value)?, sums(|x| x.error())?);
        let (reaches, counts) = (sums(|x| x.value.abs() + x.error())?, sums(|_| 1.0)?);
        let each = |(i, value): (usize, Estimate)| match reaches[i].high() {
            reach if reach <= self.format.max_finite() / 2.0 => {
                // Each term may be rounded to the dtype, and so may each partial sum.
                let rounding =
                    counts[i].value * (reach * self.format.epsilon() + self.format.ulp(0.0)) / 2.0;
                value.widened(errors[i].high() + rounding)
            }
            _ => Estimate::OPEN,
        };
        Some(values.into_iter().enumerate().map(each).collect())
    }
}
