//! The driver's state, and what becomes of a fault.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};

use super::status::{Error, Status};
use crate::device::{Device, Kernel, LoadedModule};
use crate::exec::context::Stop;
use crate::report::{FAILED_ASSERTION, Fault, FaultKind, Report};

/// Stands for a module, a function, a stream or an event.
pub type Handle = usize;

/// More faults than this, untaken, say nothing new.
const MAX_FAULTS: usize = 64;

#[derive(Default)]
pub struct Driver {
    pub device: Device,
    /// Each with the handles of its kernels that have been asked for, by their index in it.
    pub modules: BTreeMap<Handle, (LoadedModule, BTreeMap<usize, Handle>)>,
    pub kernels: BTreeMap<Handle, Kernel>,
    pub report: Report,
    pub supervised: bool,
    /// Whether a launch was stopped since the report was last taken.
    pub halted: bool,
    pub poison: u8,
    pub last_kernel: Option<Arc<str>>,
    /// The error of a failed kernel, which a card repeats until its context is reset.
    pub sticky: Option<Error>,
    /// How many users the context has.
    pub retained: usize,
    /// Kept to save allocating it for each call.
    pub scratch: Vec<u8>,
    handles: Handle,
}

pub fn lock() -> MutexGuard<'static, Driver> {
    // Junk that is unlikely to pass for a right answer.
    static DRIVER: LazyLock<Mutex<Driver>> = LazyLock::new(|| {
        Mutex::new(Driver {
            poison: 0xa5,
            ..Driver::default()
        })
    });
    DRIVER.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn with(call: impl FnOnce(&mut Driver) -> Status) -> u32 {
    let driver = &mut *lock();
    let status = catch_unwind(AssertUnwindSafe(|| call(driver)));
    let status = status.unwrap_or_else(|_| {
        driver.stop(Stop::Unsupported(
            "a call on which the virtual GPU panicked".into(),
        ))
    });
    status.map_or_else(|error| error as u32, |()| 0)
}

impl Driver {
    /// Small numbers name the default streams.
    pub fn new_handle(&mut self) -> Handle {
        self.handles += 1;
        0x1000 + 16 * self.handles
    }

    pub fn healthy(&self) -> Status {
        self.sticky.map_or(Ok(()), Err)
    }

    fn say(&self, message: std::fmt::Arguments) {
        if !self.supervised {
            eprintln!("stridefuzz: {message}");
        }
    }

    fn record(&mut self, fault: Fault) {
        let kernel = fault
            .kernel
            .as_ref()
            .map_or(String::new(), |kernel| format!("{kernel} "));
        let source = fault.source.as_ref().map_or(String::new(), |source| {
            format!(" ({}:{})", source.file, source.line)
        });
        self.say(format_args!(
            "{}: {kernel}{}{source}",
            fault.kind.name(),
            fault.detail
        ));
        if self.report.faults.len() < MAX_FAULTS {
            self.report.faults.push(fault);
        }
    }

    pub fn unsupported(&mut self, what: String) {
        self.say(format_args!("unsupported: {what}"));
        self.report.unsupported.get_or_insert(what);
    }

    /// Deals with the outcome of a copy, a memset or a free.
    pub fn host_access(&mut self, outcome: Result<(), Box<Fault>>) -> Status {
        let Err(fault) = outcome else {
            return self.healthy();
        };
        self.record(*fault);
        if self.supervised {
            Ok(())
        } else {
            Err(Error::InvalidValue)
        }
    }

    /// Deals with a launch that did not finish, and gives what the launch call returns. As on a
    /// card, a kernel's failure shows in later calls.
    pub fn stop(&mut self, stop: Stop) -> Status {
        let error = match stop {
            Stop::Fault(fault) => {
                let error = match fault.kind {
                    FaultKind::LaunchLimit => Error::InvalidValue,
                    FaultKind::OutOfBounds | FaultKind::UseAfterFree => Error::IllegalAddress,
                    FaultKind::Misaligned => Error::MisalignedAddress,
                    FaultKind::Hang => Error::LaunchTimeout,
                    FaultKind::Trap if fault.detail.starts_with(FAILED_ASSERTION) => Error::Assert,
                    _ => Error::LaunchFailed,
                };
                self.record(fault);
                error
            }
            Stop::Unsupported(what) => {
                self.unsupported(what);
                Error::NotSupported
            }
            Stop::Inconclusive(why) => {
                self.say(format_args!("inconclusive: {why}"));
                self.report.inconclusive.get_or_insert(why);
                Error::LaunchTimeout
            }
        };
        match error {
            Error::InvalidValue => return Err(error),
            _ if self.supervised => self.halted = true,
            _ => self.sticky = Some(error),
        }
        Ok(())
    }
}
