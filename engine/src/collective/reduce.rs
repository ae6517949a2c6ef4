//! The reductions. A schedule leaves each rank with a share of the result in scratch memory, from
//! where it is delivered; so no input is overwritten before it has been read.

use std::ops::Range;

use super::{Collectives, Combine, Span, require_equal};
use crate::{Error, Result};

/// The elements of the result that one rank has worked out, and the whole vector that they are in.
type Share<'a> = (Range<usize>, Span<'a>);

impl Collectives {
    pub fn reduce(&self, op: Combine, inputs: &[Span], output: Span) -> Result<()> {
        self.reduce_scatter(op, inputs, &[output])
    }

    pub fn all_reduce(&self, op: Combine, inputs: &[Span], outputs: &[Span]) -> Result<()> {
        let (&first, others) = outputs.split_first().ok_or(Error::NoRanks)?;
        self.reduce(op, inputs, first)?;
        self.broadcast(first, others)
    }

    /// Reduces the inputs, and deals the result out to `outputs` in order.
    pub fn reduce_scatter(&self, op: Combine, inputs: &[Span], outputs: &[Span]) -> Result<()> {
        let count = self.require_operands(op, inputs)?;
        let dealt = outputs
            .iter()
            .fold(0usize, |sum, output| sum.saturating_add(output.count));
        require_equal("elements", count, dealt)?;
        let scratch = inputs
            .iter()
            .map(|_| self.scratch(count))
            .collect::<Result<Vec<_>>>()?;
        let work: Vec<_> = scratch
            .iter()
            .map(|buffer| self.packed(buffer, count))
            .collect();
        // A ring sends less where the ranks are no power of two, but it rotates their order.
        let shares = if op == Combine::Compose || inputs.len().is_power_of_two() {
            self.recursive_halving(op, inputs, &work)?
        } else {
            self.ring(op, inputs, &work)?
        };
        let mut start = 0;
        for output in outputs {
            let end = start + output.count;
            for (share, vector) in &shares {
                let (first, last) = (share.start.max(start), share.end.min(end));
                if first < last {
                    self.copy(
                        output.part(first - start..last - start),
                        vector.part(first..last),
                    )?;
                }
            }
            start = end;
        }
        Ok(())
    }

    /// Gives each rank the reduction of the inputs up to and including its own.
    pub fn scan(&self, op: Combine, inputs: &[Span], outputs: &[Span]) -> Result<()> {
        self.require_operands(op, inputs)?;
        require_equal("ranks", inputs.len(), outputs.len())?;
        self.copy(outputs[0], inputs[0])?;
        (1..inputs.len())
            .try_for_each(|rank| self.combine(op, outputs[rank], outputs[rank - 1], inputs[rank]))
    }

    /// The number of elements in each input.
    fn require_operands(&self, op: Combine, inputs: &[Span]) -> Result<usize> {
        if op == Combine::Compose {
            self.dtype.require_integer()?;
        }
        let count = inputs.first().ok_or(Error::NoRanks)?.count;
        inputs
            .iter()
            .try_for_each(|input| require_equal("elements", count, input.count))?;
        Ok(count)
    }

    /// Each share starts one rank past its owner, and gains a rank's input at every hop.
    fn ring<'a>(&self, op: Combine, inputs: &[Span], work: &[Span<'a>]) -> Result<Vec<Share<'a>>> {
        let (ranks, count) = (inputs.len(), inputs[0].count);
        let bound = |rank: usize| rank * (count / ranks) + rank.min(count % ranks);
        let share = |owner: usize| bound(owner)..bound(owner + 1);
        for hop in 1..ranks {
            let partial = if hop == 1 { inputs } else { work };
            for owner in 0..ranks.min(count) {
                let (from, to) = ((owner + hop) % ranks, (owner + hop + 1) % ranks);
                let [sum, left, right] =
                    [work[to], partial[from], inputs[to]].map(|span| span.part(share(owner)));
                self.combine(op, sum, left, right)?;
            }
        }
        Ok((0..ranks)
            .map(|owner| (share(owner), work[owner]))
            .collect())
    }

    /// Partners split what they hold, and each reduces one half. Their distance doubles, so a rank
    /// always holds the reduction of consecutive ranks, in order.
    fn recursive_halving<'a>(
        &self,
        op: Combine,
        inputs: &[Span],
        work: &[Span<'a>],
    ) -> Result<Vec<Share<'a>>> {
        // The first few ranks pair up, to leave a power of two.
        let ranks = 1 << inputs.len().ilog2();
        let pairs = inputs.len() - ranks;
        for (rank, &vector) in work[..ranks].iter().enumerate() {
            if rank < pairs {
                self.combine(op, vector, inputs[2 * rank], inputs[2 * rank + 1])?;
            } else {
                self.copy(vector, inputs[rank + pairs])?;
            }
        }
        let mut shares = vec![0..inputs[0].count; ranks];
        for distance in (0..ranks.ilog2()).map(|round| 1 << round) {
            for lower in (0..ranks).filter(|rank| rank & distance == 0) {
                let (upper, Range { start, end }) = (lower + distance, shares[lower].clone());
                let middle = start.midpoint(end);
                for (rank, half) in [(lower, start..middle), (upper, middle..end)] {
                    let [sum, left, right] =
                        [rank, lower, upper].map(|rank| work[rank].part(half.clone()));
                    self.combine(op, sum, left, right)?;
                    shares[rank] = half;
                }
            }
        }
        Ok(shares.into_iter().zip(work.iter().copied()).collect())
    }
}
