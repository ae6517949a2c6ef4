//! The options that ask for reports.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;

use crate::campaign::{self, Outcome};
use crate::report;
use crate::report::progress::{say, warn};

#[derive(Args)]
pub struct Reports {
    /// Write the totals and findings to FILE as JSON
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// Write one page with the findings and the coverage
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    #[arg(skip = campaign::cpu_seconds())]
    cpu_seconds_before: f64,
}

impl Reports {
    /// Whether workers should collect coverage.
    pub fn wants_coverage(&self) -> bool {
        self.html.is_some()
    }

    /// Fails before a long run, and not after it, if a report cannot be written.
    pub fn prepare(&self) -> Result<()> {
        self.json
            .iter()
            .try_for_each(|path| campaign::make_room_for(path))
    }

    /// Prints the summary, writes the reports and gives the exit status.
    pub fn finish(&self, mut outcome: Outcome) -> Result<u8> {
        outcome.cpu_seconds = campaign::cpu_seconds() - self.cpu_seconds_before;
        say(&report::summarize(&outcome));
        outcome
            .errors
            .iter()
            .for_each(|error| warn(&format!("error: {error}")));
        if let Some(path) = &self.json {
            campaign::write_whole(
                path,
                format!("{:#}\n", report::json::render(&outcome)).as_bytes(),
            )?;
        }
        Ok(outcome.exit_status())
    }
}
