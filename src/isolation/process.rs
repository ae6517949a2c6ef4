//! One worker process, as the supervisor sees it.

use std::collections::VecDeque;
use std::ffi::OsString;
use std::fs::File;
use std::io::{BufRead, BufReader, ErrorKind, Read};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use nix::sys::memfd::{MFdFlags, memfd_create};
use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;

use super::protocol::{self, Reply, Request, WORKER_VARIABLE};
use super::slot::Slot;
use super::{last_words, memory};
use crate::{Case, Finding, Kind, Verdict, family};

/// How often a silent worker is looked at.
const POLL: Duration = Duration::from_millis(50);

/// How much of the end of a worker's output is kept: room for a sanitizer's three stacks.
const TAIL_BYTES: usize = 256 << 10;

/// A worker that uses no processor is given this many times as long by the clock.
const WAITING_FACTOR: u32 = 12;

/// For what happens outside any call: a subject may compile kernels or start servers as it opens,
/// and the oracle takes its time over a large case.
const START_PATIENCE: Duration = Duration::from_secs(300);

/// How often the work of a worker that was killed is tried again.
pub const RETRIES: usize = 3;

/// The processor time of helpers that ended with their workers, which nobody waited for.
pub static HELPER_MICROSECONDS: AtomicU64 = AtomicU64::new(0);

/// How to start this program again so that it becomes a worker.
pub struct Launch {
    pub args: Vec<OsString>,
    pub env: Vec<(&'static str, String)>,
}

/// With the arguments that it was given.
impl Default for Launch {
    fn default() -> Self {
        Self {
            args: std::env::args_os().skip(1).collect(),
            env: Vec::new(),
        }
    }
}

pub enum Event {
    Reply(Reply),
    /// The worker is gone.
    Died(Box<Finding>),
    /// Nothing has come yet.
    Silence,
}

pub struct Process {
    child: Child,
    channel: BufReader<UnixStream>,
    partial: Vec<u8>,
    output: Arc<Mutex<VecDeque<u8>>>,
    output_reader: JoinHandle<()>,
    /// The last beat seen, with the time and the worker's processor time when it was.
    progress: (u64, Instant, Duration),
    reaped: bool,
    pub slot: Slot,
}

impl Process {
    /// Starts this program again as a worker, and waits until its subject is open.
    pub fn start(launch: &Launch) -> Result<Self> {
        let spawn = || Self::spawn(launch).context("cannot start a worker");
        let (mut process, mut retries) = (spawn()?, 0..RETRIES);
        loop {
            match process.next_event()? {
                Event::Reply(Reply::Ready) => return Ok(process),
                Event::Reply(Reply::Broken(why)) => bail!(why),
                Event::Died(finding) if was_killed(&finding) && retries.next().is_some() => {
                    process = spawn()?;
                }
                Event::Died(finding) => bail!(
                    "the subject died as it started: {}\n{}",
                    finding.title,
                    finding.details.join("\n")
                ),
                _ if process.is_stuck(START_PATIENCE) => bail!("the subject hangs as it starts"),
                _ => {}
            }
        }
    }

