//! Operations on each element, with broadcasting.

use stridefuzz_oracles::array::ops::{Binary, Cast, Compare, Unary, Where};
use stridefuzz_oracles::array::{Step, broadcast_shapes};
use stridefuzz_oracles::{DType, Number};
use strum::VariantArray;

use super::{
    Builder, MOSTLY_EXACT, OFTEN_SPECIAL, Row, VARIED, request, row, shape_of, shapes, suited,
};

pub const ROWS: &[Row] = &[
    row(3, VARIED, unary),
    row(5, MOSTLY_EXACT, binary),
    row(2, VARIED, binary).on(DType::is_integer),
    row(2, MOSTLY_EXACT, compare),
    row(2, OFTEN_SPECIAL, select),
    row(3, VARIED, cast),
];

fn unary(b: &mut Builder<'_, '_>, x: usize) -> Option<Step> {
    request(suited(b, x, Unary::VARIANTS, Unary::takes)?, &[x])
}

/// An operand that broadcasts against `x`.
fn partner(b: &mut Builder<'_, '_>, x: usize, dtype: DType) -> Option<usize> {
    let shape = shape_of(b, x);
    b.reuse(|other| other.dtype == dtype && broadcast_shapes(&shape, &other.shape).is_ok())
        .or_else(|| {
            let shape = match b.entropy.below(6) {
                0..=3 => shape,
                4 => shapes::narrowed(b.entropy, &shape),
                _ => {
                    let wide = shapes::widened(b.entropy, &shape);
                    shapes::narrowed(b.entropy, &wide)
                }
            };
            let fill = b.fill();
            b.operand(dtype, shape, &fill)
        })
}

/// `x` and a partner, in either order.
fn pair(b: &mut Builder<'_, '_>, x: usize) -> Option<[usize; 2]> {
    let y = partner(b, x, b.layout(x).dtype)?;
    Some(if b.entropy.one_in(2) { [y, x] } else { [x, y] })
}

fn binary(b: &mut Builder<'_, '_>, x: usize) -> Option<Step> {
    let op = suited(b, x, Binary::VARIANTS, Binary::takes)?;
    let ([x, y], dtype) = (pair(b, x)?, b.layout(x).dtype);
    let bits = 8 * dtype.size() as i128;
    match op {
        // Any other count leaves its element open, so a few are enough to show that it does no harm.
        Binary::LeftShift | Binary::RightShift if x == y || b.new_input(y).is_none() => {
            let (shape, fill) = (shape_of(b, y), b.range(0, bits));
            return request(op, &[x, b.operand(dtype, shape, &fill)?]);
        }
        Binary::LeftShift | Binary::RightShift => {
            let stray = i128::from(b.entropy.one_in(6));
            let fill = b.range(if dtype.is_signed() { -stray } else { 0 }, bits + 2 * stray);
            b.refill(y, fill);
        }
        // Among terms of one size, most quotients would be 0 or 1. And a single zero divisor lets
        // a subject refuse the whole request.
        Binary::FloorDivide | Binary::Remainder if !b.entropy.one_in(4) => {
            let ranges = [(1, 10), (-9, 0), (-9, 10)];
            let (low, high) = b
                .entropy
                .pick(&ranges[..if dtype.is_signed() { 3 } else { 1 }]);
            let fill = b.range(low, high);
            b.refill(y, fill);
        }
        _ => {}
    }
    request(op, &[x, y])
}

fn compare(b: &mut Builder<'_, '_>, x: usize) -> Option<Step> {
    request(b.entropy.pick(Compare::VARIANTS), &pair(b, x)?)
}

fn select(b: &mut Builder<'_, '_>, x: usize) -> Option<Step> {
    let [first, second] = pair(b, x)?;
    request(Where, &[partner(b, x, DType::Bool)?, first, second])
}

fn cast(b: &mut Builder<'_, '_>, x: usize) -> Option<Step> {
    let dtype = b.dtype(|_| true)?;
    if b.entropy.one_in(3) {
        b.spell_out(x, |hash| near_a_decision(dtype, hash));
    }
    request(Cast { dtype }, &[x])
}

/// A number at which a cast to `dtype` could go either way: halfway between two floats or at the end
/// of an integer's range, or just beside that.
fn near_a_decision(dtype: DType, hash: u64) -> Number {
    let (sign, nudge) = (
        [1, -1][hash as usize & 1],
        i128::from(hash >> 8 & 3) % 3 - 1,
    );
    let Some(format) = dtype.float_format() else {
        let (least, most) = dtype.int_range().into_inner();
        return Number::Int(if sign < 0 { least } else { most } + nudge);
    };
    let leading = 1 << format.precision;
    let halfway = leading | (i128::from(hash >> 20) % leading) | 1;
    let scale = (hash >> 12 & 0xff) as i32 % (63 - format.precision);
    let near = sign * ((halfway << scale) + nudge);
    match hash & 2 {
        0 => Number::Int(near),
        _ => Number::Float(near as f64 / 2f64.powi(scale + format.precision - 4)),
    }
}
