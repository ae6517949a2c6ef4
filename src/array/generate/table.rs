//! The operations that the generator knows: one row each.

use stridefuzz_oracles::DType;
use stridefuzz_oracles::array::ops::{
    Binary, Broadcast, Cast, Compare, Copy, CopyMode, Expand, Flip, Gather, LaneOp, Lanewise,
    Permute, Reduce, Reduction, Reshape, Slice, SliceAxis, Squeeze, Take, Unary, Where,
};
use stridefuzz_oracles::array::{Data, Fill, Op, Order, Step, axis_index, broadcast_shapes};
use strum::VariantArray;

use super::builder::{Builder, DataMix};
use super::{Target, shapes};

/// Makes a valid request on the given first operand, building any others that it needs.
type Build = fn(&mut Builder<'_, '_>, usize) -> Option<Step>;

pub struct Row {
    pub target: Target,
    pub weight: usize,
    pub data: DataMix,
    pub build: Build,
}

const MOSTLY_EXACT: DataMix = [(4, Data::Exact), (1, Data::Real), (1, Data::Special)];

/// For rounding, and for extrema: among many small integers the largest occurs more than once,
/// which would hide a dropped element.
const VARIED: DataMix = [(1, Data::Exact), (2, Data::Real), (1, Data::Special)];

const fn row(target: Target, weight: usize, data: DataMix, build: Build) -> Row {
    Row {
        target,
        weight,
        data,
        build,
    }
}

pub const TABLE: [Row; 18] = [
    row(Target::Reshape, 6, MOSTLY_EXACT, reshape),
    row(Target::Strides, 3, MOSTLY_EXACT, copy),
    row(Target::Strides, 2, MOSTLY_EXACT, permute),
    row(Target::Strides, 4, MOSTLY_EXACT, slice),
    row(Target::Strides, 1, MOSTLY_EXACT, flip),
    row(Target::Strides, 2, MOSTLY_EXACT, broadcast),
    row(Target::Strides, 1, MOSTLY_EXACT, squeeze),
    row(Target::Strides, 1, MOSTLY_EXACT, expand),
    row(Target::Elementwise, 3, VARIED, unary),
    row(Target::Elementwise, 5, MOSTLY_EXACT, binary),
    row(Target::Elementwise, 2, MOSTLY_EXACT, compare),
    row(Target::Elementwise, 2, MOSTLY_EXACT, select),
    row(Target::Elementwise, 3, VARIED, cast),
    row(Target::Reduce, 3, MOSTLY_EXACT, |b, x| {
        reduce(b, x, &[Reduction::Sum, Reduction::Sum, Reduction::Mean])
    }),
    row(Target::Reduce, 3, VARIED, |b, x| {
        reduce(b, x, &[Reduction::Min, Reduction::Max, Reduction::ArgMax])
    }),
    row(Target::Reduce, 2, MOSTLY_EXACT, lanewise),
    row(Target::Index, 2, MOSTLY_EXACT, take),
    row(Target::Index, 2, MOSTLY_EXACT, gather),
];

fn request(op: impl Into<Op>, operands: &[usize]) -> Option<Step> {
    Some(Step {
        op: op.into(),
        operands: operands.to_vec(),
    })
}

fn shape_of(b: &Builder<'_, '_>, x: usize) -> Vec<usize> {
    b.layout(x).shape.clone()
}

/// One of `choices` that `takes` the operand's dtype.
fn suited<T: std::marker::Copy>(
    b: &mut Builder<'_, '_>,
    x: usize,
    choices: &[T],
    takes: fn(T, DType) -> bool,
) -> Option<T> {
    let dtype = b.layout(x).dtype;
    b.entropy.weighted_from(
        choices
            .iter()
            .map(|&op| (usize::from(takes(op, dtype)), op)),
    )
}

fn order(b: &mut Builder<'_, '_>) -> Order {
    b.entropy
        .weighted(&[(3, Order::C), (2, Order::F), (1, Order::A)])
}

fn reshape(b: &mut Builder<'_, '_>, x: usize) -> Option<Step> {
    let from = shape_of(b, x);
    let mut shape: Vec<_> = shapes::regroup(b.entropy, &from)
        .into_iter()
        .map(|length| length as i64)
        .collect();
    if !shape.is_empty() && b.entropy.one_in(4) {
        let axis = b.entropy.below(shape.len());
        shape[axis] = -1;
    }
    let copy = b.entropy.weighted(&[
        (6, CopyMode::IfNeeded),
        (1, CopyMode::Never),
        (1, CopyMode::Always),
    ]);
    request(
        Reshape {
            shape,
            order: order(b),
            copy,
        },
        &[x],
    )
}

fn copy(b: &mut Builder<'_, '_>, x: usize) -> Option<Step> {
    request(Copy { order: order(b) }, &[x])
}

fn permute(b: &mut Builder<'_, '_>, x: usize) -> Option<Step> {
    let rank = b.layout(x).rank();
    let axes = shapes::permutation(b.entropy, rank).into_iter();
    request(
        Permute {
            axes: axes
                .map(|axis| shapes::spell_axis(b.entropy, axis, rank))
                .collect(),
        },
        &[x],
    )
}

fn slice(b: &mut Builder<'_, '_>, x: usize) -> Option<Step> {
    let mut shape = shape_of(b, x);
    if b.entropy.one_in(4) {
        shape.truncate(1);
    }
    let with_steps = !b.entropy.one_in(3);
    let axis = |length| {
        if b.entropy.one_in(3) {
            SliceAxis::WHOLE
        } else {
            shapes::slice(b.entropy, length, with_steps)
        }
    };
    request(
        Slice {
            axes: shape.into_iter().map(axis).collect(),
        },
        &[x],
    )
}

