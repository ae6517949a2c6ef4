//! MPI-style collectives among ranks whose buffers share a device.
//!
//! A call takes every rank's [`Span`]s, in the order of the ranks, so the v forms need nothing more.
//! It is in place where an input is also an output. Across an intercommunicator, the inputs are one
//! group's and the outputs the other's. Work is queued: [`Device::synchronize`] waits for it.
//!
//! ```no_run
//! use stridefuzz_engine::collective::{Collectives, Combine, RankBuffer};
//! use stridefuzz_engine::{DType, Device};
//!
//! let device = Device::open(0)?;
//! let bytes = Collectives::new(&device, DType::U8, 1)?;
//! let buffers = [RankBuffer::new(&device, 2)?, RankBuffer::new(&device, 2)?];
//! buffers[0].write(0, &[1, 2])?;
//! buffers[1].write(0, &[10, 20])?;
//! let spans = [bytes.span(&buffers[0], 0, 2, 1)?, bytes.span(&buffers[1], 0, 2, 1)?];
//! bytes.all_reduce(Combine::Sum, &spans, &spans)?;
//! assert_eq!(buffers[0].read(0, 2)?, [11, 22]);
//! # Ok::<(), stridefuzz_engine::Error>(())
//! ```

mod exchange;
mod reduce;
mod span;
mod step;

pub use span::{RankBuffer, Span};
pub use step::Combine;

use crate::{DType, Device, Error, Result};

/// The collectives on one kind of element: `lanes` packed numbers.
#[derive(Debug, Clone)]
pub struct Collectives {
    device: Device,
    dtype: DType,
    /// The bytes of data in an element.
    size: usize,
}

impl Collectives {
    pub fn new(device: &Device, dtype: DType, lanes: usize) -> Result<Self> {
        dtype.require_number()?;
        let size = lanes.checked_mul(dtype.size()).ok_or(Error::TooLarge)?;
        Ok(Self {
            device: device.clone(),
            dtype,
            size,
        })
    }
}

fn require_equal(what: &'static str, expected: usize, found: usize) -> Result<()> {
    if expected != found {
        return Err(Error::RanksDisagree {
            what,
            expected,
            found,
        });
    }
    Ok(())
}
