//! Reference floating point, from `rustc_apfloat`.

use rustc_apfloat::Round;

use super::form::Expect;
use super::operands::Ty;

pub const ROUNDINGS: [(&str, Round); 4] = [
    ("rn", Round::NearestTiesToEven),
    ("rz", Round::TowardZero),
    ("rm", Round::TowardNegative),
    ("rp", Round::TowardPositive),
];

/// Evaluates `$body` with `$F` as the `rustc_apfloat` type for `$ty`.
macro_rules! with_float {
    ($ty:expr, $F:ident => $body:expr) => {{
        use rustc_apfloat::ieee;
        match $ty {
            Ty::F16 => {
                type $F = ieee::Half;
                $body
            }
            Ty::Bf16 => {
                type $F = ieee::BFloat;
                $body
            }
            Ty::F32 => {
                type $F = ieee::Single;
                $body
            }
            _ => {
                type $F = ieee::Double;
                $body
            }
        }
    }};
}
pub(super) use with_float;

/// Rounds a double to `ty`.
pub fn narrow(ty: Ty, value: f64, round: Round) -> u64 {
    use rustc_apfloat::{Float, FloatConvert, ieee::Double};
    with_float!(ty, F => {
        let narrowed: F = Double::from_bits(value.to_bits().into()).convert_r(round, &mut false).value;
        narrowed.to_bits() as u64
    })
}

pub fn flush(ty: Ty, bits: u64) -> u64 {
    let sign = 1 << (ty.bits() - 1);
    if (bits & (sign - 1)) >> ty.fraction_bits().unwrap() == 0 {
        bits & sign
    } else {
        bits
    }
}

/// Applies those of `ftz`, `sat`, `relu` and `satfinite` that an opcode has to its result.
pub fn finish(opcode: &str, ty: Ty, bits: u64) -> Expect {
    let has = |modifier| opcode.split('.').any(|part| part == modifier);
    let bits = if has("ftz") { flush(ty, bits) } else { bits };
    match ty.value(bits) {
        value if has("sat") => {
            Expect::Bits(ty.of_value(if value > 0.0 { value.min(1.0) } else { 0.0 }))
        }
        value if value.is_nan() => Expect::Nan,
        value if has("relu") && value <= 0.0 => Expect::Bits(0),
        value if has("satfinite") && value.is_infinite() => Expect::Bits(bits - 1),
        _ => Expect::Bits(bits),
    }
}

/// Two results of 16 bits as one.
pub fn pack(low: Expect, high: Expect) -> Expect {
    Expect::Halves([low, high].map(|half| match half {
        Expect::Bits(bits) => Some(bits),
        Expect::Nan => None,
        other => panic!("{other:?} is not exact"),
    }))
}
