//! Strided arrays on an NVIDIA GPU, with NumPy's semantics but no type promotion.
//!
//! ```no_run
//! use stridefuzz_engine::{Binary, Device, Reduction};
//!
//! let device = Device::open(0)?;
//! let a = device.upload(&[1.0f32, 2.0, 3.0, 4.0, 5.0, 6.0], &[2, 3])?;
//! let products = a.binary(Binary::Multiply, &a.flip(&[0])?)?;
//! let sums = products.reduce(Reduction::Sum, &[-1], false)?;
//! assert_eq!(sums.to_vec::<f32>()?, [32.0, 32.0]);
//! # Ok::<(), stridefuzz_engine::Error>(())
//! ```
//!
//! The kernels come compiled, so the crate needs a driver (CUDA 12 or later) and no toolkit.

mod arrange;
mod array;
pub mod collective;
mod copy;
mod divisor;
mod driver;
mod dtype;
mod elementwise;
mod error;
mod in_place;
mod index;
mod lanes;
mod layers;
mod layout;
mod records;
mod reduce;
pub mod sources;
mod sweep;
mod walk;

pub use arrange::PadMode;
pub use array::Array;
pub use copy::Copying;
pub use driver::Device;
pub use dtype::{DType, Element};
pub use elementwise::{Binary, Comparison, Unary};
pub use error::{Error, Result};
pub use half::{bf16, f16};
pub use index::Scatter;
pub use layers::*;
pub use layout::{MAX_RANK, Order, Slice};
pub use records::{MAX_INDICES, Path, Pointer, Record, Step};
pub use reduce::Reduction;
