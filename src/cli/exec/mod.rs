//! `stridefuzz exec`

mod child;
mod summary;

use std::ffi::OsString;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use clap::Args;
use stridefuzz_vgpu::{JOURNAL_VARIABLE, Journal};

use summary::Summary;

#[derive(Args)]
pub struct Exec {
    /// Print no totals at the end
    #[arg(long, short)]
    quiet: bool,
    /// The program and its arguments
    #[arg(value_name = "PROGRAM", required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
}

impl Exec {
    pub fn run(&self) -> Result<u8> {
        let file = tempfile::NamedTempFile::with_prefix("stridefuzz-journal-")
            .context("cannot make a temporary file")?;
        let mut journal = Journal::new(file.reopen()?);
        let child = Command::new(&self.command[0])
            .args(&self.command[1..])
            .envs(driver_variables()?)
            .env(JOURNAL_VARIABLE, file.path())
            .spawn()
            .with_context(|| format!("cannot run {}", self.command[0].display()))?;
        let mut summary = Summary::default();
        let status = child::wait(child, || {
            journal
                .read()?
                .into_iter()
                .for_each(|entry| summary.add(entry));
            Ok(())
        })?;
        if !self.quiet {
            summary.print_totals();
        }
        Ok(summary.exit_status().unwrap_or(status))
    }
}

/// Installs the driver, and gives the environment in which programs link and load it.
fn driver_variables() -> Result<[(&'static str, OsString); 3]> {
    let cache = dirs::cache_dir().context("there is no cache folder: set XDG_CACHE_HOME")?;
    ensure!(
        !cache.to_string_lossy().contains([' ', ':']),
        "LD_PRELOAD cannot name a file in {}: set XDG_CACHE_HOME to a path with no space or colon",
        cache.display()
    );
    let driver = stridefuzz_vgpu::install(&cache.join("stridefuzz/driver"))
        .with_context(|| format!("cannot write the driver to {}", cache.display()))?;
    let folder = driver.parent().context("the driver is in no folder")?;
    let extended = |variable, ours: &Path, first: bool| {
        let mut paths = Vec::from_iter(std::env::var_os(variable).filter(|rest| !rest.is_empty()));
        paths.insert(if first { 0 } else { paths.len() }, ours.into());
        (variable, paths.join(":".as_ref()))
    };
    Ok([
        // Last, so that a real NVRTC wins over the empty one.
        extended("LIBRARY_PATH", folder, false),
        extended("LD_LIBRARY_PATH", folder, true),
        // A program's RPATH would beat the library path.
        extended("LD_PRELOAD", &driver, true),
    ])
}
