//! Matrix products.

use stridefuzz_oracles::array::Step;
use stridefuzz_oracles::array::ops::Matmul;

use super::{Builder, MOSTLY_EXACT, Row, is_number, keep_depth, request, row, shape_of, shapes};

pub const ROWS: &[Row] = &[row(4, MOSTLY_EXACT, matmul).on(is_number).shaped(matrices)];

/// One factor: a vector, a matrix or a batch of them.
fn matrices(b: &mut Builder<'_, '_>) -> Vec<usize> {
    let entropy = &mut *b.entropy;
    let rank = entropy.weighted(&[(2, 1), (10, 2), (6, 3), (2, 4), (1, 6)]);
    let mut shape: Vec<_> = (2..rank)
        .map(|_| shapes::length(entropy, 3, 70_000))
        .collect();
    let room = if rank > 2 { 70 } else { 140 };
    shape.extend((0..rank.min(2)).map(|_| shapes::tiled_length(entropy, room)));
    match (b.huge_count, entropy.below(100)) {
        (Some(count), _) => {
            let count = shapes::part_of(entropy, count);
            // The other of the last two axes stays short enough to be summed over.
            let mut axes: Vec<_> = (0..rank).collect();
            if rank > 1 {
                axes.remove(rank - 1 - entropy.below(2));
            }
            shapes::enlarge(entropy, &mut shape, &axes, count);
        }
        (_, 0..=7) if rank < 4 => shape = vec![shape[rank - 1].min(40); rank],
        (_, 8..=11) => {
            shape
                .iter_mut()
                .for_each(|length| *length = (*length).min(2));
            shape[entropy.below(rank)] = shapes::near_limit(entropy);
        }
        // Whole tiles, which kernels load without their bounds checks.
        (_, 12..=14) if rank <= 3 => {
            for length in shape.iter_mut().rev().take(2) {
                *length = entropy.pick(&[16, 32, 64, 64, 128]) + entropy.pick(&[0, 0, 1, 4]);
            }
        }
        _ => {}
    }
    shape
}

fn matmul(b: &mut Builder<'_, '_>, x: usize) -> Option<Step> {
    let shape = shape_of(b, x);
    let (batch, matrix) = shape.split_at(shape.len().saturating_sub(2));
    let (&rows, &columns) = (matrix.first()?, matrix.last()?);
    let is_left = match b.huge_count {
        Some(_) if rows != columns => columns < rows,
        _ => !b.entropy.one_in(2),
    };
    let (own, k) = if is_left {
        (rows, columns)
    } else {
        (columns, rows)
    };
    keep_depth(b, k)?;

    let lanes = b.layout(x).len() / k.max(1);
    let other = match b.growth(lanes).filter(|_| b.growth(lanes * k).is_some()) {
        Some(factor) => factor,
        None => match b.entropy.below(8) {
            _ if b.layout(x).len() > 20_000 => b.entropy.range(1..=k.clamp(1, 3)),
            0 if k <= 140 => k,
            1 | 2 if own <= 140 => own + b.entropy.pick(&[0, 0, 1, 4]),
            _ => shapes::tiled_length(b.entropy, 140),
        },
    };
    let mut partner = match b.entropy.below(8) {
        0..=3 => batch.to_vec(),
        4 => Vec::new(),
        5 => shapes::narrowed(b.entropy, batch),
        _ => {
            let wide = shapes::widened(b.entropy, batch);
            shapes::narrowed(b.entropy, &wide)
        }
    };
    partner.extend(if is_left { [k, other] } else { [other, k] });
    if b.entropy.one_in(10) {
        partner = vec![k];
    }
    let y = b.another(b.layout(x).dtype, partner)?;
    if k > 16 && b.entropy.one_in(4) && b.layout(x).dtype.is_float() {
        // Products of one sign, small enough that a long sum of them is still exact.
        for factor in [x, y] {
            let fill = b.range(1, 4);
            b.refill(factor, fill);
        }
    }
    request(Matmul, &if is_left { [x, y] } else { [y, x] })
}
