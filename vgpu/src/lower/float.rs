//! Floating-point arithmetic. An approximate instruction gives the exact answer, rounded, or its
//! neighbour, which is within the error that PTX allows it.

use super::builder::Builder;
use super::instruction::{Inst, Lowered};
use crate::exec::formula::Formula;
use crate::exec::undefined::Spread;
use crate::float::fast::{self, Half};
use crate::float::{Format, Rounding};
use crate::ptx::Type::{self, *};

type Meaning = Box<dyn Fn([u64; 4]) -> u64 + Send + Sync>;

pub fn arithmetic(b: &mut Builder, inst: &mut Inst) -> Lowered {
    let ty = inst.ty()?;
    let Some(format) = Format::of(ty) else {
        return inst.unsupported();
    };
    let rounding = inst.rounding("").unwrap_or(Rounding::NearestEven);
    let (ftz, sat, relu) = (inst.flag("ftz"), inst.flag("sat"), inst.flag("relu"));
    let approx = inst.one_of(&["approx", "full"]) == Some("approx");
    let fast = match (ty, rounding) {
        _ if sat || relu || inst.finish().is_err() => None,
        (F32, Rounding::Down) if inst.name == "fma" && !ftz => {
            Some(Formula::ternary(fast::fma_down))
        }
        (F32, Rounding::NearestEven) if ftz => single::<true>(inst.name, approx),
        (F32, Rounding::NearestEven) => {
            single::<false>(inst.name, approx).or_else(|| native(inst.name, ty))
        }
        (_, Rounding::NearestEven) if !ftz && format == Format::F16 => {
            half::<fast::F16>(inst.name, ty)
        }
        (_, Rounding::NearestEven) if !ftz && format == Format::BF16 => {
            half::<fast::Bf16>(inst.name, ty)
        }
        (_, Rounding::NearestEven) if !ftz => native(inst.name, ty),
        _ => None,
    };
    let (arity, meaning) = meaning(inst, format, rounding)?;
    let general = move |inputs: [u64; 4]| {
        let flush = |bits| if ftz { format.flush(bits) } else { bits };
        match flush(meaning([
            flush(inputs[0]),
            flush(inputs[1]),
            flush(inputs[2]),
            0,
        ])) {
            result if sat => format.saturate(result),
            result if relu && format.is_negative(result) && !format.is_nan(result) => 0,
            result => result,
        }
    };
    let formula = match (fast, ty) {
        (Some(formula), _) => formula,
        (_, F16x2 | Bf16x2) => Formula::halves(general),
        _ => Formula::scalar(general),
    };
    b.apply(inst, ty, &[ty; 3][..arity], formula)
}

/// The forms of `f32` that fast-math kernels use too.
fn single<const FTZ: bool>(name: &str, approx: bool) -> Option<Formula> {
    #[inline(always)]
    fn f<const FTZ: bool>(value: f32) -> f32 {
        if FTZ { fast::flush(value) } else { value }
    }
    macro_rules! flushed {
        ($arity:ident |$($input:ident),*| $result:expr) => {
            Formula::$arity(#[inline(always)] |$($input: f32),*| {
                $(let $input = f::<FTZ>($input);)*
                f::<FTZ>($result)
            })
        };
    }
    Some(match name {
        "add" if FTZ => flushed!(binary | a, b | a + b),
        "sub" if FTZ => flushed!(binary | a, b | a - b),
        "mul" if FTZ => flushed!(binary | a, b | a * b),
        "fma" if FTZ => flushed!(ternary | a, b, c | a.mul_add(b, c)),
        "rcp" if FTZ => flushed!(unary | a | a.recip()),
        "sqrt" if FTZ => flushed!(unary | a | a.sqrt()),
        "rsqrt" => flushed!(unary | a | f64::from(a).sqrt().recip() as f32),
        "ex2" => flushed!(unary | a | fast::exp2(a)),
        // It multiplies by a reciprocal, which past 2^126 is flushed to zero.
        "div" if approx => flushed!(
            binary | a,
            b | if b.abs() > 1.0 / f32::MIN_POSITIVE {
                a * 0f32.copysign(b)
            } else {
                a / b
            }
        ),
        _ => return None,
    })
}

fn half<H: Half + 'static>(name: &str, ty: Type) -> Option<Formula> {
    macro_rules! widened {
        ($arity:ident |$($input:ident),*| $result:expr) => {{
            #[inline(always)]
            fn each<H: Half>($($input: u32),*) -> u32 {
                $(let $input = H::widen($input as u16);)*
                H::narrow($result).into()
            }
            match ty.bits() {
                16 => Formula::$arity(each::<H>),
                _ => Formula::$arity(#[inline(always)] |$($input: u32),*| each::<H>($($input >> 16),*) << 16 | each::<H>($($input),*)).spreading(Spread::Halves),
            }
        }};
    }
    Some(match name {
        "add" => widened!(binary | a, b | a + b),
        "sub" => widened!(binary | a, b | a - b),
        "mul" => widened!(binary | a, b | a * b),
        "fma" => widened!(ternary | a, b, c | fast::fma_odd(a, b, c)),
        _ => return None,
    })
}

