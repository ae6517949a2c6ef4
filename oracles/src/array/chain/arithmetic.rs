//! What each operation that computes makes of estimates. Where the result is an integer, the only
//! question is whether it is open.

use ndarray::{ArrayD, ArrayViewD};

use super::estimate::Estimate;
use crate::array::ops::{
    Binary, DIVISION_ULPS, LaneOp, Lanewise, ROOT_EXP_LOG_ULPS, Reduction, TANH_ULPS, Unary,
    accumulator, approximate_ulps, map_dots, map_lanes, map_reduced, running_mean_roundings,
    softmax,
};
use crate::array::{Answer, Conventions, Layout, NanRule, Op, axis_index};
use crate::{DType, FloatFormat, Number};

/// The absolute error that CUDA documents for `__logf` near 1.
const FAST_LOG_ERROR: f64 = 1.0 / (1 << 21) as f64;

/// Arithmetic on elements of one dtype.
pub struct Arithmetic {
    pub dtype: DType,
    pub format: FloatFormat,
    pub accumulator: FloatFormat,
    nan: NanRule,
}

/// The result of a valid request that has elements, before its last rounding. `dtype` is the
/// operands'. `None` for an operation that is not one of these.
pub fn estimate(
    op: &Op,
    x: &[ArrayD<Estimate>],
    dtype: DType,
    result: &Layout,
    rules: &Conventions,
) -> Option<Vec<Estimate>> {
    let on = Arithmetic::new(dtype, rules);
    let stretched = |i: usize| {
        x[i].broadcast(&result.shape[..])
            .expect("the layout was checked")
    };
    let pairs = || stretched(0).into_iter().zip(stretched(1));
    Some(match op {
        Op::Unary(op) => x[0].iter().map(|&x| on.unary(*op, x)).collect(),
        Op::Binary(op) => pairs().map(|(&a, &b)| on.binary(*op, a, b)).collect(),
        Op::Compare(_) => pairs()
            .map(|(&a, &b)| settled_if(is_ordered(a, b)))
            .collect(),
        Op::Cast(_) => x[0].iter().map(|&x| on.cast(x, result.dtype)).collect(),
        Op::Reduce(op) => map_reduced(x[0].view(), &op.axes, result.len(), |lane| {
            on.reduce(op.kind, lane)
        }),
        Op::Lanewise(op) => on.lanewise(op, x[0].view()),
        Op::Matmul(_) => map_dots(x[0].view(), x[1].view(), |row, column| {
            on.sum(
                row.iter()
                    .zip(column)
                    .map(|(a, &b)| a.times(b, on.accumulator)),
            )
        }),
        _ => return None,
    })
}

fn settled_if(is_settled: bool) -> Estimate {
    if is_settled {
        Estimate::exact(0.0)
    } else {
        Estimate::OPEN
    }
}

/// Whether the two compare the same way whatever their errors.
fn is_ordered(a: Estimate, b: Estimate) -> bool {
    (a.is_exact() && b.is_exact()) || a.high() < b.low() || b.high() < a.low()
}

/// `f` of `x`, for an `f` that only rises or only falls.
fn monotone(x: Estimate, f: impl Fn(f64) -> f64) -> Estimate {
    let value = f(x.value);
    if x.is_exact() && (value.is_finite() || !x.value.is_finite()) {
        return Estimate::exact(value);
    }
    let (below, above) = ((f(x.low()) - value).abs(), (f(x.high()) - value).abs());
    if x.is_open() || !(below + above).is_finite() {
        Estimate::OPEN
    } else {
        Estimate::near(value, below.max(above))
    }
}

impl Arithmetic {
    pub fn new(dtype: DType, rules: &Conventions) -> Self {
        let dtype = if dtype.is_float() { dtype } else { DType::F64 };
        Self {
            dtype,
            format: dtype.float_format().expect("it is a float"),
            accumulator: accumulator(dtype),
            nan: rules.nan,
        }
    }

