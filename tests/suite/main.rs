//! The harness on the built-in engine.

mod campaigns;
mod cli;
mod collective;
mod compilers;
mod corpus;
mod engine;
mod engine_conventions;
mod exec;
mod generator;
mod inspect;
mod kernel_files;
mod limits;
mod mutation;
mod properties;
mod python;
mod reports;
mod triton;

use std::path::Path;
use std::process::Command;

/// What the command did.
#[derive(Debug)]
struct Output {
    status: i32,
    stdout: String,
    stderr: String,
}

impl Output {
    fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self {
            status: output.status.code().unwrap_or(-1),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }
}

fn stridefuzz(folder: impl AsRef<Path>, arguments: &[&str]) -> Output {
    let mut command = Command::new(env!("CARGO_BIN_EXE_stridefuzz"));
    // No card, even on a machine that has one.
    Output::of(
        command
            .args(arguments)
            .current_dir(folder)
            .env("CUDA_VISIBLE_DEVICES", ""),
    )
}
