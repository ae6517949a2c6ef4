//! The `array` family: generating, checking and shrinking chains of array operations.

mod anatomy;
mod check;
mod compare;
mod generate;
mod numpy;
mod profile;
mod shrink;
mod subject;

pub(crate) use compare::{compare_values_at, describe_undefined};
pub use generate::Target;
pub(crate) use generate::usual_length;
#[doc(hidden)]
pub use generate::{Abilities, generate};
#[doc(hidden)]
pub use numpy::to_numpy;
pub(crate) use profile::profile;
pub(crate) use shrink::simpler;
#[doc(no_inline)]
pub use stridefuzz_oracles::DType;
pub use stridefuzz_oracles::array::*;
use stridefuzz_oracles::{Case, scramble};
use strum::VariantArray;
pub use subject::{Host, Placement, Subject};

use crate::entropy::{Entropy, stretch};
use crate::{Checker, Monitor, Verdict};

pub(crate) struct ArrayChecker<S> {
    subject: S,
    abilities: Abilities,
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
    pub fn new(mut subject: S, monitor: &mut Monitor) -> Self {
        let dtypes: Vec<_> = DType::ALL
            .iter()
            .copied()
            .filter(|&dtype| subject.supports(&one_element(dtype), &[]))
            .collect();
        let shows_its_buffers = |&dtype: &DType| {
            monitor
                .call("input", || {
                    let tensor = subject.allocate(dtype, &[1])?;
                    Ok(subject.address(&tensor).is_some() && subject.placement(&tensor).is_some())
                })
                .unwrap_or(false)
        };
        // On a card a huge case runs whole, and takes seconds.
        let huge_one_in = dtypes
            .first()
            .is_some_and(shows_its_buffers)
            .then_some(if monitor.gpu().is_some() { 20 } else { 5000 });
        Self {
            abilities: Abilities {
                dtypes,
                huge_one_in,
                negative_ids: subject.conventions().negative_ids,
                checks_ids: subject.conventions().checks_ids,
            },
            subject,
        }
    }
}

impl<S: Subject> Checker for ArrayChecker<S> {
    fn targets(&self) -> Vec<String> {
        // Enough tries to come upon a subject's one operation on its one dtype.
        let has_cases = |target: &String| {
            (0..500u64).any(|seed| {
                self.generate(
                    target,
                    &mut Entropy::new(&stretch(&scramble(seed).to_le_bytes())),
                )
                .is_some()
            })
        };
        let all = self.possible_targets();
        all.into_iter().filter(has_cases).collect()
    }

    fn possible_targets(&self) -> Vec<String> {
        Target::VARIANTS.iter().map(Target::to_string).collect()
    }

    fn generate(&self, target: &str, entropy: &mut Entropy<'_>) -> Option<Case> {
        let supports = |op: &Op, operands: &[&Layout]| self.subject.supports(op, operands);
        generate(target.parse().ok()?, &self.abilities, &supports, entropy).map(Case::Array)
    }

    fn check(&mut self, case: &Case, monitor: &mut Monitor) -> Option<Verdict> {
        match case {
            Case::Array(program) => {
                self.subject.foresee(program);
                Some(check::check(&mut self.subject, monitor, program))
            }
            _ => None,
        }
    }

    fn supports(&self, op: &Op, operands: &[&Layout]) -> bool {
        self.subject.supports(op, operands)
    }

    fn still_works(&mut self, monitor: &mut Monitor) -> bool {
        self.abilities.dtypes.first().is_none_or(|&dtype| {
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
