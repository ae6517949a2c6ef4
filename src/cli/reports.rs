//! The options that ask for reports.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Error, Result, ensure};
use clap::Args;

use crate::campaign::{self, Outcome};
use crate::coverage::{Listing, Table};
use crate::report::progress::{say, warn};
use crate::report::{self, html, json, junit, markdown, sarif};

#[derive(Args)]
#[command(next_help_heading = "Reports")]
pub struct Reports {
    /// Write the totals and findings as JSON
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// Write the findings as SARIF 2.1.0, for code scanning
    #[arg(long, value_name = "FILE")]
    sarif: Option<PathBuf>,
    /// Write the run as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Write a summary in Markdown, for the page of a CI job
    #[arg(long, value_name = "FILE")]
    markdown: Option<PathBuf>,
    /// Write one page with the findings, and with what was and was not reached
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    #[arg(skip = campaign::cpu_seconds())]
    cpu_seconds_before: f64,
    #[arg(skip = Instant::now())]
    started: Instant,
}

type Render = fn(&Reports, &Outcome, &Listing) -> Result<String>;

/// The endings of the files that a run reads.
const INPUTS: [&str; 6] = ["toml", "case", "cu", "cuh", "ptx", "py"];

fn is_stream(path: &Path) -> bool {
    path.exists() && !path.is_file()
}

impl Reports {
    fn wanted(&self) -> impl Iterator<Item = (&Path, Render)> {
        let all: [(_, Render); 5] = [
            (&self.json, |_, run, _| Ok(json::render(run))),
            (&self.sarif, |_, run, lines| Ok(sarif::render(run, lines))),
            (&self.junit, |_, run, _| junit::render(run)),
            (&self.markdown, |_, run, lines| {
                Ok(markdown::render(run, lines))
            }),
            (&self.html, |reports, run, lines| {
                html::render(run, lines, reports.started.elapsed())
            }),
        ];
        all.into_iter()
            .filter_map(|(path, render)| Some((path.as_deref()?, render)))
    }

    /// Whether workers should collect coverage.
    pub fn wants_coverage(&self) -> bool {
        self.html.is_some() || self.markdown.is_some() || self.sarif.is_some()
    }

    /// Gives the exit status of `run`. If that fails, the reports say so, since an earlier run's
    /// might be green.
    pub fn around(&self, run: impl FnOnce() -> Result<u8>) -> Result<u8> {
        self.prepare()?;
        run().inspect_err(|error| {
            let mut outcome = Outcome::default();
            outcome.fail(error);
            self.write(&outcome, &Listing::default(), |_| true);
        })
    }

    /// Gives the errors. A report that cannot be written does not cost the others.
    fn write(&self, outcome: &Outcome, listing: &Listing, is_due: fn(&Path) -> bool) -> Vec<Error> {
        let write = |(path, render): (&Path, Render)| {
            campaign::write_whole(path, render(self, outcome, listing)?.as_bytes())
        };
        let due = self.wanted().filter(|(path, _)| is_due(path));
        due.map(write).filter_map(Result::err).collect()
    }

    /// Fails before a long run, and not after it, if a report cannot be written.
    fn prepare(&self) -> Result<()> {
        let mut taken = std::collections::HashSet::new();
        for (path, _) in self.wanted() {
            campaign::make_room_for(path)?;
            let is_input = |ending: &OsStr| INPUTS.iter().any(|input| ending == *input);
            ensure!(
                !path.extension().is_some_and(is_input),
                "{} is named like an input, and a report would replace it",
                path.display()
            );
            ensure!(
                is_stream(path) || taken.insert(std::path::absolute(path)?),
                "two reports would both be written to {}",
                path.display()
            );
        }
        Ok(())
    }

    /// Prints the summary, writes the reports and gives the exit status.
    pub fn finish(&self, mut outcome: Outcome) -> Result<u8> {
        outcome.cpu_seconds = campaign::cpu_seconds() - self.cpu_seconds_before;
        // A run of kernel files alone says nothing of the array subject beside them.
        if outcome.coverage.operations.tried() == 0 {
            outcome.coverage.operations = Table::default();
        }
        let listing = Listing::of(&outcome.coverage).unwrap_or_else(|error| {
            outcome.notes.insert(format!("no coverage: {error:#}"));
            Listing::default()
        });
        say(&report::summarize(&outcome));
        let failures = self.write(&outcome, &listing, |_| true);
        failures.iter().for_each(|error| outcome.fail(error));
        if !failures.is_empty() {
            self.write(&outcome, &listing, Path::is_file);
        }
        for error in &outcome.errors {
            warn(&format!("error: {error}"));
        }
        Ok(outcome.exit_status())
    }
}
