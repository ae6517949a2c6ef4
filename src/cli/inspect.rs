//! `stridefuzz inspect`

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail};
use clap::Args;
use stridefuzz_vgpu::{KernelInfo, Parameter, VirtualGpu};

use crate::kernel::compile::{self, Job};
use crate::report::printable;
use crate::source;

#[derive(Args)]
#[command(after_help = "Examples:
  stridefuzz inspect rowsum.cu
  stridefuzz inspect build/*.ptx")]
pub struct Inspect {
    /// CUDA source (.cu) or PTX (.ptx)
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
}

impl Inspect {
    pub fn run(&self) -> Result<u8> {
        let (gpu, mut status) = (VirtualGpu::load()?, 0);
        for path in &self.files {
            let kernels = gpu.inspect(&read_ptx(path)?).map_err(|(line, message)| {
                anyhow!(
                    "{}, PTX line {line}: {}",
                    path.display(),
                    printable(&message)
                )
            })?;
            let runnable = kernels
                .iter()
                .filter(|kernel| kernel.unsupported.is_empty())
                .count();
            if kernels.is_empty() || runnable < kernels.len() {
                status = 3;
            }
            let heading = match kernels.len() {
                0 => "no kernels".into(),
                all => format!("{runnable} of {all} kernels can run"),
            };
            let listing: String = kernels.iter().map(describe).collect();
            // A reader that has gone away must not cost the status.
            let _ = write!(
                std::io::stdout(),
                "{}: {heading}\n{listing}",
                path.display()
            );
        }
        Ok(status)
    }
}

fn read_ptx(path: &Path) -> Result<String> {
    match path.extension().and_then(|extension| extension.to_str()) {
        Some("ptx") => compile::read(path),
        Some("cu") => compile::ptx(&Job::new(path)),
        Some("py") => bail!(
            "a Triton kernel has no code until its types and constants are known; \
             `stridefuzz init {}` drafts a kernel file that gives them",
            path.display()
        ),
        _ => bail!("{} is neither a .cu nor a .ptx file", path.display()),
    }
}

fn describe(kernel: &KernelInfo) -> String {
    let name = printable(&source::demangle(&kernel.name));
    let params: Vec<_> = kernel.params.iter().map(type_of).collect();
    let mut text = format!("  {name}({})", params.join(", "));
    if kernel.shared_bytes != 0 {
        text += &format!(", {} bytes of shared memory", kernel.shared_bytes);
    }
    text += "\n";
    let mut named = Vec::new();
    for (line, what) in &kernel.unsupported {
        if !named.contains(&what) {
            named.push(what);
            text += &format!("    unsupported: {}, PTX line {line}\n", printable(what));
        }
    }
    text
}

/// A struct is an array of bytes to PTX.
fn type_of(param: &Parameter) -> String {
    match param.ty.as_str() {
        "b8" if param.bytes != 1 => format!("b8[{}]", param.bytes),
        scalar => scalar.into(),
    }
}
