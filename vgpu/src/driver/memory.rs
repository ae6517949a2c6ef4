//! Allocation, copies and memsets. An asynchronous form takes a stream as one more argument,
//! which the C calling convention lets it ignore.

use super::pointers::{Host, Out};
use super::state::{Driver, Handle};
use super::status::{Error, Status};
use crate::memory::{CAPACITY, State};

impl Driver {
    fn allocate(&mut self, address: Out<u64>, len: u64) -> Status {
        self.healthy()?;
        address.set(
            self.device
                .memory
                .allocate(len)
                .ok_or(Error::OutOfMemory)?
                .base,
        )
    }

    /// Does something to `len` bytes of device memory. No bytes need no valid address.
    fn access(
        &mut self,
        len: u64,
        access: impl FnOnce(&mut Self) -> Result<(), Box<crate::Fault>>,
    ) -> Status {
        let outcome = if len == 0 { Ok(()) } else { access(self) };
        self.host_access(outcome)
    }
}

api! {
    fn cuMemAlloc_v2 | cuMemAllocAsync(address: Out<u64>, len: u64) |driver| driver.allocate(address, len);
    fn cuMemFree_v2 | cuMemFreeAsync(address: u64) |driver| {
        let outcome = if address == 0 { Ok(()) } else { driver.device.memory.free(address) };
        driver.host_access(outcome)
    };
    fn cuDeviceTotalMem_v2(total: Out<u64>, _device: i32) |_| total.set(CAPACITY);
    fn cuMemGetInfo_v2(free: Out<u64>, total: Out<u64>) |driver| {
        free.set(CAPACITY - driver.device.memory.used()).and(total.set(CAPACITY))
    };

    fn cuMemcpyHtoD_v2 | cuMemcpyHtoDAsync_v2(to: u64, from: Host<u8>, len: usize) |driver| {
        let bytes = from.slice(len)?;
        driver.access(len as u64, |driver| driver.device.memory.write(to, bytes))
    };
    fn cuMemcpyDtoH_v2 | cuMemcpyDtoHAsync_v2(to: Host<u8>, from: u64, len: usize) |driver| {
        let mut to = to;
        let bytes = to.slice_mut(len)?;
        driver.access(len as u64, |driver| {
            let worst = driver.device.memory.read(from, bytes, driver.poison)?;
            driver.report.downloaded_undefined |= worst != State::Defined;
            driver.report.downloaded_quotient_by_zero |= worst == State::Quotient;
            Ok(())
        })
    };
    fn cuMemcpyDtoD_v2 | cuMemcpyDtoDAsync_v2(to: u64, from: u64, len: u64) |driver| {
        driver.access(len, |driver| driver.device.memory.copy(to, from, len))
    };
    fn cuMemcpyPeerAsync(to: u64, _to_context: Handle, from: u64, _from_context: Handle, len: u64) |driver| {
        driver.access(len, |driver| driver.device.memory.copy(to, from, len))
    };
    fn cuMemsetD8_v2 | cuMemsetD8Async(to: u64, byte: u8, len: u64) |driver| {
        driver.access(len, |driver| driver.device.memory.fill(to, len, [byte; 4]))
    };
}