    /// Allows for a function that is not correctly rounded, and whose fast form flushes subnormals.
    fn approximate(&self, x: Estimate, ulps: f64) -> Estimate {
        if !x.value.is_finite() {
            return x;
        }
        let ulp = self.format.ulp(x.value.abs() + x.error());
        x.widened(approximate_ulps(self.dtype, ulps) * ulp + self.accumulator.min_normal())
    }

    pub fn reciprocal(&self, x: Estimate) -> Estimate {
        if x.value.abs() <= x.error() {
            return Estimate::OPEN;
        }
        self.approximate(monotone(x, f64::recip), DIVISION_ULPS)
    }

    pub fn unary(&self, op: Unary, x: Estimate) -> Estimate {
        match op {
            Unary::Negative => x.with_value(-x.value),
            Unary::Abs => x.with_value(x.value.abs()),
            Unary::Square => x.times(x, self.format),
            Unary::Sign if x.value.is_nan() && self.nan != NanRule::Propagate => Estimate::OPEN,
            Unary::Sign => monotone(x, |x| if x == 0.0 { x } else { x.signum() }),
            Unary::Floor => monotone(x, f64::floor),
            Unary::Ceil => monotone(x, f64::ceil),
            Unary::Sqrt => self.approximate(monotone(x, f64::sqrt), ROOT_EXP_LOG_ULPS),
            Unary::Reciprocal => self.reciprocal(x),
            Unary::Exp => {
                // A GPU scales the argument to base 2 first, by a rounded constant.
                let scaled = x.widened(2.0 * self.accumulator.epsilon() * x.magnitude());
                self.approximate(monotone(scaled, f64::exp), ROOT_EXP_LOG_ULPS)
            }
            Unary::Log => {
                let fast = if self.dtype == DType::F64 {
                    0.0
                } else {
                    FAST_LOG_ERROR
                };
                self.approximate(monotone(x, f64::ln).widened(fast), ROOT_EXP_LOG_ULPS)
            }
            Unary::Tanh => self.approximate(monotone(x, f64::tanh), TANH_ULPS),
            Unary::Invert => x,
        }
    }

    fn binary(&self, op: Binary, a: Estimate, b: Estimate) -> Estimate {
        match op {
            Binary::Add => a.plus(b, self.format),
            Binary::Subtract => a.plus(b.with_value(-b.value), self.format),
            Binary::Multiply => a.times(b, self.format),
            Binary::Divide => a.times(self.reciprocal(b), self.format),
            Binary::Maximum => self.extreme(&[a, b], f64::max),
            Binary::Minimum => self.extreme(&[a, b], f64::min),
            _ => settled_if(!a.is_open() && !b.is_open()),
        }
    }

    fn cast(&self, x: Estimate, to: DType) -> Estimate {
        match to {
            // Most libraries reach a half type by way of f32.
            DType::F16 | DType::BF16 if self.dtype == DType::F64 => x.kept_in(DType::F32),
            _ if to.is_float() => x,
            DType::Bool => settled_if(is_ordered(x, Estimate::exact(0.0))),
            _ => settled_if(x.is_exact() || x.low().trunc() == x.high().trunc()),
        }
    }

    pub fn extreme(&self, lane: &[Estimate], pick: fn(f64, f64) -> f64) -> Estimate {
        match self.nan {
            _ if lane.iter().any(|x| x.is_open()) => return Estimate::OPEN,
            _ if !lane.iter().any(|x| x.value.is_nan()) => {}
            NanRule::Ignore => {}
            NanRule::Propagate => return Estimate::exact(f64::NAN),
            NanRule::Unspecified => return Estimate::OPEN,
        }
        let best = |of: fn(Estimate) -> f64| lane.iter().map(|&x| of(x)).fold(f64::NAN, pick);
        let value = best(|x| x.value);
        Estimate::near(
            value,
            (best(Estimate::high) - value)
                .max(value - best(Estimate::low))
                .max(0.0),
        )
    }

    pub fn sum(&self, terms: impl Iterator<Item = Estimate>) -> Estimate {
        terms
            .reduce(|sum, term| sum.plus(term, self.accumulator))
            .unwrap_or(Estimate::exact(0.0))
    }

