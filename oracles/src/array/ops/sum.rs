//! Sums in any order: those of reductions, scans and matrix products.

use super::elementwise::DIVISION_ULPS;
use crate::array::{Answer, Conventions};
use crate::{DType, FloatFormat, Number};

/// The narrowest format in which floats of `dtype` are added, unless a subject declares otherwise.
pub(in crate::array) fn accumulator(dtype: DType) -> FloatFormat {
    let widened = if dtype == DType::F64 {
        dtype
    } else {
        DType::F32
    };
    widened.float_format().expect("both are floats")
}

/// The relative error of a rounding to a half type, and the absolute one where that underflows.
/// Zeros for the other types. Only sums need the accumulator: other steps may be rounded so.
pub(super) fn half_rounding(dtype: DType) -> (f64, f64) {
    match dtype.float_format().filter(|_| dtype.size() == 2) {
        Some(format) => (format.epsilon() / 2.0, format.ulp(0.0)),
        None => (0.0, 0.0),
    }
}

/// What Welford's running mean of `n` terms adds to the `n` roundings of their mean magnitude. Each
/// step's difference and division are 7 roundings, and the differences add up to 2 + ln n times the
/// terms' magnitudes.
pub(in crate::array) fn running_mean_roundings(n: f64) -> f64 {
    7.0 * (2.0 + n.max(1.0).ln())
}

/// A running sum, which knows how far any order of its terms can be from it.
pub(super) struct Sum {
    dtype: DType,
    format: FloatFormat,
    integer: i128,
    /// What `magnitude` is to floats.
    reach: i128,
    value: f64,
    /// The sum of the finite terms' absolute values, which no partial sum exceeds.
    magnitude: f64,
    terms: usize,
    has_nan: bool,
    has_fractions: bool,
    has_products: bool,
}

impl Sum {
    pub fn new(dtype: DType, rules: &Conventions) -> Self {
        Self {
            dtype,
            format: rules.accumulator(dtype),
            integer: 0,
            reach: 0,
            value: 0.0,
            magnitude: 0.0,
            terms: 0,
            has_nan: false,
            has_fractions: false,
            has_products: false,
        }
    }

    pub fn of(dtype: DType, terms: &[Number], rules: &Conventions) -> Self {
        let mut sum = Self::new(dtype, rules);
        terms.iter().for_each(|&term| sum.add(term));
        sum
    }

    /// For a sum that builds up in memory, and so may be rounded to its dtype after every term.
    pub fn in_place(self) -> Self {
        let format = self.dtype.float_format().unwrap_or(self.format);
        Self { format, ..self }
    }

    /// The answer for a sum of products.
    pub fn dot(
        dtype: DType,
        pairs: impl IntoIterator<Item = (Number, Number)>,
        rules: &Conventions,
    ) -> Answer {
        let (mut sum, mut may_flush) = (Self::new(dtype, rules), false);
        for (a, b) in pairs {
            may_flush |= rules.flushes_subnormals
                && [a, b, Number::Float(a.to_f64() * b.to_f64())]
                    .into_iter()
                    .any(|x| rules.may_flush(dtype, x));
            sum.add_product(a, b);
        }
        if may_flush {
            Answer::Any
        } else {
            sum.answer(rules)
        }
    }

    pub fn add(&mut self, term: Number) {
        self.terms += 1;
        match term {
            Number::Int(n) => {
                self.integer = self.integer.wrapping_add(n);
                self.reach = self.reach.saturating_add(n.saturating_abs());
            }
            Number::Float(x) => {
                self.value += x;
                self.magnitude += if x.is_finite() { x.abs() } else { 0.0 };
                self.has_nan |= x.is_nan();
                self.has_fractions |= x != x as i64 as f64;
            }
        }
    }

    /// Adds `a * b`, which a subject may round first or fuse with the addition.
    fn add_product(&mut self, a: Number, b: Number) {
        if let (Number::Int(a), Number::Int(b)) = (a, b) {
            return self.add(Number::Int(a.wrapping_mul(b)));
        }
        let (a, b) = (a.to_f64(), b.to_f64());
        self.add(Number::Float(a * b));
        self.has_products = true;
        self.has_fractions |= a != a as i64 as f64 || b != b as i64 as f64;
        if a.is_finite() && b.is_finite() && (a * b).is_infinite() {
            self.magnitude = f64::INFINITY;
        }
    }

    /// A float sum and its error bound. `None` when some order of the terms overflows.
    pub fn bounded(&self) -> Option<(f64, f64)> {
        if self.has_nan {
            return Some((self.value, 0.0));
        }
        let format = self.format;
        // Each rounding is off by at most half an epsilon of the magnitude, here as in the subject.
        let roundings = (self.terms + usize::from(self.has_products)).saturating_sub(1) as f64;
        let underflow = if self.has_products {
            format.ulp(0.0)
        } else {
            0.0
        };
        let error =
            roundings * (self.magnitude * (format.epsilon() + f64::EPSILON) / 2.0 + underflow);
        let is_exact = !self.has_fractions && self.magnitude < 2.0 / format.epsilon();
        (self.magnitude + error <= format.max_finite())
            .then_some((self.value, if is_exact { 0.0 } else { error }))
    }

    /// The answer for this float sum divided by `count`. A subject may scale the terms before it adds
    /// them, or keep a running mean, so even whole numbers may round.
    pub fn mean(&self, count: f64) -> Answer {
        let Some((sum, _)) = self.bounded() else {
            return Answer::Any;
        };
        if sum.is_infinite() {
            // A running mean subtracts the infinity from itself.
            return Answer::one_of([sum, f64::NAN].map(|x| self.dtype.encode(Number::Float(x))));
        }
        let n = self.terms as f64;
        let slack = (n + running_mean_roundings(n)) * (self.format.epsilon() + f64::EPSILON) / 2.0;
        let error = slack.exp_m1() * self.magnitude / count + n * self.format.min_normal();
        Answer::within(self.dtype, sum / count, DIVISION_ULPS + 0.5, error)
    }

    pub fn answer(&self, rules: &Conventions) -> Answer {
        if rules.leaves_open(self.dtype, self.reach) {
            return Answer::Any;
        }
        if !self.dtype.is_float() {
            return Answer::rounded(self.dtype, Number::Int(self.integer));
        }
        match self.bounded() {
            None => Answer::Any,
            Some((value, 0.0)) => Answer::either_zero(self.dtype, Number::Float(value)),
            Some((value, error)) => Answer::within(self.dtype, value, 0.5, error),
        }
    }
}
