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
///
/// ```
/// # use stridefuzz_oracles::{DType, collective::*};
/// let call = Collective {
///     counts: vec![7],
///     ..Collective::new(Operation::Allreduce, vec![4], Element::dense(DType::F32, 1))
/// };
/// assert_eq!(call.validate(), Ok(()));
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Collective {
    /// Which MPI function is called.
    pub operation: Operation,
    /// The size of an intracommunicator, or of the two groups of an intercommunicator.
    pub groups: Vec<usize>,
    /// The datatype that the counts count.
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
    /// Whether it is called with `MPI_IN_PLACE`.
    pub in_place: bool,
    /// If not, it is the function with an `i` before its name, followed by a wait.
    pub blocking: bool,
}

/// A datatype: `lanes` packed numbers, with `extent` bytes from one element's start to the next's.
///
/// ```
/// # use stridefuzz_oracles::{DType, collective::*};
/// let padded = Element { dtype: DType::F32, lanes: 3, extent: 16 };
/// assert_eq!(padded.size(), 12);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Element {
    /// The type of each number.
    pub dtype: DType,
    /// How many numbers an element has.
    pub lanes: usize,
    /// The bytes from one element's start to the next's.
    pub extent: usize,
}

impl Element {
    /// With no bytes between elements.
    ///
    /// ```
    /// # use stridefuzz_oracles::{DType, collective::*};
    /// assert_eq!(Element::dense(DType::F32, 3).extent, 12);
    /// ```
    pub fn dense(dtype: DType, lanes: usize) -> Self {
        Self {
            dtype,
            lanes,
            extent: lanes.saturating_mul(dtype.size()),
        }
    }

    /// The bytes that hold data.
    ///
    /// ```
    /// # use stridefuzz_oracles::{DType, collective::*};
    /// assert_eq!(Element::dense(DType::F64, 2).size(), 16);
    /// ```
    pub fn size(self) -> usize {
        self.lanes.saturating_mul(self.dtype.size())
    }

    /// Whether no bytes lie between elements.
    ///
    /// ```
    /// # use stridefuzz_oracles::{DType, collective::*};
    /// assert!(!Element { dtype: DType::F32, lanes: 3, extent: 16 }.is_dense());
    /// ```
    pub fn is_dense(self) -> bool {
        self.extent == self.size()
    }
}

impl Collective {
    /// A blocking call with no counts yet.
    ///
    /// ```
    /// # use stridefuzz_oracles::{DType, collective::*};
    /// let call = Collective::new(Operation::Bcast, vec![2, 3], Element::dense(DType::F32, 1));
    /// assert!(call.blocking && call.counts.is_empty());
    /// ```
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
    ///
    /// ```
    /// # use stridefuzz_oracles::{DType, collective::*};
    /// let call = Collective::new(Operation::Bcast, vec![2, 3], Element::dense(DType::F32, 1));
    /// assert_eq!(Collective { blocking: false, ..call }.name(), "ibcast");
    /// ```
    pub fn name(&self) -> String {
        format!("{}{}", if self.blocking { "" } else { "i" }, self.operation)
    }

    /// The ranks of both groups.
    ///
    /// ```
    /// # use stridefuzz_oracles::{DType, collective::*};
    /// let call = Collective::new(Operation::Bcast, vec![2, 3], Element::dense(DType::F32, 1));
    /// assert_eq!(call.ranks(), 0..5);
    /// ```
    pub fn ranks(&self) -> Range<usize> {
        0..self.groups.iter().sum()
    }

    /// Whether the call is on an intercommunicator, which has two groups.
    ///
    /// ```
    /// # use stridefuzz_oracles::{DType, collective::*};
    /// let call = Collective::new(Operation::Bcast, vec![2, 3], Element::dense(DType::F32, 1));
    /// assert!(call.is_inter());
    /// ```
    pub fn is_inter(&self) -> bool {
        self.groups.len() == 2
    }

    /// The position in `groups` of the group that `rank` is in.
    ///
    /// ```
    /// # use stridefuzz_oracles::{DType, collective::*};
    /// let call = Collective::new(Operation::Bcast, vec![2, 3], Element::dense(DType::F32, 1));
    /// assert_eq!(call.group_of(2), 1);
    /// ```
    pub fn group_of(&self, rank: usize) -> usize {
        usize::from(rank >= self.groups[0])
    }

    /// The ranks of the group at this position in `groups`.
    ///
    /// ```
    /// # use stridefuzz_oracles::{DType, collective::*};
    /// let call = Collective::new(Operation::Bcast, vec![2, 3], Element::dense(DType::F32, 1));
    /// assert_eq!(call.members(1), 2..5);
    /// ```
    pub fn members(&self, group: usize) -> Range<usize> {
        let first = self.groups[..group].iter().sum();
        first..first + self.groups[group]
    }

    /// The number that `rank` has within its own group.
    ///
    /// ```
    /// # use stridefuzz_oracles::{DType, collective::*};
    /// let call = Collective::new(Operation::Bcast, vec![2, 3], Element::dense(DType::F32, 1));
    /// assert_eq!(call.local_rank(3), 1);
    /// ```
    pub fn local_rank(&self, rank: usize) -> usize {
        rank - self.members(self.group_of(rank)).start
    }

    /// The ranks that `rank` exchanges data with: the other group if there is one, else its own.
    ///
    /// ```
    /// # use stridefuzz_oracles::{DType, collective::*};
    /// let call = Collective::new(Operation::Bcast, vec![2, 3], Element::dense(DType::F32, 1));
    /// assert_eq!(call.peers(0), 2..5);
    /// ```
    pub fn peers(&self, rank: usize) -> Range<usize> {
        self.members(self.groups.len() - 1 - self.group_of(rank))
    }

    /// The most elements, unused ones included, that any one buffer spans.
    #[doc(hidden)]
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
    ///
    /// ```
    /// # use stridefuzz_oracles::{DType, collective::*};
    /// let call = Collective::new(Operation::Bcast, vec![2, 3], Element::dense(DType::F32, 1));
    /// assert_eq!(Collective { counts: vec![10], ..call }.reach(), 40);
    /// ```
    pub fn reach(&self) -> usize {
        self.slots().saturating_mul(self.element.extent)
    }

    #[doc(hidden)]
    pub fn is_huge(&self) -> bool {
        self.reach() >= 1 << 31
    }

    /// How many elements are read or written, over all ranks.
    ///
    /// ```
    /// # use stridefuzz_oracles::{DType, collective::*};
    /// let call = Collective::new(Operation::Bcast, vec![2, 3], Element::dense(DType::F32, 1));
    /// assert_eq!(Collective { counts: vec![10], ..call }.elements(), 10 + 3 * 10);
    /// ```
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
