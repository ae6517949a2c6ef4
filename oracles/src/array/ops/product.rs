//! Products in any order.

use crate::array::{Answer, Conventions};
use crate::{DType, FloatFormat, Number};

pub(super) fn product(dtype: DType, lane: &[Number], rules: &Conventions) -> Answer {
    if dtype.is_float() {
        let lane = Vec::from_iter(lane.iter().map(|x| x.to_f64()));
        return of_floats(dtype, rules.accumulator(dtype), &lane);
    }
    let magnitudes = lane.iter().map(|x| x.to_i128().abs().max(1));
    if rules.leaves_open(dtype, magnitudes.fold(1, i128::saturating_mul)) {
        return Answer::Any;
    }
    let wrapped = lane.iter().fold(1i128, |n, x| n.wrapping_mul(x.to_i128()));
    Answer::rounded(dtype, Number::Int(wrapped))
}

fn of_floats(dtype: DType, format: FloatFormat, lane: &[f64]) -> Answer {
    let exactly = |x: f64| Answer::either_zero(dtype, Number::Float(x));
    let (has_zero, has_infinity) = (lane.contains(&0.0), lane.iter().any(|x| x.is_infinite()));
    if lane.iter().any(|x| x.is_nan()) || (has_zero && has_infinity) {
        return exactly(f64::NAN);
    }
    let ordinary = || {
        lane.iter()
            .map(|x| x.abs())
            .filter(|&x| x != 0.0 && x.is_finite())
    };
    // Every partial product lies between these two, but for rounding.
    let small: f64 = ordinary().filter(|&x| x < 1.0).product();
    let large: f64 = ordinary().filter(|&x| x > 1.0).product();
    let sign: f64 = lane.iter().map(|x| x.signum()).product();

    // No partial product has more digits than the product of the factors' odd parts.
    let fits = ordinary().map(odd_part).product::<f64>() < 2.0 / format.epsilon();
    let roundings = if fits { 0.0 } else { lane.len() as f64 };
    let relative = (roundings * (format.epsilon() + f64::EPSILON) / 2.0).exp_m1();
    let may_overflow = large * (1.0 + relative) > format.max_finite();
    let may_underflow = small < format.min_normal() * (1.0 + relative);
    let bits: f64 = ordinary().map(f64::log2).sum();
    // With no factor below 1, no order comes back from an overflow.
    let must_overflow =
        small == 1.0 && bits - relative.ln_1p() * 2.0 > f64::from(format.max_exponent + 2);
    match () {
        () if has_zero && !may_overflow => exactly(0.0),
        () if !has_zero && (must_overflow || (has_infinity && !may_underflow)) => {
            exactly(sign * f64::INFINITY)
        }
        () if has_infinity || may_overflow => Answer::Any,
        () if fits && !may_underflow => exactly(sign * small * large),
        () => {
            let lost = if may_underflow {
                format.min_normal() * large * (1.0 + relative) * 2.0
            } else {
                0.0
            };
            Answer::within(
                dtype,
                sign * small * large,
                0.5,
                small * large * relative + lost,
            )
        }
    }
}

/// The significand of a positive `x` as an odd integer. Too large for a subnormal, which is safe.
fn odd_part(x: f64) -> f64 {
    let significand = x.to_bits() & ((1 << 52) - 1) | 1 << 52;
    (significand >> significand.trailing_zeros()) as f64
}