    /// `total` divided by `count`.
    pub fn share(&self, total: Estimate, count: f64) -> Estimate {
        if count == 0.0 {
            return Estimate::OPEN;
        }
        let part = count.recip();
        total.times(
            Estimate::near(part, DIVISION_ULPS * self.accumulator.ulp(part)),
            self.accumulator,
        )
    }

    /// Factors may come in any order, so the large ones must not overflow together, and the small
    /// ones go first, where an underflow costs the most.
    fn product(&self, lane: &[Estimate]) -> Estimate {
        let times = |product: Estimate, &x: &Estimate| product.times(x, self.accumulator);
        let (small, large): (Vec<_>, Vec<_>) = lane.iter().partition(|x| x.magnitude() < 1.0);
        let [small, large] =
            [small, large].map(|part| part.iter().fold(Estimate::exact(1.0), times));
        small.times(large, self.accumulator)
    }

    fn reduce(&self, kind: Reduction, lane: &[Estimate]) -> Estimate {
        match kind {
            Reduction::Sum => self.sum(lane.iter().copied()),
            Reduction::Mean => {
                let n = lane.len() as f64;
                let mean = self.share(self.sum(lane.iter().copied()), n);
                let running = running_mean_roundings(n) * self.accumulator.epsilon() / 2.0;
                match mean.value.is_infinite() {
                    true => Estimate::OPEN,
                    false => {
                        mean.widened(running * mean.magnitude() + n * self.accumulator.min_normal())
                    }
                }
            }
            Reduction::Min => self.extreme(lane, f64::min),
            Reduction::Max => self.extreme(lane, f64::max),
            Reduction::Any | Reduction::All => settled_if(!lane.iter().any(|x| x.is_open())),
            Reduction::Prod => self.product(lane),
            Reduction::ArgMin => {
                let negated: Vec<_> = lane.iter().map(|x| x.with_value(-x.value)).collect();
                self.reduce(Reduction::ArgMax, &negated)
            }
            Reduction::ArgMax => {
                let floor = lane
                    .iter()
                    .map(|x| x.low())
                    .fold(f64::NEG_INFINITY, f64::max);
                let contenders = || lane.iter().filter(|x| x.high() >= floor);
                settled_if(contenders().count() == 1 || contenders().all(|x| x.is_exact()))
            }
        }
    }

    fn lanewise(&self, op: &Lanewise, x: ArrayViewD<'_, Estimate>) -> Vec<Estimate> {
        let axis = axis_index(op.axis, x.ndim()).expect("the layout was checked");
        map_lanes(x, axis, |mut lane| {
            let worst = lane.iter().map(|x| x.error()).fold(0.0, f64::max);
            let open = vec![Estimate::OPEN; lane.len()];
            match op.kind {
                LaneOp::CumSum => {
                    (1..lane.len())
                        .for_each(|i| lane[i] = lane[i - 1].plus(lane[i], self.accumulator));
                    lane
                }
                LaneOp::ArgSort => {
                    lane.sort_by(|a, b| a.value.total_cmp(&b.value));
                    let is_settled = lane.windows(2).all(|pair| is_ordered(pair[0], pair[1]));
                    vec![settled_if(is_settled); lane.len()]
                }
                LaneOp::Sort if lane.iter().any(|x| x.value.is_nan()) => open,
                LaneOp::Sort => {
                    lane.sort_by(|a, b| a.value.total_cmp(&b.value));
                    lane.into_iter()
                        .map(|x| Estimate::near(x.value, worst))
                        .collect()
                }
                LaneOp::Softmax => {
                    // Each power is off by at most this factor, and so is their sum.
                    let spread = (2.0 * worst).exp_m1();
                    let widen = |answer: &Answer| {
                        let x = Estimate::of_answer(answer, self.dtype);
                        x.widened(if spread == 0.0 {
                            0.0
                        } else {
                            x.high().min(1.0) * spread
                        })
                    };
                    let values: Vec<_> = lane.iter().map(|x| Number::Float(x.value)).collect();
                    softmax(self.dtype, &values)
                        .map_or(open, |answers| answers.iter().map(widen).collect())
                }
            }
        })
    }
}
