//! The common cases of the other formats and roundings, without branches, so that they vectorise.

/// A 16-bit format that `f32` holds exactly, with enough to spare that rounding a sum or a
/// product twice does no harm.
pub trait Half {
    fn widen(bits: u16) -> f32;
    /// To nearest, ties to even.
    fn narrow(value: f32) -> u16;
}

pub struct F16;
pub struct Bf16;

const NAN: u32 = 0x7fff;

/// Drops the low `bits` bits, to nearest, ties to even.
#[inline(always)]
fn round_off(value: u32, bits: u32) -> u32 {
    value.wrapping_add((1 << (bits - 1)) - 1 + (value >> bits & 1)) >> bits
}

impl Half for Bf16 {
    #[inline(always)]
    fn widen(bits: u16) -> f32 {
        f32::from_bits(u32::from(bits) << 16)
    }

    #[inline(always)]
    fn narrow(value: f32) -> u16 {
        (if value.is_nan() {
            NAN
        } else {
            round_off(value.to_bits(), 16)
        }) as u16
    }
}

impl Half for F16 {
    #[inline(always)]
    fn widen(bits: u16) -> f32 {
        let (sign, magnitude) = (u32::from(bits) >> 15, u32::from(bits) & 0x7fff);
        let widened = match magnitude {
            ..0x400 => (magnitude as i32 as f32 / 16_777_216.0).to_bits(),
            0x7c00.. => magnitude << 13 | 0x7f80_0000,
            _ => (magnitude << 13) + (112 << 23),
        };
        f32::from_bits(sign << 31 | widened)
    }

    #[inline(always)]
    fn narrow(value: f32) -> u16 {
        // Next to one half, an `f32` has the spacing of the subnormals.
        let subnormal = (value.abs() + 0.5).to_bits().wrapping_sub(0.5f32.to_bits());
        let normal = round_off(value.abs().to_bits().wrapping_sub(112 << 23), 13).min(0x7c00);
        let magnitude = if value.abs() < 1.0 / 16384.0 {
            subnormal
        } else {
            normal
        };
        (if value.is_nan() {
            NAN
        } else {
            value.to_bits() >> 31 << 15 | magnitude
        }) as u16
    }
}

/// An `f32` next to `a * b + c`, and a number with the sign of what that falls short by.
#[inline(always)]
fn fma_with_error(a: f32, b: f32, c: f32) -> (f32, f64) {
    let (product, c) = (f64::from(a) * f64::from(b), f64::from(c));
    let sum = product + c;
    let part = sum - product;
    let lost = (product - (sum - part)) + (c - part);
    (sum as f32, (sum - f64::from(sum as f32)) + lost)
}

/// The neighbour of `value` on the side that `error` points to, if `moves`.
#[inline(always)]
fn stepped(value: f32, error: f64, moves: bool) -> f32 {
    let step = if (error > 0.0) == value.is_sign_positive() {
        1
    } else {
        -1
    };
    f32::from_bits(
        value
            .to_bits()
            .wrapping_add_signed(if moves { step } else { 0 }),
    )
}

/// Rounded toward minus infinity.
#[inline(always)]
pub fn fma_down(a: f32, b: f32, c: f32) -> f32 {
    let (negated, error) = fma_with_error(-a, b, -c);
    -stepped(negated, error, error > 0.0)
}

/// Rounded to an odd neighbour if inexact, so that rounding it again to fewer bits is right.
#[inline(always)]
pub fn fma_odd(a: f32, b: f32, c: f32) -> f32 {
    let (value, error) = fma_with_error(a, b, c);
    stepped(
        value,
        error,
        (error.abs() > 0.0) & (value.to_bits() & 1 == 0),
    )
}

/// Makes a subnormal a zero of its sign.
#[inline(always)]
pub fn flush(value: f32) -> f32 {
    if value.abs() < f32::MIN_POSITIVE {
        0f32.copysign(value)
    } else {
        value
    }
}

/// Two to a power, by a Taylor series whose error is below 2^-31.
#[inline(always)]
pub fn exp2(power: f32) -> f32 {
    const INTEGER_IN_LOW_BITS: f64 = (3u64 << 51) as f64;
    let power = f64::from(power.clamp(-160.0, 160.0));
    let whole = power + INTEGER_IN_LOW_BITS;
    let x = (power - (whole - INTEGER_IN_LOW_BITS)) * std::f64::consts::LN_2;
    let mut series = 1.0 / 40320.0;
    for factorial in [5040.0, 720.0, 120.0, 24.0, 6.0, 2.0, 1.0, 1.0] {
        series = x.mul_add(series, 1.0 / factorial);
    }
    (series * f64::from_bits(whole.to_bits().wrapping_add(1023) << 52)) as f32
}
