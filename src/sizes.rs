//! Sizes around the places where 32 bits run out.

use crate::entropy::Entropy;

/// The most that the buffers of one case may take together: the memory of a large card.
pub const MAX_CASE_BYTES: u64 = 80 << 30;

/// A case is huge when one of its buffers or index spaces reaches this many elements or bytes,
/// less the room that a loop's step or a round-up needs to wrap first.
pub const HUGE: u64 = (1 << 31) - (1 << 22);

/// A number of elements at which a 32-bit index wraps, or an offset in bytes does: on it, past it,
/// or just short of it.
pub fn huge_size(entropy: &mut Entropy<'_>, element_bytes: usize) -> usize {
    let boundary: usize = entropy.weighted(&[(5, 1 << 31), (6, 1 << 32), (1, 1 << 33)]);
    let boundary = if entropy.one_in(4) {
        boundary / element_bytes
    } else {
        boundary
    };
    let reach = entropy.weighted(&[(4, 8), (3, 2048), (2, 1 << 20)]);
    match entropy.below(8) {
        0 => boundary,
        1 | 2 => boundary - entropy.range(1..=reach),
        3 => boundary + boundary / entropy.pick(&[2, 4, 64]),
        _ => boundary + entropy.range(1..=reach),
    }
}

/// `rank` lengths whose product is `count`, or as little more as they allow.
pub fn huge_shape(entropy: &mut Entropy<'_>, count: usize, rank: usize) -> Vec<usize> {
    let mut shape = Vec::with_capacity(rank);
    let mut left = count;
    for _ in 1..rank {
        // Short axes, rows that one block walks, and axes at the launch limits.
        let near = entropy.weighted(&[
            (5, 2),
            (2, 4),
            (3, 32),
            (2, 256),
            (3, 1024),
            (2, 1 << 15),
            (2, 1 << 16),
        ]);
        let length = (near + entropy.weighted(&[(4, 1), (2, 2), (1, 0)]) - 1).min(left);
        left = left.div_ceil(length);
        shape.push(length);
    }
    shape.insert(0, left);
    if entropy.one_in(2) {
        entropy.shuffle(&mut shape);
    }
    shape
}