/// The forms that the host's own arithmetic has.
fn native(name: &str, ty: Type) -> Option<Formula> {
    macro_rules! native {
        ($T:ty, $Bits:ty) => {
            match name {
                "add" => Formula::binary(|a: $T, b: $T| a + b),
                "sub" => Formula::binary(|a: $T, b: $T| a - b),
                "mul" => Formula::binary(|a: $T, b: $T| a * b),
                "div" => Formula::binary(|a: $T, b: $T| a / b),
                "fma" | "mad" => Formula::ternary(<$T>::mul_add),
                "rcp" => Formula::unary(<$T>::recip),
                "sqrt" => Formula::unary(<$T>::sqrt),
                "abs" => Formula::unary(<$T>::abs),
                "neg" => Formula::unary(|a: $T| -a),
                "min" => Formula::binary(|a: $T, b: $T| {
                    if b.is_nan() | (a < b) | (a == b) & a.is_sign_negative() {
                        a
                    } else {
                        b
                    }
                }),
                "max" => Formula::binary(|a: $T, b: $T| {
                    if b.is_nan() | (a > b) | (a == b) & b.is_sign_negative() {
                        a
                    } else {
                        b
                    }
                }),
                "copysign" => Formula::binary(|sign: $Bits, a: $Bits| {
                    sign & !(<$Bits>::MAX >> 1) | a & <$Bits>::MAX >> 1
                })
                .spreading(Spread::Bitwise),
                _ => return None,
            }
        };
    }
    Some(match ty {
        F32 => native!(f32, u32),
        F64 => native!(f64, u64),
        _ => return None,
    })
}

/// The number of inputs, and the result before it is flushed or clamped.
fn meaning(inst: &mut Inst, f: Format, r: Rounding) -> Lowered<(usize, Meaning)> {
    let real = |function: fn(f64) -> f64| -> (usize, Meaning) {
        (
            1,
            Box::new(move |[a, ..]| f.encode(function(f.decode(a)), r)),
        )
    };
    let or_nan = move |a: u64, result: u64| if f.is_nan(a) { f.nan() } else { result };
    Ok(match inst.name {
        "add" => (2, Box::new(move |[a, b, ..]| f.add(a, b, r))),
        "sub" => (2, Box::new(move |[a, b, ..]| f.add(a, b ^ f.sign(), r))),
        "mul" => (2, Box::new(move |[a, b, ..]| f.mul(a, b, r))),
        "fma" | "mad" => (3, Box::new(move |[a, b, c, _]| f.fma(a, b, c, r))),
        "div" => (2, Box::new(move |[a, b, ..]| f.div(a, b, r))),
        "rcp" => (1, Box::new(move |[a, ..]| f.div(f.one(), a, r))),
        "sqrt" => (1, Box::new(move |[a, ..]| f.sqrt(a, r))),
        "rsqrt" => real(|a| a.sqrt().recip()),
        "sin" => real(f64::sin),
        "cos" => real(f64::cos),
        "lg2" => real(f64::log2),
        "ex2" => real(f64::exp2),
        "tanh" => real(f64::tanh),
        "abs" => (1, Box::new(move |[a, ..]| or_nan(a, f.abs(a)))),
        "neg" => (1, Box::new(move |[a, ..]| or_nan(a, a ^ f.sign()))),
        "copysign" => (2, Box::new(move |[sign, a, ..]| sign & f.sign() | f.abs(a))),
        _ => {
            let (greater, keeps_nan) = (inst.name == "max", inst.flag("NaN"));
            let by_magnitude = inst.flag("xorsign") && inst.flag("abs");
            (
                2,
                Box::new(move |[a, b, ..]| {
                    if f.is_nan(a) && f.is_nan(b) || keeps_nan && (f.is_nan(a) || f.is_nan(b)) {
                        f.nan()
                    } else if by_magnitude {
                        extreme(f, f.abs(a), f.abs(b), greater) | (a ^ b) & f.sign()
                    } else {
                        extreme(f, a, b, greater)
                    }
                }),
            )
        }
    })
}

/// The greater or the lesser, with -0 below +0, and a number rather than a NaN.
fn extreme(format: Format, a: u64, b: u64, greater: bool) -> u64 {
    let first = format.decode(a).total_cmp(&format.decode(b)).is_gt() == greater;
    if format.is_nan(b) || first && !format.is_nan(a) {
        a
    } else {
        b
    }
}
