//! Which edges a module's kernels have, and which of them have been taken.

use super::LoadedModule;
use crate::exec::feedback::{Feedback, slot};
use crate::exec::program::{Block, Program};
use crate::memory::Memory;
use crate::ptx::SyntaxError;
use crate::report::{Edge, KernelEdges};

/// The edges of every kernel in `text`, whether or not it was ever loaded.
pub fn edges(text: &str, feedback: Option<&Feedback>) -> Result<Vec<KernelEdges>, SyntaxError> {
    let module = LoadedModule::load(text, &mut Memory::default())?;
    let kernel = |index| {
        let program = module.lower_kernel(index)?.runnable.program;
        Ok(KernelEdges {
            name: program.name.to_string(),
            edges: edges_of(&program, feedback),
        })
    };
    module.kernels().map(kernel).collect()
}

pub fn edges_of(program: &Program, feedback: Option<&Feedback>) -> Vec<Edge> {
    let mut edges = Vec::new();
    for (block, _) in (0..).zip(connected(program)).filter(|&(_, is)| is) {
        let Block { ops, last, .. } = &program.blocks[block as usize];
        let last = &program.ops[*last];
        let ops = program.ops[ops.clone()].iter().chain([last]);
        let mut origins = Vec::from_iter(ops.map(|op| op.origin));
        // What was hoisted out of a line runs even where the line does not.
        origins.retain(|origin| !origin.is_moved);
        origins.dedup_by_key(|origin| origin.source);
        let lines = Vec::from_iter(origins.into_iter().flat_map(|at| program.source(at)));
        for taken in [false, true] {
            if taken || last.guard.is_some() {
                edges.push(Edge {
                    number: slot(block, taken) as u32,
                    lines: lines.clone(),
                    ptx_line: last.origin.ptx_line,
                    source: program.source(last.origin),
                    taken,
                    reached: feedback.is_some_and(|all| all.has_reached(program, block, taken)),
                });
            }
        }
    }
    edges
}

/// Whether a path leads to each block from the start of a function. Lowering leaves some blocks
/// without one, such as a `ret` that every jump to it has absorbed.
fn connected(program: &Program) -> Vec<bool> {
    let predecessors = program.predecessors();
    let mut connected = vec![false; program.blocks.len()];
    for function in &program.functions {
        connected[function.entry as usize] = true;
    }
    let mut has_grown = true;
    while std::mem::take(&mut has_grown) {
        for (block, from) in predecessors.iter().enumerate() {
            if !connected[block] && from.iter().any(|&from| connected[from as usize]) {
                (connected[block], has_grown) = (true, true);
            }
        }
    }
    connected
}
