//! candle's CPU or CUDA backend, unmodified, as an array subject. Start it with `subjects/run`.

mod backend;
mod layers;
mod ops;
mod support;

use std::process::ExitCode;

use candle_core::{self as candle, Device, Tensor};
use stridefuzz::array::{
    Conventions, Host, IntDivision, Layout, NanRule, Op, Placement, Subject, Tie,
};
use stridefuzz::{DType, SubjectError, Unsupported};

fn main() -> ExitCode {
    stridefuzz::cli::main(|harness| {
        harness.array(Candle(backend::device()?));
        Ok(())
    })
}

struct Candle(Device);

/// candle keeps truth values in u8, so a tensor carries whether it holds those.
struct Value {
    tensor: Tensor,
    is_bool: bool,
}

const DTYPES: [(DType, candle::DType); 9] = [
    (DType::U8, candle::DType::U8),
    (DType::U32, candle::DType::U32),
    (DType::I16, candle::DType::I16),
    (DType::I32, candle::DType::I32),
    (DType::I64, candle::DType::I64),
    (DType::F16, candle::DType::F16),
    (DType::BF16, candle::DType::BF16),
    (DType::F32, candle::DType::F32),
    (DType::F64, candle::DType::F64),
];

fn to_candle(dtype: DType) -> Option<candle::DType> {
    let stored = if dtype == DType::Bool {
        DType::U8
    } else {
        dtype
    };
    DTYPES
        .iter()
        .find_map(|&(ours, theirs)| (ours == stored).then_some(theirs))
}

/// A request is not wrong for being larger than the card, or for a layout that a GEMM deep inside it
/// declines by name. candle keeps only the error's text.
fn declined(error: SubjectError) -> SubjectError {
    let reason = match error.to_string() {
        text if text.contains("CUDA_ERROR_OUT_OF_MEMORY") => {
            "a case larger than the device's free memory"
        }
        text if text.contains("matmul is only supported for contiguous")
            || text.starts_with("MatMulUnexpectedStriding") =>
        {
            "a layout that candle's GEMM declines"
        }
        _ => return error,
    };
    Unsupported(reason.into()).into()
}

impl Value {
    fn dtype(&self) -> DType {
        let pair = DTYPES.iter().find(|pair| pair.1 == self.tensor.dtype());
        match pair.expect("no operation here makes another dtype").0 {
            DType::U8 if self.is_bool => DType::Bool,
            dtype => dtype,
        }
    }
}

impl Subject for Candle {
    type Tensor = Value;

    fn supports(&self, op: &Op, operands: &[&Layout]) -> bool {
        support::supports(op, operands)
    }

    fn upload(&mut self, host: &Host) -> Result<Value, SubjectError> {
        let dtype = to_candle(host.dtype).ok_or_else(|| Unsupported(host.dtype.to_string()))?;
        let tensor = Tensor::from_raw_buffer(&host.bytes, dtype, &host.shape, &self.0)?;
        Ok(Value {
            tensor,
            is_bool: host.dtype == DType::Bool,
        })
    }

    fn apply(&mut self, op: &Op, operands: &[&Value]) -> Result<Value, SubjectError> {
        let is_bool = match op {
            Op::Compare(_) => true,
            Op::Cast(_) => false,
            Op::Where(_) => operands[1].is_bool,
            _ => operands[0].is_bool,
        };
        let tensors: Vec<_> = operands.iter().map(|operand| &operand.tensor).collect();
        Ok(Value {
            tensor: ops::apply(op, &tensors).map_err(declined)?,
            is_bool,
        })
    }

    fn download(&mut self, value: &Value) -> Result<Host, SubjectError> {
        // The whole buffer comes over and is packed on the host, so no kernel runs here.
        let mut bytes = Vec::new();
        value
            .tensor
            .to_device(&Device::Cpu)?
            .write_bytes(&mut bytes)?;
        Ok(Host {
            dtype: value.dtype(),
            shape: value.tensor.dims().to_vec(),
            bytes,
        })
    }

    fn placement(&self, value: &Value) -> Option<Placement> {
        let (storage, layout) = value.tensor.storage_and_layout();
        let layout = Layout {
            dtype: value.dtype(),
            shape: layout.dims().to_vec(),
            strides: layout
                .stride()
                .iter()
                .map(|&stride| stride as i64)
                .collect(),
            offset: layout.start_offset() as i64,
        };
        Some(Placement {
            buffer: std::ptr::from_ref(&*storage).addr(),
            layout,
        })
    }

    fn allocate(&mut self, dtype: DType, shape: &[usize]) -> Result<Value, SubjectError> {
        let stored = to_candle(dtype).ok_or_else(|| Unsupported(dtype.to_string()))?;
        Ok(Value {
            tensor: Tensor::zeros(shape, stored, &self.0)
                .map_err(|error| declined(error.into()))?,
            is_bool: dtype == DType::Bool,
        })
    }

    fn address(&self, value: &Value) -> Option<u64> {
        backend::Buffer::of(&value.tensor).map(|buffer| buffer.address)
    }

    fn conventions(&self) -> Conventions {
        // Its maximum drops a NaN in f32 and f64, and keeps it in the half types.
        let nan = NanRule::Unspecified;
        Conventions {
            nan,
            tie: Tie::Any,
            reshape_views: false,
            stable_sort: false,
            int_division: IntDivision::Truncate,
            index_dtype: DType::U32,
            // The CUDA kernels widen the half types. The CPU backend computes in the tensor's dtype.
            accumulates_in_f32: backend::IS_CUDA,
            // AVX-512 has an instruction that rounds to bf16, and it flushes them.
            flushes_subnormals: !backend::IS_CUDA,
            ..Conventions::default()
        }
    }
}
