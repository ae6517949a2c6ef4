//! A kernel's attributes and its occupancy.

use super::device::COMPUTE_CAPABILITY;
use super::pointers::Out;
use super::state::{Driver, Handle};
use super::status::{Error, Status, valid};
use crate::device::occupancy::{self, MULTIPROCESSORS, REGISTERS};
use crate::device::{Kernel, MAX_SHARED_BYTES};

const MAX_DYNAMIC_SHARED_BYTES: u32 = 8;
const CARVEOUT: u32 = 9;

/// Gives the dynamic shared memory that a block of some size needs.
type SharedForBlock = Option<extern "C" fn(i32) -> u64>;

fn attribute(kernel: &Kernel, attribute: u32) -> Status<i32> {
    let program = kernel.program();
    Ok(match attribute {
        0 => kernel.max_threads as i32,
        1 => program.static_shared_bytes() as i32,
        3 => program.functions[0].frame_bytes as i32,
        4 => REGISTERS as i32,
        5 | 6 => (10 * COMPUTE_CAPABILITY[0] + COMPUTE_CAPABILITY[1]) as i32,
        MAX_DYNAMIC_SHARED_BYTES => kernel.max_dynamic_shared_bytes as i32,
        CARVEOUT => kernel.carveout,
        2 | 7 | 10..=15 => 0, // constants; caching; clusters
        _ => return Err(Error::InvalidValue),
    })
}

impl Driver {
    pub fn kernel(&mut self, function: Handle) -> Status<&mut Kernel> {
        self.kernels.get_mut(&function).ok_or(Error::InvalidHandle)
    }

    fn set_attribute(&mut self, function: Handle, attribute: u32, value: i32) -> Status {
        let kernel = self.kernel(function)?;
        let room =
            u64::from(MAX_SHARED_BYTES).saturating_sub(kernel.program().static_shared_bytes());
        match attribute {
            MAX_DYNAMIC_SHARED_BYTES if (0..=room as i32).contains(&value) => {
                kernel.max_dynamic_shared_bytes = value as u32
            }
            CARVEOUT if (-1..=100).contains(&value) => kernel.carveout = value,
            11..=15 => return Err(self.unsupported("a kernel's attributes for clusters".into())),
            _ => return Err(Error::InvalidValue),
        }
        Ok(())
    }
}

api! { at_once:
    fn cuFuncGetAttribute | cuKernelGetAttribute(value: Out<i32>, which: u32, function: Handle) |driver| {
        value.set(attribute(driver.kernel(function)?, which)?)
    };
    fn cuFuncSetAttribute(function: Handle, which: u32, value: i32) |driver| driver.set_attribute(function, which, value);
    fn cuKernelSetAttribute(which: u32, value: i32, kernel: Handle) |driver| driver.set_attribute(kernel, which, value);
    fn cuFuncSetCacheConfig | cuKernelSetCacheConfig | cuFuncSetSharedMemConfig(function: Handle, config: u32) |driver| {
        driver.kernel(function).and(valid(config <= 3))
    };
    fn cuFuncGetParamInfo | cuKernelGetParamInfo(function: Handle, index: usize, offset: Out<usize>, size: Out<usize>) |driver| {
        let range = driver.kernel(function)?.program().params.get(index).ok_or(Error::InvalidValue)?;
        size.offer(range.len());
        offset.set(range.start)
    };

    fn cuOccupancyMaxActiveBlocksPerMultiprocessor | cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(
        blocks: Out<u32>, function: Handle, threads: i32, shared_bytes: u64
    ) |driver| {
        let kernel = valid(threads > 0).and(driver.kernel(function))?;
        blocks.set(occupancy::resident_blocks(kernel, threads as u32, shared_bytes))
    };
    fn cuOccupancyMaxPotentialBlockSize | cuOccupancyMaxPotentialBlockSizeWithFlags(
        grid: Out<u32>, block: Out<u32>, function: Handle, shared_for_block: SharedForBlock, shared_bytes: u64, most: i32
    ) |driver| {
        let kernel = valid(most >= 0).and(driver.kernel(function))?;
        let shared = |threads| shared_for_block.map_or(shared_bytes, |ask| ask(threads as i32));
        let (blocks, threads) = occupancy::best_block(kernel, if most == 0 { u32::MAX } else { most as u32 }, shared);
        grid.set(blocks * MULTIPROCESSORS).and(block.set(threads))
    };
    fn cuOccupancyAvailableDynamicSMemPerBlock(bytes: Out<u64>, function: Handle, blocks: i32, threads: i32) |driver| {
        let kernel = valid(blocks > 0 && threads > 0).and(driver.kernel(function))?;
        bytes.set(occupancy::spare_shared_bytes(kernel, blocks as u32, threads as u32).ok_or(Error::InvalidValue)?)
    };
}
