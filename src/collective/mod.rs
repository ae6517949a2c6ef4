//! The `collective` family: generating, checking and shrinking MPI-style calls.

mod compare;
mod generate;
mod large;
mod profile;
mod shrink;
mod subject;

#[doc(hidden)]
pub use generate::generate;
pub use large::Probe;
pub(crate) use profile::profile;
pub(crate) use shrink::simpler;
use stridefuzz_oracles::Case;
pub use stridefuzz_oracles::collective::*;
pub use subject::{Breakdown, Subject};

use crate::entropy::Entropy;
use crate::{Agreement, Checker, Finding, Kind, Monitor, Verdict};

pub(crate) struct CollectiveChecker<S>(pub S);

impl<S: Subject> Checker for CollectiveChecker<S> {
    fn targets(&self) -> Vec<String> {
        vec!["collective".into()]
    }

    fn generate(&self, _target: &str, entropy: &mut Entropy<'_>) -> Option<Case> {
        generate(
            &|call| self.0.supports(call),
            self.0.supports_large(),
            entropy,
        )
        .map(Case::Collective)
    }

    fn check(&mut self, case: &Case, monitor: &mut Monitor) -> Option<Verdict> {
        let Case::Collective(call) = case else {
            return None;
        };
        let mut verdict = self.judge(call, monitor);
        if let Verdict::Finding(finding) = &mut verdict {
            self.0.recover();
            finding.op = Some(call.name());
            // Libraries have separate code for the two kinds of communicator.
            let kind = if call.is_inter() { "inter" } else { "intra" };
            finding.symptom = Some(
                format!("{kind} {}", finding.symptom.take().unwrap_or_default())
                    .trim_end()
                    .into(),
            );
        }
        Some(verdict)
    }

    fn still_works(&mut self, _monitor: &mut Monitor) -> bool {
        self.0.still_works()
    }
}

impl<S: Subject> CollectiveChecker<S> {
    fn judge(&mut self, call: &Collective, monitor: &mut Monitor) -> Verdict {
        if let Err(why) = call.validate() {
            return Verdict::Inconclusive(why);
        }
        let name = call.name();
        if !self.0.supports(call) {
            return Verdict::Unsupported(name);
        }
        if call.is_large() {
            return large::judge(&mut self.0, call, monitor);
        }
        let before = call.before();
        let outcome = monitor.download(&name, || {
            let mut memory = before.clone();
            match self.0.run(call, &mut memory) {
                Ok(()) => Ok(Ok(memory)),
                Err(error) => Ok(Err(*error.downcast::<Breakdown>()?)),
            }
        });
        let (got, again) = match outcome {
            Err(failure) => return failure.into_verdict(&name),
            Ok((Err(breakdown), _) | (_, Some(Err(breakdown)))) => {
                return describe(breakdown, &name);
            }
            Ok((Ok(got), again)) => (got, again.and_then(Result::ok)),
        };
        match compare::compare(call, call.after(&before), &got, again.as_deref()) {
            Some(finding) => finding.into(),
            None => Verdict::Agree(Agreement {
                refused: false,
                huge: call.is_huge(),
            }),
        }
    }
}

fn describe(breakdown: Breakdown, name: &str) -> Verdict {
    let title = format!("{name}: {breakdown}");
    match breakdown {
        Breakdown::Crash { details, .. } => Finding {
            details,
            ..Finding::new(Kind::Crash, title)
        }
        .into(),
        Breakdown::Deadlock { .. } => Finding::new(Kind::Hang, title).into(),
        Breakdown::GaveUp(_) => Verdict::Inconclusive(title),
    }
}
