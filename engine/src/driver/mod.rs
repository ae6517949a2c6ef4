//! Everything that calls the CUDA driver. All work goes to the default stream, in order, so it
//! needs no events.

mod buffer;
mod family;
mod kernel;

use std::sync::Arc;

use cudarc::driver::{CudaContext, sys};

pub(crate) use buffer::Buffer;
pub(crate) use family::{Family, Kernel, family};
pub(crate) use kernel::{Grid, WARP, argument};

use crate::{Error, Result};

/// A GPU. Clones share it, and arrays keep it open.
#[derive(Debug, Clone)]
pub struct Device(Arc<Shared>);

#[derive(Debug)]
struct Shared {
    context: Arc<CudaContext>,
    kernels: kernel::Kernels,
}

impl Device {
    /// Opens the card numbered `ordinal`, from 0.
    pub fn open(ordinal: u16) -> Result<Self> {
        // SAFETY: this loads the CUDA driver, whose initialisers ask nothing of the caller.
        if !unsafe { sys::is_culib_present() } {
            return Err(Error::NoDriver);
        }
        let context =
            CudaContext::new(ordinal.into()).map_err(|cause| Error::NoDevice { ordinal, cause })?;
        Ok(Self(Arc::new(Shared {
            context,
            kernels: Default::default(),
        })))
    }

    pub fn name(&self) -> Result<String> {
        Ok(self.0.context.name()?)
    }

    /// Waits for all work so far. Downloads do so by themselves.
    pub fn synchronize(&self) -> Result<()> {
        Ok(self.0.context.synchronize()?)
    }

    /// Makes this the calling thread's device.
    fn bind(&self) -> Result<()> {
        Ok(self.0.context.bind_to_thread()?)
    }
}

/// Handles to the same card are equal, since they share its primary context.
impl PartialEq for Device {
    fn eq(&self, other: &Self) -> bool {
        self.0.context.ordinal() == other.0.context.ordinal()
    }
}