    fn spawn(launch: &Launch) -> Result<Self> {
        let memory = File::from(memfd_create("stridefuzz-slot", MFdFlags::empty())?);
        let slot = Slot::map(&memory)?;
        let (channel, theirs) = UnixStream::pair()?;
        channel.set_read_timeout(Some(POLL))?;
        let (mut reader, writer) = std::io::pipe()?;
        // By way of /proc, so that rebuilding the program does not end a campaign.
        let child = Command::new("/proc/self/exe")
            .arg0(std::env::args_os().next().unwrap_or_default())
            .args(&launch.args)
            // Otherwise glibc gives a case's memory back, and the kernel clears it for the next.
            .envs(
                ["MALLOC_TRIM_THRESHOLD_", "MALLOC_MMAP_THRESHOLD_"].map(|name| (name, "33554432")),
            )
            .envs(launch.env.iter().cloned())
            .env(WORKER_VARIABLE, memory.as_raw_fd().to_string())
            // A backtrace would push its panic's message out of the report.
            .env("RUST_BACKTRACE", "0")
            .stdin(OwnedFd::from(theirs))
            .stdout(writer.try_clone()?)
            .stderr(writer)
            .process_group(0)
            .spawn()?;
        let output = Arc::new(Mutex::new(VecDeque::new()));
        let tail = output.clone();
        let output_reader = std::thread::spawn(move || {
            let mut buffer = [0; 1 << 16];
            while let Ok(count @ 1..) = reader.read(&mut buffer) {
                let mut tail = tail.lock().expect("no holder panics");
                tail.extend(&buffer[..count]);
                let excess = tail.len().saturating_sub(TAIL_BYTES);
                tail.drain(..excess);
            }
        });
        let (channel, progress) = (BufReader::new(channel), (0, Instant::now(), Duration::ZERO));
        Ok(Self {
            child,
            channel,
            partial: Vec::new(),
            output,
            output_reader,
            progress,
            reaped: false,
            slot,
        })
    }

    /// A worker that has died shows as such in the next event.
    pub fn send(&mut self, request: &Request) {
        self.progress = (
            self.slot.beat.load(Relaxed),
            Instant::now(),
            self.processor_time(),
        );
        let _ = protocol::send(self.channel.get_ref(), request);
    }

    pub fn next_event(&mut self) -> Result<Event> {
        match self.channel.read_until(b'\n', &mut self.partial) {
            Ok(_) if self.partial.ends_with(b"\n") => {
                let reply = serde_json::from_slice(&std::mem::take(&mut self.partial));
                Ok(Event::Reply(reply.context("a worker's reply is garbled")?))
            }
            Err(error) if error.kind() == ErrorKind::WouldBlock => Ok(self.silence()),
            _ => self
                .post_mortem()
                .map(|finding| Event::Died(finding.into())),
        }
    }

    fn silence(&mut self) -> Event {
        let (bytes, limit) = match (
            memory::resident(self.child.id()),
            self.slot.memory_limit.load(Relaxed),
        ) {
            (bytes, 0) => (bytes, memory::HARD_LIMIT),
            both => both,
        };
        if bytes <= limit {
            return Event::Silence;
        }
        let _ = self.reap();
        // A huge case may have just ended, and the next is not to blame.
        if limit != memory::HARD_LIMIT && self.slot.memory_limit.load(Relaxed) == 0 {
            return Event::Reply(Reply::Bloated);
        }
        let how = "runs out of memory";
        let limit = format!("out-of-memory at {} MiB", limit >> 20);
        let finding = self.lost(Kind::Crash, how).told_apart_by(how);
        Event::Died(finding.detail(limit).into())
    }

    /// The bytes that the worker and its children hold.
    pub fn memory(&self) -> u64 {
        memory::resident_with_children(self.child.id())
    }

    /// Whether one call into the subject has now had more than `patience` of processor time. A busy machine does not
    /// count against it.
    pub fn is_stuck(&mut self, patience: Duration) -> bool {
        let (beat, used) = (self.slot.beat.load(Relaxed), self.processor_time());
        if beat != self.progress.0 {
            self.progress = (beat, Instant::now(), used);
        }
        let in_subject = !self.slot.activity.get().is_empty();
        let patience = if in_subject { patience } else { START_PATIENCE };
        used.saturating_sub(self.progress.2) > patience
            || self.progress.1.elapsed() > patience * WAITING_FACTOR
    }

    /// When the worker was last seen to get on.
    pub fn last_progress(&self) -> Instant {
        self.progress.1
    }

    /// The finding for a worker that is stuck.
    pub fn hang(&self) -> Finding {
        self.lost(Kind::Hang, "never returns")
    }

    fn lost(&self, kind: Kind, how: &str) -> Finding {
        let op = Some(String::from_utf8_lossy(&self.slot.activity.get()).into_owned())
            .filter(|op| !op.is_empty());
        let title = format!("{} {how}", op.as_deref().unwrap_or("the subject"));
        Finding {
            op,
            ..Finding::new(kind, title)
        }
    }

