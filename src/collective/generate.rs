//! Calls from a fuzzer's choices. All are valid: MPI does not define what an erroneous one does.

use stridefuzz_oracles::DType;
use stridefuzz_oracles::collective::{
    Collective, Element, MAX_COUNT, MAX_RANKS, Operation, Reduction,
};
use strum::VariantArray;

use crate::entropy::{Entropy, stretch};
use crate::sizes::huge_size;

/// Tries before giving up. A subject that has few of the operations needs several.
const TRIES: u64 = 24;

/// About how many bytes of data all buffers hold together, by weight. Libraries change algorithm at
/// sizes from a few bytes to a few megabytes.
const BUDGETS: [(usize, usize); 5] = [
    (300, 256),
    (150, 4 << 10),
    (40, 64 << 10),
    (9, 512 << 10),
    (1, 8 << 20),
];

/// Far-apart elements cost a page each.
const MAX_SPARSE_ELEMENTS: usize = 128;

/// Past 2^32 with room to spare, yet a library may allocate twice as much for itself.
const MAX_REACH: usize = 8 << 30;

/// One call in so many is large, for a subject that takes them.
const LARGE_ONE_IN: usize = 16;

/// A call that the subject `supports`. It may be large if `supports_large`.
pub fn generate(
    supports: &dyn Fn(&Collective) -> bool,
    supports_large: bool,
    entropy: &mut Entropy<'_>,
) -> Option<Collective> {
    // Later tries get bytes of their own, since the first may use them all.
    let seed = entropy.u64();
    let is_large = supports_large && entropy.one_in(LARGE_ONE_IN);
    let attempt = |entropy: &mut Entropy<'_>| {
        if is_large {
            draw_large(entropy)
        } else {
            Some(draw(entropy))
        }
    };
    let first = attempt(entropy);
    let later = (1..TRIES).map(|n| attempt(&mut Entropy::new(&stretch(&(seed ^ n).to_le_bytes()))));
    std::iter::once(first).chain(later).flatten().find(supports)
}

/// A dense message of about 2^31 or 2^32 elements, unless the case would take too much memory.
fn draw_large(entropy: &mut Entropy<'_>) -> Option<Collective> {
    let mut call = arguments(entropy);
    call.element = Element::dense(
        call.element.dtype,
        entropy.weighted(&[(6, 1), (1, 2), (1, 3)]),
    );
    call.counts = vec![0; call.count_owners().len()];
    choose_counts(entropy, &mut call, 300);
    let (count, chosen) = (huge_size(entropy, 1), entropy.below(call.counts.len()));
    call.counts[chosen] = count;
    reconcile(&mut call);
    call.lay_out(|counts| displacements(entropy, counts, 0));
    // A rank alone may have nothing to do, and reconciling may undo the count.
    (call.ranks().len() > 1 && call.is_large() && call.validate().is_ok()).then_some(call)
}

fn draw(entropy: &mut Entropy<'_>) -> Collective {
    let mut call = arguments(entropy);
    let is_huge = entropy.one_in(4);
    let by_displacement = is_huge && call.operation.has_displacements() && entropy.one_in(2);
    let budget = entropy.weighted(&BUDGETS);
    // How many elements there are when every count is 1.
    call.counts = vec![1; call.count_owners().len()];
    call.pack();
    let blocks = call.elements();
    call.element = element(entropy, call.element.dtype, (budget / blocks).max(32));
    let mut most = budget / (blocks * call.element.extent);
    if is_huge && !by_displacement {
        most = most.min(MAX_SPARSE_ELEMENTS / blocks);
    }
    choose_counts(entropy, &mut call, most.max(2));

    let boundary = entropy.pick(&[1 << 31, 1 << 32]);
    let far = if by_displacement {
        boundary / call.element.extent
    } else {
        0
    };
    call.lay_out(|counts| displacements(entropy, counts, far));
    if is_huge && !by_displacement {
        spread(entropy, &mut call, boundary);
    }
    call
}

fn arguments(entropy: &mut Entropy<'_>) -> Collective {
    let operation = entropy.pick(Operation::VARIANTS);
    let most = entropy.weighted(&[(14, 4), (4, 8), (1, MAX_RANKS)]);
    let ranks = if entropy.one_in(16) {
        1
    } else {
        entropy.range((most / 2).max(2)..=most)
    };
    let mut groups = vec![ranks];
    if ranks > 1 && operation != Operation::Scan && entropy.one_in(3) {
        let first = entropy.range(1..=ranks - 1);
        groups = vec![first, ranks - first];
    }
    let numbers = &DType::ALL[1..];
    let mut call = Collective::new(operation, groups, Element::dense(entropy.pick(numbers), 1));
    call.blocking = !entropy.one_in(2);
    call.in_place = !call.is_inter() && operation != Operation::Bcast && entropy.one_in(3);
    if operation.has_root() {
        call.root = entropy.below(ranks);
    }
    if operation.reduces() {
        let compose = if call.element.dtype.is_integer() {
            3
        } else {
            0
        };
        call.reduction = entropy.weighted(&[
            (3, Reduction::Sum),
            (1, Reduction::Max),
            (compose, Reduction::Compose),
        ]);
    }
    call
}

