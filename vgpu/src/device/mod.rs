//! The virtual GPU as safe Rust: memory, modules, launches, and what has gone wrong.

mod limits;
mod module;

pub use limits::{
    DEFAULT_SHARED_BYTES, LaunchShape, MAX_BLOCK, MAX_GRID, MAX_SHARED_BYTES, MAX_THREADS,
};
pub use module::{Kernel, LoadedModule, inspect};

use crate::exec::context::Stop;
use crate::exec::launch::{Executor, Launch};
use crate::memory::Memory;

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
