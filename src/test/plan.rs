//! What a test checks, seen from the supervisor. Whatever fails the test is an error here.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use stridefuzz_oracles::{Case, scramble};

use crate::isolation::{Launch, Sandbox, Tally, cases, investigate};
use crate::known::Known;
use crate::report::{describe, printable};
use crate::{Device, Failing, Finding, Kind, Verdict, family};

pub const DEFAULT_CORPUS: &str = "corpus";

/// Most choices lead to no case for a subject with one operation on one dtype.
const TRIES_PER_CASE: usize = 1000;

pub struct Plan {
    pub targets: Option<Vec<String>>,
    pub cases: usize,
    pub seed: u64,
    pub corpus: Option<PathBuf>,
    pub known: Option<PathBuf>,
    pub device: Device,
    pub patience: Option<Duration>,
}

/// How a case ends that does not fail the test.
enum Ending {
    Agreed {
        refused: bool,
    },
    Known(Box<Finding>),
    /// There is no verdict, for this reason.
    Open(String),
}

struct Supervisor {
    sandbox: Sandbox,
    known: Known,
    /// The kinds of request that have met a known hang. Each more would cost the whole patience.
    hanging: HashSet<(&'static str, u64)>,
}

impl Plan {
    pub fn supervise(&self, launch: Launch) -> Result<()> {
        let known = self.known.as_deref().map(Known::read).transpose()?;
        let mut sandbox = Sandbox::with_launch(self.device, launch);
        sandbox.patience = self.patience.unwrap_or(sandbox.patience);
        let all = sandbox.targets()?;
        ensure!(
            !all.is_empty(),
            "nothing was compared: the subject has no target. \
             Its `supports` must say yes to an `Op::Input` and to some operation"
        );
        let targets = self.targets.as_ref().unwrap_or(&all);
        if let Some(target) = targets.iter().find(|target| !all.contains(target)) {
            bail!(
                "the subject has no target `{target}`; it has {}",
                all.join(", ")
            );
        }
        let mut supervisor = Supervisor {
            sandbox,
            known: known.unwrap_or_default(),
            hanging: HashSet::new(),
        };
        let mut compared = match &self.corpus {
            Some(corpus) => supervisor.replay(corpus)?,
            None => 0,
        };
        for target in targets.iter().filter(|_| self.cases > 0) {
            compared += supervisor.search(target, self.cases, self.seed)?;
        }
        ensure!(compared > 0, "nothing was compared");
        Ok(())
    }
}

impl Supervisor {
    /// How many of a target's seeded cases agree. It stops at the first new finding.
    fn search(&mut self, target: &str, count: usize, seed: u64) -> Result<usize> {
        let (mut made, mut agreed, mut refusals) = (0, 0, 0);
        let mut last_reason = "none could be made".to_owned();
        for attempt in 0..count.saturating_mul(TRIES_PER_CASE) {
            if made == count {
                break;
            }
            let input = scramble(scramble(seed).wrapping_add(attempt as u64)).to_le_bytes();
            let Some(case) = self.sandbox.generate(target, &input)? else {
                continue;
            };
            let requests = || family::profile(&case).requests.into_iter();
            if !self.hanging.is_empty() && requests().any(|kind| self.hanging.contains(&kind)) {
                continue;
            }
            made += 1;
            match self.check(&case)? {
                Ending::Agreed { refused } => {
                    agreed += 1;
                    refusals += u64::from(refused);
                }
                Ending::Open(why) => last_reason = why,
                Ending::Known(finding) => {
                    if finding.kind == Kind::Hang {
                        let hangs = |(op, _): &(&str, u64)| finding.op.as_deref() == Some(op);
                        self.hanging.extend(requests().filter(hangs));
                    }
                    last_reason = format!("a known finding is in the way: {}", finding.title);
                }
            }
        }
        ensure!(
            agreed > 0,
            "no case of `{target}` was compared: {}",
            printable(&last_reason)
        );
        let tally = Tally {
            compared: agreed as u64,
            refused: refusals,
            ..Tally::default()
        };
        ensure!(
            !tally.is_all_refusals(),
            "no value of `{target}` was compared: every case that agrees is a refusal"
        );
        println!("{target}: {agreed} of {made} cases agree");
        Ok(agreed)
    }

    /// How many of the cases under `corpus` were compared. The error lists every file that fails.
    fn replay(&mut self, corpus: &Path) -> Result<usize> {
        let (mut compared, mut failures) = (0, Vec::new());
        for file in cases::files_under(corpus)? {
            match self.replay_file(&file) {
                Ok(was_compared) => compared += usize::from(was_compared),
                Err(error) => failures.push(format!("{error:#}")),
            }
        }
        ensure!(failures.is_empty(), failures.join("\n"));
        // The default folder may wait for its first case; one that was named is meant to hold some.
        ensure!(
            compared > 0 || corpus == Path::new(DEFAULT_CORPUS),
            "no case in {} was compared",
            corpus.display()
        );
        println!("{}: {compared} cases compared", corpus.display());
        Ok(compared)
    }

    fn replay_file(&mut self, file: &Path) -> Result<bool> {
        let Some(case) = cases::load(file, None, &mut self.sandbox)? else {
            return Ok(false);
        };
        let name = || file.display().to_string();
        match self.check(&case).with_context(name)? {
            Ending::Agreed { .. } | Ending::Known(_) => Ok(true),
            // One corpus serves subjects of every family.
            Ending::Open(why) if why == lacks(&format!("{} cases", case.family())) => Ok(false),
            // A case that someone wrote down is meant to get a verdict; a raw input is not.
            Ending::Open(_) if file.extension().is_none() => Ok(false),
            Ending::Open(why) => bail!("{}: not checked: {}", name(), printable(&why)),
        }
    }

    fn check(&mut self, case: &Case) -> Result<Ending> {
        Ok(match self.sandbox.check(case)? {
            Verdict::Agree(agreement) => Ending::Agreed {
                refused: agreement.refused,
            },
            Verdict::Unsupported(what) => Ending::Open(lacks(&what)),
            Verdict::Inconclusive(why) => Ending::Open(why),
            Verdict::Unmodelled(what) => bail!("not checked: {what}\n\n{case}"),
            Verdict::Finding(finding) if self.known.issue(case, &finding).is_some() => {
                Ending::Known(finding)
            }
            Verdict::Finding(finding) => bail!(self.report(Failing {
                case: case.clone(),
                finding: *finding,
            })),
        })
    }

    /// A finding, and then the whole text of its smallest case.
    fn report(&mut self, failing: Failing) -> String {
        let (Failing { case, mut finding }, heading) =
            match investigate(&self.known, &mut self.sandbox, &failing, || false) {
                Ok(Some(smallest)) => (smallest, "The smallest case".to_owned()),
                Ok(None) => (failing, "It did not happen again. The case".to_owned()),
                Err(error) => (failing, format!("Shrinking failed ({error:#}). The case")),
            };
        self.known.explain(&case, &mut finding);
        let report = describe(&finding, None);
        format!("{report}\n{heading}, to keep in a .case file under corpus/:\n\n{case}")
    }
}

fn lacks(what: &str) -> String {
    format!("the subject lacks {what}")
}
