//! The options that choose a subject and its device.

use std::time::Instant;

use clap::Args;

use crate::campaign::Reproducer;
use crate::python::ArrayApi;
use crate::{Attach, Device, Harness, SubjectError};

/// Which subject runs, and where.
#[derive(Args)]
pub struct SubjectOptions {
    /// Where kernels run
    #[arg(long, value_enum, default_value_t)]
    pub device: Device,
    /// Test this Python module instead, through the array API standard: numpy, torch, jax or your own
    #[arg(long, value_name = "MODULE")]
    pub python: Option<String>,
}

impl SubjectOptions {
    /// Attaches the subject that the options name, or else the program's own.
    pub fn attach(&self, harness: &mut Harness, own: Attach) -> Result<(), SubjectError> {
        match &self.python {
            Some(module) => harness.array(ArrayApi::open(module)?),
            None => own(harness)?,
        }
        Ok(())
    }

    pub fn reproducer(&self) -> Reproducer {
        // A script that builds and starts a subject names itself here.
        let program = || {
            shell_words::quote(
                &std::env::args_os()
                    .next()
                    .unwrap_or_default()
                    .to_string_lossy(),
            )
            .into()
        };
        let command = std::env::var("STRIDEFUZZ_COMMAND").unwrap_or_else(|_| program());
        let mut options = String::new();
        if self.device == Device::Cuda {
            options += " --device cuda";
        }
        if let Some(module) = &self.python {
            options += &format!(" --python {}", shell_words::quote(module));
        }
        Reproducer {
            command,
            options,
            device: self.device,
            started: Instant::now(),
        }
    }
}
