//! Calls that are too large to hold: buffers are formulas, and answers are for chosen numbers.
//!
//! Elements are dense. A position counts numbers from the start of a buffer, its margin included.

use std::ops::Range;

use super::{Block, Collective, MARGIN, Side};
use crate::array::{Data, Fill};

/// What a number must be after the call.
#[doc(hidden)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Answer {
    Result(u64),
    /// It is part of no result, and keeps these bits.
    Kept(u64),
    /// It is in [`Collective::scratch`].
    Open,
}

impl Collective {
    /// The bytes to allocate, with a [`MARGIN`] at each end.
    ///
    /// ```
    /// # use stridefuzz_oracles::{Case, collective::*};
    /// let text = "stridefuzz 1 collective\nranks(2)\nelement(u8)\ngather(counts=3, root=0)";
    /// let Ok(Case::Collective(call)) = text.parse() else { panic!() };
    /// assert_eq!(call.buffer_len(0, Side::Receive), 2 * 3 + 2 * MARGIN);
    /// ```
    pub fn buffer_len(&self, rank: usize, side: Side) -> usize {
        let role = self.role(rank);
        let used = role.blocks(side).filter(|block| block.count > 0);
        used.map(Block::end).max().unwrap_or(0) * self.element.extent + 2 * MARGIN
    }

    /// The positions of a block's numbers. An empty block may lie anywhere, so it is given the first.
    #[doc(hidden)]
    pub fn positions(&self, block: Block) -> Range<u64> {
        let margin = MARGIN / self.element.dtype.size();
        let start = if block.count > 0 { block.start } else { 0 };
        let position = |element| (margin + element * self.element.lanes) as u64;
        position(start)..position(start + block.count)
    }

    /// The number at each position of a buffer before the call.
    #[doc(hidden)]
    pub fn formula(&self, rank: usize, side: Side) -> Fill {
        let seed = 2 * rank as u64 + side as u64;
        match self.operands() {
            Some(Range {
                start: low,
                end: high,
            }) => Fill::Range { low, high, seed },
            None => Fill::Formula {
                data: Data::Real,
                seed,
            },
        }
    }

    /// What must be at each position of a buffer after the call, if all began as their formulas.
    #[doc(hidden)]
    pub fn answers(&self, rank: usize, side: Side) -> impl Fn(u64) -> Answer {
        let dtype = self.element.dtype;
        let roles: Vec<_> = self.ranks().map(|rank| self.role(rank)).collect();
        let is_written = side == Side::Receive;
        let scratch = self
            .scratch(rank)
            .filter(|_| is_written)
            .map(|block| self.positions(block));
        let own = self.formula(rank, side);
        move |position| {
            let outputs = roles[rank].outputs.iter().filter(|_| is_written);
            let mut outputs = outputs.map(|&block| self.positions(block)).enumerate();
            match outputs.find(|(_, output)| output.contains(&position)) {
                Some((index, output)) => {
                    let origin = self.origin(rank, index);
                    let within =
                        (origin.skipped * self.element.lanes) as u64 + position - output.start;
                    let operands = origin.ranks.map(|from| {
                        let first = self.positions(roles[from].inputs[origin.input]).start;
                        self.formula(from, roles[from].source)
                            .element(dtype, first + within)
                    });
                    let result =
                        operands.reduce(|left, right| self.reduction.apply(dtype, left, right));
                    Answer::Result(result.expect("a result comes from some rank"))
                }
                None if scratch
                    .as_ref()
                    .is_some_and(|open| open.contains(&position)) =>
                {
                    Answer::Open
                }
                None => Answer::Kept(own.element(dtype, position)),
            }
        }
    }
}
