//! The command line. A subject's crate gets all of it by handing its adapter to [`main`].

mod cases;
mod doctor;
mod exec;
mod export;
mod fuzz;
mod init;
mod inspect;
mod merge;
mod mutate;
mod replay;
mod reports;
mod shrink;
mod subject;

use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};

use self::reports::Reports;
use self::subject::SubjectOptions;
use crate::campaign;
use crate::kernel::Kernels;
use crate::report::progress::warn;
use crate::{Attach, Harness, SubjectError};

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
    /// Join the folders of several campaigns, and prune their corpora
    Merge(merge::Merge),
    /// Plant faults in kernels, and list those that fuzzing misses
    Mutate(mutate::Mutate),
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
    /// Print the completion script for a shell
    #[command(after_help = "Example:\n  source <(stridefuzz completions bash)")]
    Completions { shell: clap_complete::Shell },
}

/// Runs the command line on the subject that `attach` adds. It reads the process's arguments, and
/// starts the program again for its workers, so `main` should do little else.
///
/// ```no_run
/// # use stridefuzz::builtin::attach;
/// fn main() -> std::process::ExitCode {
///     stridefuzz::cli::main(attach)
/// }
/// ```
pub fn main(attach: Attach) -> ExitCode {
    let command = Cli::parse().command;
    let status = match &command {
        Command::Init(init) => init.run(),
        Command::Export(export) => export.run(),
        Command::Doctor => doctor::run(),
        Command::Completions { shell } => print_completions(*shell),
        Command::Exec(exec) => exec.run(),
        Command::Inspect(inspect) => inspect.run(),
        Command::Fuzz(fuzz::Fuzz { subject, .. })
        | Command::Replay(replay::Replay { subject, .. })
        | Command::Shrink(shrink::Shrink { subject, .. })
        | Command::Merge(merge::Merge { subject, .. })
            if campaign::is_worker() =>
        {
            campaign::serve(|| {
                Harness::open(subject.device, |harness| {
                    command.attach(harness, subject, attach)
                })
            })
            .map(|()| 0)
        }
        Command::Fuzz(fuzz) => fuzz.reports.around(|| fuzz.run()),
        Command::Replay(replay) => replay.reports.around(|| replay.run()),
        Command::Shrink(shrink) => shrink.run(),
        Command::Merge(merge) => merge.run(),
        Command::Mutate(mutate) => mutate.run(attach),
    };
    ExitCode::from(status.unwrap_or_else(|error| {
        warn(&format!("error: {error:#}"));
        2
    }))
}

impl Command {
    /// Attaches the subject, and the kernel files beside it.
    fn attach(
        &self,
        harness: &mut Harness,
        subject: &SubjectOptions,
        own: Attach,
    ) -> Result<(), SubjectError> {
        let (files, needs_subject) = match self {
            Self::Fuzz(fuzz) => (fuzz.kernel_files(), fuzz.needs_subject()),
            Self::Merge(merge) => (merge.kernel_files(), merge.needs_subject()),
            Self::Replay(replay::Replay { cases, .. })
            | Self::Shrink(shrink::Shrink { cases, .. }) => (cases.kernel_files(), true),
            _ => (Vec::new(), true),
        };
        if needs_subject {
            subject.attach(harness, own)?;
        } else if let Some(module) = &subject.python {
            let why = "would not be tested, since only kernel files were named";
            return Err(format!("--python {module} {why}").into());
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

fn print_completions(shell: clap_complete::Shell) -> Result<u8> {
    let mut script = Vec::new();
    // A subject's program has a name of its own.
    let program = std::path::PathBuf::from(std::env::args_os().next().unwrap_or_default());
    let name = program.file_name().unwrap_or_default().to_string_lossy();
    clap_complete::generate(shell, &mut Cli::command(), name, &mut script);
    crate::report::progress::say(&String::from_utf8(script)?);
    Ok(0)
}
