//! Comparisons and selections.

use std::cmp::Ordering::{self, Equal, Greater, Less};

use super::bits::connective;
use super::builder::Builder;
use super::instruction::{Inst, Lowered, pair};
use super::integer::{by_integer, by_word};
use crate::exec::formula::Formula;
use crate::exec::program::{Class, Reg};
use crate::exec::undefined::Spread;
use crate::float::Format;
use crate::ptx::Type::{self, *};

/// The outcomes for which a comparison is true.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Relation(u8);

const LESS: u8 = 1;
const EQUAL: u8 = 2;
const GREATER: u8 = 4;
const UNORDERED: u8 = 8;

impl Relation {
    fn named(name: &str) -> Option<Self> {
        let ordered = |name| match name {
            "lt" | "lo" => Some(LESS),
            "le" | "ls" => Some(LESS | EQUAL),
            "eq" => Some(EQUAL),
            "ne" => Some(LESS | GREATER),
            "ge" | "hs" => Some(GREATER | EQUAL),
            "gt" | "hi" => Some(GREATER),
            "num" => Some(LESS | EQUAL | GREATER),
            "nan" => Some(UNORDERED),
            _ => None,
        };
        ordered(name)
            .or_else(|| Some(ordered(name.strip_suffix('u')?)? | UNORDERED))
            .map(Self)
    }

    fn holds(self, ordering: Option<Ordering>) -> bool {
        let outcome = match ordering {
            Some(Less) => LESS,
            Some(Equal) => EQUAL,
            Some(Greater) => GREATER,
            None => UNORDERED,
        };
        self.0 & outcome != 0
    }
}

/// Compares the values of `ty` in two registers, or if `ty` is a pair, its `half`.
fn test(
    b: &mut Builder,
    output: Reg,
    mut inputs: [(Reg, Type); 2],
    mut relation: Relation,
    ftz: bool,
    half: u32,
) {
    let ty = inputs[0].1;
    // Swapping the sides halves the number of fast paths.
    if relation.0 & (LESS | GREATER) == GREATER {
        inputs.swap(0, 1);
        relation.0 ^= LESS | GREATER;
    }
    macro_rules! float {
        ($T:ty) => {
            match relation.0 {
                1 => Some(Formula::binary(|a: $T, b: $T| a < b)),
                2 => Some(Formula::binary(|a: $T, b: $T| a == b)),
                3 => Some(Formula::binary(|a: $T, b: $T| a <= b)),
                8 => Some(Formula::binary(|a: $T, b: $T| a.is_nan() | b.is_nan())),
                7 => Some(Formula::binary(|a: $T, b: $T| !a.is_nan() & !b.is_nan())),
                9 => Some(Formula::binary(|a: $T, b: $T| !a.ge(&b))),
                11 => Some(Formula::binary(|a: $T, b: $T| !a.gt(&b))),
                13 => Some(Formula::binary(|a: $T, b: $T| a != b)),
                _ => None,
            }
        };
    }
    let unsigned = Type::untyped(ty.bits()).unwrap_or(ty);
    let fast = match (ty, relation.0) {
        (F32, _) if !ftz => float!(f32),
        (F64, _) if !ftz => float!(f64),
        _ if !ty.is_integer() => None,
        (_, 1) => Some(by_integer!(ty, T => Formula::comparison(|a: T, b| a < b))),
        (_, 3) => Some(by_integer!(ty, T => Formula::comparison(|a: T, b| a <= b))),
        (_, 2) => Some(by_integer!(unsigned, T => Formula::comparison(|a: T, b| a == b))),
        _ => Some(by_integer!(unsigned, T => Formula::comparison(|a: T, b| a != b))),
    };
    let formula = fast.unwrap_or_else(|| {
        let format = Format::of(ty).expect("integers have fast paths");
        let value = move |bits: u64| format.decode(if ftz { format.flush(bits) } else { bits });
        Formula::scalar(move |[a, b, ..]| {
            relation
                .holds(value(a >> (16 * half)).partial_cmp(&value(b >> (16 * half))))
                .into()
        })
    });
    let [(first, _), (second, _)] = inputs;
    let is_equality = relation.0 & (LESS | GREATER) != LESS;
    match b.last_swap {
        Some(swap) if is_equality && [[first, second], [second, first]].contains(&swap) => {
            let sides = swap.map(|side| (side, ty));
            b.compute((output, Pred), &sides, formula.spreading(Spread::Recheck));
        }
        _ => b.compute((output, Pred), &inputs, formula),
    }
}

