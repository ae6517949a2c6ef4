//! `cvt`.

use super::builder::Builder;
use super::instruction::{Inst, Lowered};
use crate::exec::formula::Formula;
use crate::exec::program::Class;
use crate::exec::undefined::Spread;
use crate::float::fast::{self, Half};
use crate::float::{Format, Rounding, round_to_integer};
use crate::ptx::Type::{self, *};

/// Extends or cuts a value of type `from` to fill a register.
pub fn resize(from: Type, to: Class) -> Formula {
    macro_rules! into {
        ($To:ty) => {
            match (from.bits(), from.is_signed()) {
                (8, false) => Formula::unary(|a: u8| a as $To),
                (8, true) => Formula::unary(|a: i8| a as $To),
                (16, false) => Formula::unary(|a: u16| a as $To),
                (16, true) => Formula::unary(|a: i16| a as $To),
                (32, false) => Formula::unary(|a: u32| a as $To),
                (32, true) => Formula::unary(|a: i32| a as $To),
                _ => Formula::unary(|a: u64| a as $To),
            }
        };
    }
    match to {
        Class::Predicate => Formula::unary(|p: bool| p),
        Class::Narrow => into!(u32),
        Class::Wide => into!(u64),
    }
    .spreading(Spread::Moves(1))
}

/// What a conversion to a float does besides.
#[derive(Clone, Copy, PartialEq)]
struct Options {
    rounding: Rounding,
    to_integer: Option<Rounding>,
    ftz: bool,
    sat: bool,
    relu: bool,
    finite: bool,
}

impl Options {
    const PLAIN: Self = Self {
        rounding: Rounding::NearestEven,
        to_integer: None,
        ftz: false,
        sat: false,
        relu: false,
        finite: false,
    };

    fn flush(self, format: Format, bits: u64) -> u64 {
        if self.ftz && format == Format::F32 {
            format.flush(bits)
        } else {
            bits
        }
    }

    fn finish(self, to: Format, bits: u64) -> u64 {
        match self.flush(to, bits) {
            bits if self.sat => to.saturate(bits),
            bits if to.is_nan(bits) => bits,
            bits if self.relu && to.is_negative(bits) => 0,
            bits if self.finite && !to.is_finite(bits) => bits - 1,
            bits => bits,
        }
    }

    fn between(self, to: Format, from: Format, bits: u64) -> u64 {
        let bits = self.flush(from, bits);
        self.finish(
            to,
            match self.to_integer {
                Some(rounding) => {
                    to.encode(round_to_integer(from.decode(bits), rounding), self.rounding)
                }
                None => to.convert(from, bits, self.rounding),
            },
        )
    }
}

pub fn convert(b: &mut Builder, inst: &mut Inst) -> Lowered {
    let (to, from) = (inst.ty()?, inst.ty()?);
    let options = Options {
        rounding: inst.rounding("").unwrap_or(Rounding::NearestEven),
        to_integer: inst.rounding("i"),
        ftz: inst.flag("ftz"),
        sat: inst.flag("sat"),
        relu: inst.flag("relu"),
        finite: inst.flag("satfinite"),
    };
    if let Some(formula) = vectorised(to, from, options) {
        return b.apply(inst, to, &[from], formula);
    }
    let scalar = |ty| Format::of(ty).filter(|_| !matches!(ty, F16x2 | Bf16x2));
    let formula = match (scalar(to), scalar(from)) {
        _ if matches!(to, E4m3x2 | E5m2x2) && options.finite && from == F32 => {
            let each = move |bits| to_eight_bits(to, Format::F32.decode(bits), options.relu);
            return b.apply(
                inst,
                to,
                &[from; 2],
                Formula::scalar(move |[high, low, ..]| each(high) << 8 | each(low)),
            );
        }
        _ if matches!(to, E4m3x2 | E5m2x2) && options.finite && from == F16x2 => {
            let each = move |bits| to_eight_bits(to, Format::F16.decode(bits), options.relu);
            Formula::scalar(move |[a, ..]| each(a >> 16) << 8 | each(a))
        }
        _ if matches!(from, E4m3x2 | E5m2x2) && to == F16x2 => {
            let each = move |bits| {
                options.between(
                    Format::F16,
                    Format::F64,
                    from_eight_bits(from, bits).to_bits(),
                )
            };
            Formula::scalar(move |[a, ..]| each(a >> 8) << 16 | each(a))
        }
        (Some(to), Some(from)) => Formula::scalar(move |[a, ..]| options.between(to, from, a)),
        (Some(to), None) if from.is_integer() => Formula::scalar(move |[a, ..]| {
            options.finish(to, to.encode_integer(from.integer(a), options.rounding))
        }),
        (None, Some(from))
            if to.is_integer()
                && let Some(rounding) = options.to_integer =>
        {
            let nan = if from == Format::F64 || to.bits() == 64 {
                1 << (to.bits() - 1)
            } else {
                0
            };
            Formula::scalar(move |[a, ..]| match from.decode(options.flush(from, a)) {
                value if value.is_nan() => nan,
                value => to.saturate(round_to_integer(value, rounding) as i128) & to.mask(),
            })
        }
        (None, Some(Format::F32)) if to == Tf32 => {
            Formula::scalar(move |[a, ..]| match options.rounding {
                Rounding::NearestAway if Format::F32.is_nan(a) => a & !0x1fff,
                _ => options.between(Format::TF32, Format::F32, a) << 13,
            })
        }
        (None, Some(Format::F32)) if let Some(half) = Format::of(to) => {
            let each = move |bits| options.between(half, Format::F32, bits);
            return b.apply(
                inst,
                to,
                &[from; 2],
                Formula::scalar(move |[high, low, ..]| each(high) << 16 | each(low)),
            );
        }
        _ if !to.is_integer() || !from.is_integer() => return inst.unsupported(),
        _ if options.sat => {
            Formula::scalar(move |[a, ..]| to.saturate(from.integer(a)) & to.mask())
        }
        _ if to.bits() <= from.bits() && from.bits() < 64 => resize(to, Class::Narrow),
        _ if to.bits() >= 32 || !from.is_signed() && from.bits() < 64 => {
            resize(from, Class::of(to.bits()))
        }
        _ => Formula::scalar(move |[a, ..]| from.integer(a) as u64 & to.mask())
            .spreading(Spread::Moves(1)),
    };
    b.apply(inst, to, &[from], formula)
}

