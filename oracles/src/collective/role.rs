//! What one rank reads and writes.

use super::{Collective, Operation};

/// Consecutive elements of a buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Block {
    pub start: usize,
    pub count: usize,
}

/// One of a rank's two buffers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Side {
    Send,
    Receive,
}

/// A rank's part in a call. Each list has no block, one, or one for each peer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Role {
    /// The buffer that holds `inputs`. The one buffer of a `bcast` is the receive buffer.
    pub source: Side,
    pub inputs: Vec<Block>,
    /// In the receive buffer.
    pub outputs: Vec<Block>,
}

impl Block {
    pub fn end(&self) -> usize {
        self.start + self.count
    }
}

impl Role {
    /// The blocks in one buffer. In place, inputs and outputs overlap.
    pub fn blocks(&self, side: Side) -> impl Iterator<Item = &Block> {
        let inputs = self.inputs.iter().filter(move |_| side == self.source);
        inputs.chain(self.outputs.iter().filter(move |_| side == Side::Receive))
    }
}

impl Collective {
    pub fn role(&self, rank: usize) -> Role {
        use Operation::*;
        let (is_root, serves_root) = (rank == self.root, self.peers(self.root).contains(&rank));
        let leading = |count| vec![Block { start: 0, count }];
        let own = |has: bool| {
            if has {
                leading(self.count(rank, rank))
            } else {
                Vec::new()
            }
        };
        let block = |peer, count, displacements: &[usize], index: usize| Block {
            start: displacements
                .get(index)
                .copied()
                .unwrap_or(self.local_rank(peer) * count),
            count,
        };
        let peers = |has: bool| self.peers(rank).filter(move |_| has);
        let per_peer = |has| -> Vec<Block> {
            let of = |peer| {
                block(
                    peer,
                    self.count(peer, rank),
                    &self.displacements,
                    self.count_index(peer, rank),
                )
            };
            peers(has).map(of).collect()
        };
        let (inputs, outputs) = match self.operation {
            Bcast => (own(is_root), own(serves_root && !is_root)),
            Gather | Gatherv => (own(serves_root), per_peer(is_root)),
            Scatter | Scatterv => (
                per_peer(is_root),
                own(serves_root && !(is_root && self.in_place)),
            ),
            Allgather | Allgatherv => (own(true), per_peer(true)),
            Alltoall | Alltoallv => {
                let sent = |peer| {
                    block(
                        peer,
                        self.count(rank, peer),
                        &self.send_displacements,
                        self.count_index(rank, peer),
                    )
                };
                let received = |peer| {
                    block(
                        peer,
                        self.count(peer, rank),
                        &self.displacements,
                        self.count_index(rank, peer),
                    )
                };
                (
                    peers(true).map(sent).collect(),
                    peers(true).map(received).collect(),
                )
            }
            Reduce => (own(serves_root), own(is_root)),
            Allreduce | Scan => (own(true), own(true)),
            ReduceScatter | ReduceScatterBlock => {
                (leading(self.group_total(self.group_of(rank))), own(true))
            }
        };
        let (source, inputs) = match self.operation {
            Bcast => (Side::Receive, inputs),
            Scatter | Scatterv => (Side::Send, inputs),
            _ if !self.passes_in_place(rank) => (Side::Send, inputs),
            Gather | Gatherv | Allgather | Allgatherv => (Side::Receive, vec![outputs[rank]]),
            Alltoall | Alltoallv => (Side::Receive, outputs.clone()),
            Reduce | Allreduce | Scan | ReduceScatter | ReduceScatterBlock => {
                (Side::Receive, inputs)
            }
        };
        Role {
            source,
            inputs,
            outputs,
        }
    }

    /// Whether `rank` gives `MPI_IN_PLACE` for one of its buffers.
    pub fn passes_in_place(&self, rank: usize) -> bool {
        self.in_place && (rank == self.root || !self.operation.has_root())
    }
}
