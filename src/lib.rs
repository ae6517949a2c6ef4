//! Differential fuzzing of GPU array code, on a checking virtual GPU.
//!
//! Implement [`array::Subject`] for an engine and attach it to a [`Harness`]. The command line,
//! `cargo fuzz`, proptest and replay all generate and check cases through that.

pub mod access_chain;
pub mod array;
mod batch;
#[cfg(feature = "engine")]
pub mod builtin;
#[cfg(feature = "cli")]
mod campaign;
#[cfg(feature = "cli")]
pub mod cli;
pub mod collective;
#[cfg(feature = "cli")]
mod coverage;
pub mod device_memory;
pub mod encoding;
pub mod entropy;
pub mod family;
mod harness;
mod isolation;
pub mod kernel;
#[cfg(feature = "libfuzzer")]
pub mod libfuzzer;
mod monitor;
#[cfg(feature = "cli")]
mod mutation;
mod panics;
pub mod property;
#[cfg(feature = "cli")]
pub mod python;
pub mod report;
pub mod shrink;
pub mod sizes;
pub mod source;
mod verdict;

pub use harness::{Attach, Checker, Harness};
pub use monitor::{Device, Failure, Monitor, describe as describe_fault};
pub use panics::Panic;
pub use stridefuzz_oracles::{self as oracles, Case, DType};
pub use stridefuzz_vgpu as vgpu;
pub use verdict::{Agreement, Blocks, Finding, Kind, Verdict};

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
