//! The reductions. A schedule leaves each rank with a share of the result in scratch memory, from
//! where it is delivered; so no input is overwritten before it has been read.

use std::ops::Range;

use super::{Collectives, Combine, RankBuffer, Span, require_equal};
use crate::{Error, Result};

/// The elements that one rank has worked on. Each step makes a new one, of just their size.
struct Share {
    elements: Range<usize>,
    scratch: RankBuffer,
}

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
        // A ring sends less where the ranks are no power of two, but it rotates their order.
        let shares = if op == Combine::Compose || inputs.len().is_power_of_two() {
            self.recursive_halving(op, inputs)?
        } else {
            self.ring(op, inputs)?
        };
        let mut start = 0;
        for output in outputs {
            let end = start + output.count;
            for share in &shares {
                let (first, last) = (share.elements.start.max(start), share.elements.end.min(end));
                if first < last {
                    self.copy(
                        output.part(first - start..last - start),
                        self.held(share, first..last),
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

    /// A share of `elements`, which `write` fills.
    fn share(
        &self,
        elements: Range<usize>,
        write: impl FnOnce(Span) -> Result<()>,
    ) -> Result<Share> {
        let scratch = self.scratch(elements.len())?;
        write(self.packed(&scratch, elements.len()))?;
        Ok(Share { elements, scratch })
    }

    /// Where a share has some of its `elements`.
    fn held<'a>(&self, share: &'a Share, elements: Range<usize>) -> Span<'a> {
        let first = share.elements.start;
        self.packed(&share.scratch, share.elements.len())
            .part(elements.start - first..elements.end - first)
    }

    /// Each share starts one rank past its owner, and gains a rank's input at every hop.
    fn ring(&self, op: Combine, inputs: &[Span]) -> Result<Vec<Share>> {
        let (ranks, count) = (inputs.len(), inputs[0].count);
        let bound = |rank: usize| rank * (count / ranks) + rank.min(count % ranks);
        let go_round = |owner: usize| {
            let elements = || bound(owner)..bound(owner + 1);
            let input = |hop: usize| inputs[(owner + hop) % ranks].part(elements());
            let gain = |partial: Span, hop| {
                self.share(elements(), |sum| self.combine(op, sum, partial, input(hop)))
            };
            (3..=ranks).try_fold(gain(input(1), 2)?, |partial, hop| {
                gain(self.held(&partial, elements()), hop)
            })
        };
        (0..ranks.min(count)).map(go_round).collect()
    }

    /// Partners split what they hold, and each reduces one half. Their distance doubles, so a rank
    /// always holds the reduction of consecutive ranks, in order.
    fn recursive_halving(&self, op: Combine, inputs: &[Span]) -> Result<Vec<Share>> {
        // The first few ranks pair up, to leave a power of two.
        let ranks = 1 << inputs.len().ilog2();
        let pairs = inputs.len() - ranks;
        let whole = |rank: usize| {
            self.share(0..inputs[0].count, |vector| {
                if rank < pairs {
                    self.combine(op, vector, inputs[2 * rank], inputs[2 * rank + 1])
                } else {
                    self.copy(vector, inputs[rank + pairs])
                }
            })
        };
        let mut shares = (0..ranks).map(whole).collect::<Result<Vec<_>>>()?;
        for distance in (0..ranks.ilog2()).map(|round| 1 << round) {
            for lower in (0..ranks).filter(|rank| rank & distance == 0) {
                let upper = lower + distance;
                let Range { start, end } = shares[lower].elements;
                let middle = start.midpoint(end);
                let reduce = |half: Range<usize>| {
                    let [left, right] =
                        [lower, upper].map(|rank| self.held(&shares[rank], half.clone()));
                    self.share(half, |sum| self.combine(op, sum, left, right))
                };
                (shares[lower], shares[upper]) = (reduce(start..middle)?, reduce(middle..end)?);
            }
        }
        Ok(shares)
    }
}
