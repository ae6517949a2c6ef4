//! Division, shifts and bit operations on integers.

use super::Binary;
use crate::array::{Answer, Conventions, IntDivision};
use crate::{DType, Number};

pub(super) fn invert(dtype: DType, x: Number) -> Answer {
    let ones = if dtype == DType::Bool { 1 } else { -1 };
    Answer::rounded(dtype, Number::Int(x.to_i128() ^ ones))
}

/// The result before it wraps to `dtype`. `None` where hardware and libraries differ: for a zero
/// divisor, a quotient that overflows, and a count that is not below the width, unless `rules` say.
pub(super) fn binary(
    op: Binary,
    dtype: DType,
    a: Number,
    b: Number,
    rules: &Conventions,
) -> Option<Number> {
    let (a, b) = (a.to_i128(), b.to_i128());
    let (width, is_total) = (8 * dtype.size() as i128, rules.total_integers);
    if is_total && b == 0 && matches!(op, Binary::FloorDivide | Binary::Remainder) {
        return Some(Number::Int(0));
    }
    let count = ((0..width).contains(&b).then_some(b)).or(is_total.then_some(width));
    let quotient = |floors: bool| {
        let truncated = a.checked_div(b)?;
        let was_rounded_up = a % b != 0 && (a < 0) != (b < 0);
        let quotient = truncated - i128::from(was_rounded_up && floors);
        (is_total || dtype.int_range().contains(&quotient)).then_some(quotient)
    };
    Some(Number::Int(match op {
        Binary::FloorDivide => quotient(rules.int_division == IntDivision::Floor)?,
        Binary::Remainder => a - quotient(rules.int_division != IntDivision::Truncate)? * b,
        Binary::LeftShift => a << count?,
        Binary::RightShift => a >> count?,
        Binary::BitwiseAnd => a & b,
        Binary::BitwiseOr => a | b,
        Binary::BitwiseXor => a ^ b,
        _ => unreachable!("{op:?} is not only for integers"),
    }))
}
