//! Turns a kernel's PTX into a program. Each family of instructions has a file, which says both
//! how they are written and what they mean.

mod atomic;
mod bits;
mod builder;
mod compare;
mod control;
mod convert;
mod float;
mod function;
mod instruction;
mod integer;
mod liveness;
mod matrix;
mod mbarrier;
mod meaning;
mod memory;
mod operands;
mod scope;
mod source;
mod special;
mod uniform;
mod warp;

use std::collections::HashMap;

use builder::Builder;
use instruction::{Inst, Lowered, Refusal};

use crate::exec::program::Program;
use crate::ptx::{Module, SyntaxError};

pub use function::parameter_layout;

/// Lowers the kernel `module.functions[index]` and all that it may call. `globals` has the
/// addresses of the module's global and constant variables.
pub fn lower(
    module: &Module,
    index: usize,
    globals: &HashMap<String, u64>,
) -> Result<Program, SyntaxError> {
    let mut builder = Builder::new(module, index, globals);
    let mut done = 0;
    while let Some(&function) = builder.needed.get(done) {
        builder.function(function)?;
        done += 1;
    }
    let mut program = builder.program;
    source::place_moved_operations(&mut program);
    liveness::apply(&mut program);
    uniform::apply(&mut program);
    Ok(program)
}

fn dispatch(b: &mut Builder, inst: &mut Inst) -> Lowered {
    match inst.name {
        "add" | "sub" | "mul" | "mad" | "div" | "abs" | "neg" | "min" | "max"
            if inst.is_float() =>
        {
            float::arithmetic(b, inst)
        }
        "fma" | "rcp" | "sqrt" | "rsqrt" | "sin" | "cos" | "lg2" | "ex2" | "tanh" | "copysign" => {
            float::arithmetic(b, inst)
        }
        "addc" | "subc" | "madc" => integer::with_carry(b, inst),
        "add" | "sub" | "mad" if inst.has("cc") => integer::with_carry(b, inst),
        "add" | "sub" | "mul" | "mad" | "div" | "rem" | "abs" | "neg" | "min" | "max" => {
            integer::arithmetic(b, inst)
        }
        "mul24" | "mad24" | "sad" => integer::arithmetic(b, inst),
        "dp4a" | "dp2a" => integer::dot_product(b, inst),
        "and" | "or" | "xor" | "not" | "cnot" | "lop3" => bits::logic(b, inst),
        "shl" | "shr" | "shf" => bits::shift(b, inst),
        "popc" | "clz" | "bfind" | "brev" | "bfe" | "bfi" | "bmsk" | "szext" | "fns" => {
            bits::field(b, inst)
        }
        "prmt" => bits::permute(b, inst),
        "setp" | "set" => compare::compare(b, inst),
        "selp" | "slct" => compare::select(b, inst),
        "testp" => compare::classify(b, inst),
        "cvt" if inst.has("pack") => convert::pack(b, inst),
        "cvt" => convert::convert(b, inst),
        "mov" => memory::mov(b, inst),
        "ld" | "ldu" | "st" => memory::transfer(b, inst),
        "cvta" | "isspacep" => memory::address_space(b, inst),
        "cp" if inst.has("mbarrier") && !inst.has("bulk") => mbarrier::arrive_after_copies(b, inst),
        "cp" => memory::copy_async(b, inst),
        "prefetch" | "prefetchu" | "createpolicy" | "applypriority" | "pmevent" | "nanosleep"
        | "griddepcontrol" | "setmaxnreg" => memory::hint(b, inst),
        "atom" | "red" => atomic::atomic(b, inst),
        "membar" | "fence" => atomic::fence(b, inst),
        "shfl" => warp::shuffle(b, inst),
        "vote" | "match" | "redux" => warp::poll(b, inst),
        "activemask" => warp::active_mask(b, inst),
        "bar" | "barrier" if inst.has("warp") => warp::synchronise(b, inst),
        "bar" | "barrier" => control::barrier(b, inst),
        "bra" | "brx" | "ret" | "exit" | "trap" | "brkpt" => control::jump(b, inst),
        "call" => control::call(b, inst),
        "alloca" | "stacksave" | "stackrestore" => control::stack(b, inst),
        "elect" => warp::elect(b, inst),
        "vabsdiff2" | "vabsdiff4" => integer::part_differences(b, inst),
        "mbarrier" => mbarrier::mbarrier(b, inst),
        "mma" => matrix::mma(b, inst),
        "wmma" => matrix::wmma(b, inst),
        "ldmatrix" | "stmatrix" | "movmatrix" => matrix::tiles(b, inst),
        "tex" | "tld4" | "txq" | "suld" | "sust" | "sured" | "suq" => {
            Err(inst.unsupported_feature("textures"))
        }
        "wgmma" => Err(inst.unsupported_feature("wgmma")),
        "mapa" | "getctarank" => Err(inst.unsupported_feature("clusters")),
        "tensormap" => Err(inst.unsupported_feature("TMA")),
        _ => Err(Refusal::Unsupported(inst.opcode.into())),
    }
}
