//! Calling into a subject, and seeing what it did to the device. Every family checks through this.

use std::sync::{Mutex, MutexGuard, PoisonError};

use stridefuzz_vgpu::{Fault, FaultKind, Overflow, VirtualGpu};

use crate::isolation::note_activity;
use crate::panics::{self, Panic};
use crate::{Blocks, Finding, Kind, Lost, SubjectError, Unsupported, Verdict, source};

/// Where kernels run.
///
/// ```
/// assert_eq!("cuda".parse(), Ok(stridefuzz::Device::Cuda));
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
pub enum Device {
    /// The checking virtual GPU.
    #[default]
    Virtual,
    /// A real card.
    Cuda,
}

/// How a call into the subject went wrong.
#[derive(Debug)]
pub enum Failure {
    Error(String),
    Panic(Panic),
    Lost(Lost),
    Fault(Box<Fault>),
    /// Nothing can be said of the subject: the verdict is not a finding.
    Unchecked(Verdict),
}

/// Watches the device while a subject runs.
pub struct Monitor {
    gpu: Option<&'static VirtualGpu>,
    launches: u64,
    blocks: Option<Blocks>,
    downloaded_undefined: bool,
    downloaded_unknown: bool,
    downloaded_quotient_by_zero: bool,
}

/// What undefined bytes read as on the host. The two differ in every bit.
const POISON: [u8; 2] = [0xa5, 0x5a];

impl Monitor {
    /// Must come before the subject's first CUDA call, since a process gets one driver.
    pub fn new(device: Device) -> Result<Self, SubjectError> {
        let gpu = (device == Device::Virtual)
            .then(VirtualGpu::load)
            .transpose()?;
        if let Some(gpu) = gpu {
            gpu.supervise();
            gpu.set_poison(POISON[0]);
        }
        Ok(Self {
            gpu,
            launches: 0,
            blocks: None,
            downloaded_undefined: false,
            downloaded_unknown: false,
            downloaded_quotient_by_zero: false,
        })
    }

    /// The virtual GPU, unless kernels run on a card.
    pub fn gpu(&self) -> Option<&'static VirtualGpu> {
        self.gpu
    }

    /// The device is the process's, so the threads of a test take turns with it.
    pub(crate) fn take_turn() -> MutexGuard<'static, ()> {
        static TURN: Mutex<()> = Mutex::new(());
        TURN.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Runs one call into the subject. `op` names it, should the process die in it.
    pub fn call<T>(
        &mut self,
        op: &str,
        call: impl FnOnce() -> Result<T, SubjectError>,
    ) -> Result<T, Failure> {
        note_activity(op);
        let result = panics::catch(call);
        note_activity("");
        let result = match result {
            Ok(Ok(value)) => Ok(value),
            Ok(Err(error)) => Err(match error.downcast::<Unsupported>() {
                Ok(unsupported) => Failure::Unchecked(Verdict::Unsupported(unsupported.0)),
                Err(error) => error.downcast().map_or_else(
                    |error| Failure::Error(error.to_string()),
                    |lost| Failure::Lost(*lost),
                ),
            }),
            Err(panic) => Err(Failure::Panic(panic)),
        };
        let Some(report) = self.gpu.map(VirtualGpu::take_report) else {
            return result;
        };
        self.launches = report.launches;
        if report.blocks > 0 {
            self.blocks = Some(Blocks {
                run: report.blocks_run,
                launched: report.blocks,
                skipped_loops: report.skipped_loops,
            });
        }
        self.downloaded_undefined = report.downloaded_undefined;
        self.downloaded_unknown = report.downloaded_unknown;
        self.downloaded_quotient_by_zero = report.downloaded_quotient_by_zero;
        // A subject may try a launch, see it refused, and do the work another way.
        let mut faults = report.faults.into_iter();
        let (limit, other): (Vec<_>, Vec<_>) = faults
            .by_ref()
            .partition(|f| f.kind == FaultKind::LaunchLimit);
        let fault = other
            .into_iter()
            .chain(limit.into_iter().filter(|_| result.is_err()))
            .next();
        match (fault, report.unsupported, report.inconclusive) {
            (Some(fault), ..) => Err(Failure::Fault(fault.into())),
            (_, Some(what), _) => Err(Failure::Unchecked(Verdict::Unmodelled(format!(
                "the virtual GPU lacks {what}"
            )))),
            (_, _, Some(why)) => Err(Failure::Unchecked(Verdict::Inconclusive(why))),
            _ => result,
        }
    }

    /// Runs a call that copies a result to the host. If undefined bytes were among those copied,
    /// it runs again with them changed and gives both results: they differ where it is undefined.
    pub fn download<T>(
        &mut self,
        op: &str,
        mut call: impl FnMut() -> Result<T, SubjectError>,
    ) -> Result<(T, Option<T>), Failure> {
        let first = self.call(op, &mut call)?;
        let Some(gpu) = self.gpu.filter(|_| self.downloaded_undefined) else {
            return Ok((first, None));
        };
        gpu.set_poison(POISON[1]);
        let second = self.call(op, call);
        gpu.set_poison(POISON[0]);
        Ok((first, Some(second?)))
    }

    /// Runs `calls`. With a seed, their huge launches run only some blocks and loop iterations.
    pub fn sampling<T>(&mut self, seed: Option<u64>, calls: impl FnOnce(&mut Self) -> T) -> T {
        let gpu = self.gpu.filter(|_| seed.is_some());
        gpu.inspect(|gpu| gpu.set_sampling(seed));
        let result = calls(self);
        gpu.inspect(|gpu| gpu.set_sampling(None));
        result
    }

    /// Whether the last call copied bytes to the host that a skipped block might have changed.
    pub fn downloaded_unknown(&self) -> bool {
        self.downloaded_unknown
    }

    /// Runs `calls` in the slow mode, in which a fault names the integer wrap that led to it.
    pub fn blaming<T>(&mut self, calls: impl FnOnce(&mut Self) -> T) -> T {
        self.gpu.inspect(|gpu| gpu.set_blame(true));
        let result = calls(self);
        self.gpu.inspect(|gpu| gpu.set_blame(false));
        result
    }

    /// Adds to a finding about `len` bytes at `address` the wrap, if any, that made them wrong or
    /// left them unwritten in the last run under [`Monitor::blaming`].
    pub fn blame(&self, finding: Finding, address: u64, len: u64) -> Finding {
        blamed_on(
            finding,
            self.gpu.and_then(|gpu| gpu.blame(address, len)).as_ref(),
        )
    }

    /// How much ran of the last call that launched kernels, since this was last asked.
    pub(crate) fn take_blocks(&mut self) -> Option<Blocks> {
        self.blocks.take()
    }

    /// Whether some of the undefined bytes that the last call copied came from a division by zero.
    pub fn downloaded_quotient_by_zero(&self) -> bool {
        self.downloaded_quotient_by_zero
    }

    /// The last kernel that the last call launched.
    pub fn last_kernel(&self) -> Option<String> {
        let name = self.gpu.filter(|_| self.launches > 0)?.last_kernel()?;
        Some(source::demangle(&name))
    }
}

