//! Findings and totals, for people and for scripts.

#[cfg(feature = "cli")]
pub(crate) mod html;
#[cfg(feature = "cli")]
pub(crate) mod json;
#[cfg(feature = "cli")]
pub(crate) mod junit;
#[cfg(feature = "cli")]
pub(crate) mod markdown;
#[cfg(feature = "cli")]
mod place;
#[cfg(feature = "cli")]
pub(crate) mod progress;
#[cfg(feature = "cli")]
pub(crate) mod sarif;
#[cfg(feature = "cli")]
mod summary;
mod text;

#[cfg(feature = "cli")]
pub(crate) use summary::{describe_recorded, summarize};
pub use text::describe;
#[cfg(feature = "cli")]
pub(crate) use text::inert;
pub(crate) use text::printable;
