//! A test bench: the device, held by one test at a time.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use cudarc::driver::{
    CudaContext, CudaFunction, CudaModule, CudaSlice, CudaStream, DeviceRepr, LaunchConfig,
    PushKernelArg,
};
use cudarc::nvrtc::Ptx;
use stridefuzz_vgpu::{DEVICE_NAME, Report, VirtualGpu};

pub struct Bench {
    pub stream: Arc<CudaStream>,
    /// `None` on a card.
    gpu: Option<&'static VirtualGpu>,
    _turn: MutexGuard<'static, ()>,
}

pub fn shape(grid: u32, block: u32) -> LaunchConfig {
    LaunchConfig {
        grid_dim: (grid, 1, 1),
        block_dim: (block, 1, 1),
        shared_mem_bytes: 0,
    }
}

impl Bench {
    pub fn new() -> Self {
        Self::open(false).supervised()
    }

    /// The virtual GPU, or a card if `STRIDEFUZZ_TEST_DEVICE` is `cuda`.
    pub fn any_device() -> Self {
        Self::unsupervised().supervised()
    }

    /// As `any_device`, in a process where nothing has taken over the faults.
    pub fn unsupervised() -> Self {
        Self::open(std::env::var("STRIDEFUZZ_TEST_DEVICE").is_ok_and(|device| device == "cuda"))
    }

    fn supervised(self) -> Self {
        if let Some(gpu) = self.gpu {
            gpu.supervise();
            gpu.set_step_budget(1 << 24);
            gpu.take_report();
        }
        self
    }

    fn open(card: bool) -> Self {
        static TURN: Mutex<()> = Mutex::new(());
        let turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
        let gpu = (!card).then(|| VirtualGpu::load().unwrap());
        let context = CudaContext::new(0).unwrap();
        assert_eq!(
            context.name().unwrap() == DEVICE_NAME,
            gpu.is_some(),
            "the wrong driver answered"
        );
        Self {
            gpu,
            stream: context.default_stream(),
            _turn: turn,
        }
    }

    pub fn gpu(&self) -> &'static VirtualGpu {
        self.gpu.expect("this test needs the virtual GPU")
    }

    pub fn module(&self, ptx: &str) -> Arc<CudaModule> {
        self.stream
            .context()
            .load_module(Ptx::from_src(ptx))
            .unwrap()
    }

    pub fn function(&self, ptx: &str, name: &str) -> CudaFunction {
        self.module(ptx).load_function(name).unwrap()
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
        // SAFETY: the virtual GPU checks every access, and a card gets only kernels that it passes.
        unsafe {
            self.stream
                .launch_builder(function)
                .arg(buffer)
                .arg(&n)
                .launch(shape(grid, block))
        }
        .unwrap();
    }

    /// Checks that kernels ran, and that the virtual GPU had nothing to say of them.
    pub fn assert_quiet(&self) {
        if let Some(report) = self.gpu.map(VirtualGpu::take_report) {
            assert_eq!(
                report,
                Report {
                    launches: report.launches.max(1),
                    blocks: report.blocks,
                    blocks_run: report.blocks,
                    ..Report::default()
                }
            );
        }
    }
}
