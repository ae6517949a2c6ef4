//! Integer arithmetic.

use super::builder::Builder;
use super::instruction::{Inst, Lowered};
use crate::exec::formula::Formula;
use crate::exec::program::Class;
use crate::exec::undefined::Spread;
use crate::ptx::Type::{self, *};

/// Evaluates `$body` with `$T` as the word that holds a `$ty`. This serves operations whose low
/// bits depend neither on the sign nor on higher bits.
macro_rules! by_word {
    ($ty:expr, $T:ident => $body:expr) => {
        if $ty.bits() == 64 {
            type $T = u64;
            $body
        } else {
            type $T = u32;
            $body
        }
    };
}

/// Evaluates `$body` with `$T` as the Rust integer for `$ty`, of 16 bits or more.
macro_rules! by_integer {
    ($ty:expr, $T:ident => $body:expr) => {
        match ($ty.bits(), $ty.is_signed()) {
            (16, false) => {
                type $T = u16;
                $body
            }
            (16, true) => {
                type $T = i16;
                $body
            }
            (32, false) => {
                type $T = u32;
                $body
            }
            (32, true) => {
                type $T = i32;
                $body
            }
            (_, false) => {
                type $T = u64;
                $body
            }
            (_, true) => {
                type $T = i64;
                $body
            }
        }
    };
}
pub(super) use {by_integer, by_word};

/// The high or the low half of a product.
fn product(ty: Type, a: u64, b: u64, high: bool) -> u64 {
    (ty.integer(a).wrapping_mul(ty.integer(b)) >> if high { ty.bits() } else { 0 }) as u64
        & ty.mask()
}

/// A quotient of 32-bit integers is exact in `f64`, which vectorises.
#[inline(always)]
fn quotient(a: impl Into<f64>, b: impl Into<f64>) -> u32 {
    const INTEGER_IN_LOW_BITS: f64 = (3u64 << 51) as f64;
    ((a.into() / b.into()).trunc() + INTEGER_IN_LOW_BITS).to_bits() as u32
}

