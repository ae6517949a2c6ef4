//! Element types, and the passage between an element's bits and the number it stands for.

use std::ops::RangeInclusive;

use half::{bf16, f16};
use strum::{Display, EnumString, VariantArray};

/// The type of an array's elements.
///
/// ```
/// # use stridefuzz_oracles::{DType, Number};
/// assert_eq!("bf16".parse(), Ok(DType::BF16));
/// assert_eq!(DType::U8.to_string(), "u8");
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, EnumString, VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum DType {
    /// One byte, 0 or 1.
    Bool,
    /// Rust's `i8`.
    I8,
    /// Rust's `i16`.
    I16,
    /// Rust's `i32`.
    I32,
    /// Rust's `i64`.
    I64,
    /// Rust's `u8`.
    U8,
    /// Rust's `u16`.
    U16,
    /// Rust's `u32`.
    U32,
    /// Rust's `u64`.
    U64,
    /// IEEE half precision.
    F16,
    /// The top half of an `f32`.
    BF16,
    /// Rust's `f32`.
    F32,
    /// Rust's `f64`.
    F64,
}

/// An element's value, wide enough for every dtype.
///
/// ```
/// # use stridefuzz_oracles::{DType, Number};
/// assert_eq!(DType::I8.decode(0xff), Number::Int(-1));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Number {
    /// An integer, or a `bool` as 0 or 1.
    Int(i128),
    /// A float of any width.
    Float(f64),
}

/// The precision and range of a binary floating-point type.
#[doc(hidden)]
#[derive(Clone, Copy, Debug)]
pub struct FloatFormat {
    /// Significant bits, the implicit one included.
    pub precision: i32,
    pub max_exponent: i32,
}

impl DType {
    /// Every dtype.
    ///
    /// ```
    /// # use stridefuzz_oracles::{DType, Number};
    /// assert!(DType::ALL.contains(&DType::F16));
    /// ```
    pub const ALL: &[DType] = Self::VARIANTS;

    /// Bytes per element.
    ///
    /// ```
    /// # use stridefuzz_oracles::{DType, Number};
    /// assert_eq!(DType::BF16.size(), 2);
    /// ```
    #[inline]
    pub fn size(self) -> usize {
        match self {
            Self::Bool | Self::I8 | Self::U8 => 1,
            Self::I16 | Self::U16 | Self::F16 | Self::BF16 => 2,
            Self::I32 | Self::U32 | Self::F32 => 4,
            Self::I64 | Self::U64 | Self::F64 => 8,
        }
    }

    #[doc(hidden)]
    #[inline]
    pub fn float_format(self) -> Option<FloatFormat> {
        let (precision, max_exponent) = match self {
            Self::F16 => (11, 15),
            Self::BF16 => (8, 127),
            Self::F32 => (24, 127),
            Self::F64 => (53, 1023),
            _ => return None,
        };
        Some(FloatFormat {
            precision,
            max_exponent,
        })
    }

    /// Whether it is a floating-point type.
    ///
    /// ```
    /// # use stridefuzz_oracles::{DType, Number};
    /// assert!(DType::F16.is_float());
    /// ```
    pub fn is_float(self) -> bool {
        self.float_format().is_some()
    }

    /// Whether it is an integer type, which `bool` is not.
    ///
    /// ```
    /// # use stridefuzz_oracles::{DType, Number};
    /// assert!(DType::U8.is_integer() && !DType::Bool.is_integer());
    /// ```
    pub fn is_integer(self) -> bool {
        !self.is_float() && self != Self::Bool
    }

    /// Whether the type has negative values.
    ///
    /// ```
    /// # use stridefuzz_oracles::{DType, Number};
    /// assert!(DType::F32.is_signed() && !DType::U32.is_signed());
    /// ```
    pub fn is_signed(self) -> bool {
        !matches!(
            self,
            Self::Bool | Self::U8 | Self::U16 | Self::U32 | Self::U64
        )
    }

