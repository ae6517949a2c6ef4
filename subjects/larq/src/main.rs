//! Larq Compute Engine's binary convolution, from its wheel, as an array subject. Start it with
//! `subjects/run`. Each case runs on every one of the three kernels that takes it.

mod transform;

use std::process::ExitCode;

use serde_json::json;
use stridefuzz::array::ops::{BinaryConv, BinaryOutput, BinaryPadding};
use stridefuzz::array::{Array, Conventions, Host, Layout, Op, Subject};
use stridefuzz::python::{Interpreter, Request, executable};
use stridefuzz::{DType, SubjectError};

type Result<T> = std::result::Result<T, SubjectError>;

const WORD: usize = 32;

/// TensorFlow Lite's fused activations, in the order of their codes.
const CLAMPS: [Option<[i32; 2]>; 4] = [None, Some([0, i32::MAX]), Some([-1, 1]), Some([0, 6])];

fn main() -> ExitCode {
    stridefuzz::cli::main(|harness| {
        let mut python = Interpreter::start(&executable(), include_str!("larq_adapter.py"))?;
        python
            .ask::<()>(&Request::new(&(), Vec::new()))
            .map_err(|error| {
                format!("start this program with `subjects/run larq`: its Python {error}")
            })?;
        harness.array(Larq(python));
        Ok(())
    })
}

struct Larq(Interpreter);

/// The kernels that take a layer. Each has its own limits on padding with zeros.
fn kernels(layer: &BinaryConv) -> Vec<&'static str> {
    let pads_zeros = layer.padding == BinaryPadding::SameZero;
    let is_plain = layer.output == BinaryOutput::F32 && layer.clamp.is_none();
    let mut kernels = Vec::new();
    if !pads_zeros || is_plain {
        kernels.extend(["bgemm", "indirect"]);
    }
    if !pads_zeros || layer.channels.is_multiple_of(2) {
        kernels.push("reference");
    }
    kernels
}

impl Subject for Larq {
    type Tensor = Host;

    fn supports(&self, op: &Op, operands: &[&Layout]) -> bool {
        match op {
            Op::Input(input) => matches!(input.dtype, DType::U32 | DType::I32 | DType::F32),
            // The kernels are given only what Larq's converter has checked, and no empty array.
            Op::BinaryConv(layer) => {
                let mut steps = layer.stride.iter().chain(&layer.dilation);
                op.layout(operands).is_ok()
                    && !operands.iter().any(|x| x.is_empty())
                    && steps.all(|&step| i16::try_from(step).is_ok())
                    && CLAMPS.contains(&layer.clamp)
                    && !kernels(layer).is_empty()
            }
            _ => false,
        }
    }

    fn upload(&mut self, host: &Host) -> Result<Host> {
        Ok(host.clone())
    }

    fn apply(&mut self, op: &Op, operands: &[&Host]) -> Result<Host> {
        let Op::BinaryConv(layer) = op else {
            unreachable!("{} is not supported", op.name());
        };
        let mut results = match operands {
            [x, w, multiplier, bias] if !transform::is_exact(layer, w, multiplier, bias) => {
                let plain = BinaryConv {
                    output: BinaryOutput::F32,
                    ..layer.clone()
                };
                let [one, zero] = transform::identity(&bias.shape);
                let dots = self.run(&plain, &[x, w, &one, &zero])?;
                let finish = |dots| transform::apply(dots, multiplier, bias, layer.output);
                dots.iter().map(finish).collect()
            }
            _ => self.run(layer, operands)?,
        };
        let shown = if results.windows(2).all(|pair| pair[0] == pair[1]) {
            0
        } else {
            first_wrong(op, operands, &results)?
        };
        Ok(results.swap_remove(shown))
    }

    fn download(&mut self, tensor: &Host) -> Result<Host> {
        Ok(tensor.clone())
    }
}

impl Larq {
    /// Each kernel's result.
    fn run(&mut self, layer: &BinaryConv, operands: &[&Host]) -> Result<Vec<Host>> {
        let dtype = match layer.output {
            BinaryOutput::F32 => DType::F32,
            BinaryOutput::I8 => DType::I8,
            BinaryOutput::Bits => DType::U32,
        };
        let described = operands.iter().map(|x| (numpy_name(x.dtype), &x.shape));
        let request = json!({
            "kernels": kernels(layer),
            "operands": Vec::from_iter(described),
            "output": numpy_name(dtype),
            "options": {
                "channels_in": layer.channels,
                "stride_height": layer.stride[0],
                "stride_width": layer.stride[1],
                "dilation_height_factor": layer.dilation[0],
                "dilation_width_factor": layer.dilation[1],
                "padding": u8::from(layer.padding == BinaryPadding::Valid),
                "pad_values": u8::from(layer.padding != BinaryPadding::SameZero),
                "fused_activation_function": CLAMPS.iter().position(|clamp| *clamp == layer.clamp),
            },
        });
        let packed = operands[..2]
            .iter()
            .map(|x| without_spare_bits(x, layer.channels));
        let rest = operands[2..].iter().map(|x| x.bytes.clone());
        let data = Vec::from_iter(packed.chain(rest)).concat();
        let (shapes, mut bytes): (Vec<Vec<usize>>, _) =
            self.0.ask(&Request::new(&request, data))?;
        let result = |shape: Vec<usize>| Host {
            dtype,
            bytes: bytes
                .drain(..shape.iter().product::<usize>() * dtype.size())
                .collect(),
            shape,
        };
        Ok(shapes.into_iter().map(result).collect())
    }
}

fn numpy_name(dtype: DType) -> &'static str {
    match dtype {
        DType::F32 => "float32",
        DType::I8 => "int8",
        _ => "int32",
    }
}

/// Larq's own packing leaves them clear, and its kernels count on that.
fn without_spare_bits(packed: &Host, channels: usize) -> Vec<u8> {
    let (mut words, row) = (packed.elements::<u32>(), channels.div_ceil(WORD));
    for row_words in words.chunks_mut(row) {
        row_words[row - 1] &= u32::MAX >> (row * WORD - channels);
    }
    Host::from_elements(packed.dtype, &packed.shape, &words).bytes
}

/// Which of the kernels' differing results to hand in. A right one would hide the others.
fn first_wrong(op: &Op, operands: &[&Host], results: &[Host]) -> Result<usize> {
    let array = |x: &&Host| {
        Ok(Array::new(
            Layout::dense(x.dtype, x.shape.clone())?,
            x.bits(),
        ))
    };
    let arrays = operands.iter().map(array).collect::<Result<Vec<_>>>()?;
    let (layout, right) = op.evaluate(&Vec::from_iter(&arrays), &Conventions::default())?;
    let is_wrong = |result: &Host| {
        result.shape != layout.shape || !right.mismatches(layout.dtype, &result.bits()).is_empty()
    };
    Ok(results.iter().position(is_wrong).unwrap_or(0))
}
