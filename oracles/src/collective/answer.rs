//! The memory before a call, and what must be there after it.

use super::{Block, Collective, Image, MAX_RANKS, Memory, Operation, Reduction, Side};
use crate::{DType, Number, scramble};

impl Collective {
    /// Each rank's memory before the call. Inputs are a hash of the rank and of their position.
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
            let (peers, local) = (self.peers(rank), self.local_rank(rank));
            for (index, block) in self.role(rank).outputs.into_iter().enumerate() {
                use Operation::*;
                let data = match self.operation {
                    Bcast => &inputs[self.root][0][..],
                    Scatter | Scatterv => &inputs[self.root][local],
                    Gather | Gatherv | Allgather | Allgatherv => &inputs[peers.start + index][0],
                    Alltoall | Alltoallv => &inputs[peers.start + index][local],
                    Reduce | Allreduce => &prefixes[peers.end - 1],
                    Scan => &prefixes[rank],
                    ReduceScatter | ReduceScatterBlock => {
                        let skipped: usize = (rank - local..rank)
                            .map(|lower| self.count(lower, lower))
                            .sum();
                        &prefixes[peers.end - 1][skipped * self.element.size()..]
                    }
                };
                after[rank].receive.store(self.element, block, data);
            }
        }
        after
    }

    /// Elements of a receive buffer that may end up holding anything: in place, a scattered
    /// reduction's input is longer than its result.
    pub fn scratch(&self, rank: usize) -> Option<Block> {
        (self.in_place && self.operation.scatters_a_reduction()).then(|| {
            let start = self.count(rank, rank);
            Block {
                start,
                count: self.group_total(0) - start,
            }
        })
    }

    /// For each rank, the reduction of the inputs of its group up to its own.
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

    /// The bits of a number to reduce. Every order of summation is exact, and none overflows.
    fn operand(&self, hash: u64) -> u64 {
        let dtype = self.element.dtype;
        let width = 8 * dtype.size() as u32;
        let bits = match (dtype.float_format(), self.reduction) {
            // An odd factor keeps what the ranks above contribute.
            (_, Reduction::Compose) => return hash >> (64 - width) | 1 << (width / 2),
            (Some(format), _) => format.precision as u32 - MAX_RANKS.ilog2(),
            (None, Reduction::Sum) => width - MAX_RANKS.ilog2(),
            (None, Reduction::Max) => width,
        };
        let least = if dtype.is_signed() {
            -(1 << (bits - 1))
        } else {
            0
        };
        dtype.encode(Number::Int(least + i128::from(hash >> (64 - bits))))
    }
}

impl DType {
    /// The bits of each of the numbers in `bytes`.
    pub fn unpack(self, bytes: &[u8]) -> impl Iterator<Item = u64> {
        let bits = |number: &[u8]| {
            number
                .iter()
                .rfold(0, |bits, &byte| bits << 8 | u64::from(byte))
        };
        bytes.chunks_exact(self.size()).map(bits)
    }

    /// The bytes of numbers with these bits.
    pub fn pack(self, numbers: impl Iterator<Item = u64>) -> Vec<u8> {
        let mut bytes = Vec::with_capacity(numbers.size_hint().0 * self.size() + 8);
        for bits in numbers {
            bytes.extend_from_slice(&bits.to_le_bytes());
            bytes.truncate(bytes.len() - 8 + self.size());
        }
        bytes
    }
}
