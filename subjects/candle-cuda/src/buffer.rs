//! The device buffer behind a tensor.

use candle_core::cuda_backend::CudaStorageSlice;
use candle_core::cuda_backend::cudarc::driver::{CudaSlice, DevicePtr};
use candle_core::{Storage, Tensor};

pub struct Buffer {
    pub address: u64,
    pub elements: usize,
}

impl Buffer {
    pub fn of(tensor: &Tensor) -> Option<Self> {
        let (storage, _) = tensor.storage_and_layout();
        let Storage::Cuda(storage) = &*storage else {
            return None;
        };
        Some(match &storage.slice {
            CudaStorageSlice::U8(slice) => Self::new(slice),
            CudaStorageSlice::U32(slice) => Self::new(slice),
            CudaStorageSlice::I16(slice) => Self::new(slice),
            CudaStorageSlice::I32(slice) => Self::new(slice),
            CudaStorageSlice::I64(slice) => Self::new(slice),
            CudaStorageSlice::F16(slice) => Self::new(slice),
            CudaStorageSlice::BF16(slice) => Self::new(slice),
            CudaStorageSlice::F32(slice) => Self::new(slice),
            CudaStorageSlice::F64(slice) => Self::new(slice),
            _ => return None,
        })
    }

    fn new<T>(slice: &CudaSlice<T>) -> Self {
        Self {
            address: slice.device_ptr(slice.stream()).0,
            elements: slice.len(),
        }
    }
}