pub fn compare(b: &mut Builder, inst: &mut Inst) -> Lowered {
    let result = if inst.name == "set" { inst.ty()? } else { Pred };
    let (ty, ftz) = (inst.ty()?, inst.flag("ftz"));
    let comparable = |relation: &Relation| {
        Format::of(ty).is_some() || ty.is_integer() && ty.bits() >= 16 && relation.0 < 7
    };
    let Some(relation) = inst.take(Relation::named).filter(comparable) else {
        return inst.unsupported();
    };
    let combination = inst.one_of(&["and", "or", "xor"]);
    let inputs = b.inputs(
        inst,
        &[ty, ty, Pred][..2 + usize::from(combination.is_some())],
    )?;
    let (sides, is_pair) = ([inputs[0], inputs[1]], matches!(ty, F16x2 | Bf16x2));
    let (first, second) = pair(&inst.operands[0]);
    let target = b.target(first, result)?;
    if result == Pred && combination.is_none() && second.is_none() {
        test(b, target, sides, relation, ftz, 0);
        return Ok(());
    }
    // The second outcome is that of the high halves, or else the opposite of the first.
    let mut outcomes = vec![b.register(Class::Predicate)];
    test(b, outcomes[0], sides, relation, ftz, 0);
    if is_pair {
        outcomes.push(b.register(Class::Predicate));
        test(b, outcomes[1], sides, relation, ftz, 1);
    } else if second.is_some() {
        outcomes.push(b.derive(Pred, &[(outcomes[0], Pred)], Formula::unary(|p: bool| !p)));
    }
    if let Some(name) = combination {
        outcomes.iter_mut().for_each(|outcome| {
            *outcome = b.derive(Pred, &[(*outcome, Pred), inputs[2]], connective(name))
        });
    }
    let truth = Format::of(result).map_or(u64::MAX, Format::one);
    let outcomes: Vec<_> = outcomes
        .into_iter()
        .map(|outcome| (outcome, Pred))
        .collect();
    if result != Pred && is_pair {
        let both = Formula::scalar(move |[low, high, ..]| (low | high << 16) * (truth & 0xffff));
        b.compute((target, result), &outcomes, both);
    } else {
        b.compute(
            (target, result),
            &outcomes[..1],
            Formula::scalar(move |[p, ..]| p * truth),
        );
    }
    if let Some(second) = second {
        let target = b.target(second, Pred)?;
        b.copy(target, outcomes[1].0, Pred);
    }
    Ok(())
}

pub fn select(b: &mut Builder, inst: &mut Inst) -> Lowered {
    let ty = inst.ty()?;
    let (chooser, formula) = match inst.name {
        "selp" if ty != Pred => (
            Pred,
            by_word!(ty, T => Formula::ternary(|a: T, b: T, p: bool| if p { a } else { b })),
        ),
        "selp" => return inst.unsupported(),
        _ => {
            let (chooser, ftz) = (inst.ty()?, inst.flag("ftz"));
            let first = move |c: u64| match chooser {
                F32 => Format::F32.decode(if ftz { Format::F32.flush(c) } else { c }) >= 0.0,
                _ => chooser.integer(c) >= 0,
            };
            (
                chooser,
                Formula::scalar(move |[a, b, c, _]| if first(c) { a } else { b }),
            )
        }
    };
    b.apply(
        inst,
        ty,
        &[ty, ty, chooser],
        formula.spreading(Spread::Moves(0b11)),
    )
}

pub fn classify(b: &mut Builder, inst: &mut Inst) -> Lowered {
    let ty = inst.ty()?;
    let test = inst.take(|class| -> Option<fn(Format, u64) -> bool> {
        Some(match class {
            "finite" => Format::is_finite,
            "infinite" => |format, a| format.abs(a) == format.infinity(),
            "number" => |format, a| !format.is_nan(a),
            "notanumber" => Format::is_nan,
            // PTX counts zero as normal.
            "normal" => |format, a| format.is_finite(a) && format.flush(a) == a,
            "subnormal" => |format, a| format.flush(a) != a,
            _ => return None,
        })
    });
    let (Some(format), Some(test)) = (Format::of(ty), test) else {
        return inst.unsupported();
    };
    b.apply(
        inst,
        Pred,
        &[ty],
        Formula::scalar(move |[a, ..]| test(format, a).into()),
    )
}
