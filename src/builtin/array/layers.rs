//! The engine's matrix products, convolutions, pooling and resizing.

use stridefuzz_engine as engine;

use crate::array::ops::{
    BinaryConv, BinaryMatmul, BinaryOutput, BinaryPadding, Pool, PoolKind, Resize, ResizeMode,
};
use crate::array::{Layout, Op};

/// The engine's types cannot say two invalid things: nearest with corners, and bits with a clamp.
pub(super) fn supports(op: &Op, _operands: &[&Layout]) -> bool {
    match op {
        Op::Matmul(_) | Op::Conv(_) | Op::ConvTranspose(_) | Op::Pool(_) => true,
        Op::Resize(op) => interpolation(op).is_some(),
        Op::BinaryConv(BinaryConv { clamp, output, .. })
        | Op::BinaryMatmul(BinaryMatmul { clamp, output, .. }) => {
            clamp.is_none() || *output != BinaryOutput::Bits
        }
        _ => false,
    }
}

/// `None` for an operation that the engine lacks.
pub(super) fn apply(op: &Op, x: &[&engine::Array]) -> Option<engine::Result<engine::Array>> {
    Some(match op {
        Op::Matmul(_) => x[0].matmul(x[1]),
        Op::Conv(op) => {
            let conv = convolution([&op.stride, &op.padding, &op.dilation], op.groups);
            x[0].conv(x[1], &conv)
        }
        Op::ConvTranspose(op) => {
            let conv = convolution([&op.stride, &op.padding, &op.dilation], op.groups);
            x[0].conv_transpose(x[1], &conv, &op.output_padding)
        }
        Op::Pool(op) => match op.kind {
            PoolKind::Max => x[0].max_pool(&pooling(op)),
            PoolKind::Avg => x[0].avg_pool(&pooling(op)),
        },
        Op::Resize(op) => x[0].resize(&op.size, interpolation(op)?),
        Op::BinaryConv(op) => {
            let output = output(op.output, op.clamp, &x[2..]);
            x[0].binary_conv(x[1], &binary_convolution(op), output)
        }
        Op::BinaryMatmul(op) => {
            x[0].binary_matmul(x[1], op.channels, output(op.output, op.clamp, &x[2..]))
        }
        _ => return None,
    })
}

fn convolution(
    [stride, padding, dilation]: [&[usize]; 3],
    groups: usize,
) -> engine::Convolution<'_> {
    engine::Convolution {
        stride,
        padding,
        dilation,
        groups,
    }
}

fn pooling(op: &Pool) -> engine::Pooling<'_> {
    engine::Pooling {
        size: &op.size,
        stride: &op.stride,
        padding: &op.padding,
    }
}

fn interpolation(op: &Resize) -> Option<engine::Interpolation> {
    match (op.mode, op.align_corners) {
        (ResizeMode::Nearest, false) => Some(engine::Interpolation::Nearest),
        (ResizeMode::Nearest, true) => None,
        (ResizeMode::Bilinear, false) => Some(engine::Interpolation::Bilinear),
        (ResizeMode::Bilinear, true) => Some(engine::Interpolation::BilinearAlignedCorners),
    }
}

fn binary_convolution(op: &BinaryConv) -> engine::BinaryConvolution {
    engine::BinaryConvolution {
        channels: op.channels,
        stride: op.stride,
        dilation: op.dilation,
        padding: match op.padding {
            BinaryPadding::Valid => engine::BinaryPadding::Valid,
            BinaryPadding::SameZero => engine::BinaryPadding::SameZero,
            BinaryPadding::SameOne => engine::BinaryPadding::SameOne,
        },
    }
}

fn output<'a>(
    kind: BinaryOutput,
    clamp: Option<[i32; 2]>,
    per_channel: &[&'a engine::Array],
) -> engine::BinaryOutput<'a> {
    let scaling = || engine::Scaling {
        multiplier: per_channel[0],
        bias: per_channel[1],
        clamp: clamp.map(|clamp| clamp.map(i64::from)),
    };
    match kind {
        BinaryOutput::F32 => engine::BinaryOutput::F32(scaling()),
        BinaryOutput::I8 => engine::BinaryOutput::I8(scaling()),
        BinaryOutput::Bits => engine::BinaryOutput::Bits {
            thresholds: per_channel[0],
        },
    }
}
