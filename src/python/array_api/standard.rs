//! Which requests the array API standard gives an outcome for. No other is made.

use stridefuzz_oracles::DType;
use stridefuzz_oracles::array::ops::*;
use stridefuzz_oracles::array::{Layout, NoResult, Op, axis_index};

use super::calls::are_all;

/// `result` is the oracle's, and `op` is one that the standard has a function for.
pub fn specifies(op: &Op, operands: &[&Layout], result: &Result<Layout, NoResult>) -> bool {
    takes_operands(op, operands)
        && match result {
            Ok(result) => has_result(op, operands, result),
            Err(NoResult::Invalid(_)) => must_raise(op, operands),
            Err(NoResult::Undefined(_)) => false,
        }
}

fn takes_operands(op: &Op, operands: &[&Layout]) -> bool {
    let Some(x) = operands.first() else {
        return true;
    };
    // Truth values have no order.
    let is_number = x.dtype != DType::Bool;
    match op {
        Op::Binary(Binary::Maximum | Binary::Minimum) | Op::Matmul(_) => is_number,
        Op::Compare(op) => is_number || matches!(op, Compare::Equal | Compare::NotEqual),
        Op::Lanewise(_) => is_number && x.rank() > 0,
        Op::Reduce(Reduce { kind, axes, .. }) => match kind {
            Reduction::Min | Reduction::Max => is_number,
            Reduction::ArgMin | Reduction::ArgMax => {
                is_number && (axes.len() == 1 || are_all(axes, x.rank()))
            }
            _ => true,
        },
        _ => true,
    }
}

fn has_result(op: &Op, operands: &[&Layout], result: &Layout) -> bool {
    match op {
        Op::Take(_) => operands[1].rank() == 1,
        // On the other axes the standard broadcasts, where `gather` takes the first elements.
        Op::Gather(Gather { axis }) => {
            let (x, along) = (operands[0], axis_index(*axis, result.rank()));
            (0..x.rank()).all(|i| along == Ok(i) || x.shape[i] == result.shape[i])
        }
        Op::Triangle(op) => is_modest(op.k.unsigned_abs()),
        Op::Arange(op) => {
            // Every number on the way must be one of the dtype's.
            let holds = |n: i64| match op.dtype.float_format() {
                Some(format) => n.unsigned_abs() <= 1 << (format.precision - 1),
                None => op.dtype.int_range().contains(&n.into()),
            };
            [op.start, op.stop, op.step].into_iter().all(holds)
        }
        _ => true,
    }
}

/// For most invalid requests the standard only says what the caller must do.
fn must_raise(op: &Op, operands: &[&Layout]) -> bool {
    let Some(x) = operands.first() else {
        return false;
    };
    let is_outside = |&axis: &i64| axis_index(axis, x.rank()).is_err();
    match op {
        Op::Binary(_) | Op::Compare(_) | Op::Where(_) | Op::Matmul(_) => true,
        Op::Squeeze(_) | Op::Expand(_) => true,
        Op::Broadcast(op) => op.shape.iter().all(|&length| is_modest(length as u64)),
        // No array of another size has the same elements, as the result of a reshape must.
        Op::Reshape(op) => {
            let is_known = |&length: &i64| is_modest(length as u64);
            op.shape.iter().all(is_known) || op.resolve(x.len()).is_ok()
        }
        Op::Slice(op) => op.axes.len() > x.rank(),
        Op::Reduce(Reduce { axes, .. }) | Op::Var(Var { axes, .. }) => axes.iter().any(is_outside),
        Op::Lanewise(_) => true,
        _ => false,
    }
}

/// A library's indices need not be wider than 32 bits.
fn is_modest(number: u64) -> bool {
    number <= i32::MAX as u64
}

/// Unlike Python, the standard does not ask that bounds outside an axis be clamped.
pub fn specifies_slice(axis: &SliceAxis, length: usize) -> bool {
    let n = length as i64;
    let stops = -n..=if axis.step > 0 { n } else { (n - 1).max(0) };
    is_modest(axis.step.unsigned_abs())
        && axis.start.is_none_or(|start| (-n..=n).contains(&start))
        && axis.stop.is_none_or(|stop| stops.contains(&stop))
}
