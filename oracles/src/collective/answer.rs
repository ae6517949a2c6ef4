//! The memory before a call, and what must be there after it.

use std::ops::Range;

use super::{Block, Collective, Image, MAX_RANKS, Memory, Operation, Reduction, Side};
use crate::{DType, Number, scramble};

/// Where a block of a result comes from: the inputs of `ranks`, combined in their order.
pub(super) struct Origin {
    /// One rank if the data is only moved, and otherwise the first ranks of a group.
    pub ranks: Range<usize>,
    /// Which block of each one's inputs.
    pub input: usize,
    /// How many of that block's elements come before those that are taken.
    pub skipped: usize,
}

impl Collective {
    /// What each operation means: the origin of the block `index` of `rank`'s outputs.
    pub(super) fn origin(&self, rank: usize, index: usize) -> Origin {
        use Operation::*;
        let (peers, local) = (self.peers(rank), self.local_rank(rank));
        let only = |rank| rank..rank + 1;
        let (ranks, input, skipped) = match self.operation {
            Bcast => (only(self.root), 0, 0),
            Scatter | Scatterv => (only(self.root), local, 0),
            Gather | Gatherv | Allgather | Allgatherv => (only(peers.start + index), 0, 0),
            Alltoall | Alltoallv => (only(peers.start + index), local, 0),
            Reduce | Allreduce => (peers, 0, 0),
            Scan => (0..rank + 1, 0, 0),
            ReduceScatter | ReduceScatterBlock => {
                let lower = (rank - local..rank).map(|lower| self.count(lower, lower));
                (peers, 0, lower.sum())
            }
        };
        Origin {
            ranks,
            input,
            skipped,
        }
    }

    /// Each rank's memory before the call. Inputs are a hash of the rank and of their position.
    ///
    /// ```
    /// # use stridefuzz_oracles::{Case, collective::*};
    /// let text = "stridefuzz 1 collective\nranks(2)\nelement(u8)\ngather(counts=3, root=0)";
    /// let Ok(Case::Collective(call)) = text.parse() else { panic!() };
    /// assert_eq!(call.before().len(), 2);
    /// ```
    pub fn before(&self) -> Vec<Memory> {
        let memory = |rank: usize| {
            let role = self.role(rank);
            let image = |side| {
                Image::new(
                    self.element,
                    role.blocks(side).copied(),
                    2 * rank as u64 + side as u64,
                )
            };
            let mut memory = Memory {
                send: image(Side::Send),
                receive: image(Side::Receive),
            };
            // Noise will do for data that is only moved.
            for &block in role.inputs.iter().filter(|_| self.operation.reduces()) {
                let lanes = 0..(block.count * self.element.lanes) as u64;
                let operands = lanes.map(|lane| self.operand(scramble((rank as u64) << 32 | lane)));
                memory[role.source].store(self.element, block, &self.element.dtype.pack(operands));
            }
            memory
        };
        self.ranks().map(memory).collect()
    }

    /// Each rank's memory after the call. But for [`Collective::scratch`], no other byte may change.
    ///
    /// ```
    /// # use stridefuzz_oracles::{Case, collective::*};
    /// let text = "stridefuzz 1 collective\nranks(2)\nelement(u8)\ngather(counts=3, root=0)";
    /// let Ok(Case::Collective(call)) = text.parse() else { panic!() };
    /// let before = call.before();
    /// let sent = before[1].send.load(call.element, call.role(1).inputs[0]);
    /// let root = &call.after(&before)[0];
    /// assert_eq!(root.receive.load(call.element, call.role(0).outputs[1]), sent);
    /// ```
    pub fn after(&self, before: &[Memory]) -> Vec<Memory> {
        let inputs = |rank: usize| -> Vec<Vec<u8>> {
            let role = self.role(rank);
            role.inputs
                .iter()
                .map(|&block| before[rank][role.source].load(self.element, block))
                .collect()
        };
        let inputs: Vec<_> = self.ranks().map(inputs).collect();
        let prefixes = self.prefixes(&inputs);
        let mut after = before.to_vec();
        for rank in self.ranks() {
            for (index, block) in self.role(rank).outputs.into_iter().enumerate() {
                let origin = self.origin(rank, index);
                let last = origin.ranks.end - 1;
                let data = prefixes.get(last).unwrap_or(&inputs[last][origin.input]);
                let data = &data[origin.skipped * self.element.size()..];
                after[rank].receive.store(self.element, block, data);
            }
        }
        after
    }

