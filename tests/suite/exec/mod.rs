//! `stridefuzz exec`, and the driver as the programs under it see it.

#[macro_use]
mod cuda;

mod answers;
mod command;
mod findings;
mod libraries;

use std::process::Command;

use crate::Output;

/// Set in the copy of this binary that is the program.
const IS_PROGRAM: &str = "STRIDEFUZZ_TEST_PROGRAM";
/// Sets the program's output apart from that of the test harness.
const MARK: &str = "--- program ---\n";

/// `stridefuzz exec --`, with a cache of its own.
fn exec() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_stridefuzz"));
    command
        .args(["exec", "--"])
        .env("XDG_CACHE_HOME", env!("CARGO_TARGET_TMPDIR"));
    command
}

/// Runs `program` as the whole of another process, which `wrapper` starts. That process runs the
/// calling test again, so a test has one program.
fn run_in(mut wrapper: Command, program: impl FnOnce()) -> Output {
    if std::env::var_os(IS_PROGRAM).is_some() {
        print!("{MARK}");
        program();
        std::process::exit(0);
    }
    wrapper
        .arg(std::env::current_exe().unwrap())
        .args([
            "--exact",
            "--nocapture",
            "--include-ignored",
            std::thread::current().name().unwrap(),
        ])
        .env(IS_PROGRAM, "1");
    let output = Output::of(&mut wrapper);
    let (_, stdout) = output
        .stdout
        .split_once(MARK)
        .unwrap_or_else(|| panic!("{output:?}"));
    Output {
        stdout: stdout.into(),
        ..output
    }
}

fn run(program: impl FnOnce()) -> Output {
    run_in(exec(), program)
}
