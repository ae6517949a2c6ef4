//! What differs between the two backends: the device, and the buffer behind a tensor.

use candle_core::{Device, Tensor};
use stridefuzz::SubjectError;

pub const IS_CUDA: bool = cfg!(feature = "cuda");

pub fn device() -> Result<Device, SubjectError> {
    if IS_CUDA {
        return Ok(Device::new_cuda(0)?);
    }
    // Handing each small case to another thread takes longer than the case. candle still splits
    // its work for as many threads as RAYON_NUM_THREADS says.
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1);
    pool.use_current_thread().build_global()?;
    Ok(Device::Cpu)
}

/// A buffer on the card.
pub struct Buffer {
    pub address: u64,
    pub elements: usize,
}

impl Buffer {
    #[cfg(not(feature = "cuda"))]
    pub fn of(_: &Tensor) -> Option<Self> {
        None
    }

    #[cfg(feature = "cuda")]
    pub fn of(tensor: &Tensor) -> Option<Self> {
        use candle_core::cuda_backend::CudaStorageSlice::*;
        use candle_core::cuda_backend::cudarc::driver::{CudaSlice, DevicePtr};

        fn new<T>(slice: &CudaSlice<T>) -> Buffer {
            Buffer {
                address: slice.device_ptr(slice.stream()).0,
                elements: slice.len(),
            }
        }
        let (storage, _) = tensor.storage_and_layout();
        let candle_core::Storage::Cuda(storage) = &*storage else {
            return None;
        };
        Some(match &storage.slice {
            U8(slice) => new(slice),
            U32(slice) => new(slice),
            I16(slice) => new(slice),
            I32(slice) => new(slice),
            I64(slice) => new(slice),
            F16(slice) => new(slice),
            BF16(slice) => new(slice),
            F32(slice) => new(slice),
            F64(slice) => new(slice),
            _ => return None,
        })
    }
}
