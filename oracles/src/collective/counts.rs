//! What each of a call's counts and displacements belongs to.

use super::{Collective, Operation};

/// How many counts an operation takes.
///
/// ```
/// # use stridefuzz_oracles::collective::*;
/// assert_eq!(Operation::Bcast.counting(), Counting::One);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
pub enum Counting {
    /// All ranks share it.
    #[strum(to_string = "one for all ranks")]
    One,
    /// What each member sends, or in `reduce_scatter_block` what it receives.
    #[strum(to_string = "one for each group")]
    PerGroup,
    /// What each rank exchanges with the root.
    #[strum(to_string = "one for each peer of the root")]
    PerPeerOfRoot,
    /// What each rank sends, or in `reduce_scatter` what it receives.
    #[strum(to_string = "one for each rank")]
    PerRank,
    /// A row for each sender.
    #[strum(to_string = "one for each rank and each of its peers")]
    PerPair,
}

impl Collective {
    /// For each count, the ranks that it alone belongs to.
    #[doc(hidden)]
    pub fn count_owners(&self) -> Vec<Vec<usize>> {
        let alone = |rank| vec![rank];
        let row = |rank| self.peers(rank).map(move |peer| vec![rank, peer]);
        match self.operation.counting() {
            Counting::One => vec![Vec::new()],
            Counting::PerGroup => vec![Vec::new(); self.groups.len()],
            Counting::PerPeerOfRoot => self.peers(self.root).map(alone).collect(),
            Counting::PerRank => self.ranks().map(alone).collect(),
            Counting::PerPair => self.ranks().flat_map(row).collect(),
        }
    }

    /// The position in `counts` of the block that `rank` has with `peer`. The peer matters only to
    /// `alltoallv`.
    pub(crate) fn count_index(&self, rank: usize, peer: usize) -> usize {
        match self.operation.counting() {
            Counting::One => 0,
            Counting::PerGroup => self.group_of(rank),
            Counting::PerPeerOfRoot => self.local_rank(rank),
            Counting::PerRank => rank,
            Counting::PerPair => {
                let rows_before = self.group_of(rank) * self.groups.iter().product::<usize>();
                rows_before + self.local_rank(rank) * self.peers(rank).len() + self.local_rank(peer)
            }
        }
    }

    /// The number of elements in the block that `rank` has with `peer`. The peer matters only to
    /// `alltoallv`.
    ///
    /// ```
    /// # use stridefuzz_oracles::{Case, collective::*};
    /// let text = "stridefuzz 1 collective\nranks(2)\nelement(u8)\ngather(counts=3, root=0)";
    /// let Ok(Case::Collective(call)) = text.parse() else { panic!() };
    /// assert_eq!(call.count(1, 0), 3);
    /// ```
    pub fn count(&self, rank: usize, peer: usize) -> usize {
        self.counts[self.count_index(rank, peer)]
    }

    /// The sum of the counts of a group's members: the length of the vector that it scatters.
    #[doc(hidden)]
    pub fn group_total(&self, group: usize) -> usize {
        self.members(group).map(|rank| self.count(rank, rank)).sum()
    }

    /// Sets the displacements of a v form. `arrange` turns the counts of one buffer's blocks into
    /// their starts.
    #[doc(hidden)]
    pub fn lay_out(&mut self, mut arrange: impl FnMut(&[usize]) -> Vec<usize>) {
        let mut rows = |count: &dyn Fn(usize, usize) -> usize| -> Vec<usize> {
            let row = |rank| {
                self.peers(rank)
                    .map(|peer| count(rank, peer))
                    .collect::<Vec<_>>()
            };
            self.ranks().flat_map(|rank| arrange(&row(rank))).collect()
        };
        (self.displacements, self.send_displacements) = match self.operation {
            Operation::Alltoallv => {
                let received = rows(&|rank, peer| self.count(peer, rank));
                let sent = (!self.in_place).then(|| rows(&|rank, peer| self.count(rank, peer)));
                (received, sent.unwrap_or_default())
            }
            Operation::Allgatherv => {
                let groups = (0..self.groups.len()).map(|group| &self.counts[self.members(group)]);
                (groups.flat_map(arrange).collect(), Vec::new())
            }
            Operation::Gatherv | Operation::Scatterv => (arrange(&self.counts), Vec::new()),
            _ => Default::default(),
        };
    }

    /// Lays the blocks of a v form end to end, in the order of the ranks.
    ///
    /// ```
    /// # use stridefuzz_oracles::{Case, collective::*};
    /// let text = "stridefuzz 1 collective\nranks(2)\nelement(u8)\ngather(counts=3, root=0)";
    /// let Ok(Case::Collective(call)) = text.parse() else { panic!() };
    /// let mut call = Collective { operation: Operation::Gatherv, counts: vec![3, 5], ..call };
    /// call.pack();
    /// assert_eq!(call.displacements, [0, 3]);
    /// ```
    pub fn pack(&mut self) {
        self.lay_out(|counts| {
            (0..counts.len())
                .map(|block| counts[..block].iter().sum())
                .collect()
        });
    }
}
