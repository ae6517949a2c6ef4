//! The collective operations, and the reductions that some of them apply.

use strum::{Display, EnumString, IntoStaticStr, VariantArray};

use super::Counting;
use crate::{DType, Number};

/// Each means what the MPI function of its name does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum Operation {
    Bcast,
    Gather,
    Gatherv,
    Scatter,
    Scatterv,
    Allgather,
    Allgatherv,
    Alltoall,
    Alltoallv,
    Reduce,
    Allreduce,
    ReduceScatter,
    ReduceScatterBlock,
    Scan,
}

impl Operation {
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

    pub fn has_root(self) -> bool {
        use Operation::*;
        matches!(self, Bcast | Gather | Gatherv | Scatter | Scatterv | Reduce)
    }

    pub fn has_displacements(self) -> bool {
        use Operation::*;
        matches!(self, Gatherv | Scatterv | Allgatherv | Alltoallv)
    }

    pub fn reduces(self) -> bool {
        use Operation::*;
        self.scatters_a_reduction() || matches!(self, Reduce | Allreduce | Scan)
    }

    pub fn scatters_a_reduction(self) -> bool {
        matches!(self, Self::ReduceScatter | Self::ReduceScatterBlock)
    }
}

/// An associative operation, applied lane by lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString, VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum Reduction {
    Sum,
    Max,
    /// An integer's high and low halves are `a` and `b` of the map `x -> a * x + b`, which wraps in
    /// half the width. The result is `left(right(x))`, so ranks must be combined in order.
    Compose,
}

impl Reduction {
    pub fn commutes(self) -> bool {
        self != Self::Compose
    }

    /// Combines the bits of two numbers. `left` comes from the lower ranks.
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
