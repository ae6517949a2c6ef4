//! A binary convolution on cudarc, whose kernel loads eight multipliers and biases at a time.

use std::sync::Arc;

use cudarc::driver::{
    CudaContext, CudaFunction, CudaSlice, CudaStream, DeviceRepr, LaunchConfig, PushKernelArg,
};
use stridefuzz::array::ops::{BinaryOutput, BinaryPadding};
use stridefuzz::array::{Host, Layout, Op, Subject};
use stridefuzz::{DType, SubjectError};

/// As in kernels/signs.cu.
const CHANNELS: usize = 8;

pub struct Signs {
    stream: Arc<CudaStream>,
    /// The kernels that count in 16 and in 32 bits.
    kernels: [CudaFunction; 2],
    /// The bytes after each array of floats.
    padding: usize,
    /// The first depth that is counted in 32 bits.
    wide_from: usize,
}

impl Signs {
    /// `pads-N` has that many bytes of padding. `never-widens` has enough, and only 16-bit counts.
    pub fn open(build: &str) -> Result<Self, SubjectError> {
        let (padding, wide_from) = match build.strip_prefix("pads-") {
            Some(bytes) => (bytes.parse()?, (1 << 16) - 512),
            None if build == "never-widens" => ((CHANNELS - 1) * size_of::<f32>(), usize::MAX),
            None => return Err("no such build".into()),
        };
        let context = CudaContext::new(0)?;
        let module = context.load_module(include_str!("../kernels/ptx/signs.ptx").into())?;
        Ok(Self {
            stream: context.default_stream(),
            kernels: [
                module.load_function("count_in_16_bits")?,
                module.load_function("count_in_32_bits")?,
            ],
            padding,
            wide_from,
        })
    }

    fn zeros(&self, layout: Layout) -> Result<Tensor, SubjectError> {
        let padding = if layout.dtype == DType::F32 {
            self.padding
        } else {
            0
        };
        // The driver makes no empty allocation.
        let bytes = self
            .stream
            .alloc_zeros((byte_count(&layout) + padding).max(1))?;
        Ok(Tensor { layout, bytes })
    }
}

pub struct Tensor {
    layout: Layout,
    bytes: CudaSlice<u8>,
}

fn byte_count(layout: &Layout) -> usize {
    layout.len() * layout.dtype.size()
}

#[repr(C)]
struct Axis {
    length: usize,
    taps: usize,
    stride: usize,
    dilation: usize,
    outputs: usize,
}

#[repr(C)]
struct Layer {
    axes: [Axis; 2],
    images: usize,
    filters: usize,
    channels: usize,
    clamp: [i64; 2],
}

// SAFETY: it is plain numbers, laid out like the kernel's `Layer`.
unsafe impl DeviceRepr for Layer {}

impl Subject for Signs {
    type Tensor = Tensor;

    fn supports(&self, op: &Op, _: &[&Layout]) -> bool {
        match op {
            Op::Input(input) => matches!(input.dtype, DType::U32 | DType::F32),
            Op::BinaryConv(op) => {
                (op.padding, op.output) == (BinaryPadding::Valid, BinaryOutput::F32)
            }
            _ => false,
        }
    }

    fn upload(&mut self, host: &Host) -> Result<Tensor, SubjectError> {
        let mut tensor = self.zeros(Layout::dense(host.dtype, host.shape.clone())?)?;
        self.stream.memcpy_htod(&host.bytes, &mut tensor.bytes)?;
        Ok(tensor)
    }

    fn apply(&mut self, op: &Op, operands: &[&Tensor]) -> Result<Tensor, SubjectError> {
        let Op::BinaryConv(conv) = op else {
            return Err("no such operation".into());
        };
        let layouts: Vec<_> = operands.iter().map(|operand| &operand.layout).collect();
        let mut out = self.zeros(op.layout(&layouts)?)?;
        if out.layout.is_empty() {
            return Ok(out);
        }
        let (x, w) = (&layouts[0].shape, &layouts[1].shape);
        let layer = Layer {
            axes: [0, 1].map(|a| Axis {
                length: x[a + 1],
                taps: w[a + 1],
                stride: conv.stride[a],
                dilation: conv.dilation[a],
                outputs: out.layout.shape[a + 1],
            }),
            images: x[0],
            filters: w[0],
            channels: conv.channels,
            clamp: conv.clamp.unwrap_or([i32::MIN, i32::MAX]).map(i64::from),
        };
        let threads = out.layout.len() / w[0] * w[0].div_ceil(CHANNELS);
        let config = LaunchConfig {
            grid_dim: (threads.div_ceil(32).try_into()?, 1, 1),
            block_dim: (32, 1, 1),
            shared_mem_bytes: 0,
        };
        let is_wide = w[1] * w[2] * conv.channels >= self.wide_from;
        let mut launch = self
            .stream
            .launch_builder(&self.kernels[usize::from(is_wide)]);
        launch.arg(&layer);
        for operand in operands {
            launch.arg(&operand.bytes);
        }
        // SAFETY: the arguments are the kernel's. Its faults are meant, and stay on the device.
        unsafe { launch.arg(&mut out.bytes).launch(config) }?;
        Ok(out)
    }

    fn download(&mut self, Tensor { layout, bytes }: &Tensor) -> Result<Host, SubjectError> {
        let mut bytes = self.stream.clone_dtoh(bytes)?;
        bytes.truncate(byte_count(layout));
        Ok(Host {
            dtype: layout.dtype,
            shape: layout.shape.clone(),
            bytes,
        })
    }
}
