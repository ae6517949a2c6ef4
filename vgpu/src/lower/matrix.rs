//! Tensor-core instructions: a warp holds each matrix in fragments, a few elements to a lane.

use super::builder::Builder;
use super::instruction::{Inst, Lowered};
use crate::exec::matrix::{self, Fragment, Layout, Shape};
use crate::exec::program::{Access, Exit, Op, Reg};
use crate::ptx::Type::{self, *};
use crate::ptx::{Operand, Space};

const A: usize = 0;
const B: usize = 1;
const C: usize = 2;

/// Brings the whole warp together for what follows.
fn converge(b: &mut Builder, inst: &mut Inst) -> Lowered {
    inst.flag("sync");
    inst.flag("aligned");
    inst.finish()?;
    let everyone = b.constant(u64::MAX, B32);
    b.exit(Exit::Meet("matrix"), &[], &[everyone]);
    Ok(())
}

/// Takes a modifier such as `m16n8k16`, and gives the rows and columns of A, B and C.
fn shapes(inst: &mut Inst, known: &[[usize; 3]]) -> Lowered<[Shape; 3]> {
    let named = |name: &str| {
        known
            .iter()
            .copied()
            .find(|[m, n, k]| name == format!("m{m}n{n}k{k}"))
    };
    inst.take(named).map_or_else(
        || inst.unsupported(),
        |[m, n, k]| Ok([(m, k), (k, n), (m, n)]),
    )
}

fn registers(
    b: &mut Builder,
    operand: &Operand,
    fragment: Fragment,
    target: bool,
) -> Lowered<Vec<Reg>> {
    let ty = if fragment.ty == F64 { B64 } else { B32 };
    b.elements(
        operand,
        fragment.registers(),
        ty,
        if target {
            Builder::target
        } else {
            Builder::source
        },
    )
}

/// Emits D = A * B + C. The fragments are in the order of the operands: D, A, B, C.
fn multiply(b: &mut Builder, inst: &mut Inst, fragments: [Fragment; 4]) -> Lowered {
    let [d, factors @ ..] = fragments.map(|fragment| fragment.ty);
    let saturates = inst.flag("satfinite");
    inst.flag("rn");
    match (d, factors) {
        (F16 | F32, [F16, F16, F16 | F32])
        | (F32, [Bf16, Bf16, F32] | [Tf32, Tf32, F32])
        | (F64, [F64, F64, F64])
            if !saturates => {}
        (S32, [S8 | U8, S8 | U8, S32]) => {}
        _ => return inst.unsupported(),
    }
    let operands = inst.exactly::<4>()?;
    converge(b, inst)?;
    for role in [A, B, C] {
        let fragment = fragments[role + 1];
        let inputs = registers(b, &operands[role + 1], fragment, false)?;
        b.emit(&[], &inputs, move |warp, context, op, lanes| {
            context.matrices[role].assemble(fragment, warp, op, lanes);
            Ok(())
        });
    }
    let result = fragments[0];
    for (part, outputs) in registers(b, &operands[0], result, true)?
        .chunks(Op::MAX_OUTPUTS)
        .enumerate()
    {
        let wanted = part * Op::MAX_OUTPUTS..part * Op::MAX_OUTPUTS + outputs.len();
        b.emit(outputs, &[], move |warp, context, op, lanes| {
            matrix::multiply(
                &context.matrices,
                result,
                wanted.clone(),
                saturates,
                warp,
                op,
                lanes,
            );
            Ok(())
        });
    }
    Ok(())
}

pub fn mma(b: &mut Builder, inst: &mut Inst) -> Lowered {
    let types = [inst.ty()?, inst.ty()?, inst.ty()?, inst.ty()?];
    let known: &[_] = match types[1] {
        F16 => &[[16, 8, 8], [16, 8, 16], [8, 8, 4]],
        Bf16 => &[[16, 8, 8], [16, 8, 16]],
        Tf32 => &[[16, 8, 4], [16, 8, 8]],
        F64 => &[[8, 8, 4], [16, 8, 4], [16, 8, 8]],
        _ => &[[8, 8, 16], [16, 8, 16], [16, 8, 32]],
    };
    let shapes = shapes(inst, known)?;
    let by_rows = [(); 2].map(|()| inst.one_of(&["row", "col"]) == Some("row"));
    let in_quads = types[1] == F16 && shapes[A] == (8, 4);
    if !in_quads && by_rows != [true, false] {
        return inst.unsupported();
    }
    let fragment = |role: usize, ty: Type| {
        let ((rows, columns), run) = (shapes[role], (32 / ty.bits() as usize).max(1));
        let layout = match role {
            A if in_quads => Layout::Quads {
                transposed: !by_rows[A],
            },
            B if in_quads => Layout::Quads {
                transposed: !by_rows[B],
            },
            _ if in_quads && ty == F16 => Layout::Quads { transposed: false },
            _ if in_quads => Layout::QuadSums,
            C => Layout::Tiles {
                run: 2,
                transposed: false,
            },
            _ => Layout::Tiles {
                run,
                transposed: role == B,
            },
        };
        Fragment {
            ty,
            shape: shapes[role],
            layout,
            elements: rows * columns / if in_quads { 8 } else { 32 },
        }
    };
    multiply(
        b,
        inst,
        [
            fragment(C, types[0]),
            fragment(A, types[1]),
            fragment(B, types[2]),
            fragment(C, types[3]),
        ],
    )
}

