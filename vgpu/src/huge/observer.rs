//! Stands between a warp and its operations.

use std::sync::Arc;

use super::Huge;
use super::blame::Blame;
use super::blocks::Chooser;
use super::flow::{Flow, Scope};
use super::ledger::Ledger;
use super::reach::Reach;
use super::skip::Skips;
use crate::exec::context::{Context, Step, Stop, coordinates};
use crate::exec::launch::Launch;
use crate::exec::meaning::Kind;
use crate::exec::program::{Op, Program, Reg};
use crate::exec::warp::{Group, Warp};
use crate::lanes;
use crate::memory::{MAX_ALLOCATION, Memory, State};

/// A block that is still running after this much work is given up: some tens of milliseconds.
const BLOCK_BUDGET: u64 = 1 << 21;
/// So is every block once the launch has made this many pages, of up to 40 KiB with their history.
const MAX_PAGES: u64 = 4000;
/// What making a page costs, in steps.
const PAGE_WORK: u64 = 256;
/// What an asynchronous copy costs. A loop that has one is never skipped, so it often spends the budget.
const COPY_WORK: u64 = 256;

pub struct Observer {
    pub(super) flow: Arc<Flow>,
    /// Known once the first warp has started.
    pub(super) reach: Option<Reach>,
    pub(super) ledger: Ledger,
    pub(super) sampling: bool,
    pub(super) skipped_loops: bool,
    /// The work that had been done when the running block started.
    block_start: u64,
    /// The block that started last.
    pub(super) block: [u32; 3],
    pub(super) skips: Skips,
    pub(super) blame: Option<Blame>,
    pub(super) chooser: Chooser,
    grid: [u32; 3],
    pub(super) pages: u64,
    copies: u64,
    /// Why some threads were ended early.
    given_up: Option<String>,
    block_is_given_up: bool,
}

impl Observer {
    pub fn new(
        huge: &mut Huge,
        program: &Program,
        launch: &Launch,
        flow: impl FnOnce() -> Arc<Flow>,
    ) -> Option<Box<Self>> {
        (huge.sampling.is_some() || huge.blame).then(|| {
            let flow = flow();
            Box::new(Self {
                ledger: Ledger::new(flow.scope),
                flow,
                reach: None,
                sampling: huge.sampling.is_some(),
                skipped_loops: false,
                block_start: 0,
                block: [0; 3],
                grid: launch.grid,
                skips: Skips::default(),
                blame: huge
                    .blame
                    .then(|| Blame::new(std::mem::take(&mut huge.record), program, launch)),
                chooser: Chooser::new(launch, huge.sampling),
                pages: 0,
                copies: 0,
                given_up: None,
                block_is_given_up: false,
            })
        })
    }

    /// The next block to start. `steps` is how many the launch has taken.
    pub fn next_block(&mut self, steps: u64, memory: &mut Memory) -> Option<u64> {
        let exact = !self.skipped_loops && self.given_up.is_none();
        let work = self.work(steps);
        let next = self
            .chooser
            .next(work, exact, || self.ledger.falls_short(memory))?;
        self.ledger.start_block();
        self.blame.iter_mut().for_each(Blame::start_block);
        (self.block, self.block_start, self.skips) =
            (coordinates(next, self.grid), work, Skips::default());
        self.block_is_given_up &= self.flow.scope == Scope::Grid;
        Some(next)
    }

    /// What the running block has cost so far, in steps.
    pub(super) fn block_work(&self, context: &Context) -> u64 {
        self.work(context.steps) - self.block_start
    }

    fn work(&self, steps: u64) -> u64 {
        steps + self.pages * PAGE_WORK + self.copies * COPY_WORK
    }

    /// Whether a block may be waiting for something that was left out.
    pub fn has_left_out(&self) -> bool {
        !self.chooser.is_complete() || self.skipped_loops || self.given_up.is_some()
    }

    /// Makes unknown whatever was left out may have stored, and gives the launch's outcome.
    pub fn finish(mut self, context: &mut Context, huge: &mut Huge, mut outcome: Step) -> Step {
        if let Some(blame) = self.blame.take() {
            huge.record = blame.close(context, outcome.as_mut().err().map(|stop| &mut **stop));
        }
        huge.tally.blocks_run += self.chooser.started;
        huge.tally.skipped_loops |= self.skipped_loops;
        let outcome = match (outcome, &self.given_up) {
            (Err(_), Some(why)) if self.block_is_given_up => {
                Err(Box::new(Stop::Inconclusive(why.clone())))
            }
            (Ok(()), Some(why)) if self.ledger.is_empty() || self.flow.scope == Scope::Grid => {
                Err(Box::new(Stop::Inconclusive(why.clone())))
            }
            (outcome, _) => outcome,
        };
        if let Some(reach) = self.reach.as_ref().filter(|_| self.has_left_out()) {
            let lacks_threads = !self.chooser.is_complete() || self.given_up.is_some();
            let (mut doubtful, mut contested) = (Vec::new(), Vec::new());
            for op in context
                .program
                .ops
                .iter()
                .filter(|op| op.meaning.kind.writes())
            {
                if op.meaning.kind == Kind::Atomic || self.flow.scope == Scope::Grid {
                    contested.extend(reach.addresses(context, &self.flow, op));
                } else if lacks_threads {
                    let reached = reach.addresses(context, &self.flow, op);
                    if huge.blame
                        && let Some(index) =
                            reach.narrow_index(context.program, &self.flow, op.inputs[0], 4)
                    {
                        for span in &reached {
                            huge.record.cannot_reach(
                                context.program,
                                span.end..span.end + MAX_ALLOCATION,
                                index,
                            );
                        }
                    }
                    doubtful.extend(reached);
                }
            }
            self.ledger.close(context.memory, doubtful, contested);
        }
        outcome
    }