    fn post_mortem(&mut self) -> Result<Finding> {
        let status = self.reap()?;
        let how = match status.signal().map(Signal::try_from) {
            Some(Ok(signal)) => format!("dies of {signal}"),
            _ => format!("ends the process ({status})"),
        };
        // Its last words are in the pipe, which a stray grandchild could hold open for ever.
        let deadline = Instant::now() + POLL;
        while !self.output_reader.is_finished() && Instant::now() < deadline {
            std::thread::sleep(Duration::from_micros(200));
        }
        let output = Vec::from(self.output.lock().expect("no holder panics").clone());
        let crash = self.lost(Kind::Crash, &how).told_apart_by(&how);
        Ok(last_words::explain(
            crash,
            &String::from_utf8_lossy(&output),
        ))
    }

    fn pid(&self) -> Pid {
        Pid::from_raw(self.child.id() as i32)
    }

    fn processor_time(&self) -> Duration {
        processor_time(self.pid()) + self.helper_time()
    }

    fn helper_time(&self) -> Duration {
        match self.slot.helper.load(Relaxed) {
            0 => Duration::ZERO,
            helper => processor_time(Pid::from_raw(helper as i32)),
        }
    }

    /// Ends the worker and whatever it started. Once it is reaped its number may be another's.
    fn reap(&mut self) -> std::io::Result<std::process::ExitStatus> {
        if !std::mem::replace(&mut self.reaped, true) {
            HELPER_MICROSECONDS.fetch_add(self.helper_time().as_micros() as u64, Relaxed);
            let _ = killpg(self.pid(), Signal::SIGKILL);
        }
        self.child.wait()
    }
}

fn processor_time(process: Pid) -> Duration {
    let time = nix::time::clock_getcpuclockid(process).and_then(nix::time::clock_gettime);
    time.map_or(Duration::ZERO, Duration::from)
}

/// The verdict for a case that cost a worker.
pub fn verdict_on_loss(finding: Finding, case: &Case) -> Verdict {
    let out_of_memory = last_words::is_out_of_memory(&finding);
    // Only device memory is sparse, and only kernels are sampled: the host pays in full.
    let is_huge = family::profile(case).huge;
    Verdict::Inconclusive(match &finding.op {
        None if out_of_memory => "the oracle ran out of memory".into(),
        Some(op) if is_huge && out_of_memory => {
            format!("{op} needs too much host memory for a huge case")
        }
        Some(op) if is_huge && finding.kind == Kind::Hang => {
            format!("{op} takes too long on the host for a huge case")
        }
        _ => return finding.into(),
    })
}

/// People, and a kernel short of memory, kill innocent workers too.
pub fn was_killed(finding: &Finding) -> bool {
    let by = |signal| finding.title.ends_with(signal);
    finding.kind == Kind::Crash && (by("SIGKILL") || by("SIGTERM"))
}

/// A panic that was a rightful refusal may have poisoned a lock, and an innocent case then meets it.
pub fn is_poisoned(finding: &Finding) -> bool {
    let says = |word| finding.title.contains(word);
    matches!(finding.kind, Kind::Crash | Kind::RejectedValid)
        && (says("PoisonError") || says("poisoned"))
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.reap();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_host_may_lack_the_memory_or_the_time_for_a_huge_case_only() {
        let is_finding = |length: u64, kind, last_words: &str| {
            let case = format!("stridefuzz 1 array\nb = flip(input(f32, [{length}]))");
            let loss = Finding {
                op: Some("flip".into()),
                ..Finding::new(kind, "").detail(last_words)
            };
            verdict_on_loss(loss, &case.parse().unwrap())
                .finding()
                .is_some()
        };
        for (kind, last_words) in [
            (Kind::Crash, "SUMMARY: libFuzzer: out-of-memory"),
            (Kind::Hang, ""),
        ] {
            assert!(is_finding(5, kind, last_words) && !is_finding(1 << 31, kind, last_words));
        }
        assert!(is_finding(1 << 31, Kind::Crash, "a segfault"));
    }
}
