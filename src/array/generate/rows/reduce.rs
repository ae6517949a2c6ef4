//! Reductions, and operations on whole lanes.

use stridefuzz_oracles::array::ops::{LaneOp, Lanewise, Norm, NormKind, Reduce, Reduction, Var};
use stridefuzz_oracles::array::{Data, Fill, MAX_WINDOW, Step, axis_index};
use stridefuzz_oracles::{DType, Number};

use super::{
    Builder, MOSTLY_EXACT, Row, VARIED, any_shape, is_number, keep_lane, request, row, shape_of,
    shapes, suited,
};

pub const ROWS: &[Row] = &[
    row(4, MOSTLY_EXACT, sum).on(is_number).shaped(columns),
    row(4, VARIED, extremum).shaped(columns),
    row(1, MOSTLY_EXACT, product).on(is_number),
    row(1, MOSTLY_EXACT, any_or_all).on(|dtype| dtype == DType::Bool),
    row(1, MOSTLY_EXACT, variance).on(DType::is_float),
    row(2, MOSTLY_EXACT, cumsum).on(is_number).shaped(lanes),
    row(2, MOSTLY_EXACT, softmax)
        .on(DType::is_float)
        .shaped(lanes),
    row(3, VARIED, sort).shaped(lanes),
    row(2, MOSTLY_EXACT, norm).on(DType::is_float).shaped(lanes),
];

/// A lane often has a block to itself, so its length meets the block's limits.
fn lanes(b: &mut Builder<'_, '_>) -> Vec<usize> {
    if b.huge_count.is_none() && b.entropy.one_in(16) {
        shapes::one_long_axis(b.entropy)
    } else {
        any_shape(b)
    }
}

/// Where the results are neighbours in memory, a thread may reduce a whole vector of them.
fn columns(b: &mut Builder<'_, '_>) -> Vec<usize> {
    match (b.entropy.one_in(4), b.huge_count) {
        (false, _) => any_shape(b),
        (true, None) => shapes::whole_vectors(b.entropy),
        (true, Some(count)) => {
            let row = b.entropy.pick(&[4, 16, 16, 64]);
            [shapes::dense(b.entropy, count.div_ceil(row)), vec![row]].concat()
        }
    }
}

/// One of `kinds` over some axes, and the length of its lanes.
fn reduce(b: &mut Builder<'_, '_>, x: usize, kinds: &[Reduction]) -> Option<(Reduce, usize)> {
    let (kind, shape) = (suited(b, x, kinds, Reduction::takes)?, shape_of(b, x));
    let axes = shapes::some_axes(b.entropy, shape.len());
    let lane = axes
        .iter()
        .flat_map(|&axis| axis_index(axis, shape.len()))
        .map(|axis| shape[axis])
        .product();
    keep_lane(b, lane)?;
    if lane > MAX_WINDOW {
        // Only then can the oracle reduce it, and so expose a kernel that stops short of its end.
        let sparse = Fill::Formula {
            data: Data::Sparse,
            seed: b.seed(),
        };
        b.refill(x, sparse);
    }
    let keep_dims = b.entropy.one_in(2);
    Some((
        Reduce {
            kind,
            axes,
            keep_dims,
        },
        lane,
    ))
}

fn sum(b: &mut Builder<'_, '_>, x: usize) -> Option<Step> {
    b.sometimes_positive(x);
    let kinds = [Reduction::Sum, Reduction::Sum, Reduction::Mean];
    request(reduce(b, x, &kinds)?.0, &[x])
}

fn extremum(b: &mut Builder<'_, '_>, x: usize) -> Option<Step> {
    let kinds = [
        Reduction::Min,
        Reduction::Max,
        Reduction::ArgMin,
        Reduction::ArgMax,
    ];
    request(reduce(b, x, &kinds)?.0, &[x])
}

/// A long product of ordinary numbers overflows, or wraps to zero, whichever of them is left out.
fn product(b: &mut Builder<'_, '_>, x: usize) -> Option<Step> {
    let (op, lane) = reduce(b, x, &[Reduction::Prod])?;
    if lane > 4 || b.entropy.one_in(2) {
        match (b.layout(x).dtype.is_float(), b.entropy.below(3)) {
            (false, _) => b.spell_out(x, |hash| Number::Int((hash % 60 * 2 + 1).into())),
            (true, 0) => b.plant(x, lane / 4, 1, -2),
            (true, _) => {
                let spread = 1.0 / (lane as f64).clamp(2.0, 64.0);
                let fill = b.between(1.0 - spread, 1.0 + spread);
                b.refill(x, fill);
            }
        }
    }
    request(op, &[x])
}

