//! Which requests candle's CUDA backend has a call for. What it merely gets wrong stays in.

use stridefuzz::DType;
use stridefuzz::array::ops::{CopyMode, LaneOp, Reduction};
use stridefuzz::array::{Layout, Op, Order, axis_index};

use crate::to_candle;

pub fn supports(op: &Op, operands: &[&Layout]) -> bool {
    let is_valid = || op.layout(operands).is_ok();
    let x = match op {
        Op::Input(input) => return to_candle(input.dtype).is_some(),
        _ => operands[0],
    };
    match op {
        Op::Permute(_) | Op::Broadcast(_) | Op::Expand(_) => true,
        // As in PyTorch, squeezing a longer axis does nothing.
        Op::Squeeze(op) => axis_index(op.axis, x.rank()).map_or(true, |axis| x.shape[axis] == 1),
        // Strides are unsigned, and it is the adapter that resolves the bounds.
        Op::Slice(op) => is_valid() && op.axes.iter().all(|axis| axis.step > 0),
        Op::Reshape(op) => {
            let can_be_asked = is_valid() || op.shape.iter().all(|&length| length >= 0);
            let is_plain = (op.order, op.copy) == (Order::C, CopyMode::IfNeeded);
            can_be_asked && is_plain && (has_kernels(x.dtype) || is_contiguous(x))
        }
        _ if !operands.iter().all(|operand| has_kernels(operand.dtype)) => false,
        Op::Copy(op) => op.order == Order::C,
        // A flip is one index_select for each axis, so naming an axis twice is allowed.
        Op::Flip(_) => is_valid() && is_contiguous(x),
        Op::Unary(_) => x.dtype.is_float(),
        Op::Binary(_) | Op::Compare(_) | Op::Where(_) => true,
        Op::Cast(op) => has_cast(x.dtype, op.dtype),
        Op::Reduce(op) => match op.kind {
            Reduction::Sum | Reduction::Mean => true,
            // These take one axis, and refuse every empty tensor on purpose.
            _ => op.axes.len() == 1 && !(x.is_empty() && is_valid()),
        },
        // Both refuse the other layouts by name.
        Op::Take(_) => is_contiguous(x) && operands[1].rank() == 1,
        Op::Gather(_) => is_contiguous(x) && is_contiguous(operands[1]),
        Op::Lanewise(op) => {
            op.kind == LaneOp::Softmax
                && is_contiguous(x)
                && axis_index(op.axis, x.rank()).is_ok_and(|axis| axis + 1 == x.rank())
        }
        Op::Input(_) | Op::Arange(_) | Op::Matmul(_) => false,
    }
}

/// i16 and i32 can be stored and viewed, but these operations have no kernels for them.
fn has_kernels(dtype: DType) -> bool {
    to_candle(dtype).is_some() && !matches!(dtype, DType::I16 | DType::I32)
}

/// There is no bool to cast to, and no kernel between i64 and a half type.
fn has_cast(from: DType, to: DType) -> bool {
    let pairs = |half| [from, to] == [DType::I64, half] || [to, from] == [DType::I64, half];
    has_kernels(to) && to != DType::Bool && !pairs(DType::F16) && !pairs(DType::BF16)
}

/// By candle's own rule, under which an empty tensor need not be.
fn is_contiguous(layout: &Layout) -> bool {
    let strides: Vec<_> = layout
        .strides
        .iter()
        .map(|&stride| stride as usize)
        .collect();
    candle_core::Shape::from_dims(&layout.shape).is_contiguous(&strides)
}
