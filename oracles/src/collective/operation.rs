//! The collective operations, and the reductions that some of them apply.

use strum::{Display, EnumString, IntoStaticStr, VariantArray};

use super::Counting;
use crate::{DType, Number};

/// Each means what the MPI function of its name does.
///
/// ```
/// # use stridefuzz_oracles::{DType, collective::*};
/// assert_eq!("reduce_scatter".parse(), Ok(Operation::ReduceScatter));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum Operation {
    /// The root sends one block to all.
    Bcast,
    /// The root receives a block from each.
    Gather,
    /// The same, with a count and a displacement for each.
    Gatherv,
    /// The root sends a block to each.
    Scatter,
    /// The same, with a count and a displacement for each.
    Scatterv,
    /// Every rank receives a block from each.
    Allgather,
    /// The same, with a count and a displacement for each.
    Allgatherv,
    /// Every rank sends a block of its own to each.
    Alltoall,
    /// The same, with a count and displacements for each pair.
    Alltoallv,
    /// The root receives the reduction of all blocks.
    Reduce,
    /// Every rank receives it.
    Allreduce,
    /// Each rank receives its part of it, with a count for each.
    ReduceScatter,
    /// The same, with equal parts.
    ReduceScatterBlock,
    /// Each rank receives the reduction of the ranks up to and including itself.
    Scan,
}

impl Operation {
    /// What each of a call's counts belongs to.
    ///
    /// ```
    /// # use stridefuzz_oracles::{DType, collective::*};
    /// assert_eq!(Operation::Alltoallv.counting(), Counting::PerPair);
    /// ```
    pub fn counting(self) -> Counting {
        use Operation::*;
        match self {
            Bcast | Gather | Scatter | Reduce | Allreduce | Scan => Counting::One,
            Allgather | Alltoall | ReduceScatterBlock => Counting::PerGroup,
            Gatherv | Scatterv => Counting::PerPeerOfRoot,
            Allgatherv | ReduceScatter => Counting::PerRank,
            Alltoallv => Counting::PerPair,
        }
    }

    /// Whether one rank is the source or the destination.
    ///
    /// ```
    /// # use stridefuzz_oracles::{DType, collective::*};
    /// assert!(Operation::Gather.has_root() && !Operation::Allgather.has_root());
    /// ```
    pub fn has_root(self) -> bool {
        use Operation::*;
        matches!(self, Bcast | Gather | Gatherv | Scatter | Scatterv | Reduce)
    }

    /// Whether it is a v form.
    ///
    /// ```
    /// # use stridefuzz_oracles::{DType, collective::*};
    /// assert!(Operation::Gatherv.has_displacements());
    /// ```
    pub fn has_displacements(self) -> bool {
        use Operation::*;
        matches!(self, Gatherv | Scatterv | Allgatherv | Alltoallv)
    }

    /// Whether it applies a [`Reduction`].
    ///
    /// ```
    /// # use stridefuzz_oracles::{DType, collective::*};
    /// assert!(Operation::Scan.reduces());
    /// ```
    pub fn reduces(self) -> bool {
        use Operation::*;
        self.scatters_a_reduction() || matches!(self, Reduce | Allreduce | Scan)
    }

    /// Whether each rank receives a part of a reduced vector.
    ///
    /// ```
    /// # use stridefuzz_oracles::{DType, collective::*};
    /// assert!(Operation::ReduceScatterBlock.scatters_a_reduction());
    /// ```
    pub fn scatters_a_reduction(self) -> bool {
        matches!(self, Self::ReduceScatter | Self::ReduceScatterBlock)
    }
}

/// An associative operation, applied lane by lane.
///
/// ```
/// # use stridefuzz_oracles::{DType, collective::*};
/// assert_eq!("max".parse(), Ok(Reduction::Max));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString, VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum Reduction {
    /// Integers wrap.
    Sum,
    /// The greater number.
    Max,
    /// An integer's high and low halves are `a` and `b` of the map `x -> a * x + b`, which wraps in
    /// half the width. The result is `left(right(x))`, so ranks must be combined in order.
    Compose,
}

impl Reduction {
    /// Whether ranks may be combined in any order.
    ///
    /// ```
    /// # use stridefuzz_oracles::{DType, collective::*};
    /// assert!(Reduction::Sum.commutes() && !Reduction::Compose.commutes());
    /// ```
    pub fn commutes(self) -> bool {
        self != Self::Compose
    }

    /// Combines the bits of two numbers. `left` comes from the lower ranks.
    ///
    /// ```
    /// # use stridefuzz_oracles::{DType, collective::*};
    /// assert_eq!(Reduction::Sum.apply(DType::U8, 200, 100), 44);
    /// ```
    pub fn apply(self, dtype: DType, left: u64, right: u64) -> u64 {
        match (self, dtype.decode(left), dtype.decode(right)) {
            (Self::Sum, Number::Int(x), Number::Int(y)) => dtype.encode(Number::Int(x + y)),
            (Self::Sum, x, y) => dtype.encode(Number::Float(x.to_f64() + y.to_f64())),
            (Self::Max, x, y) if x < y => right,
            (Self::Max, ..) => left,
            (Self::Compose, ..) => {
                let half = 4 * dtype.size();
                let low = |bits: u64| bits & ((1 << half) - 1);
                let a = left >> half;
                low(a * (right >> half)) << half | low(a * low(right) + low(left))
            }
        }
    }
}
