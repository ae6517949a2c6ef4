//! Each operation, in candle's calls.

use candle_core::shape::Dim;
use candle_core::{self as candle, D, Device, Shape, Tensor};
use stridefuzz::array::Op;
use stridefuzz::array::ops::{
    Binary, Compare, LaneOp, Lanewise, Pad, PadMode, Reduce, Reduction, ScatterOp, Side, Slice,
    Unary,
};
use stridefuzz::{SubjectError, Unsupported};

use crate::backend::Buffer;
use crate::{layers, to_candle};

pub fn apply(op: &Op, operands: &[&Tensor]) -> Result<Tensor, SubjectError> {
    let x = operands[0];
    let lacking = || Err(Unsupported(op.name().into()).into());
    Ok(match op {
        Op::Reshape(op) if op.shape.contains(&-1) => x.reshape(op.resolve(x.elem_count())?),
        Op::Reshape(op) => x.reshape(op.shape.iter().map(|&n| n as usize).collect::<Vec<_>>()),
        Op::Copy(_) => x.force_contiguous(),
        Op::Permute(op) => x.permute(dims(x, &op.axes)?),
        Op::Slice(op) => return slice(x, op),
        Op::Flip(op) => x.flip(&dims(x, &op.axes)?),
        Op::Broadcast(op) => x.broadcast_as(&op.shape[..]),
        Op::Squeeze(op) => x.squeeze(Axis(op.axis)),
        Op::Expand(op) => x.unsqueeze(Axis(op.axis)),
        Op::Unary(op) => match op {
            Unary::Negative => x.neg(),
            Unary::Abs => x.abs(),
            Unary::Square => x.sqr(),
            Unary::Sign => x.sign(),
            Unary::Floor => x.floor(),
            Unary::Ceil => x.ceil(),
            Unary::Sqrt => x.sqrt(),
            Unary::Reciprocal => x.recip(),
            Unary::Exp => x.exp(),
            Unary::Log => x.log(),
            Unary::Tanh => x.tanh(),
            _ => return lacking(),
        },
        Op::Binary(op) => match op {
            Binary::Add => x.broadcast_add(operands[1]),
            Binary::Subtract => x.broadcast_sub(operands[1]),
            Binary::Multiply => x.broadcast_mul(operands[1]),
            Binary::Divide | Binary::FloorDivide => x.broadcast_div(operands[1]),
            Binary::Maximum => x.broadcast_maximum(operands[1]),
            Binary::Minimum => x.broadcast_minimum(operands[1]),
            _ => return lacking(),
        },
        Op::Compare(op) => match op {
            Compare::Equal => x.broadcast_eq(operands[1]),
            Compare::NotEqual => x.broadcast_ne(operands[1]),
            Compare::Less => x.broadcast_lt(operands[1]),
            Compare::LessEqual => x.broadcast_le(operands[1]),
            Compare::Greater => x.broadcast_gt(operands[1]),
            Compare::GreaterEqual => x.broadcast_ge(operands[1]),
        },
        Op::Where(_) => {
            let widen =
                |shape: Shape, x: &&Tensor| shape.broadcast_shape_binary_op(x.shape(), "where");
            let shape = operands.iter().try_fold(Shape::from(()), widen)?;
            let stretched = |n: usize| operands[n].broadcast_as(&shape);
            stretched(0)?.where_cond(&stretched(1)?, &stretched(2)?)
        }
        Op::Cast(op) => {
            x.to_dtype(to_candle(op.dtype).ok_or_else(|| Unsupported(op.dtype.to_string()))?)
        }
        Op::Reduce(op) => return reduce(x, op),
        Op::Var(op) if op.keep_dims => x.var_keepdim(Axis(op.axes[0])),
        Op::Var(op) => x.var(Axis(op.axes[0])),
        Op::Lanewise(op) => lanewise(x, op),
        Op::Concatenate(op) => Tensor::cat(operands, Axis(op.axis)),
        Op::Stack(op) => Tensor::stack(operands, Axis(op.axis)),
        Op::Tile(op) => {
            let leading = vec![1; x.rank().saturating_sub(op.reps.len())];
            x.repeat([&leading[..], &op.reps].concat())
        }
        Op::Pad(op) => pad(x, op),
        Op::Triangle(op) => triangle(x, op.side),
        Op::SlidingWindows(op) => x.unfold(Axis(op.axis), op.size, op.step),
        Op::Assign(op) => {
            let runs = op.to.resolve(x.dims())?;
            let ranges: Vec<_> = runs
                .iter()
                .map(|run| run.first..run.first + run.len)
                .collect();
            let shape: Vec<_> = runs.iter().map(|run| run.len).collect();
            x.slice_assign(&ranges, &operands[1].broadcast_as(shape)?)
        }
        Op::Scatter(op) if op.reduce == ScatterOp::Set => {
            x.scatter(plain_ids(operands[1])?, operands[2], Axis(op.axis))
        }
        Op::Scatter(op) => x.scatter_add(plain_ids(operands[1])?, operands[2], Axis(op.axis)),
        Op::IndexAdd(op) => x.index_add(plain_ids(operands[1])?, operands[2], Axis(op.axis)),
        Op::Take(op) => x.index_select(plain_ids(operands[1])?, Axis(op.axis)),
        Op::Gather(op) => x.gather(plain_ids(operands[1])?, Axis(op.axis)),
        _ => return layers::apply(op, operands),
    }?)
}

