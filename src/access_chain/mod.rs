//! The `access_chain` family: generating, checking and shrinking address calculations.

mod check;
mod generate;
mod profile;
mod shrink;
mod subject;

pub(crate) use generate::one_valid_chain;
pub(crate) use profile::profile;
pub(crate) use shrink::simpler;
use stridefuzz_oracles::Case;
pub use stridefuzz_oracles::access_chain::*;
pub use subject::Subject;

use crate::entropy::Entropy;
use crate::{Checker, Monitor, Verdict};

pub(crate) const TARGET: &str = "access_chain";

pub(crate) struct ChainChecker(pub Vec<Box<dyn Subject>>);

impl Checker for ChainChecker {
    fn targets(&self) -> Vec<String> {
        let has_any = self
            .0
            .iter()
            .any(|subject| !subject.addressings().is_empty());
        Vec::from_iter(has_any.then(|| TARGET.into()))
    }

    fn generate(&self, _: &str, entropy: &mut Entropy<'_>) -> Option<Case> {
        let subject = &*self.0[entropy.below(self.0.len())];
        let via = (self.0.len() > 1).then(|| subject.name().into());
        generate::generate(subject, entropy)
            .map(|chains| Case::AccessChain(Chains { via, ..chains }))
    }

    fn check(&mut self, case: &Case, monitor: &mut Monitor) -> Option<Verdict> {
        let Case::AccessChain(case) = case else {
            return None;
        };
        let mut verdict = None;
        for subject in &mut self.0 {
            if case.via.as_ref().is_none_or(|via| via == subject.name())
                && subject.addressings().contains(&case.addressing)
                && case.chains.iter().all(|chain| subject.supports(chain))
            {
                match check::check(&mut **subject, monitor, case) {
                    found @ Verdict::Finding(_) => return Some(found),
                    // One evaluator's agreement does not make up for another that went unchecked.
                    next if matches!(verdict, None | Some(Verdict::Agree(_))) => {
                        verdict = Some(next)
                    }
                    _ => {}
                }
            }
        }
        verdict.or_else(|| {
            let via = case.via.as_ref().map(|via| format!(" via {via}"));
            Some(Verdict::Unsupported(format!(
                "these chains under the {} rule{}",
                case.addressing.rule,
                via.unwrap_or_default()
            )))
        })
    }
}
