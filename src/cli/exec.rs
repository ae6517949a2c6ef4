//! `stridefuzz exec`

use std::ffi::OsString;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};
use clap::Args;

#[derive(Args)]
pub struct Exec {
    /// The program and its arguments
    #[arg(value_name = "PROGRAM", required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
}

impl Exec {
    pub fn run(&self) -> Result<u8> {
        let folder = dirs::cache_dir()
            .context("there is no cache folder: set XDG_CACHE_HOME")?
            .join("stridefuzz/driver");
        let driver = stridefuzz_vgpu::install(&folder)
            .with_context(|| format!("cannot write the driver to {}", folder.display()))?;
        let folder = driver.parent().unwrap_or(&folder);
        // The preload is there because a program's RPATH would beat the library path.
        let variables = [
            ("LIBRARY_PATH", folder),
            ("LD_LIBRARY_PATH", folder),
            ("LD_PRELOAD", &driver),
        ];
        let status = Command::new(&self.command[0])
            .args(&self.command[1..])
            .envs(variables.map(|(name, first)| (name, put_first(first, name))))
            .status()
            .with_context(|| format!("cannot run {}", self.command[0].display()))?;
        Ok(status
            .code()
            .or(status.signal().map(|signal| 128 + signal))
            .unwrap_or(2) as u8)
    }
}

fn put_first(first: &Path, variable: &str) -> OsString {
    let rest = std::env::var_os(variable).filter(|rest| !rest.is_empty());
    [first.into()]
        .into_iter()
        .chain(rest)
        .collect::<Vec<OsString>>()
        .join(":".as_ref())
}