/// The forms that the host's own conversions have.
fn vectorised(to: Type, from: Type, options: Options) -> Option<Formula> {
    if (to, from) == (F32, F32)
        && options
            == (Options {
                sat: true,
                ..Options::PLAIN
            })
    {
        return Some(Formula::unary(
            |a: f32| if a > 0.0 { a.min(1.0) } else { 0.0 },
        ));
    }
    if (Options {
        to_integer: None,
        ..options
    }) != Options::PLAIN
    {
        return None;
    }
    Some(match (to, from, options.to_integer) {
        (F32, F16, None) => Formula::unary(fast::F16::widen),
        (F32, Bf16, None) => Formula::unary(|a: u32| a << 16).spreading(Spread::Moves(1)),
        (F16, F32, None) => Formula::unary(fast::F16::narrow),
        (Bf16, F32, None) => Formula::unary(fast::Bf16::narrow),
        (F32, F32, None) => resize(F32, Class::Narrow),
        (F32, S32, None) => Formula::unary(|a: i32| a as f32),
        (F32, U32, None) => Formula::unary(|a: u32| a as f32),
        (F32, S64, None) => Formula::unary(|a: i64| a as f32),
        (F32, F64, None) => Formula::unary(|a: f64| a as f32),
        (F64, S32, None) => Formula::unary(|a: i32| f64::from(a)),
        (F64, U32, None) => Formula::unary(|a: u32| f64::from(a)),
        (F64, S64, None) => Formula::unary(|a: i64| a as f64),
        (F64, F32, None) => Formula::unary(|a: f32| f64::from(a)),
        (S32, F32, Some(Rounding::Zero)) => Formula::unary(|a: f32| a as i32),
        (F32, F32, Some(Rounding::Zero)) => Formula::unary(f32::trunc),
        (F32, F32, Some(Rounding::NearestEven)) => Formula::unary(f32::round_ties_even),
        _ => return None,
    })
}

/// An 8-bit float's magnitude as an IEEE format, what that must be scaled by, and its largest
/// finite bits. E4M3 has no infinity, so it is the lower half of a format with twice its range.
fn eight_bits(ty: Type) -> (Format, f64, u64) {
    if ty == E4m3x2 {
        (Format::new(5, 3), 256.0, 0x7e)
    } else {
        (Format::new(5, 2), 1.0, 0x7b)
    }
}

fn to_eight_bits(ty: Type, value: f64, relu: bool) -> u64 {
    let (format, scale, largest) = eight_bits(ty);
    let magnitude = format
        .encode(value.abs() / scale, Rounding::NearestEven)
        .min(largest);
    match value.is_sign_negative() {
        _ if value.is_nan() => 0x7f,
        true if relu => 0,
        negative => u64::from(negative) << 7 | magnitude,
    }
}

fn from_eight_bits(ty: Type, bits: u64) -> f64 {
    let (format, scale, _) = eight_bits(ty);
    let magnitude = if bits & 0x7f == 0x7f {
        f64::NAN
    } else {
        format.decode(bits & 0x7f) * scale
    };
    if bits & 0x80 == 0 {
        magnitude
    } else {
        -magnitude
    }
}

/// `cvt.pack`: saturates two integers and shifts them into a third.
pub fn pack(b: &mut Builder, inst: &mut Inst) -> Lowered {
    let (true, true, to @ (U8 | S8 | U16 | S16), S32) =
        (inst.flag("pack"), inst.flag("sat"), inst.ty()?, inst.ty()?)
    else {
        return inst.unsupported();
    };
    let each = move |bits| to.saturate(S32.integer(bits)) & to.mask();
    let formula = Formula::scalar(move |[high, low, rest, _]| {
        (rest << to.bits() | each(high)) << to.bits() | each(low)
    });
    let arity = 2 + usize::from(inst.flag("b32"));
    b.apply(inst, B32, &[B32; 3][..arity], formula)
}
