//! Which requests burn has a call for. What it merely gets wrong stays in.

use stridefuzz::DType;
use stridefuzz::array::ops::{
    Binary, Compare, CopyMode, NormKind, PadMode, Reduction, ResizeMode, Unary,
};
use stridefuzz::array::{Layout, Op, Order, axis_index};

use crate::release::{self, SINCE_0_21, SINCE_0_22};
use crate::value::{MAX_RANK, to_burn};

pub fn supports(op: &Op, operands: &[&Layout]) -> bool {
    let result = op.layout(operands);
    let fits = |x: &Layout| x.rank() <= MAX_RANK && to_burn(x.dtype).is_some();
    let is_valid = result.is_ok();
    if result.is_ok_and(|result| !fits(&result)) {
        return false;
    }
    let x = match op {
        Op::Input(_) => return is_valid,
        Op::Arange(op) => return op.step > 0 && op.dtype == DType::I64,
        _ => operands[0],
    };
    let takes_scalars = match op {
        Op::Unary(_) | Op::Binary(_) | Op::Compare(_) | Op::Where(_) | Op::Cast(_) => true,
        Op::Reshape(_) | Op::Broadcast(_) => is_valid,
        Op::MaskedFill(_) | Op::Assign(_) => x.rank() > 0,
        _ => false,
    };
    if !takes_scalars && operands.iter().any(|x| x.rank() == 0) {
        return false;
    }
    // Ranks are part of burn's types, so a request with the wrong ones does not compile.
    let have_one_rank = operands.iter().all(|other| other.rank() == x.rank());
    let is_rank = |rank: usize| (1..=MAX_RANK).contains(&rank);
    let spans = |lists: &[&Vec<usize>]| {
        (3..=4).contains(&x.rank()) && lists.iter().all(|list| list.len() + 2 == x.rank())
    };
    let is_number = x.dtype != DType::Bool;
    // On the other axes, ids must be as long as the tensor.
    let fills = |ids: &Layout, axis| {
        !is_valid
            || axis_index(axis, x.rank()).is_ok_and(|axis| {
                (0..x.rank()).all(|other| other == axis || ids.shape[other] == x.shape[other])
            })
    };
    match op {
        // A length of 0 stands for the operand's length on that axis.
        Op::Reshape(op) => {
            let keeps = |axis: usize| op.shape[axis] != 0 || x.shape.get(axis) == Some(&0);
            (op.order, op.copy) == (Order::C, CopyMode::IfNeeded)
                && (is_valid || is_rank(op.shape.len()))
                && (0..op.shape.len()).all(keeps)
        }
        Op::Permute(op) => op.axes.len() == x.rank(),
        Op::Flip(op) => is_rank(op.axes.len()),
        Op::Broadcast(op) => is_valid || is_rank(op.shape.len()),
        // It is the adapter that resolves these.
        Op::Slice(_) | Op::Assign(_) | Op::Where(_) | Op::MaskedFill(_) => is_valid,
        Op::Squeeze(_) => is_valid || x.rank() > 1,
        Op::Expand(_) => x.rank() < MAX_RANK,
        // A window that is too long is documented to give no windows.
        Op::SlidingWindows(op) => {
            x.rank() < MAX_RANK
                && !axis_index(op.axis, x.rank()).is_ok_and(|axis| op.size > x.shape[axis])
        }
        Op::Tile(op) => op.reps.len() <= MAX_RANK,
        // A reflection must be shorter than its axis.
        Op::Pad(op) => {
            let mut axes = op.widths.iter().zip(&x.shape);
            let leading = op
                .widths
                .split_last_chunk::<2>()
                .map(|(leading, _)| leading);
            is_number
                && op.widths.len() == x.rank()
                && (SINCE_0_21 || leading.is_some_and(|widths| widths.iter().all(|&w| w == [0, 0])))
                && (op.mode != PadMode::Reflect
                    || axes.all(|(widths, length)| widths.iter().all(|width| width < length)))
        }
        Op::Triangle(_) => is_number,
        Op::Concatenate(_) => have_one_rank,
        Op::Stack(_) => have_one_rank && x.rank() < MAX_RANK,
        Op::Take(_) => operands[1].rank() == 1 || (operands[1].rank() == 2 && x.rank() < MAX_RANK),
        Op::Gather(op) => have_one_rank && fills(operands[1], op.axis),
        Op::Scatter(op) => {
            is_number
                && have_one_rank
                && release::update(op.reduce).is_some()
                && (!is_valid || operands[1].shape == operands[2].shape)
                && fills(operands[1], op.axis)
        }
        Op::IndexAdd(_) => is_number && operands[1].rank() == 1 && operands[2].rank() == x.rank(),
        Op::Unary(Unary::Square) => x.dtype.is_float(),
        // It multiplies by -1, which a checked cast refuses for an unsigned dtype.
        Op::Unary(Unary::Negative) => x.dtype.is_float() || x.dtype.is_signed(),
        Op::Unary(_) => true,
        Op::Binary(op) => is_number || !matches!(op, Binary::Maximum | Binary::Minimum),
        Op::Compare(op) => is_number || matches!(op, Compare::Equal | Compare::NotEqual),
        Op::Cast(op) => release::has_cast(x.dtype, op.dtype),
        // A list of axes is one reduction after another, so it may name one twice.
        Op::Reduce(op) => match op.kind {
            Reduction::ArgMax | Reduction::ArgMin => is_number && op.axes.len() == 1,
            Reduction::Any | Reduction::All => op.axes.len() == 1,
            _ => is_number && (is_valid || op.axes.len() == 1),
        },
        Op::Var(op) => op.axes.len() == 1 && op.ddof <= 1,
        Op::Lanewise(_) => is_number,
        Op::Matmul(_) => operands.iter().all(|x| x.rank() >= 2),
        Op::Norm(op) => {
            SINCE_0_22 && op.kind == NormKind::Layer && operands[1..].iter().all(|x| x.rank() == 1)
        }
        Op::Conv(op) => have_one_rank && spans(&[&op.stride, &op.padding, &op.dilation]),
        Op::ConvTranspose(op) => {
            have_one_rank && spans(&[&op.stride, &op.padding, &op.output_padding, &op.dilation])
        }
        Op::Pool(op) => spans(&[&op.size, &op.stride, &op.padding]),
        Op::Resize(op) => {
            x.rank() == 4
                && spans(&[&op.size])
                && match op.mode {
                    ResizeMode::Nearest => !op.align_corners,
                    ResizeMode::Bilinear => SINCE_0_21 || op.align_corners,
                }
        }
        _ => false,
    }
}
