//! The slow mode: follows a wrapped integer to the address, the branch or the value that it reaches.

mod record;
mod trace;

use std::collections::HashMap;

pub use record::Record;
use trace::{Cause, Input, Trace, Wrap, strongest};

use super::access::addresses;
use super::flow::outputs;
use super::reach::Reach;
use crate::exec::context::{Context, Stop};
use crate::exec::launch::Launch;
use crate::exec::meaning::Kind;
use crate::exec::program::{Op, Program, Reg, Seed, ZERO};
use crate::exec::warp::Warp;
use crate::lanes::{self, WARP};
use crate::memory::address::{PARAM, Window};
use crate::ptx::Space;
use crate::report::FaultKind;

/// A register's. Most are the same in every lane, and are followed once.
enum Traces {
    Same(Trace),
    Each(Box<[Trace; WARP]>),
}

impl std::ops::Index<usize> for Traces {
    type Output = Trace;

    fn index(&self, lane: usize) -> &Trace {
        match self {
            Self::Same(trace) => trace,
            Self::Each(traces) => &traces[lane],
        }
    }
}

impl Traces {
    fn spread(&mut self) -> &mut [Trace; WARP] {
        match self {
            Self::Same(trace) => {
                *self = Self::Each(Box::new(std::array::from_fn(|_| trace.clone())));
                self.spread()
            }
            Self::Each(traces) => traces,
        }
    }
}

#[derive(Default)]
struct WarpTraces {
    registers: HashMap<Reg, Traces>,
    /// For each lane, the wrap that last decided a branch.
    steered: [Cause; WARP],
}

/// The state of one launch.
pub struct Blame {
    pub record: Record,
    warps: Vec<WarpTraces>,
    warps_per_block: usize,
    literals: Vec<bool>,
    /// The registers that hold the low half of a 64-bit parameter or field.
    halves: HashMap<Reg, u64>,
    /// For each lane, the wrap behind the access that is under way.
    accessing: [Cause; WARP],
}

impl Blame {
    pub fn new(record: Record, program: &Program, launch: &Launch) -> Self {
        let params = launch.params;
        let (mut literals, mut halves) = (vec![false; program.classes.len()], HashMap::new());
        let is_wide = |offset: u32| {
            program.wide_params.contains(&(offset as usize))
                || program
                    .launch_seeds
                    .iter()
                    .any(|other| other.1 == Seed::Param { offset, bytes: 8 })
        };
        for &(reg, seed) in &program.launch_seeds {
            literals[reg as usize] = matches!(seed, Seed::Constant(_));
            if let Seed::Param { offset, bytes: 4 } = seed
                && is_wide(offset)
                && let Some(&word) = params[offset as usize..].first_chunk()
            {
                halves.insert(reg, u64::from_le_bytes(word));
            }
        }
        Self {
            record,
            warps: Vec::new(),
            warps_per_block: launch.threads_per_block().div_ceil(WARP),
            literals,
            halves,
            accessing: Default::default(),
        }
    }

    pub fn start_block(&mut self) {
        self.warps.clear();
        self.warps
            .resize_with(self.warps_per_block, WarpTraces::default);
    }

    fn traces(&self, warp: &Warp, reg: Reg) -> Option<&Traces> {
        self.warps[warp.index].registers.get(&reg)
    }

    fn harm(&self, warp: &Warp, reg: Reg, lane: usize) -> Cause {
        self.traces(warp, reg)?[lane].harm.clone()
    }

    fn set(&mut self, warp: &Warp, reg: Reg, traces: impl IntoIterator<Item = (usize, Trace)>) {
        let own = self.warps[warp.index].registers.entry(reg);
        let own = own.or_insert(Traces::Same(Trace::default())).spread();
        traces
            .into_iter()
            .for_each(|(lane, trace)| own[lane] = trace);
    }

    /// Notes that `lanes` go one way or another by `reg`.
    pub fn branch(&mut self, warp: &Warp, reg: Reg, lanes: u32) {
        for lane in lanes::each(lanes) {
            if let Some(wrap) = self.harm(warp, reg, lane).filter(|wrap| !wrap.is_a_guess) {
                self.record.steer(&wrap);
                self.warps[warp.index].steered[lane] = Some(wrap);
            }
        }
    }

    /// Comes before `op` runs.
    pub fn follow(
        &mut self,
        warp: &Warp,
        context: &mut Context,
        reach: &Reach,
        op: &Op,
        lanes: u32,
    ) {
        if op.pure {
            return self.compute(warp, context.program, op, lanes);
        }
        if op.access.element != 0 {
            return self.access(warp, context, reach, op, lanes);
        }
        // It may pass values between lanes.
        let inputs = op.inputs.iter().filter_map(|&reg| self.traces(warp, reg));
        let harm =
            strongest(inputs.flat_map(|traces| lanes::each(lanes).map(|lane| &traces[lane].harm)));
        let trace = Trace {
            harm,
            is_data: true,
            ..Trace::default()
        };
        outputs(op).for_each(|reg| {
            self.set(
                warp,
                reg,
                lanes::each(lanes).map(|lane| (lane, trace.clone())),
            )
        });
    }

