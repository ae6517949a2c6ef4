//! Variance, and the norms that divide by it.
//!
//! The bounds admit the two-pass form, Welford's and `E[x^2] - E[x]^2`, each in any order. They are
//! in terms of `u`, one rounding in the and `Q`, the sum of the `n` squares. A division
//! is `5u`. The two-pass form may also round every step but its sums' additions to a half type.

use super::elementwise::{DIVISION_ULPS, ROOT_EXP_LOG_ULPS, common_dtype};
use super::reduce::{keep_dims_argument, lane_length, map_reduced, reduced_shape};
use super::sum::half_rounding;
use super::{Definition, Operands, axis_argument, map_lanes, require_dtype};
use crate::array::layout::distinct_axes;
use crate::array::{Answer, Array, Conventions, Expected, Layout, NoResult, invalid};
use crate::syntax::{Arguments, Expr, SyntaxError};
use crate::{DType, FloatFormat, Number};

/// `var(x, axis, ddof, keepdims)`: the squared distances from the mean, summed, over `n - ddof`.
///
/// ```
/// # use stridefuzz_oracles::{DType, array::{*, ops::*}};
/// let x = Layout::dense(DType::F32, vec![2, 3]).unwrap();
/// let op = Op::from(Var { axes: vec![1], ddof: 1, keep_dims: true });
/// assert_eq!(op.layout(&[&x]).unwrap().shape, [2, 1]);
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Var {
    /// Each counts from the end if it is negative.
    pub axes: Vec<i64>,
    /// What is taken from the count.
    pub ddof: usize,
    /// Whether the reduced axes stay, with length 1.
    pub keep_dims: bool,
}

/// `layer_norm(x, weight, bias, eps)` or `rms_norm(x, weight, eps)`, over the last axis. A subject
/// may round `eps` to `f32`.
///
/// ```
/// # use stridefuzz_oracles::{DType, array::{*, ops::*}};
/// let x = Layout::dense(DType::F32, vec![2, 3]).unwrap();
/// let weight = Layout::dense(DType::F32, vec![3]).unwrap();
/// let op = Op::from(Norm { kind: NormKind::Rms, eps: 1e-5 });
/// assert_eq!(op.layout(&[&x, &weight]).unwrap().shape, [2, 3]);
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Norm {
    /// Which of the two.
    pub kind: NormKind,
    /// What is added under the square root.
    pub eps: f64,
}

/// Which [`Norm`].
///
/// ```
/// # use stridefuzz_oracles::{DType, array::{*, ops::*}};
/// assert_eq!(Op::from(Norm { kind: NormKind::Layer, eps: 1e-5 }).name(), "layer_norm");
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NormKind {
    /// Takes off the mean, and divides by the standard deviation.
    Layer,
    /// Divides by the root of the mean square.
    Rms,
}

/// A finite lane's centre and its sum of squared distances from there, each with its error bound.
struct Moments {
    centre: (f64, f64),
    squares: (f64, f64),
}

fn roundoff(format: FloatFormat) -> f64 {
    (format.epsilon() + f64::EPSILON) / 2.0
}

impl Moments {
    /// About the mean if `centred`, else about 0. `None` if some form overflows or loses every digit.
    fn of(dtype: DType, format: FloatFormat, lane: &[f64], centred: bool) -> Option<Self> {
        let (n, u) = (lane.len() as f64, roundoff(format));
        let squares_about = |centre: f64| lane.iter().map(|x| (x - centre).powi(2)).sum::<f64>();
        let q = squares_about(0.0);
        // `E[x^2] - E[x]^2` is off by n u Q for the squares and twice that for the squared sum.
        // Welford's form is off by 7/3 n u Q, and its divisions add 28 u Q sqrt(ln n + 1).
        let slack = if centred { 3.0 * n + 64.0 } else { n } * u;
        // The largest intermediate is a squared difference of two means, times both their counts.
        if slack >= 0.5 || 4.0 * n * n * q > format.max_finite() {
            return None;
        }
        let error = q * slack / (1.0 - slack) + 4.0 * n * format.min_normal();
        let centre = if centred {
            // Welford's divisions add 10 u to the n u of a plain sum, of the root mean square.
            let error = (n + 10.0) * u / (1.0 - slack) * (q / n).sqrt();
            (
                lane.iter().sum::<f64>() / n,
                error + n * (format.min_normal() + f64::MIN_POSITIVE.sqrt()),
            )
        } else {
            (0.0, 0.0)
        };
        let squares = squares_about(centre.0);
        // A mean is a sum, a reciprocal and a product. A square has its difference's error twice.
        let (half, underflow) = half_rounding(dtype);
        let shift = 3.0 * half * centre.0.abs() + underflow;
        let (shifted, roundings) = (n * shift * shift, if centred { 6.0 } else { 4.0 });
        let in_half =
            shifted + (squares + shifted) * (roundings * half).exp_m1() + 2.0 * n * underflow;
        Some(Self {
            centre: (centre.0, centre.1 + shift),
            squares: (squares, error + in_half),
        })
    }
}

