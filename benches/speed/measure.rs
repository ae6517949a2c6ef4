//! Timing code in this process, and other programs.

use std::io::Read;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use cpu_time::ProcessTime;
use stridefuzz::oracles::scramble;
use stridefuzz::{Case, Device, Harness, Verdict, builtin};
use wait4::Wait4;

pub const SPAN: Duration = Duration::from_secs(2);

pub fn engine() -> Harness {
    Harness::open(Device::Virtual, builtin::attach).expect("the engine opens")
}

/// Fuzzer's inputs, the same in every run.
pub fn inputs() -> impl Iterator<Item = [u8; 8]> + Clone {
    (0..u64::MAX).map(|seed| scramble(seed).to_le_bytes())
}

pub fn cases(harness: &Harness, target: &str) -> impl Iterator<Item = Case> {
    inputs().filter_map(move |input| harness.generate(target, &input))
}

/// Things a second. Each call of `batch` does some, and says how many.
pub fn rate(mut batch: impl FnMut() -> usize) -> f64 {
    let (started, mut done) = (ProcessTime::now(), 0);
    while started.elapsed() < SPAN {
        done += batch();
    }
    done as f64 / started.elapsed().as_secs_f64()
}

/// Cases a second that are generated, run and compared.
pub fn whole_cases(
    harness: &mut Harness,
    target: &str,
    mut inputs: impl Iterator<Item = [u8; 8]>,
) -> f64 {
    let mut agrees = |input: &[u8; 8]| match harness
        .generate(target, input)
        .map(|case| harness.check(&case))
    {
        Some(Verdict::Finding(finding)) => panic!("{}", finding.title),
        verdict => matches!(verdict, Some(Verdict::Agree(_))),
    };
    rate(|| inputs.by_ref().take(100).filter(&mut agrees).count())
}

/// What a program printed and used, with its children.
pub struct Usage {
    pub stdout: String,
    pub seconds: f64,
    pub clock_seconds: f64,
}

/// Runs a program, which must end with `status`.
pub fn usage(command: &mut Command, status: i32) -> Usage {
    let (started, mut stdout) = (Instant::now(), String::new());
    let mut stderr = tempfile::NamedTempFile::new().expect("there is a temporary folder");
    let spawned = command
        .stdout(Stdio::piped())
        .stderr(stderr.reopen().expect("it was just made"))
        .spawn();
    let mut child = spawned.unwrap_or_else(|error| panic!("{command:?}: {error}"));
    let mut pipe = child.stdout.take().expect("it is piped");
    pipe.read_to_string(&mut stdout).expect("it prints text");
    let used = child.wait4().expect("it is a child");
    if used.status.code() != Some(status) {
        stderr.read_to_string(&mut stdout).expect("it prints text");
        panic!("{command:?}: {}\n{stdout}", used.status);
    }
    Usage {
        stdout,
        seconds: (used.rusage.utime + used.rusage.stime).as_secs_f64(),
        clock_seconds: started.elapsed().as_secs_f64(),
    }
}

pub fn stridefuzz(folder: &Path) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_stridefuzz"));
    command.current_dir(folder);
    command
}

/// The processor-seconds of the command, and the peak megabytes of its largest process. GNU time
/// measures that, because a child of this process would inherit its peak.
pub fn footprint(folder: &Path, arguments: &[&str]) -> (f64, f64) {
    let mut command = Command::new("time");
    command.args([
        "-f",
        "%M",
        "-o",
        "/dev/stdout",
        env!("CARGO_BIN_EXE_stridefuzz"),
    ]);
    let used = usage(command.current_dir(folder).args(arguments), 0);
    let kibibytes = used
        .stdout
        .lines()
        .last()
        .and_then(|line| line.parse::<f64>().ok());
    (
        used.seconds,
        kibibytes.expect("time prints a number") * 1024e-6,
    )
}

pub fn scratch() -> tempfile::TempDir {
    tempfile::tempdir().expect("there is a temporary folder")
}

/// A new folder that holds the cases as files.
pub fn corpus(cases: impl Iterator<Item = Case>) -> tempfile::TempDir {
    let folder = scratch();
    for (number, case) in cases.enumerate() {
        let path = folder.path().join(format!("{number}.case"));
        std::fs::write(path, case.to_string()).expect("there is room");
    }
    folder
}

/// The first `count` cases of a target that get a verdict, as a corpus's would.
pub fn agreeing(harness: &mut Harness, target: &str, count: usize) -> Vec<Case> {
    let drawn = Vec::from_iter(cases(harness, target).take(2 * count));
    let agrees = |case: &Case| matches!(harness.check(case), Verdict::Agree(_));
    drawn.into_iter().filter(agrees).take(count).collect()
}

pub fn in_checkout(path: &str) -> std::path::PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}
