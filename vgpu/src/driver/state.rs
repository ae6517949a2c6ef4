//! The driver's state, and what becomes of a fault.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};

use super::context::Contexts;
use super::libraries::Libraries;
use super::pinned::Pinned;
use super::reach::Reach;
use super::status::{Error, Status};
use super::stream::Streams;
use super::{callbacks, journal};
use crate::device::{Device, Kernel, LoadedModule};
use crate::exec::context::Stop;
use crate::report::{Entry, FAILED_ASSERTION, Fault, FaultKind, Report};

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
    pub contexts: Contexts,
    pub streams: Streams,
    pub pinned: Pinned,
    /// Each memory pool's attributes.
    pub pools: BTreeMap<Handle, [u64; 4]>,
    pub libraries: Libraries,
    pub reach: Option<Reach>,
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

/// Runs a call that needs no earlier work to have finished.
pub fn at_once(call: impl FnOnce(&mut Driver) -> Status) -> u32 {
    let driver = &mut *lock();
    let status = catch_unwind(AssertUnwindSafe(|| call(driver)));
    let status = status.unwrap_or_else(|_| {
        driver.stop(Stop::Unsupported(
            "a call on which the virtual GPU panicked".into(),
        ))
    });
    status.map_or_else(|error| error as u32, |()| 0)
}

/// Runs a call that works on memory or waits: after the host functions queued before it, and
/// with its stores to pinned memory passed on to the host.
pub fn in_order(call: impl FnOnce(&mut Driver) -> Status) -> u32 {
    if let Err(error) = callbacks::wait_for(callbacks::last()) {
        return error as u32;
    }
    at_once(|driver| {
        let status = call(driver);
        driver.write_back();
        status
    })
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

    fn say(&self, entry: impl FnOnce() -> Entry) {
        if !self.supervised {
            journal::write(&entry());
        }
    }

    fn record(&mut self, fault: Fault) {
        self.say(|| Entry::Fault(fault.clone()));
        if self.report.faults.len() < MAX_FAULTS {
            self.report.faults.push(fault);
        }
    }

    /// Notes something that is not modelled, and gives the error for it.
    pub fn unsupported(&mut self, what: String) -> Error {
        self.say(|| Entry::Unsupported(what.clone()));
        self.report.unsupported.get_or_insert(what);
        Error::NotSupported
    }

    /// Runs a kernel, or a library's routine that stands for one.
    pub fn run(
        &mut self,
        name: Arc<str>,
        kernel: impl FnOnce(&mut Self) -> Result<(), Box<Stop>>,
    ) -> Status {
        self.healthy()?;
        if self.halted {
            return Ok(());
        }
        self.say(|| Entry::Launch);
        self.report.launches += 1;
        self.last_kernel = Some(name);
        kernel(self).or_else(|stop| self.stop(*stop))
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
            Stop::Unsupported(what) => self.unsupported(what),
            Stop::Inconclusive(why) => {
                self.say(|| Entry::Inconclusive(why.clone()));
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
