//! Narrows an address by the branches that lead to it.

use super::{Reach, Value, apply};
use crate::exec::context::Context;
use crate::exec::meaning::Kind;
use crate::exec::program::{Exit, Op, Reg};
use crate::huge::flow::Flow;
use crate::huge::interval::Interval;
use crate::ptx::Type;

/// The comparisons that hold wherever an operation runs, as `if (i < n)` before `y[i]` does.
pub struct Guards<'a> {
    reach: &'a Reach,
    context: &'a Context<'a>,
    flow: &'a Flow,
    /// A register, the type that it was compared as, and the most that it can be.
    limits: Vec<(Reg, Type, i128)>,
}

impl<'a> Guards<'a> {
    /// How many operations back from an address a comparison is looked for.
    pub const DEPTH: u32 = 6;

    pub fn new(reach: &'a Reach, context: &'a Context<'a>, flow: &'a Flow, op: &Op) -> Self {
        let program = context.program;
        let mut guards = Self {
            reach,
            context,
            flow,
            limits: Vec::new(),
        };
        for block in flow.dominators(flow.block_of[op.index as usize]) {
            if let [from] = flow.predecessors[block as usize][..]
                && let Some(guard) = program.ops[program.blocks[from as usize].last].guard
                && let Some(test) = guards.definition(guard.predicate)
                && matches!(test.meaning.kind, Kind::Less | Kind::LessOrEqual)
                && matches!(
                    program.blocks[from as usize].exit,
                    Exit::Jump(_) | Exit::End
                )
            {
                let holds = (block == from + 1) == guard.negated;
                let [small, large] = [!holds, holds].map(|second| test.inputs[usize::from(second)]);
                let strict = (test.meaning.kind == Kind::Less) == holds;
                if let Some(Value {
                    targets: 0, bounds, ..
                }) = reach.values[large as usize]
                {
                    let ty = test.meaning.from;
                    guards
                        .limits
                        .push((small, ty, bounds.read(ty).high - i128::from(strict)));
                }
            }
        }
        guards
    }

    /// The one operation that sets `reg`, if a thread always gets the same value from it.
    fn definition(&self, reg: Reg) -> Option<&'a Op> {
        let [writer] = self.flow.writers[reg as usize][..] else {
            return None;
        };
        let op = &self.context.program.ops[writer as usize];
        let is_fixed = |input: Reg| {
            self.flow.writers[input as usize].is_empty()
                || input != reg && self.is_fixed(input, Self::DEPTH)
        };
        (op.pure && op.guard.is_none() && op.inputs[..3].iter().copied().all(is_fixed))
            .then_some(op)
    }

    fn is_fixed(&self, reg: Reg, depth: u32) -> bool {
        match self.flow.writers[reg as usize][..] {
            [] => true,
            [writer] if depth > 0 => {
                let op = &self.context.program.ops[writer as usize];
                op.pure
                    && op.guard.is_none()
                    && op.inputs[..3]
                        .iter()
                        .all(|&input| self.is_fixed(input, depth - 1))
            }
            _ => false,
        }
    }

    pub(super) fn value(&self, reg: Reg, depth: u32) -> Option<Value> {
        let mut value = match self
            .definition(reg)
            .filter(|_| depth > 0 && !self.limits.is_empty())
        {
            Some(op) => apply(op, self.context, |input| self.value(input, depth - 1))?,
            None => self.reach.values[reg as usize]?,
        };
        for &(_, ty, most) in self
            .limits
            .iter()
            .filter(|limit| limit.0 == reg && value.targets == 0)
        {
            let Interval { low, high } = value.bounds.read(ty);
            // Otherwise the operation never runs.
            (low <= most).then_some(())?;
            value.bounds = Interval::new(low, high.min(most));
        }
        Some(value)
    }
}
