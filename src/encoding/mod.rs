//! The `encoding` family: generating, checking and shrinking AMDGPU DS instructions.

mod check;
mod generate;
mod profile;
mod shrink;
mod subject;

pub(crate) use profile::profile;
pub(crate) use shrink::simpler;
use stridefuzz_oracles::Case;
pub use stridefuzz_oracles::encoding::*;
pub use subject::{Outcomes, Subject};

use crate::entropy::Entropy;
use crate::{Checker, Monitor, Verdict};

pub(crate) const TARGET: &str = "encoding";

pub(crate) struct EncodingChecker<S>(pub S);

impl<S: Subject> Checker for EncodingChecker<S> {
    fn targets(&self) -> Vec<String> {
        Vec::from_iter(generate::supported(&self.0).next().map(|_| TARGET.into()))
    }

    fn generate(&self, _: &str, entropy: &mut Entropy<'_>) -> Option<Case> {
        generate::generate(&self.0, entropy).map(Case::Encoding)
    }

    fn check(&mut self, case: &Case, monitor: &mut Monitor) -> Option<Verdict> {
        let Case::Encoding(listing) = case else {
            return None;
        };
        Some(check::check(&mut self.0, monitor, listing))
    }
}