    /// The values of `bool` or of an integer type.
    ///
    /// ```
    /// # use stridefuzz_oracles::{DType, Number};
    /// assert_eq!(DType::I8.int_range(), -128..=127);
    /// ```
    pub fn int_range(self) -> RangeInclusive<i128> {
        let count = 1i128 << (8 * self.size());
        match self {
            Self::Bool => 0..=1,
            _ if self.is_signed() => -count / 2..=count / 2 - 1,
            _ => 0..=count - 1,
        }
    }

    /// The number that an element's bits stand for.
    ///
    /// ```
    /// # use stridefuzz_oracles::{DType, Number};
    /// assert_eq!(DType::F16.decode(0x3c00), Number::Float(1.0));
    /// ```
    #[inline]
    pub fn decode(self, bits: u64) -> Number {
        match self {
            Self::I8 => Number::Int((bits as i8).into()),
            Self::I16 => Number::Int((bits as i16).into()),
            Self::I32 => Number::Int((bits as i32).into()),
            Self::I64 => Number::Int((bits as i64).into()),
            Self::Bool | Self::U8 | Self::U16 | Self::U32 | Self::U64 => Number::Int(bits.into()),
            Self::F16 => Number::Float(f16::from_bits(bits as u16).to_f32().into()),
            Self::BF16 => Number::Float(bf16::from_bits(bits as u16).to_f32().into()),
            Self::F32 => Number::Float(f32::from_bits(bits as u32).into()),
            Self::F64 => Number::Float(f64::from_bits(bits)),
        }
    }

    /// The bits of `number` in this type. Floats round once, to nearest even; integers wrap; a float
    /// that becomes an integer is truncated and saturates.
    ///
    /// ```
    /// # use stridefuzz_oracles::{DType, Number};
    /// assert_eq!(DType::U8.encode(Number::Int(257)), 1);
    /// assert_eq!(DType::U8.encode(Number::Float(257.0)), 255);
    /// ```
    #[inline]
    pub fn encode(self, number: Number) -> u64 {
        match (self, number) {
            (Self::Bool, _) => u64::from(number.to_f64() != 0.0),
            (Self::F64, _) => number.to_f64().to_bits(),
            (Self::F32, Number::Float(x)) => (x as f32).to_bits().into(),
            (Self::F32, Number::Int(n)) => (to_odd_f64(n) as f32).to_bits().into(),
            (Self::F16, _) => f16::from_f32(number.to_odd_f32()).to_bits().into(),
            (Self::BF16, _) => bf16::from_f32(number.to_odd_f32()).to_bits().into(),
            (_, Number::Int(n)) => n as u64 & (u64::MAX >> (64 - 8 * self.size())),
            (_, Number::Float(x)) => self.saturate(x),
        }
    }

    fn saturate(self, x: f64) -> u64 {
        let (min, max) = self.int_range().into_inner();
        self.encode(Number::Int((x as i128).clamp(min, max)))
    }

    /// An element as a case file spells it.
    #[doc(hidden)]
    pub fn spell(self, bits: u64) -> String {
        match self.decode(bits) {
            Number::Int(n) => n.to_string(),
            Number::Float(x) if x.is_nan() => "nan".into(),
            Number::Float(x) => {
                let short = format!("{:?}", x as f32);
                let reads_back = short
                    .parse()
                    .is_ok_and(|y| self.encode(Number::Float(y)) == bits);
                if reads_back { short } else { format!("{x:?}") }
            }
        }
    }
}

impl Number {
    /// The nearest `f64`.
    ///
    /// ```
    /// # use stridefuzz_oracles::{DType, Number};
    /// assert_eq!(Number::Int(3).to_f64(), 3.0);
    /// ```
    #[inline]
    pub fn to_f64(self) -> f64 {
        match self {
            Self::Int(n) => i64::try_from(n).map_or_else(|_| wide_to_f64(n), |n| n as f64),
            Self::Float(x) => x,
        }
    }