pub fn arithmetic(b: &mut Builder, inst: &mut Inst) -> Lowered {
    if inst.has("u16x2") || inst.has("s16x2") || inst.has("relu") {
        return packed(b, inst);
    }
    let ty = inst.integer_type()?;
    let half = inst.one_of(&["lo", "hi", "wide"]);
    if half == Some("wide") {
        return widening(b, inst, ty);
    }
    let high = half == Some("hi");
    let saturating = ty == S32
        && matches!(
            (inst.name, high),
            ("add" | "sub", _) | ("mad" | "mad24", true)
        )
        && inst.flag("sat");
    let finish = move |value: i128| {
        if saturating {
            ty.saturate(value)
        } else {
            value as u64
        }
    };
    let product24 = move |a: u64, b: u64| {
        let [a, b] = [a, b].map(|factor| ty.integer(factor << 8) >> 8);
        ty.integer(((a * b) >> if high { 16 } else { 0 }) as u64)
    };
    let int = move |bits| ty.integer(bits);
    let (arity, formula) = match (inst.name, half) {
        ("add", None) if saturating => (
            2,
            Formula::scalar(move |[a, b, ..]| finish(int(a) + int(b))),
        ),
        ("sub", None) if saturating => (
            2,
            Formula::scalar(move |[a, b, ..]| finish(int(a) - int(b))),
        ),
        ("add", None) => (
            2,
            by_word!(ty, T => Formula::binary(T::wrapping_add)).spreading(Spread::Upwards),
        ),
        ("sub", None) => (
            2,
            by_word!(ty, T => Formula::binary(T::wrapping_sub)).spreading(Spread::Upwards),
        ),
        ("neg", None) => (
            1,
            by_word!(ty, T => Formula::unary(T::wrapping_neg)).spreading(Spread::Upwards),
        ),
        ("mul", Some("lo")) => (
            2,
            by_word!(ty, T => Formula::binary(T::wrapping_mul)).spreading(Spread::Product),
        ),
        ("mad", Some("lo")) => {
            let formula = by_word!(ty, T => Formula::ternary(|a: T, b: T, c: T| a.wrapping_mul(b).wrapping_add(c)));
            (3, formula.spreading(Spread::Product))
        }
        ("mul", Some(_)) => (
            2,
            match ty {
                U32 => {
                    Formula::binary(|a: u32, b: u32| ((u64::from(a) * u64::from(b)) >> 32) as u32)
                }
                S32 => {
                    Formula::binary(|a: i32, b: i32| ((i64::from(a) * i64::from(b)) >> 32) as i32)
                }
                U64 => {
                    Formula::binary(|a: u64, b: u64| ((u128::from(a) * u128::from(b)) >> 64) as u64)
                }
                _ => Formula::scalar(move |[a, b, ..]| product(ty, a, b, true)),
            },
        ),
        ("mad", Some(_)) => (
            3,
            Formula::scalar(move |[a, b, c, _]| finish(int(product(ty, a, b, true)) + int(c))),
        ),
        ("mul24", Some(_)) => (2, Formula::scalar(move |[a, b, ..]| product24(a, b) as u64)),
        ("mad24", Some(_)) => (
            3,
            Formula::scalar(move |[a, b, c, _]| finish(product24(a, b) + int(c))),
        ),
        ("sad", None) => (
            3,
            Formula::scalar(move |[a, b, c, _]| ((int(a) - int(b)).abs() + int(c)) as u64),
        ),
        ("abs", None) if ty == S32 => (1, Formula::unary(i32::wrapping_abs)),
        ("abs", None) => (
            1,
            Formula::scalar(move |[a, ..]| int(a).unsigned_abs() as u64),
        ),
        ("min", None) => (2, by_integer!(ty, T => Formula::binary(T::min))),
        ("max", None) => (2, by_integer!(ty, T => Formula::binary(T::max))),
        ("div", None) => (
            2,
            match ty {
                U32 => Formula::division(|a: u32, b| quotient(a, b)),
                S32 => Formula::division(|a: i32, b| quotient(a, b) as i32),
                U64 => Formula::division(|a: u64, b| a / b.max(1)),
                S64 => Formula::division(|a: i64, b| a.wrapping_div(if b == 0 { 1 } else { b })),
                _ => Formula::scalar(move |[a, b, ..]| {
                    int(a).checked_div(int(b)).unwrap_or(0) as u64
                })
                .spreading(Spread::Quotient),
            },
        ),
        ("rem", None) => (
            2,
            match ty {
                U32 => {
                    Formula::division(|a: u32, b| a.wrapping_sub(quotient(a, b).wrapping_mul(b)))
                }
                S32 => Formula::division(|a: i32, b| {
                    a.wrapping_sub((quotient(a, b) as i32).wrapping_mul(b))
                }),
                U64 => Formula::division(|a: u64, b| a % b.max(1)),
                S64 => Formula::division(|a: i64, b| a.wrapping_rem(if b == 0 { 1 } else { b })),
                _ => Formula::scalar(move |[a, b, ..]| {
                    int(a).checked_rem(int(b)).unwrap_or(0) as u64
                })
                .spreading(Spread::Quotient),
            },
        ),
        _ => return inst.unsupported(),
    };
    b.apply(inst, ty, &[ty; 3][..arity], formula)
}

fn widening(b: &mut Builder, inst: &Inst, ty: Type) -> Lowered {
    macro_rules! wide {
        ($narrow:ty, $wide:ty) => {
            if inst.name == "mul" {
                Formula::binary(|a: $narrow, b: $narrow| <$wide>::from(a) * <$wide>::from(b))
            } else {
                Formula::ternary(|a: $narrow, b: $narrow, c: $wide| {
                    (<$wide>::from(a) * <$wide>::from(b)).wrapping_add(c)
                })
            }
        };
    }
    let (wide, formula) = match (inst.name, ty) {
        ("mul" | "mad", U16) => (U32, wide!(u16, u32)),
        ("mul" | "mad", S16) => (S32, wide!(i16, i32)),
        ("mul" | "mad", U32) => (U64, wide!(u32, u64)),
        ("mul" | "mad", S32) => (S64, wide!(i32, i64)),
        _ => return inst.unsupported(),
    };
    let arity = if inst.name == "mul" { 2 } else { 3 };
    b.apply(
        inst,
        wide,
        &[ty, ty, wide][..arity],
        formula.spreading(Spread::Product),
    )
}

