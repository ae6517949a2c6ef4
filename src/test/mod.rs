//! A subject's `#[test]`: its corpus and some seeded cases, checked in a worker process.

mod plan;

use std::cell::Cell;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, bail};

use self::plan::{DEFAULT_CORPUS, Plan};
use crate::isolation::{self, Launch};
use crate::{Device, Harness, SubjectError};

/// Tells a worker which of its test's calls of [`Test::run`] it serves.
const CALL_VARIABLE: &str = "STRIDEFUZZ_TEST_CALL";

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
                known: None,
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
    pub fn cases(mut self, count: usize) -> Self {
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

    /// Goes on past the findings that this `known.toml` lists. Some cases of each target must still
    /// agree.
    ///
    /// ```should_panic
    /// # let test = stridefuzz::Test::new(stridefuzz::builtin::attach);
    /// // A list that cannot be read fails the test.
    /// test.known("no-such-file.toml").run();
    /// ```
    pub fn known(mut self, path: impl Into<PathBuf>) -> Self {
        self.plan.known = Some(path.into());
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
