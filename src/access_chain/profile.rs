//! The features of a case: the widths, signs and wraps of its first chain, which the fuzzer steers.

use stridefuzz_oracles::access_chain::{Chains, Term};
use stridefuzz_oracles::scramble;

use crate::entropy::hash;
use crate::family::Profile;

pub fn profile(case: &Chains) -> Profile {
    let via = hash(case.via.as_deref().unwrap_or_default().as_bytes());
    let widths = case.addressing.pointer_bits + case.addressing.index_bits;
    let request = scramble(via ^ u64::from(widths) << 8 ^ case.addressing.rule as u64);
    let terms = case
        .chains
        .first()
        .and_then(|chain| chain.terms().ok())
        .unwrap_or_default();
    let kind_of = |term: &Term| {
        let is_huge = i32::try_from(term.bytes()).is_err();
        let (bits, is_variable) = match term {
            Term::Bytes(_) => (0, false),
            Term::Scaled { index, .. } => (index.bits, index.variable.is_some()),
        };
        let traits = [is_huge, is_variable, term.bytes() < 0, term.is_in_bounds()];
        traits
            .into_iter()
            .fold(u64::from(bits + 1), |kind, has| kind << 1 | u64::from(has))
    };
    let features = terms.iter().map(kind_of).chain([terms.len() as u64]);
    Profile {
        features: features
            .map(|feature| scramble(request ^ feature))
            .collect(),
        requests: vec![(super::TARGET, request)],
        weight: case.chains.len(),
        huge: false,
    }
}
