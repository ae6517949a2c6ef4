//! What a run of `fuzz` or `replay` came to.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike;
use stridefuzz_oracles::Case;

use crate::coverage::Coverage;
use crate::isolation::Tally;
use crate::isolation::process::HELPER_MICROSECONDS;
use crate::known::Known;
use crate::shrink::Failing;
use crate::{Device, Finding, Verdict};

/// A finding, and where its case is kept.
#[derive(Clone, Debug)]
pub struct Recorded {
    pub finding: Finding,
    pub case: Case,
    pub path: PathBuf,
    pub shrunk: bool,
    pub flaky: bool,
    /// Where it was reported, if it is known. It then does not fail the run.
    pub issue: Option<String>,
    /// The name in [`Outcome::targets`] that it was found under.
    pub target: String,
    /// The targets that met the same cause.
    pub also_in: BTreeSet<String>,
    pub first_seen_seconds: f64,
    pub checked: &'static str,
    pub reproduce: String,
}

impl Recorded {
    pub fn is_of(&self, target: &str) -> bool {
        self.target == target || self.also_in.contains(target)
    }

    pub fn failing(&self) -> Failing {
        Failing {
            case: self.case.clone(),
            finding: self.finding.clone(),
        }
    }

    /// The same, marked as known if it is.
    pub fn among(self, known: &Known) -> Self {
        let issue = known.issue(&self.case, &self.finding).map(String::from);
        Self { issue, ..self }
    }
}

/// How this run was started, which is how its findings are reproduced.
#[derive(Clone, Debug)]
pub struct Reproducer {
    pub command: String,
    /// The options that choose the subject, quoted, each after a space.
    pub options: String,
    pub device: Device,
    pub started: Instant,
}

impl Reproducer {
    pub fn record(&self, Failing { case, finding }: Failing, path: &Path) -> Recorded {
        let checked = match self.device {
            Device::Virtual if finding.blocks.is_none() && finding.kernel.is_none() => {
                "on the host"
            }
            Device::Virtual => "on the virtual GPU",
            Device::Cuda => "on a card",
        };
        let mut recorded = Recorded {
            finding,
            case,
            path: PathBuf::new(),
            shrunk: false,
            flaky: false,
            issue: None,
            target: String::new(),
            also_in: BTreeSet::new(),
            first_seen_seconds: self.started.elapsed().as_secs_f64(),
            checked,
            reproduce: String::new(),
        };
        self.locate(&mut recorded, path);
        recorded
    }

    /// What tells this subject from another that shares its `--out` folder.
    pub fn subject(&self) -> String {
        let program = self.command.rsplit('/').next().unwrap_or_default();
        format!("{}{}", program.trim_end_matches('\''), self.options)
    }

    /// Says which file has a finding's case.
    pub fn locate(&self, recorded: &mut Recorded, path: &Path) {
        let argument = path.to_string_lossy();
        let separator = if argument.starts_with('-') { " --" } else { "" };
        let (command, options, argument) =
            (&self.command, &self.options, shell_words::quote(&argument));
        recorded.reproduce = format!("{command} replay{options}{separator} {argument}");
        recorded.path = path.into();
    }
}

#[derive(Debug, Default)]
pub struct Outcome {
    pub tally: Tally,
    /// The parts of `tally`: each target that was to be fuzzed, or each path that was replayed.
    pub targets: Vec<(String, Tally)>,
    /// Each file that was replayed, with its verdict or the reason why it could not be read.
    pub files: Vec<(PathBuf, Result<Verdict, String>)>,
    pub seed: Option<u64>,
    pub findings: Vec<Recorded>,
    /// The issues of the known entries that no replayed case reproduced. Each has a note too.
    pub stale: Vec<String>,
    /// Why some cases got no verdict.
    pub notes: BTreeSet<String>,
    /// What was asked for and could not be checked. Any of these keeps the run from being green.
    pub unchecked: BTreeSet<String>,
    /// Bad files and broken set-ups, which the rest of the run may have gone on past.
    pub errors: Vec<String>,
    /// Empty unless a report asks for it.
    pub coverage: Coverage,
    pub cpu_seconds: f64,
}

/// Enough to show the reasons, and few enough that reasons with sizes in them do not flood.
const MAX_NOTES: usize = 12;

impl Outcome {
    /// Keeps the reason for a verdict that is neither agreement nor a finding.
    pub fn note(&mut self, verdict: &Verdict) {
        let (list, note) = match verdict {
            Verdict::Unmodelled(what) => (&mut self.unchecked, format!("not checked: {what}")),
            Verdict::Unsupported(what) => (
                &mut self.notes,
                format!("unsupported by the subject: {what}"),
            ),
            Verdict::Inconclusive(why) => (&mut self.notes, format!("inconclusive: {why}")),
            Verdict::Agree(_) | Verdict::Finding(_) => return,
        };
        if list.len() < MAX_NOTES {
            list.insert(note);
        }
    }

    pub fn fail(&mut self, error: &anyhow::Error) {
        let message = format!("{error:#}");
        if !self.errors.contains(&message) {
            self.errors.push(message);
        }
    }

    pub fn exit_status(&self) -> u8 {
        match self
            .findings
            .iter()
            .any(|recorded| recorded.issue.is_none())
        {
            _ if !self.errors.is_empty() => 2,
            true => 1,
            false if self.tally.compared == 0 || !self.unchecked.is_empty() => 3,
            false => 0,
        }
    }
}

/// The processor time of this process and its ended children. It need not start at zero: a script
/// that builds a subject and then becomes it passes its own on.
pub fn cpu_seconds() -> f64 {
    let usages = [UsageWho::RUSAGE_SELF, UsageWho::RUSAGE_CHILDREN]
        .into_iter()
        .flat_map(getrusage);
    let waited_for: i64 = usages
        .map(|usage| (usage.user_time() + usage.system_time()).num_microseconds())
        .sum();
    (waited_for as u64 + HELPER_MICROSECONDS.load(Relaxed)) as f64 / 1e6
}
