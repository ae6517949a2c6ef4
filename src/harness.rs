//! A subject with its device: the one check that every way in calls.

use stridefuzz_oracles::Case;

use crate::entropy::{Entropy, stretch};
use crate::{
    Device, Monitor, SubjectError, Verdict, access_chain, array, collective, encoding, shrink,
};

/// Generates and checks the cases of one family, on one subject.
pub trait Checker {
    /// The targets for which the subject has operations.
    fn targets(&self) -> Vec<String>;

    /// A case for one of those targets, unless these choices lead to none that the subject has.
    fn generate(&self, target: &str, entropy: &mut Entropy<'_>) -> Option<Case>;

    /// `None` for a case of another family.
    fn check(&mut self, case: &Case, monitor: &mut Monitor) -> Option<Verdict>;

    /// Whether the subject has an array operation for operands like these.
    fn supports(&self, _op: &array::Op, _operands: &[&array::Layout]) -> bool {
        false
    }

    /// Whether the subject still works after a refusal or a finding. A device assert ends a real
    /// card's context, and a panic can poison a lock.
    fn still_works(&mut self, _monitor: &mut Monitor) -> bool {
        true
    }
}

/// Attaches a subject to a new [`Harness`]. The device's driver is loaded when it is called.
pub type Attach = fn(&mut Harness) -> Result<(), SubjectError>;

/// Everything that one subject can be asked.
pub struct Harness {
    checkers: Vec<(Vec<String>, Box<dyn Checker>)>,
    monitor: Monitor,
}

impl Harness {
    pub fn open(
        device: Device,
        attach: impl FnOnce(&mut Self) -> Result<(), SubjectError>,
    ) -> Result<Self, SubjectError> {
        let _turn = Monitor::take_turn();
        let mut harness = Self {
            checkers: Vec::new(),
            monitor: Monitor::new(device)?,
        };
        attach(&mut harness)?;
        Ok(harness)
    }

    #[doc(hidden)]
    pub fn add(&mut self, checker: impl Checker + 'static) {
        self.checkers.push((checker.targets(), Box::new(checker)));
    }

    /// Adds an array engine.
    pub fn array(&mut self, subject: impl array::Subject + 'static) {
        let checker = array::ArrayChecker::new(subject, &mut self.monitor);
        self.add(checker);
    }

    /// Adds the ways in which a subject evaluates access chains. Each case is made for one of them.
    pub fn access_chains(&mut self, evaluators: Vec<Box<dyn access_chain::Subject>>) {
        self.add(access_chain::ChainChecker(evaluators));
    }

    /// Adds an assembler of AMDGPU instructions.
    pub fn encoding(&mut self, subject: impl encoding::Subject + 'static) {
        self.add(encoding::EncodingChecker(subject));
    }

    /// Adds a collective library.
    pub fn collective(&mut self, subject: impl collective::Subject + 'static) {
        self.add(collective::CollectiveChecker(subject));
    }

    pub fn device(&self) -> Device {
        if self.monitor.gpu().is_some() {
            Device::Virtual
        } else {
            Device::Cuda
        }
    }

    #[doc(hidden)]
    pub fn monitor(&self) -> &Monitor {
        &self.monitor
    }

    pub fn targets(&self) -> Vec<String> {
        self.checkers
            .iter()
            .flat_map(|(targets, _)| targets.clone())
            .collect()
    }

    /// Whether the subject has an array operation for operands like these.
    #[doc(hidden)]
    pub fn supports(&self, op: &array::Op, operands: &[&array::Layout]) -> bool {
        self.checkers
            .iter()
            .any(|(_, checker)| checker.supports(op, operands))
    }

    /// The case that a fuzzer's input stands for.
    pub fn generate(&self, target: &str, input: &[u8]) -> Option<Case> {
        self.generate_from(target, &mut Entropy::new(&stretch(input)))
    }

    pub(crate) fn generate_from(&self, target: &str, entropy: &mut Entropy<'_>) -> Option<Case> {
        let (_, checker) = self
            .checkers
            .iter()
            .find(|(targets, _)| targets.iter().any(|name| name == target))?;
        checker.generate(target, entropy)
    }

    pub fn check(&mut self, case: &Case) -> Verdict {
        let _turn = Monitor::take_turn();
        let mut verdict = self
            .checkers
            .iter_mut()
            .find_map(|(_, checker)| checker.check(case, &mut self.monitor));
        if let (blocks, Some(Verdict::Finding(finding))) =
            (self.monitor.take_blocks(), &mut verdict)
        {
            finding.blocks = blocks;
        }
        verdict.unwrap_or_else(|| Verdict::Unsupported(format!("{} cases", case.family())))
    }

    /// Whether the subject can go on after the case that gave `verdict`.
    #[doc(hidden)]
    pub fn survives(&mut self, verdict: &Verdict) -> bool {
        if matches!(verdict, Verdict::Agree(agreement) if !agreement.refused) {
            return true;
        }
        let _turn = Monitor::take_turn();
        self.checkers
            .iter_mut()
            .all(|(_, checker)| checker.still_works(&mut self.monitor))
    }

    /// The smallest case found that has the same cause as `failure`, checked in this process.
    pub fn shrink(&mut self, failure: shrink::Failing) -> shrink::Failing {
        shrink::minimize(failure, |case| Some(self.check(case)))
    }
}
