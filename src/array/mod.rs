//! The `array` family: generating, checking and shrinking chains of array operations.

mod check;
mod compare;
mod generate;
mod guard;
mod profile;
mod shrink;
mod subject;

pub use compare::{compare_values, describe_undefined};
pub use generate::{AnyProgram, Target, generate};
pub(crate) use profile::profile;
pub(crate) use shrink::simpler;
pub use stridefuzz_oracles::array::*;
use stridefuzz_oracles::{Case, DType};
use strum::VariantArray;
pub use subject::{Host, Placement, Subject};

use crate::entropy::{Entropy, stretch};
use crate::{Checker, Monitor, Verdict};

pub(crate) struct ArrayChecker<S> {
    subject: S,
    /// The dtypes that the subject can hold.
    dtypes: Vec<DType>,
}

fn one_element(dtype: DType) -> Op {
    Input {
        dtype,
        shape: vec![1],
        fill: Fill::Values(vec![1]),
    }
    .into()
}

impl<S: Subject> ArrayChecker<S> {
    pub fn new(subject: S) -> Self {
        let dtypes = DType::ALL
            .iter()
            .copied()
            .filter(|&dtype| subject.supports(&one_element(dtype), &[]))
            .collect();
        Self { subject, dtypes }
    }
}

impl<S: Subject> Checker for ArrayChecker<S> {
    fn targets(&self) -> Vec<String> {
        // Enough tries to come upon a subject's one operation on its one dtype.
        let has_cases = |target: &String| {
            (0..500u64).any(|seed| {
                self.generate(target, &mut Entropy::new(&stretch(&seed.to_le_bytes())))
                    .is_some()
            })
        };
        Target::VARIANTS
            .iter()
            .map(Target::to_string)
            .filter(has_cases)
            .collect()
    }

    fn generate(&self, target: &str, entropy: &mut Entropy<'_>) -> Option<Case> {
        let supports = |op: &Op, operands: &[&Layout]| self.subject.supports(op, operands);
        generate(target.parse().ok()?, &self.dtypes, &supports, entropy).map(Case::Array)
    }

    fn check(&mut self, case: &Case, monitor: &mut Monitor) -> Option<Verdict> {
        match case {
            Case::Array(program) => Some(check::check(&mut self.subject, monitor, program)),
            _ => None,
        }
    }

    fn still_works(&mut self, monitor: &mut Monitor) -> bool {
        self.dtypes.first().is_none_or(|&dtype| {
            let program = Program {
                steps: vec![Step {
                    op: one_element(dtype),
                    operands: Vec::new(),
                }],
            };
            matches!(
                check::check(&mut self.subject, monitor, &program),
                Verdict::Agree(_)
            )
        })
    }
}