    fn compute(&mut self, warp: &Warp, program: &Program, op: &Op, lanes: u32) {
        let (regs, plain) = ([0, 1, 2].map(|at| op.inputs[at]), Trace::default());
        let traces = regs.map(|reg| self.traces(warp, reg));
        let half = self
            .halves
            .get(&regs[0])
            .and_then(|&whole| Trace::cut(first_use(program, op), whole, false));
        let result = |lane: usize| {
            let inputs = [0, 1, 2].map(|at| Input {
                bits: warp.registers.get(regs[at], lane),
                is_literal: self.literals[regs[at] as usize],
                trace: traces[at].map_or(&plain, |traces| &traces[lane]),
            });
            (
                lane,
                half.clone().unwrap_or_else(|| Trace::through(op, &inputs)),
            )
        };
        let is_uniform = |at: usize| {
            warp.registers.shared_value(regs[at], lanes).is_some()
                && !matches!(traces[at], Some(Traces::Each(_)))
        };
        if lanes == warp.alive && (0..3).all(is_uniform) {
            let same = Traces::Same(result(lanes::first(lanes)).1);
            self.warps[warp.index].registers.insert(op.outputs[0], same);
            return;
        }
        let results: Vec<_> = lanes::each(lanes).map(result).collect();
        self.set(warp, op.outputs[0], results);
    }

    fn access(&mut self, warp: &Warp, context: &mut Context, reach: &Reach, op: &Op, lanes: u32) {
        let (addresses, size) = (addresses(warp, op), op.access.size() as u64);
        let takes_half = reach.loads_half_of_a_word(context.program, op);
        let loads_field = |load: &Op, bytes: u8| {
            (
                load.access.space,
                load.access.offset,
                load.access.element,
                load.access.count,
            ) == (Space::Param, op.access.offset, bytes, 1)
        };
        // Only another load can tell how wide a field of a struct is.
        let takes_field = loads_field(op, 4)
            && context
                .program
                .ops
                .iter()
                .any(|other| loads_field(other, 8));
        for lane in lanes::each(lanes) {
            // Each thread's stack has the same addresses.
            let thread = (warp.index * WARP + lane) as u64;
            let place =
                addresses[lane].wrapping_add(if Window::of(addresses[lane]) == Window::Local {
                    thread << 20
                } else {
                    0
                });
            let (aim, held) = (
                self.harm(warp, op.inputs[0], lane),
                self.record.held(place, size),
            );
            let near = context.memory.allocations.near(addresses[lane]);
            let is_far = near
                .as_ref()
                .is_none_or(|near| addresses[lane].saturating_sub(near.base + near.len) >> 24 != 0);
            let steered = &self.warps[warp.index].steered[lane];
            self.accessing[lane] =
                strongest([&aim, steered, &held]).filter(|wrap| is_far || !wrap.is_a_guess);
            let aim = aim.filter(|wrap| !wrap.is_a_guess);
            if op.meaning.kind.writes() {
                let values = op.inputs[1..]
                    .iter()
                    .filter(|&&reg| reg != ZERO)
                    .map(|&reg| self.harm(warp, reg, lane));
                let kept = held.clone().filter(|_| op.meaning.kind == Kind::Atomic);
                let mut values = values.chain([kept, steered.clone()]).flatten();
                let harm = aim
                    .clone()
                    .or_else(|| values.find(|wrap| !wrap.of_data && !wrap.is_a_guess));
                self.record.store(place, size, harm, aim.as_ref());
            }
            let harm = aim.map(Wrap::of_an_address).or(held);
            let field = context
                .launch
                .params
                .get(addresses[lane].wrapping_sub(PARAM) as usize..);
            let field = field
                .and_then(|bytes| bytes.first_chunk())
                .filter(|_| takes_field && addresses[lane].is_multiple_of(8));
            let field = field.and_then(|&word| {
                Trace::cut(
                    first_use(context.program, op),
                    u64::from_le_bytes(word),
                    false,
                )
            });
            let whole = near.filter(|_| takes_half).and_then(|near| {
                let (mut word, mut is_defined) = ([0; 8], true);
                near.read(near.offset_of(addresses[lane], 8)?, &mut word, |_, _| {
                    is_defined = false
                });
                Trace::cut(op.index, u64::from_le_bytes(word), true).filter(|_| is_defined)
            });
            let is_data = op.access.space != Space::Param;
            let trace = Trace {
                harm,
                is_data,
                ..whole.or(field).unwrap_or_default()
            };
            outputs(op).for_each(|reg| self.set(warp, reg, [(lane, trace.clone())]));
        }
    }

    /// Notes that `op` has added `step` to its output in each of `distance` skipped iterations.
    pub fn advance(&mut self, warp: &Warp, op: &Op, lanes: u32, step: i64, distance: u64) {
        if let Some(traces) = self.warps[warp.index].registers.get_mut(&op.outputs[0]) {
            lanes::each(lanes)
                .for_each(|lane| traces.spread()[lane].advance(op, step.into(), distance.into()));
        }
    }

    /// Names in a fault the wrap that led to it.
    pub fn close(mut self, context: &Context, stop: Option<&mut Stop>) -> Record {
        if let Some(Stop::Fault(fault)) = stop
            && let Some([x, y, z]) = fault.thread
        {
            let [width, height, _] = context.launch.block;
            let thread = (x + width * (y + height * z)) as usize;
            let steered = self.warps[thread / WARP].steered[thread % WARP].take();
            let cause = match fault.kind {
                FaultKind::OutOfBounds | FaultKind::Misaligned | FaultKind::Race => {
                    self.accessing[thread % WARP].take()
                }
                _ => steered,
            };
            fault.overflow = cause.map(|wrap| record::describe(context.program, &wrap));
        }
        self.record.end_launch(context.program);
        self.record
    }
}

/// The first operation of a later instruction to use what `load` gives. A parameter's load has no
/// source line of its own.
fn first_use(program: &Program, load: &Op) -> u32 {
    record::users(program, load)
        .find(|op| op.origin.ptx_line != load.origin.ptx_line)
        .unwrap_or(load)
        .index
}
