use cudarc::driver::sys::CUresult::CUDA_ERROR_OUT_OF_MEMORY;
use cudarc::driver::{DriverError, result};

use super::Device;
use crate::{Element, Error, Result};

/// An allocation on a device. An empty one has the address 0 and costs no driver call.
#[derive(Debug)]
pub(crate) struct Buffer {
    device: Device,
    address: u64,
    bytes: usize,
}

impl Buffer {
    /// The contents are undefined until a kernel writes them.
    pub fn unfilled(device: &Device, bytes: usize) -> Result<Self> {
        let mut address = 0;
        if bytes > 0 {
            device.bind()?;
            // SAFETY: the context is current, and only its default stream uses the memory.
            let allocated = unsafe {
                if device.0.context.has_async_alloc() {
                    result::malloc_async(result::stream::null(), bytes)
                } else {
                    result::malloc_sync(bytes)
                }
            };
            address = allocated.map_err(|error| match error {
                DriverError(CUDA_ERROR_OUT_OF_MEMORY) => Error::OutOfMemory { bytes },
                error => error.into(),
            })?;
        }
        Ok(Self {
            device: device.clone(),
            address,
            bytes,
        })
    }

    pub fn upload<T: Element>(device: &Device, elements: &[T]) -> Result<Self> {
        let buffer = Self::unfilled(device, size_of_val(elements))?;
        if buffer.bytes > 0 {
            // SAFETY: allocating made the context current, and the buffer is as long as the slice.
            unsafe { result::memcpy_htod_sync(buffer.address, elements) }?;
        }
        Ok(buffer)
    }

    /// Overwrites bytes, from `start` bytes in.
    pub fn write(&self, start: usize, bytes: &[u8]) -> Result<()> {
        assert!(
            start + bytes.len() <= self.bytes,
            "a write lies inside its buffer"
        );
        if !bytes.is_empty() {
            self.device.bind()?;
            // SAFETY: the range was checked, and the context is current.
            unsafe { result::memcpy_htod_sync(self.address + start as u64, bytes) }?;
        }
        Ok(())
    }

    /// Reads `count` elements, from `start` bytes in.
    ///
    /// # Safety
    /// If `T` is `bool`, each of those bytes is 0 or 1.
    pub unsafe fn download<T: Element>(&self, start: usize, count: usize) -> Result<Vec<T>> {
        let bytes = count * size_of::<T>();
        assert!(
            start + bytes <= self.bytes,
            "a download lies inside its buffer"
        );
        let mut elements = Vec::new();
        elements
            .try_reserve_exact(count)
            .map_err(|_| Error::OutOfMemory { bytes })?;
        elements.resize(count, T::default());
        if count > 0 {
            self.device.bind()?;
            // SAFETY: the range was checked, and any bytes make a valid element but for a bool.
            unsafe { result::memcpy_dtoh_sync(&mut elements, self.address + start as u64) }?;
        }
        Ok(elements)
    }

    pub fn device(&self) -> &Device {
        &self.device
    }

    pub fn address(&self) -> u64 {
        self.address
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        // Freeing fails only in a broken context, which the next operation reports.
        if self.bytes > 0 && self.device.bind().is_ok() {
            // SAFETY: the allocation is ours alone, and is freed after the work queued on it.
            let _ = unsafe {
                if self.device.0.context.has_async_alloc() {
                    result::free_async(self.address, result::stream::null())
                } else {
                    result::free_sync(self.address)
                }
            };
        }
    }
}
