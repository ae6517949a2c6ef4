//! Finds which registers matter where, so that a warp need not clear or preserve the rest.

use crate::exec::program::{EXCHANGE, Exit, Op, Program, Reg, Seed, Slot, ZERO};

pub fn reads(op: &Op) -> impl Iterator<Item = Reg> {
    op.inputs
        .into_iter()
        .chain(op.guard.map(|guard| guard.predicate))
        .filter(|&reg| reg != ZERO)
}

fn in_registers(slots: &[Slot]) -> impl Iterator<Item = Reg> {
    slots.iter().filter_map(|slot| match *slot {
        Slot::Register(reg) => Some(reg),
        Slot::Frame { .. } => None,
    })
}

pub fn apply(program: &mut Program) {
    let count = program.classes.len();
    // For each register, the blocks that read it before they write it, and those that write it.
    let (mut exposed, mut written) = (vec![Vec::new(); count], vec![Vec::new(); count]);
    // Whether a lane's value must outlast the running of other lanes.
    let mut lasting = vec![false; count];
    for (index, block) in (0u32..).zip(&program.blocks) {
        for op in &program.ops[block.ops.start..=block.last] {
            for reg in reads(op).map(|reg| reg as usize) {
                if written[reg].last() != Some(&index) && exposed[reg].last() != Some(&index) {
                    exposed[reg].push(index);
                    lasting[reg] = true;
                }
            }
            if op.guard.is_none() {
                op.outputs
                    .iter()
                    .filter(|&&reg| reg != ZERO)
                    .for_each(|&reg| written[reg as usize].push(index));
            }
        }
        match &block.exit {
            Exit::Meet(_) | Exit::Barrier(_) => {
                program.ops[block.last]
                    .inputs
                    .iter()
                    .for_each(|&reg| lasting[reg as usize] = true);
            }
            Exit::Call(call) => {
                in_registers(&call.arguments).for_each(|reg| lasting[reg as usize] = true)
            }
            _ => {}
        }
    }
    for function in &program.functions {
        in_registers(&function.results).for_each(|reg| lasting[reg as usize] = true);
    }
    for op in program.ops.iter_mut().filter(|op| op.guard.is_none()) {
        if op
            .outputs
            .iter()
            .all(|&reg| reg == ZERO || !lasting[reg as usize])
        {
            op.preserve = 0;
        }
    }

    for &(reg, _) in program.launch_seeds.iter().chain(&program.warp_seeds) {
        exposed[reg as usize].clear();
    }
    let predecessors = program.predecessors();
    // The register for which each block was last visited.
    let mut visited = vec![ZERO; program.blocks.len()];
    for (reg, mut open) in (0..).zip(exposed).skip(EXCHANGE as usize + 1) {
        if !open.is_empty() {
            written[reg as usize]
                .iter()
                .for_each(|&block| visited[block as usize] = reg);
        }
        while let Some(block) = open.pop() {
            if program
                .functions
                .binary_search_by_key(&block, |function| function.entry)
                .is_ok()
            {
                program.warp_seeds.push((reg, Seed::Unwritten));
                break;
            }
            let earlier = predecessors[block as usize].iter();
            open.extend(
                earlier.filter(|&&from| std::mem::replace(&mut visited[from as usize], reg) != reg),
            );
        }
    }
}
