//! Moves, loads, stores and addresses.

use super::builder::Builder;
use super::convert::resize;
use super::instruction::{Inst, Lowered, malformed};
use crate::exec::access::Chunk;
use crate::exec::formula::Formula;
use crate::exec::program::{Access, Class, Reg, Seed};
use crate::exec::undefined::Spread;
use crate::exec::{copies, transfer};
use crate::memory::address::{self, Window};
use crate::ptx::Type::{self, *};
use crate::ptx::{Operand, Space};
use crate::race::Strength;

impl Builder<'_> {
    /// A new register with the present value of an integer one.
    pub fn snapshot(&mut self, reg: Reg) -> Reg {
        let class = self.class(reg);
        let copy = self.register(class);
        self.copy(copy, reg, if class == Class::Wide { B64 } else { B32 });
        copy
    }

    pub fn copy(&mut self, to: Reg, from: Reg, ty: Type) {
        let unsigned = Type::untyped(ty.bits()).unwrap_or(ty);
        self.compute(
            (to, ty),
            &[(from, ty)],
            resize(unsigned, Class::of(ty.bits())),
        );
    }
}

fn vector_length(inst: &mut Inst) -> usize {
    inst.take(|modifier| ["v2", "v4"].iter().position(|&v| v == modifier))
        .map_or(1, |at| 2 << at)
}

pub fn mov(b: &mut Builder, inst: &mut Inst) -> Lowered {
    let (ty, count) = (inst.ty()?, vector_length(inst));
    let [to, from] = inst.exactly()?;
    let part_of = |parts: &[Operand]| match Type::untyped(ty.bits() / parts.len().max(1) as u32) {
        Some(part) if matches!(parts.len(), 1 | 2 | 4) => Ok(part),
        _ => malformed(format!(".{} cannot be split in {}", ty.name(), parts.len())),
    };
    match (to, from) {
        (_, Operand::Vector(parts)) if count == 1 => {
            let part = part_of(parts)?;
            let inputs: Vec<_> = b
                .elements(from, parts.len(), part, Builder::source)?
                .into_iter()
                .map(|reg| (reg, part))
                .collect();
            let formula = match (part, parts.len()) {
                (B32, 2) => {
                    Formula::binary(|low: u32, high: u32| u64::from(high) << 32 | u64::from(low))
                }
                (B16, 2) => Formula::binary(|low: u16, high: u32| high << 16 | u32::from(low)),
                _ => Formula::scalar(move |parts| {
                    parts
                        .iter()
                        .rev()
                        .fold(0, |all: u64, p| all.unbounded_shl(part.bits()) | p)
                }),
            };
            let target = b.target(to, ty)?;
            b.compute(
                (target, ty),
                &inputs,
                formula.spreading(Spread::Moves(0b1111)),
            );
        }
        (Operand::Vector(parts), _) if count == 1 => {
            let (part, whole) = (part_of(parts)?, b.source(from, ty)?);
            for (target, at) in b
                .elements(to, parts.len(), part, Builder::target)?
                .into_iter()
                .zip(0..)
            {
                let shift = (b.constant(at * u64::from(part.bits()), U32), U32);
                let formula = match ty.bits() {
                    64 if part != B64 => {
                        Formula::binary(|whole: u64, shift: u32| whole.wrapping_shr(shift) as u32)
                    }
                    64 => resize(B64, Class::Wide),
                    _ => Formula::binary(u32::wrapping_shr),
                };
                b.compute(
                    (target, part),
                    &[(whole, ty), shift],
                    formula.spreading(Spread::Moves(1)),
                );
            }
        }
        _ => {
            let sources = b.elements(from, count, ty, Builder::source)?;
            for (target, source) in b
                .elements(to, count, ty, Builder::target)?
                .into_iter()
                .zip(sources)
            {
                b.copy(target, source, ty);
            }
        }
    }
    Ok(())
}

/// Takes the modifiers that only steer caches, and says whether a cache policy is an operand.
pub fn cache_hints(inst: &mut Inst) -> bool {
    let has_policy = inst.has("L2::cache_hint");
    while inst
        .take(|m| (m.starts_with("L1::") || m.starts_with("L2::")).then_some(()))
        .is_some()
    {}
    while inst
        .one_of(&["nc", "ca", "cg", "cs", "lu", "wb", "wt", "weak"])
        .is_some()
    {}
    has_policy
}

pub fn scope(inst: &mut Inst) {
    inst.one_of(&["cta", "gl", "gpu", "sys"]);
}

