//! What a collective library implements to be fuzzed.

use stridefuzz_oracles::collective::{Collective, Memory};

use super::Probe;
use crate::{SubjectError, Unsupported};

/// A collective library under test. It is asked only what the MPI standard defines.
pub trait Subject {
    /// Whether the library has this call. The generator asks nothing else of it.
    fn supports(&self, call: &Collective) -> bool;

    /// Gives each rank its `memory`, makes the call on all of them, and reads `memory` back.
    /// [`Collective::role`] says where a rank's data is.
    ///
    /// A subject whose ranks are processes reports their loss as a [`Breakdown`].
    fn run(&mut self, call: &Collective, memory: &mut [Memory]) -> Result<(), SubjectError>;

    /// Whether the library also takes the calls that are [large](Collective::is_large), with counts
    /// past `INT_MAX`. Its buffers must be in device memory.
    fn supports_large(&self) -> bool {
        false
    }

    /// Makes a large call: allocates each buffer by itself, [`Collective::buffer_len`] bytes long,
    /// and makes the call inside [`Probe::around`].
    fn run_large(&mut self, call: &Collective, _probe: &mut Probe<'_>) -> Result<(), SubjectError> {
        Err(Unsupported(format!("a large {}", call.name())).into())
    }

    /// Called after a finding, which may have left messages on their way or memory overwritten.
    fn recover(&mut self) {}

    /// Whether the next call can run without a costly restart. If not, a campaign starts a new
    /// worker, and draws calls like the last one less often.
    fn still_works(&mut self) -> bool {
        true
    }
}

/// The error with which a subject says that its ranks did not all come back.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Breakdown {
    #[error("rank {rank} dies")]
    Crash { rank: usize, details: Vec<String> },
    #[error("ranks {waiting:?} never return")]
    Deadlock { waiting: Vec<usize> },
    /// The ranks were stopped, or never started, for a reason that proves nothing.
    #[error("{0}")]
    GaveUp(String),
}