fn flip(b: &mut Builder<'_, '_>, x: usize) -> Option<Step> {
    let rank = b.layout(x).rank();
    request(
        Flip {
            axes: shapes::some_axes(b.entropy, rank),
        },
        &[x],
    )
}

fn broadcast(b: &mut Builder<'_, '_>, x: usize) -> Option<Step> {
    let from = shape_of(b, x);
    request(
        Broadcast {
            shape: shapes::widened(b.entropy, &from),
        },
        &[x],
    )
}

/// One of the operand's axes whose length is `wanted`: its position, and how the request spells it.
fn axis(b: &mut Builder<'_, '_>, x: usize, wanted: fn(usize) -> bool) -> Option<(usize, i64)> {
    let shape = shape_of(b, x);
    let axis = b
        .entropy
        .weighted_from((0..shape.len()).map(|axis| (usize::from(wanted(shape[axis])), axis)))?;
    Some((axis, shapes::spell_axis(b.entropy, axis, shape.len())))
}

fn squeeze(b: &mut Builder<'_, '_>, x: usize) -> Option<Step> {
    request(
        Squeeze {
            axis: axis(b, x, |length| length == 1)?.1,
        },
        &[x],
    )
}

fn expand(b: &mut Builder<'_, '_>, x: usize) -> Option<Step> {
    let rank = b.layout(x).rank() + 1;
    let axis = b.entropy.below(rank);
    request(
        Expand {
            axis: shapes::spell_axis(b.entropy, axis, rank),
        },
        &[x],
    )
}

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
    request(suited(b, x, Binary::VARIANTS, Binary::takes)?, &pair(b, x)?)
}

fn compare(b: &mut Builder<'_, '_>, x: usize) -> Option<Step> {
    request(b.entropy.pick(Compare::VARIANTS), &pair(b, x)?)
}

fn select(b: &mut Builder<'_, '_>, x: usize) -> Option<Step> {
    let [first, second] = pair(b, x)?;
    request(Where, &[partner(b, x, DType::Bool)?, first, second])
}

fn cast(b: &mut Builder<'_, '_>, x: usize) -> Option<Step> {
    request(
        Cast {
            dtype: b.dtype(|_| true)?,
        },
        &[x],
    )
}

fn reduce(b: &mut Builder<'_, '_>, x: usize, kinds: &[Reduction]) -> Option<Step> {
    let (kind, shape) = (suited(b, x, kinds, Reduction::takes)?, shape_of(b, x));
    let axes = shapes::some_axes(b.entropy, shape.len());
    let lane = axes
        .iter()
        .flat_map(|&axis| axis_index(axis, shape.len()))
        .map(|axis| shape[axis])
        .product();
    keep_lane(b, lane)?;
    request(
        Reduce {
            kind,
            axes,
            keep_dims: b.entropy.one_in(2),
        },
        &[x],
    )
}

/// A huge lane is checked for faults but its value cannot be known, so few of them are kept.
fn keep_lane(b: &mut Builder<'_, '_>, length: usize) -> Option<()> {
    (length <= shapes::MAX_ELEMENTS || b.entropy.one_in(8)).then_some(())
}

fn lanewise(b: &mut Builder<'_, '_>, x: usize) -> Option<Step> {
    let kind = suited(b, x, LaneOp::VARIANTS, LaneOp::takes)?;
    let (position, axis) = axis(b, x, |_| true)?;
    keep_lane(b, b.layout(x).shape[position])?;
    request(Lanewise { kind, axis }, &[x])
}

/// Indices into an axis of the given length. An empty axis can only be indexed by no indices.
fn ids(b: &mut Builder<'_, '_>, mut shape: Vec<usize>, length: usize) -> Option<usize> {
    if length == 0 && !shape.contains(&0) {
        let axis = b
            .entropy
            .weighted_from((0..shape.len()).map(|axis| (1, axis)))?;
        shape[axis] = 0;
    }
    let dtype = b.dtype(DType::is_integer)?;
    // Some libraries give an index type's largest value a meaning of its own.
    let high = (length as i128).clamp(1, *dtype.int_range().end());
    // Among billions, chance alone would never pick the last few.
    let low = if length > shapes::MAX_ELEMENTS && b.entropy.one_in(2) {
        high - 4
    } else {
        0
    };
    let fill = Fill::Range {
        low,
        high,
        seed: b.entropy.below(256) as u64,
    };
    b.operand(dtype, shape, &fill)
}

/// How many indices to use along an axis: none, fewer than it has, as many, or more.
fn id_count(b: &mut Builder<'_, '_>, length: usize) -> usize {
    match b.entropy.below(24) {
        0..=3 => length,
        23 => 0,
        _ => shapes::length(b.entropy, 2 * length + 3, shapes::MAX_ELEMENTS),
    }
}

fn take(b: &mut Builder<'_, '_>, x: usize) -> Option<Step> {
    let (position, axis) = axis(b, x, |_| true)?;
    let length = b.layout(x).shape[position];
    let mut shape = vec![id_count(b, length)];
    if b.entropy.one_in(5) {
        shape = shapes::regroup(b.entropy, &shape);
    }
    request(Take { axis }, &[x, ids(b, shape, length)?])
}

fn gather(b: &mut Builder<'_, '_>, x: usize) -> Option<Step> {
    let (position, axis) = axis(b, x, |_| true)?;
    let mut shape = shape_of(b, x);
    let length = shape[position];
    if b.entropy.one_in(3) {
        shape
            .iter_mut()
            .filter(|length| **length > 0)
            .for_each(|length| *length = b.entropy.range(1..=*length));
    }
    shape[position] = id_count(b, length);
    request(Gather { axis }, &[x, ids(b, shape, length)?])
}
