//! Lends ids to a kernel, and finds out whether all were in range.

use crate::driver::Buffer;
use crate::{Array, DType, Error, Result};

/// As in kernels/ids.cuh.
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Ids {
    first: u64,
    limit: usize,
    wrap: usize,
    stride: isize,
    any_invalid: u64,
    dtype: DType,
}

impl Ids {
    pub fn check_usable(ids: &Array, indexed: &Array) -> Result<()> {
        ids.dtype().require_integer()?;
        ids.require_device(indexed.device())
    }

    /// Runs a kernel that follows `ids` along `axis` of `indexed`.
    pub fn lend(
        ids: &Array,
        indexed: &Array,
        axis: usize,
        launch: impl FnOnce(&Self) -> Result<()>,
    ) -> Result<()> {
        let flag = Buffer::upload(ids.device(), &[0u32])?;
        let length = indexed.shape()[axis];
        launch(&Self {
            first: ids.address(),
            limit: length,
            wrap: if ids.dtype().is_signed_integer() {
                length
            } else {
                0
            },
            stride: indexed.strides()[axis],
            any_invalid: flag.address(),
            dtype: ids.dtype(),
        })?;
        // SAFETY: the flag is not read as a bool.
        if unsafe { flag.download::<u32>(0, 1) }? != [0] {
            return Err(Error::IdOutOfRange { length });
        }
        Ok(())
    }
}
