//! The built-in subject: the project's own engine.

mod access_chain;
mod array;
mod collective;

use self::access_chain::Records;
use self::array::Arrays;
use self::collective::Collectives;
use crate::{Harness, SubjectError};

/// Attaches the engine, for every family that it has.
///
/// ```
/// # use stridefuzz::{Device, Harness, builtin};
/// let harness = Harness::open(Device::Virtual, builtin::attach).unwrap();
/// assert!(harness.targets().contains(&"matmul".into()));
/// ```
pub fn attach(harness: &mut Harness) -> Result<(), SubjectError> {
    harness.array(Arrays::open()?);
    harness.access_chains(vec![Box::new(Records(stridefuzz_engine::Device::open(0)?))]);
    harness.collective(Collectives::open()?);
    Ok(())
}
