//! A warp and the loop that runs it.
//!
//! Lanes that part ways become separate groups. The group that is earliest in the program runs
//! first, so groups meet again where their paths do. A group that may be waiting for another
//! thread gives way at the end of its loop, so lanes can wait on each other.

use super::calls::Stack;
use super::context::{Context, Step, coordinates};
use super::program::{Block, EXCHANGE, Exit, Op, Program, Reg, Seed, ZERO};
use super::prologue;
use super::registers::Registers;
use crate::huge;
use crate::lanes::{self, WARP};
use crate::memory::address;
use crate::report::FaultKind;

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

    /// Puts the running block's `index`th warp at the start of the kernel.
    pub fn start(&mut self, context: &mut Context, index: usize) -> Step {
        let program = context.program;
        self.index = index;
        self.alive =
            u32::MAX >> ((index + 1) * WARP).saturating_sub(context.launch.threads_per_block());
        self.polled = false;
        self.copies.clear();

        let reused =
            std::mem::replace(&mut self.launch, context.order.launch) == context.order.launch;
        if !reused {
            program
                .launch_seeds
                .iter()
                .for_each(|&(reg, seed)| self.sow(context, reg, seed));
        }
        program
            .warp_seeds
            .iter()
            .for_each(|&(reg, seed)| self.sow(context, reg, seed));
        if program.uses_stack {
            let frame_bytes = program.functions[0].frame_bytes;
            self.stacks
                .iter_mut()
                .for_each(|stack| stack.reset(frame_bytes));
        }
        let block = if context.prologue.is_wanted() {
            self.run_prologue(context)?
        } else {
            prologue::skip(context, &mut self.registers, reused)
        };
        self.ready.push(Group {
            block,
            depth: 0,
            lanes: self.alive,
        });
        Ok(())
    }

    /// Runs the prologue for all warps, and returns the block that follows it.
    #[inline(never)]
    fn run_prologue(&mut self, context: &mut Context) -> Step<u32> {
        let (program, start) = (context.program, context.steps);
        let mut at = 0;
        while let block @ &Block {
            in_prologue: true,
            exit: Exit::Jump(target),
            ..
        } = &program.blocks[at as usize]
            && context.steps - start < TURN
        {
            context.steps += block.ops.len() as u64 + 1;
            for op in &program.ops[block.ops.clone()] {
                if context.guarded(self, op, self.alive)? != 0 {
                    context.prologue.note(op, &self.registers);
                    op.handler.run(self, context, op, self.alive)?;
                }
            }
            let taken = context.guarded(self, &program.ops[block.last], self.alive)? != 0;
            context.probe.edge(at, taken);
            at = if taken { target } else { at + 1 };
        }
        context
            .prologue
            .finish(&self.registers, self.alive, at, context.steps - start);
        Ok(at)
    }

    #[inline(always)]
    fn sow(&mut self, context: &Context, reg: Reg, seed: Seed) {
        let launch = context.launch;
        let first = self.index * WARP;
        let value = match seed {
            Seed::Constant(value) => value,
            Seed::Param { offset, bytes } => {
                let bytes = &launch.params[offset as usize..][..bytes as usize];
                bytes
                    .iter()
                    .rev()
                    .fold(0, |value, &byte| value << 8 | u64::from(byte))
            }
            Seed::GridSize(axis) => launch.grid[axis].into(),
            Seed::BlockSize(axis) => launch.block[axis].into(),
            Seed::DynamicSharedBytes => launch.shared_bytes.into(),
            Seed::BlockIndex(axis) => context.block[axis].into(),
            Seed::GridWorkspace => context.grid_workspace,
            Seed::Warp => self.index as u64,
            Seed::Frame => address::LOCAL,
            Seed::Unwritten => return self.registers.forget(reg),
            Seed::Lane => {
                return self
                    .registers
                    .set_words(reg, &lanes::map(|lane| lane as u32), 0);
            }
            Seed::ThreadIndex(axis) => {
                let mut at = coordinates(first as u64, launch.block);
                if at[0] + self.alive.count_ones() > launch.block[0] {
                    let mut indices = [0; WARP];
                    for index in &mut indices {
                        *index = at[axis];
                        at = match at {
                            [x, y, z] if x + 1 < launch.block[0] => [x + 1, y, z],
                            [_, y, z] if y + 1 < launch.block[1] => [0, y + 1, z],
                            [_, _, z] => [0, 0, z + 1],
                        };
                    }
                    return self.registers.set_words(reg, &indices, 0);
                } else if axis == 0 {
                    return self.registers.set_words(
                        reg,
                        &lanes::map(|lane| at[0] + lane as u32),
                        0,
                    );
                }
                at[axis].into()
            }
        };
        self.registers.set_same(reg, value, 0);
    }

    /// The lanes whose old values an operation that runs for `lanes` must leave alone.
    #[inline(always)]
    pub fn keep(&self, op: &Op, lanes: u32) -> u32 {
        self.alive & !lanes & op.preserve
    }

    pub fn schedule(&mut self, group: Group) {
        if group.lanes != 0 {
            match self
                .ready
                .binary_search_by_key(&group.priority(), Group::priority)
            {
                Ok(at) => self.ready[at].lanes |= group.lanes,
                Err(at) => self.ready.insert(at, group),
            }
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
            if !self.release_meetings(context)? {
                break;
            }
        }
        if !self.gave_way.is_empty() {
            return Ok(Pause::GaveWay);
        }
        let program = context.program;
        let Some(stuck) = self
            .waiting
            .iter()
            .find(|group| meeting_tag(program, group).is_some())
        else {
            return Ok(Pause::AtBarrier);
        };
        let op = stuck.last_op(program);
        let absent =
            self.members(op, stuck.lanes) & !self.waiting_for(program, meeting_tag(program, stuck));
        let elsewhere = self
            .waiting
            .iter()
            .find(|group| group.lanes & absent != 0)
            .unwrap_or(stuck);
        let detail = format!(
            "waits for {} of its warp, which waits at {}",
            context.thread_name(self.index * WARP + lanes::first(elsewhere.lanes & absent)),
            program.place(elsewhere.last_op(program).index),
        );
        Err(context.fault(
            self,
            op,
            lanes::first(stuck.lanes),
            FaultKind::BarrierDivergence,
            detail,
        ))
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
            Exit::Meet(_) => {
                context.require_defined(self, op, group.lanes, op.inputs[0], "picks lanes by")?;
                if self.members(op, group.lanes) & !group.lanes == 0 {
                    self.meeting = (group.lanes, op.inputs[1]);
                    if group.lanes == self.alive {
                        context.order.meet(self.index);
                    }
                    op.handler.run(self, context, op, group.lanes)?;
                    return Ok(Some(group.next()));
                }
                for lane in lanes::each(group.lanes) {
                    let offer = op.inputs[1];
                    let (value, undefined) = (
                        self.registers.get(offer, lane),
                        self.registers.undefined(offer, lane),
                    );
                    self.registers.set(EXCHANGE, lane, value, undefined);
                }
                self.waiting.push(group);
            }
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

    /// The live lanes that `lanes` name in the member mask of `op`.
    #[inline(always)]
    fn members(&self, op: &Op, lanes: u32) -> u32 {
        let mask = op.inputs[0];
        let named = self.registers.tag(mask).uniform();
        let named = named.unwrap_or_else(|| {
            lanes::each(lanes).fold(0, |all, lane| all | self.registers.get(mask, lane))
        });
        named as u32 & self.alive
    }

    fn waiting_for(&self, program: &Program, tag: Option<&str>) -> u32 {
        self.waiting
            .iter()
            .filter(|group| meeting_tag(program, group) == tag)
            .fold(0, |all, group| all | group.lanes)
    }

    /// Lets the lanes go on whose members have all arrived, and says whether there were any.
    fn release_meetings(&mut self, context: &mut Context) -> Step<bool> {
        let program = context.program;
        let mut released = Vec::new();
        for group in &self.waiting {
            if let tag @ Some(_) = meeting_tag(program, group) {
                let (present, op) = (self.waiting_for(program, tag), group.last_op(program));
                let complete = lanes::such_that(|lane| self.members(op, 1 << lane) & !present == 0);
                released.extend((group.lanes & complete != 0).then_some(Group {
                    lanes: group.lanes & complete,
                    ..*group
                }));
            }
        }
        let met = released.iter().fold(0, |all, group| all | group.lanes);
        self.waiting.retain_mut(|group| {
            group.lanes &= !met;
            group.lanes != 0
        });
        self.meeting = (met, EXCHANGE);
        for group in released {
            let op = group.last_op(program);
            op.handler.run(self, context, op, group.lanes)?;
            self.schedule(group.next());
        }
        Ok(met != 0)
    }
}

fn meeting_tag(program: &Program, group: &Group) -> Option<&'static str> {
    match program.blocks[group.block as usize].exit {
        Exit::Meet(tag) => Some(tag),
        _ => None,
    }
}
