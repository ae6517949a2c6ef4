//! The built-in subject: the project's own engine.

mod array;

pub use array::Arrays;

use crate::{Harness, SubjectError};

/// Attaches the engine, for every family that it has.
pub fn attach(harness: &mut Harness) -> Result<(), SubjectError> {
    harness.array(Arrays::open()?);
    Ok(())
}
