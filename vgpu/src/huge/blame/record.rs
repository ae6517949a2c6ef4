//! The wraps that have reached memory, which outlast their launch.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use super::trace::{Cause, Wrap};
use crate::exec::access::Chunk;
use crate::exec::meaning::Kind;
use crate::exec::program::{EXCHANGE, Op, Program};
use crate::memory::address::Window;
use crate::report::Overflow;

#[derive(Default)]
pub struct Record {
    /// The size of each store, by its address, and the wrap that reached it.
    stores: BTreeMap<u64, (u64, Cause)>,
    /// The wraps of the running launch that may be asked about.
    unplaced: Vec<Arc<Wrap>>,
    /// The stores that went to a wrong address, by an address in their allocation.
    misplaced: Vec<(Window, Arc<Wrap>)>,
    /// The last wrap that decided a branch.
    steering: Cause,
    /// Bytes that no thread could store to, and the index that keeps it from them.
    out_of_reach: Vec<(Range<u64>, Overflow)>,
}

/// The first operation to use the result of `op`, then the first to use that one's, and so on.
pub fn users<'a>(program: &'a Program, op: &'a Op) -> impl Iterator<Item = &'a Op> {
    let user = |op: &&Op| {
        // A counter's next use may be at the top of its loop.
        let (earlier, later) = program.ops.split_at(op.index as usize + 1);
        let uses = |other: &&Op| op.outputs[0] > EXCHANGE && other.inputs.contains(&op.outputs[0]);
        later.iter().chain(earlier).find(uses)
    };
    std::iter::successors(Some(op), user).skip(1).take(16)
}

fn place(program: &Program, op: &Op, detail: String) -> Overflow {
    // What is compared on its own line belongs there, as a loop's start and step do.
    let next_line = users(program, op)
        .take_while(|user| !user.meaning.kind.compares())
        .find(|user| user.origin.source != op.origin.source);
    Overflow {
        used_at: next_line.and_then(|user| program.source(user.origin)),
        source: program.source(op.origin),
        ptx_line: op.origin.ptx_line,
        detail,
    }
}

/// A compiler moves a truncation, as a mask, to the line that uses its result. A value that nothing
/// else uses was computed for the narrow variable, so its line is the better one.
fn before_mask<'a>(program: &'a Program, mask: &'a Op) -> &'a Op {
    let producer = |op: &&Op| {
        let is_only_use = program
            .ops
            .iter()
            .filter(|other| other.inputs.contains(&op.inputs[0]))
            .count()
            == 1;
        let passes_on = op.index == mask.index
            || op.meaning.kind == Kind::Shl && op.origin.source == mask.origin.source;
        let earlier = program.ops[..op.index as usize]
            .iter()
            .rfind(|other| other.outputs[0] == op.inputs[0]);
        earlier.filter(|earlier| {
            is_only_use && passes_on && !matches!(earlier.meaning.kind, Kind::Resize | Kind::Other)
        })
    };
    std::iter::successors(Some(mask), producer)
        .last()
        .unwrap_or(mask)
}

pub fn describe(program: &Program, wrap: &Wrap) -> Overflow {
    let op = &program.ops[wrap.op as usize];
    let culprit = || {
        if op.meaning.kind == Kind::And {
            before_mask(program, op)
        } else {
            op
        }
    };
    wrap.placed
        .get_or_init(|| place(program, culprit(), wrap.to_string()))
        .clone()
}

impl Record {
    fn keep(&mut self, wrap: &Arc<Wrap>) -> Arc<Wrap> {
        if !self
            .unplaced
            .last()
            .is_some_and(|last| Arc::ptr_eq(last, wrap))
        {
            self.unplaced.push(wrap.clone());
        }
        wrap.clone()
    }

    pub fn steer(&mut self, wrap: &Arc<Wrap>) {
        self.steering = Some(self.keep(wrap));
    }

    /// `aim` is the wrap, if any, that reached the address.
    pub fn store(&mut self, address: u64, size: u64, harm: Cause, aim: Option<&Arc<Wrap>>) {
        let harm = harm.map(|wrap| self.keep(&wrap));
        self.stores.insert(address, (size, harm));
        let window = Window::of(address);
        if let Some(wrap) = aim.filter(|_| self.misplaced.iter().all(|known| known.0 != window)) {
            self.misplaced.push((window, wrap.clone()));
        }
    }

    fn overlapping(&self, address: u64, len: u64) -> impl Iterator<Item = &Cause> {
        let near = self
            .stores
            .range(address.saturating_sub(Chunk::MAX as u64)..address.saturating_add(len));
        near.filter(move |(start, (size, _))| start.saturating_add(*size) > address)
            .map(|(_, (_, harm))| harm)
    }

    /// The wrap that reached the value in these bytes.
    pub fn held(&self, address: u64, len: u64) -> Cause {
        self.overlapping(address, len).flatten().next().cloned()
    }

    /// Notes that no thread can store to `addresses`, because the result of `op` has 32 bits.
    pub fn cannot_reach(&mut self, program: &Program, addresses: Range<u64>, op: &Op) {
        let detail = "an index of 32 bits cannot reach this element".into();
        self.out_of_reach
            .push((addresses, place(program, op, detail)));
    }

    pub fn end_launch(&mut self, program: &Program) {
        for wrap in self.unplaced.drain(..) {
            describe(program, &wrap);
        }
    }

    /// As `VirtualGpu::blame`.
    pub fn blame(&self, address: u64, len: u64) -> Option<Overflow> {
        let cause = if self.overlapping(address, len).next().is_some() {
            self.held(address, len)
        } else {
            let misplaced = self
                .misplaced
                .iter()
                .find(|known| known.0 == Window::of(address));
            misplaced
                .map(|known| known.1.clone())
                .or(self.steering.clone())
        };
        let narrow = || {
            self.out_of_reach
                .iter()
                .find(|(addresses, _)| addresses.contains(&address))
        };
        cause.map_or_else(
            || Some(narrow()?.1.clone()),
            |wrap| wrap.placed.get().cloned(),
        )
    }
}
