//! Correctly rounded arithmetic. With an infinity or a NaN among the operands nothing is
//! rounded, so the host's answer serves.

use super::{Exact, Format, Rounding, shift_right_sticky};

impl Exact {
    /// The same number with its highest bit at `bit`.
    fn normalized(self, bit: u32) -> Self {
        let shift = self.mantissa.leading_zeros() - (127 - bit);
        Self {
            mantissa: self.mantissa << shift,
            exponent: self.exponent - shift as i32,
            ..self
        }
    }

    fn times(self, other: Self) -> Self {
        Self {
            negative: self.negative != other.negative,
            mantissa: self.mantissa * other.mantissa,
            exponent: self.exponent + other.exponent,
        }
    }

    fn plus(self, other: Self, rounding: Rounding) -> Self {
        let cancelled = Self {
            negative: rounding == Rounding::Down,
            mantissa: 0,
            exponent: 0,
        };
        match (self.mantissa, other.mantissa) {
            (0, 0) if self.negative != other.negative => return cancelled,
            (_, 0) => return self,
            (0, _) => return other,
            _ => {}
        }
        let (mut large, mut small) = (self.normalized(125), other.normalized(125));
        if (large.exponent, large.mantissa) < (small.exponent, small.mantissa) {
            std::mem::swap(&mut large, &mut small);
        }
        let aligned = shift_right_sticky(small.mantissa, (large.exponent - small.exponent) as u32);
        if large.negative == small.negative {
            Self {
                mantissa: large.mantissa + aligned,
                ..large
            }
        } else if large.mantissa == aligned {
            cancelled
        } else {
            Self {
                mantissa: large.mantissa - aligned,
                ..large
            }
        }
    }
}

impl Format {
    pub fn add(self, a: u64, b: u64, rounding: Rounding) -> u64 {
        self.fma(a, self.one(), b, rounding)
    }

    pub fn mul(self, a: u64, b: u64, rounding: Rounding) -> u64 {
        if self.is_finite(a) && self.is_finite(b) {
            self.round(self.exact(a).times(self.exact(b)), rounding)
        } else {
            self.encode(self.decode(a) * self.decode(b), rounding)
        }
    }

    pub fn fma(self, a: u64, b: u64, c: u64, rounding: Rounding) -> u64 {
        if self.is_finite(a) && self.is_finite(b) && self.is_finite(c) {
            let product = self.exact(a).times(self.exact(b));
            self.round(product.plus(self.exact(c), rounding), rounding)
        } else {
            self.encode(
                self.decode(a).mul_add(self.decode(b), self.decode(c)),
                rounding,
            )
        }
    }

    pub fn div(self, a: u64, b: u64, rounding: Rounding) -> u64 {
        if !self.is_finite_nonzero(a) || !self.is_finite_nonzero(b) {
            return self.encode(self.decode(a) / self.decode(b), rounding);
        }
        let (a, b) = (self.exact(a).normalized(126), self.exact(b).normalized(63));
        let quotient = Exact {
            negative: a.negative != b.negative,
            mantissa: (a.mantissa / b.mantissa) | u128::from(a.mantissa % b.mantissa != 0),
            exponent: a.exponent - b.exponent,
        };
        self.round(quotient, rounding)
    }

    pub fn sqrt(self, a: u64, rounding: Rounding) -> u64 {
        if !self.is_finite_nonzero(a) || self.is_negative(a) {
            return self.encode(self.decode(a).sqrt(), rounding);
        }
        let mut a = self.exact(a).normalized(125);
        if a.exponent % 2 != 0 {
            a = a.normalized(126);
        }
        let root = a.mantissa.isqrt();
        let mantissa = root | u128::from(root * root != a.mantissa);
        self.round(
            Exact {
                negative: false,
                mantissa,
                exponent: a.exponent / 2,
            },
            rounding,
        )
    }

    fn is_finite_nonzero(self, bits: u64) -> bool {
        self.is_finite(bits) && self.abs(bits) != 0
    }
}
