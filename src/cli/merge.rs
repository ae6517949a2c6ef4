//! `stridefuzz merge`

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Args;

use super::SubjectOptions;
use crate::campaign::{self, Sandbox, Store};
use crate::kernel;

const EXAMPLES: &str = "\
Examples:
  stridefuzz merge shard-1 shard-2 --out stridefuzz-out
  stridefuzz merge shard-* rowsum.toml     with the kernel file, to prune its corpus
  stridefuzz merge stridefuzz-out          prunes one folder in place";

#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Merge {
    /// The --out folders of campaigns, and the kernel files that they fuzzed
    #[arg(value_name = "DIR|FILE.toml", required = true)]
    paths: Vec<PathBuf>,
    /// The folder to merge into; it keeps its own findings and coverage
    #[arg(long, value_name = "DIR", default_value = "stridefuzz-out")]
    out: PathBuf,
    #[command(flatten)]
    pub(super) subject: SubjectOptions,
}

impl Merge {
    pub fn run(&self) -> Result<u8> {
        let folders = self.paths.iter().filter(|path| !path.is_file());
        let sources: Vec<_> = folders
            .map(|folder| Store::existing(folder))
            .collect::<Result<_>>()?;
        ensure!(!sources.is_empty(), "name a folder to merge");
        kernel::prepare(&self.kernel_files())?;
        let mut sandbox = Sandbox::new(self.subject.device);
        let errors = campaign::merge(&sources, &Store::open(&self.out)?, &mut sandbox)?;
        (errors.iter()).for_each(|error| super::warn(&format!("error: {error:#}")));
        Ok(if errors.is_empty() { 0 } else { 2 })
    }

    pub(super) fn kernel_files(&self) -> Vec<PathBuf> {
        let files = self.paths.iter().filter(|path| path.is_file());
        files.cloned().collect()
    }

    pub(super) fn needs_subject(&self) -> bool {
        true
    }
}
