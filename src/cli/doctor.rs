//! `stridefuzz doctor`

use std::process::Command;

use anyhow::Result;

use crate::kernel;
use crate::kernel::compile::{self, Compiler, Job};

/// What was found, or else what is missing and how to get it.
type Status = Result<String, String>;

type Check = (&'static str, fn() -> Status);

/// Nothing here is needed for every use, so what is missing does not fail the command.
pub fn run() -> Result<u8> {
    let checks: [Check; 4] = [
        ("card", card),
        ("CUDA compiler", compiler),
        ("Python", python),
        ("cargo-fuzz", cargo_fuzz),
    ];
    println!("{:<15}{:<9}built in", "virtual GPU", "found");
    for (name, check) in checks {
        let (word, text) =
            check().map_or_else(|advice| ("missing", advice), |found| ("found", found));
        println!(
            "{name:<15}{word:<9}{}",
            text.replace('\n', &format!("\n{:24}", ""))
        );
    }
    Ok(0)
}

/// What a program prints, if it runs and succeeds.
fn output_of(program: impl AsRef<std::ffi::OsStr>, arguments: &[&str]) -> Option<String> {
    let output = Command::new(program)
        .args(arguments)
        .output()
        .ok()
        .filter(|output| output.status.success())?;
    Some(String::from_utf8_lossy(&output.stdout).trim().into())
}

fn card() -> Status {
    kernel::card_name()
        .map_err(|why| format!("{why}\nOnly `--device cuda` needs one, with NVIDIA's driver."))
}

fn compiler() -> Status {
    let compiler = Compiler::find().ok_or_else(|| {
        format!(
            "Only .cu sources need one. To install it:\n{}",
            compile::install_command()
        )
    })?;
    let name = match &compiler {
        Compiler::Nvcc(nvcc) => {
            let version = output_of(nvcc, &["--version"]).and_then(|text| {
                Some(text.split_once("release ")?.1.split(',').next()?.to_owned())
            });
            format!("nvcc {}", version.unwrap_or("of an unknown version".into()))
        }
        Compiler::Nvrtc(_) => "NVRTC".into(),
    };
    let found = format!("{name} at {}", compiler.path().display());
    let try_it = || {
        let source = tempfile::Builder::new().suffix(".cu").tempfile()?;
        std::fs::write(&source, "__global__ void probe() {}\n")?;
        compiler.compile(&Job::new(source.path()))
    };
    try_it().map(|_| found.clone()).map_err(|error| {
        format!("{found} does not work: {error:#}\nnvcc needs a g++ that it supports.")
    })
}

fn python() -> Status {
    let python = crate::python::executable();
    let name = python.display();
    let version = output_of(&python, &["--version"]).ok_or_else(|| {
        format!(
            "{name} does not run. Only `--python`, Triton kernels and exported scripts need it."
        )
    })?;
    let mut lines = vec![format!("{version}, as {name}")];
    for (package, needed_by) in [
        ("numpy", "`--python` and exported scripts"),
        ("array-api-compat", "`--python`"),
        ("triton", "Triton kernels"),
    ] {
        let ask = format!("import importlib.metadata as m; print(m.version('{package}'))");
        lines.push(match output_of(&python, &["-c", &ask]) {
            Some(version) => format!("{package} {version}"),
            None => format!("no {package}, for {needed_by}: {name} -m pip install {package}"),
        });
    }
    Ok(lines.join("\n"))
}

fn cargo_fuzz() -> Status {
    output_of("cargo", &["fuzz", "--version"])
        .ok_or_else(|| "Only `cargo fuzz run` needs it: cargo install cargo-fuzz".into())
}
