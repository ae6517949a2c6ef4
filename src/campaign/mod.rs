//! Campaigns. The subject runs only in worker processes, so that its crash or hang costs one worker
//! and not the run. The supervisor deals in cases as text, and never loads a subject.

mod fuzz;
mod investigate;
mod outcome;
mod process;
mod protocol;
mod runner;
mod sandbox;
mod slot;
mod store;
mod worker;

pub use fuzz::{Budget, Campaign};
pub use investigate::investigate;
pub use outcome::{Outcome, Recorded, Reproducer, Tally, cpu_seconds};
pub use sandbox::Sandbox;
pub use slot::note_activity;
pub use store::{Store, case_file, make_room_for, write_whole};
pub use worker::{is_worker, serve};
