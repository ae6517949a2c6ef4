//! Findings and totals, for people and for scripts.

#[cfg(feature = "cli")]
pub(crate) mod json;
#[cfg(feature = "cli")]
pub(crate) mod progress;
mod text;

pub use text::describe;
pub(crate) use text::printable;
#[cfg(feature = "cli")]
pub(crate) use text::{describe_recorded, summarize};
