//! `stridefuzz init`

use std::fs::File;
use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::Args;

use crate::kernel;

#[derive(Args)]
#[command(after_help = "Examples:
  stridefuzz init rowsum.cu
  stridefuzz init attention.cu -- -Iinclude -DTILE=64
  stridefuzz init softmax.py --output tests/softmax.toml")]
pub struct Init {
    /// A .cu or .ptx file, or a .py file with Triton kernels
    source: PathBuf,
    /// Where to write the kernel file; it must not exist [default: SOURCE with the extension .toml]
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Flags for the compiler, after `--`; paths in them start from the kernel file's folder
    #[arg(last = true, value_name = "FLAG")]
    flags: Vec<String>,
}

impl Init {
    pub fn run(&self) -> Result<u8> {
        let path = self
            .output
            .clone()
            .unwrap_or_else(|| self.source.with_extension("toml"));
        let shown = path.display();
        ensure!(
            path.symlink_metadata().is_err(),
            "{shown} exists already; move it away, or name another file with --output"
        );
        let absolute = std::path::absolute(&path)?;
        let folder = absolute
            .parent()
            .filter(|folder| folder.is_dir())
            .with_context(|| format!("the folder of {shown} does not exist"))?;
        let draft = kernel::draft(&self.source, &self.flags, folder)?;
        File::create_new(&path)
            .and_then(|mut file| file.write_all(draft.as_bytes()))
            .with_context(|| format!("cannot write {shown}"))?;
        println!(
            "wrote {shown}; check the lines marked GUESS, then run\n  stridefuzz fuzz {}",
            shell_words::quote(&path.to_string_lossy())
        );
        Ok(0)
    }
}
