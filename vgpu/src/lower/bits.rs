//! Logic, shifts and bit fields.

use super::builder::Builder;
use super::instruction::{Inst, Lowered};
use super::integer::{by_integer, by_word};
use crate::exec::formula::Formula;
use crate::exec::undefined::Spread;
use crate::ptx::Type::*;

/// `and`, `or` or `xor` of two predicates.
pub fn connective(name: &str) -> Formula {
    match name {
        "and" => Formula::binary(|a: bool, b: bool| a & b),
        "or" => Formula::binary(|a: bool, b: bool| a | b),
        _ => Formula::binary(|a: bool, b: bool| a ^ b),
    }
    .spreading(Spread::Bitwise)
}

pub fn logic(b: &mut Builder, inst: &mut Inst) -> Lowered {
    let ty = inst.ty()?;
    let (arity, formula) = match inst.name {
        "and" | "or" | "xor" if ty == Pred => (2, connective(inst.name)),
        "not" if ty == Pred => (1, Formula::unary(|a: bool| !a)),
        "and" => (2, by_word!(ty, T => Formula::binary(|a: T, b: T| a & b))),
        "or" => (2, by_word!(ty, T => Formula::binary(|a: T, b: T| a | b))),
        "xor" => (2, by_word!(ty, T => Formula::binary(|a: T, b: T| a ^ b))),
        "not" => (1, by_word!(ty, T => Formula::unary(|a: T| !a))),
        "cnot" => return b.apply(inst, ty, &[ty], Formula::scalar(|[a, ..]| (a == 0).into())),
        _ => (
            4,
            Formula::scalar(|[a, b, c, table]| {
                let side =
                    |bits: u64, row: u32, bit: u32| if row & bit != 0 { bits } else { !bits };
                let rows = (0..8).filter(|row| table >> row & 1 != 0);
                rows.fold(0, |any, row| {
                    any | side(a, row, 4) & side(b, row, 2) & side(c, row, 1)
                })
            }),
        ),
    };
    b.apply(
        inst,
        ty,
        &[ty; 4][..arity],
        formula.spreading(Spread::Bitwise),
    )
}

pub fn shift(b: &mut Builder, inst: &mut Inst) -> Lowered {
    let ty = inst.integer_type()?;
    let formula = match inst.name {
        "shl" => by_word!(ty, T => Formula::binary(|a: T, by: u32| a.unbounded_shl(by))),
        "shr" => by_integer!(ty, T => Formula::binary(|a: T, by: u32| a.unbounded_shr(by))),
        _ => {
            let (Some(direction), Some(mode)) =
                (inst.one_of(&["l", "r"]), inst.one_of(&["clamp", "wrap"]))
            else {
                return inst.unsupported();
            };
            let (left, clamps) = (direction == "l", mode == "clamp");
            let funnel = Formula::scalar(move |[low, high, by, _]| {
                let (both, by) = (high << 32 | low, if clamps { by.min(32) } else { by % 32 });
                if left { both << by >> 32 } else { both >> by }
            });
            return b.apply(inst, B32, &[B32; 3], funnel.spreading(Spread::Moves(0b11)));
        }
    };
    b.apply(inst, ty, &[ty, U32], formula.spreading(Spread::Moves(1)))
}

fn ones(count: u64) -> u64 {
    !u64::MAX.unbounded_shl(count as u32)
}

