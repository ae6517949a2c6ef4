//! One element of a result that the subject does not show, and how far from it the subject may be.
//!
//! The bound is the classic one for a polynomial: a relative error for each rounding, times what
//! the polynomial comes to on the absolute values. It holds for every order of evaluation, with or
//! without fused operations, in the stated format or a wider one.

use crate::array::Answer;
use crate::{DType, FloatFormat, Number};

#[derive(Clone, Copy, Debug)]
pub struct Estimate {
    /// What exact arithmetic gives.
    pub value: f64,
    /// The same on absolute values, which no partial result exceeds.
    magnitude: f64,
    /// A power of two that divides every partial result, while none can have been rounded; else 0.
    grain: f64,
    /// How many additions of the outermost sum may come in any order, and the error of each.
    additions: f64,
    roundoff: f64,
    /// The other errors: relative to the magnitude, and absolute.
    relative: f64,
    absolute: f64,
}

/// The relative error of one rounding, here and in the subject.
fn roundoff(format: FloatFormat) -> f64 {
    (format.epsilon() + f64::EPSILON) / 2.0
}

impl Estimate {
    /// A value of which nothing is known.
    pub const OPEN: Self = Self {
        value: 0.0,
        magnitude: 0.0,
        grain: 0.0,
        additions: 0.0,
        roundoff: 0.0,
        relative: 0.0,
        absolute: f64::INFINITY,
    };

    pub fn exact(value: f64) -> Self {
        let (magnitude, grain) = if value.is_finite() && value != 0.0 {
            let (magnitude, bits) = (value.abs(), value.abs().to_bits());
            let is_power_of_two = bits << 12 == 0;
            (
                magnitude,
                if is_power_of_two {
                    magnitude
                } else {
                    magnitude - f64::from_bits(bits & (bits - 1))
                },
            )
        } else {
            (0.0, f64::INFINITY)
        };
        Self {
            value,
            magnitude,
            grain,
            absolute: 0.0,
            ..Self::OPEN
        }
    }

    /// At most `error` from `value`.
    pub fn near(value: f64, error: f64) -> Self {
        Self::exact(value).widened(error)
    }

    pub fn of_answer(answer: &Answer, dtype: DType) -> Self {
        match *answer {
            Answer::Bits(bits) => Self::exact(dtype.decode(bits).to_f64()),
            Answer::Near { value, bound } => Self::near(value, bound),
            Answer::OneOf(_) | Answer::Any => Self::OPEN,
        }
    }

    pub fn widened(self, error: f64) -> Self {
        match error {
            0.0 => self,
            _ if !error.is_finite() => Self::OPEN,
            _ if !self.value.is_finite() => self,
            _ => Self {
                grain: 0.0,
                absolute: self.absolute + error,
                ..self
            },
        }
    }

    pub fn is_exact(self) -> bool {
        self.grain > 0.0
    }

    pub fn is_open(self) -> bool {
        self.error().is_infinite()
    }

    pub fn magnitude(self) -> f64 {
        self.magnitude
    }

    pub fn error(self) -> f64 {
        match self.slack() {
            _ if self.is_exact() => 0.0,
            // The divisor accounts for the errors of errors.
            slack @ ..1.0 => (self.absolute + self.magnitude * slack) / (1.0 - slack),
            _ => f64::INFINITY,
        }
    }

    pub fn low(self) -> f64 {
        self.value - self.error()
    }

    pub fn high(self) -> f64 {
        self.value + self.error()
    }

    fn slack(self) -> f64 {
        self.relative + self.additions * self.roundoff
    }

    /// This, or its negation, with the same history.
    pub fn with_value(self, value: f64) -> Self {
        Self { value, ..self }
    }

    /// As a term of a sum with another roundoff, which its own terms do not mingle with.
    fn as_term(self, roundoff: f64) -> Self {
        if self.roundoff == roundoff {
            return self;
        }
        let relative = if self.is_exact() && self.roundoff > roundoff {
            self.additions * roundoff
        } else {
            self.slack()
        };
        Self {
            relative,
            additions: 0.0,
            roundoff,
            ..self
        }
    }

    pub fn plus(self, other: Self, format: FloatFormat) -> Self {
        let roundoff = roundoff(format);
        let (a, b) = (self.as_term(roundoff), other.as_term(roundoff));
        let sum = Self {
            value: a.value + b.value,
            magnitude: a.magnitude + b.magnitude,
            grain: a.grain.min(b.grain),
            additions: a.additions + b.additions + 1.0,
            roundoff,
            relative: a.relative.max(b.relative),
            absolute: a.absolute + b.absolute,
        };
        sum.checked(format)
    }

    pub fn times(self, other: Self, format: FloatFormat) -> Self {
        let (a, b) = (self, other);
        // Zero times infinity is a NaN.
        let is_unsure = |x: Self, by: Self| {
            x.is_open() || (by.value.is_infinite() && !x.is_exact() && x.value.abs() <= x.error())
        };
        if is_unsure(a, b) || is_unsure(b, a) {
            return Self::OPEN;
        }
        let (value, magnitude) = (a.value * b.value, a.magnitude * b.magnitude);
        let grain = if a.is_exact() && b.is_exact() {
            a.grain * b.grain
        } else {
            0.0
        };
        let exact = Self {
            value,
            magnitude,
            grain,
            additions: a.additions + b.additions,
            roundoff: a.roundoff.max(b.roundoff),
            relative: 0.0,
            absolute: 0.0,
        };
        if exact.fits(format) {
            return exact.checked(format);
        }
        let carried = a.absolute * (b.magnitude + b.absolute) + a.magnitude * b.absolute;
        let underflow = format.ulp(0.0);
        Self {
            value,
            magnitude,
            relative: a.slack() + b.slack() + roundoff(format),
            absolute: carried + underflow,
            ..Self::OPEN
        }
        .checked(format)
    }

    /// Whether `format` holds every partial result exactly.
    fn fits(self, format: FloatFormat) -> bool {
        self.grain >= format.ulp(0.0) && self.magnitude * format.epsilon() < 2.0 * self.grain
    }

    fn checked(self, format: FloatFormat) -> Self {
        let grain = if self.fits(format) { self.grain } else { 0.0 };
        let result = Self { grain, ..self };
        match result.magnitude + result.error() <= format.max_finite() {
            true if result.value.is_finite() => result,
            true => Self::exact(result.value),
            false => Self::OPEN,
        }
    }

    /// After a rounding to `dtype` that the subject is free to skip.
    pub fn kept_in(self, dtype: DType) -> Self {
        let Some(format) = dtype.float_format().filter(|_| self.value.is_finite()) else {
            return self;
        };
        let reach = self.value.abs() + self.error();
        if reach > format.max_finite() {
            Self::OPEN
        } else if self.is_exact() && Self::exact(self.value).fits(format) {
            self
        } else if self.is_exact() {
            Self::near(self.value, format.ulp(reach) / 2.0)
        } else {
            self.widened(format.ulp(reach) / 2.0)
        }
    }

    /// The right answers when the subject stores this as `dtype`.
    pub fn answer(self, dtype: DType) -> Answer {
        match self.error() {
            0.0 => Answer::either_zero(dtype, Number::Float(self.value)),
            f64::INFINITY => Answer::Any,
            error => Answer::within(dtype, self.value, 0.5, error),
        }
    }
}