    /// Rounded to odd: dropped bits set the lowest one, so that they still break a tie in a second
    /// rounding to a narrower type.
    #[inline]
    fn to_odd_f32(self) -> f32 {
        let x = match self {
            Self::Int(n) => to_odd_f64(n),
            Self::Float(x) => x,
        };
        let nearest = x as f32;
        if f64::from(nearest) == x || x.is_nan() {
            return nearest;
        }
        let toward_zero = nearest.to_bits() - u32::from(f64::from(nearest).abs() > x.abs());
        f32::from_bits(toward_zero | 1)
    }

    /// A float is truncated and saturates.
    ///
    /// ```
    /// # use stridefuzz_oracles::{DType, Number};
    /// assert_eq!(Number::Float(-2.7).to_i128(), -2);
    /// ```
    pub fn to_i128(self) -> i128 {
        match self {
            Self::Int(n) => n,
            Self::Float(x) => x as i128,
        }
    }

    /// Whether it is a float that is not a number.
    ///
    /// ```
    /// # use stridefuzz_oracles::{DType, Number};
    /// assert!(DType::F16.decode(0x7e00).is_nan());
    /// ```
    pub fn is_nan(self) -> bool {
        matches!(self, Self::Float(x) if x.is_nan())
    }
}

impl FloatFormat {
    /// The distance between neighbouring values around `x`.
    pub fn ulp(self, x: f64) -> f64 {
        let exponent = ((x.to_bits() >> 52) & 0x7ff) as i32 - 1023;
        power_of_two(exponent.max(1 - self.max_exponent)) * self.epsilon()
    }

    /// The distance from 1 to the next value.
    pub fn epsilon(self) -> f64 {
        power_of_two(1 - self.precision)
    }

    pub fn max_finite(self) -> f64 {
        power_of_two(self.max_exponent) * (2.0 - self.epsilon())
    }

    pub fn min_normal(self) -> f64 {
        power_of_two(1 - self.max_exponent)
    }
}

/// Kept out of line, or the compiler calls its slow routine for every number.
#[inline(never)]
fn wide_to_f64(n: i128) -> f64 {
    n as f64
}

/// As [`Number::to_odd_f32`].
fn to_odd_f64(n: i128) -> f64 {
    let dropped = (128 - n.unsigned_abs().leading_zeros()).saturating_sub(53);
    let sticky = i128::from(n.trailing_zeros() < dropped);
    Number::Int((n >> dropped | sticky) << dropped).to_f64()
}

#[inline]
fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}

#[cfg(test)]
mod tests {
    use super::{DType, Number};

    #[test]
    fn every_half_way_point_of_the_half_types_rounds_once() {
        for (dtype, infinity) in [(DType::F16, 0x7c00), (DType::BF16, 0x7f80)] {
            for low in 0..infinity {
                let x = dtype.decode(low).to_f64();
                let middle = x + dtype.float_format().unwrap().ulp(x) / 2.0;
                let (near, right) = (
                    [middle.next_down(), middle, middle.next_up()],
                    [low, low + low % 2, low + 1],
                );
                assert_eq!(near.map(|x| dtype.encode(Number::Float(x))), right);
                assert_eq!(
                    near.map(|x| dtype.encode(Number::Float(-x)) ^ 0x8000),
                    right
                );
            }
        }
    }

    #[test]
    fn the_lowest_bit_of_a_wide_integer_breaks_a_tie() {
        for (dtype, precision) in [(DType::BF16, 8), (DType::F32, 24)] {
            for sign in [1, -1] {
                let (low, step) = (1i128 << 62, 1 << (63 - precision));
                let rounded =
                    |n: i128| dtype.decode(dtype.encode(Number::Int(sign * n))).to_i128() * sign;
                assert_eq!(
                    [0, 1].map(|by| rounded(low + step / 2 + by)),
                    [low, low + step]
                );
            }
        }
    }
}
