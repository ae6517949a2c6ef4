//! What the coming iterations of a loop will do, for lanes that are at its head.

use std::ops::Range;

use super::access::{addresses, hull};
use super::flow::{Flow, may_be_global, outputs};
use super::loops::Loop;
use super::reach::Reach;
use super::term::{ALWAYS, Operands, Term, signed, uniform};
use crate::exec::context::Context;
use crate::exec::meaning::Kind;
use crate::exec::program::{Op, Reg};
use crate::exec::warp::Warp;
use crate::lanes::{self, WARP};
use crate::ptx::Space;
use crate::race::Strength;

pub struct Forecast {
    /// How many iterations are certain not to end the loop.
    pub safe: u64,
    /// How many come before an index in some address wraps.
    pub unwrapped: u64,
    /// Whether none will ever end it.
    pub endless: bool,
    /// The registers that every iteration sets predictably, with what the next one sets them to.
    pub registers: Vec<(Reg, Term, [u64; WARP])>,
    /// The operations with predictable addresses, with what they access in the next iteration.
    pub accesses: Vec<(u32, Term, Range<u64>)>,
}

pub struct Forecaster<'a> {
    pub flow: &'a Flow,
    pub reach: &'a Reach,
    pub looped: &'a Loop,
    pub lanes: u32,
}

