//! How many blocks a multiprocessor holds at once, on compute capability 8.0.

use super::{Kernel, MAX_SHARED_BYTES};

pub const MULTIPROCESSORS: u32 = 108;
pub const RESIDENT_THREADS: u32 = 2048;
pub const RESIDENT_BLOCKS: u32 = 32;
/// What the system takes of it for each block.
pub const RESERVED_SHARED_BYTES: u32 = 1024;
pub const RESIDENT_SHARED_BYTES: u32 = MAX_SHARED_BYTES + RESERVED_SHARED_BYTES;
/// PTX does not say how many a thread needs. This many never limit occupancy.
pub const REGISTERS: u32 = 32;

const SHARED_GRANULE: u64 = 128;
const WARP: u32 = 32;

fn fixed_shared_bytes(kernel: &Kernel) -> u64 {
    kernel.program().static_shared_bytes() + u64::from(RESERVED_SHARED_BYTES)
}

pub fn resident_blocks(kernel: &Kernel, threads: u32, shared_bytes: u64) -> u32 {
    if !(1..=kernel.max_threads).contains(&threads)
        || shared_bytes > kernel.max_dynamic_shared_bytes.into()
    {
        return 0;
    }
    let shared = (fixed_shared_bytes(kernel) + shared_bytes).next_multiple_of(SHARED_GRANULE);
    let by_shared = u64::from(RESIDENT_SHARED_BYTES) / shared;
    RESIDENT_BLOCKS
        .min(RESIDENT_THREADS / threads.next_multiple_of(WARP))
        .min(by_shared as u32)
}

/// The resident blocks and the size, up to `most`, of the largest block that keeps the most
/// threads busy.
pub fn best_block(kernel: &Kernel, most: u32, shared_bytes: impl Fn(u32) -> u64) -> (u32, u32) {
    let most = most.min(kernel.max_threads);
    let sizes = (1..=most.div_ceil(WARP)).map(|warps| most.min(warps * WARP));
    sizes
        .map(|threads| {
            (
                resident_blocks(kernel, threads, shared_bytes(threads)),
                threads,
            )
        })
        .filter(|&(blocks, _)| blocks != 0)
        .max_by_key(|&(blocks, threads)| blocks * threads)
        .unwrap_or_default()
}

/// The dynamic shared memory that each of `blocks` resident blocks can have.
pub fn spare_shared_bytes(kernel: &Kernel, blocks: u32, threads: u32) -> Option<u64> {
    let share = u64::from(RESIDENT_SHARED_BYTES / blocks) / SHARED_GRANULE * SHARED_GRANULE;
    let spare = share
        .checked_sub(fixed_shared_bytes(kernel))?
        .min(kernel.max_dynamic_shared_bytes.into());
    (resident_blocks(kernel, threads, spare) >= blocks).then_some(spare)
}
