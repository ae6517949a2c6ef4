//! Atomics and fences.

use super::builder::Builder;
use super::instruction::{Inst, Lowered};
use super::memory::{cache_hints, scope};
use crate::exec::access::{Chunk, Request};
use crate::exec::program::{Access, Class};
use crate::exec::undefined::Spread;
use crate::float::{Format, Rounding};
use crate::lanes::{self, WARP};
use crate::memory::address::Window;
use crate::ptx::Type;
use crate::race::Strength;

pub fn emit_fence(b: &mut Builder) {
    b.emit(&[], &[], |warp, context, _, lanes| {
        context.order.fence(warp.index, lanes);
        Ok(())
    });
}

pub fn fence(b: &mut Builder, inst: &mut Inst) -> Lowered {
    scope(inst);
    inst.one_of(&["sc", "acq_rel", "acquire", "release"]);
    emit_fence(b);
    Ok(())
}

/// The new value, from the old one, the operands and whether the memory is global.
type Update = Box<dyn Fn([u64; 4]) -> u64 + Send + Sync>;

fn update(operation: &str, ty: Type) -> Option<(Update, Spread)> {
    let sum = |format: Format, a, b| format.add(a, b, Rounding::NearestEven);
    let everywhere = |update: Update| (update, Spread::Everywhere);
    Some(match (operation, Format::of(ty)) {
        ("add", Some(f @ Format::F32)) => everywhere(Box::new(move |[old, b, _, global]| {
            let flush = |bits| if global != 0 { f.flush(bits) } else { bits };
            flush(sum(f, flush(old), flush(b)))
        })),
        ("add", Some(f)) if ty.bits() == 32 => (
            Box::new(move |[old, b, ..]| sum(f, old >> 16, b >> 16) << 16 | sum(f, old, b)),
            Spread::Halves,
        ),
        ("add", Some(f)) => everywhere(Box::new(move |[old, b, ..]| sum(f, old, b))),
        _ if !ty.is_integer() => return None,
        ("add", _) => (
            Box::new(|[old, b, ..]| old.wrapping_add(b)),
            Spread::Upwards,
        ),
        ("and", _) => (Box::new(|[old, b, ..]| old & b), Spread::Bitwise),
        ("or", _) => (Box::new(|[old, b, ..]| old | b), Spread::Bitwise),
        ("xor", _) => (Box::new(|[old, b, ..]| old ^ b), Spread::Bitwise),
        ("exch", _) => (Box::new(|[_, b, ..]| b), Spread::Moves(0b11)),
        ("cas", _) => (
            Box::new(|[old, b, c, _]| if old == b { c } else { old }),
            Spread::Swap,
        ),
        ("inc", _) => everywhere(Box::new(|[old, b, ..]| if old >= b { 0 } else { old + 1 })),
        ("dec", _) => everywhere(Box::new(
            |[old, b, ..]| if old == 0 || old > b { b } else { old - 1 },
        )),
        ("min", _) => everywhere(Box::new(move |[old, b, ..]| {
            ty.integer(old).min(ty.integer(b)) as u64
        })),
        _ => everywhere(Box::new(move |[old, b, ..]| {
            ty.integer(old).max(ty.integer(b)) as u64
        })),
    })
}

pub fn atomic(b: &mut Builder, inst: &mut Inst) -> Lowered {
    let (ty, space, returns) = (inst.ty()?, inst.space(), inst.name == "atom");
    let operation = inst.one_of(&[
        "add", "and", "or", "xor", "exch", "cas", "inc", "dec", "min", "max",
    ]);
    let Some((update, spread)) = operation.and_then(|operation| update(operation, ty)) else {
        return inst.unsupported();
    };
    let releases = matches!(
        inst.one_of(&["relaxed", "acquire", "release", "acq_rel"]),
        Some("release" | "acq_rel")
    );
    inst.flag("noftz");
    scope(inst);
    let swaps = operation == Some("cas");
    let (first, values) = (usize::from(returns), 1 + usize::from(swaps));
    let expected = first + 1 + values + usize::from(cache_hints(inst));
    inst.finish()?;
    if inst.operands.len() != expected {
        return inst.wrong_count(expected);
    }
    let (base, offset) = b.address(&inst.operands[first], space)?;
    let mut inputs = vec![base];
    for value in &inst.operands[first + 1..][..values] {
        inputs.push(b.source(value, ty)?);
    }
    let output = if returns {
        b.target(&inst.operands[0], ty)?
    } else {
        b.register(Class::of(ty.bits()))
    };
    if swaps {
        b.last_swap = Some([output, inputs[1]]);
    }
    if releases {
        emit_fence(b);
    }
    let bytes = ty.bytes() as usize;
    let op = b.emit(&[output], &inputs, move |warp, context, op, lanes| {
        let changes = context.changes;
        for lane in lanes::each(lanes) {
            let request = Request::new(warp, context, op, lane, 0, op.access)?;
            let global = !matches!(Window::of(request.address), Window::Shared(_));
            let [b, c] = [1, 2].map(|input| warp.registers.get(op.inputs[input], lane) & ty.mask());
            let [b_bits, c_bits] = [1, 2].map(|input| {
                warp.registers
                    .undefined(op.inputs[input], lane)
                    .within(ty.mask())
            });
            let old = context.update(warp, request, |chunk| {
                let (old, old_bits) = chunk.get(0, bytes, op.index);
                let (values, cause) = ([old, b, c, global.into()], old_bits.or(b_bits).or(c_bits));
                let bits = [old_bits.bits, b_bits.bits, c_bits.bits, 0];
                let undefined = if cause.bits == 0 {
                    cause
                } else {
                    cause.within(spread.through(&update, values, bits))
                };
                let mut new = Chunk::default();
                new.set(0, bytes, update(values), undefined);
                new
            })?;
            let (value, undefined) = old.get(0, bytes, op.index);
            warp.registers.set(op.outputs[0], lane, value, undefined);
            if returns {
                context.order.acquire(warp.index * WARP + lane);
            }
        }
        warp.polled |= returns && context.changes == changes;
        Ok(())
    });
    let strength = if swaps {
        Strength::Swap
    } else {
        Strength::Atomic
    };
    op.access = Access {
        offset,
        strength,
        ..Access::plain(space, bytes as u8)
    };
    Ok(())
}
