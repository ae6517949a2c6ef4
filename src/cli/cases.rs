//! The options that say how to read the cases that a command names.

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::Args;
use stridefuzz_oracles::Case;

pub use crate::isolation::cases::{files_under, parse, read};
use crate::isolation::{Sandbox, cases};
use crate::known::Known;

#[derive(Args)]
pub struct CaseOptions {
    /// The target that raw libFuzzer inputs belong to [default: their folder's name]
    #[arg(long)]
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
        cases::load(path, self.target.as_deref(), sandbox)
    }
}
