//! Matrix products, norms, convolutions, pools and resizes: which of them candle has, and its calls.

use candle_core::Tensor;
use stridefuzz::array::ops::{NormKind, PoolKind, ResizeMode};
use stridefuzz::array::{Layout, Op};
use stridefuzz::{DType, SubjectError, Unsupported};

use crate::backend::IS_CUDA;
use crate::support::{MAX_COPIES, is_contiguous};

pub fn supports(op: &Op, operands: &[&Layout]) -> bool {
    let x = operands[0];
    // A convolution takes one number for all its spatial axes.
    let is_uniform = |list: &&Vec<usize>| {
        list.len() + 2 == x.rank()
            && matches!(list[..], [_] | [_, _])
            && list.first() == list.last()
    };
    x.dtype.is_float()
        && match op {
            // `dot` and `mv` are the only calls for an operand with one axis.
            Op::Matmul(_) => match [x.rank(), operands[1].rank()] {
                [1, 1] => true,
                [2, 1] | [(2..), (2..)] => {
                    has_gemm(x.dtype) && operands.iter().all(|x| is_gemm_operand(x))
                }
                _ => false,
            },
            Op::Norm(_) => {
                (IS_CUDA || x.dtype != DType::F64) && operands.iter().all(|x| is_contiguous(x))
            }
            Op::Conv(op) => {
                has_gemm(x.dtype)
                    && op.groups <= MAX_COPIES
                    && [&op.stride, &op.padding, &op.dilation]
                        .iter()
                        .all(is_uniform)
            }
            Op::ConvTranspose(op) => {
                [&op.stride, &op.padding, &op.output_padding, &op.dilation]
                    .iter()
                    .all(is_uniform)
                    && (has_gemm(x.dtype) || x.rank() == 4)
                    && (op.groups == 1 || (x.rank() == 3 && op.groups <= MAX_COPIES))
            }
            Op::Pool(op) => op.size.len() == 2 && op.stride.len() == 2 && op.padding == [0, 0],
            Op::Resize(op) => {
                op.size.len() == 2 && (op.mode == ResizeMode::Bilinear || !op.align_corners)
            }
            _ => false,
        }
}

/// Products, convolutions and `cumsum` are built on a GEMM, which on the CPU has no bf16.
pub fn has_gemm(dtype: DType) -> bool {
    dtype.is_float() && (IS_CUDA || dtype != DType::BF16)
}

/// On a card, each matrix must be packed by rows or by columns. candle refuses the others by name.
fn is_gemm_operand(x: &Layout) -> bool {
    let first = x.rank().saturating_sub(2);
    let matrix = Layout {
        shape: x.shape[first..].to_vec(),
        strides: x.strides[first..].to_vec(),
        ..*x
    };
    !IS_CUDA || matrix.is_contiguous() || matrix.transposed().is_contiguous()
}

pub fn apply(op: &Op, operands: &[&Tensor]) -> Result<Tensor, SubjectError> {
    Ok(match (op, operands) {
        (Op::Matmul(_), [a, b]) => match [a.rank(), b.rank()] {
            [1, 1] => a.dot(b),
            [_, 1] => a.mv(b),
            _ => a.broadcast_matmul(b),
        },
        (Op::Norm(op), [x, weight, rest @ ..]) => match op.kind {
            NormKind::Layer => candle_nn::ops::layer_norm(x, weight, rest[0], op.eps as f32),
            NormKind::Rms => candle_nn::ops::rms_norm(x, weight, op.eps as f32),
        },
        (Op::Conv(op), [x, w]) => {
            let conv = if x.rank() == 3 {
                Tensor::conv1d
            } else {
                Tensor::conv2d
            };
            conv(x, w, op.padding[0], op.stride[0], op.dilation[0], op.groups)
        }
        (Op::ConvTranspose(op), [x, w]) => {
            let [padding, extra, stride, dilation] =
                [&op.padding, &op.output_padding, &op.stride, &op.dilation].map(|list| list[0]);
            match x.rank() {
                3 => x.conv_transpose1d(w, padding, extra, stride, dilation, op.groups),
                _ => x.conv_transpose2d(w, padding, extra, stride, dilation),
            }
        }
        (Op::Pool(op), [x]) => {
            let (size, stride) = ((op.size[0], op.size[1]), (op.stride[0], op.stride[1]));
            match op.kind {
                PoolKind::Max => x.max_pool2d_with_stride(size, stride),
                PoolKind::Avg => x.avg_pool2d_with_stride(size, stride),
            }
        }
        (Op::Resize(op), [x]) => match op.mode {
            ResizeMode::Nearest => x.upsample_nearest2d(op.size[0], op.size[1]),
            ResizeMode::Bilinear => x.upsample_bilinear2d(op.size[0], op.size[1], op.align_corners),
        },
        _ => return Err(Unsupported(op.name().into()).into()),
    }?)
}
