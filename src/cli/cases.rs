//! The options that say how to read the cases that a command names.

use std::path::Path;

use anyhow::Result;
use clap::Args;
use stridefuzz_oracles::Case;

pub use crate::isolation::cases::{files_under, parse, read};
use crate::isolation::{Sandbox, cases};

#[derive(Args)]
pub struct CaseOptions {
    /// The target that raw libFuzzer inputs belong to [default: their folder's name]
    #[arg(long)]
    target: Option<String>,
}

impl CaseOptions {
    pub fn load(&self, path: &Path, sandbox: &mut Sandbox) -> Result<Option<Case>> {
        cases::load(path, self.target.as_deref(), sandbox)
    }
}