    /// Ends some of a warp's running lanes, and whichever threads could depend on them.
    pub(super) fn give_up(
        &mut self,
        warp: &mut Warp,
        running: &mut u32,
        lanes: u32,
        why: impl FnOnce() -> String,
    ) {
        self.given_up.get_or_insert_with(why);
        self.ledger.retract(warp.index, &(0..u64::MAX));
        self.block_is_given_up |= self.flow.scope > Scope::Thread;
        let lanes = if self.block_is_given_up {
            [&mut warp.ready, &mut warp.gave_way, &mut warp.waiting]
                .into_iter()
                .for_each(Vec::clear);
            u32::MAX
        } else {
            lanes
        };
        warp.alive &= !lanes;
        *running &= !lanes;
    }

    /// Gives up those of `lanes` in which `reg` is unknown.
    fn require_known(
        &mut self,
        warp: &mut Warp,
        context: &Context,
        op: &Op,
        reg: Reg,
        running: &mut u32,
        lanes: u32,
    ) {
        let undefined = lanes::each(warp.registers.tag(reg).undefined & lanes);
        let unknown =
            undefined.filter(|&lane| warp.registers.undefined(reg, lane).state == State::Unknown);
        let unknown = unknown.fold(0, |all, lane| all | 1 << lane);
        if unknown != 0 {
            self.give_up(warp, running, unknown, || context.depends_on_unknown(op));
        }
    }

    fn run_op(
        &mut self,
        warp: &mut Warp,
        context: &mut Context,
        op: &Op,
        running: &mut u32,
    ) -> Step {
        if let Some(guard) = op.guard {
            self.require_known(warp, context, op, guard.predicate, running, *running);
            if let Some(blame) = &mut self.blame {
                blame.branch(warp, guard.predicate, *running);
            }
        }
        let mut lanes = context.guarded(warp, op, *running)?;
        if op.access.element != 0 {
            self.require_known(warp, context, op, op.inputs[0], running, lanes);
            lanes &= *running;
        }
        if let (Some(blame), Some(reach)) = (&mut self.blame, &self.reach)
            && lanes != 0
        {
            blame.follow(warp, context, reach, op, lanes);
        }
        self.copies += u64::from(op.meaning.kind == Kind::Copy);
        match lanes {
            0 => Ok(()),
            _ if self.sampling && op.access.element != 0 => {
                self.access(warp, context, op, running, lanes)
            }
            _ => op.handler.run(warp, context, op, lanes),
        }
    }
}

fn with<T>(context: &mut Context, call: impl FnOnce(&mut Observer, &mut Context) -> T) -> T {
    let mut observer = context.observer.take().expect("the launch is observed");
    let result = call(&mut observer, context);
    context.observer = Some(observer);
    result
}

/// Comes before a group runs a block of the program, and may take its lanes.
pub fn enter(warp: &mut Warp, context: &mut Context, group: &mut Group) -> Step {
    with(context, |observer, context| {
        if observer.reach.is_none() {
            observer.reach = Some(Reach::new(context, &observer.flow, &warp.registers));
        }
        observer.block_is_given_up |= observer.sampling
            && (observer.block_work(context) > BLOCK_BUDGET || observer.pages > MAX_PAGES);
        if observer.block_is_given_up {
            let why = || {
                format!(
                    "a block of {} is too long to run, and its loops cannot be skipped",
                    context.program.name
                )
            };
            observer.give_up(warp, &mut group.lanes, u32::MAX, why);
        }
        if observer.sampling
            && group.lanes != 0
            && observer.flow.loops[group.block as usize].is_some()
        {
            let flow = observer.flow.clone();
            let looped = flow.loops[group.block as usize]
                .as_ref()
                .expect("it was just found");
            observer.at_head(warp, context, group, looped)?;
        }
        Ok(())
    })
}

/// Runs an operation for the `running` lanes, and may take some of them.
pub fn run_op(warp: &mut Warp, context: &mut Context, op: &Op, running: &mut u32) -> Step {
    with(context, |observer, context| {
        observer.run_op(warp, context, op, running)
    })
}

/// Comes before the operation that ends a block of the program, and may take some of its lanes.
pub fn before_exit(warp: &mut Warp, context: &mut Context, op: &Op, running: &mut u32) -> Step {
    with(context, |observer, context| {
        let guard = op.guard.map(|guard| guard.predicate);
        for reg in guard.into_iter().chain([op.inputs[0], op.inputs[2]]) {
            observer.require_known(warp, context, op, reg, running, *running);
        }
        if let (Some(blame), Some(reach)) = (&mut observer.blame, &observer.reach) {
            guard
                .into_iter()
                .for_each(|predicate| blame.branch(warp, predicate, *running));
            blame.follow(warp, context, reach, op, *running);
        }
        Ok(())
    })
}

/// Comes when a group has stopped running.
pub fn after_group(warp: &Warp, context: &mut Context) {
    with(context, |observer, _| {
        observer.skips.ended_warps |= u32::from(warp.alive == 0) << warp.index
    });
}
