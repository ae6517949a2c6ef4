//! The features of a call: those on which libraries choose an algorithm.

use stridefuzz_oracles::collective::Collective;
use stridefuzz_oracles::scramble;

use crate::entropy::hash;
use crate::family::Profile;

pub fn profile(call: &Collective) -> Profile {
    let (name, element): (&str, _) = (call.operation.into(), call.element);
    let mix = |seed: u64, value: usize| scramble(seed ^ value as u64);
    let path = [call.blocking, call.is_inter(), call.in_place]
        .map(usize::from)
        .into_iter()
        .fold(hash(name.as_bytes()), mix);
    let (reach, elements) = (call.reach(), call.elements());
    let (has_zero, boundaries) = (usize::from(call.counts.contains(&0)), (reach >> 31).min(2));
    let aspects = [
        call.ranks().len().next_power_of_two()
            + usize::from(call.ranks().len().is_power_of_two()) * 64,
        (elements * element.size())
            .checked_ilog(16)
            .map_or(0, |log| log as usize + 1),
        boundaries * 2 + usize::from(element.is_dense()),
        call.reduction as usize * 2 + has_zero,
    ];
    Profile {
        features: aspects
            .into_iter()
            .enumerate()
            .map(|(aspect, value)| mix(mix(path, aspect), value))
            .collect(),
        requests: vec![(name, mix(path, if call.is_huge() { 2 } else { has_zero }))],
        weight: elements * element.lanes,
        // Wide extents alone cost little, and every element is checked.
        huge: call.is_large(),
    }
}
