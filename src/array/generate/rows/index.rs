//! Reading and writing by indices and masks.

use stridefuzz_oracles::array::ops::{Gather, IndexAdd, MaskedFill, Scatter, ScatterOp, Take};
use stridefuzz_oracles::array::{NegativeIds, Step};
use stridefuzz_oracles::{DType, Number};
use strum::VariantArray;

use super::{
    Builder, MOSTLY_EXACT, OFTEN_SPECIAL, Row, axis, is_number, request, row, shape_of, shapes,
    suited,
};

pub const ROWS: &[Row] = &[
    row(3, MOSTLY_EXACT, take),
    row(3, MOSTLY_EXACT, gather),
    row(4, MOSTLY_EXACT, scatter),
    row(1, OFTEN_SPECIAL, float_extrema).on(DType::is_float),
    row(2, MOSTLY_EXACT, index_add).on(is_number),
    row(2, OFTEN_SPECIAL, masked_fill),
];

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
    let wraps = b.abilities.negative_ids == NegativeIds::Wrap && dtype.is_signed();
    let lowest = if wraps && b.entropy.one_in(3) {
        -high
    } else {
        0
    };
    // Among billions, chance alone would never pick the last few, or one of them twice.
    let crowded = b
        .entropy
        .one_in(if length > shapes::MAX_ELEMENTS { 2 } else { 8 });
    let few = b.entropy.pick(&[1, 4]).min(high);
    let fill = match (crowded, lowest) {
        (false, _) => b.range(lowest, high),
        (true, 0) => b.range(high - few, high),
        (true, _) if b.entropy.one_in(2) => b.range(-few, 0),
        (true, _) => b.range(lowest, lowest + few),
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

/// A shape for indices along one axis of `x`: as long as `x` on the others, or shorter.
fn id_shape(b: &mut Builder<'_, '_>, x: usize, position: usize) -> Vec<usize> {
    let mut shape = shape_of(b, x);
    let length = shape[position];
    if b.entropy.one_in(3) {
        shape
            .iter_mut()
            .filter(|length| **length > 0)
            .for_each(|length| *length = b.entropy.range(1..=*length));
    }
    shape[position] = id_count(b, length);
    shape
}

fn gather(b: &mut Builder<'_, '_>, x: usize) -> Option<Step> {
    let (position, axis) = axis(b, x, |_| true)?;
    let (shape, length) = (id_shape(b, x, position), b.layout(x).shape[position]);
    request(Gather { axis }, &[x, ids(b, shape, length)?])
}

/// Each element of a scatter's result depends on a whole lane of indices, which the oracle must hold.
fn few_enough(b: &mut Builder<'_, '_>, count: usize) -> usize {
    if count > shapes::MAX_ELEMENTS && !b.entropy.one_in(8) {
        shapes::length(b.entropy, 300, shapes::MAX_ELEMENTS)
    } else {
        count
    }
}

fn scatter_by(b: &mut Builder<'_, '_>, x: usize, kinds: &[ScatterOp]) -> Option<Step> {
    let reduce = suited(b, x, kinds, ScatterOp::takes)?;
    let (position, axis) = axis(b, x, |_| true)?;
    let (mut shape, length) = (id_shape(b, x, position), b.layout(x).shape[position]);
    shape[position] = few_enough(b, shape[position]);
    if b.entropy.one_in(40) {
        // Many threads at each place, from several blocks.
        shape[position] = shapes::near_limit(b.entropy);
    }
    let ids = ids(b, shape, length)?;
    let mut shape = shape_of(b, ids);
    if b.entropy.one_in(3) {
        shape
            .iter_mut()
            .for_each(|length| *length += b.entropy.below(3));
    }
    let src = b.another(b.layout(x).dtype, shape)?;
    if reduce == ScatterOp::Add {
        b.sometimes_positive(src);
    }
    request(Scatter { axis, reduce }, &[x, ids, src])
}

fn scatter(b: &mut Builder<'_, '_>, x: usize) -> Option<Step> {
    scatter_by(b, x, ScatterOp::VARIANTS)
}

/// Float minima and maxima are often built from integer atomics, which order NaNs, zeros and
/// negative numbers differently.
fn float_extrema(b: &mut Builder<'_, '_>, x: usize) -> Option<Step> {
    let step = scatter_by(b, x, &[ScatterOp::Min, ScatterOp::Max])?;
    if b.layout(x).dtype.is_float() && b.entropy.one_in(2) {
        let values = [0.0, -0.0, 0.0, -0.0, -1.0, -2.0, 1.0, f64::NAN];
        for operand in [x, step.operands[2]] {
            b.spell_out(operand, |hash| {
                Number::Float(values[hash as usize % values.len()])
            });
        }
    }
    Some(step)
}

fn index_add(b: &mut Builder<'_, '_>, x: usize) -> Option<Step> {
    let (position, axis) = axis(b, x, |_| true)?;
    let mut shape = shape_of(b, x);
    let (count, length) = (id_count(b, shape[position]), shape[position]);
    let count = few_enough(b, count);
    let ids = ids(b, vec![count], length)?;
    shape[position] = b.layout(ids).len();
    let src = b.another(b.layout(x).dtype, shape)?;
    b.sometimes_positive(src);
    request(IndexAdd { axis }, &[x, ids, src])
}

fn masked_fill(b: &mut Builder<'_, '_>, x: usize) -> Option<Step> {
    let mut shape = shape_of(b, x);
    if b.entropy.one_in(2) {
        shape = shapes::narrowed(b.entropy, &shape);
    }
    let mask = b.another(DType::Bool, shape)?;
    let value = b.another(b.layout(x).dtype, Vec::new())?;
    request(MaskedFill, &[x, mask, value])
}
