//! What a program's text says of its paths and its registers.

use super::loops::{self, Loop};
use crate::exec::meaning::Kind;
use crate::exec::program::{Exit, Op, Program, Reg, Slot, ZERO};
use crate::ptx::Space;
use crate::race::Strength;

/// How far apart two threads can be that legally pass data through memory.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Scope {
    Thread,
    Block,
    Grid,
}

pub struct Flow {
    pub scope: Scope,
    pub successors: Vec<Vec<u32>>,
    pub predecessors: Vec<Vec<u32>>,
    /// The nearest block that every path to each block passes; itself for an entry or dead code.
    dominators: Vec<u32>,
    /// The blocks that can be reached, each after those that dominate it.
    pub order: Vec<u32>,
    reached: Vec<bool>,
    pub loops: Vec<Option<Loop>>,
    /// The block of each operation.
    pub block_of: Vec<u32>,
    /// The operations that write each register. A call writes its results and its callee's parameters.
    pub writers: Vec<Vec<u32>>,
}

pub fn outputs(op: &Op) -> impl Iterator<Item = Reg> {
    op.outputs.into_iter().filter(|&reg| reg != ZERO)
}

pub fn may_be_global(op: &Op) -> bool {
    matches!(op.access.space, Space::Global | Space::Generic)
}

impl Flow {
    pub fn new(program: &Program) -> Self {
        let count = program.blocks.len();
        let mut flow = Self {
            scope: scope(program),
            successors: vec![Vec::new(); count],
            predecessors: program.predecessors(),
            dominators: Vec::new(),
            order: Vec::new(),
            reached: Vec::new(),
            loops: Vec::new(),
            block_of: vec![0; program.ops.len()],
            writers: vec![Vec::new(); program.classes.len()],
        };
        for (index, block) in (0..).zip(&program.blocks) {
            for &from in &flow.predecessors[index as usize] {
                flow.successors[from as usize].push(index);
            }
            for op in &program.ops[block.ops.start..=block.last] {
                flow.block_of[op.index as usize] = index;
                outputs(op).for_each(|reg| flow.writers[reg as usize].push(op.index));
            }
            if let Exit::Call(call) = &block.exit {
                let params = program
                    .functions
                    .iter()
                    .flat_map(|function| &function.params);
                for slot in call.results.iter().chain(params) {
                    if let &Slot::Register(reg) = slot {
                        flow.writers[reg as usize].push(block.last as u32);
                    }
                }
            }
        }
        flow.find_dominators(program);
        flow.loops = loops::find(program, &flow);
        flow
    }

    /// The iterative method of Cooper, Harvey and Kennedy.
    fn find_dominators(&mut self, program: &Program) {
        const UNSEEN: usize = usize::MAX;
        let count = program.blocks.len();
        let (mut finished, mut rank) = (Vec::new(), vec![UNSEEN; count]);
        let mut nearest: Vec<Option<u32>> = vec![None; count];
        for function in &program.functions {
            (
                nearest[function.entry as usize],
                rank[function.entry as usize],
            ) = (Some(function.entry), 0);
            let mut path = vec![(function.entry as usize, 0)];
            while let Some((block, tried)) = path.pop() {
                let Some(&next) = self.successors[block].get(tried) else {
                    rank[block] = finished.len();
                    finished.push(block);
                    continue;
                };
                path.push((block, tried + 1));
                if rank[next as usize] == UNSEEN {
                    rank[next as usize] = 0;
                    path.push((next as usize, 0));
                }
            }
        }
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for &block in finished.iter().rev() {
                let common = |mut a: u32, mut b: u32| {
                    while a != b {
                        let lower = if rank[a as usize] < rank[b as usize] {
                            &mut a
                        } else {
                            &mut b
                        };
                        *lower = nearest[*lower as usize].expect("it was reached");
                    }
                    a
                };
                let reached = self.predecessors[block].iter().copied();
                let found = reached
                    .filter(|&from| nearest[from as usize].is_some())
                    .reduce(common);
                if nearest[block] != Some(block as u32) && nearest[block] != found {
                    (nearest[block], changed) = (found, true);
                }
            }
        }
        self.order = finished.iter().rev().map(|&block| block as u32).collect();
        self.reached = nearest.iter().map(Option::is_some).collect();
        self.dominators = (0..)
            .zip(nearest)
            .map(|(block, nearest)| nearest.unwrap_or(block))
            .collect();
    }

    /// `block`, and then each block that every path to it passes.
    pub fn dominators(&self, block: u32) -> impl Iterator<Item = u32> {
        std::iter::successors(Some(block), |&block| {
            Some(self.dominators[block as usize]).filter(|&next| next != block)
        })
    }

    pub fn is_reached(&self, block: u32) -> bool {
        self.reached[block as usize]
    }

    /// Whether every path to the operation `op` passes the operation `earlier`.
    pub fn precedes(&self, earlier: u32, op: u32) -> bool {
        let [first, second] = [earlier, op].map(|op| self.block_of[op as usize]);
        if first == second {
            earlier < op
        } else {
            self.dominates(first, second)
        }
    }

    pub fn dominates(&self, earlier: u32, block: u32) -> bool {
        self.dominators(block).any(|block| block == earlier)
    }
}

fn scope(program: &Program) -> Scope {
    let any = |test: fn(&Op) -> bool| program.ops.iter().any(test);
    if any(|op| op.meaning.kind == Kind::Fence)
        && any(|op| op.access.strength != Strength::Plain && may_be_global(op))
    {
        Scope::Grid
    } else if program
        .blocks
        .iter()
        .any(|block| matches!(block.exit, Exit::Barrier(_) | Exit::Meet(_)))
        || any(|op| op.meaning.kind == Kind::Opaque && op.access.space == Space::Shared)
    {
        Scope::Block
    } else {
        Scope::Thread
    }
}
