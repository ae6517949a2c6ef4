//! A subject's `#[test]`: its corpus and some seeded cases, checked in a worker process.

use std::cell::Cell;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use stridefuzz_oracles::{Case, scramble};

use crate::isolation::{self, Launch, Sandbox, Tally, cases, investigate};
use crate::report::{describe, printable};
use crate::shrink::Failing;
use crate::{Device, Finding, Harness, SubjectError, Verdict};

/// Tells a worker which of its test's calls of [`Test::run`] it serves.
const CALL_VARIABLE: &str = "STRIDEFUZZ_TEST_CALL";

const DEFAULT_CORPUS: &str = "corpus";

/// Most choices lead to no case for a subject with one operation on one dtype.
const TRIES_PER_CASE: u64 = 1000;

/// The body of a `#[test]`. It replays the crate's `corpus/`, then checks the same seeded cases on
/// every run, and fails with the smallest case that shows a bug.
///
/// The subject runs in a second process, so a segfault, an abort or a hang is a finding like any
/// other. That process is the same test started again: code above [`run`](Self::run) runs in both.
///
/// ```
/// # use stridefuzz::builtin::attach;
/// stridefuzz::Test::new(attach).targets(["reshape"]).cases(20).without_corpus().run();
/// ```
#[must_use = "a test checks nothing until `run` is called"]
pub struct Test<'a> {
    attach: Box<AttachOnce<'a>>,
    plan: Plan,
}

type AttachOnce<'a> = dyn FnOnce(&mut Harness) -> Result<(), SubjectError> + 'a;

struct Plan {
    targets: Option<Vec<String>>,
    cases: u64,
    seed: u64,
    corpus: Option<PathBuf>,
    device: Device,
    patience: Option<Duration>,
}

impl<'a> Test<'a> {
    /// A test of the subject that `attach` adds: 1,000 cases of each of its targets, on the virtual
    /// GPU, after the cases in `corpus/` if the package has that folder.
    ///
    /// ```
    /// # use stridefuzz::{Test, builtin::attach};
    /// let test = Test::new(attach);
    /// # test.targets(["reshape"]).cases(5).without_corpus().run();
    /// ```
    pub fn new(attach: impl FnOnce(&mut Harness) -> Result<(), SubjectError> + 'a) -> Self {
        // Only a folder that is not there is passed over. A broken link is an error.
        let has_corpus = Path::new(DEFAULT_CORPUS).symlink_metadata().is_ok();
        Self {
            attach: Box::new(attach),
            plan: Plan {
                targets: None,
                cases: 1000,
                seed: 0,
                corpus: has_corpus.then(|| DEFAULT_CORPUS.into()),
                device: Device::Virtual,
                patience: None,
            },
        }
    }

    /// Generates cases for these targets only. The subject must have each.
    ///
    /// ```
    /// # let test = stridefuzz::Test::new(stridefuzz::builtin::attach).cases(5).without_corpus();
    /// test.targets(["reshape", "strides"]).run();
    /// ```
    pub fn targets(mut self, targets: impl IntoIterator<Item: ToString>) -> Self {
        self.plan.targets = Some(targets.into_iter().map(|name| name.to_string()).collect());
        self
    }

    /// Checks this many cases of each target. With 0, only the corpus is replayed.
    ///
    /// ```
    /// # let test = stridefuzz::Test::new(stridefuzz::builtin::attach).targets(["reshape"]).without_corpus();
    /// test.cases(20).run();
    /// ```
    pub fn cases(mut self, count: u64) -> Self {
        self.plan.cases = count;
        self
    }

    /// Draws other cases than the default seed, 0, does.
    ///
    /// ```
    /// # let test = stridefuzz::Test::new(stridefuzz::builtin::attach).targets(["reshape"]).cases(5).without_corpus();
    /// test.seed(7).run();
    /// ```
    pub fn seed(mut self, seed: u64) -> Self {
        self.plan.seed = seed;
        self
    }

