//! `stridefuzz mutate`

use std::hash::{BuildHasher, RandomState};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use clap::{Args, value_parser};

use super::fuzz::is_file;
use crate::kernel::{self, Kernels};
use crate::mutation::{Plan, Stop, Summary};
use crate::report::progress::say;
use crate::{Attach, Device, Harness, campaign};

#[derive(Args)]
#[command(after_help = "Examples:
  stridefuzz mutate rowsum.toml
  stridefuzz mutate reduce --sample 200 --seed 1 --jobs 4 --json mutants.json
  stridefuzz mutate reduce --retry mutants.json --budget 1m")]
pub struct Mutate {
    /// The targets or kernel files whose kernels get the faults [default: every target]
    #[arg(value_name = "TARGET|FILE.toml")]
    targets: Vec<String>,
    /// How many mutants to draw, where there are more
    #[arg(long, value_name = "N", default_value_t = 100, value_parser = value_parser!(u32).range(1..))]
    sample: u32,
    /// The processor time after which a mutant has survived
    #[arg(long, value_name = "TIME", default_value = "2s", value_parser = budget)]
    budget: Duration,
    /// The same seed draws the same mutants [default: random]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// How many mutants are fuzzed at once
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = value_parser!(u16).range(1..=1024))]
    jobs: u16,
    /// Write every mutant and its fate to FILE as JSON
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// Fuzz only the mutants that were not killed in an earlier --json FILE
    #[arg(long, value_name = "FILE", conflicts_with = "sample")]
    retry: Option<PathBuf>,
}

fn budget(text: &str) -> Result<Duration> {
    match humantime::parse_duration(text)? {
        time if time.is_zero() || time.as_secs() > 86_400 => bail!("give more than 0, up to a day"),
        time => Ok(time),
    }
}

fn read_summary(path: &Path) -> Result<Summary> {
    serde_json::from_str(&kernel::compile::read(path)?)
        .with_context(|| format!("{} is not from `mutate --json`", path.display()))
}

impl Mutate {
    pub fn run(&self, subject: Attach) -> Result<u8> {
        let earlier = self.retry.as_deref().map(read_summary).transpose()?;
        self.json
            .iter()
            .try_for_each(|path| campaign::make_room_for(path))?;
        let (harness, targets) = self.open(subject)?;
        let plan = Plan {
            targets,
            counts_every_kernel: self.targets.is_empty(),
            sample: if earlier.is_some() {
                usize::MAX
            } else {
                self.sample as usize
            },
            earlier,
            budget: self.budget,
            seed: (self.seed).unwrap_or_else(|| RandomState::new().hash_one(()) % 1_000_000_000),
            jobs: self.jobs.into(),
        };
        let summary = match plan.run(harness) {
            Ok(summary) => summary,
            Err(error) => {
                let stop: Stop = error.downcast()?;
                say(&format!("{stop}\n"));
                return Ok(if matches!(stop, Stop::Finding(_)) {
                    1
                } else {
                    3
                });
            }
        };
        say(&summary.to_string());
        if let Some(path) = &self.json {
            let text = serde_json::to_string_pretty(&summary)? + "\n";
            campaign::write_whole(path, text.as_bytes())?;
        }
        Ok(0)
    }

    /// The subject and the kernel files, with the targets that were asked for.
    fn open(&self, subject: Attach) -> Result<(Harness, Vec<String>)> {
        let (files, named): (Vec<_>, Vec<_>) = self.targets.iter().partition(|it| is_file(it));
        let files: Vec<_> = files.into_iter().map(PathBuf::from).collect();
        let kernels = kernel::prepare(&files)?;
        let harness = Harness::open(Device::Virtual, |harness| {
            if files.is_empty() || !named.is_empty() {
                subject(harness)?;
            }
            harness.add(Kernels::open(&files)?);
            Ok(())
        });
        let harness = harness.map_err(|why| anyhow!(why))?;
        let mut targets = harness.targets();
        if let Some(unknown) = named.iter().find(|name| !targets.contains(name)) {
            bail!(
                "the subject has no target `{unknown}`; it has {}",
                targets.join(", ")
            );
        }
        targets.retain(|it| self.targets.is_empty() || named.contains(&it) || kernels.contains(it));
        Ok((harness, targets))
    }
}