impl Failure {
    /// Whether this is a clean way to turn down an invalid request.
    pub fn is_refusal(&self) -> bool {
        match self {
            Self::Error(_) | Self::Panic(_) => true,
            Self::Fault(fault) => matches!(fault.kind, FaultKind::Trap | FaultKind::LaunchLimit),
            Self::Lost(_) | Self::Unchecked(_) => false,
        }
    }

    /// The verdict when this is no rightful refusal of `op`.
    pub fn into_verdict(self, op: &str) -> Verdict {
        let first_line = |message: &str| message.lines().next().unwrap_or_default().to_owned();
        let finding = match self {
            Self::Unchecked(verdict) => return verdict,
            Self::Fault(fault) => describe(&fault),
            Self::Lost(Lost { kind, how }) => Finding {
                details: how.lines().skip(1).map(Into::into).collect(),
                ..Finding::new(kind, format!("{op} {}", first_line(&how))).told_apart_by(&how)
            },
            Self::Error(message) => {
                let title = format!("{op} fails on a valid request: {}", first_line(&message));
                Finding::new(Kind::RejectedValid, title).told_apart_by(&message)
            }
            Self::Panic(Panic {
                message,
                location,
                file,
            }) => Finding {
                source_file: file,
                source: location.clone(),
                site: location,
                ..Finding::new(
                    Kind::Crash,
                    format!("{op} panics: {}", first_line(&message)),
                )
            },
        };
        Finding {
            op: Some(op.into()),
            ..finding
        }
        .into()
    }
}

/// The finding for a fault that the virtual GPU saw.
pub fn describe(fault: &Fault) -> Finding {
    let kind = match fault.kind {
        FaultKind::OutOfBounds => Kind::OutOfBounds,
        FaultKind::Misaligned => Kind::Misaligned,
        FaultKind::Uninitialized => Kind::Uninitialized,
        FaultKind::UseAfterFree => Kind::UseAfterFree,
        FaultKind::Race => Kind::Race,
        FaultKind::BarrierDivergence => Kind::BarrierDivergence,
        FaultKind::DivideByZero => Kind::DivideByZero,
        FaultKind::Hang => Kind::Hang,
        FaultKind::LaunchLimit => Kind::LaunchLimit,
        FaultKind::Trap => Kind::Trap,
    };
    let kernel = fault.kernel.as_deref().map(source::demangle);
    let source = fault
        .source
        .as_ref()
        .map(|at| source::short_name(&at.file, at.line));
    let instruction = kernel
        .as_ref()
        .zip(fault.ptx_line)
        .map(|(kernel, line)| format!("{kernel}, PTX line {line}"));
    let site = source.clone().or(instruction);
    let code = fault
        .source
        .as_ref()
        .and_then(|at| source::quote(&at.file, at.line));
    let thread = fault
        .block
        .zip(fault.thread)
        .map(|([bx, by, bz], [tx, ty, tz])| {
            format!("block ({bx},{by},{bz}), thread ({tx},{ty},{tz})")
        });
    let place: Vec<_> = [site.clone(), code, thread].into_iter().flatten().collect();
    // Without a kernel, the detail names who acted.
    let title = match &kernel {
        Some(kernel) => format!("{kernel} {}", fault.detail),
        None => fault.detail.clone(),
    };
    let details = Vec::from_iter((!place.is_empty()).then(|| place.join("   ")));
    let finding = Finding {
        details,
        kernel,
        source,
        source_file: fault.source.as_ref().map(|at| at.file.clone()),
        site,
        ..Finding::new(kind, title)
    };
    blamed_on(finding, fault.overflow.as_ref())
}

fn blamed_on(finding: Finding, overflow: Option<&Overflow>) -> Finding {
    let Some(
        overflow @ Overflow {
            ptx_line, detail, ..
        },
    ) = overflow
    else {
        return finding;
    };
    let at = source::culprit(overflow);
    let place = at.as_ref().map_or_else(
        || format!("PTX line {ptx_line}"),
        |at| source::short_name(&at.file, at.line),
    );
    let code = at.as_ref().and_then(|at| source::quote(&at.file, at.line));
    let parts: Vec<_> = [Some(place.clone()), code, Some(detail.clone())]
        .into_iter()
        .flatten()
        .collect();
    Finding {
        overflow: Some(place),
        overflow_file: at.map(|at| at.file),
        ..finding.detail(parts.join("   "))
    }
}
