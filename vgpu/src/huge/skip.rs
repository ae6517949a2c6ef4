//! Skips a long loop ahead, to just before it ends or an index wraps.

use std::collections::HashMap;
use std::ops::Range;

use super::forecast::{Forecast, Forecaster};
use super::loops::Loop;
use super::observer::Observer;
use super::term::ALWAYS;
use crate::exec::context::{Context, Step};
use crate::exec::program::Op;
use crate::exec::undefined::Undefined;
use crate::exec::warp::{Group, Warp};
use crate::lanes::{self, WARP};
use crate::memory::address::{self, Window};
use crate::memory::{Memory, State};
use crate::ptx::Space;
use crate::report::FaultKind;

/// How many iterations run before a skip is considered, and between two skips.
const PAUSE: u64 = 4;
/// A skip loses values, so a block runs a loop whole unless that takes more steps than this.
const WORTHWHILE: u64 = 1 << 17;
/// How often a warp stops in a loop to see an index wrap, besides where the loop may end.
const STOPS: u32 = 4;
/// For how many rounds a warp waits for the others to skip with it.
const PATIENCE: u32 = 4;

/// One warp's dealings with one loop.
#[derive(Default)]
struct Visits {
    count: u64,
    /// The count at which to look again.
    due: u64,
    stops: u32,
    /// The count by which a counter that cannot reach its bound has been seen to wrap.
    endless_at: Option<u64>,
    waited: u32,
    plan: Option<Plan>,
}

struct Plan {
    forecast: Option<Forecast>,
    lanes: u32,
    /// How many iterations to skip, and how many to run before looking again.
    distance: u64,
    pause: u64,
    /// Whether every warp that must skip with this one has agreed to it.
    is_settled: bool,
}

/// The running block's loops, by warp and head.
#[derive(Default)]
pub struct Skips {
    visits: HashMap<(usize, u32), Visits>,
    pub ended_warps: u32,
}

impl Observer {
    /// Comes each time that a group is at the head of `looped`. Warps that share a barrier in it
    /// must stay in step, so they wait here for each other and skip equally far.
    pub(super) fn at_head(
        &mut self,
        warp: &mut Warp,
        context: &mut Context,
        group: &mut Group,
        looped: &Loop,
    ) -> Step {
        let key = (warp.index, group.block);
        let visits = self.skips.visits.entry(key).or_insert_with(|| Visits {
            due: PAUSE,
            ..Visits::default()
        });
        if visits.count < visits.due {
            visits.count += 1;
            return Ok(());
        }
        let mut visits = std::mem::take(visits);
        if visits.plan.is_none() {
            visits.plan = Some(self.propose(warp, context, *group, looped, &mut visits)?);
        }
        visits.waited += 1;
        let is_late = visits.waited > PATIENCE;
        self.skips.visits.insert(key, visits);

        let warps = context.launch.threads_per_block().div_ceil(WARP);
        let (party, needed) = match looped.has_barrier {
            true => (
                0..warps,
                warps - self.skips.ended_warps.count_ones() as usize,
            ),
            false => (warp.index..warp.index + 1, 1),
        };
        let plan = |index: usize| self.skips.visits.get(&(index, group.block))?.plan.as_ref();
        if !plan(warp.index).is_some_and(|plan| plan.is_settled) {
            let present: Vec<_> = party
                .filter(|&index| plan(index).is_some_and(|plan| !plan.is_settled))
                .collect();
            if present.len() < needed && !is_late {
                warp.gave_way.push(*group);
                (group.lanes, context.changes) = (0, context.changes + 1);
                return Ok(());
            }
            let least = |of: fn(&Plan) -> u64| {
                present
                    .iter()
                    .filter_map(|&index| plan(index))
                    .map(of)
                    .min()
                    .unwrap_or(0)
            };
            let (distance, pause) = match present.len() == needed && self.block == context.block {
                true => (least(|plan| plan.distance), least(|plan| plan.pause)),
                false => (0, ALWAYS),
            };
            for index in present {
                let visits = self
                    .skips
                    .visits
                    .get_mut(&(index, group.block))
                    .expect("it is present");
                let plan = Plan {
                    distance,
                    pause,
                    is_settled: true,
                    ..visits.plan.take().expect("it is present")
                };
                if let Some(forecast) = plan.forecast.as_ref().filter(|_| distance > 0) {
                    self.forget_stores(context, index, looped, forecast, distance);
                }
                self.skips
                    .visits
                    .entry((index, group.block))
                    .or_default()
                    .plan = Some(plan);
            }
            if looped.has_barrier && distance > 0 {
                context.order.block_barrier();
            }
        }
        let visits = self.skips.visits.entry(key).or_default();
        let plan = visits.plan.take().expect("it is settled");
        visits.count = visits.count.saturating_add(plan.distance + 1);
        (visits.due, visits.waited) = (visits.count.saturating_add(plan.pause), 0);
        if let Some(forecast) = plan.forecast.filter(|_| plan.distance > 0) {
            self.skipped_loops = true;
            self.advance(warp, context, looped, &forecast, plan.lanes, plan.distance);
        }
        Ok(())
    }

