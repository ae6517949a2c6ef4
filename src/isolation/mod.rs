//! Crash isolation, for the command line and for tests. The subject runs only in worker processes,
//! so that its crash or hang costs one worker and not the run. The supervisor deals in cases as
//! text, and never loads a subject.

// Only the command line runs campaigns.
#![cfg_attr(not(feature = "cli"), allow(dead_code, unused_imports))]

pub mod cases;
pub mod investigate;
mod last_words;
pub mod memory;
pub mod process;
pub mod protocol;
pub mod sandbox;
pub mod slot;
mod tally;
pub mod worker;

pub use investigate::investigate;
pub use process::Launch;
pub use sandbox::Sandbox;
pub use slot::note_activity;
pub use tally::Tally;
pub use worker::{is_worker, serve};
