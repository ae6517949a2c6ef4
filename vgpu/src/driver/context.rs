//! The device, its context, streams and events.

use super::pointers::{Host, Out};
use super::state::Handle;
use super::status::{Error, Status};
use crate::device::{DEFAULT_SHARED_BYTES, MAX_BLOCK, MAX_GRID, MAX_SHARED_BYTES, MAX_THREADS};
use crate::report::DEVICE_NAME;

const CONTEXT: Handle = 0x100;

fn device(ordinal: i32) -> Status {
    if ordinal == 0 {
        Ok(())
    } else {
        Err(Error::InvalidDevice)
    }
}

/// The value of a `CUdevice_attribute`. Those not named are features that the device lacks.
fn attribute(attribute: u32) -> u32 {
    match attribute {
        1 => MAX_THREADS,
        2..=4 => MAX_BLOCK[attribute as usize - 2],
        5..=7 => MAX_GRID[attribute as usize - 5],
        8 => DEFAULT_SHARED_BYTES,
        9 | 12 | 82 => 65536, // constant memory; registers for a block and for a multiprocessor
        10 => 32,             // warp size
        16 => 108,            // multiprocessors
        39 => 2048,           // threads on each
        41 | 115 => 1,        // unified addressing; memory pools
        75 => 8,              // compute capability 8.0
        81 => MAX_SHARED_BYTES + 1024,
        97 => MAX_SHARED_BYTES,
        _ => 0,
    }
}

api! {
    fn cuInit(_flags: u32) |_| Ok(());
    fn cuDriverGetVersion(version: Out<i32>) |_| version.set(13000);
    fn cuDeviceGetCount(count: Out<i32>) |_| count.set(1);
    fn cuDeviceGet(out: Out<i32>, ordinal: i32) |_| device(ordinal).and_then(|()| out.set(ordinal));
    fn cuDeviceGetAttribute(value: Out<u32>, which: u32, ordinal: i32) |_| {
        device(ordinal).and_then(|()| value.set(attribute(which)))
    };
    fn cuDeviceGetName(name: Host<u8>, len: i32, ordinal: i32) |_| {
        device(ordinal)?;
        let (mut name, kept) = (name, usize::try_from(len - 1).map_err(|_| Error::InvalidValue)?.min(DEVICE_NAME.len()));
        name.slice_mut(kept + 1)?.copy_from_slice(&[&DEVICE_NAME.as_bytes()[..kept], &[0]].concat());
        Ok(())
    };

    fn cuDevicePrimaryCtxRetain(context: Out<Handle>, ordinal: i32) |driver| {
        device(ordinal)?;
        driver.retained += 1;
        context.set(CONTEXT)
    };
    fn cuDevicePrimaryCtxRelease_v2(ordinal: i32) |driver| {
        driver.retained = driver.retained.saturating_sub(1);
        driver.sticky = driver.sticky.filter(|_| driver.retained != 0);
        device(ordinal)
    };
    // There is one context, the primary one, which cannot be destroyed.
    fn cuCtxDestroy_v2(_context: Handle) |_| Err(Error::InvalidValue);
    fn cuCtxGetCurrent(context: Out<Handle>) |_| context.set(CONTEXT);
    fn cuCtxSetCurrent(_context: Handle) |_| Ok(());
    fn cuCtxSetFlags(_flags: u32) |_| Ok(());
    fn cuCtxSynchronize() |driver| driver.healthy();

    fn cuStreamCreate | cuEventCreate(handle: Out<Handle>, _flags: u32) |driver| handle.set(driver.new_handle());
    fn cuStreamDestroy_v2 | cuEventDestroy_v2(_handle: Handle) |_| Ok(());
    fn cuStreamSynchronize | cuStreamQuery | cuEventSynchronize | cuEventQuery(_handle: Handle) |driver| driver.healthy();
    fn cuStreamIsCapturing(_stream: Handle, status: Out<u32>) |_| status.set(0);
    fn cuStreamWaitEvent(_stream: Handle, _event: Handle, _flags: u32) |driver| driver.healthy();
    fn cuEventRecord(_event: Handle, _stream: Handle) |driver| driver.healthy();
}
