//! The options that say how to read the cases that a command names.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::Args;
use stridefuzz_oracles::Case;

use crate::Checker;
pub use crate::isolation::cases::{files_under, parse, read};
use crate::isolation::{Sandbox, cases};
use crate::kernel::Kernels;
use crate::known::Known;

#[derive(Args)]
pub struct CaseOptions {
    /// The target or kernel file that raw libFuzzer inputs belong to [default: their folder's name]
    #[arg(long, value_name = "TARGET|FILE.toml[:TABLE]")]
    target: Option<String>,
}

#[derive(Args)]
pub struct KnownOption {
    /// A known.toml: the findings that it lists are reported, and do not fail the run
    #[arg(long, value_name = "FILE")]
    known: Option<PathBuf>,
}

impl KnownOption {
    pub fn read(&self) -> Result<Known> {
        self.known
            .as_deref()
            .map_or(Ok(Known::default()), Known::read)
    }
}

impl CaseOptions {
    pub fn load(&self, path: &Path, sandbox: &mut Sandbox) -> Result<Option<Case>> {
        let target = match self.kernel() {
            None => self.target.clone(),
            Some((file, table)) => Some(kernel_target(file, table, path)?),
        };
        cases::load(path, target.as_deref(), sandbox)
    }

    pub fn kernel_files(&self) -> Vec<PathBuf> {
        Vec::from_iter(self.kernel().map(|(file, _)| file.into()))
    }

    fn kernel(&self) -> Option<(&str, Option<&str>)> {
        let target = self
            .target
            .as_deref()
            .filter(|target| super::fuzz::is_file(target))?;
        Some(match target.rsplit_once(':') {
            Some((file, table)) if !Path::new(target).exists() => (file, Some(table)),
            _ => (target, None),
        })
    }
}

/// The table that is named, or else the file's only one, or else the one that names `input`'s folder.
fn kernel_target(file: &str, table: Option<&str>, input: &Path) -> Result<String> {
    let targets = Kernels::open(&[file.into()])?.targets();
    let folder = input
        .parent()
        .and_then(|folder| folder.file_name()?.to_str());
    let found = match (table, &targets[..]) {
        (None, [only]) => Some(only),
        _ => targets
            .iter()
            .find(|target| target.rsplit(':').next() == table.or(folder)),
    };
    found.cloned().with_context(|| {
        format!(
            "give --target {file}:TABLE with one of {}",
            targets.join(", ")
        )
    })
}
