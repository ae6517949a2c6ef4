//! The virtual GPU as safe Rust: memory, modules, launches, and what has gone wrong.

mod edges;
pub mod gemm;
mod limits;
mod module;
pub mod occupancy;

pub use edges::{edges, edges_of};
pub use limits::{
    DEFAULT_SHARED_BYTES, LaunchShape, MAX_BLOCK, MAX_GRID, MAX_SHARED_BYTES, MAX_THREADS,
};
pub use module::{Kernel, LoadedModule, inspect};

use crate::exec::context::Stop;
use crate::exec::launch::{Executor, Launch};
use crate::memory::Memory;
use crate::report::Fault;

/// Stops a launch for a fault that no one instruction of the kernel caused.
pub fn routine_fault(kernel: &str, fault: Fault) -> Box<Stop> {
    Box::new(Stop::Fault(Fault {
        kernel: Some(kernel.into()),
        ..fault
    }))
}

pub struct Device {
    pub memory: Memory,
    pub executor: Executor,
    /// Warp-instructions for each launch.
    pub step_budget: u64,
}

impl Default for Device {
    fn default() -> Self {
        Self {
            memory: Memory::default(),
            executor: Executor::default(),
            step_budget: u64::MAX,
        }
    }
}

impl Device {
    /// Runs a kernel to its end. `params` is laid out as its program says.
    pub fn launch(
        &mut self,
        kernel: &mut Kernel,
        shape: LaunchShape,
        params: &[u8],
    ) -> Result<(), Box<Stop>> {
        limits::check(kernel, shape)?;
        let LaunchShape {
            grid,
            block,
            shared_bytes,
        } = shape;
        let launch = Launch {
            grid,
            block,
            shared_bytes,
            params,
            budget: self.step_budget,
        };
        self.executor
            .run(&mut kernel.runnable, &mut self.memory, &launch)
    }
}

/// Loads `text` and launches its first few kernels, small and on a short budget, with each
/// parameter pointing to a buffer. Whatever the text, this must neither panic nor stall.
#[cfg(feature = "internals")]
pub fn exercise(text: &str) {
    let mut device = Device {
        step_budget: 1 << 10,
        ..Device::default()
    };
    let module = match LoadedModule::load(text, &mut device.memory) {
        Ok(module) => module,
        Err(error) => return assert!(error.line >= 1, "{error}"),
    };
    let kernels = module
        .ptx
        .functions
        .iter()
        .filter_map(|function| module.find_kernel(&function.name));
    for mut kernel in kernels
        .take(4)
        .filter_map(|index| module.lower_kernel(index).ok())
    {
        let mut params = Vec::new();
        for range in &kernel.program().params {
            let buffer = device
                .memory
                .allocate_zeroed(5000)
                .expect("memory is ample");
            params.resize(range.start, 0);
            params.extend((if range.len() == 8 { buffer } else { 64 }).to_le_bytes());
            params.resize(range.end, 0);
        }
        let shape = LaunchShape {
            grid: [2, 1, 1],
            block: [48, 1, 1],
            shared_bytes: 256,
        };
        device.launch(&mut kernel, shape, &params).ok();
    }
}
