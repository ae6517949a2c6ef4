//! A test bench: the device, held by one test at a time.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use cudarc::driver::{
    CudaContext, CudaFunction, CudaSlice, CudaStream, DeviceRepr, LaunchConfig, PushKernelArg,
};
use cudarc::nvrtc::Ptx;
use stridefuzz_vgpu::VirtualGpu;

pub struct Bench {
    pub gpu: &'static VirtualGpu,
    pub stream: Arc<CudaStream>,
    _turn: MutexGuard<'static, ()>,
}

impl Bench {
    pub fn new() -> Self {
        static TURN: Mutex<()> = Mutex::new(());
        let turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
        let gpu = VirtualGpu::load().unwrap();
        gpu.supervise();
        gpu.set_step_budget(1 << 24);
        gpu.take_report();
        Self {
            gpu,
            stream: CudaContext::new(0).unwrap().default_stream(),
            _turn: turn,
        }
    }

    pub fn function(&self, ptx: &str, name: &str) -> CudaFunction {
        self.stream
            .context()
            .load_module(Ptx::from_src(ptx))
            .unwrap()
            .load_function(name)
            .unwrap()
    }

    /// Launches a kernel whose parameters are a buffer and a count.
    pub fn launch<T: DeviceRepr>(
        &self,
        function: &CudaFunction,
        grid: u32,
        block: u32,
        buffer: &mut CudaSlice<T>,
        n: u32,
    ) {
        let config = LaunchConfig {
            grid_dim: (grid, 1, 1),
            block_dim: (block, 1, 1),
            shared_mem_bytes: 0,
        };
        // SAFETY: the virtual GPU checks every access.
        unsafe {
            self.stream
                .launch_builder(function)
                .arg(buffer)
                .arg(&n)
                .launch(config)
        }
        .unwrap();
    }
}
