//! A copy of this process for each mutant. It starts at once, with the subject and its kernels
//! loaded, and whatever the mutant does to it ends with it.

use std::collections::HashMap;
use std::fs::File;
use std::io::{BufRead, BufReader, Seek, Write};
use std::time::Duration;

use anyhow::Result;
use nix::sys::resource::{Resource, setrlimit};
use nix::sys::signal::Signal;
use nix::sys::wait::{WaitStatus, wait};
use nix::time::{ClockId, clock_gettime};
use nix::unistd::{self, ForkResult, Pid};

/// This process's, from its start or its fork.
pub fn cpu_time() -> Duration {
    clock_gettime(ClockId::CLOCK_PROCESS_CPUTIME_ID).map_or(Duration::ZERO, Duration::from)
}

/// The copies that are running, each with its task and the file that it answers in.
pub struct Forks {
    running: HashMap<Pid, (usize, File)>,
    /// The processor time after which a copy is stopped.
    limit: Duration,
}

/// A copy's way to answer. The last line that it gives counts.
pub struct Answer(File);

pub struct Ended {
    pub task: usize,
    pub answer: Option<String>,
    pub signal: Option<Signal>,
}

impl Answer {
    pub fn give(&self, line: &str) {
        // A lost answer shows as none.
        let _ = (&self.0).write_all(format!("{line}\n").as_bytes());
    }
}

impl Forks {
    pub fn new(limit: Duration) -> Self {
        Self {
            running: HashMap::new(),
            limit,
        }
    }

    pub fn running(&self) -> usize {
        self.running.len()
    }

    /// Returns twice: with `None` here, and with its way to answer in a copy, which must exit.
    pub fn start(&mut self, task: usize) -> Result<Option<Answer>> {
        let file = tempfile::tempfile()?;
        // SAFETY: this program starts no thread of its own, and glibc keeps its allocator usable
        // across a fork. A copy that waits for a subject's thread is ended by the alarm.
        if let ForkResult::Parent { child } = unsafe { unistd::fork() }? {
            self.running.insert(child, (task, file));
            return Ok(None);
        }
        let (seconds, nowhere) = (self.limit.as_secs(), File::create("/dev/null")?);
        nix::sys::prctl::set_pdeathsig(Signal::SIGKILL)?;
        setrlimit(Resource::RLIMIT_CORE, 0, 0)?;
        // A lower limit that is already set is good enough.
        let _ = setrlimit(Resource::RLIMIT_CPU, seconds, seconds + 1);
        unistd::alarm::set(u32::try_from(seconds.saturating_mul(50)).unwrap_or(u32::MAX));
        unistd::dup2_stdout(&nowhere)?;
        unistd::dup2_stderr(&nowhere)?;
        Ok(Some(Answer(file)))
    }

    /// Waits for one of the copies to end.
    pub fn wait(&mut self) -> Result<Ended> {
        loop {
            let status = wait()?;
            let Some((task, mut file)) = status.pid().and_then(|it| self.running.remove(&it))
            else {
                continue;
            };
            file.rewind()?;
            return Ok(Ended {
                task,
                answer: BufReader::new(file).lines().last().transpose()?,
                signal: match status {
                    WaitStatus::Signaled(_, signal, _) => Some(signal),
                    _ => None,
                },
            });
        }
    }
}
