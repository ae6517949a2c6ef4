//! The worker's side: it opens the subject and does what the supervisor asks.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;

use anyhow::Result;
use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::signal::{Signal, killpg};

use super::memory::Gauge;
use super::protocol::{Job, Reply, Request, WORKER_VARIABLE, send};
use super::slot::{self, Shared, Slot};
#[cfg(feature = "cli")]
use crate::coverage::{Collector, survey};
use crate::{Case, Harness, SubjectError, Verdict, panics};

pub fn is_worker() -> bool {
    std::env::var_os(WORKER_VARIABLE).is_some()
}

/// Answers the supervisor until it hangs up, or until it hands `fuzz` a job.
pub fn serve(
    open: impl FnOnce() -> Result<Harness, SubjectError>,
    fuzz: fn(Harness, Job, UnixStream, &'static Shared) -> !,
) -> Result<()> {
    // The channel comes as standard input, which the subject and its children must not read.
    let channel = UnixStream::from(std::io::stdin().as_fd().try_clone_to_owned()?);
    end_with_supervisor(channel.try_clone()?);
    nix::unistd::dup2_stdin(File::open("/dev/null")?)?;
    let memory = format!("/proc/self/fd/{}", std::env::var(WORKER_VARIABLE)?);
    let slot = Slot::map(&File::options().read(true).write(true).open(memory)?)?;
    let slot = slot::OWN.get_or_init(|| slot);

    let mut harness = match panics::catch(open).unwrap_or_else(|panic| Err(panic.message.into())) {
        Ok(harness) => harness,
        Err(error) => return Ok(send(&channel, &Reply::Broken(error.to_string()))?),
    };
    send(&channel, &Reply::Ready)?;
    let mut gauge = Gauge::default();
    #[cfg(feature = "cli")]
    let mut collector: Option<Collector> = None;
    for line in BufReader::new(channel.try_clone()?).lines() {
        slot::note_activity("");
        let reply = match serde_json::from_str(&line?)? {
            Request::Targets => Reply::Targets(harness.targets()),
            Request::Generate { target, input } => Reply::Case(
                harness
                    .generate(&target, &input)
                    .map(|case| case.to_string()),
            ),
            Request::Check { case } => {
                let case = case.parse()?;
                let verdict = check(&mut harness, &case);
                #[cfg(feature = "cli")]
                collector
                    .iter_mut()
                    .for_each(|all| all.saw(&case, &verdict));
                Reply::Checked {
                    survives: harness.survives(&verdict) && !gauge.is_bloated(),
                    verdict,
                }
            }
            #[cfg(feature = "cli")]
            Request::Survey => Reply::Covered(survey(&harness).into()),
            #[cfg(feature = "cli")]
            Request::Coverage => {
                let collector = collector.get_or_insert_with(|| Collector::new(&harness));
                Reply::Covered(collector.take().into())
            }
            Request::Fuzz(job) => fuzz(harness, *job, channel, slot),
        };
        send(&channel, &reply)?;
    }
    Ok(())
}

/// However the supervisor ends, its end of the channel closes. The worker and all that it has
/// started then end too, even in the middle of a call that never returns.
fn end_with_supervisor(channel: UnixStream) {
    std::thread::spawn(move || {
        let mut hangup = [PollFd::new(channel.as_fd(), PollFlags::empty())];
        while poll(&mut hangup, PollTimeout::NONE) == Err(Errno::EINTR) {}
        let _ = killpg(nix::unistd::getpid(), Signal::SIGKILL);
    });
}

/// The subject's panics are caught at each call, so one that gets here is no finding against it.
pub fn check(harness: &mut Harness, case: &Case) -> Verdict {
    panics::catch(|| harness.check(case)).unwrap_or_else(|panic| {
        let (place, case) = (panic.location.unwrap_or_default(), case.to_string());
        let steps: Vec<_> = case.lines().skip(1).collect();
        Verdict::Unmodelled(format!(
            "stridefuzz itself panics at {place}, on {}",
            steps.join("; ")
        ))
    })
}
