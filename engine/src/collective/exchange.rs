//! The collectives that only move data.

use super::{Collectives, Span, require_equal};
use crate::Result;

impl Collectives {
    /// Passes `source` along a ring, each target forwarding it to the next.
    pub fn broadcast(&self, source: Span, targets: &[Span]) -> Result<()> {
        let senders = std::iter::once(&source).chain(targets);
        targets
            .iter()
            .zip(senders)
            .try_for_each(|(&to, &from)| self.copy(to, from))
    }

    /// Brings each rank's input to its block at the root.
    pub fn gather(&self, inputs: &[Span], blocks: &[Span]) -> Result<()> {
        require_equal("blocks", inputs.len(), blocks.len())?;
        blocks
            .iter()
            .zip(inputs)
            .try_for_each(|(&to, &from)| self.copy(to, from))
    }

    /// Hands each of the root's blocks to its rank.
    pub fn scatter(&self, blocks: &[Span], outputs: &[Span]) -> Result<()> {
        self.gather(blocks, outputs)
    }

    /// A ring: input `i` enters at rank `i`, and in each round every rank forwards what it last
    /// received. Each rank of `outputs` has a block for each input.
    pub fn all_gather(&self, inputs: &[Span], outputs: &[Vec<Span>]) -> Result<()> {
        require_blocks(outputs, inputs.len())?;
        let mut latest = inputs.to_vec();
        for round in 0..outputs.len() {
            for (block, from) in latest.iter_mut().enumerate() {
                let to = outputs[(block + round) % outputs.len()][block];
                self.copy(to, std::mem::replace(from, to))?;
            }
        }
        Ok(())
    }

    /// Sends `inputs[i][j]` to `outputs[j][i]`. In place, two ranks swap through scratch memory.
    pub fn all_to_all(&self, inputs: &[Vec<Span>], outputs: &[Vec<Span>]) -> Result<()> {
        require_blocks(inputs, outputs.len())?;
        require_blocks(outputs, inputs.len())?;
        let overwrites =
            |i: usize, j: usize| inputs[i][j].count > 0 && inputs[i][j].is(outputs[i][j]);
        let must_swap = |i, j| {
            i != j && inputs.len() == outputs.len() && (overwrites(i, j) || overwrites(j, i))
        };
        for (i, blocks) in inputs.iter().enumerate() {
            for (j, &from) in blocks.iter().enumerate() {
                if !must_swap(i, j) {
                    self.copy(outputs[j][i], from)?;
                } else if i < j {
                    let scratch = self.scratch(from.count)?;
                    let held = self.packed(&scratch, from.count);
                    self.copy(held, from)?;
                    self.copy(outputs[i][j], inputs[j][i])?;
                    self.copy(outputs[j][i], held)?;
                }
            }
        }
        Ok(())
    }
}

fn require_blocks(ranks: &[Vec<Span>], blocks: usize) -> Result<()> {
    ranks
        .iter()
        .try_for_each(|rank| require_equal("blocks", blocks, rank.len()))
}
