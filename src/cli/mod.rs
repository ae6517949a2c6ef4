//! The command line. A subject's crate gets all of it by handing its adapter to [`main`].

mod cases;
mod doctor;
mod exec;
mod export;
mod fuzz;
mod init;
mod inspect;
mod replay;
mod shrink;

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Instant;

use anyhow::Result;
use clap::{Args, Parser, Subcommand};

use crate::campaign::{self, Outcome, Reproducer};
use crate::kernel::Kernels;
use crate::report::progress::{say, warn};
use crate::{Attach, Device, Harness, SubjectError, report};

/// Finds bugs in GPU array code, with or without a GPU.
#[derive(Parser)]
#[command(name = "stridefuzz", version, after_help = STATUSES)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

const STATUSES: &str = "\
Exit status:
  0  cases were checked, and nothing was found
  1  a finding
  2  wrong usage, a bad file or a broken set-up
  3  nothing was found, but something asked for could not be checked";

#[derive(Subcommand)]
enum Command {
    /// Fuzz the named targets, or every one that the subject has
    Fuzz(fuzz::Fuzz),
    /// Run case files, folders of them, or libFuzzer's artifacts
    Replay(replay::Replay),
    /// Make a failing case minimal
    Shrink(shrink::Shrink),
    /// List the kernels in a file, and whatever in them the virtual GPU cannot run
    Inspect(inspect::Inspect),
    /// Draft a kernel file from the signatures in a .cu or .ptx file
    Init(init::Init),
    /// Print a reproducer for a case that needs nothing of this project
    Export(export::Export),
    /// Say which tools were found, and how to get the others
    Doctor,
    /// Run a CUDA driver-API program on the virtual GPU
    Exec(exec::Exec),
}

/// Where a subject runs.
#[derive(Args)]
struct SubjectOptions {
    /// Where kernels run
    #[arg(long, value_enum, default_value_t)]
    device: Device,
}

#[derive(Args)]
struct Reports {
    /// Write the totals and findings to FILE as JSON
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    #[arg(skip = campaign::cpu_seconds())]
    cpu_seconds_before: f64,
}

/// Runs the command line on the subject that `attach` adds.
pub fn main(attach: Attach) -> ExitCode {
    let command = Cli::parse().command;
    let status = match &command {
        Command::Init(init) => init.run(),
        Command::Export(export) => export.run(),
        Command::Doctor => doctor::run(),
        Command::Exec(exec) => exec.run(),
        Command::Inspect(inspect) => inspect.run(),
        Command::Fuzz(fuzz::Fuzz { subject, .. })
        | Command::Replay(replay::Replay { subject, .. })
        | Command::Shrink(shrink::Shrink { subject, .. })
            if campaign::is_worker() =>
        {
            campaign::serve(|| {
                Harness::open(subject.device, |harness| command.attach(harness, attach))
            })
            .map(|()| 0)
        }
        Command::Fuzz(fuzz) => fuzz.run(),
        Command::Replay(replay) => replay.run(),
        Command::Shrink(shrink) => shrink.run(),
    };
    ExitCode::from(status.unwrap_or_else(|error| {
        warn(&format!("error: {error:#}"));
        2
    }))
}

impl Command {
    /// Attaches the subject, and the kernel files beside it.
    fn attach(&self, harness: &mut Harness, subject: Attach) -> Result<(), SubjectError> {
        let (files, needs_subject) = match self {
            Self::Fuzz(fuzz) => (fuzz.kernel_files(), fuzz.needs_subject()),
            _ => (Vec::new(), true),
        };
        if needs_subject {
            subject(harness)?;
        }
        let kernels = Kernels::open(&files)?;
        harness.add(if files.is_empty() {
            kernels
        } else {
            kernels.on_device()?
        });
        Ok(())
    }
}

impl SubjectOptions {
    fn reproducer(&self) -> Reproducer {
        // A script that builds and starts a subject names itself here.
        let program = || {
            shell_words::quote(
                &std::env::args_os()
                    .next()
                    .unwrap_or_default()
                    .to_string_lossy(),
            )
            .into()
        };
        let command = std::env::var("STRIDEFUZZ_COMMAND").unwrap_or_else(|_| program());
        Reproducer {
            command,
            device: self.device,
            started: Instant::now(),
        }
    }
}

impl Reports {
    /// Fails before a long run, and not after it, if a report cannot be written.
    fn prepare(&self) -> Result<()> {
        self.json
            .iter()
            .try_for_each(|path| campaign::make_room_for(path))
    }

    /// Prints the summary, writes the reports and gives the exit status.
    fn finish(&self, mut outcome: Outcome) -> Result<u8> {
        outcome.cpu_seconds = campaign::cpu_seconds() - self.cpu_seconds_before;
        say(&report::summarize(&outcome));
        outcome
            .errors
            .iter()
            .for_each(|error| warn(&format!("error: {error}")));
        if let Some(path) = &self.json {
            campaign::write_whole(
                path,
                format!("{:#}\n", report::json::render(&outcome)).as_bytes(),
            )?;
        }
        Ok(outcome.exit_status())
    }
}