pub fn transfer(b: &mut Builder, inst: &mut Inst) -> Lowered {
    let (ty, count, space, stores) = (
        inst.ty()?,
        vector_length(inst),
        inst.space(),
        inst.name == "st",
    );
    let ordering = inst.one_of(&["volatile", "cv", "relaxed", "acquire", "release"]);
    let strength = match ordering {
        None => Strength::Plain,
        Some("volatile" | "cv") => Strength::Volatile,
        Some(_) => Strength::Atomic,
    };
    scope(inst);
    let expected = 2 + usize::from(cache_hints(inst));
    let access = Access {
        offset: 0,
        space,
        strength,
        element: ty.bytes() as u8,
        count: count as u8,
    };
    if ty == Pred || access.size() > Chunk::MAX {
        return inst.unsupported();
    }
    if inst.operands.len() != expected {
        return inst.wrong_count(expected);
    }
    let (address, values) = (
        &inst.operands[usize::from(!stores)],
        &inst.operands[usize::from(stores)],
    );
    let values = b.elements(
        values,
        count,
        ty,
        if stores {
            Builder::source
        } else {
            Builder::target
        },
    )?;
    if ordering == Some("release") {
        super::atomic::emit_fence(b);
    }
    let params = b.program.params.last().map_or(0, |last| last.end);
    if space == Space::Param
        && !stores
        && let Some(offset) = b
            .fixed_address(address)?
            .and_then(|address| address.checked_sub(address::PARAM))
        && offset.saturating_add(access.size() as u64) <= params as u64
    {
        for (value, offset) in values
            .into_iter()
            .zip((offset as u32..).step_by(access.element.into()))
        {
            let seed = b.seeded(
                Seed::Param {
                    offset,
                    bytes: ty.bytes(),
                },
                Class::of(ty.bits()),
            );
            b.copy(value, seed, ty);
        }
        return Ok(());
    }
    emit_transfer(b, address, access, &values, stores)
}

pub fn emit_transfer(
    b: &mut Builder,
    address: &Operand,
    access: Access,
    values: &[Reg],
    stores: bool,
) -> Lowered {
    let (base, offset) = b.address(address, access.space)?;
    let op = if stores {
        b.emit(&[], &[&[base], values].concat(), transfer::store)
    } else {
        b.emit(values, &[base], transfer::load)
    };
    (op.access, op.handler) = (
        Access { offset, ..access },
        transfer::handler(access, stores),
    );
    Ok(())
}

/// Only shared addresses differ from their generic form.
pub fn address_space(b: &mut Builder, inst: &mut Inst) -> Lowered {
    let space = inst.space();
    if inst.name == "isspacep" {
        let formula = Formula::scalar(move |[address, ..]| {
            u64::from(match Window::of(address) {
                Window::Shared(_) => space == Space::Shared,
                Window::Local => space == Space::Local,
                Window::Param => space == Space::Param,
                _ => space == Space::Global,
            })
        });
        return if space == Space::Const {
            inst.unsupported()
        } else {
            b.apply(inst, Pred, &[U64], formula)
        };
    }
    let formula = match (space, inst.flag("to")) {
        _ if inst.ty()? != U64 => return inst.unsupported(),
        (Space::Shared, false) => {
            Formula::unary(|shared: u64| shared.wrapping_add(address::SHARED))
        }
        (Space::Shared, true) => {
            Formula::unary(|generic: u64| generic.wrapping_sub(address::SHARED))
        }
        _ => resize(U64, Class::Wide),
    };
    b.apply(inst, U64, &[U64], formula)
}

pub fn copy_async(b: &mut Builder, inst: &mut Inst) -> Lowered {
    if inst.has("bulk") {
        return Err(inst.unsupported_feature("TMA"));
    }
    if !inst.flag("async") {
        return inst.unsupported();
    }
    if let Some(action) = inst.one_of(&["commit_group", "wait_group", "wait_all"]) {
        let pending = match (action, inst.operands) {
            ("wait_group", &[Operand::Integer(pending)]) => pending,
            ("commit_group" | "wait_all", []) => 0,
            _ => return malformed(format!("`{}` has the wrong operands", inst.opcode)),
        };
        let (commits, waits) = (action != "wait_group", action != "commit_group");
        b.emit(&[], &[], move |warp, context, _, lanes| {
            if commits {
                warp.copies.commit(lanes);
            }
            if waits {
                copies::wait(warp, context, lanes, Some(pending))
            } else {
                Ok(())
            }
        });
        return Ok(());
    }
    let policies = usize::from(cache_hints(inst));
    if (inst.space(), inst.space()) != (Space::Shared, Space::Global) {
        return inst.unsupported();
    }
    let [to, from, Operand::Integer(size @ (4 | 8 | 16)), rest @ ..] = inst.operands else {
        return malformed("`cp.async` takes two addresses and a size of 4, 8 or 16");
    };
    let whole = b.constant(*size, U32);
    let wanted = match rest.first().filter(|_| rest.len() > policies) {
        None => whole,
        Some(Operand::Name(name)) if let Some(ignore @ (_, Pred)) = b.named_register(name)? => b
            .derive(
                U32,
                &[ignore, (whole, U32)],
                Formula::scalar(|[ignore, whole, ..]| (1 - ignore) * whole),
            ),
        Some(wanted) => b.source(wanted, U32)?,
    };
    let ((target, offset), (source, source_offset)) = (
        b.address(to, Space::Shared)?,
        b.address(from, Space::Global)?,
    );
    let op = b.emit(
        &[],
        &[target, source, wanted],
        move |warp, context, op, lanes| copies::start(warp, context, op, lanes, source_offset),
    );
    op.access = Access {
        offset,
        ..Access::plain(Space::Shared, *size as u8)
    };
    Ok(())
}

/// Instructions that change how fast a kernel is, and nothing else.
pub fn hint(b: &mut Builder, inst: &mut Inst) -> Lowered {
    while inst.take(Some).is_some() {}
    if let ("createpolicy", [policy, ..]) = (inst.name, inst.operands) {
        let (target, zero) = (b.target(policy, B64)?, b.constant(0, B64));
        b.copy(target, zero, B64);
    }
    Ok(())
}
