//! Running one case on the device.

mod huge;

use stridefuzz_oracles::array::Conventions;
use stridefuzz_oracles::scramble;
use stridefuzz_vgpu::FaultKind;

use super::buffers::DeviceBuffer;
use super::driver::{Driver, DriverError, Function};
use super::expect::Expectation;
use super::judge::{self, Output};
use super::plan::{MAX_COST, Plan};
use crate::{Agreement, Failure, Finding, Kind, Monitor, SubjectError, Unsupported, Verdict};

const OUT_OF_MEMORY: u32 = 2;

/// The slow mode checks a costlier case in part.
const MAX_BLAMED: u64 = 1 << 17;

/// A kernel on the device. Its parameters have been held against its table.
pub struct Loaded {
    pub function: Function,
    /// As its source spells it.
    pub name: String,
    pub conventions: Conventions,
}

/// A verdict reached before the end of the check travels as an error.
type Flow<T> = Result<T, Verdict>;

pub fn check(driver: &Driver, kernel: &Loaded, plan: &Plan<'_>, monitor: &mut Monitor) -> Verdict {
    let run = |monitor: &mut Monitor, is_blaming| {
        Run {
            driver,
            kernel,
            plan,
            monitor,
            is_blaming,
        }
        .check()
    };
    let mut outcome = run(monitor, false);
    if let Err(Verdict::Finding(first)) = &outcome
        && monitor.gpu().is_some()
        && plan.excess().is_none()
        && let Err(Verdict::Finding(again)) = monitor.blaming(|monitor| run(monitor, true))
        && again.kind == first.kind
        && again.overflow.is_some()
    {
        outcome = Err(Verdict::Finding(again));
    }
    match outcome {
        Ok(()) => Verdict::Agree(Agreement {
            huge: plan.is_huge(),
            ..Agreement::default()
        }),
        Err(Verdict::Finding(finding)) => {
            // Two tables may hold two instances of one template.
            let symptom = format!(
                "{} {}",
                plan.spec.name,
                finding.symptom.as_deref().unwrap_or_default()
            );
            Finding {
                op: None,
                kernel: Some(kernel.name.clone()),
                symptom: Some(symptom.trim_end().into()),
                ..*finding
            }
            .into()
        }
        Err(verdict) => verdict,
    }
}

struct Run<'a> {
    driver: &'a Driver,
    kernel: &'a Loaded,
    plan: &'a Plan<'a>,
    monitor: &'a mut Monitor,
    is_blaming: bool,
}

/// The kind of finding that a card's error stands for.
fn kind_of(error: &DriverError) -> Option<Kind> {
    match error.code {
        1 | 701 => Some(Kind::LaunchLimit),
        700 | 714 | 717 => Some(Kind::OutOfBounds),
        702 => Some(Kind::Hang),
        716 => Some(Kind::Misaligned),
        710 | 715 | 719 => Some(Kind::Trap),
        _ => None,
    }
}

impl<'a> Run<'a> {
    fn check(&mut self) -> Flow<()> {
        let (plan, name) = (self.plan, &self.kernel.name);
        if let Some((part, excess)) = plan.excess() {
            let finding = Finding::new(
                Kind::LaunchLimit,
                format!("{name} is launched with {excess}"),
            );
            return Err(finding.told_apart_by(part).into());
        }
        let no_answer =
            |why: String| Verdict::Inconclusive(format!("`expect` has no answer: {why}"));
        let expectation = Expectation::new(plan).map_err(|error| no_answer(error.message))?;
        let is_sampled = plan.is_sampled()
            || expectation.cost() > MAX_COST
            || self.is_blaming && plan.cost() > MAX_BLAMED;
        let mut answers = match is_sampled {
            true => Vec::new(),
            false => expectation
                .answers(plan, &self.kernel.conventions)
                .map_err(|why| no_answer(why.to_string()))?,
        };

        let buffers = self.upload()?;
        // The blocks that are chosen at random follow from the case, so that it can be replayed.
        let seed = plan
            .sizes
            .iter()
            .fold(0, |seed, &size| scramble(seed ^ size));
        self.launch(&buffers, is_sampled.then_some(seed))?;
        let mut outputs = Vec::new();
        for buffer in &buffers {
            self.check_guards(buffer)?;
            let is_result = plan.spec.args[buffer.index]
                .buffer()
                .is_some_and(|declared| declared.access.has_result());
            if !is_result && !expectation.assigns(buffer.index) {
                continue;
            }
            outputs.push(match is_sampled {
                true => self.sample(buffer, &expectation, &mut answers)?,
                false => self.download(buffer)?,
            });
        }
        let blame = |finding, index: usize, number| match buffers
            .iter()
            .find(|buffer| buffer.index == index)
        {
            Some(buffer) if self.is_blaming => self.monitor.blame(
                finding,
                buffer.address_of(number),
                plan.spec.args[index].dtype.size() as u64,
            ),
            _ => finding,
        };
        judge::judge(name, plan, &outputs, &answers, blame)?;
        if answers.is_empty() && !plan.spec.expect.is_empty() {
            return Err(Verdict::Inconclusive(
                "a huge case broke no rule, but none of its values could be compared".into(),
            ));
        }
        Ok(())
    }