impl Forecaster<'_> {
    /// `None` unless all that can end the loop is predictable. The warp is left as it was.
    ///
    /// Each pass runs the predictable part of one iteration, and so finds more registers whose
    /// values at the head are predictable: first counters, then copies of their last values.
    pub fn forecast(&self, warp: &mut Warp, context: &mut Context) -> Option<Forecast> {
        let original = warp.registers.clone();
        let mut at_head: Vec<_> = vec![Some(Term::INVARIANT); original.count() as usize];
        self.looped
            .written
            .iter()
            .for_each(|&(reg, _)| at_head[reg as usize] = None);
        loop {
            let (terms, accesses) = self.pass(warp, context, &at_head);
            let mut registers = Vec::new();
            let mut has_grown = false;
            for &(reg, _) in &self.looped.written {
                let Some(writer) = self.steady_writer(context, reg) else {
                    continue;
                };
                let term = terms[reg as usize];
                registers.extend(term.map(|term| (reg, term, warp.registers.all(reg))));
                if at_head[reg as usize].is_some()
                    || !self.looped.carried.contains(&reg)
                    || original.tag(reg).undefined & self.lanes != 0
                {
                    continue;
                }
                let follows = |term: &Term| {
                    lanes::each(self.lanes).all(|lane| {
                        let step = warp
                            .registers
                            .get(reg, lane)
                            .wrapping_sub(original.get(reg, lane));
                        (step ^ term.slope as u64) & writer.meaning.to.mask() == 0
                    })
                };
                let counts = || {
                    Some(Term::stepping(signed(
                        self.step(warp, context, &terms, reg, writer)?,
                        writer.meaning.to,
                    )))
                };
                at_head[reg as usize] = term.filter(follows).or_else(counts);
                has_grown |= at_head[reg as usize].is_some();
            }
            let next = &warp.registers;
            let exits: Option<Vec<_>> = (self.looped.exits.iter())
                .map(|&(reg, ends_at)| {
                    let stays = next.shared_value(reg, self.lanes) == Some((!ends_at).into());
                    terms[reg as usize].map(|term| {
                        if stays {
                            (term.lasts, term.fixed)
                        } else {
                            (0, false)
                        }
                    })
                })
                .collect();
            for &(reg, _) in &self.looped.written {
                warp.registers.restore(reg, &original);
            }
            if !has_grown {
                let exits = exits?;
                return Some(Forecast {
                    safe: exits.iter().map(|exit| exit.0).min().unwrap_or(ALWAYS),
                    unwrapped: accesses
                        .iter()
                        .map(|access| access.1.lasts)
                        .min()
                        .unwrap_or(ALWAYS),
                    endless: !self.looped.can_abort && exits.iter().all(|exit| exit.1),
                    registers,
                    accesses,
                });
            }
        }
    }

    fn steady_writer<'c>(&self, context: &Context<'c>, reg: Reg) -> Option<&'c Op> {
        let op = self.looped.writer(reg)?;
        self.looped.steady[self.flow.block_of[op as usize] as usize]
            .then(|| &context.program.ops[op as usize])
    }

    /// Runs the predictable operations of one iteration, and gives each register's term after it.
    #[expect(
        clippy::type_complexity,
        reason = "the second part is a field of `Forecast`"
    )]
    fn pass(
        &self,
        warp: &mut Warp,
        context: &mut Context,
        at_head: &[Option<Term>],
    ) -> (Vec<Option<Term>>, Vec<(u32, Term, Range<u64>)>) {
        let (mut terms, mut accesses) = (at_head.to_vec(), Vec::new());
        for op in self
            .looped
            .ops
            .iter()
            .map(|&op| &context.program.ops[op as usize])
        {
            let input = |at: usize| {
                let reg = op.inputs[at];
                let is_this_iterations = self
                    .looped
                    .writer(reg)
                    .is_some_and(|writer| self.flow.precedes(writer, op.index));
                let term = if is_this_iterations {
                    terms[reg as usize]
                } else {
                    at_head[reg as usize]
                };
                term.filter(|_| warp.registers.tag(reg).undefined & self.lanes == 0)
            };
            let result = if op.pure {
                let inputs = || Some([input(0)?, input(1)?, input(2)?, input(3)?]);
                inputs().and_then(|terms| {
                    Operands {
                        op,
                        terms,
                        registers: &warp.registers,
                        lanes: self.lanes,
                    }
                    .result()
                })
            } else if matches!(op.meaning.kind, Kind::Load | Kind::Store | Kind::Atomic)
                && let Some(address) = input(0)
            {
                accesses.push((
                    op.index,
                    address,
                    hull(&addresses(warp, op), self.lanes, op.access.size() as u64),
                ));
                (address.is_invariant() && self.reads_a_constant(op, context))
                    .then_some(Term::INVARIANT)
            } else {
                None
            };
            let is_sole = outputs(op).all(|reg| self.looped.writer(reg).is_some());
            let result =
                result.filter(|_| is_sole && op.handler.run(warp, context, op, self.lanes).is_ok());
            for reg in outputs(op) {
                terms[reg as usize] =
                    result.filter(|_| warp.registers.tag(reg).undefined & self.lanes == 0);
            }
        }
        (terms, accesses)
    }

    fn reads_a_constant(&self, op: &Op, context: &Context) -> bool {
        let space = op.access.space;
        op.meaning.kind == Kind::Load
            && op.access.strength == Strength::Plain
            && (space == Space::Const
                || space == Space::Param && context.program.functions.len() == 1
                || may_be_global(op) && self.reach.is_read_only(op) && self.reach.targets(op) != 0)
    }

    /// What `op` adds to the value that `counter` has at the head, if that is all that it does.
    fn step(
        &self,
        warp: &Warp,
        context: &Context,
        terms: &[Option<Term>],
        counter: Reg,
        op: &Op,
    ) -> Option<i64> {
        let (meaning, width) = (
            op.meaning,
            self.steady_writer(context, counter)?.meaning.to.bits(),
        );
        let constant = |at: usize| {
            let reg = op.inputs[at];
            let is_set = self
                .looped
                .writer(reg)
                .is_none_or(|writer| self.flow.precedes(writer, op.index));
            terms[reg as usize].filter(|term| is_set && term.is_invariant())?;
            Some(
                meaning
                    .from
                    .integer(uniform(&warp.registers, reg, self.lanes)?) as i64,
            )
        };
        let through = |at: usize| match op.inputs[at] {
            reg if reg == counter => Some(0),
            reg => {
                let writer = self
                    .steady_writer(context, reg)
                    .filter(|writer| self.flow.precedes(writer.index, op.index))?;
                self.step(warp, context, terms, counter, writer)
            }
        };
        match meaning.kind {
            _ if meaning.to.bits() < width => None,
            Kind::Mad => Some(
                constant(0)?
                    .wrapping_mul(constant(1)?)
                    .wrapping_add(through(2)?),
            ),
            _ if meaning.from.bits() < width => None,
            Kind::Resize => through(0),
            Kind::Add => match constant(1) {
                Some(step) => Some(step.wrapping_add(through(0)?)),
                None => Some(constant(0)?.wrapping_add(through(1)?)),
            },
            Kind::Sub => Some(constant(1)?.wrapping_neg().wrapping_add(through(0)?)),
            _ => None,
        }
    }
}