pub fn field(b: &mut Builder, inst: &mut Inst) -> Lowered {
    let ty = inst.integer_type()?;
    let width = u64::from(ty.bits());
    let clamps =
        matches!(inst.name, "bmsk" | "szext") && inst.one_of(&["clamp", "wrap"]) == Some("clamp");
    let amount = move |value: u64| if clamps { value.min(32) } else { value % 32 };
    let (output, inputs, formula): (_, &[_], _) = match inst.name {
        "popc" => (U32, &[ty], Formula::scalar(|[a, ..]| a.count_ones().into())),
        "clz" => (
            U32,
            &[ty],
            Formula::scalar(move |[a, ..]| u64::from(a.leading_zeros()) + width - 64),
        ),
        "brev" => (
            ty,
            &[ty],
            Formula::scalar(move |[a, ..]| a.reverse_bits() >> (64 - width))
                .spreading(Spread::Moves(1)),
        ),
        "bfind" => {
            let as_shift = inst.flag("shiftamt");
            (
                U32,
                &[ty],
                Formula::scalar(move |[a, ..]| {
                    let highest =
                        (if ty.integer(a) < 0 { !a & ty.mask() } else { a }).checked_ilog2();
                    highest.map_or(u64::MAX, |bit| {
                        if as_shift {
                            width - 1 - u64::from(bit)
                        } else {
                            bit.into()
                        }
                    })
                }),
            )
        }
        "bfe" => (
            ty,
            &[ty, U32, U32],
            Formula::scalar(move |[a, start, len, _]| {
                let (start, len) = (start % 256, len % 256);
                let field = (ty.integer(a) >> start.min(64)) as u64 & ones(len);
                let negative =
                    ty.is_signed() && len != 0 && a >> (start + len - 1).min(width - 1) & 1 != 0;
                if negative { field | !ones(len) } else { field }
            })
            .spreading(Spread::Moves(1)),
        ),
        "bfi" => (
            ty,
            &[ty, ty, U32, U32],
            Formula::scalar(|[field, into, start, len]| {
                let placed = |bits: u64| bits.unbounded_shl(start as u32 % 256);
                let mask = placed(ones(len % 256));
                into & !mask | placed(field) & mask
            })
            .spreading(Spread::Moves(0b11)),
        ),
        "bmsk" => (
            B32,
            &[U32, U32],
            Formula::scalar(move |[start, len, ..]| ones(amount(len)) << amount(start)),
        ),
        "szext" => (
            ty,
            &[ty, U32],
            Formula::scalar(move |[a, len, ..]| {
                let spare = 32 - amount(len);
                (ty.integer(a << spare) >> spare) as u64
            })
            .spreading(Spread::Moves(1)),
        ),
        _ => (
            B32,
            &[B32, U32, S32],
            Formula::scalar(|[mask, base, offset, _]| {
                let is_set = |bit: &u64| mask >> bit & 1 != 0;
                let found = match offset as i32 {
                    _ if base > 31 => None,
                    0 => Some(base).filter(is_set),
                    nth @ 1.. => (base..32).filter(is_set).nth(nth as usize - 1),
                    nth => (0..=base)
                        .rev()
                        .filter(is_set)
                        .nth(nth.unsigned_abs() as usize - 1),
                };
                found.unwrap_or(u64::MAX)
            }),
        ),
    };
    b.apply(inst, output, inputs, formula)
}

pub fn permute(b: &mut Builder, inst: &mut Inst) -> Lowered {
    inst.ty()?;
    // A mode is four selectors, of which the low two bits of the third input pick one.
    let selectors = inst.take(|mode| match mode {
        "f4e" => Some([0x3210, 0x4321, 0x5432, 0x6543]),
        "b4e" => Some([0x5670, 0x6701, 0x7012, 0x0123]),
        "rc8" => Some([0x0000, 0x1111, 0x2222, 0x3333]),
        "ecl" => Some([0x3210, 0x3211, 0x3222, 0x3333]),
        "ecr" => Some([0x0000, 0x1110, 0x2210, 0x3210]),
        "rc16" => Some([0x1010, 0x3232, 0x1010, 0x3232]),
        _ => None,
    });
    let formula = Formula::scalar(move |[a, b, c, _]| {
        let selector = selectors.map_or(c, |selectors| selectors[c as usize % 4]);
        (0..4).fold(0, |result, at| {
            let choice = selector >> (4 * at);
            let byte = ((b << 32 | a) >> (8 * (choice % 8))) as i8;
            result | u64::from(if choice & 8 != 0 { byte >> 7 } else { byte } as u8) << (8 * at)
        })
    });
    b.apply(inst, B32, &[B32; 3], formula.spreading(Spread::Moves(0b11)))
}
