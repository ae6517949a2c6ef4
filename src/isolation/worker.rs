//! The worker's side: it opens the subject and does what the supervisor asks.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;

use anyhow::Result;
use nix::sys::signal::Signal;

use super::protocol::{Job, Reply, Request, WORKER_VARIABLE, send};
use super::slot::{self, Shared, Slot};
use crate::{Case, Harness, SubjectError, Verdict, panics};

pub fn is_worker() -> bool {
    std::env::var_os(WORKER_VARIABLE).is_some()
}

/// Answers the supervisor until it hangs up, or until it hands `fuzz` a job.
pub fn serve(
    open: impl FnOnce() -> Result<Harness, SubjectError>,
    fuzz: fn(Harness, Job, UnixStream, &'static Shared) -> !,
) -> Result<()> {
    nix::sys::prctl::set_pdeathsig(Signal::SIGKILL)?;
    // The channel comes as standard input, which the subject and its children must not read.
    let channel = UnixStream::from(std::io::stdin().as_fd().try_clone_to_owned()?);
    nix::unistd::dup2_stdin(File::open("/dev/null")?)?;
    let memory = format!("/proc/self/fd/{}", std::env::var(WORKER_VARIABLE)?);
    let slot = Slot::map(&File::options().read(true).write(true).open(memory)?)?;
    let slot = slot::OWN.get_or_init(|| slot);

    let mut harness = match panics::catch(open).unwrap_or_else(|panic| Err(panic.message.into())) {
        Ok(harness) => harness,
        Err(error) => return Ok(send(&channel, &Reply::Broken(error.to_string()))?),
    };
    send(
        &channel,
        &Reply::Ready {
            targets: harness.targets(),
        },
    )?;
    for line in BufReader::new(channel.try_clone()?).lines() {
        slot::note_activity("");
        let reply = match serde_json::from_str(&line?)? {
            Request::Generate { target, input } => Reply::Case(
                harness
                    .generate(&target, &input)
                    .map(|case| case.to_string()),
            ),
            Request::Check { case } => {
                let verdict = check(&mut harness, &case.parse()?);
                Reply::Checked {
                    survives: harness.survives(&verdict),
                    verdict,
                }
            }
            Request::Fuzz(job) => fuzz(harness, job, channel, slot),
        };
        send(&channel, &reply)?;
    }
    Ok(())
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
