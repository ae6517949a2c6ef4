//! `stridefuzz merge`

use std::path::PathBuf;

use anyhow::{Result, bail};
use clap::Args;

use super::SubjectOptions;

#[derive(Args)]
pub struct Merge {
    #[command(flatten)]
    pub(super) subject: SubjectOptions,
}

impl Merge {
    pub fn run(&self) -> Result<u8> {
        bail!("merge is not built yet")
    }

    pub fn kernel_files(&self) -> Vec<PathBuf> {
        Vec::new()
    }

    pub fn needs_subject(&self) -> bool {
        true
    }
}
