//! The launches that a card refuses. The limits are those of compute capability 8.0.

use super::{Kernel, routine_fault};
use crate::exec::context::Stop;
use crate::report::{Fault, FaultKind};

pub const MAX_GRID: [u32; 3] = [i32::MAX as u32, 65535, 65535];
pub const MAX_BLOCK: [u32; 3] = [1024, 1024, 64];
pub const MAX_THREADS: u32 = 1024;
pub const DEFAULT_SHARED_BYTES: u32 = 48 << 10;
/// For a kernel that asks for more than the default.
pub const MAX_SHARED_BYTES: u32 = 163 << 10;

#[derive(Clone, Copy, Debug)]
pub struct LaunchShape {
    pub grid: [u32; 3],
    pub block: [u32; 3],
    /// Dynamic ones.
    pub shared_bytes: u32,
}

pub fn check(kernel: &Kernel, shape: LaunchShape) -> Result<(), Box<Stop>> {
    let name = &kernel.program().name;
    if kernel.clustered {
        return Err(Box::new(Stop::Unsupported(format!(
            "a launch of {name} (clusters)"
        ))));
    }
    let Some(excess) = excess(kernel, shape) else {
        return Ok(());
    };
    let fault = Fault::new(FaultKind::LaunchLimit, format!("is launched with {excess}"));
    Err(routine_fault(name, fault))
}

fn excess(
    kernel: &Kernel,
    LaunchShape {
        grid,
        block,
        shared_bytes,
    }: LaunchShape,
) -> Option<String> {
    for (what, sizes, limits) in [("grid", grid, MAX_GRID), ("block", block, MAX_BLOCK)] {
        for ((axis, size), limit) in ['x', 'y', 'z'].into_iter().zip(sizes).zip(limits) {
            if size == 0 || size > limit {
                return Some(format!(
                    "{what}.{axis} = {size}, which must be from 1 to {limit}"
                ));
            }
        }
    }
    let threads: u32 = block.iter().product();
    let fixed = kernel.program().static_shared_bytes();
    let shared = fixed + u64::from(shared_bytes);
    let shared_limit =
        fixed.min(DEFAULT_SHARED_BYTES.into()) + u64::from(kernel.max_dynamic_shared_bytes);
    match kernel.required_block {
        Some(required) if required != block => {
            Some(format!("a block of {block:?}, and requires {required:?}"))
        }
        _ if threads > kernel.max_threads => Some(format!(
            "{threads} threads in a block, past the limit of {}",
            kernel.max_threads
        )),
        _ if shared > shared_limit => Some(format!(
            "{shared} bytes of shared memory, past the limit of {shared_limit}"
        )),
        _ => None,
    }
}
