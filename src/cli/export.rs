//! `stridefuzz export`

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Result, anyhow, bail};
use clap::Args;
use stridefuzz_oracles::Case;

use super::cases;
use crate::{array, kernel, source};

#[derive(Args)]
#[command(after_help = "Examples:
  stridefuzz export stridefuzz-out/findings/rowsum-out-of-bounds.case > repro.cu
  stridefuzz export stridefuzz-out/findings/sum-wrong-value.case > repro.py")]
pub struct Export {
    /// A case file: a kernel case gives a CUDA program, and an array case a NumPy script
    case: PathBuf,
}

impl Export {
    pub fn run(&self) -> Result<u8> {
        let text = source::decode(&cases::read(&self.case)?);
        // A saved case has its finding as comments.
        let notes: Vec<_> = text
            .lines()
            .filter_map(|line| line.strip_prefix("# "))
            .filter(|note| !note.starts_with("cause: "))
            .collect();
        let program = match cases::parse(&text, &self.case)? {
            Case::Kernel(case) => kernel::export(&case, &notes)?,
            Case::Array(program) => {
                array::to_numpy(&program, &notes).map_err(|why| anyhow!(why))?
            }
            other => bail!(
                "only kernel and array cases can be exported; this one is of the family {}",
                other.family()
            ),
        };
        std::io::stdout().write_all(program.as_bytes())?;
        Ok(0)
    }
}
