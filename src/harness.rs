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

    /// Those targets, and any others of its family. Unlike them, these are known without a search.
    fn possible_targets(&self) -> Vec<String> {
        self.targets()
    }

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
///
/// ```
/// # use stridefuzz::{*, builtin::attach};
/// let attach: Attach = |harness| builtin::attach(harness);
/// assert!(Harness::open(Device::Virtual, attach).is_ok());
/// ```
pub type Attach = fn(&mut Harness) -> Result<(), SubjectError>;

/// Everything that one subject can be asked.
/// It runs the subject in this process; [`Test`](crate::Test) does so in another.
///
/// ```
/// # use stridefuzz::{*, builtin::attach};
/// let mut harness = Harness::open(Device::Virtual, attach).unwrap();
/// let case = harness.generate("reshape", b"any bytes").unwrap();
/// assert_eq!(harness.check(&case).finding(), None);
/// ```
pub struct Harness {
    checkers: Vec<(Vec<String>, Box<dyn Checker>)>,
    monitor: Monitor,
}

impl Harness {
    /// Loads the device's driver, and then lets `attach` open its subject and add it. A process
    /// gets one driver, so all its harnesses have the same device.
    ///
    /// ```
    /// # use stridefuzz::{*, builtin::attach};
    /// let error = Harness::open(Device::Virtual, |_| Err("no licence".into())).err();
    /// assert_eq!(error.unwrap().to_string(), "no licence");
    /// ```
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
        self.checkers
            .push((checker.possible_targets(), Box::new(checker)));
    }

    /// Adds an array engine.
    ///
    /// ```
    /// # use stridefuzz::{*, builtin::attach};
    /// let mut harness = Harness::open(Device::Virtual, attach).unwrap();
    /// # use stridefuzz::array::{Host, Layout, Op};
    /// # struct MyEngine;
    /// # impl array::Subject for MyEngine {
    /// #     type Tensor = Host;
    /// #     fn supports(&self, op: &Op, _: &[&Layout]) -> bool { matches!(op, Op::Input(_) | Op::Copy(_)) }
    /// #     fn upload(&mut self, x: &Host) -> Result<Host, SubjectError> { Ok(x.clone()) }
    /// #     fn apply(&mut self, _: &Op, x: &[&Host]) -> Result<Host, SubjectError> { Ok(x[0].clone()) }
    /// #     fn download(&mut self, x: &Host) -> Result<Host, SubjectError> { Ok(x.clone()) }
    /// # }
    /// harness.array(MyEngine);
    /// ```
    pub fn array(&mut self, subject: impl array::Subject + 'static) {
        let checker = array::ArrayChecker::new(subject, &mut self.monitor);
        self.add(checker);
    }

    /// Adds the ways in which a subject evaluates access chains. Each case is made for one of them.
    /// See [`access_chain::Subject`] for one.
    ///
    /// ```
    /// # use stridefuzz::{*, builtin::attach};
    /// let harness = Harness::open(Device::Virtual, |harness| {
    ///     harness.access_chains(Vec::new());
    ///     Ok(())
    /// });
    /// assert!(harness.unwrap().targets().is_empty());
    /// ```
    pub fn access_chains(&mut self, evaluators: Vec<Box<dyn access_chain::Subject>>) {
        self.add(access_chain::ChainChecker(evaluators));
    }

    /// Adds an assembler of AMDGPU instructions.
    ///
    /// ```
    /// # use stridefuzz::{*, builtin::attach};
    /// let mut harness = Harness::open(Device::Virtual, attach).unwrap();
    /// # use stridefuzz::encoding::{Direction, Isa, Outcomes, Word};
    /// # struct MyAssembler;
    /// # impl encoding::Subject for MyAssembler {
    /// #     fn supports(&self, _: Isa, _: Direction) -> bool { true }
    /// #     fn assemble(&mut self, _: Isa, _: &[String]) -> Outcomes<Vec<u8>> { Err("no tool".into()) }
    /// #     fn disassemble(&mut self, _: Isa, _: &[Word]) -> Outcomes<String> { Err("no tool".into()) }
    /// # }
    /// harness.encoding(MyAssembler);
    /// assert!(harness.targets().contains(&"encoding".into()));
    /// ```
    pub fn encoding(&mut self, subject: impl encoding::Subject + 'static) {
        self.add(encoding::EncodingChecker(subject));
    }

    /// Adds a collective library.
    ///
    /// ```
    /// # use stridefuzz::{*, builtin::attach};
    /// let mut harness = Harness::open(Device::Virtual, attach).unwrap();
    /// # use stridefuzz::collective::{Collective, Memory};
    /// # struct MyLibrary;
    /// # impl collective::Subject for MyLibrary {
    /// #     fn supports(&self, _: &Collective) -> bool { false }
    /// #     fn run(&mut self, _: &Collective, _: &mut [Memory]) -> Result<(), SubjectError> { Ok(()) }
    /// # }
    /// harness.collective(MyLibrary);
    /// ```
    pub fn collective(&mut self, subject: impl collective::Subject + 'static) {
        self.add(collective::CollectiveChecker(subject));
    }

    /// Where the subject's kernels run.
    ///
    /// ```
    /// # use stridefuzz::{*, builtin::attach};
    /// let mut harness = Harness::open(Device::Virtual, attach).unwrap();
    /// assert_eq!(harness.device(), Device::Virtual);
    /// ```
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

    /// The targets for which the subject has operations.
    ///
    /// ```
    /// # use stridefuzz::{*, builtin::attach};
    /// let mut harness = Harness::open(Device::Virtual, attach).unwrap();
    /// assert!(harness.targets().contains(&"reshape".into()));
    /// ```
    pub fn targets(&self) -> Vec<String> {
        self.checkers
            .iter()
            .flat_map(|(_, checker)| checker.targets())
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
    /// It is `None` if the input leads to nothing that the subject has.
    ///
    /// ```
    /// # use stridefuzz::{*, builtin::attach};
    /// let mut harness = Harness::open(Device::Virtual, attach).unwrap();
    /// assert_eq!(harness.generate("reduce", b"abc"), harness.generate("reduce", b"abc"));
    /// ```
    pub fn generate(&self, target: &str, input: &[u8]) -> Option<Case> {
        self.generate_from(target, &mut Entropy::new(&stretch(input)))
    }

    pub(crate) fn generate_from(&self, target: &str, entropy: &mut Entropy<'_>) -> Option<Case> {
        self.checkers
            .iter()
            .filter(|(targets, _)| targets.iter().any(|name| name == target))
            .find_map(|(_, checker)| checker.generate(target, entropy))
    }

    /// Runs a case on the subject and on the oracle, and compares them.
    ///
    /// ```
    /// # use stridefuzz::{*, builtin::attach};
    /// let mut harness = Harness::open(Device::Virtual, attach).unwrap();
    /// let case = "stridefuzz 1 array\nb = reshape(input(f32, [6]), [2, -1])".parse().unwrap();
    /// assert!(matches!(harness.check(&case), Verdict::Agree(_)));
    /// ```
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
    ///
    /// ```
    /// # use stridefuzz::{*, builtin::attach};
    /// let mut harness = Harness::open(Device::Virtual, attach).unwrap();
    /// let case = harness.generate("reshape", b"abc").unwrap();
    /// if let Verdict::Finding(finding) = harness.check(&case) {
    ///     panic!("{}", harness.shrink(Failing { case, finding: *finding }).case);
    /// }
    /// ```
    pub fn shrink(&mut self, failure: shrink::Failing) -> shrink::Failing {
        shrink::minimize(failure, |case| Some(self.check(case)))
    }
}
