//! What the campaign needs to know of a kernel case: its profile, its simpler forms and its words.

use stridefuzz_oracles::kernel::{Choice, KernelCase, Texture};
use stridefuzz_oracles::scramble;
use strum::VariantArray;

use super::file::spec_of;
use super::plan::{FEW_ELEMENTS, MAX_COST, Plan};
use super::solve::{Moves, solve};
use super::spec::{Role, Spec};
use crate::entropy::{Entropy, hash};
use crate::family::Profile;

/// Inputs up to this long have their values shown in a report.
const MAX_SHOWN: u64 = 8;

/// Past this cost, a size is lowered by fewer different amounts, since each takes long to check.
const COSTLY: u64 = 1 << 17;

/// How many small cases are tried with other data too, and with how many seeds.
const MAX_REFILLED: usize = 8;
const OTHER_SEEDS: u64 = 16;

/// What `f` makes of a case's plan, or nothing if its kernel file no longer has one for it.
fn with_plan<T: Default>(case: &KernelCase, f: impl FnOnce(&Plan<'_>) -> T) -> T {
    spec_of(case)
        .ok()
        .and_then(|spec| Plan::of(&spec, case).ok().as_ref().map(f))
        .unwrap_or_default()
}

pub fn profile(case: &KernelCase) -> Profile {
    let class = |(position, (_, size)): (usize, &(String, u64))| {
        scramble((position as u64) << 8 | u64::from(size.leading_zeros().min(64) / 2))
    };
    let features: Vec<_> = case.sizes.iter().enumerate().map(class).collect();
    let request = features
        .iter()
        .fold(hash(case.table.as_bytes()), |request, feature| {
            scramble(request ^ feature)
        });
    let (huge, weight) = with_plan(case, |plan| match plan.is_huge() {
        true => (true, plan.spans().fold(plan.cost(), u64::saturating_add)),
        false => (false, plan.cost()),
    });
    Profile {
        features,
        requests: vec![("launch", request)],
        weight: weight as usize,
        huge,
    }
}

/// A case with a zero in its grid runs nothing.
pub fn is_launched(case: &KernelCase) -> bool {
    with_plan(case, |plan| !plan.geometry.is_skipped())
}

pub fn simpler(case: &KernelCase) -> Vec<KernelCase> {
    with_plan(case, |plan| {
        // A refused launch costs nothing to check, and its accepted neighbours cost the most.
        let is_refused = plan.excess().is_some();
        let smaller = smaller_sizes(
            plan.spec,
            &plan.sizes,
            plan.cost() > COSTLY && !plan.is_huge(),
        )
        .into_iter()
        .filter_map(|sizes| Plan::new(plan.spec, sizes));
        let smaller = smaller.filter(|smaller| smaller.excess().is_some() == is_refused);
        // Cases that run whole and long are for a bug that has been seen to need no huge one.
        let is_quick = |plan: &Plan<'_>| plan.is_sampled() || plan.cost() <= 4 * FEW_ELEMENTS;
        let is_vast = plan.is_sampled() && plan.spans().any(|bytes| bytes > 64 * MAX_COST);
        let smaller = smaller.filter(|smaller| !is_vast || is_quick(smaller));
        let mut cases: Vec<_> = smaller
            .map(|smaller| KernelCase {
                arguments: case.arguments.clone(),
                ..smaller.to_case()
            })
            .collect();
        let small = cases
            .iter()
            .filter(|case| case.sizes.iter().all(|&(_, size)| size <= MAX_SHOWN));
        let refilled: Vec<_> = small
            .take(MAX_REFILLED)
            .flat_map(|case| with_other_seeds(plan, case))
            .collect();
        if !case.arguments.is_empty() {
            cases.push(KernelCase {
                arguments: Vec::new(),
                ..case.clone()
            });
        }
        for (position, &(_, choice)) in case.arguments.iter().enumerate() {
            for plainer in plainer(choice) {
                let mut case = case.clone();
                case.arguments[position].1 = plainer;
                case.arguments
                    .retain(|(_, choice)| *choice != Choice::default());
                cases.push(case);
            }
        }
        cases.extend(refilled);
        cases
    })
}

/// A fault that needs certain values loses them when its inputs are cut short.
fn with_other_seeds(plan: &Plan<'_>, case: &KernelCase) -> Vec<KernelCase> {
    let inputs = || plan.spec.args.iter().filter(|arg| arg.contents().is_some());
    let reseeded = |seed| {
        inputs()
            .map(|arg| {
                (
                    arg.name.clone(),
                    Choice {
                        seed,
                        ..case.choice(&arg.name)
                    },
                )
            })
            .collect()
    };
    (1..=OTHER_SEEDS)
        .map(|seed| KernelCase {
            arguments: reseeded(seed),
            ..case.clone()
        })
        .collect()
}

/// Sizes within the contract that have a smaller total.
fn smaller_sizes(spec: &Spec, sizes: &[u64], is_costly: bool) -> Vec<Vec<u64>> {
    let conditions: Vec<_> = spec
        .contract
        .iter()
        .map(|condition| &condition.formula)
        .collect();
    let total = |sizes: &[u64]| sizes.iter().map(|&size| u128::from(size)).sum::<u128>();
    let mut found = Vec::new();
    let mut offer = |mut candidate: Vec<u64>, fixed| {
        let moves = |variable| match Some(variable) == fixed {
            true => Moves::Never,
            false => Moves::IfNeeded,
        };
        let is_allowed = solve(&conditions, &mut candidate, moves, &mut Entropy::new(&[])).is_ok();
        if is_allowed && total(&candidate) < total(sizes) && !found.contains(&candidate) {
            found.push(candidate);
        }
    };
    offer(sizes.iter().map(|&size| size.min(1)).collect(), None);
    offer(sizes.iter().map(|&size| size.div_ceil(2)).collect(), None);
    for (variable, &size) in sizes.iter().enumerate() {
        // Dropping a high bit keeps the remainder, which is what a bad tail depends on.
        let remainders = (2..64).map(|bit| size & ((1 << bit) - 1));
        let nearer = (1..64)
            .step_by(if is_costly { 4 } else { 1 })
            .map(|shift| size - (size >> shift).max(1).min(size));
        // Just below a wrap is where a case is likeliest to pass again.
        let unwrapped = (29..=32).map(|bit| (1 << bit) - 1);
        let mut targets: Vec<_> = (0..4)
            .chain(remainders)
            .chain(unwrapped)
            .chain(nearer)
            .filter(|&target| target < size)
            .collect();
        targets.sort_unstable();
        targets.dedup();
        for target in targets {
            let mut candidate = sizes.to_vec();
            candidate[variable] = target;
            offer(candidate.clone(), Some(variable));
            offer(candidate, None);
        }
    }
    // Sizes that the fault needs equal, or a fixed distance apart, shrink only together.
    offer(
        sizes.iter().map(|&size| size.saturating_sub(1)).collect(),
        None,
    );
    found
}

fn plainer(choice: Choice) -> impl Iterator<Item = Choice> {
    let textures = Texture::VARIANTS
        .iter()
        .filter(move |&&data| data < choice.data)
        .map(move |&data| Choice { data, ..choice });
    let seeds = (0..choice.seed.min(8)).map(move |seed| Choice { seed, ..choice });
    let offsets = [0, 1, 2, 4, 8, 16]
        .into_iter()
        .filter(move |&offset| offset < choice.offset)
        .map(move |offset| Choice { offset, ..choice });
    textures.chain(seeds).chain(offsets)
}

/// The case as a report shows it: its sizes and launch, and then a line for each argument with data.
pub fn describe(case: &KernelCase) -> Vec<String> {
    with_plan(case, |plan| {
        let launch = if plan.geometry.is_skipped() {
            "no launch".into()
        } else {
            plan.geometry.to_string()
        };
        let sizes = plan.spec.spell(&plan.sizes);
        let mut lines = vec![if sizes.is_empty() {
            launch
        } else {
            format!("{sizes}; {launch}")
        }];
        let build = plan.spec.builds.get(plan.build);
        lines.extend(
            build
                .map(|it| it.constants.clone())
                .filter(|it| !it.is_empty()),
        );
        for (index, arg) in plan
            .spec
            .args
            .iter()
            .enumerate()
            .filter(|(_, arg)| !matches!(arg.role, Role::Given(_)))
        {
            let (extent, offset) = (&plan.extents[index], plan.choices[index].offset);
            let mut line = format!("{}: {}", arg.name, arg.dtype);
            if let Some(buffer) = arg.buffer() {
                line += &format!("{:?}", extent.shape);
                line.extend(
                    buffer
                        .strides
                        .as_ref()
                        .map(|_| format!(" strides {:?}", extent.strides)),
                );
                line.extend((offset > 0).then(|| format!(" at offset {offset}")));
            }
            if let Some(elements) = (1..=MAX_SHOWN)
                .contains(&extent.count())
                .then(|| plan.elements(index))
                .flatten()
            {
                let values: Vec<_> = elements
                    .into_iter()
                    .map(|bits| arg.dtype.spell(bits))
                    .collect();
                line += &format!(" = {}", values.join(", "));
            }
            lines.push(line);
        }
        lines
    })
}
