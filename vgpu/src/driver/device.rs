//! What the one device says of itself. It is modelled on an A100.

use super::pointers::Out;
use super::state::Driver;
use super::status::{Error, Status, valid};
use crate::device::occupancy::{
    MULTIPROCESSORS, RESERVED_SHARED_BYTES, RESIDENT_BLOCKS, RESIDENT_SHARED_BYTES,
    RESIDENT_THREADS,
};
use crate::device::{DEFAULT_SHARED_BYTES, MAX_BLOCK, MAX_GRID, MAX_SHARED_BYTES, MAX_THREADS};
use crate::memory::CAPACITY;
use crate::report::DEVICE_NAME;

pub const DRIVER_VERSION: i32 = 13000;
pub const COMPUTE_CAPABILITY: [u32; 2] = [8, 0];

impl Driver {
    pub fn ordinal(&self, ordinal: i32) -> Status {
        self.initialized()?;
        (ordinal == 0).then_some(()).ok_or(Error::InvalidDevice)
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
        11 => i32::MAX as u32, // pitch
        13 | 36 => 1_000_000, // clocks, in kHz
        14 | 51 => 512, // alignment of textures and of their rows, by which pitches are chosen
        16 => MULTIPROCESSORS,
        19 | 91 | 99 => 1, // pinned and registered memory, at the host's addresses
        37 => 5120,        // bus width
        38 => 40 << 20,    // L2 cache
        39 => RESIDENT_THREADS,
        41 | 83 | 89 => 1, // unified addressing; managed memory, which the host may use at any time
        75 | 76 => COMPUTE_CAPABILITY[attribute as usize - 75],
        78 | 95 | 115 => 1, // stream priorities; cooperative launches; memory pools
        81 => RESIDENT_SHARED_BYTES,
        87 => 2, // speed of f32 over f64
        97 => MAX_SHARED_BYTES,
        106 => RESIDENT_BLOCKS,
        111 => RESERVED_SHARED_BYTES,
        _ => 0,
    }
}

api! { at_once:
    fn cuDriverGetVersion(version: Out<i32>) |_| version.set(DRIVER_VERSION);
    fn cuDeviceGetCount(count: Out<i32>) |driver| driver.initialized().and_then(|()| count.set(1));
    fn cuDeviceGet(out: Out<i32>, ordinal: i32) |driver| driver.ordinal(ordinal).and_then(|()| out.set(ordinal));
    fn cuDeviceGetAttribute(value: Out<u32>, which: u32, ordinal: i32) |driver| {
        driver.ordinal(ordinal).and(valid(which != 0))?;
        value.set(attribute(which))
    };
    fn cuDeviceComputeCapability(major: Out<u32>, minor: Out<u32>, ordinal: i32) |driver| {
        driver.ordinal(ordinal)?;
        major.set(COMPUTE_CAPABILITY[0]).and(minor.set(COMPUTE_CAPABILITY[1]))
    };
    fn cuDeviceGetName(name: Out<u8>, len: i32, ordinal: i32) |driver| {
        driver.ordinal(ordinal).and_then(|()| name.set_text(DEVICE_NAME, len.max(0) as usize))
    };
    fn cuDeviceGetPCIBusId(id: Out<u8>, len: i32, ordinal: i32) |driver| {
        driver.ordinal(ordinal).and_then(|()| id.set_text("0000:00:00.0", len.max(0) as usize))
    };
    fn cuDeviceGetUuid | cuDeviceGetUuid_v2(uuid: Out<[u8; 16]>, ordinal: i32) |driver| {
        driver.ordinal(ordinal).and_then(|()| uuid.set(*b"stridefuzz vgpu0"))
    };
    fn cuDeviceTotalMem_v2(total: Out<u64>, ordinal: i32) |driver| driver.ordinal(ordinal).and_then(|()| total.set(CAPACITY));
    fn cuDeviceCanAccessPeer(can: Out<i32>, ordinal: i32, peer: i32) |driver| {
        driver.ordinal(ordinal).and(driver.ordinal(peer)).and_then(|()| can.set(0))
    };
    fn cuProfilerStart | cuProfilerStop() |driver| driver.context().map(drop);
}
