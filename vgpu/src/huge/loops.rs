//! The loops of a program that could skip iterations.

use super::flow::Flow;
use crate::exec::meaning::Kind;
use crate::exec::program::{Exit, Program, Reg};

pub struct Loop {
    /// By block.
    pub inside: Vec<bool>,
    /// Whether the block runs exactly once in each iteration.
    pub steady: Vec<bool>,
    /// Each comes after those that dominate it.
    pub ops: Vec<u32>,
    /// Each register that it writes, in order, with the writer if there is only one.
    pub written: Vec<(Reg, Option<u32>)>,
    /// Those with one writer whose value an iteration takes from the one before.
    pub carried: Vec<Reg>,
    /// The operations that write memory, its callees' too.
    pub writes: Vec<u32>,
    /// Each predicate that can end it, and the value at which it does.
    pub exits: Vec<(Reg, bool)>,
    /// The first operation that can end it.
    pub test: Option<u32>,
    /// Whether it can also end in a failed assertion or in a callee.
    pub can_abort: bool,
    pub has_barrier: bool,
    pub has_meeting: bool,
}

/// For each block, the loop that it heads, if that has no effect which cannot be accounted for.
pub fn find(program: &Program, flow: &Flow) -> Vec<Option<Loop>> {
    let heads = 0..program.blocks.len() as u32;
    let latches = |head: u32| {
        let before = flow.predecessors[head as usize].iter().copied();
        before.filter(move |&from| flow.is_reached(from) && flow.dominates(head, from))
    };
    let body = |head: u32| {
        let mut open: Vec<u32> = latches(head).collect();
        let mut inside = (!open.is_empty()).then(|| vec![false; program.blocks.len()])?;
        inside[head as usize] = true;
        while let Some(block) = open.pop() {
            if flow.is_reached(block) && !std::mem::replace(&mut inside[block as usize], true) {
                open.extend(&flow.predecessors[block as usize]);
            }
        }
        Some((head, inside))
    };
    let bodies: Vec<_> = heads.clone().filter_map(body).collect();
    let mut loops: Vec<_> = heads.clone().map(|_| None).collect();
    for (head, inside) in &bodies {
        let inner: Vec<_> = bodies
            .iter()
            .filter(|(other, _)| other != head && inside[*other as usize])
            .collect();
        let is_steady = |block: u32| {
            inside[block as usize]
                && inner.iter().all(|(_, inside)| !inside[block as usize])
                && latches(*head).all(|latch| flow.dominates(block, latch))
        };
        loops[*head as usize] = Loop::new(
            program,
            flow,
            inside,
            heads.clone().map(is_steady).collect(),
        );
    }
    loops
}

impl Loop {
    fn new(program: &Program, flow: &Flow, inside: &[bool], steady: Vec<bool>) -> Option<Self> {
        let blocks = || {
            flow.order
                .iter()
                .filter(|&&block| inside[block as usize])
                .map(|&index| (index, &program.blocks[index as usize]))
        };
        let any = |test: fn(&Exit) -> bool| blocks().any(|(_, block)| test(&block.exit));
        let calls = any(|exit| matches!(exit, Exit::Call(_)));
        let callees = match program.functions.get(1) {
            Some(first) if calls => &program.blocks[first.entry as usize..],
            _ => &[],
        };
        let all = || blocks().map(|(_, block)| block).chain(callees);
        let effects = || all().flat_map(|block| &program.ops[block.ops.clone()]);
        // A copy in flight would land in another iteration than its own.
        if effects().any(|op| matches!(op.meaning.kind, Kind::Opaque | Kind::Copy))
            || callees
                .iter()
                .any(|block| matches!(block.exit, Exit::Barrier(_) | Exit::Meet(_) | Exit::End))
            || blocks()
                .any(|(_, block)| matches!(block.exit, Exit::Barrier(barrier) if !barrier.waits))
        {
            return None;
        }
        let (mut exits, mut test, mut can_abort) = (Vec::new(), None, calls);
        for (index, block) in blocks() {
            let guard = program.ops[block.last].guard;
            let mut ways = vec![(Some(index + 1).filter(|_| guard.is_some()), false)];
            match &block.exit {
                &Exit::Jump(to) => ways.push((Some(to), true)),
                Exit::Table(table) if table.iter().any(|&to| !inside[to as usize]) => return None,
                Exit::End | Exit::Return => exits.push((guard?.predicate, !guard?.negated)),
                _ => {}
            }
            for (to, taken) in ways {
                match to.filter(|&to| !inside[to as usize]) {
                    Some(to) if aborts(program, to) => can_abort = true,
                    Some(_) => exits.push((guard?.predicate, taken != guard?.negated)),
                    None => {}
                }
            }
            test = test.or((!exits.is_empty()).then_some(block.last as u32));
        }
        let written = (0..).zip(&flow.writers).filter_map(|(reg, writers)| {
            let mut own = writers
                .iter()
                .copied()
                .filter(|&op| inside[flow.block_of[op as usize] as usize]);
            let first = own.next()?;
            Some((
                reg,
                (own.next().is_none() && program.ops[first as usize].guard.is_none())
                    .then_some(first),
            ))
        });
        let mut looped = Self {
            test,
            carried: Vec::new(),
            inside: inside.to_vec(),
            steady,
            ops: blocks()
                .flat_map(|(_, block)| block.ops.start as u32..=block.last as u32)
                .collect(),
            written: written.collect(),
            writes: effects()
                .filter(|op| op.meaning.kind.writes())
                .map(|op| op.index)
                .collect(),
            exits,
            can_abort,
            has_barrier: any(|exit| matches!(exit, Exit::Barrier(_))),
            has_meeting: any(|exit| matches!(exit, Exit::Meet(_))),
        };
        for op in looped.ops.iter().map(|&op| &program.ops[op as usize]) {
            let reads = op
                .inputs
                .into_iter()
                .chain(op.guard.map(|guard| guard.predicate));
            let is_carried = |&reg: &Reg| {
                looped
                    .writer(reg)
                    .is_some_and(|writer| !flow.precedes(writer, op.index))
            };
            let carried: Vec<_> = reads.filter(is_carried).collect();
            looped.carried.extend(carried);
        }
        looped
            .exits
            .iter()
            .all(|exit| !looped.carried.contains(&exit.0))
            .then_some(looped)
    }

    /// The only operation in the loop that writes `reg`, if it always does when its block runs.
    pub fn writer(&self, reg: Reg) -> Option<u32> {
        self.written[self
            .written
            .binary_search_by_key(&reg, |entry| entry.0)
            .ok()?]
        .1
    }
}

/// Whether `block` leads straight to a trap or a failed assertion.
fn aborts(program: &Program, block: u32) -> bool {
    let next = |&block: &u32| {
        let block = &program.blocks[block as usize];
        match block.exit {
            Exit::Jump(to) if program.ops[block.last].guard.is_none() => Some(to),
            _ => None,
        }
    };
    std::iter::successors(Some(block), next)
        .take(4)
        .any(|block| {
            let block = &program.blocks[block as usize];
            let last = &program.ops[block.last];
            matches!(block.exit, Exit::End)
                && last.guard.is_none()
                && matches!(last.meaning.kind, Kind::Trap | Kind::Opaque)
        })
}
