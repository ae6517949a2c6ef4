//! The rules of the MPI standard that a call must keep, and the limits on a case's size.
//!
//! A call that breaks a rule is erroneous: a library may do anything with it, so it is no case.

use super::{Block, Collective, Counting, MARGIN, Operation, Reduction, Side};
use crate::DType;

/// The most ranks in a call.
///
/// ```
/// # use stridefuzz_oracles::{Case, collective::*};
/// let text = "stridefuzz 1 collective\nranks(2)\nelement(u8)\ngather(counts=3, root=0)";
/// let Ok(Case::Collective(call)) = text.parse() else { panic!() };
/// assert!(Collective { groups: vec![MAX_RANKS + 1], ..call }.validate().is_err());
/// ```
pub const MAX_RANKS: usize = 16;

/// Lanes are C `int`s. So are counts and displacements, but in a large call.
///
/// ```
/// # use stridefuzz_oracles::{Case, collective::*};
/// let text = "stridefuzz 1 collective\nranks(2)\nelement(u8)\ngather(counts=3, root=0)";
/// let Ok(Case::Collective(call)) = text.parse() else { panic!() };
/// assert!(Collective { counts: vec![MAX_COUNT + 1], ..call }.is_large());
/// ```
pub const MAX_COUNT: usize = i32::MAX as usize;

/// Of one buffer, which is sparse.
const MAX_REACH: usize = 64 << 30;

/// Of all buffers together. The oracle holds several copies.
const MAX_WATCHED: usize = 64 << 20;

/// Of a large call: the memory of a large card.
const MAX_FOOTPRINT: usize = 80 << 30;

fn require(holds: bool, otherwise: &str) -> Result<(), String> {
    if holds { Ok(()) } else { Err(otherwise.into()) }
}

impl Collective {
    /// Says which rule or limit the call breaks, if any.
    ///
    /// ```
    /// # use stridefuzz_oracles::{Case, collective::*};
    /// let text = "stridefuzz 1 collective\nranks(2)\nelement(u8)\ngather(counts=3, root=0)";
    /// let Ok(Case::Collective(call)) = text.parse() else { panic!() };
    /// assert!(call.validate().is_ok());
    /// assert!(Collective { root: 2, ..call }.validate().is_err());
    /// ```
    pub fn validate(&self) -> Result<(), String> {
        self.validate_arguments()?;
        self.validate_counts()?;
        for role in self.ranks().map(|rank| self.role(rank)) {
            for mut blocks in [role.inputs, role.outputs] {
                blocks.retain(|block| block.count > 0);
                blocks.sort_by_key(|block| block.start);
                let apart = |pair: &[Block]| pair[0].end() <= pair[1].start;
                require(
                    blocks.windows(2).all(apart),
                    "two blocks of one buffer overlap",
                )?;
            }
        }
        require(self.reach() <= MAX_REACH, "a buffer is limited to 64 GiB")?;
        if !self.is_large() {
            return Ok(());
        }
        require(
            self.element.is_dense(),
            "with gaps between elements, a case is limited to 64 MiB of data, and its counts and displacements must be below 2^31",
        )?;
        require(
            self.largest_number().saturating_mul(self.element.extent) <= MAX_REACH,
            "a buffer is limited to 64 GiB, and an empty block must start within that",
        )?;
        require(
            self.footprint() <= MAX_FOOTPRINT,
            "a case is limited to 80 GiB, for its buffers and a library's scratch memory",
        )
    }

    /// Whether the call has too much data to hold, or a number that no C `int` holds. The oracle
    /// then has formulas in place of whole buffers.
    ///
    /// ```
    /// # use stridefuzz_oracles::{Case, collective::*};
    /// let text = "stridefuzz 1 collective\nranks(2)\nelement(u8)\ngather(counts=3, root=0)";
    /// let Ok(Case::Collective(call)) = text.parse() else { panic!() };
    /// assert!(Collective { counts: vec![1 << 31], ..call }.is_large());
    /// ```
    pub fn is_large(&self) -> bool {
        let watched = self.element.extent.min(self.element.size() + 2 * MARGIN);
        self.largest_number() > MAX_COUNT || self.elements().saturating_mul(watched) > MAX_WATCHED
    }

