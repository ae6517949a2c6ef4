//! `malloc` and `free` in a kernel. Each block is an allocation of its own, with its own bounds.

use super::context::{Context, Step};
use super::program::Op;
use super::undefined::Undefined;
use super::warp::Warp;
use crate::lanes;

/// The size of a card's heap, unless the program raises it.
const MAX_BLOCK: u64 = 8 << 20;

pub fn malloc(warp: &mut Warp, context: &mut Context, op: &Op, lanes: u32) -> Step {
    context.require_defined(warp, op, lanes, op.inputs[0], "takes a size from")?;
    for lane in lanes::each(lanes) {
        let bytes = warp.registers.get(op.inputs[0], lane);
        let block = (bytes <= MAX_BLOCK)
            .then(|| context.memory.allocate(bytes))
            .flatten();
        let address = block.map_or(0, |block| {
            block.label = Some("a block from `malloc`".into());
            block.base
        });
        warp.registers
            .set(op.outputs[0], lane, address, Undefined::NONE);
    }
    context.changes += 1;
    Ok(())
}

pub fn free(warp: &mut Warp, context: &mut Context, op: &Op, lanes: u32) -> Step {
    context.require_defined(warp, op, lanes, op.inputs[0], "takes an address from")?;
    for lane in lanes::each(lanes) {
        let address = warp.registers.get(op.inputs[0], lane);
        if address != 0
            && let Err(fault) = context.memory.free(address)
        {
            let detail = fault.detail.trim_start_matches("the host ").into();
            return Err(context.fault(warp, op, lane, fault.kind, detail));
        }
    }
    Ok(())
}
