//! Finds the work that is the same for every warp of a launch, so that it is done once.

use super::liveness::reads;
use crate::exec::program::{Exit, Program, Seed, Slot, ZERO};
use crate::ptx::Space;
use crate::race::Strength;

/// Runs after the registers that may be read unwritten have been found.
pub fn apply(program: &mut Program) {
    let mut varies = vec![false; program.classes.len()];
    let lane = program
        .launch_seeds
        .iter()
        .filter(|(_, seed)| *seed == Seed::Lane);
    lane.chain(&program.warp_seeds)
        .for_each(|&(reg, _)| varies[reg as usize] = true);
    let kernel_blocks = program
        .functions
        .get(1)
        .map_or(program.blocks.len(), |callee| callee.entry as usize);
    find_prologue(program, &varies, kernel_blocks);

    let mut writes = vec![0u32; program.classes.len()];
    for reg in program
        .ops
        .iter()
        .flat_map(|op| op.outputs)
        .filter(|&reg| reg != ZERO)
    {
        writes[reg as usize] += 1;
    }
    for block in &program.blocks {
        if let Exit::Call(call) = &block.exit {
            for result in &call.results {
                if let &Slot::Register(reg) = result {
                    writes[reg as usize] = u32::MAX;
                }
            }
        }
    }
    let mut fixed: Vec<bool> = varies
        .iter()
        .zip(&writes)
        .map(|(varies, &writes)| !varies && writes == 0)
        .collect();
    let kernel_ops = program.blocks[kernel_blocks - 1].last;
    for op in &mut program.ops {
        let output = op.outputs[0] as usize;
        op.invariant &= (op.index as usize) < kernel_ops
            && op.guard.is_none()
            && writes[output] == 1
            && !varies[output]
            && reads(op).all(|reg| fixed[reg as usize]);
        if op.invariant {
            (fixed[output], op.preserve) = (true, 0);
        }
    }
}

/// Marks the blocks that only compute and load, and read nothing that differs between threads.
/// While a warp has run no others, all its registers are uniform.
fn find_prologue(program: &mut Program, varies: &[bool], kernel_blocks: usize) {
    for block in &mut program.blocks[..kernel_blocks] {
        let ops = &program.ops[block.ops.start..=block.last];
        let is_quiet = |op: &crate::exec::program::Op| {
            let loads = op.access.element != 0
                && op.outputs[0] != ZERO
                && op.inputs[1] == ZERO
                && op.access.count <= 4;
            op.pure
                || loads
                    && op.access.strength == Strength::Plain
                    && matches!(op.access.space, Space::Global | Space::Const | Space::Param)
        };
        block.in_prologue = matches!(block.exit, Exit::Jump(_))
            && !program.uses_stack
            && ops[..ops.len() - 1].iter().all(is_quiet)
            && ops.iter().flat_map(reads).all(|reg| !varies[reg as usize]);
    }
}
