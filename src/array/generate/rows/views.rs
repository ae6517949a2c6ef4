//! Reshapes, copies and views.

use stridefuzz_oracles::array::ops::{
    Broadcast, Copy, CopyMode, Expand, Flip, Permute, Reshape, Slice, Squeeze,
};
use stridefuzz_oracles::array::{Order, Step};

use super::{Builder, MOSTLY_EXACT, Row, axis, request, row, shape_of, shapes, slices};

pub const RESHAPE: &[Row] = &[row(6, MOSTLY_EXACT, reshape)];

pub const ROWS: &[Row] = &[
    row(4, MOSTLY_EXACT, copy),
    row(2, MOSTLY_EXACT, permute),
    row(4, MOSTLY_EXACT, slice),
    row(1, MOSTLY_EXACT, flip),
    row(2, MOSTLY_EXACT, broadcast),
    row(1, MOSTLY_EXACT, squeeze),
    row(1, MOSTLY_EXACT, expand),
];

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
    let shape = shape_of(b, x);
    let axes = slices::slices(b.entropy, &shape);
    request(Slice { axes }, &[x])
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