/// PTX leaves the layout of these fragments open. The accumulator's is that of `mma`.
pub fn wmma(b: &mut Builder, inst: &mut Inst) -> Lowered {
    let shapes = shapes(
        inst,
        &[
            [16, 16, 16],
            [32, 8, 16],
            [8, 32, 16],
            [16, 16, 8],
            [8, 8, 4],
        ],
    )?;
    let by_rows = inst.one_of(&["row", "col"]) == Some("row");
    let fragment = |role: usize, ty: Type| {
        let shape @ (rows, columns) = shapes[role];
        let run = if role != C && rows.min(columns) == 4 {
            1
        } else {
            2
        };
        let elements = if role != C && ty == F16 {
            16
        } else {
            rows * columns / 32
        };
        Fragment {
            ty,
            shape,
            layout: Layout::Tiles {
                run,
                transposed: role == B,
            },
            elements,
        }
    };
    let action = inst.one_of(&["load", "store", "mma"]);
    if action == Some("mma") {
        inst.one_of(&["row", "col"]);
        let [d, a, b_type, c] = match (inst.ty()?, inst.ty()?) {
            (d, c) if !inst.has(d.name()) => [d, F16, F16, c],
            (d, a) => [d, a, inst.ty()?, inst.ty()?],
        };
        return multiply(
            b,
            inst,
            [
                fragment(C, d),
                fragment(A, a),
                fragment(B, b_type),
                fragment(C, c),
            ],
        );
    }
    let role = inst.take(|name| ["a", "b", "c", "d"].iter().position(|&role| role == name));
    let (Some(role), Some(action), ty @ (F16 | Bf16 | Tf32 | F32 | F64 | S8 | U8 | S32)) =
        (role, action, inst.ty()?)
    else {
        return inst.unsupported();
    };
    let (fragment, space, stores) = (fragment(role.min(C), ty), inst.space(), action == "store");
    let ([first, second] | [first, second, _]) = inst.operands else {
        return inst.wrong_count(3);
    };
    if fragment.registers() > 8 || fragment.registers() == 0 {
        return inst.unsupported();
    }
    converge(b, inst)?;
    let (address, values) = if stores {
        (first, second)
    } else {
        (second, first)
    };
    let (base, offset) = b.address(address, space)?;
    let packed = Operand::Integer(if by_rows {
        fragment.shape.1
    } else {
        fragment.shape.0
    } as u64);
    let stride = b.source(inst.operands.get(2).unwrap_or(&packed), U32)?;
    // A load may overwrite the registers that its address is in.
    let place = [base, stride].map(|reg| b.snapshot(reg));
    for (index, reg) in registers(b, values, fragment, !stores)?
        .into_iter()
        .enumerate()
    {
        let (outputs, inputs) = if stores {
            (vec![], [&place[..], &[reg]].concat())
        } else {
            (vec![reg], place.to_vec())
        };
        let op = b.emit(&outputs, &inputs, move |warp, context, op, lanes| {
            matrix::transfer_fragment(fragment, index, by_rows, warp, context, op, lanes)
        });
        op.access = Access {
            offset,
            ..Access::plain(space, ty.bytes() as u8)
        };
    }
    Ok(())
}

/// `ldmatrix`, `stmatrix` and `movmatrix`, on 8 by 8 tiles of 16 bits.
pub fn tiles(b: &mut Builder, inst: &mut Inst) -> Lowered {
    let count = inst
        .take(|name| ["x1", "x2", "x4"].iter().position(|&x| x == name))
        .map_or(1, |at| 1 << at);
    let (transposed, space, stores) = (inst.flag("trans"), inst.space(), inst.name == "stmatrix");
    if !(inst.flag("m8n8") && inst.flag("b16") && matches!(space, Space::Shared | Space::Generic)) {
        return inst.unsupported();
    }
    let [first, second] = inst.exactly()?;
    converge(b, inst)?;
    if inst.name == "movmatrix" {
        let (output, input) = (b.target(first, B32)?, b.source(second, B32)?);
        b.emit(&[output], &[input], matrix::transpose);
        return Ok(());
    }
    let (base, offset) = b.address(if stores { first } else { second }, space)?;
    let op = if stores {
        let inputs = [vec![base], b.elements(second, count, B32, Builder::source)?].concat();
        b.emit(&[], &inputs, move |warp, context, op, lanes| {
            matrix::store_tiles(count, transposed, warp, context, op, lanes)
        })
    } else {
        let outputs = b.elements(first, count, B32, Builder::target)?;
        b.emit(&outputs, &[base], move |warp, context, op, lanes| {
            matrix::load_tiles(count, transposed, warp, context, op, lanes)
        })
    };
    op.access = Access {
        offset,
        count: 8,
        ..Access::plain(space, 2)
    };
    Ok(())
}
