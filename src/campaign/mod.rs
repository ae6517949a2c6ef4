//! Campaigns: a supervisor shares a budget among workers, and keeps what they find.

mod fuzz;
mod outcome;
mod runner;
mod store;
mod worker;

pub use fuzz::{Budget, Campaign};
pub use outcome::{Outcome, Recorded, Reproducer, cpu_seconds};
pub use store::{Store, case_file, make_room_for, write_whole};
pub use worker::serve;

pub use crate::isolation::{Sandbox, Tally, investigate, is_worker};
