//! What one rank reads and writes.

use super::{Collective, Operation};

/// Consecutive elements of a buffer.
///
/// ```
/// # use stridefuzz_oracles::collective::*;
/// let block = Block { start: 4, count: 3 };
/// assert_eq!(block.start..block.end(), 4..7);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Block {
    /// The first one's position, in elements.
    pub start: usize,
    /// How many there are.
    pub count: usize,
}

/// One of a rank's two buffers.
///
/// ```
/// # use stridefuzz_oracles::collective::*;
/// assert_eq!(Side::Receive.to_string(), "receive");
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Side {
    /// MPI's `sendbuf`.
    Send,
    /// MPI's `recvbuf`.
    Receive,
}

/// A rank's part in a call. Each list has no block, one, or one for each peer.
///
/// ```
/// # use stridefuzz_oracles::{Case, collective::*};
/// let text = "stridefuzz 1 collective\nranks(2)\nelement(u8)\ngather(counts=3, root=0)";
/// let Ok(Case::Collective(call)) = text.parse() else { panic!() };
/// assert_eq!(call.role(1).inputs, [Block { start: 0, count: 3 }]);
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Role {
    /// The buffer that holds `inputs`. The one buffer of a `bcast` is the receive buffer.
    pub source: Side,
    /// What the rank sends.
    pub inputs: Vec<Block>,
    /// In the receive buffer.
    pub outputs: Vec<Block>,
}

impl Block {
    /// The position after the last element.
    ///
    /// ```
    /// # use stridefuzz_oracles::collective::*;
    /// assert_eq!(Block { start: 4, count: 3 }.end(), 7);
    /// ```
    pub fn end(&self) -> usize {
        self.start + self.count
    }
}

impl Role {
    /// The blocks in one buffer. In place, inputs and outputs overlap.
    ///
    /// ```
    /// # use stridefuzz_oracles::{Case, collective::*};
    /// let text = "stridefuzz 1 collective\nranks(2)\nelement(u8)\ngather(counts=3, root=0)";
    /// let Ok(Case::Collective(call)) = text.parse() else { panic!() };
    /// assert_eq!(call.role(0).blocks(Side::Receive).count(), 2);
    /// ```
    pub fn blocks(&self, side: Side) -> impl Iterator<Item = &Block> {
        let inputs = self.inputs.iter().filter(move |_| side == self.source);
        inputs.chain(self.outputs.iter().filter(move |_| side == Side::Receive))
    }
}

impl Collective {
    /// Where `rank` has its data, and where its results go.
    ///
    /// ```
    /// # use stridefuzz_oracles::{Case, collective::*};
    /// let text = "stridefuzz 1 collective\nranks(2)\nelement(u8)\ngather(counts=3, root=0)";
    /// let Ok(Case::Collective(call)) = text.parse() else { panic!() };
    /// assert_eq!(call.role(0).outputs[1], Block { start: 3, count: 3 });
    /// ```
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
    ///
    /// ```
    /// # use stridefuzz_oracles::{Case, collective::*};
    /// let text = "stridefuzz 1 collective\nranks(2)\nelement(u8)\ngather(counts=3, root=0)";
    /// let Ok(Case::Collective(call)) = text.parse() else { panic!() };
    /// let call = Collective { in_place: true, ..call };
    /// assert!(call.passes_in_place(0) && !call.passes_in_place(1));
    /// ```
    pub fn passes_in_place(&self, rank: usize) -> bool {
        self.in_place && (rank == self.root || !self.operation.has_root())
    }
}
