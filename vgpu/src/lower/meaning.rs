//! Gives the operations of an instruction their [`Meaning`](crate::exec::meaning::Meaning).

use crate::exec::meaning::Kind::{self, *};
use crate::exec::program::{Op, ZERO};
use crate::ptx::Type;

/// `ops[main]` gives the result; those before it prepare operands, and those after it widen.
pub fn annotate(ops: &mut [Op], main: usize, opcode: &str) {
    let name = opcode.split('.').next().unwrap_or_default();
    let has = |modifiers: &[&str]| opcode.split('.').any(|part| modifiers.contains(&part));
    for (at, op) in ops.iter_mut().enumerate() {
        let (from, to, unary) = (op.meaning.from, op.meaning.to, op.inputs[1] == ZERO);
        op.meaning.kind = match name {
            _ if !op.pure => effect(name, op, &has),
            "selp" if at == main => Select,
            _ if !from.is_integer() => Other,
            "setp" | "set" if to == Type::Pred => match () {
                () if has(&["eq"]) => Equal,
                () if has(&["ne"]) => Unequal,
                () if has(&["lt", "gt", "lo", "hi"]) => Less,
                () => LessOrEqual,
            },
            "cvt" if !to.is_integer() => IntegerToFloat,
            _ if !to.is_integer() || has(&["sat", "hi", "cc", "relu"]) => Other,
            "mov" | "ld" | "ldu" | "st" | "cvt" if unary => Resize,
            "cvta" if !has(&["shared", "shared::cta"]) => Resize,
            _ if at == main => arithmetic(name),
            _ if at > main => Resize,
            _ => Other,
        };
    }
}

fn arithmetic(name: &str) -> Kind {
    match name {
        "add" => Add,
        "sub" => Sub,
        "neg" => Neg,
        "mul" => Mul,
        "mad" => Mad,
        "shl" => Shl,
        "shr" => Shr,
        "div" => Div,
        "rem" => Rem,
        "and" => And,
        "or" => Or,
        "xor" => Xor,
        "min" => Min,
        "max" => Max,
        _ => Other,
    }
}

fn effect(name: &str, op: &Op, has: &dyn Fn(&[&str]) -> bool) -> Kind {
    let (accesses, gives) = (op.access.element != 0, op.outputs[0] != ZERO);
    match name {
        "ld" | "ldu" if accesses => Load,
        "st" if accesses => Store,
        "atom" | "red" if accesses => Atomic,
        "ld" | "st" | "atom" | "red" | "membar" | "fence" => Fence,
        "cp" if has(&["mbarrier"]) => Opaque,
        "cp" if accesses => Copy,
        "wmma" | "ldmatrix" | "stmatrix" if accesses && gives => Gather,
        "wmma" | "stmatrix" if accesses => Scatter,
        "trap" | "brkpt" => Trap,
        "bra" | "brx" | "ret" | "exit" | "bar" | "barrier" | "shfl" | "vote" | "match"
        | "redux" | "activemask" | "cp" | "mma" | "wmma" | "ldmatrix" | "stmatrix"
        | "movmatrix" => Other,
        _ => Opaque,
    }
}