    /// Replays this file or folder in place of `corpus/`. Cargo starts tests in the package's root.
    ///
    /// ```
    /// # let test = stridefuzz::Test::new(stridefuzz::builtin::attach).cases(0);
    /// test.corpus("corpus/array/reshape-zero-axis.case").run();
    /// ```
    pub fn corpus(mut self, path: impl Into<PathBuf>) -> Self {
        self.plan.corpus = Some(path.into());
        self
    }

    /// Replays nothing, as when another test has the corpus.
    ///
    /// ```
    /// # let test = stridefuzz::Test::new(stridefuzz::builtin::attach).targets(["reshape"]).cases(5);
    /// test.without_corpus().run();
    /// ```
    pub fn without_corpus(mut self) -> Self {
        self.plan.corpus = None;
        self
    }

    /// Runs the subject's kernels on this device.
    ///
    /// ```
    /// # let test = stridefuzz::Test::new(stridefuzz::builtin::attach).targets(["reshape"]).cases(5).without_corpus();
    /// test.device(stridefuzz::Device::Virtual).run();
    /// ```
    pub fn device(mut self, device: Device) -> Self {
        self.plan.device = device;
        self
    }

    /// Takes a call into the subject for a hang after this much processor time, so a busy machine
    /// does not count against it. The default is 5 seconds, and 120 on a card.
    ///
    /// ```
    /// # let test = stridefuzz::Test::new(stridefuzz::builtin::attach).targets(["reshape"]).cases(5).without_corpus();
    /// test.patience(std::time::Duration::from_secs(60)).run();
    /// ```
    pub fn patience(mut self, time: Duration) -> Self {
        self.plan.patience = Some(time);
        self
    }

    /// Runs the test. Call it on the test's own thread, whose name says which test to start again.
    ///
    /// # Panics
    /// On a finding, on a corpus file that cannot be read or checked, on a target none of whose cases
    /// could be compared, and on an instruction that the virtual GPU lacks.
    ///
    /// ```should_panic
    /// // A subject that has nothing does not pass.
    /// stridefuzz::Test::new(|_| Ok(())).run();
    /// ```
    #[track_caller]
    pub fn run(self) {
        thread_local!(static CALLS: Cell<u32> = const { Cell::new(0) });
        let call = CALLS.replace(CALLS.get() + 1).to_string();
        let outcome = match std::env::var(CALL_VARIABLE) {
            Ok(served) if served == call => self.serve(),
            Ok(_) => Ok(()),
            Err(_) => same_test(call).and_then(|launch| self.plan.supervise(launch)),
        };
        if let Err(error) = outcome {
            panic!("{error:#}");
        }
    }

    fn serve(self) -> Result<()> {
        let open = || Harness::open(self.plan.device, self.attach);
        isolation::serve(open, |_, _, _, _| unreachable!("a test starts no campaign"))?;
        // The rest of the test is the supervisor's to run.
        std::process::exit(0)
    }
}

/// How to reach the same call again. A fork would not do: other tests' threads may hold locks.
fn same_test(call: String) -> Result<Launch> {
    let args = match std::thread::current().name() {
        // A doctest, or a test without libtest.
        Some("main") => Launch::default().args,
        Some(test) => Vec::from(
            [
                test,
                "--exact",
                "--include-ignored",
                "--nocapture",
                "--quiet",
                "--test-threads=1",
            ]
            .map(Into::into),
        ),
        None => bail!("`Test::run` must be called on the test's own thread"),
    };
    let env = vec![(CALL_VARIABLE, call)];
    Ok(Launch { args, env })
}

impl Plan {
    fn supervise(&self, launch: Launch) -> Result<()> {
        let mut sandbox = Sandbox::with_launch(self.device, launch);
        sandbox.patience = self.patience.unwrap_or(sandbox.patience);
        let known = sandbox.targets()?;
        ensure!(
            !known.is_empty(),
            "nothing was compared: the subject has no target. \
             Its `supports` must say yes to an `Op::Input` and to some operation"
        );
        let targets = self.targets.as_ref().unwrap_or(&known);
        if let Some(target) = targets.iter().find(|target| !known.contains(target)) {
            bail!(
                "the subject has no target `{target}`; it has {}",
                known.join(", ")
            );
        }
        let mut compared = match &self.corpus {
            Some(corpus) => replay(&mut sandbox, corpus)?,
            None => 0,
        };
        for target in targets.iter().filter(|_| self.cases > 0) {
            compared += self.search(&mut sandbox, target)?;
        }
        ensure!(compared > 0, "nothing was compared");
        Ok(())
    }