fn lanewise(x: &Tensor, op: &Lanewise) -> candle::Result<Tensor> {
    match op.kind {
        LaneOp::CumSum => x.cumsum(Axis(op.axis)),
        LaneOp::Softmax => candle_nn::ops::softmax_last_dim(x),
        LaneOp::Sort => Ok(x.sort_last_dim(true)?.0),
        LaneOp::ArgSort => x.arg_sort_last_dim(true),
    }
}

fn pad(x: &Tensor, op: &Pad) -> candle::Result<Tensor> {
    let mut axes = op.widths.iter().enumerate();
    axes.try_fold(x.clone(), |x, (axis, &[before, after])| match op.mode {
        PadMode::Constant => x.pad_with_zeros(axis, before, after),
        _ => x.pad_with_same(axis, before, after),
    })
}

/// candle makes the mask of a square's triangle.
fn triangle(x: &Tensor, side: Side) -> candle::Result<Tensor> {
    let mask = match side {
        Side::Upper => Tensor::triu2,
        Side::Lower => Tensor::tril2,
    };
    let mask = mask(x.dim(D::Minus1)?, candle::DType::U8, x.device())?;
    mask.broadcast_as(x.shape())?
        .where_cond(x, &x.zeros_like()?)
}

/// A step is a window of one element, moved by that step.
fn slice(x: &Tensor, op: &Slice) -> Result<Tensor, SubjectError> {
    let mut view = x.clone();
    for (axis, run) in op.resolve(x.dims())?.into_iter().enumerate() {
        view = view.narrow(axis, run.first, run.reach() + run.len.min(1))?;
        if run.len > 1 && run.step > 1 {
            view = view
                .unfold(axis, 1, run.step as usize)?
                .squeeze(D::Minus1)?;
        }
    }
    Ok(view)
}

fn reduce(x: &Tensor, op: &Reduce) -> Result<Tensor, SubjectError> {
    let axes = dims(x, &op.axes)?;
    Ok(match (op.kind, op.keep_dims) {
        (Reduction::Sum, false) => x.sum(axes),
        (Reduction::Sum, true) => x.sum_keepdim(axes),
        (Reduction::Mean, false) => x.mean(axes),
        (Reduction::Mean, true) => x.mean_keepdim(axes),
        (Reduction::Min, false) => x.min(axes[0]),
        (Reduction::Min, true) => x.min_keepdim(axes[0]),
        (Reduction::Max, false) => x.max(axes[0]),
        (Reduction::Max, true) => x.max_keepdim(axes[0]),
        (Reduction::ArgMax, false) => x.argmax(axes[0]),
        (Reduction::ArgMax, true) => x.argmax_keepdim(axes[0]),
        (Reduction::ArgMin, false) => x.argmin(axes[0]),
        (Reduction::ArgMin, true) => x.argmin_keepdim(axes[0]),
        (kind, _) => return Err(Unsupported(<&str>::from(kind).into()).into()),
    }?)
}

/// Declines ids that hold their type's maximum, which in candle asks for a zero, or to be skipped.
fn plain_ids(ids: &Tensor) -> Result<&Tensor, SubjectError> {
    // Looking would copy the whole buffer to the host, and the generator never asks for that id.
    if Buffer::of(ids).is_some_and(|buffer| buffer.elements > 1 << 20) {
        return Ok(ids);
    }
    let marker = match ids.dtype() {
        candle::DType::U8 => u8::MAX.into(),
        candle::DType::U32 => u32::MAX.into(),
        _ => i64::MAX,
    };
    let values = ids
        .to_device(&Device::Cpu)?
        .flatten_all()?
        .to_dtype(candle::DType::I64)?;
    if values.to_vec1::<i64>()?.contains(&marker) {
        return Err(Unsupported("an id that is its type's maximum".into()).into());
    }
    Ok(ids)
}

/// An axis that candle itself resolves and checks.
#[derive(Clone, Copy)]
struct Axis(i64);

impl Dim for Axis {
    fn to_index(&self, shape: &Shape, op: &'static str) -> candle::Result<usize> {
        match self.0.unsigned_abs() as usize {
            n if self.0 < 0 => D::Minus(n).to_index(shape, op),
            n => n.to_index(shape, op),
        }
    }

    fn to_index_plus_one(&self, shape: &Shape, op: &'static str) -> candle::Result<usize> {
        match self.0.unsigned_abs() as usize {
            n if self.0 < 0 => D::Minus(n).to_index_plus_one(shape, op),
            n => n.to_index_plus_one(shape, op),
        }
    }
}

fn dims(x: &Tensor, axes: &[i64]) -> candle::Result<Vec<usize>> {
    axes.iter()
        .map(|&axis| Axis(axis).to_index(x.shape(), "axis"))
        .collect()
}
