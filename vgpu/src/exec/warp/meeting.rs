//! Lanes that wait for others of their warp, as at a shuffle or a `__syncwarp`.

use super::{Group, Warp};
use crate::exec::context::{Context, Step, Stop};
use crate::exec::program::{EXCHANGE, Exit, Op, Program};
use crate::lanes::{self, WARP};
use crate::report::FaultKind;

impl Warp {
    /// Returns the group if all its members are in it; else it waits.
    #[inline(always)]
    pub(super) fn meet(
        &mut self,
        context: &mut Context,
        op: &Op,
        group: Group,
    ) -> Step<Option<Group>> {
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
        Ok(None)
    }

    #[inline(always)]
    pub(super) fn first_at_a_meeting(&self, program: &Program) -> Option<Group> {
        let mut waiting = self.waiting.iter().copied();
        waiting.find(|group| meeting_tag(program, group).is_some())
    }

    /// With no lane left to run, one that still waits for its members never meets them.
    #[cold]
    pub(super) fn never_meets(&self, context: &Context, stuck: &Group) -> Box<Stop> {
        let program = context.program;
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
        context.fault(
            self,
            op,
            lanes::first(stuck.lanes),
            FaultKind::BarrierDivergence,
            detail,
        )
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
    #[inline(never)]
    pub(super) fn release_meetings(&mut self, context: &mut Context) -> Step<bool> {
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

#[inline(always)]
fn meeting_tag(program: &Program, group: &Group) -> Option<&'static str> {
    match program.blocks[group.block as usize].exit {
        Exit::Meet(tag) => Some(tag),
        _ => None,
    }
}