    /// How many of a target's seeded cases were compared. The first finding is the error.
    fn search(&self, sandbox: &mut Sandbox, target: &str) -> Result<u64> {
        let (mut tally, mut last_reason) = (Tally::default(), "none could be made".to_owned());
        for attempt in 0..self.cases.saturating_mul(TRIES_PER_CASE) {
            let input = scramble(scramble(self.seed).wrapping_add(attempt)).to_le_bytes();
            let Some(case) = sandbox.generate(target, &input)? else {
                continue;
            };
            let verdict = sandbox.check(&case)?;
            tally.count(&case, &verdict);
            match verdict {
                Verdict::Agree(_) => {}
                Verdict::Finding(finding) => bail!(shrunk(sandbox, case, *finding)),
                Verdict::Unmodelled(what) => bail!("not checked: {what}\n\n{case}"),
                Verdict::Unsupported(what) => last_reason = format!("the subject lacks {what}"),
                Verdict::Inconclusive(why) => last_reason = why,
            }
            if tally.cases() == self.cases {
                break;
            }
        }
        ensure!(
            tally.compared > 0,
            "no case of `{target}` was compared: {}",
            printable(&last_reason)
        );
        println!(
            "{target}: {} of {} cases compared",
            tally.compared,
            tally.cases()
        );
        Ok(tally.compared)
    }
}

/// How many of the cases under `corpus` were compared. The error lists every file that fails.
fn replay(sandbox: &mut Sandbox, corpus: &Path) -> Result<u64> {
    let (mut compared, mut failures) = (0, Vec::new());
    for file in cases::files_under(corpus)? {
        match replay_file(sandbox, &file) {
            Ok(was_compared) => compared += u64::from(was_compared),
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

fn replay_file(sandbox: &mut Sandbox, file: &Path) -> Result<bool> {
    let Some(case) = cases::load(file, None, sandbox)? else {
        return Ok(false);
    };
    let name = || file.display().to_string();
    match sandbox.check(&case).with_context(name)? {
        Verdict::Agree(_) => Ok(true),
        Verdict::Finding(finding) => bail!("{}: {}", name(), shrunk(sandbox, case, *finding)),
        // One corpus serves subjects of every family.
        Verdict::Unsupported(what) if what == format!("{} cases", case.family()) => Ok(false),
        // A case that someone wrote down is meant to get a verdict; a raw input is not.
        Verdict::Unsupported(_) | Verdict::Inconclusive(_) if file.extension().is_none() => {
            Ok(false)
        }
        Verdict::Unsupported(what) => bail!("{}: not checked: the subject lacks {what}", name()),
        Verdict::Unmodelled(why) | Verdict::Inconclusive(why) => {
            bail!("{}: not checked: {why}", name())
        }
    }
}

/// The report of a finding, which ends in the whole text of its smallest case.
fn shrunk(sandbox: &mut Sandbox, case: Case, finding: Finding) -> String {
    let failing = Failing { case, finding };
    let (Failing { case, mut finding }, heading) =
        match investigate(&crate::known::Known::default(), sandbox, &failing, || false) {
            Ok(Some(smallest)) => (smallest, "The smallest case".to_owned()),
            Ok(None) => (failing, "It did not happen again. The case".to_owned()),
            Err(error) => (failing, format!("Shrinking failed ({error:#}). The case")),
        };
    // libtest's greeting is among a dead worker's last words.
    finding.details.retain(|line| line != "running 1 test");
    let report = describe(&finding, None);
    format!("{report}\n{heading}, to keep in a .case file under corpus/:\n\n{case}")
}
