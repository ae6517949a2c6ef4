//! Campaigns: a supervisor shares a budget among workers, and keeps what they find.
//!
//! `fuzz` starts a `runner` for each job, which takes turns from the `schedule` and follows a
//! `worker` through each. `findings` are `saved` in the `store` beside each target's `corpus`, from
//! where a later run will `resume` them, or `merge` them with another's.

mod corpus;
mod files;
mod findings;
mod fuzz;
mod merge;
mod outcome;
mod resume;
mod runner;
pub mod saved;
mod schedule;
mod store;
mod worker;

pub use files::{make_room_for, writable, write_whole};
pub use fuzz::Campaign;
pub use merge::merge;
pub use outcome::{Outcome, Recorded, Reproducer, cpu_seconds};
pub use schedule::Budget;
pub use store::Store;
pub use worker::serve;

pub use crate::isolation::{Sandbox, Tally, investigate, is_worker};
