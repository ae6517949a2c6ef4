//! Tells a fuzzer which edges a kernel took and what it compared.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

use super::program::{Op, Program};
use super::warp::Warp;
use crate::lanes;
use crate::report::FeedbackHooks;

/// The hooks, and the counters given to them so far.
pub struct Feedback {
    hooks: FeedbackHooks,
    /// A module that is loaded again gets its old counters: libFuzzer takes only 4096 regions.
    counters: HashMap<(u32, usize), &'static [AtomicU8]>,
}

impl Feedback {
    pub fn new(hooks: FeedbackHooks) -> Self {
        Self {
            hooks,
            counters: HashMap::new(),
        }
    }

    /// Whether an edge has been taken since its counter was last cleared.
    pub fn has_reached(&self, program: &Program, block: u32, taken: bool) -> bool {
        let counters = self.counters.get(&key(program));
        counters.is_some_and(|counters| counters[slot(block, taken)].load(Relaxed) != 0)
    }
}

/// A hash of a kernel's name, and how many counters it has.
fn key(program: &Program) -> (u32, usize) {
    // FNV-1a, because a site's number must be the same in every run.
    let name = program.name.bytes().fold(0x811c_9dc5, |h: u32, b| {
        (h ^ u32::from(b)).wrapping_mul(0x0100_0193)
    });
    (name, 2 * program.blocks.len())
}

#[inline(always)]
pub fn slot(block: u32, taken: bool) -> usize {
    2 * block as usize + usize::from(taken)
}

/// One kernel's link to the hooks; inert until it is attached.
#[derive(Default)]
pub struct Probe {
    hooks: Option<FeedbackHooks>,
    /// Two for each block: leaving by its exit, and going on to the next.
    counters: &'static [AtomicU8],
    first_site: u32,
    /// For each operation, whether it is still to be reported in this launch.
    pending: Vec<bool>,
    reported: Vec<u32>,
    /// Like the counters, but no fuzzer clears these. Empty until a launch.
    taken: Vec<bool>,
}

impl Probe {
    pub fn start_launch(&mut self, program: &Program, feedback: Option<&mut Feedback>) {
        if let (None, Some(Feedback { hooks, counters })) = (self.hooks, feedback) {
            let (name, len) = key(program);
            self.counters = counters.entry((name, len)).or_insert_with(|| {
                let counters = Vec::from_iter((0..len).map(|_| AtomicU8::new(0))).leak();
                (hooks.register_counters)(counters.as_mut_ptr().cast(), len);
                counters
            });
            (self.hooks, self.first_site, self.pending) =
                (Some(*hooks), name, vec![true; program.ops.len()]);
        }
        self.taken.resize(2 * program.blocks.len(), false);
        for op in self.reported.drain(..) {
            self.pending[op as usize] = true;
        }
    }

    /// The edges taken since the last call, if there has been a launch.
    pub fn take_edges(&mut self) -> Option<Vec<u32>> {
        let was_launched = !self.taken.is_empty();
        let edges = (0..).zip(self.taken.drain(..)).filter(|&(_, is)| is);
        was_launched.then(|| edges.map(|(number, _)| number).collect())
    }

    #[inline(always)]
    pub fn edge(&mut self, block: u32, taken: bool) {
        self.taken[slot(block, taken)] = true;
        if let Some(counter) = self.counters.get(slot(block, taken)) {
            counter.store(counter.load(Relaxed).saturating_add(1), Relaxed);
        }
    }

    #[inline(always)]
    pub fn wants(&self, op: &Op) -> bool {
        self.pending.get(op.index as usize) == Some(&true)
    }

    /// Reports the first run of a comparison in a launch, if either side is the same in all lanes.
    #[inline(never)]
    pub fn compare(&mut self, warp: &Warp, op: &Op, lanes: u32, bytes: u8) {
        self.pending[op.index as usize] = false;
        self.reported.push(op.index);
        let sides = [op.inputs[0], op.inputs[1]];
        if let Some(hooks) = self.hooks
            && sides
                .iter()
                .any(|&side| warp.registers.tag(side).uniform().is_some())
        {
            let [a, b] = sides.map(|side| {
                warp.registers.get(side, lanes::first(lanes)) & u64::MAX >> (64 - 8 * bytes)
            });
            (hooks.compare)(self.first_site.wrapping_add(op.index), bytes, a, b);
        }
    }
}
