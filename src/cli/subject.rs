//! The options that choose a subject and its device.

use std::time::Instant;

use clap::Args;

use crate::campaign::Reproducer;
use crate::{Attach, Device, Harness, SubjectError};

/// Where a subject runs.
#[derive(Args)]
pub struct SubjectOptions {
    /// Where kernels run
    #[arg(long, value_enum, default_value_t)]
    pub device: Device,
}

impl SubjectOptions {
    /// Attaches the subject that the options name, or else the program's own.
    pub fn attach(&self, harness: &mut Harness, own: Attach) -> Result<(), SubjectError> {
        own(harness)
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
        Reproducer {
            command,
            options: match self.device {
                Device::Virtual => String::new(),
                Device::Cuda => " --device cuda".into(),
            },
            device: self.device,
            started: Instant::now(),
        }
    }
}
