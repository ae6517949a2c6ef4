//! Waits for the program, and leaves it to decide what a signal means.

use std::os::unix::process::ExitStatusExt;
use std::process::Child;
use std::time::Duration;

use anyhow::Result;
use nix::libc::SI_KERNEL;
use nix::sys::signal::Signal::{self, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
use nix::sys::signal::{SigSet, kill};
use nix::sys::signalfd::{SfdFlags, SignalFd};
use nix::unistd::Pid;

const PAUSE: Duration = Duration::from_millis(10);

/// Calls `meanwhile` often, and once more at the end. Gives the status as a shell would.
pub fn wait(mut child: Child, mut meanwhile: impl FnMut() -> Result<()>) -> Result<u8> {
    // Only now, or the child would inherit the mask.
    let passed_on = SigSet::from_iter([SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2]);
    passed_on.thread_block()?;
    let signals = SignalFd::with_flags(&passed_on, SfdFlags::SFD_NONBLOCK)?;
    loop {
        while let Some(received) = signals.read_signal()? {
            let signal = Signal::try_from(received.ssi_signo as i32)?;
            // The terminal has sent its Ctrl-C to the child too, and a second may mean "hurry".
            if !(received.ssi_code == SI_KERNEL && matches!(signal, SIGINT | SIGQUIT)) {
                kill(Pid::from_raw(child.id() as i32), signal)?;
            }
        }
        let ended = child.try_wait()?;
        meanwhile()?;
        if let Some(status) = ended {
            let killed = status.signal().map(|signal| 128 + signal);
            return Ok(status.code().or(killed).unwrap_or(2) as u8);
        }
        std::thread::sleep(PAUSE);
    }
}