/// Among many random truths, no one decides the answer.
fn any_or_all(b: &mut Builder<'_, '_>, x: usize) -> Option<Step> {
    let (op, lane) = reduce(b, x, &[Reduction::Any, Reduction::All])?;
    let decisive = i128::from(op.kind == Reduction::Any);
    b.plant(x, lane, 1 - decisive, decisive);
    request(op, &[x])
}

fn variance(b: &mut Builder<'_, '_>, x: usize) -> Option<Step> {
    let ddof = b.entropy.weighted(&[(5, 0), (4, 1), (1, 2)]);
    sometimes_far_from_zero(b, x);
    let (
        Reduce {
            axes, keep_dims, ..
        },
        lane,
    ) = reduce(b, x, &[Reduction::Mean])?;
    // Without a degree of freedom every value is open.
    if lane == 0 && !b.entropy.one_in(4) {
        return None;
    }
    let ddof = ddof.min(lane.saturating_sub(1));
    request(
        Var {
            axes,
            ddof,
            keep_dims,
        },
        &[x],
    )
}

/// The mean of the squares then all but cancels against the square of the mean.
fn sometimes_far_from_zero(b: &mut Builder<'_, '_>, x: usize) {
    if b.entropy.one_in(6) {
        let fill = b.range(240, 250);
        b.refill(x, fill);
    }
}

/// Along the last axis, the longest, or any.
fn lanewise(b: &mut Builder<'_, '_>, x: usize, kinds: &[LaneOp]) -> Option<Step> {
    let (kind, shape) = (suited(b, x, kinds, LaneOp::takes)?, shape_of(b, x));
    let longest = (0..shape.len()).max_by_key(|&axis| shape[axis])?;
    let any = b.entropy.below(shape.len());
    let axis = b.entropy.pick(&[any, any, shape.len() - 1, longest]);
    keep_lane(b, shape[axis])?;
    let axis = shapes::spell_axis(b.entropy, axis, shape.len());
    request(Lanewise { kind, axis }, &[x])
}

fn cumsum(b: &mut Builder<'_, '_>, x: usize) -> Option<Step> {
    b.sometimes_positive(x);
    lanewise(b, x, &[LaneOp::CumSum])
}

fn softmax(b: &mut Builder<'_, '_>, x: usize) -> Option<Step> {
    match b.entropy.below(6) {
        // Close together, so that every element adds to the sum.
        0 | 1 => {
            let fill = b.between(-2.0, 2.0);
            b.refill(x, fill);
        }
        // Masked, as attention scores are.
        2 => b.spell_out(x, |hash| match hash % 12 {
            0..=3 => Number::Float(f64::NEG_INFINITY),
            score => Number::Int(score.into()),
        }),
        _ => {}
    }
    lanewise(b, x, &[LaneOp::Softmax])
}

fn sort(b: &mut Builder<'_, '_>, x: usize) -> Option<Step> {
    if b.entropy.one_in(6) {
        let with_ties = b.range(0, 2);
        b.refill(x, with_ties);
    }
    lanewise(b, x, &[LaneOp::Sort, LaneOp::ArgSort])
}

fn norm(b: &mut Builder<'_, '_>, x: usize) -> Option<Step> {
    let (dtype, length) = (b.layout(x).dtype, *b.layout(x).shape.last()?);
    keep_lane(b, length)?;
    sometimes_far_from_zero(b, x);
    let kind = b.entropy.pick(&[NormKind::Layer, NormKind::Rms]);
    let mut operands = vec![x, b.another(dtype, vec![length])?];
    if kind == NormKind::Layer {
        operands.push(b.another(dtype, vec![length])?);
    }
    // The large ones show whether it is added at all, and on which side of the root.
    let eps = b.entropy.pick(&[1e-5, 1e-5, 1e-6, 0.5, 64.0]);
    request(Norm { kind, eps }, &operands)
}
