//! Jumps, calls, traps and block barriers.

use super::builder::Builder;
use super::instruction::{Inst, Lowered, malformed};
use super::memory::emit_transfer;
use super::scope::Symbol;
use crate::exec::program::{Access, Barrier, Call, Class, Exit, Reg, Slot, ZERO};
use crate::exec::{calls, heap, printf};
use crate::lanes;
use crate::ptx::{Operand, Space, Type};
use crate::report::FaultKind;

fn label(b: &Builder, name: &str) -> Lowered<u32> {
    match b.scope.find(name) {
        Some(&Symbol::Label(label)) => Ok(label),
        _ => malformed(format!("`{name}` is not a label")),
    }
}

pub fn jump(b: &mut Builder, inst: &mut Inst) -> Lowered {
    inst.flag("uni");
    inst.flag("idx");
    inst.finish()?;
    let (exit, input) = match (inst.name, inst.operands) {
        ("bra", [Operand::Name(name)]) => (Exit::Jump(label(b, name)?), ZERO),
        ("brx", [index, Operand::Name(table)])
            if let Some(Symbol::Targets(names)) = b.scope.find(table) =>
        {
            let labels = names
                .iter()
                .map(|name| label(b, name))
                .collect::<Lowered<_>>()?;
            (Exit::Table(labels), b.source(index, Type::U32)?)
        }
        ("ret", []) if !b.scope.is_kernel => (Exit::Return, ZERO),
        ("ret" | "exit", []) => (Exit::End, ZERO),
        ("trap" | "brkpt", []) => {
            b.emit(&[], &[], |warp, context, op, lanes| {
                Err(context.fault(
                    warp,
                    op,
                    lanes::first(lanes),
                    FaultKind::Trap,
                    "traps".into(),
                ))
            });
            (Exit::End, ZERO)
        }
        _ => return malformed(format!("`{}` has the wrong operands", inst.opcode)),
    };
    b.scope.jumps.push(b.program.blocks.len());
    b.exit(exit, &[], &[input]);
    Ok(())
}

pub fn call(b: &mut Builder, inst: &mut Inst) -> Lowered {
    inst.flag("uni");
    inst.finish()?;
    let (results, rest) = match inst.operands {
        [Operand::List(results), rest @ ..] => (&results[..], rest),
        rest => (&[][..], rest),
    };
    let (name, arguments) = match rest {
        [Operand::Name(name), Operand::List(arguments), ..] => (*name, &arguments[..]),
        [Operand::Name(name), ..] => (*name, &[][..]),
        _ => return malformed("`call` needs a function"),
    };
    let module = b.module;
    let supplied = module
        .find(name)
        .is_some_and(|index| !module.functions[index].is_defined());
    match (name, arguments) {
        ("vprintf", [format, values]) if supplied => {
            let (inputs, count) = (
                [pointer_argument(b, format)?, pointer_argument(b, values)?],
                b.register(Class::Narrow),
            );
            b.emit(&[count], &inputs, printf::vprintf);
            return results
                .iter()
                .try_for_each(|result| set_result(b, result, count, Type::B32));
        }
        ("malloc", [bytes]) if supplied => {
            let (bytes, address) = (pointer_argument(b, bytes)?, b.register(Class::Wide));
            b.emit(&[address], &[bytes], heap::malloc);
            return results
                .iter()
                .try_for_each(|result| set_result(b, result, address, Type::B64));
        }
        ("free", [address]) if supplied => {
            let address = pointer_argument(b, address)?;
            b.emit(&[], &[address], heap::free);
            return Ok(());
        }
        ("__assertfail", [text, ..]) if supplied => {
            let text = pointer_argument(b, text)?;
            b.emit(&[], &[text], printf::assert_fail);
            b.exit(Exit::End, &[], &[]);
            return Ok(());
        }
        _ => {}
    }
    if b.named_register(name)?.is_some() {
        // A pointer can come from memory, so it may be to any function.
        for (index, function) in module.functions.iter().enumerate() {
            if function.is_defined() && !function.is_kernel {
                b.need(index)?;
            }
        }
    }
    let callee = b.source(&Operand::Name(name), Type::U64)?;
    let arguments = arguments
        .iter()
        .map(|argument| b.slot(argument))
        .collect::<Lowered<_>>()?;
    if !results.iter().all(
        |result| matches!(result, Operand::Name(name) if b.scope.find_numbered(name).is_some()),
    ) {
        return malformed("a result needs a register or a parameter");
    }
    let results = results
        .iter()
        .map(|result| b.slot(result))
        .collect::<Lowered<_>>()?;
    b.exit(
        Exit::Call(Box::new(Call { arguments, results })),
        &[],
        &[callee],
    );
    Ok(())
}