/// An element of about `bytes` at most.
fn element(entropy: &mut Entropy<'_>, dtype: DType, bytes: usize) -> Element {
    let most = bytes.min(64 << 10) / dtype.size();
    let lanes = match entropy.below(4) {
        0 | 1 => 1,
        2 => entropy.range(1..=most.min(5)),
        _ => around_a_power_of_two(entropy, most).max(1),
    };
    let gap = match entropy.below(6) {
        0..=2 => 0,
        3 | 4 => entropy.range(1..=3),
        _ => entropy.range(1..=most.min(4 * lanes + 16)),
    };
    Element {
        dtype,
        lanes,
        extent: (lanes + gap) * dtype.size(),
    }
}

/// A number up to `most`: one of the larger powers of two, or beside one, or any.
fn around_a_power_of_two(entropy: &mut Entropy<'_>, most: usize) -> usize {
    entropy.size(most, |entropy| {
        let power = 1usize << most.ilog2().saturating_sub(entropy.below(3) as u32);
        if entropy.one_in(2) {
            entropy.range(1..=most)
        } else {
            (power - 1 + entropy.below(3)).min(most)
        }
    })
}

fn choose_counts(entropy: &mut Entropy<'_>, call: &mut Collective, most: usize) {
    let usual = if entropy.one_in(24) {
        0
    } else {
        around_a_power_of_two(entropy, most).max(1)
    };
    let is_even = call.counts.len() == 1 || entropy.one_in(5);
    let zero_one_in = entropy.pick(&[200, 6, 2]);
    call.counts.fill_with(|| {
        if is_even {
            usual
        } else if entropy.one_in(zero_one_in) {
            0
        } else {
            entropy.range(1..=usual.max(2))
        }
    });
    reconcile(call);
}

/// Makes the counts agree where the standard ties them together.
pub(super) fn reconcile(call: &mut Collective) {
    match (call.operation, &call.groups[..]) {
        (Operation::Alltoallv, &[ranks]) if call.in_place => {
            for (rank, peer) in (0..ranks).flat_map(|rank| (0..rank).map(move |peer| (rank, peer)))
            {
                call.counts[rank * ranks + peer] = call.counts[peer * ranks + rank];
            }
        }
        (Operation::ReduceScatterBlock, &[first, second]) => {
            let total = (call.counts[0] * first..)
                .step_by(first)
                .find(|total| total % second == 0);
            let total = total.expect("first * second is a common multiple");
            call.counts = vec![total / first, total / second];
        }
        (Operation::ReduceScatter, &[_, _]) => {
            let (first, second) = (call.group_total(0), call.group_total(1));
            let last_of_the_lesser = call.members(usize::from(second < first)).end - 1;
            call.counts[last_of_the_lesser] += first.abs_diff(second);
        }
        _ => {}
    }
}

/// The starts of one buffer's blocks: in any order, with gaps, and from one of them on near `far`.
fn displacements(entropy: &mut Entropy<'_>, counts: &[usize], far: usize) -> Vec<usize> {
    let mut order: Vec<usize> = (0..counts.len()).collect();
    if !entropy.one_in(3) {
        entropy.shuffle(&mut order);
    }
    let (widest_gap, jump_at) = (entropy.pick(&[0, 1, 4]), entropy.below(counts.len()));
    let room = counts.iter().map(|count| count + widest_gap).sum::<usize>();
    let (mut starts, mut next) = (vec![0; counts.len()], 0);
    for (position, block) in order.into_iter().enumerate() {
        if position == jump_at && far > 0 {
            next = next.max((far + 1 - entropy.below(3)).min(MAX_COUNT - room));
        }
        starts[block] = next + entropy.range(0..=widest_gap);
        next = starts[block] + counts[block];
    }
    starts
}

/// Widens the extent, so that some element starts just before, at or just after `boundary`.
fn spread(entropy: &mut Entropy<'_>, call: &mut Collective, boundary: usize) {
    let (slots, word) = (call.slots().max(1), call.element.dtype.size());
    let first = (slots * boundary).div_ceil(MAX_REACH);
    let index = entropy.range(first..=first.max(slots - 1));
    let words = boundary / index / word + entropy.pick(&[0, 1, 0, 2]) - entropy.below(2);
    call.element.extent = (words.min(MAX_REACH / slots / word) * word).max(call.element.size());
}
