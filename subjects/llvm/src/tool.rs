//! Finding one of LLVM's programs, and running it under a limit.

use std::io::{Seek, Write};
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::{Command, Output, Stdio};

use rustix::process::{Pid, Resource, Rlimit, Signal, prlimit};
use stridefuzz::{Kind, Lost, SubjectError};

/// The oldest release that reads opaque pointers unasked, and the newest looked for.
const VERSIONS: std::ops::RangeInclusive<u32> = 15..=40;

/// Processor time for one run: over a hundred times what a generated case takes.
const CPU_SECONDS: u64 = 10;

pub struct Tool {
    name: &'static str,
    path: PathBuf,
}

impl Tool {
    /// The program in the folders that `STRIDEFUZZ_LLVM` lists, or else the newest on the `PATH`.
    pub fn find(name: &'static str) -> Result<Self, SubjectError> {
        let chosen = std::env::var_os("STRIDEFUZZ_LLVM");
        let place = if chosen.is_some() {
            "in STRIDEFUZZ_LLVM"
        } else {
            "on the PATH"
        };
        let folders = chosen.or_else(|| std::env::var_os("PATH"));
        let mut names = VERSIONS
            .rev()
            .map(|version| format!("{name}-{version}"))
            .chain([name.into()]);
        let path = names.find_map(|name| which::which_in(name, folders.as_ref(), ".").ok());
        let path = path.ok_or_else(|| {
            format!(
                "{name} is not {place}. Install LLVM (`apt-get install llvm-19`, or conda-forge's llvm-tools), \
                 or set STRIDEFUZZ_LLVM to the folder of its programs"
            )
        })?;
        Ok(Self { name, path })
    }

    /// What the program printed, unless a signal ended it.
    pub fn output(&self, arguments: &[&str], input: &[u8]) -> Result<Output, SubjectError> {
        let mut file = tempfile::tempfile()?;
        file.write_all(input)?;
        file.rewind()?;
        let child = Command::new(&self.path)
            .args(arguments)
            .env("LLVM_DISABLE_SYMBOLIZATION", "1")
            .stdin(file)
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()?;
        // LLVM catches the first signal, and dies of the one that comes a second later.
        for (resource, soft, hard) in [
            (Resource::Cpu, CPU_SECONDS, CPU_SECONDS + 5),
            (Resource::Core, 0, 0),
        ] {
            let limit = Rlimit {
                current: Some(soft),
                maximum: Some(hard),
            };
            // This fails only if a lower limit is in force already.
            let _ = prlimit(Some(Pid::from_child(&child)), resource, limit);
        }
        let output = child.wait_with_output()?;
        let (kind, how) = match output.status.signal() {
            None => return Ok(output),
            Some(signal) if signal == Signal::XCPU.as_raw() => {
                (Kind::Hang, format!("never ends in {}", self.name))
            }
            Some(_) => (
                Kind::Crash,
                format!(
                    "ends {} with {}: {}",
                    self.name,
                    output.status,
                    complaint(&output)
                ),
            ),
        };
        Err(Lost { kind, how }.into())
    }

    /// The standard output of a run that succeeds.
    pub fn run(&self, arguments: &[&str], input: &[u8]) -> Result<Vec<u8>, SubjectError> {
        let output = self.output(arguments, input)?;
        if !output.status.success() {
            return Err(format!("{}: {}", self.name, complaint(&output)).into());
        }
        Ok(output.stdout)
    }
}

/// The first line of a program's errors, without its path and the position in its input.
pub fn complaint(output: &Output) -> String {
    let errors = String::from_utf8_lossy(&output.stderr);
    let line = errors.lines().next().unwrap_or("no message");
    line.rsplit("error: ").next().unwrap_or(line).into()
}
