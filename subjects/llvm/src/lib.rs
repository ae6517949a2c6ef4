//! LLVM's tools as stridefuzz subjects. Each runs as a child process, on many items at once.

mod assembler;
#[cfg(feature = "access_chain")]
pub mod chains;
mod tool;

use stridefuzz::{Harness, SubjectError};

/// Attaches `llvm-mc`, for the target `encoding`.
pub fn attach_assembler(harness: &mut Harness) -> Result<(), SubjectError> {
    harness.encoding(assembler::Assembler::open()?);
    Ok(())
}

/// Attaches everything: `opt`, `llc`, `llvm-spirv` and `llvm-mc`.
#[cfg(feature = "access_chain")]
pub fn attach(harness: &mut Harness) -> Result<(), SubjectError> {
    harness.access_chains(chains::evaluators()?);
    attach_assembler(harness)
}