    fn verdict(&self) -> impl Fn(Failure) -> Verdict + use<'a> {
        let name = &self.kernel.name;
        move |failure| failure.into_verdict(name)
    }

    fn upload(&mut self) -> Flow<Vec<DeviceBuffer<'a>>> {
        let (driver, plan, gpu) = (self.driver, self.plan, self.monitor.gpu());
        let indices =
            (0..plan.spec.args.len()).filter(|&index| plan.spec.args[index].buffer().is_some());
        let buffers = self.monitor.call("upload", || {
            driver.enter()?;
            indices
                .map(|index| DeviceBuffer::new(driver, gpu, plan, index))
                .collect::<Result<_, _>>()
                .map_err(|error: SubjectError| match error.downcast_ref() {
                    Some(DriverError {
                        code: OUT_OF_MEMORY,
                        ..
                    }) => Unsupported("buffers larger than the card's free memory".into()).into(),
                    _ => error,
                })
        });
        buffers.map_err(self.verdict())
    }

    fn launch(&mut self, buffers: &[DeviceBuffer<'_>], sampling: Option<u64>) -> Flow<()> {
        let geometry = self.plan.geometry;
        if geometry.is_skipped() {
            return Ok(());
        }
        let address = |index| {
            buffers
                .iter()
                .find(|buffer| buffer.index == index)
                .map_or(0, DeviceBuffer::address)
        };
        let parameters = self.plan.parameters(address);
        let (grid, block) = (
            geometry.grid.map(|n| n as u32),
            geometry.block.map(|n| n as u32),
        );
        let mut refusal = None;
        let launch = || {
            // SAFETY: the parameters are laid out from the table that the kernel was held against.
            let outcome = unsafe {
                self.driver.launch(
                    self.kernel.function,
                    grid,
                    block,
                    geometry.shared as u32,
                    &parameters,
                )
            };
            Ok(outcome.inspect_err(|error| refusal = kind_of(error))?)
        };
        let outcome = self
            .monitor
            .sampling(sampling, |monitor| monitor.call("launch", launch));
        outcome.map_err(|failure| match (failure, refusal) {
            (Failure::Error(message), Some(kind)) => Finding::new(
                kind,
                format!("{} is stopped by the card: {message}", self.kernel.name),
            )
            .into(),
            // The buffers outlive the launch, so this address strayed as far as an earlier case's.
            (Failure::Fault(mut fault), _) if fault.kind == FaultKind::UseAfterFree => {
                let access = fault.detail.split(" of ").next().unwrap_or_default();
                (fault.kind, fault.detail) = (
                    FaultKind::OutOfBounds,
                    format!("{access} far outside every buffer"),
                );
                self.verdict()(Failure::Fault(fault))
            }
            (failure, _) => self.verdict()(failure),
        })
    }

    fn check_guards(&mut self, buffer: &DeviceBuffer<'_>) -> Flow<()> {
        if self.monitor.gpu().is_some() {
            return Ok(());
        }
        let stray = self
            .monitor
            .call("download", || Ok(buffer.first_stray_write()?))
            .map_err(self.verdict())?;
        stray.map_or(Ok(()), |offset| {
            let (kernel, argument) = (&self.kernel.name, &self.plan.spec.args[buffer.index].name);
            let title =
                format!("{kernel} overwrites byte {offset} from the start of argument {argument}");
            Err(Finding::new(Kind::OutOfBounds, title).into())
        })
    }

    fn download(&mut self, buffer: &DeviceBuffer<'_>) -> Flow<Output> {
        let (bits, again) = self
            .monitor
            .download("download", || Ok(buffer.download()?))
            .map_err(self.verdict())?;
        let undefined = again
            .map(|again| (0..bits.len()).filter(|&i| bits[i] != again[i]).collect())
            .unwrap_or_default();
        Ok(Output {
            index: buffer.index,
            bits,
            numbers: None,
            undefined,
            has_quotient_by_zero: self.monitor.downloaded_quotient_by_zero(),
        })
    }
}
