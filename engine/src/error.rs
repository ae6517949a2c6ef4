use cudarc::driver::DriverError;

use crate::{DType, LayerError, MAX_INDICES, MAX_RANK};

pub type Result<T> = std::result::Result<T, Error>;

/// Why a request was refused, or what the driver could not do.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error("no CUDA driver is installed (libcuda was not found)")]
    NoDriver,
    #[error("cannot open CUDA device {ordinal}: {cause}")]
    NoDevice { ordinal: u16, cause: DriverError },
    #[error("the CUDA driver failed: {0}")]
    Driver(#[from] DriverError),
    #[error("there is no room for {bytes} bytes")]
    OutOfMemory { bytes: usize },
    #[error("the operands are on different devices")]
    DifferentDevices,

    #[error("{0} axes are more than the limit of {MAX_RANK}")]
    TooManyAxes(usize),
    #[error("the array's size is too large to represent")]
    TooLarge,
    #[error("the shape needs {expected} bytes, but {given} were given")]
    WrongByteCount { expected: usize, given: usize },
    #[error("a bool must be the byte 0 or 1")]
    InvalidBool,

    #[error("axis {axis} is out of range for rank {rank}")]
    AxisOutOfRange { axis: isize, rank: usize },
    #[error("axis {0} is named twice")]
    RepeatedAxis(usize),
    #[error("{given} axes were given for an array of rank {rank}")]
    WrongAxisCount { given: usize, rank: usize },
    #[error("a step cannot be zero")]
    ZeroStep,
    #[error("cannot squeeze axis {axis}, whose length is {length}")]
    CannotSqueeze { axis: usize, length: usize },
    #[error("cannot broadcast shape {from:?} to {to:?}")]
    CannotBroadcast { from: Vec<usize>, to: Vec<usize> },
    #[error("cannot reshape {from:?} to {to:?}")]
    CannotReshape { from: Vec<usize>, to: Vec<isize> },
    #[error("this reshape needs a copy")]
    NeedsCopy,
    #[error("expected shape {expected:?}, found {found:?}")]
    WrongShape {
        expected: Vec<usize>,
        found: Vec<usize>,
    },
    #[error("a window of {size} does not fit in an axis of {length}")]
    WindowTooLong { size: usize, length: usize },
    #[error("there are no arrays to join")]
    NothingToJoin,
    #[error("axis {axis} is empty, so only zeros can pad it")]
    NothingToPadWith { axis: usize },
    #[error("cannot write to a view in which positions may share an element")]
    RepeatedElements,

    #[error("expected {expected}, found {found}")]
    WrongDType { expected: DType, found: DType },
    #[error("{dtype} is not {needed}")]
    UnsuitableDType { dtype: DType, needed: &'static str },
    #[error("an empty axis has no least or greatest element")]
    EmptyReduction,
    #[error("ids of shape {ids:?} cannot gather from shape {from:?}")]
    CannotGather { from: Vec<usize>, ids: Vec<usize> },
    #[error("ids of shape {ids:?} cannot scatter shape {from:?} into {into:?}")]
    CannotScatter {
        into: Vec<usize>,
        ids: Vec<usize>,
        from: Vec<usize>,
    },
    #[error("eps must be finite and not negative, but is {0}")]
    BadEpsilon(f64),
    #[error("an id is out of range for an axis of length {length}")]
    IdOutOfRange { length: usize },

    #[error(transparent)]
    Layer(#[from] LayerError),

    #[error("step {step} of the path names no part of the record")]
    NoSuchPart { step: usize },
    #[error("{0} index arrays are more than the limit of {MAX_INDICES}")]
    TooManyIndices(usize),
    #[error("the path does not end at a scalar")]
    NotScalar,

    #[error("{len} bytes at offset {offset} are not inside a buffer of {bytes}")]
    OutsideBuffer {
        offset: usize,
        len: usize,
        bytes: usize,
    },
    #[error("at offset {offset} and extent {extent}, elements are misaligned or overlap")]
    BadSpan { offset: usize, extent: usize },
    #[error("one side has {expected} {what}, and the other {found}")]
    RanksDisagree {
        what: &'static str,
        expected: usize,
        found: usize,
    },
    #[error("a reduction needs a rank")]
    NoRanks,
}