fn pointer_argument(b: &mut Builder, argument: &Operand) -> Lowered<Reg> {
    if let Slot::Register(_) = b.slot(argument)? {
        return b.source(argument, Type::B64);
    }
    let (address, value) = (
        Operand::Address(vec![argument.clone()]),
        b.register(Class::Wide),
    );
    emit_transfer(b, &address, Access::plain(Space::Param, 8), &[value], false)?;
    Ok(value)
}

fn set_result(b: &mut Builder, result: &Operand, value: Reg, ty: Type) -> Lowered {
    if let Slot::Frame { .. } = b.slot(result)? {
        let address = Operand::Address(vec![result.clone()]);
        return emit_transfer(
            b,
            &address,
            Access::plain(Space::Param, ty.bytes() as u8),
            &[value],
            true,
        );
    }
    let target = b.target(result, ty)?;
    b.copy(target, value, ty);
    Ok(())
}

pub fn barrier(b: &mut Builder, inst: &mut Inst) -> Lowered {
    if inst.has("cluster") {
        return Err(inst.unsupported_feature("clusters"));
    }
    inst.flag("cta");
    let aligned = inst.flag("aligned") || inst.name == "bar";
    let Some(action) = inst.one_of(&["sync", "arrive", "red"]) else {
        return inst.unsupported();
    };
    let reduce: Option<fn(u32, u32) -> u64> = match (action, inst.one_of(&["popc", "and", "or"])) {
        ("red", Some("popc")) => Some(|ayes, _| ayes.into()),
        ("red", Some("and")) => Some(|ayes, voters| (ayes == voters).into()),
        ("red", Some(_)) => Some(|ayes, _| (ayes != 0).into()),
        ("sync" | "arrive", None) => None,
        _ => return inst.unsupported(),
    };
    let (output, vote, rest) = match inst.operands {
        [output, rest @ .., vote] if reduce.is_some() => {
            let ty = inst.ty()?;
            (b.target(output, ty)?, b.source(vote, Type::Pred)?, rest)
        }
        _ if reduce.is_some() => return inst.wrong_count(3),
        rest => (ZERO, ZERO, rest),
    };
    let (number, threads) = match rest {
        [number] => (b.source(number, Type::U32)?, ZERO),
        [number, threads] => (b.source(number, Type::U32)?, b.source(threads, Type::U32)?),
        _ => return malformed("a barrier takes its number and perhaps a count of threads"),
    };
    inst.finish()?;
    b.exit(
        Exit::Barrier(Barrier {
            waits: action != "arrive",
            aligned,
            reduce,
        }),
        &[output],
        &[number, threads, vote],
    );
    Ok(())
}

/// `alloca`, `stacksave` and `stackrestore`.
pub fn stack(b: &mut Builder, inst: &mut Inst) -> Lowered {
    let (output, input) = match (inst.name, inst.ty()?, inst.operands) {
        ("alloca", Type::U64, [address, bytes, ..]) => {
            (b.target(address, Type::U64)?, b.source(bytes, Type::U64)?)
        }
        ("stacksave", Type::U64, [top]) => (b.target(top, Type::U64)?, ZERO),
        ("stackrestore", Type::U64, [top]) => (ZERO, b.source(top, Type::U64)?),
        _ => return inst.unsupported(),
    };
    b.program.uses_stack = true;
    b.emit(
        &[output],
        &[input],
        if output == ZERO {
            calls::restore
        } else {
            calls::allocate
        },
    );
    Ok(())
}
