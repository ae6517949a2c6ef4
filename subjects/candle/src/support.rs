//! Which requests candle has a call for. What it merely gets wrong stays in.

use stridefuzz::DType;
use stridefuzz::array::ops::{Binary, CopyMode, LaneOp, PadMode, Reduction, ScatterOp};
use stridefuzz::array::{Layout, Op, Order, axis_index};

use crate::backend::IS_CUDA;
use crate::{layers, to_candle};

/// `repeat`, `pad_with_same` and a grouped convolution launch kernels for each copy or group, and
/// `cumsum` multiplies by a square matrix as wide as the axis. Past this, a case would only time that.
pub const MAX_COPIES: usize = 300;

/// `flip` and `triu2` build their ids on the host, which for a huge axis costs gigabytes.
const MAX_HOST_VECTOR: usize = 1 << 22;

pub fn supports(op: &Op, operands: &[&Layout]) -> bool {
    let is_valid = || op.layout(operands).is_ok();
    let x = match op {
        Op::Input(input) => return to_candle(input.dtype).is_some(),
        Op::Arange(_) => return false,
        _ => operands[0],
    };
    match op {
        Op::Permute(_) | Op::Broadcast(_) | Op::Expand(_) | Op::SlidingWindows(_) => true,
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
        Op::Take(_) | Op::Gather(_) | Op::Scatter(_)
            if !matches!(operands[1].dtype, DType::U8 | DType::U32 | DType::I64) =>
        {
            false
        }
        Op::Copy(op) => op.order == Order::C,
        // A flip is one index_select for each axis, so naming an axis twice is allowed.
        Op::Flip(op) => {
            let is_short = |&axis: &i64| {
                axis_index(axis, x.rank()).is_ok_and(|axis| x.shape[axis] <= MAX_HOST_VECTOR)
            };
            is_valid() && is_contiguous(x) && op.axes.iter().all(is_short)
        }
        Op::Unary(_) => x.dtype.is_float(),
        Op::Binary(op) => matches!(
            op,
            Binary::Add
                | Binary::Subtract
                | Binary::Multiply
                | Binary::Divide
                | Binary::FloorDivide
                | Binary::Maximum
                | Binary::Minimum
        ),
        Op::Compare(_) | Op::Where(_) => true,
        Op::Cast(op) => has_cast(x.dtype, op.dtype),
        Op::Reduce(op) => match op.kind {
            Reduction::Sum | Reduction::Mean => true,
            Reduction::Prod | Reduction::Any | Reduction::All => false,
            // These take one axis, and refuse every empty tensor on purpose.
            _ => op.axes.len() == 1 && !(x.is_empty() && is_valid()),
        },
        // Both refuse the other layouts by name.
        Op::Take(_) => is_contiguous(x) && operands[1].rank() == 1,
        Op::Gather(_) => is_contiguous(x) && is_contiguous(operands[1]),
        Op::Var(op) => op.axes.len() == 1 && op.ddof == 1,
        Op::Lanewise(op) => match (op.kind, axis_index(op.axis, x.rank())) {
            (LaneOp::CumSum, axis) => {
                layers::has_gemm(x.dtype)
                    && axis.ok().is_none_or(|axis| x.shape[axis] <= MAX_COPIES)
            }
            (_, axis) => is_contiguous(x) && axis.is_ok_and(|axis| axis + 1 == x.rank()),
        },
        // A single array is given back without a look at the axis.
        Op::Concatenate(_) => operands.len() > 1 || is_valid(),
        Op::Stack(_) => true,
        Op::Tile(op) => op.reps.iter().all(|&reps| reps <= MAX_COPIES),
        // One call for each axis. `pad_with_same` refuses every empty tensor on purpose.
        Op::Pad(op) => {
            op.widths.len() == x.rank()
                && match op.mode {
                    PadMode::Constant => true,
                    PadMode::Edge => {
                        op.widths
                            .as_flattened()
                            .iter()
                            .all(|&width| width <= MAX_COPIES)
                            && !(x.is_empty() && is_valid())
                    }
                    PadMode::Reflect => false,
                }
        }
        Op::Triangle(op) => {
            op.k == 0
                && matches!(x.shape[..], [.., rows, columns] if rows == columns && rows <= MAX_HOST_VECTOR)
        }
        // It takes ranges, and refuses an empty one by name.
        Op::Assign(op) => op
            .to
            .resolve(&x.shape)
            .is_ok_and(|runs| runs.iter().all(|run| run.step == 1 && run.len > 0)),
        // `ids` must have the shape of `src`, which on the other axes must be that of `x`.
        Op::Scatter(op) => {
            let (ids, src) = (operands[1], operands[2]);
            let fills = |axis| {
                (0..x.rank()).all(|other| other == axis || src.shape[other] == x.shape[other])
            };
            matches!(op.reduce, ScatterOp::Set | ScatterOp::Add)
                && is_contiguous(ids)
                && is_contiguous(src)
                && (!is_valid()
                    || (ids.shape == src.shape && axis_index(op.axis, x.rank()).is_ok_and(fills)))
        }
        Op::IndexAdd(_) => operands.iter().all(|operand| is_contiguous(operand)),
        _ => layers::supports(op, operands),
    }
}

/// On a card, i16 and i32 can be stored and viewed, but these operations have no kernels for them.
fn has_kernels(dtype: DType) -> bool {
    to_candle(dtype).is_some() && !(IS_CUDA && matches!(dtype, DType::I16 | DType::I32))
}

/// There is no bool to cast to, and on a card no kernel between i64 and a half type.
fn has_cast(from: DType, to: DType) -> bool {
    let pairs = |half| [from, to] == [DType::I64, half] || [to, from] == [DType::I64, half];
    has_kernels(to) && to != DType::Bool && !(IS_CUDA && (pairs(DType::F16) || pairs(DType::BF16)))
}

/// By candle's own rule, under which an empty tensor need not be.
pub fn is_contiguous(layout: &Layout) -> bool {
    let strides: Vec<_> = layout
        .strides
        .iter()
        .map(|&stride| stride as usize)
        .collect();
    candle_core::Shape::from_dims(&layout.shape).is_contiguous(&strides)
}
