//! Lengths, shapes and axes that lean on the places where kernels go wrong.

use crate::entropy::Entropy;
use crate::sizes::huge_shape;

pub const MAX_RANK: usize = 8;

/// Room for an axis just past the launch limit of 65,535, beside another of length 2.
pub const MAX_ELEMENTS: usize = 2 * 65_537;

/// Most cases are small, because small cases are fast and show most bugs.
const ELEMENT_BUDGETS: [(usize, usize); 5] = [
    (350, 40),
    (500, 300),
    (125, 1100),
    (24, 4500),
    (1, MAX_ELEMENTS),
];

const RANKS: [(usize, usize); 9] = [
    (18, 1),
    (30, 2),
    (22, 3),
    (12, 4),
    (5, 5),
    (3, 6),
    (2, 7),
    (3, 8),
    (3, 0),
];

/// Where a block runs out of threads, a grid out of rows, or 48 KiB of shared memory out of room for
/// elements of each size, with or without a 32-bit index beside each.
const LIMITS: [(usize, usize); 12] = [
    (40, 256),
    (24, 512),
    (48, 1024),
    (12, 2048),
    (8, 4096),
    (2, 6144),
    (3, 8192),
    (2, 12_288),
    (1, 16_384),
    (1, 24_576),
    (1, 49_152),
    (2, 65_536),
];

/// A length on one of the [`LIMITS`], or beside it.
pub fn near_limit(entropy: &mut Entropy<'_>) -> usize {
    entropy.weighted(&LIMITS) + entropy.below(3) - 1
}

pub fn shape(entropy: &mut Entropy<'_>) -> Vec<usize> {
    match entropy.below(200) {
        0..=179 => within_budget(entropy),
        180..=193 => whole_vectors(entropy),
        194..=198 => one_long_axis(entropy),
        // Whole tiles, and a part of the next.
        _ => Vec::from(
            [(); 2].map(|()| entropy.pick(&[32, 64, 64, 65, 128]) + entropy.pick(&[0, 0, 16])),
        ),
    }
}

/// Rows that a kernel can move in aligned vectors, under enough axes that some will not merge.
pub fn whole_vectors(entropy: &mut Entropy<'_>) -> Vec<usize> {
    let outer = entropy.range(1..=5);
    let most = [40, 8, 4, 3, 2][outer - 1];
    let mut shape: Vec<_> = (0..outer).map(|_| entropy.range(2..=most)).collect();
    shape.push(entropy.pick(&[4, 8, 16, 16, 32]));
    shape
}

fn within_budget(entropy: &mut Entropy<'_>) -> Vec<usize> {
    let budget = entropy.weighted(&ELEMENT_BUDGETS);
    let rank = entropy.weighted(&RANKS);
    // The side of a cube that fills the budget.
    let side =
        |budget: usize, axes: usize| (budget as f64).powf(1.0 / axes as f64).round() as usize;
    let mut shape = Vec::with_capacity(rank);
    if entropy.one_in(10) {
        shape.resize(
            rank,
            length(
                entropy,
                side(budget, rank).min(budget),
                side(MAX_ELEMENTS / 2, rank).min(MAX_ELEMENTS),
            ),
        );
    }
    let mut count = 1;
    for axes_left in (1..=rank - shape.len()).rev() {
        let room = budget / count;
        let room = if entropy.one_in(3) {
            room
        } else {
            room.min(2 * side(room, axes_left))
        };
        let next = length(entropy, room, MAX_ELEMENTS / count);
        count *= next.max(1);
        shape.push(next);
    }
    entropy.shuffle(&mut shape);
    if rank > 0 && entropy.one_in(25) {
        shape[entropy.below(rank)] = 0;
    }
    shape
}

/// An axis at a limit, most often the last, mostly with few lanes along it.
pub fn one_long_axis(entropy: &mut Entropy<'_>) -> Vec<usize> {
    let long = near_limit(entropy);
    let most = (4096 / long).clamp(2, 5);
    let mut shape = vec![1; entropy.below(3)];
    if let Some(lanes) = shape.first_mut() {
        let fills_a_warp = long < 2000 && entropy.one_in(12);
        *lanes = entropy.range(if fills_a_warp { 32..=33 } else { 1..=most });
    }
    shape.push(long);
    if entropy.one_in(2) {
        entropy.shuffle(&mut shape);
    }
    shape
}

/// A shape of `count` elements, or a few more.
pub fn dense(entropy: &mut Entropy<'_>, count: usize) -> Vec<usize> {
    let rank = entropy.weighted(&[(3, 1), (5, 2), (2, 3), (1, 4)]);
    huge_shape(entropy, count, rank)
}

/// How many elements an operand has when its result is to have `count`.
pub fn part_of(entropy: &mut Entropy<'_>, count: usize) -> usize {
    count.div_ceil(entropy.weighted(&[(5, 1), (1, 2), (1, 3), (1, 64), (1, 1 << 16)]))
}

/// Lengthens one or two of the `axes` until the shape has `count` elements, or a few more.
pub fn enlarge(entropy: &mut Entropy<'_>, shape: &mut [usize], axes: &[usize], count: usize) {
    let (first, second) = (entropy.pick(axes), entropy.pick(axes));
    (shape[first], shape[second]) = (1, 1);
    shape
        .iter_mut()
        .for_each(|length| *length = (*length).max(1));
    let left = count.div_ceil(shape.iter().product());
    let lengths = huge_shape(entropy, left, 1 + usize::from(first != second));
    for (axis, length) in [first, second].into_iter().zip(lengths) {
        shape[axis] = length;
    }
}

