//! A block's sixteen barriers. Sets of warps are masks, as sets of lanes are.

use super::context::{Context, Step, Stop};
use super::program::{self, Exit, Op, Program};
use super::warp::{Group, Warp};
use crate::lanes::{self, WARP};
use crate::report::FaultKind;

const BARRIERS: u64 = 16;

/// A barrier at which some warp has arrived.
struct Gathering {
    number: u64,
    /// How many warps it waits for; zero for all that are alive.
    expected: u32,
    arrived: u32,
    waiting: u32,
    /// The first thread to arrive, and where.
    first: (usize, Group),
    /// How many threads gave a true predicate, and how many arrived.
    votes: (u32, u32),
    known: [u32; WARP],
}

#[derive(Default)]
pub struct Barriers(Vec<Gathering>);

#[inline(always)]
fn barrier_of(program: &Program, group: Group) -> program::Barrier {
    match program.blocks[group.block as usize].exit {
        Exit::Barrier(barrier) => barrier,
        _ => unreachable!("the warp is at a barrier"),
    }
}

/// The first of a warp's lanes that wait at one place, and that place.
fn waiter(warp: &Warp, group: Group) -> (usize, Group) {
    (warp.index * WARP + lanes::first(group.lanes), group)
}

/// The later barrier is blamed whichever was reached first, so that one bug is one finding.
#[cold]
fn divergence(context: &Context, mut waiters: [(usize, Group); 2]) -> Box<Stop> {
    waiters.sort_by_key(|(_, group)| group.last_op(context.program).origin.ptx_line);
    let [(other, earlier), (thread, later)] = waiters;
    let detail = format!(
        "waits at a barrier while {} waits at another, at {}",
        context.thread_name(other),
        context
            .program
            .place(earlier.last_op(context.program).index),
    );
    let op = later.last_op(context.program);
    context.fault_in_thread(thread, op, FaultKind::BarrierDivergence, detail)
}

#[inline(always)]
fn operands(context: &Context, warp: &Warp, op: &Op, lanes: u32) -> Step<(u64, u32)> {
    for &input in &op.inputs[..3] {
        context.require_defined(warp, op, lanes, input, "gives a barrier")?;
    }
    let lane = lanes::first(lanes);
    let (number, threads) = (
        warp.registers.get(op.inputs[0], lane),
        warp.registers.get(op.inputs[1], lane),
    );
    if number >= BARRIERS {
        let detail = format!("uses barrier {number}, and a block has {BARRIERS}");
        return Err(context.fault(warp, op, lane, FaultKind::OutOfBounds, detail));
    }
    Ok((number, threads.div_ceil(WARP as u64) as u32))
}

impl Barriers {
    /// Takes in a warp whose live lanes are all at barriers, and says whether it must wait.
    #[inline(always)]
    pub fn arrive(&mut self, context: &mut Context, warp: &mut Warp) -> Step<bool> {
        let program = context.program;
        let leader = warp.waiting[0];
        let first = waiter(warp, leader);
        let (number, expected) = operands(context, warp, leader.last_op(program), leader.lanes)?;
        let at = self
            .0
            .iter()
            .position(|gathering| gathering.number == number)
            .unwrap_or_else(|| {
                self.0.push(Gathering {
                    number,
                    expected,
                    arrived: 0,
                    waiting: 0,
                    first,
                    votes: (0, 0),
                    known: [0; WARP],
                });
                self.0.len() - 1
            });
        let gathering = &mut self.0[at];
        for &group in &warp.waiting {
            let (op, barrier) = (group.last_op(program), barrier_of(program, group));
            if group.block != leader.block && operands(context, warp, op, group.lanes)?.0 != number
            {
                return Err(divergence(context, [first, waiter(warp, group)]));
            }
            if barrier.aligned && expected == 0 && group.block != gathering.first.1.block {
                return Err(divergence(context, [gathering.first, waiter(warp, group)]));
            }
            if barrier.reduce.is_some() {
                gathering.votes.0 +=
                    (warp.registers.tag(op.inputs[2]).value as u32 & group.lanes).count_ones();
                gathering.votes.1 += group.lanes.count_ones();
            }
        }
        gathering.arrived += 1;
        if expected != 0 {
            context.order.arrive(warp.index, &mut gathering.known);
        }
        let waits = barrier_of(program, leader).waits;
        if waits {
            gathering.waiting |= 1 << warp.index;
        } else {
            depart(program, warp, (0, 0));
        }
        Ok(waits)
    }

    /// Opens the barriers that are complete, and returns the warps that can go on.
    #[inline(always)]
    pub fn open(
        &mut self,
        context: &mut Context,
        warps: &mut [Option<Box<Warp>>],
        alive: u32,
    ) -> u32 {
        let (mut freed, mut at) = (0, 0);
        while let Some(gathering) = self.0.get(at) {
            // A warp that has ended counts as arrived.
            let everyone = gathering.waiting == alive;
            if !everyone && (gathering.expected == 0 || gathering.arrived < gathering.expected) {
                at += 1;
                continue;
            }
            if everyone {
                context.order.block_barrier();
            }
            for index in lanes::each(gathering.waiting) {
                if !everyone {
                    context.order.depart(index, &gathering.known);
                }
                depart(
                    context.program,
                    warps[index].as_mut().expect("it waits"),
                    gathering.votes,
                );
            }
            freed |= gathering.waiting;
            self.0.drain(at..=at);
        }
        freed
    }

    /// The fault of a block whose live warps all wait, and not at the same barrier.
    pub fn deadlock(&self, context: &Context, warps: &[Option<Box<Warp>>]) -> Box<Stop> {
        let mut waiting = self
            .0
            .iter()
            .filter(|gathering| gathering.waiting != 0)
            .map(|gathering| {
                let warp = warps[lanes::first(gathering.waiting)]
                    .as_deref()
                    .expect("it waits");
                waiter(warp, warp.waiting[0])
            });
        let mut next = || {
            waiting
                .next()
                .expect("one barrier that all wait at would have opened")
        };
        divergence(context, [next(), next()])
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }
}

#[inline(always)]
fn depart(program: &Program, warp: &mut Warp, (ayes, voters): (u32, u32)) {
    while let Some(group) = warp.waiting.pop() {
        if let Some(reduce) = barrier_of(program, group).reduce {
            let op = group.last_op(program);
            warp.registers.set_same(
                op.outputs[0],
                reduce(ayes, voters),
                warp.keep(op, group.lanes),
            );
        }
        warp.schedule(group.next());
    }
}
