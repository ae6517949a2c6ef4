//! Puts a warp at the start of a kernel.

use super::{Group, TURN, Warp};
use crate::exec::context::{Context, Step, coordinates};
use crate::exec::program::{Block, Exit, Reg, Seed};
use crate::exec::prologue;
use crate::lanes::{self, WARP};
use crate::memory::address;

impl Warp {
    /// Puts the running block's `index`th warp at the start of the kernel.
    pub fn start(&mut self, context: &mut Context, index: usize) -> Step {
        let program = context.program;
        self.index = index;
        self.alive =
            u32::MAX >> ((index + 1) * WARP).saturating_sub(context.launch.threads_per_block());
        self.polled = false;
        self.copies.clear();

        let reused =
            std::mem::replace(&mut self.launch, context.order.launch) == context.order.launch;
        if !reused {
            program
                .launch_seeds
                .iter()
                .for_each(|&(reg, seed)| self.sow(context, reg, seed));
        }
        program
            .warp_seeds
            .iter()
            .for_each(|&(reg, seed)| self.sow(context, reg, seed));
        if program.uses_stack {
            let frame_bytes = program.functions[0].frame_bytes;
            self.stacks
                .iter_mut()
                .for_each(|stack| stack.reset(frame_bytes));
        }
        let block = if context.prologue.is_wanted() {
            self.run_prologue(context)?
        } else {
            prologue::skip(context, &mut self.registers, reused)
        };
        self.ready.push(Group {
            block,
            depth: 0,
            lanes: self.alive,
        });
        Ok(())
    }

    /// Runs the prologue for all warps, and returns the block that follows it.
    #[inline(never)]
    fn run_prologue(&mut self, context: &mut Context) -> Step<u32> {
        let (program, start) = (context.program, context.steps);
        let mut at = 0;
        while let block @ &Block {
            in_prologue: true,
            exit: Exit::Jump(target),
            ..
        } = &program.blocks[at as usize]
            && context.steps - start < TURN
        {
            context.steps += block.ops.len() as u64 + 1;
            for op in &program.ops[block.ops.clone()] {
                if context.guarded(self, op, self.alive)? != 0 {
                    context.prologue.note(op, &self.registers);
                    op.handler.run(self, context, op, self.alive)?;
                }
            }
            let taken = context.guarded(self, &program.ops[block.last], self.alive)? != 0;
            context.probe.edge(at, taken);
            at = if taken { target } else { at + 1 };
        }
        context
            .prologue
            .finish(&self.registers, self.alive, at, context.steps - start);
        Ok(at)
    }

    #[inline(always)]
    fn sow(&mut self, context: &Context, reg: Reg, seed: Seed) {
        let launch = context.launch;
        let first = self.index * WARP;
        let value = match seed {
            Seed::Constant(value) => value,
            Seed::Param { offset, bytes } => {
                let bytes = &launch.params[offset as usize..][..bytes as usize];
                bytes
                    .iter()
                    .rev()
                    .fold(0, |value, &byte| value << 8 | u64::from(byte))
            }
            Seed::GridSize(axis) => launch.grid[axis].into(),
            Seed::BlockSize(axis) => launch.block[axis].into(),
            Seed::DynamicSharedBytes => launch.shared_bytes.into(),
            Seed::BlockIndex(axis) => context.block[axis].into(),
            Seed::GridWorkspace => context.grid_workspace,
            Seed::Warp => self.index as u64,
            Seed::Frame => address::LOCAL,
            Seed::Unwritten => return self.registers.forget(reg),
            Seed::Lane => {
                return self
                    .registers
                    .set_words(reg, &lanes::map(|lane| lane as u32), 0);
            }
            Seed::ThreadIndex(axis) => {
                let mut at = coordinates(first as u64, launch.block);
                if at[0] + self.alive.count_ones() > launch.block[0] {
                    let mut indices = [0; WARP];
                    for index in &mut indices {
                        *index = at[axis];
                        at = match at {
                            [x, y, z] if x + 1 < launch.block[0] => [x + 1, y, z],
                            [_, y, z] if y + 1 < launch.block[1] => [0, y + 1, z],
                            [_, _, z] => [0, 0, z + 1],
                        };
                    }
                    return self.registers.set_words(reg, &indices, 0);
                } else if axis == 0 {
                    return self.registers.set_words(
                        reg,
                        &lanes::map(|lane| at[0] + lane as u32),
                        0,
                    );
                }
                at[axis].into()
            }
        };
        self.registers.set_same(reg, value, 0);
    }
}