    /// Elements of a receive buffer that may end up holding anything: in place, a scattered
    /// reduction's input is longer than its result.
    ///
    /// ```
    /// # use stridefuzz_oracles::{Case, collective::*};
    /// let text = "stridefuzz 1 collective\nranks(2)\nelement(u8)\ngather(counts=3, root=0)";
    /// let Ok(Case::Collective(call)) = text.parse() else { panic!() };
    /// assert_eq!(call.scratch(0), None);
    /// ```
    pub fn scratch(&self, rank: usize) -> Option<Block> {
        (self.in_place && self.operation.scatters_a_reduction()).then(|| {
            let start = self.count(rank, rank);
            Block {
                start,
                count: self.group_total(0) - start,
            }
        })
    }

    /// For each rank, the reduction of the inputs of its group up to its own. Empty without one.
    fn prefixes(&self, inputs: &[Vec<Vec<u8>>]) -> Vec<Vec<u8>> {
        let dtype = self.element.dtype;
        let mut prefixes: Vec<Vec<u8>> = Vec::new();
        for rank in self.ranks().filter(|_| self.operation.reduces()) {
            let own = inputs[rank].concat();
            prefixes.push(if self.local_rank(rank) == 0 {
                own
            } else {
                let pairs = dtype.unpack(&prefixes[rank - 1]).zip(dtype.unpack(&own));
                dtype.pack(pairs.map(|(left, right)| self.reduction.apply(dtype, left, right)))
            });
        }
        prefixes
    }

    /// The bits of a number to reduce.
    fn operand(&self, hash: u64) -> u64 {
        let dtype = self.element.dtype;
        let width = 8 * dtype.size() as u32;
        let Some(Range { start, end }) = self.operands() else {
            // An odd factor keeps what the ranks above contribute.
            return hash >> (64 - width) | 1 << (width / 2);
        };
        dtype.encode(Number::Int(
            start + i128::from(hash >> (64 - (end - start).ilog2())),
        ))
    }

    /// The numbers for which every order of reduction is exact and none overflows, or `None` where
    /// any bits will do.
    pub(super) fn operands(&self) -> Option<Range<i128>> {
        let dtype = self.element.dtype;
        let width = 8 * dtype.size() as u32;
        let bits = match (dtype.float_format(), self.reduction) {
            _ if !self.operation.reduces() => return None,
            (_, Reduction::Compose) => return None,
            (Some(format), _) => format.precision as u32 - MAX_RANKS.ilog2(),
            (None, Reduction::Sum) => width - MAX_RANKS.ilog2(),
            (None, Reduction::Max) => width,
        };
        let least = if dtype.is_signed() {
            -(1 << (bits - 1))
        } else {
            0
        };
        Some(least..least + (1 << bits))
    }
}

impl DType {
    /// The bits of each of the numbers in `bytes`.
    ///
    /// ```
    /// # use stridefuzz_oracles::DType;
    /// assert!(DType::U16.unpack(&[1, 0, 0, 1]).eq([1, 256]));
    /// ```
    pub fn unpack(self, bytes: &[u8]) -> impl Iterator<Item = u64> {
        let bits = |number: &[u8]| {
            number
                .iter()
                .rfold(0, |bits, &byte| bits << 8 | u64::from(byte))
        };
        bytes.chunks_exact(self.size()).map(bits)
    }

    /// The bytes of numbers with these bits.
    ///
    /// ```
    /// # use stridefuzz_oracles::DType;
    /// assert_eq!(DType::U16.pack([1, 256].into_iter()), [1, 0, 0, 1]);
    /// ```
    pub fn pack(self, numbers: impl Iterator<Item = u64>) -> Vec<u8> {
        let mut bytes = Vec::with_capacity(numbers.size_hint().0 * self.size() + 8);
        for bits in numbers {
            bytes.extend_from_slice(&bits.to_le_bytes());
            bytes.truncate(bytes.len() - 8 + self.size());
        }
        bytes
    }
}