fn floats(x: &Array) -> ndarray::ArrayD<f64> {
    x.view().mapv(|bits| x.layout.dtype.decode(bits).to_f64())
}

fn may_flush(dtype: DType, values: &[f64], rules: &Conventions) -> bool {
    values
        .iter()
        .any(|&x| rules.may_flush(dtype, Number::Float(x)))
}

fn nan(dtype: DType) -> Answer {
    Answer::rounded(dtype, Number::Float(f64::NAN))
}

impl Var {
    pub(super) fn read(arguments: &mut Arguments<'_>, rank: usize) -> Result<Self, SyntaxError> {
        Ok(Self {
            axes: arguments.or("axis", (0..rank as i64).collect(), Expr::ints)?,
            ddof: arguments.or("ddof", 0, Expr::int)?,
            keep_dims: arguments.or("keepdims", false, Expr::flag)?,
        })
    }

    fn answer(&self, dtype: DType, lane: &[f64], rules: &Conventions) -> Answer {
        // With no degree of freedom left, libraries give a NaN, an infinity or 0.
        if lane.len() <= self.ddof || may_flush(dtype, lane, rules) {
            return Answer::Any;
        }
        if !lane.iter().all(|x| x.is_finite()) {
            return nan(dtype);
        }
        let count = (lane.len() - self.ddof) as f64;
        let format = rules.accumulator(dtype);
        Moments::of(dtype, format, lane, true).map_or(Answer::Any, |moments| {
            let (squares, error) = moments.squares;
            let error = error + 2.0 * DIVISION_ULPS * roundoff(format) * (squares + error);
            Answer::within(dtype, squares / count, 0.5, error / count)
        })
    }
}

impl Definition for Var {
    fn name(&self) -> &'static str {
        "var"
    }

    fn layout(&self, operands: Operands<'_, Layout>) -> Result<Layout, NoResult> {
        let x = operands[0];
        require_dtype(self.name(), x.dtype, x.dtype.is_float())?;
        let axes = distinct_axes(&self.axes, x.rank())?;
        Layout::dense(x.dtype, reduced_shape(x, &axes, self.keep_dims))
    }

    fn reads_per_element(&self, operands: Operands<'_, Layout>) -> usize {
        lane_length(operands[0], &self.axes)
    }

    fn evaluate(
        &self,
        x: Operands<'_, Array>,
        result: &Layout,
        rules: &Conventions,
    ) -> Result<Expected, NoResult> {
        let answer = |lane: &[f64]| self.answer(result.dtype, lane, rules);
        Ok(Expected::Judged(map_reduced(
            floats(x[0]).view(),
            &self.axes,
            result.len(),
            answer,
        )))
    }

    fn arguments(&self) -> String {
        format!(
            "{}, ddof={}{}",
            axis_argument(&self.axes),
            self.ddof,
            keep_dims_argument(self.keep_dims)
        )
    }
}

impl Norm {
    pub(super) fn read(kind: NormKind, arguments: &mut Arguments<'_>) -> Result<Self, SyntaxError> {
        Ok(Self {
            kind,
            eps: arguments.or("eps", 1e-5, Expr::float)?,
        })
    }

