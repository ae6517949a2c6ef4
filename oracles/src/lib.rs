//! What a fuzzing case is, its text form, and its right answer.
//!
//! Everything here is plain on purpose: an oracle that shares tricks with an engine shares its bugs.
#![forbid(unsafe_code)]
#![warn(missing_docs)]

pub mod access_chain;
pub mod array;
mod case;
pub mod collective;
mod dtype;
pub mod encoding;
#[doc(hidden)]
pub mod kernel;
#[doc(hidden)]
pub mod syntax;

pub use case::{Case, FORMAT_VERSION, MAX_CASE_BYTES, ParseError};
pub use dtype::{DType, FloatFormat, Number};

/// Scrambles all 64 bits of `x` (the SplitMix64 step). Stored cases depend on its values.
#[doc(hidden)]
pub fn scramble(x: u64) -> u64 {
    let x = x.wrapping_add(0x9e37_79b9_7f4a_7c15);
    let x = (x ^ (x >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let x = (x ^ (x >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    x ^ (x >> 31)
}
