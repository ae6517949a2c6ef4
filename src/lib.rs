//! Differential fuzzing of GPU array code, on a checking virtual GPU.
//!
//! Implement [`array::Subject`] for an engine, and write a function that attaches it to a
//! [`Harness`]. Each way of fuzzing is then one line:
//!
//! | Way in | Feature | Line |
//! |---|---|---|
//! | A `#[test]` | | [`Test::new(attach).run()`](Test) |
//! | A cargo-fuzz target | `libfuzzer` | `stridefuzz::fuzz_target!("reshape", attach);` |
//! | A command line | `cli` | `stridefuzz::cli::main(attach)` |
//!
//! ```
//! # use stridefuzz::builtin::attach;
//! stridefuzz::Test::new(attach).targets(["reduce"]).cases(20).without_corpus().run();
//! ```
//!
//! [`collective`], [`access_chain`] and [`encoding`] each have a `Subject` of their own. The
//! generators also work alone, under proptest or `arbitrary`: see [`property`].
//!
//! The default features are `cli` and `engine`, the built-in subject. Turn them off to keep your
//! own version of cudarc.
#![warn(missing_docs)]

pub mod access_chain;
pub mod array;
#[cfg(feature = "engine")]
pub mod builtin;
#[cfg(feature = "cli")]
pub mod cli;
pub mod collective;
pub mod encoding;
pub mod property;
#[cfg(feature = "cli")]
pub mod python;

// For this project's own tests and benchmarks, and for `fuzz_target!`. They may change at any time.
#[doc(hidden)]
pub mod entropy;
#[doc(hidden)]
pub mod family;
#[doc(hidden)]
pub mod kernel;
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
mod known;
mod monitor;
#[cfg(feature = "cli")]
mod mutation;
mod panics;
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
///
/// ```
/// # use stridefuzz::{Kind, Lost, SubjectError, Unsupported};
/// fn axis(axis: i64) -> Result<usize, SubjectError> {
///     Ok(usize::try_from(axis)?)
/// }
/// assert!(axis(-1).is_err());
/// ```
pub type SubjectError = Box<dyn std::error::Error + Send + Sync>;

/// The error with which a subject says that it lacks something, as opposed to refusing it.
///
/// ```
/// # use stridefuzz::{Kind, Lost, SubjectError, Unsupported};
/// let error: SubjectError = Unsupported("grouped convolutions".into()).into();
/// assert_eq!(error.to_string(), "unsupported: grouped convolutions");
/// ```
#[derive(Clone, Debug, thiserror::Error)]
#[error("unsupported: {0}")]
pub struct Unsupported(pub String);

/// The error with which a subject says that a program it started crashed or hung. That is a
/// finding, and never a refusal.
///
/// ```
/// # use stridefuzz::{Kind, Lost, SubjectError, Unsupported};
/// let error: SubjectError = Lost { kind: Kind::Hang, how: "never returns".into() }.into();
/// assert!(error.is::<Lost>());
/// ```
#[derive(Clone, Debug, thiserror::Error)]
#[error("{how}")]
pub struct Lost {
    /// [`Kind::Crash`] or [`Kind::Hang`].
    pub kind: Kind,
    /// Its first line follows the operation's name in the finding's title. The rest are details.
    pub how: String,
}
