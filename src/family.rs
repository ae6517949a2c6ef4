//! What the harness needs to know of a case, whichever family it belongs to.

use stridefuzz_oracles::Case;

use crate::{access_chain, array, collective, encoding, kernel};

/// What a case is like. It stands in for coverage where a subject gives none.
#[derive(Clone, Debug, Default)]
pub struct Profile {
    /// A hash of each thing that the case tries: an operation with a dtype, a kind of layout.
    pub features: Vec<u64>,
    /// Each operation of the case, with a hash of the kind of request that it is. Cases that share
    /// one with a crash are drawn less.
    pub requests: Vec<(&'static str, u64)>,
    /// Roughly what the case costs to check, in elements.
    pub weight: usize,
    /// Whether it reaches past 2^31 elements or bytes, or nearly. It is then checked in part, and
    /// its weight is its size and not its cost.
    pub huge: bool,
}

pub fn profile(case: &Case) -> Profile {
    match case {
        Case::Array(program) => array::profile(program),
        Case::Collective(call) => collective::profile(call),
        Case::AccessChain(chains) => access_chain::profile(chains),
        Case::Encoding(listing) => encoding::profile(listing),
        Case::Kernel(case) => kernel::profile(case),
    }
}

/// Cases that are strictly simpler than `case`, the boldest first.
pub fn simpler(case: &Case) -> Box<dyn Iterator<Item = Case>> {
    match case {
        Case::Array(program) => Box::new(array::simpler(program).map(Case::Array)),
        Case::Collective(call) => Box::new(collective::simpler(call).map(Case::Collective)),
        Case::AccessChain(chains) => Box::new(access_chain::simpler(chains).map(Case::AccessChain)),
        Case::Encoding(listing) => Box::new(encoding::simpler(listing).map(Case::Encoding)),
        Case::Kernel(case) => Box::new(kernel::simpler(case).into_iter().map(Case::Kernel)),
    }
}
