//! Cases that hold many independent items, for subjects whose every call starts a program.

use std::rc::Rc;

use stridefuzz_oracles::scramble;

use crate::entropy::{Entropy, stretch};

/// Tries at one item before giving up. A subject that supports few needs several.
const TRIES: u64 = 12;

/// The longest list whose items are simplified one by one.
const SHORT: usize = 8;

/// Up to `count` items. The fuzzer's own bytes steer the first, and seed the rest.
pub fn fill<T>(
    entropy: &mut Entropy<'_>,
    count: usize,
    mut draw: impl FnMut(&mut Entropy<'_>) -> Option<T>,
) -> Vec<T> {
    let seed = entropy.u64();
    let steered = draw(entropy);
    let seeded = (0..count as u64 * TRIES).filter_map(|position| {
        let bytes = stretch(&scramble(seed ^ scramble(position)).to_le_bytes());
        draw(&mut Entropy::new(&bytes))
    });
    steered.into_iter().chain(seeded).take(count).collect()
}

/// The list without a half, a quarter and so on; then with one item made `simpler`.
pub fn simpler<T: Clone + 'static>(
    items: &[T],
    simpler: impl Fn(&T) -> Vec<T> + 'static,
) -> Box<dyn Iterator<Item = Vec<T>>> {
    let (items, count) = (Rc::<[T]>::from(items), items.len());
    let halve = |&run: &usize| (run > 1).then(|| run.div_ceil(2));
    let runs = std::iter::successors(halve(&count), halve);
    // Each try costs a program's start, so a long list is only cut coarsely.
    let (levels, edited) = if count > SHORT {
        (2, 0)
    } else {
        (usize::MAX, count)
    };
    let runs = runs.take(levels);
    let cuts = runs.flat_map(move |run| {
        (0..count)
            .step_by(run)
            .map(move |start| (start..count.min(start + run), None))
    });
    let originals = items.clone();
    let edits = (0..edited).flat_map(move |at| {
        simpler(&originals[at])
            .into_iter()
            .map(move |item| (at..at + 1, Some(item)))
    });
    Box::new(cuts.chain(edits).map(move |(range, item)| {
        [&items[..range.start], item.as_slice(), &items[range.end..]].concat()
    }))
}

/// Numbers nearer to zero than `n`, the boldest first. A negative one comes after its magnitude.
/// None is a small step from a large number, since the shrinker would take it thousands of times.
pub fn smaller(n: i128) -> Vec<i128> {
    let Some(top) = n.unsigned_abs().checked_ilog2() else {
        return Vec::new();
    };
    let [top_bit, low_bit] = [top, n.trailing_zeros()].map(|bit| n.signum() << bit);
    let mut numbers = vec![
        0,
        1,
        -1,
        top_bit,
        n - top_bit,
        n / 256,
        n / 2,
        -n,
        n - low_bit,
        n - n / 4,
    ];
    numbers.retain(|&m| (m.unsigned_abs(), m < 0) < (n.unsigned_abs(), n < 0));
    numbers.dedup();
    numbers
}