    /// Each element before its weight, with its error bound. `None` if the divisor may be 0.
    fn normalised(
        &self,
        dtype: DType,
        format: FloatFormat,
        lane: &[f64],
    ) -> Option<Vec<(f64, f64)>> {
        let (n, u, half) = (lane.len() as f64, roundoff(format), half_rounding(dtype).0);
        let Moments {
            centre: (centre, centre_error),
            squares: (squares, error),
        } = Moments::of(dtype, format, lane, self.kind == NormKind::Layer)?;
        let spread = squares / n + self.eps;
        let rounded_eps = (self.eps - f64::from(self.eps as f32)).abs();
        let least = spread
            - error / n
            - rounded_eps
            - ((2.0 * DIVISION_ULPS + 1.0) * u + 2.0 * half) * spread;
        let scale = spread.sqrt().recip();
        let most = least.sqrt().recip()
            * (1.0 + 2.0 * (ROOT_EXP_LOG_ULPS + DIVISION_ULPS) * u + 2.0 * half);
        let each = |&x: &f64| {
            // Some scale the element and the centre first, and subtract afterwards.
            let shift_error =
                centre_error + 4.0 * u * (x.abs() + centre.abs()) + half * (x - centre).abs();
            (
                (x - centre) * scale,
                (x - centre).abs() * (most - scale) + shift_error * most,
            )
        };
        (least > 0.0).then(|| lane.iter().map(each).collect())
    }

    fn answers(
        &self,
        dtype: DType,
        lane: &[f64],
        weights: &[(f64, f64)],
        rules: &Conventions,
    ) -> Vec<Answer> {
        let spoils = |x: &f64| x.is_nan() || (x.is_infinite() && self.kind == NormKind::Layer);
        if lane.iter().any(spoils) {
            return vec![nan(dtype); lane.len()];
        }
        let Some(normalised) = self
            .normalised(dtype, rules.accumulator(dtype), lane)
            .filter(|_| !may_flush(dtype, lane, rules))
        else {
            return vec![Answer::Any; lane.len()];
        };
        let format = dtype.float_format().expect("the layout was checked");
        let tiny = rules.accumulator(dtype).min_normal();
        let answer = |((x, error), &(weight, bias)): ((f64, f64), &(f64, f64))| {
            // Many round to the dtype before the weight, and again before the bias.
            let error = error + format.ulp(x.abs() + error) / 2.0 + tiny;
            let reach = (x.abs() + error) * weight.abs();
            let error = error * weight.abs() + format.ulp(reach) + tiny;
            let value = x * weight + bias;
            match () {
                () if weight.is_nan() || bias.is_nan() => nan(dtype),
                () if reach > format.max_finite() || !value.is_finite() => Answer::Any,
                () if may_flush(dtype, &[weight, bias, value], rules) => Answer::Any,
                () => Answer::within(dtype, value, 1.0, error),
            }
        };
        normalised.into_iter().zip(weights).map(answer).collect()
    }
}

impl Definition for Norm {
    fn name(&self) -> &'static str {
        match self.kind {
            NormKind::Layer => "layer_norm",
            NormKind::Rms => "rms_norm",
        }
    }

    fn layout(&self, operands: Operands<'_, Layout>) -> Result<Layout, NoResult> {
        let x = operands[0];
        require_dtype(self.name(), x.dtype, x.dtype.is_float())?;
        if !(0.0..=f64::from(f32::MAX)).contains(&self.eps) {
            return Err(NoResult::Undefined(
                "eps must be a finite f32, and not negative".into(),
            ));
        }
        for other in &operands[1..] {
            common_dtype(self.name(), x, other)?;
            if other.rank() != 1 || other.shape.last() != x.shape.last() {
                return invalid(format!(
                    "the shape {:?} is not the last axis of {:?}",
                    other.shape, x.shape
                ));
            }
        }
        Layout::dense(x.dtype, x.shape.clone())
    }

    fn reads_per_element(&self, operands: Operands<'_, Layout>) -> usize {
        operands[1].len()
    }

    fn evaluate(
        &self,
        x: Operands<'_, Array>,
        result: &Layout,
        rules: &Conventions,
    ) -> Result<Expected, NoResult> {
        let bias = x.get(2).into_iter().flat_map(|bias| floats(bias));
        let weights: Vec<_> = floats(x[1])
            .into_iter()
            .zip(bias.chain(std::iter::repeat(0.0)))
            .collect();
        let answers = |lane: Vec<f64>| self.answers(result.dtype, &lane, &weights, rules);
        Ok(Expected::Judged(map_lanes(
            floats(x[0]).view(),
            result.rank() - 1,
            answers,
        )))
    }

    fn arguments(&self) -> String {
        format!(", eps={:?}", self.eps)
    }
}
