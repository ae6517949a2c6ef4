//! Copies to and from a card, in whichever context the subject has made current.

use std::sync::LazyLock;

use libloading::Library;

use crate::SubjectError;

/// Large enough to run the bus at full speed, and small beside the host's memory.
const CHUNK: u64 = 256 << 20;

struct Driver {
    to_device: unsafe extern "C" fn(u64, *const u8, usize) -> u32,
    to_host: unsafe extern "C" fn(*mut u8, u64, usize) -> u32,
    synchronize: unsafe extern "C" fn() -> u32,
    _library: Library,
}

static DRIVER: LazyLock<Result<Driver, String>> = LazyLock::new(|| {
    // SAFETY: the subject has loaded this library already, and these are its documented signatures.
    let open = || unsafe {
        let library = Library::new("libcuda.so.1")?;
        Ok(Driver {
            to_device: *library.get(b"cuMemcpyHtoD_v2")?,
            to_host: *library.get(b"cuMemcpyDtoH_v2")?,
            synchronize: *library.get(b"cuCtxSynchronize")?,
            _library: library,
        })
    };
    open().map_err(|error: libloading::Error| error.to_string())
});

/// Runs a copy once the subject's streams are idle, and waits for it.
fn in_turn(copy: impl FnOnce(&Driver) -> u32) -> Result<(), SubjectError> {
    let driver = DRIVER.as_ref().map_err(String::clone)?;
    // SAFETY: it takes no arguments.
    let wait = || unsafe { (driver.synchronize)() };
    match [wait(), copy(driver), wait()]
        .into_iter()
        .find(|&status| status != 0)
    {
        Some(status) => Err(format!("the CUDA driver failed with error {status}").into()),
        None => Ok(()),
    }
}

pub fn read(address: u64, bytes: &mut [u8]) -> Result<(), SubjectError> {
    // SAFETY: the driver writes `bytes.len()` bytes to `bytes`, and checks the device address.
    in_turn(|driver| unsafe { (driver.to_host)(bytes.as_mut_ptr(), address, bytes.len()) })
}

/// Writes `len` bytes, which every core helps to compute.
pub fn fill(
    address: u64,
    len: u64,
    source: &(impl Fn(u64, &mut [u8]) + Sync),
) -> Result<(), SubjectError> {
    let cores = std::thread::available_parallelism()?.get();
    let mut buffer = vec![0; len.min(CHUNK) as usize];
    for start in (0..len).step_by(CHUNK as usize) {
        let chunk = &mut buffer[..(len - start).min(CHUNK) as usize];
        let share = chunk.len().div_ceil(cores);
        std::thread::scope(|scope| {
            for (i, part) in chunk.chunks_mut(share).enumerate() {
                scope.spawn(move || source(start + (i * share) as u64, part));
            }
        });
        // SAFETY: the driver reads `chunk.len()` bytes from `chunk`, and checks the device address.
        in_turn(|driver| unsafe {
            (driver.to_device)(address + start, chunk.as_ptr(), chunk.len())
        })?;
    }
    Ok(())
}