    fn largest_number(&self) -> usize {
        let lists = [&self.counts, &self.displacements, &self.send_displacements];
        lists.into_iter().flatten().copied().max().unwrap_or(0)
    }

    /// The bytes of all buffers, and of the scratch memory in which a library may copy each input.
    /// A reduction also holds partial results.
    fn footprint(&self) -> usize {
        let copies = 1 + usize::from(self.operation.reduces());
        let bytes = |rank| {
            let inputs: usize = self.role(rank).inputs.iter().map(|block| block.count).sum();
            self.buffer_len(rank, Side::Send)
                + self.buffer_len(rank, Side::Receive)
                + copies * inputs * self.element.size()
        };
        self.ranks().map(bytes).sum()
    }

    pub(super) fn validate_arguments(&self) -> Result<(), String> {
        let (operation, element) = (self.operation, self.element);
        require(
            matches!(self.groups.len(), 1 | 2),
            "there must be one group or two",
        )?;
        let fits = |size: &usize| (1..=MAX_RANKS).contains(size);
        require(
            self.groups.iter().all(fits) && fits(&self.ranks().len()),
            "a group needs a rank, and a case is limited to 16",
        )?;
        require(
            self.ranks().contains(&self.root),
            "the root is none of the ranks",
        )?;
        require(
            operation.has_root() || self.root == 0,
            "this operation has no root",
        )?;
        require(
            operation.reduces() || self.reduction == Reduction::Sum,
            "this operation reduces nothing",
        )?;
        require(
            !(self.is_inter() && operation == Operation::Scan),
            "a scan needs an intracommunicator",
        )?;
        require(
            !(self.in_place && self.is_inter()),
            "a call in place needs an intracommunicator",
        )?;
        require(
            !(self.in_place && operation == Operation::Bcast),
            "a bcast has no form in place",
        )?;
        require(element.dtype != DType::Bool, "an element holds numbers")?;
        require(
            self.reduction.commutes() || element.dtype.is_integer(),
            "compose needs integers",
        )?;
        require(
            (1..=MAX_COUNT).contains(&element.lanes),
            "an element has from 1 to 2^31 - 1 lanes",
        )?;
        require(
            (element.size()..=MAX_REACH).contains(&element.extent),
            "the extent must be from the element's size to 64 GiB",
        )?;
        require(
            element.extent.is_multiple_of(element.dtype.size()),
            "the extent must be a multiple of the dtype's size",
        )?;

        let (needed, counting) = (self.count_owners().len(), operation.counting());
        if self.counts.len() != needed {
            return Err(format!(
                "the counts of {operation} are {counting}: {needed}, not {}",
                self.counts.len()
            ));
        }
        require(
            self.largest_number() <= MAX_REACH,
            "counts and displacements are limited to 2^36",
        )
    }

    fn validate_counts(&self) -> Result<(), String> {
        let is_pairwise = self.operation.counting() == Counting::PerPair;
        for (name, given, is_taken) in [
            (
                "displacements",
                &self.displacements,
                self.operation.has_displacements(),
            ),
            (
                "send_displacements",
                &self.send_displacements,
                is_pairwise && !self.in_place,
            ),
        ] {
            let needed = if is_taken { self.counts.len() } else { 0 };
            if given.len() != needed {
                return Err(format!(
                    "this call takes {needed} {name}, not {}",
                    given.len()
                ));
            }
        }
        if is_pairwise && self.in_place {
            let is_mutual = |rank| {
                self.peers(rank)
                    .all(|peer| self.count(rank, peer) == self.count(peer, rank))
            };
            require(
                self.ranks().all(is_mutual),
                "in place, two ranks must send each other the same count",
            )?;
        }
        let is_unbalanced = self.operation.scatters_a_reduction()
            && self.is_inter()
            && self.group_total(0) != self.group_total(1);
        require(
            !is_unbalanced,
            "both groups must receive the same number of elements",
        )
    }
}
