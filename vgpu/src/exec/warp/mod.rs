//! A warp and the loop that runs it.
//!
//! Lanes that part ways become separate groups. The group that is earliest in the program runs
//! first, so groups meet again where their paths do. A group that may be waiting for another
//! thread gives way at the end of its loop, so lanes can wait on each other.

mod meeting;
mod start;

use super::calls::Stack;
use super::context::{Context, Step};
use super::program::{Exit, Op, Program, Reg, ZERO};

use super::registers::Registers;
use crate::huge;
use crate::lanes::{self, WARP};

/// Lanes that are at the same place.
#[derive(Clone, Copy, Debug, Hash)]
pub struct Group {
    pub block: u32,
    /// How many calls deep they are.
    pub depth: u32,
    pub lanes: u32,
}

impl Group {
    /// The higher, the sooner it runs.
    fn priority(&self) -> u64 {
        u64::from(self.depth) << 32 | u64::from(!self.block)
    }

    pub fn next(self) -> Self {
        Self {
            block: self.block + 1,
            ..self
        }
    }

    pub fn last_op(self, program: &Program) -> &Op {
        &program.ops[program.blocks[self.block as usize].last]
    }
}

/// Why a warp stopped running.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pause {
    Ended,
    /// It has more to do.
    GaveWay,
    /// Every live lane is at a barrier.
    AtBarrier,
}

pub struct Warp {
    pub registers: Registers,
    /// Within its block.
    pub index: usize,
    pub alive: u32,
    /// Whether it has just read something that another thread may be about to change.
    pub polled: bool,
    /// Whether it has gone round a loop that polls, in this turn.
    pub has_polled: bool,
    /// During the action of an `Exit::Meet`: the lanes that met, and where their offers are.
    pub meeting: (u32, Reg),
    pub stacks: Vec<Stack>,
    /// Copies that `cp.async` has started.
    pub copies: super::copies::Copies,
    /// By rising priority.
    pub ready: Vec<Group>,
    pub gave_way: Vec<Group>,
    /// At the end of their blocks, for lanes or for a barrier.
    pub waiting: Vec<Group>,
    /// The launch whose seeds the registers hold.
    launch: u64,
    /// For each block, the launch for which the registers hold its invariant results.
    primed: Vec<u64>,
}

/// How many steps a warp runs before the others get a turn.
const TURN: u64 = 1 << 14;

impl Warp {
    pub fn new(program: &Program) -> Self {
        Self {
            registers: Registers::new(&program.classes),
            index: 0,
            alive: 0,
            polled: false,
            has_polled: false,
            meeting: (0, ZERO),
            stacks: (0..WARP).map(|_| Stack::default()).collect(),
            copies: Default::default(),
            ready: Vec::new(),
            gave_way: Vec::new(),
            waiting: Vec::new(),
            launch: 0,
            primed: vec![0; program.blocks.len()],
        }
    }

    /// The lanes whose old values an operation that runs for `lanes` must leave alone.
    #[inline(always)]
    pub fn keep(&self, op: &Op, lanes: u32) -> u32 {
        self.alive & !lanes & op.preserve
    }

    #[inline(always)]
    pub fn schedule(&mut self, group: Group) {
        if group.lanes == 0 {
            return;
        }
        match self.ready.last_mut() {
            Some(last) if last.priority() == group.priority() => last.lanes |= group.lanes,
            Some(last) if last.priority() > group.priority() => self.schedule_for_later(group),
            _ => self.ready.push(group),
        }
    }

    #[inline(never)]
    fn schedule_for_later(&mut self, group: Group) {
        match self
            .ready
            .binary_search_by_key(&group.priority(), Group::priority)
        {
            Ok(at) => self.ready[at].lanes |= group.lanes,
            Err(at) => self.ready.insert(at, group),
        }
    }