    fn propose(
        &self,
        warp: &mut Warp,
        context: &mut Context,
        group: Group,
        looped: &Loop,
        visits: &mut Visits,
    ) -> Step<Plan> {
        let mut others = warp.ready.iter().chain(&warp.gave_way).chain(&warp.waiting);
        let is_together = match looped.has_barrier {
            true => group.lanes == warp.alive,
            false => {
                !looped.has_meeting || !others.any(|other| looped.inside[other.block as usize])
            }
        };
        let reach = self.reach.as_ref().expect("a warp has started");
        let forecaster = Forecaster {
            flow: &self.flow,
            reach,
            looped,
            lanes: group.lanes,
        };
        let forecast = is_together
            .then(|| forecaster.forecast(warp, context))
            .flatten();
        let mut plan = Plan {
            forecast: None,
            lanes: group.lanes,
            distance: 0,
            pause: visits.count.min(1 << 12),
            is_settled: false,
        };
        let Some(forecast) = forecast else {
            return Ok(plan);
        };

        let mut reach = forecast.safe;
        if forecast.unwrapped < reach && visits.stops < STOPS {
            (reach, visits.stops) = (forecast.unwrapped, visits.stops + 1);
        }
        // A wrap may do other harm first, which is then the better finding.
        visits.endless_at = forecast.endless.then(|| {
            visits
                .endless_at
                .unwrap_or(visits.count.saturating_add(forecast.safe))
        });
        if visits
            .endless_at
            .is_some_and(|count| count < visits.count || reach == ALWAYS)
        {
            let detail = "loops for ever: its counter can never reach its bound".into();
            let op = &context.program.ops[looped.test.unwrap_or(looped.ops[0]) as usize];
            return Err(context.fault(
                warp,
                op,
                lanes::first(group.lanes),
                FaultKind::Hang,
                detail,
            ));
        }
        let work = (looped.ops.len() * context.launch.threads_per_block().div_ceil(WARP)) as u64;
        let is_slow = self.block_work(context) > 2 * WORTHWHILE;
        if reach != ALWAYS
            && reach > 2 * PAUSE
            && (is_slow || forecast.safe.saturating_mul(work) > WORTHWHILE)
        {
            (plan.distance, plan.pause) = (reach - 1, PAUSE);
        } else {
            plan.pause = reach.clamp(PAUSE, 1 << 12);
        }
        Ok(Plan {
            forecast: Some(forecast),
            ..plan
        })
    }

    /// Makes unknown what the iterations that a warp skips may store in global and shared memory.
    fn forget_stores(
        &mut self,
        context: &mut Context,
        warp: usize,
        looped: &Loop,
        forecast: &Forecast,
        distance: u64,
    ) {
        for op in looped
            .writes
            .iter()
            .map(|&op| &context.program.ops[op as usize])
        {
            let span = swept(forecast, op, distance);
            let window = span.as_ref().map(|span| Window::of(span.start));
            if let (Some(span), Some(Window::Global(_) | Window::Host)) = (&span, window) {
                self.ledger.skip(warp, span.clone());
                continue;
            }
            if span.is_none() {
                let reach = self.reach.as_ref().expect("a warp has started");
                reach
                    .addresses(context, &self.flow, op)
                    .into_iter()
                    .for_each(|span| self.ledger.skip(warp, span));
            }
            let Memory { pool, .. } = context.memory;
            for array in context
                .shared
                .iter_mut()
                .filter(|_| matches!(op.access.space, Space::Shared | Space::Generic))
            {
                array.veil(span.as_ref().unwrap_or(&(0..u64::MAX)), pool);
            }
        }
    }

    /// Puts a warp's lanes at the head of a later iteration.
    fn advance(
        &mut self,
        warp: &mut Warp,
        context: &Context,
        looped: &Loop,
        forecast: &Forecast,
        lanes: u32,
        distance: u64,
    ) {
        let unknown = Undefined::new(State::Unknown, looped.ops[0]);
        let mut known = forecast
            .registers
            .iter()
            .filter(|(_, term, _)| term.lasts >= distance)
            .peekable();
        for &(reg, writer) in &looped.written {
            let Some((_, term, next)) = known.next_if(|known| known.0 == reg) else {
                lanes::each(lanes)
                    .for_each(|lane| warp.registers.set_undefined(reg, lane, unknown));
                continue;
            };
            let ahead = (term.slope as u64).wrapping_mul(distance - 1);
            warp.registers.set_all(
                reg,
                &next.map(|value| value.wrapping_add(ahead)),
                warp.alive & !lanes,
            );
            if let (Some(blame), Some(writer)) = (&mut self.blame, writer) {
                blame.advance(
                    warp,
                    &context.program.ops[writer as usize],
                    lanes,
                    term.slope,
                    distance,
                );
            }
        }
        let stores = looped
            .writes
            .iter()
            .map(|&op| &context.program.ops[op as usize]);
        for op in stores.filter(|op| matches!(op.access.space, Space::Local | Space::Generic)) {
            let span = swept(forecast, op, distance).unwrap_or(0..u64::MAX);
            for lane in lanes::each(lanes) {
                let states = &mut warp.stacks[lane].states;
                let [start, end] = [span.start, span.end]
                    .map(|at| (at.saturating_sub(address::LOCAL) as usize).min(states.len()));
                states[start..end].fill(State::Unknown);
            }
        }
    }
}

/// The addresses that `op` accesses in the next `distance` iterations, if they are predictable.
fn swept(forecast: &Forecast, op: &Op, distance: u64) -> Option<Range<u64>> {
    let (_, term, first) = forecast
        .accesses
        .iter()
        .find(|access| access.0 == op.index)?;
    let moved = term
        .slope
        .checked_mul((distance - 1).try_into().ok()?)
        .filter(|_| term.lasts >= distance)?;
    let span = first.start.checked_add_signed(moved.min(0))?
        ..first.end.checked_add_signed(moved.max(0))?;
    (Window::of(span.start) == Window::of(span.end)).then_some(span)
}
