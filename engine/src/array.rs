//! The array type: transfers, and the views that cost nothing.

use std::sync::Arc;

use crate::driver::Buffer;
use crate::layout::Layout;
use crate::{DType, Device, Element, Error, Order, Result, Slice};

/// A view of device memory. Clones and views share the storage, which only
/// [`copy_from`](Self::copy_from) and [`binary_in_place`](Self::binary_in_place) change.
///
/// Wherever an axis is an `isize`, a negative one counts from the end.
#[derive(Debug, Clone)]
pub struct Array {
    storage: Arc<Buffer>,
    dtype: DType,
    layout: Layout,
}

impl Device {
    /// Copies row-major elements to the device.
    pub fn upload<T: Element>(&self, elements: &[T], shape: &[usize]) -> Result<Array> {
        self.upload_as(elements, T::DTYPE, shape)
    }

    /// Copies row-major, little-endian elements to the device.
    pub fn upload_bytes(&self, bytes: &[u8], dtype: DType, shape: &[usize]) -> Result<Array> {
        if dtype == DType::Bool && bytes.iter().any(|&byte| byte > 1) {
            return Err(Error::InvalidBool);
        }
        self.upload_as(bytes, dtype, shape)
    }

    fn upload_as<T: Element>(&self, data: &[T], dtype: DType, shape: &[usize]) -> Result<Array> {
        let layout = Layout::dense(shape)?;
        let (expected, given) = (byte_count(&layout, dtype)?, size_of_val(data));
        if expected != given {
            return Err(Error::WrongByteCount { expected, given });
        }
        Ok(Array {
            storage: Arc::new(Buffer::upload(self, data)?),
            dtype,
            layout,
        })
    }

    /// A row-major array for a kernel to fill. Until then its elements are unspecified.
    pub fn unfilled(&self, dtype: DType, shape: &[usize]) -> Result<Array> {
        let layout = Layout::dense(shape)?;
        let storage = Arc::new(Buffer::unfilled(self, byte_count(&layout, dtype)?)?);
        Ok(Array {
            storage,
            dtype,
            layout,
        })
    }
}

fn byte_count(layout: &Layout, dtype: DType) -> Result<usize> {
    let bytes = (layout.len() as isize).checked_mul(dtype.size() as isize);
    Ok(bytes.ok_or(Error::TooLarge)? as usize)
}

impl Array {
    pub fn device(&self) -> &Device {
        self.storage.device()
    }

    pub fn dtype(&self) -> DType {
        self.dtype
    }

    pub fn shape(&self) -> &[usize] {
        self.layout.shape()
    }

    /// In elements. They are all zero in an empty array.
    pub fn strides(&self) -> &[isize] {
        self.layout.strides()
    }

    /// How many elements into the storage the first element lies.
    pub fn offset(&self) -> usize {
        self.layout.offset()
    }

    pub fn rank(&self) -> usize {
        self.layout.rank()
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.layout.len()
    }

    pub fn is_empty(&self) -> bool {
        self.layout.is_empty()
    }

    /// The same for two live arrays exactly when they share their storage.
    pub fn storage_id(&self) -> usize {
        Arc::as_ptr(&self.storage).addr()
    }

    /// The device address of the first element.
    pub fn address(&self) -> u64 {
        self.storage.address() + (self.offset() * self.dtype.size()) as u64
    }

    /// Downloads the elements in row-major order.
    pub fn to_vec<T: Element>(&self) -> Result<Vec<T>> {
        self.dtype.require(T::DTYPE)?;
        self.download()
    }

    /// Downloads the elements in row-major order, as little-endian bytes.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        self.download()
    }

    /// `T` is the array's own type, or `u8`.
    fn download<T: Element>(&self) -> Result<Vec<T>> {
        if !self.layout.is_dense() {
            return self.copy(Order::C)?.download();
        }
        let count = byte_count(&self.layout, self.dtype)? / size_of::<T>();
        // SAFETY: uploads check their bools, and kernels write only 0 and 1 to a bool array.
        unsafe {
            self.storage
                .download(self.offset() * self.dtype.size(), count)
        }
    }

    /// Reverses the order of the axes.
    pub fn transpose(&self) -> Array {
        self.view(self.layout.transpose())
    }

    /// Axis `k` of the result is axis `axes[k]` of this array.
    pub fn permute(&self, axes: &[isize]) -> Result<Array> {
        Ok(self.view(self.layout.permute(axes)?))
    }

    /// Slices the leading axes, one for each of `slices`.
    pub fn slice(&self, slices: &[Slice]) -> Result<Array> {
        Ok(self.view(self.layout.slice(slices)?))
    }

    pub fn flip(&self, axes: &[isize]) -> Result<Array> {
        Ok(self.view(self.layout.flip(axes)?))
    }

    pub fn broadcast_to(&self, shape: &[usize]) -> Result<Array> {
        Ok(self.view(self.layout.broadcast_to(shape)?))
    }

    /// Removes an axis of length 1.
    pub fn squeeze(&self, axis: isize) -> Result<Array> {
        Ok(self.view(self.layout.squeeze(axis)?))
    }

    /// Adds an axis of length 1, which becomes the result's `axis`.
    pub fn expand_dims(&self, axis: isize) -> Result<Array> {
        Ok(self.view(self.layout.expand_dims(axis)?))
    }

    /// PyTorch's `unfold`: `axis` counts windows that start `step` apart, and a new last axis runs
    /// through the `size` elements of each.
    pub fn sliding_windows(&self, size: usize, axis: isize, step: usize) -> Result<Array> {
        Ok(self.view(self.layout.sliding_windows(size, axis, step)?))
    }

    pub(crate) fn layout(&self) -> &Layout {
        &self.layout
    }

    /// `layout` reaches no element that this array's own does not.
    pub(crate) fn view(&self, layout: Layout) -> Array {
        Array {
            storage: self.storage.clone(),
            dtype: self.dtype,
            layout,
        }
    }

    /// Reads each row of a new, packed array of bytes as one element. `dtype` is not `Bool`.
    pub(crate) fn joining_rows(self, dtype: DType) -> Result<Array> {
        let layout = Layout::dense(&self.shape()[..1])?;
        Ok(Array {
            dtype,
            layout,
            ..self
        })
    }

    /// Requires the type and the device of `other`.
    pub(crate) fn require_like(&self, other: &Array) -> Result<()> {
        self.dtype.require(other.dtype)?;
        self.require_device(other.device())
    }

    pub(crate) fn require_shape(&self, shape: &[usize]) -> Result<()> {
        if self.shape() != shape {
            return Err(Error::WrongShape {
                expected: shape.into(),
                found: self.shape().into(),
            });
        }
        Ok(())
    }

    pub(crate) fn require_device(&self, device: &Device) -> Result<()> {
        if self.device() != device {
            return Err(Error::DifferentDevices);
        }
        Ok(())
    }
}
