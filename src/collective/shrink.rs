//! Simpler calls. Each that still fails may cost a restart of every rank, so the simplest come first.

use stridefuzz_oracles::DType;
use stridefuzz_oracles::collective::{Collective, Element, Reduction};

use super::generate::reconcile;

pub fn simpler(call: &Collective) -> impl Iterator<Item = Collective> + use<> {
    let mut calls = plainest(call);
    calls.extend(
        call.ranks()
            .rev()
            .filter_map(|rank| without_rank(call, rank)),
    );
    calls.extend(other_arguments(call));
    let (original, limit) = (call.clone(), complexity(call));
    // There may be hundreds of counts, so these are made only as they are asked for.
    let lowered = (0..call.counts.len()).flat_map(move |index| lower_count(&original, index));
    calls
        .into_iter()
        .chain(lowered)
        .filter(move |call| call.validate().is_ok() && complexity(call) < limit)
}

/// Every step of shrinking lowers this, so it ends.
fn complexity(call: &Collective) -> [usize; 10] {
    let Element {
        dtype,
        lanes,
        extent,
    } = call.element;
    let gap = if call.element.is_dense() { 0 } else { extent };
    let mut packed = call.clone();
    packed.pack();
    let starts = call.displacements.iter().chain(&call.send_displacements);
    [
        call.ranks().len(),
        call.counts.iter().sum(),
        lanes,
        usize::from(call.in_place) + call.reduction as usize + call.root,
        usize::from(*call != packed),
        usize::from(dtype != DType::I64),
        usize::from(!extent.is_power_of_two() && gap > 0),
        gap,
        starts.sum(),
        call.groups[0],
    ]
}

fn edited(call: &Collective, edit: impl FnOnce(&mut Collective)) -> Collective {
    let mut call = call.clone();
    edit(&mut call);
    call
}

/// The same operation on a few ranks with even counts, where most bugs show too.
fn plainest(call: &Collective) -> Vec<Collective> {
    let groupings: &[&[usize]] = if call.is_inter() {
        &[&[1, 1], &[2, 1], &[1, 2], &[2, 2]]
    } else {
        &[&[1], &[2], &[3], &[4]]
    };
    let mut calls = Vec::new();
    for (&groups, count) in groupings
        .iter()
        .flat_map(|groups| [0, 1, 2].map(|count| (groups, count)))
    {
        let mut plain =
            Collective::new(call.operation, groups.into(), Element::dense(DType::I64, 1));
        (plain.blocking, plain.in_place) = (call.blocking, call.in_place);
        plain.counts = vec![count; plain.count_owners().len()];
        reconcile(&mut plain);
        plain.pack();
        let extents = extents(plain.element, call.is_huge());
        calls.extend(extents.map(|extent| edited(&plain, |call| call.element.extent = extent)));
    }
    calls
}

/// No gap, a small one, and the extents at which an offset soonest wraps.
fn extents(element: Element, is_huge: bool) -> impl Iterator<Item = usize> {
    let wide = (30..=32).filter(move |_| is_huge).map(|bits| 1 << bits);
    [element.size(), element.size() + element.dtype.size()]
        .into_iter()
        .chain(wide)
}

fn without_rank(call: &Collective, rank: usize) -> Option<Collective> {
    let (group, owners) = (call.group_of(rank), call.count_owners());
    let is_root = call.operation.has_root() && rank == call.root;
    if call.groups[group] == 1 || is_root {
        return None;
    }
    Some(edited(call, |call| {
        call.groups[group] -= 1;
        call.root -= usize::from(rank < call.root);
        for list in [
            &mut call.counts,
            &mut call.displacements,
            &mut call.send_displacements,
        ] {
            let mut owners = owners.iter();
            list.retain(|_| owners.next().is_some_and(|owners| !owners.contains(&rank)));
        }
        reconcile(call);
    }))
}

fn other_arguments(call: &Collective) -> Vec<Collective> {
    let Element {
        dtype,
        lanes,
        extent,
    } = call.element;
    let with_element = |element| edited(call, |call| call.element = element);
    let with_counts = |lower: fn(usize) -> usize| {
        edited(call, |call| {
            call.counts
                .iter_mut()
                .for_each(|count| *count = lower(*count));
            reconcile(call);
        })
    };
    let mut calls = vec![
        with_counts(|count| count.min(1)),
        with_counts(|count| count.min(2)),
        with_counts(|count| count.div_ceil(2)),
        edited(call, Collective::pack),
        edited(call, |call| call.reduction = Reduction::Sum),
        edited(call, |call| call.root = 0),
        edited(call, |call| {
            call.in_place = false;
            call.pack();
        }),
    ];
    let narrower = [1, lanes / 2, lanes - lanes / 8].map(|lanes| Element::dense(dtype, lanes));
    let as_i64 = Element::dense(DType::I64, call.element.size().div_ceil(8));
    for element in narrower.into_iter().chain([as_i64]) {
        calls.push(with_element(element));
        calls.push(with_element(Element {
            extent: extent.next_multiple_of(element.dtype.size()),
            ..element
        }));
    }
    let rounder = [1 << extent.ilog2(), extent.next_power_of_two(), extent / 2];
    let extents = extents(call.element, call.is_huge()).chain(rounder);
    calls.extend(extents.map(|extent| {
        with_element(Element {
            extent,
            ..call.element
        })
    }));
    calls
}

fn lower_count(call: &Collective, index: usize) -> Vec<Collective> {
    let count = call.counts[index];
    let mut lower = vec![0, 1, count / 2, count - count.div_ceil(8)];
    if let Some(log) = count.checked_ilog2().filter(|&log| log >= 31) {
        // Where a narrow count wraps, and the last that it holds.
        lower.extend([(1 << log) - 1, 1 << log, (1 << log) + 1]);
    }
    lower.retain(|&lower| lower < count);
    lower.dedup();
    let with_count = |lower| {
        let once = edited(call, |call| call.counts[index] = lower);
        // Where two groups' totals are tied, the other group must give up as much.
        let partners = 0..if call.is_inter() && call.operation.scatters_a_reduction() {
            call.counts.len()
        } else {
            0
        };
        let twice = partners.map(|other| {
            edited(&once, |call| {
                call.counts[other] = call.counts[other].saturating_sub(count - lower)
            })
        });
        twice.chain([edited(&once, reconcile)]).collect::<Vec<_>>()
    };
    lower.into_iter().flat_map(with_count).collect()
}
