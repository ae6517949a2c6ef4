//! The `collective` family: one MPI-style call among up to 16 ranks.
//!
//! A [`Collective`] gives each rank a [`Role`]. From those come the memory before the call and the
//! memory that must be there after it.

mod answer;
mod counts;
mod large;
mod memory;
mod operation;
mod role;
mod text;
mod validate;

use std::ops::Range;

pub use counts::Counting;
pub use large::Answer;
pub use memory::{Image, MARGIN, Memory};
pub use operation::{Operation, Reduction};
pub use role::{Block, Role, Side};
pub use validate::{MAX_COUNT, MAX_RANKS};

use crate::DType;

/// One call, as all ranks make it. Ranks are numbered through both groups.
///
/// Methods that consult `counts` may panic unless [`Collective::validate`] passes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Collective {
    pub operation: Operation,
    /// The size of an intracommunicator, or of the two groups of an intercommunicator.
    pub groups: Vec<usize>,
    pub element: Element,
    /// In elements. [`Operation::counting`] says what each belongs to.
    pub counts: Vec<usize>,
    /// Where the blocks of a v form start, in elements: one for each count. They are in the receive
    /// buffer, but for `scatterv`. In `alltoallv` each receiver has a row.
    pub displacements: Vec<usize>,
    /// The same for the send buffers of an `alltoallv` that is not in place.
    pub send_displacements: Vec<usize>,
    /// 0 where the operation has none.
    pub root: usize,
    /// `Sum` where the operation has none.
    pub reduction: Reduction,
    pub in_place: bool,
    pub blocking: bool,
}

/// A datatype: `lanes` packed numbers, with `extent` bytes from one element's start to the next's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Element {
    pub dtype: DType,
    pub lanes: usize,
    pub extent: usize,
}

impl Element {
    /// With no bytes between elements.
    pub fn dense(dtype: DType, lanes: usize) -> Self {
        Self {
            dtype,
            lanes,
            extent: lanes.saturating_mul(dtype.size()),
        }
    }

    /// The bytes that hold data.
    pub fn size(self) -> usize {
        self.lanes.saturating_mul(self.dtype.size())
    }

    pub fn is_dense(self) -> bool {
        self.extent == self.size()
    }
}

impl Collective {
    /// A blocking call with no counts yet.
    pub fn new(operation: Operation, groups: Vec<usize>, element: Element) -> Self {
        Self {
            operation,
            groups,
            element,
            counts: Vec::new(),
            displacements: Vec::new(),
            send_displacements: Vec::new(),
            root: 0,
            reduction: Reduction::Sum,
            in_place: false,
            blocking: true,
        }
    }

    /// The operation's name, with MPI's `i` before a non-blocking one.
    pub fn name(&self) -> String {
        format!("{}{}", if self.blocking { "" } else { "i" }, self.operation)
    }

    pub fn ranks(&self) -> Range<usize> {
        0..self.groups.iter().sum()
    }

    pub fn is_inter(&self) -> bool {
        self.groups.len() == 2
    }

    /// The position in `groups` of the group that `rank` is in.
    pub fn group_of(&self, rank: usize) -> usize {
        usize::from(rank >= self.groups[0])
    }

    pub fn members(&self, group: usize) -> Range<usize> {
        let first = self.groups[..group].iter().sum();
        first..first + self.groups[group]
    }

    /// The number that `rank` has within its own group.
    pub fn local_rank(&self, rank: usize) -> usize {
        rank - self.members(self.group_of(rank)).start
    }

    /// The ranks that `rank` exchanges data with: the other group if there is one, else its own.
    pub fn peers(&self, rank: usize) -> Range<usize> {
        self.members(self.groups.len() - 1 - self.group_of(rank))
    }

    /// The most elements, unused ones included, that any one buffer spans.
    pub fn slots(&self) -> usize {
        let slots = |rank| {
            let role = self.role(rank);
            role.inputs
                .iter()
                .chain(&role.outputs)
                .filter(|block| block.count > 0)
                .map(Block::end)
                .max()
        };
        self.ranks().filter_map(slots).max().unwrap_or(0)
    }

    /// The largest count times extent of any buffer, in bytes.
    pub fn reach(&self) -> usize {
        self.slots().saturating_mul(self.element.extent)
    }

    pub fn is_huge(&self) -> bool {
        self.reach() >= 1 << 31
    }

    /// How many elements are read or written, over all ranks.
    pub fn elements(&self) -> usize {
        let elements = |role: Role| -> usize {
            role.inputs
                .iter()
                .chain(&role.outputs)
                .map(|block| block.count)
                .sum()
        };
        self.ranks().map(|rank| elements(self.role(rank))).sum()
    }
}