/// Pairs of 16 bits, and the forms that clamp at zero.
fn packed(b: &mut Builder, inst: &mut Inst) -> Lowered {
    let (ty, relu) = (inst.ty()?, inst.flag("relu"));
    let combine: fn(i128, i128) -> i128 = match inst.name {
        "add" => |a, b| a + b,
        "min" => i128::min,
        "max" => i128::max,
        _ => return inst.unsupported(),
    };
    let part = match ty {
        U16x2 => U16,
        S16x2 => S16,
        _ => ty,
    };
    let each = move |[a, b, ..]: [u64; 4]| {
        let value = combine(part.integer(a), part.integer(b));
        (if relu { value.max(0) } else { value }) as u64
    };
    b.apply(
        inst,
        ty,
        &[ty; 2],
        if part == ty {
            Formula::scalar(each)
        } else {
            Formula::halves(each)
        },
    )
}

/// Arithmetic that reads or sets the carry flag.
pub fn with_carry(b: &mut Builder, inst: &mut Inst) -> Lowered {
    let (ty, sets_carry) = (inst.integer_type()?, inst.flag("cc"));
    let (multiplies, subtracts) = (inst.name.starts_with("mad"), inst.name.starts_with("sub"));
    let high = multiplies && inst.one_of(&["lo", "hi"]) == Some("hi");
    let mut inputs = b.inputs(inst, &[ty; 3][..2 + usize::from(multiplies)])?;
    let flag = b
        .scope
        .carry
        .unwrap_or_else(|| b.register(Class::Predicate));
    b.scope.carry = Some(flag);
    // As in the machine code that `ptxas` makes, a subtraction adds the complement, so a clear
    // flag is a borrow.
    inputs.insert(
        0,
        (
            if inst.name.ends_with('c') {
                flag
            } else {
                b.constant(subtracts.into(), Pred)
            },
            Pred,
        ),
    );
    let total = move |[carry, a, b, c]: [u64; 4]| {
        let terms = match (multiplies, subtracts) {
            (true, _) => [product(ty, a, b, high), c],
            (_, true) => [a, !b & ty.mask()],
            _ => [a, b],
        };
        u128::from(terms[0]) + u128::from(terms[1]) + u128::from(carry)
    };
    let sum = b.derive(
        ty,
        &inputs,
        Formula::scalar(move |inputs| total(inputs) as u64),
    );
    if sets_carry {
        b.compute(
            (flag, Pred),
            &inputs,
            Formula::scalar(move |inputs| (total(inputs) >> ty.bits()) as u64),
        );
    }
    let target = b.target(&inst.operands[0], ty)?;
    b.copy(target, sum, ty);
    Ok(())
}

pub fn dot_product(b: &mut Builder, inst: &mut Inst) -> Lowered {
    let (left, right) = (inst.integer_type()?, inst.integer_type()?);
    let (terms, skipped) = match (inst.name, inst.one_of(&["lo", "hi"])) {
        ("dp4a", None) => (4, 0),
        ("dp2a", Some(half)) => (2, if half == "hi" { 2 } else { 0 }),
        _ => return inst.unsupported(),
    };
    let part = |ty: Type, bits: u64, width: u32, index: u32| {
        ty.integer(bits << (32 - width * (index + 1))) >> (32 - width)
    };
    let formula = Formula::scalar(move |[a, b, c, _]| {
        let products =
            (0..terms).map(|at| part(left, a, 32 / terms, at) * part(right, b, 8, at + skipped));
        (products.sum::<i128>() as u64).wrapping_add(c)
    });
    b.apply(inst, B32, &[B32; 3], formula)
}

/// `vabsdiff2` and `vabsdiff4` on whole unsigned registers, as `__vsadu2` and its kin give them.
pub fn part_differences(b: &mut Builder, inst: &mut Inst) -> Lowered {
    if [inst.ty()?, inst.ty()?, inst.ty()?] != [U32; 3] {
        return inst.unsupported();
    }
    let (sums, width) = (
        inst.flag("add"),
        if inst.name == "vabsdiff2" { 16 } else { 8 },
    );
    let formula = Formula::scalar(move |[a, b, c, _]| {
        let part = |word: u64, shift: u32| word >> shift & ((1u64 << width) - 1);
        let shifts = (0..32u32).step_by(width);
        let differences = shifts.map(|shift| (part(a, shift).abs_diff(part(b, shift)), shift));
        if sums {
            differences.fold(c, |sum, (difference, _)| sum + difference)
        } else {
            differences.fold(0, |word, (difference, shift)| word | difference << shift)
        }
    });
    b.apply(inst, U32, &[U32; 3], formula)
}
