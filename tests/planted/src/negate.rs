//! An engine on cudarc with one operation, and a choice of kernels for it.

use std::sync::Arc;

use cudarc::driver::{
    CudaContext, CudaFunction, CudaSlice, CudaStream, DevicePtr, LaunchConfig, PushKernelArg,
};
use stridefuzz::array::ops::Unary;
use stridefuzz::array::{Host, Layout, Op, Placement, Subject};
use stridefuzz::{DType, SubjectError};

pub struct Negate {
    stream: Arc<CudaStream>,
    kernel: CudaFunction,
    /// Whether the first huge array of a run takes the host's memory too, and never gives it back.
    pub hoards: bool,
}

impl Negate {
    pub fn open(kernel: &str) -> Result<Self, SubjectError> {
        let context = CudaContext::new(0)?;
        let module = context.load_module(include_str!("../kernels/ptx/negate.ptx").into())?;
        Ok(Self {
            stream: context.default_stream(),
            kernel: module.load_function(kernel)?,
            hoards: false,
        })
    }
}

impl Subject for Negate {
    type Tensor = (Vec<usize>, CudaSlice<f32>);

    fn supports(&self, op: &Op, _: &[&Layout]) -> bool {
        match op {
            Op::Input(input) => input.dtype == DType::F32 && !input.shape.contains(&0),
            _ => *op == Op::Unary(Unary::Negative),
        }
    }

    fn upload(&mut self, host: &Host) -> Result<Self::Tensor, SubjectError> {
        Ok((
            host.shape.clone(),
            self.stream.clone_htod(&host.elements::<f32>())?,
        ))
    }

    fn apply(&mut self, _: &Op, operands: &[&Self::Tensor]) -> Result<Self::Tensor, SubjectError> {
        let (shape, x) = operands[0];
        let count = x.len() as u64;
        if self.hoards && count > 1 << 30 && std::fs::File::create_new("hoarding").is_ok() {
            std::fs::write("ready", std::process::id().to_string())?;
            std::hint::black_box(vec![1u8; 850 << 20].leak());
            std::thread::sleep(std::time::Duration::MAX);
        }
        let config = LaunchConfig {
            grid_dim: (count.div_ceil(4 * 32) as u32, 1, 1),
            block_dim: (32, 1, 1),
            shared_mem_bytes: 0,
        };
        // SAFETY: nothing reads the buffer but the kernel and a copy to the host.
        let mut y = unsafe { self.stream.alloc(x.len()) }?;
        // SAFETY: the arguments are the kernel's. Its faults are meant, and stay on the device.
        unsafe {
            self.stream
                .launch_builder(&self.kernel)
                .arg(x)
                .arg(&mut y)
                .arg(&count)
                .launch(config)
        }?;
        Ok((shape.clone(), y))
    }

    fn allocate(&mut self, _: DType, shape: &[usize]) -> Result<Self::Tensor, SubjectError> {
        Ok((
            shape.to_vec(),
            self.stream.alloc_zeros(shape.iter().product())?,
        ))
    }

    fn address(&self, (_, x): &Self::Tensor) -> Option<u64> {
        Some(x.device_ptr(&self.stream).0)
    }

    fn placement(&self, tensor: &Self::Tensor) -> Option<Placement> {
        Some(Placement {
            buffer: self.address(tensor)? as usize,
            layout: Layout::dense(DType::F32, tensor.0.clone()).ok()?,
        })
    }

    fn download(&mut self, (shape, x): &Self::Tensor) -> Result<Host, SubjectError> {
        Ok(Host::from_elements(
            DType::F32,
            shape,
            &self.stream.clone_dtoh(x)?,
        ))
    }
}
