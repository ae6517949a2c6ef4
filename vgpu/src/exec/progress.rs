//! Tells a launch that cannot end from one that is only long.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use super::block::{Outcome, ThreadBlock};
use super::context::{Context, Step, Stop};
use super::program::Op;
use super::warp::Warp;
use crate::lanes;
use crate::race::Record;
use crate::report::FaultKind;

/// Looks for a block's state to repeat, over rounds of turns that change no memory.
#[derive(Default)]
pub struct Stall {
    quiet_rounds: u64,
    polled: bool,
    remembered: u64,
}

impl Stall {
    /// Hashing a state is slow, so after each power of two of rounds only this many are hashed.
    const PERIOD: u64 = 8;
    /// A block that polls for this many rounds lets the others run even if its state moves on.
    const PATIENCE: u64 = 4096;

    pub fn after_round(
        &mut self,
        context: &Context,
        block: &ThreadBlock,
        changed: bool,
        polled: bool,
    ) -> Step<Option<Outcome>> {
        if changed {
            *self = Self::default();
            return Ok(None);
        }
        self.quiet_rounds += 1;
        self.polled |= polled;
        let since = self.quiet_rounds - (1 << self.quiet_rounds.ilog2());
        if self.quiet_rounds >= Self::PERIOD && since < Self::PERIOD {
            let state = fingerprint(block);
            if since == 0 {
                self.remembered = state;
            } else if state == self.remembered && self.polled {
                return Ok(Some(Outcome::Waits { repeats: true }));
            } else if state == self.remembered {
                return Err(hang(
                    context,
                    block,
                    "loops for ever: its state repeats".into(),
                ));
            }
        }
        Ok((self.polled && self.quiet_rounds >= Self::PATIENCE)
            .then_some(Outcome::Waits { repeats: false }))
    }
}

fn fingerprint(block: &ThreadBlock) -> u64 {
    let mut hasher = DefaultHasher::new();
    for warp in block.warps.iter().flatten() {
        (warp.index, &warp.ready, &warp.gave_way, &warp.waiting).hash(&mut hasher);
        (0..warp.registers.count()).for_each(|reg| warp.registers.all(reg).hash(&mut hasher));
        warp.stacks.iter().for_each(|stack| stack.hash(&mut hasher));
    }
    hasher.finish()
}

/// A hang, blamed on the end of the first block of a loop that some warp is in.
pub fn hang(context: &Context, block: &ThreadBlock, detail: String) -> Box<Stop> {
    let warps = || block.warps.iter().flatten();
    let looping = warps().find_map(|warp| Some((warp, warp.gave_way.first()?)));
    let anywhere =
        || warps().find_map(|warp| Some((warp, warp.ready.first().or(warp.waiting.first())?)));
    let (warp, group) = looping
        .or_else(anywhere)
        .expect("a live block has a live lane");
    context.fault(
        warp,
        group.last_op(context.program),
        lanes::first(group.lanes),
        FaultKind::Hang,
        detail,
    )
}

/// Follows the integer comparisons of a launch that has spent its budget, to see whether any
/// counter is closing in on its bound.
pub struct Watch {
    until: u64,
    /// By operation and thread.
    gaps: HashMap<(u32, usize), Gap>,
}

struct Gap {
    sides: [u64; 2],
    /// Whether it has narrowed every time; `None` until it has been seen twice.
    narrowing: Option<bool>,
}

impl Watch {
    /// Long enough for every warp of a block to have two turns.
    const STEPS: u64 = 1 << 20;

    #[inline(never)]
    pub fn compare(&mut self, warp: &Warp, op: &Op, lanes: u32, bytes: u8) {
        let lane = lanes::first(lanes);
        let spare = 64 - 8 * u32::from(bytes);
        let sides = [0, 1].map(|side| warp.registers.get(op.inputs[side], lane) << spare);
        let width = |[a, b]: [u64; 2]| (a.wrapping_sub(b) as i64).unsigned_abs();
        self.gaps
            .entry((op.index, warp.index * lanes::WARP + lane))
            .and_modify(|gap| {
                // Two unsigned numbers can be further apart than the signed difference can say.
                let narrows = width(sides) < width(gap.sides)
                    || sides[0].abs_diff(sides[1]) < gap.sides[0].abs_diff(gap.sides[1]);
                *gap = Gap {
                    sides,
                    narrowing: Some(narrows && gap.narrowing != Some(false)),
                };
            })
            .or_insert(Gap {
                sides,
                narrowing: None,
            });
    }

    fn sees_progress(&self) -> bool {
        self.gaps.values().any(|gap| gap.narrowing != Some(false))
    }
}

/// Stops a launch whose budget is spent. `block` is the one that is running, if any.
#[inline(always)]
pub fn check_budget(context: &mut Context, block: Option<&ThreadBlock>) -> Step {
    // One round of turns cannot use up the other half of the clock.
    if context.steps <= context.launch.budget && context.order.now < Record::MAX_CLOCK / 2 {
        return Ok(());
    }
    judge(context, block)
}

#[cold]
fn judge(context: &mut Context, block: Option<&ThreadBlock>) -> Step {
    let budget = context.launch.budget.min(context.steps);
    let (threads, bytes) = (
        context.launch.threads(),
        context.launch.reachable_bytes(context.memory),
    );
    // More than a pass over the data for every byte and thread, at a thousand steps a time.
    let size = threads.saturating_add(bytes);
    let absurd = budget / size > size.max(1024);
    if let Some(block) = block.filter(|_| absurd) {
        let watch = context.watch.get_or_insert_with(|| Watch {
            until: context.steps + Watch::STEPS,
            gaps: HashMap::new(),
        });
        if context.steps < watch.until {
            return Ok(());
        }
        if !watch.sees_progress() {
            let detail = format!(
                "is still looping after {budget} steps over {}, and no counter is nearing its bound",
                crate::memory::amount(bytes)
            );
            return Err(hang(context, block, detail));
        }
    }
    Err(Box::new(Stop::Inconclusive(format!(
        "{} did not finish within {budget} steps",
        context.program.name
    ))))
}