/// The length of an axis that kernels cut into tiles and vectors: within one, or across a few.
pub fn tiled_length(entropy: &mut Entropy<'_>, room: usize) -> usize {
    let most = entropy.weighted(&[(45, 5), (33, 18), (15, 40), (5, 70), (2, 140)]);
    let length = length(entropy, most.min(room), MAX_ELEMENTS);
    match entropy.below(60) {
        0..=9 if length > 4 => length / 4 * 4,
        59 => 0,
        _ => length,
    }
}

/// A number of channels: a few, any remainder of a vector or a word, or a whole number of them.
pub fn channels(entropy: &mut Entropy<'_>, room: usize) -> usize {
    entropy.size(MAX_ELEMENTS, |entropy| match entropy.below(80) {
        0..=31 => entropy.range(1..=4).min(room),
        32..=51 => entropy.range(1..=room.clamp(1, 40)),
        52..=69 => (4 << entropy.below(4)).min(room.next_power_of_two()),
        78 if room > 256 => near_limit(entropy),
        70..=78 => usual_length(entropy, room.clamp(1, 140)),
        _ => 0,
    })
}

/// A length that is usually in `1..=room`, and never above `max`.
pub fn length(entropy: &mut Entropy<'_>, room: usize, max: usize) -> usize {
    entropy.size(max, |entropy| usual_length(entropy, room.max(1)))
}

/// A length in `1..=room`.
pub fn usual_length(entropy: &mut Entropy<'_>, room: usize) -> usize {
    match entropy.below(8) {
        0 => 1,
        1 | 2 => entropy.range(2..=5).min(room),
        3..=5 => entropy.range(1..=room),
        // Around a power of two: a vector, a warp, a block, a grid.
        _ => {
            let exponent =
                (room.ilog2() as usize).saturating_sub(entropy.weighted(&[(3, 0), (2, 1), (1, 2)]));
            ((1 << exponent) + entropy.below(3) - 1).clamp(1, room)
        }
    }
}

/// Another shape with as many elements, mostly one that merges or splits neighbouring axes.
pub fn regroup(entropy: &mut Entropy<'_>, shape: &[usize]) -> Vec<usize> {
    let mut shape = shape.to_vec();
    for _ in 0..entropy.range(1..=3) {
        let axis = entropy.below(shape.len() + 1);
        let has_room = shape.len() < MAX_RANK;
        match (entropy.below(8), shape.get(axis).copied()) {
            (0..=2, Some(length)) if axis > 0 || length == 1 => {
                shape.remove(axis);
                if axis > 0 {
                    shape[axis - 1] *= length;
                }
            }
            (0..=5, Some(length)) if has_room => {
                let divisors = (2..length.min(40)).filter(|&factor| length.is_multiple_of(factor));
                let factor = entropy
                    .weighted_from(divisors.map(|factor| (1, factor)))
                    .unwrap_or(1);
                shape[axis] /= factor;
                shape.insert(axis + entropy.below(2), factor);
            }
            (6, _) => entropy.shuffle(&mut shape),
            (7, _) => shape = vec![shape.iter().product()],
            _ if has_room => shape.insert(axis, 1),
            _ => {}
        }
    }
    // Beside an empty axis, the others can have any lengths at all.
    if let Some(empty) = shape.iter().position(|&length| length == 0) {
        for (_, length) in shape
            .iter_mut()
            .enumerate()
            .filter(|&(axis, _)| axis != empty)
        {
            *length = if entropy.one_in(2) {
                entropy.below(4)
            } else {
                *length
            };
        }
    }
    shape
}

/// A shape that broadcasts to `shape`.
pub fn narrowed(entropy: &mut Entropy<'_>, shape: &[usize]) -> Vec<usize> {
    let dropped = if entropy.one_in(3) {
        entropy.range(0..=shape.len())
    } else {
        0
    };
    shape[dropped..]
        .iter()
        .map(|&length| if entropy.one_in(3) { 1 } else { length })
        .collect()
}

/// A shape that `shape` broadcasts to.
pub fn widened(entropy: &mut Entropy<'_>, shape: &[usize]) -> Vec<usize> {
    let mut wide = vec![1; entropy.below(3)];
    wide.extend(shape);
    for length in wide.iter_mut().filter(|length| **length == 1) {
        *length = entropy.weighted(&[(8, 1), (5, 2), (4, 3), (2, 5), (1, 0)]);
    }
    wide
}

/// `axis` as a request spells it: now and then from the end.
pub fn spell_axis(entropy: &mut Entropy<'_>, axis: usize, rank: usize) -> i64 {
    if entropy.one_in(12) {
        axis as i64 - rank as i64
    } else {
        axis as i64
    }
}

pub fn permutation(entropy: &mut Entropy<'_>, rank: usize) -> Vec<usize> {
    let mut axes: Vec<_> = (0..rank).collect();
    entropy.shuffle(&mut axes);
    axes
}

/// One axis, some, or all.
pub fn some_axes(entropy: &mut Entropy<'_>, rank: usize) -> Vec<i64> {
    let mut axes = permutation(entropy, rank);
    let any = entropy.range(0..=rank);
    axes.truncate(entropy.weighted(&[(5, 1), (3, any), (1, rank)]));
    if !entropy.one_in(4) {
        axes.sort_unstable();
    }
    axes.into_iter()
        .map(|axis| spell_axis(entropy, axis, rank))
        .collect()
}
