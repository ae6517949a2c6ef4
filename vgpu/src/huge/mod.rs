//! Launches that are too large to run whole, and the slow mode that follows wrapped integers.
//!
//! Both watch every operation through an [`Observer`]. A launch without one pays nothing.

mod access;
mod blame;
mod blocks;
mod flow;
mod forecast;
mod interval;
mod ledger;
mod loops;
mod observer;
mod reach;
mod skip;
mod term;

pub use blame::Record;
pub use flow::Flow;
pub use observer::{Observer, after_group, before_exit, enter, run_op};

use crate::exec::context::{Context, Step};

/// What the harness has asked for, and what came of it since the last report.
#[derive(Default)]
pub struct Huge {
    pub sampling: Option<u64>,
    pub blame: bool,
    pub record: Record,
    pub tally: Tally,
}

#[derive(Default)]
pub struct Tally {
    pub blocks: u64,
    pub blocks_run: u64,
    pub skipped_loops: bool,
}

impl Huge {
    /// Takes a launch that has ended, and gives its outcome.
    #[inline(always)]
    pub fn finish(&mut self, context: &mut Context, outcome: Step) -> Step {
        let blocks = context.launch.blocks();
        self.tally.blocks = self.tally.blocks.saturating_add(blocks);
        match context.observer.take() {
            Some(observer) => observer.finish(context, self, outcome),
            None => {
                self.tally.blocks_run = self.tally.blocks_run.saturating_add(blocks);
                outcome
            }
        }
    }
}
