//! `stridefuzz fuzz`

use std::hash::{BuildHasher, RandomState};
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use clap::{Args, value_parser};

use super::cases::KnownOption;
use super::{Reports, SubjectOptions};
use crate::campaign::{Budget, Campaign, Outcome, Sandbox, Store};
use crate::{access_chain, encoding, kernel};

const EXAMPLES: &str = "\
Examples:
  stridefuzz fuzz                                 every target, for 30 s
  stridefuzz fuzz rowsum.toml --time 5m --jobs 4
  stridefuzz fuzz reduce --cases 10000 --seed 1   the same verdict on any machine
  stridefuzz fuzz --time 1h --shard 2/8 --known known.toml --out shard-2";

#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Fuzz {
    /// Such as reshape, strides, reduce, index, matmul, conv or program; or kernel files
    #[arg(value_name = "TARGET|FILE.toml")]
    targets: Vec<String>,
    /// How long to fuzz in all; targets that still gain coverage get more of it
    #[arg(long, default_value = "30s", value_parser = humantime::parse_duration)]
    time: Duration,
    /// Stop after N cases instead, however long they take
    #[arg(long, value_name = "N", conflicts_with = "time")]
    cases: Option<u64>,
    /// With --cases and one job, the same seed gives the same run [default: random]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// How many workers run at once
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = value_parser!(u16).range(1..=1024))]
    jobs: u16,
    /// Be the I-th of N machines, which all try different cases even with one --seed
    #[arg(long, value_name = "I/N", default_value = "1/1", value_parser = shard)]
    shard: u64,
    /// Where findings and the fuzzer's corpus are kept; a later run goes on from it
    #[arg(long, value_name = "DIR", default_value = "stridefuzz-out")]
    out: PathBuf,
    #[command(flatten)]
    known: KnownOption,
    #[command(flatten)]
    pub(super) subject: SubjectOptions,
    #[command(flatten)]
    pub(super) reports: Reports,
}

const NO_ASSEMBLER: &str = "has no assembler; `subjects/run llvm fuzz encoding` uses LLVM's";

/// The first interrupt sets the flag, to end the run with its report; a later one does not wait.
pub(super) fn catch_interrupts() -> Result<&'static AtomicBool> {
    static INTERRUPTED: AtomicBool = AtomicBool::new(false);
    let mut first = None;
    ctrlc::set_handler(move || {
        INTERRUPTED.store(true, Ordering::Relaxed);
        // `timeout` sends its one signal twice: to the program, and to the program's group.
        if first.get_or_insert_with(Instant::now).elapsed() > Duration::from_secs(1) {
            std::process::exit(130);
        }
    })?;
    Ok(&INTERRUPTED)
}

/// Some CI systems count their shards from 0 and some from 1, so 0 is the same as N.
fn shard(text: &str) -> Result<u64, &'static str> {
    let numbers = text.split_once('/');
    let numbers = numbers.and_then(|(i, n)| Some((i.trim().parse().ok()?, n.trim().parse().ok()?)));
    match numbers {
        Some::<(u64, u64)>((index, count @ 1..)) if index <= count => Ok(index % count),
        _ => Err("expected I/N with I from 1 to N, such as 2/8"),
    }
}

/// No target's name has a dot or a slash in it.
pub(super) fn is_file(target: &str) -> bool {
    target.contains(['.', '/'])
}

impl Fuzz {
    pub fn run(&self) -> Result<u8> {
        let reproducer = self.subject.reproducer();
        let known = self.known.read()?;
        let kernels = kernel::prepare(&self.kernel_files())?;
        let mut sandbox = Sandbox::new(self.subject.device);
        let available = sandbox.targets()?;
        if available.is_empty() {
            let why = "not checked: the subject has no operation of any target";
            return self.reports.finish(Outcome {
                unchecked: [why.into()].into(),
                ..Outcome::default()
            });
        }
        let targets = self.chosen(available, &kernels)?;
        let store = Store::open(&self.out)?;
        let interrupted = catch_interrupts()?;
        let seed = self
            .seed
            .unwrap_or_else(|| RandomState::new().hash_one(()) % 1_000_000_000);
        super::warn(&format!(
            "fuzzing {} with --seed {seed}",
            targets.join(", ")
        ));
        let budget = self.cases.map_or(Budget::Time(self.time), Budget::Cases);
        let campaign = Campaign {
            targets,
            kernel_files: self
                .kernel_files()
                .iter()
                .flat_map(std::fs::canonicalize)
                .collect(),
            budget,
            seed,
            shard: self.shard,
            wants_coverage: self.reports.wants_coverage(),
            known,
            jobs: self.jobs.into(),
            store,
            reproducer,
            interrupted,
        };
        self.reports.finish(campaign.run(sandbox)?)
    }

    pub(super) fn kernel_files(&self) -> Vec<PathBuf> {
        self.targets
            .iter()
            .filter(|target| is_file(target))
            .map(PathBuf::from)
            .collect()
    }

    /// Whether anything but kernel files is to be fuzzed.
    pub(super) fn needs_subject(&self) -> bool {
        self.targets.is_empty() || !self.targets.iter().all(|target| is_file(target))
    }

    fn chosen(&self, available: Vec<String>, kernels: &[String]) -> Result<Vec<String>> {
        if let Some(unknown) = self
            .targets
            .iter()
            .find(|target| !is_file(target) && !available.contains(target))
        {
            bail!(
                "the subject has no target `{unknown}`; it has {}{}",
                available.join(", "),
                if unknown == encoding::TARGET {
                    format!(". It {NO_ASSEMBLER}")
                } else {
                    String::new()
                }
            );
        }
        // Whoever evaluates access chains may expect the compiler's other target to run as well.
        let has = |target| available.iter().any(|name| name == target);
        if self.targets.is_empty() && has(access_chain::TARGET) && !has(encoding::TARGET) {
            eprintln!(
                "leaving out {}: the subject {NO_ASSEMBLER}",
                encoding::TARGET
            );
        }
        Ok(available
            .into_iter()
            .filter(|target| {
                self.targets.is_empty() || self.targets.contains(target) || kernels.contains(target)
            })
            .collect())
    }
}