    pub fn run(&mut self, context: &mut Context) -> Step<Pause> {
        while let Some(group) = self.gave_way.pop() {
            self.schedule(group);
        }
        let end_of_turn = context.steps + TURN;
        loop {
            while let Some(group) = self.ready.pop() {
                if context.observer.is_some() {
                    self.run_observed(context, group, end_of_turn)?;
                } else {
                    self.run_group::<false>(context, group, end_of_turn)?;
                }
            }
            if self.alive == 0 {
                return Ok(Pause::Ended);
            }
            let stuck = self.first_at_a_meeting(context.program);
            if stuck.is_some() && self.release_meetings(context)? {
                continue;
            }
            return match stuck {
                _ if !self.gave_way.is_empty() => Ok(Pause::GaveWay),
                Some(stuck) => Err(self.never_meets(context, &stuck)),
                None => Ok(Pause::AtBarrier),
            };
        }
    }

    #[inline(never)]
    fn run_observed(&mut self, context: &mut Context, group: Group, end_of_turn: u64) -> Step {
        self.run_group::<true>(context, group, end_of_turn)?;
        huge::after_group(self, context);
        Ok(())
    }

    /// Runs a group until it ends, waits, or is no longer the one that should run.
    #[inline(always)]
    fn run_group<const OBSERVED: bool>(
        &mut self,
        context: &mut Context,
        mut group: Group,
        end_of_turn: u64,
    ) -> Step {
        let program = context.program;
        loop {
            if OBSERVED {
                huge::enter(self, context, &mut group)?;
            }
            let block = &program.blocks[group.block as usize];
            context.steps += block.ops.len() as u64 + 1;
            let primed = std::mem::replace(&mut self.primed[group.block as usize], self.launch)
                == self.launch;
            for op in &program.ops[block.ops.clone()] {
                if OBSERVED {
                    huge::run_op(self, context, op, &mut group.lanes)?;
                    continue;
                }
                if op.invariant && primed {
                    continue;
                }
                let lanes = context.guarded(self, op, group.lanes)?;
                if lanes != 0 {
                    op.handler.run(self, context, op, lanes)?;
                }
            }
            let last = &program.ops[block.last];
            if OBSERVED {
                huge::before_exit(self, context, last, &mut group.lanes)?;
            }
            let taken = Group {
                lanes: context.guarded(self, last, group.lanes)?,
                ..group
            };
            let passed = Group {
                lanes: group.lanes & !taken.lanes,
                ..group.next()
            };
            if passed.lanes != 0 {
                context.probe.edge(group.block, false);
            }
            group = passed;
            if taken.lanes != 0 {
                context.probe.edge(taken.block, true);
                if let Some(moved) = self.leave(context, &block.exit, last, taken, end_of_turn)? {
                    if passed.lanes != 0 {
                        self.schedule(passed);
                    }
                    group = moved;
                }
            }
            if group.lanes == 0 {
                return Ok(());
            }
            if self
                .ready
                .last()
                .is_some_and(|other| other.priority() >= group.priority())
            {
                self.schedule(group);
                return Ok(());
            }
        }
    }

    /// Takes a block's exit, and returns the group if it can go on as one.
    #[inline(always)]
    fn leave(
        &mut self,
        context: &mut Context,
        exit: &Exit,
        op: &Op,
        group: Group,
        end_of_turn: u64,
    ) -> Step<Option<Group>> {
        match exit {
            &Exit::Jump(block) => {
                let moved = Group { block, ..group };
                if block > group.block || !self.polled && context.steps < end_of_turn {
                    return Ok(Some(moved));
                }
                self.has_polled |= std::mem::take(&mut self.polled);
                self.gave_way.push(moved);
            }
            Exit::End => self.alive &= !group.lanes,
            Exit::Meet(_) => return self.meet(context, op, group),
            Exit::Barrier(_) => self.waiting.push(group),
            Exit::Table(_) | Exit::Call(_) | Exit::Return => {
                let mut destinations = Vec::new();
                for lane in lanes::each(group.lanes) {
                    let (block, depth) = self.destination(context, exit, op, group, lane)?;
                    destinations.push(Group {
                        block,
                        depth,
                        lanes: 1 << lane,
                    });
                }
                if context.steps < end_of_turn {
                    destinations
                        .into_iter()
                        .for_each(|moved| self.schedule(moved));
                } else {
                    self.gave_way.extend(destinations);
                }
            }
        }
        Ok(None)
    }
}
