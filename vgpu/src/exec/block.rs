//! One block of threads: its warps take turns, in order, until all have ended.

use super::barrier::Barriers;
use super::context::{Context, Step, coordinates};
use super::progress::{self, Stall};
use super::warp::{Pause, Warp};
use crate::lanes::{self, WARP};
use crate::memory::{Allocation, Background, address};
use crate::race::BlockOrder;

/// Warps that are not in use. A warp that ends before the next one starts lends it its
/// registers, which are then in the cache.
#[expect(clippy::vec_box, reason = "warps move in and out without being copied")]
#[derive(Default)]
pub struct Spares(Vec<Box<Warp>>);

impl Spares {
    /// Between launches. A subject has hundreds of kernels, and a warp takes up to a megabyte.
    pub fn trim(&mut self) {
        self.0.truncate(8);
    }
}

#[derive(Default)]
pub struct ThreadBlock {
    pub warps: [Option<Box<Warp>>; WARP],
    alive: u32,
    runnable: u32,
    barriers: Barriers,
}

/// A block that waits for another block, set aside so that the other can run.
pub struct Parked {
    pub block: ThreadBlock,
    /// The count of changes at which its state was seen to repeat, if it was.
    pub stuck_at: Option<u64>,
    index: [u32; 3],
    shared: Vec<Allocation>,
    order: BlockOrder,
}

pub enum Outcome {
    Ended,
    /// It polls and changes nothing. `repeats` says that it will do so until memory changes.
    Waits {
        repeats: bool,
    },
}

impl ThreadBlock {
    pub fn start(&mut self, context: &mut Context, index: u64) {
        context.block = coordinates(index, context.launch.grid);
        context.order.start_block(index);
        if context.shared.is_empty() {
            context
                .shared
                .extend(
                    context
                        .program
                        .shared
                        .iter()
                        .enumerate()
                        .map(|(index, array)| {
                            let bytes = array.bytes.unwrap_or(context.launch.shared_bytes.into());
                            let mut allocation =
                                Allocation::new(address::SHARED + address::shared(index), bytes);
                            allocation.label = Some(array.label.clone());
                            allocation
                        }),
                );
        }
        for (allocation, array) in context.shared.iter_mut().zip(&context.program.shared) {
            if array.reserved {
                allocation.reset(Background::Pattern([0; 4]), &mut context.memory.pool);
            }
        }
        self.alive = u32::MAX >> (WARP - context.launch.threads_per_block().div_ceil(WARP));
        self.runnable = self.alive;
        self.barriers.clear();
    }

    pub fn run(&mut self, context: &mut Context, spares: &mut Spares) -> Step<Outcome> {
        let mut stall = Stall::default();
        loop {
            let changes = context.changes;
            let mut polled = false;
            for index in lanes::each(self.runnable) {
                let warp = match &mut self.warps[index] {
                    Some(warp) => warp,
                    unstarted => {
                        let warp = unstarted.insert(
                            spares
                                .0
                                .pop()
                                .unwrap_or_else(|| Box::new(Warp::new(context.program))),
                        );
                        warp.start(context, index)?;
                        warp
                    }
                };
                let pause = warp.run(context)?;
                polled |= std::mem::take(&mut warp.has_polled);
                match pause {
                    Pause::GaveWay => continue,
                    Pause::AtBarrier if !self.barriers.arrive(context, warp)? => {}
                    Pause::AtBarrier => self.runnable &= !(1 << index),
                    Pause::Ended => {
                        spares.0.extend(self.warps[index].take());
                        self.alive &= !(1 << index);
                        self.runnable &= !(1 << index);
                    }
                }
                self.runnable |= self.barriers.open(context, &mut self.warps, self.alive);
            }
            if self.alive == 0 {
                for array in &mut context.shared {
                    array.reset(Background::Unwritten, &mut context.memory.pool);
                }
                return Ok(Outcome::Ended);
            }
            if self.runnable == 0 {
                return Err(self.barriers.deadlock(context, &self.warps));
            }
            if let Some(outcome) =
                stall.after_round(context, self, context.changes != changes, polled)?
            {
                return Ok(outcome);
            }
            progress::check_budget(context, Some(self))?;
        }
    }

    pub fn park(&mut self, context: &mut Context, repeats: bool) -> Parked {
        Parked {
            block: std::mem::take(self),
            stuck_at: repeats.then_some(context.changes),
            index: context.block,
            shared: std::mem::take(&mut context.shared),
            order: std::mem::take(&mut context.order.block),
        }
    }

    pub fn resume(&mut self, context: &mut Context, parked: Parked) {
        (*self, context.block, context.shared) = (parked.block, parked.index, parked.shared);
        context.order.resume_block(parked.order);
    }
}
