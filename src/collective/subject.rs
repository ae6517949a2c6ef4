//! What a collective library implements to be fuzzed.

use stridefuzz_oracles::collective::{Collective, Memory};

use super::Probe;
use crate::{SubjectError, Unsupported};

/// A collective library under test. It is asked only what the MPI standard defines.
///
/// ```
/// use stridefuzz::collective::{Collective, Memory, Operation, Subject};
/// use stridefuzz::{SubjectError, Test};
///
/// /// A library that can broadcast.
/// struct Broadcaster;
///
/// impl Subject for Broadcaster {
///     fn supports(&self, call: &Collective) -> bool {
///         call.operation == Operation::Bcast
///     }
///
///     fn run(&mut self, call: &Collective, memory: &mut [Memory]) -> Result<(), SubjectError> {
///         let data = memory[call.root].receive.load(call.element, call.role(call.root).inputs[0]);
///         for rank in call.ranks() {
///             for block in call.role(rank).outputs {
///                 memory[rank].receive.store(call.element, block, &data);
///             }
///         }
///         Ok(())
///     }
/// }
///
/// let test = Test::new(|harness| Ok(harness.collective(Broadcaster)));
/// test.cases(10).without_corpus().run();
/// ```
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
///
/// ```
/// # use stridefuzz::{SubjectError, collective::Breakdown};
/// let error: SubjectError = Breakdown::Deadlock { waiting: vec![0, 2] }.into();
/// assert_eq!(error.to_string(), "ranks [0, 2] never return");
/// ```
#[derive(Clone, Debug, thiserror::Error)]
pub enum Breakdown {
    /// A rank's process died.
    #[error("rank {rank} dies")]
    Crash {
        /// The first to die.
        rank: usize,
        /// Its last words, for the report.
        details: Vec<String>,
    },
    /// Some ranks wait for ever.
    #[error("ranks {waiting:?} never return")]
    Deadlock {
        /// Those that have not returned.
        waiting: Vec<usize>,
    },
    /// The ranks were stopped, or never started, for a reason that proves nothing.
    #[error("{0}")]
    GaveUp(String),
}
