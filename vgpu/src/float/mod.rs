//! Binary floating point in any format and rounding mode, on bit patterns.

mod arithmetic;
pub mod fast;

use crate::ptx::Type;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rounding {
    NearestEven,
    NearestAway,
    Zero,
    Down,
    Up,
}

/// An IEEE 754 layout.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Format {
    exponent_bits: u32,
    fraction_bits: u32,
}

/// The number `mantissa * 2^exponent`. Where bits were dropped, the lowest bit is set.
#[derive(Clone, Copy, Debug)]
struct Exact {
    negative: bool,
    mantissa: u128,
    exponent: i32,
}

impl Exact {
    /// How many times `2^unit` goes into the magnitude, rounded. The answer must fit.
    fn in_units(self, unit: i32, rounding: Rounding) -> u128 {
        if unit <= self.exponent {
            return self.mantissa << (self.exponent - unit);
        }
        // Two more bits: the half, and whether anything lies below it.
        let scaled = match unit - self.exponent {
            1 => self.mantissa << 1,
            shift => shift_right_sticky(self.mantissa, shift as u32 - 2),
        };
        let (whole, rest) = (scaled >> 2, scaled & 3);
        let up = match rounding {
            Rounding::NearestEven => rest + (whole & 1) > 2,
            Rounding::NearestAway => rest >= 2,
            Rounding::Zero => false,
            Rounding::Down => rest != 0 && self.negative,
            Rounding::Up => rest != 0 && !self.negative,
        };
        whole + u128::from(up)
    }

    /// The exponent of the highest set bit.
    fn magnitude(self) -> i32 {
        self.exponent + 127 - self.mantissa.leading_zeros() as i32
    }
}

fn shift_right_sticky(value: u128, shift: u32) -> u128 {
    match value.checked_shr(shift) {
        Some(kept) => kept | u128::from(kept << shift != value),
        None => u128::from(value != 0),
    }
}

impl Format {
    pub const F16: Self = Self::new(5, 10);
    pub const BF16: Self = Self::new(8, 7);
    pub const TF32: Self = Self::new(8, 10);
    pub const F32: Self = Self::new(8, 23);
    pub const F64: Self = Self::new(11, 52);

    pub const fn new(exponent_bits: u32, fraction_bits: u32) -> Self {
        Self {
            exponent_bits,
            fraction_bits,
        }
    }

    /// The format of a scalar type, or of each half of a pair.
    pub fn of(ty: Type) -> Option<Self> {
        match ty {
            Type::F16 | Type::F16x2 => Some(Self::F16),
            Type::Bf16 | Type::Bf16x2 => Some(Self::BF16),
            Type::F32 => Some(Self::F32),
            Type::F64 => Some(Self::F64),
            _ => None,
        }
    }

    pub const fn sign(self) -> u64 {
        1 << (self.exponent_bits + self.fraction_bits)
    }

    pub const fn infinity(self) -> u64 {
        self.sign() - (1 << self.fraction_bits)
    }

    pub const fn one(self) -> u64 {
        (self.bias() as u64) << self.fraction_bits
    }

    /// The NaN that a card makes.
    pub const fn nan(self) -> u64 {
        if self.fraction_bits == 52 {
            0xfff8 << 48
        } else {
            self.sign() - 1
        }
    }

    const fn bias(self) -> i32 {
        (1 << (self.exponent_bits - 1)) - 1
    }

    pub fn abs(self, bits: u64) -> u64 {
        bits & (self.sign() - 1)
    }

    pub fn is_nan(self, bits: u64) -> bool {
        self.abs(bits) > self.infinity()
    }

    pub fn is_finite(self, bits: u64) -> bool {
        self.abs(bits) < self.infinity()
    }

    pub fn is_negative(self, bits: u64) -> bool {
        bits & self.sign() != 0
    }

    /// Makes a subnormal a zero of its sign.
    pub fn flush(self, bits: u64) -> u64 {
        if bits & self.infinity() == 0 {
            bits & self.sign()
        } else {
            bits
        }
    }

    /// Clamps to [0, 1]; a NaN gives 0.
    pub fn saturate(self, bits: u64) -> u64 {
        if self.is_nan(bits) || self.is_negative(bits) {
            0
        } else {
            self.abs(bits).min(self.one())
        }
    }

    fn exact(self, bits: u64) -> Exact {
        let field = (self.abs(bits) >> self.fraction_bits) as i32;
        let hidden = 1 << self.fraction_bits;
        Exact {
            negative: self.is_negative(bits),
            mantissa: (bits & (hidden - 1) | if field == 0 { 0 } else { hidden }).into(),
            exponent: field.max(1) - self.bias() - self.fraction_bits as i32,
        }
    }

    fn round(self, value: Exact, rounding: Rounding) -> u64 {
        let sign = if value.negative { self.sign() } else { 0 };
        if value.mantissa == 0 {
            return sign;
        }
        let magnitude = value.magnitude().max(1 - self.bias());
        let mantissa = value.in_units(magnitude - self.fraction_bits as i32, rounding);
        // The hidden bit, and any carry out of the mantissa, add to the exponent field.
        let bits = (((magnitude + self.bias() - 1) as u128) << self.fraction_bits) + mantissa;
        let reaches_infinity = match rounding {
            Rounding::NearestEven | Rounding::NearestAway => true,
            Rounding::Zero => false,
            Rounding::Down => value.negative,
            Rounding::Up => !value.negative,
        };
        sign | bits.min((self.infinity() - u64::from(!reaches_infinity)).into()) as u64
    }

    /// Converts `bits` from the format `from` to this one.
    pub fn convert(self, from: Self, bits: u64, rounding: Rounding) -> u64 {
        let sign = if from.is_negative(bits) {
            self.sign()
        } else {
            0
        };
        if from.is_finite(bits) {
            self.round(from.exact(bits), rounding)
        } else if from.is_nan(bits) {
            self.nan()
        } else {
            sign | self.infinity()
        }
    }

    pub fn decode(self, bits: u64) -> f64 {
        match self {
            Self::F64 => f64::from_bits(bits),
            Self::F32 => f32::from_bits(bits as u32).into(),
            Self::BF16 => f32::from_bits((bits as u32) << 16).into(),
            _ => f64::from_bits(Self::F64.convert(self, bits, Rounding::Zero)),
        }
    }

    pub fn encode(self, value: f64, rounding: Rounding) -> u64 {
        self.convert(Self::F64, value.to_bits(), rounding)
    }

    pub fn encode_integer(self, value: i128, rounding: Rounding) -> u64 {
        self.round(
            Exact {
                negative: value < 0,
                mantissa: value.unsigned_abs(),
                exponent: 0,
            },
            rounding,
        )
    }
}

pub fn round_to_integer(value: f64, rounding: Rounding) -> f64 {
    match rounding {
        Rounding::NearestEven => value.round_ties_even(),
        Rounding::NearestAway => value.round(),
        Rounding::Zero => value.trunc(),
        Rounding::Down => value.floor(),
        Rounding::Up => value.ceil(),
    }
}
