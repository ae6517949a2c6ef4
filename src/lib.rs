//! Differential fuzzing of GPU array code, on a checking virtual GPU.
//!
//! Implement [`array::Subject`] for an engine and attach it to a [`Harness`]. The command line,
//! `cargo fuzz`, proptest and replay all generate and check cases through that.

pub mod access_chain;
pub mod array;
#[cfg(feature = "engine")]
pub mod builtin;
#[cfg(feature = "cli")]
pub mod cli;
pub mod collective;
pub mod encoding;
pub mod property;

// For this project's own tests and benchmarks, and for `fuzz_target!`. They may change at any time.
#[doc(hidden)]
pub mod entropy;
#[doc(hidden)]
pub mod family;
#[doc(hidden)]
pub mod kernel;
pub mod known;
#[cfg(feature = "libfuzzer")]
#[doc(hidden)]
pub mod libfuzzer;
#[doc(hidden)]
pub mod report;
#[doc(hidden)]
pub mod shrink;
#[doc(hidden)]
pub mod sizes;

mod batch;
#[cfg(feature = "cli")]
mod campaign;
#[cfg(feature = "cli")]
mod coverage;
mod device_memory;
mod harness;
mod isolation;
mod monitor;
#[cfg(feature = "cli")]
mod mutation;
mod panics;
#[cfg(feature = "cli")]
mod python;
mod source;
mod test;
mod verdict;

pub(crate) use harness::Checker;
pub use harness::{Attach, Harness};
pub use monitor::Device;
pub(crate) use monitor::{Failure, Monitor};
#[doc(inline)]
pub use shrink::Failing;
#[doc(inline)]
pub use stridefuzz_oracles::{Case, DType, Number, ParseError};
pub use test::Test;
pub use verdict::{Agreement, Blocks, Finding, Kind, Verdict};
pub use {arbitrary, proptest};
#[doc(hidden)]
pub use {stridefuzz_oracles as oracles, stridefuzz_vgpu as vgpu};

/// Any error from a subject.
pub type SubjectError = Box<dyn std::error::Error + Send + Sync>;

/// The error with which a subject says that it lacks something, as opposed to refusing it.
#[derive(Clone, Debug, thiserror::Error)]
#[error("unsupported: {0}")]
pub struct Unsupported(pub String);

/// The error with which a subject says that a program it started crashed or hung. That is a
/// finding, and never a refusal.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{how}")]
pub struct Lost {
    pub kind: Kind,
    /// Follows the operation's name in the finding's title.
    pub how: String,
}
