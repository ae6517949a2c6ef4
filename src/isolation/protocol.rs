//! What the supervisor and a worker say to each other: a line of JSON each.

use std::collections::{BTreeSet, HashMap};
use std::ffi::OsString;
use std::io::{self, Write};
use std::time::Duration;

use serde::{Deserialize, Serialize};

#[cfg(feature = "cli")]
use crate::coverage::Coverage;
use crate::known::{Identity, Known};
use crate::{Finding, Verdict};

/// Set in a worker, to the descriptor of its slot. libFuzzer may start the program again with
/// other arguments, so an argument would not do.
pub const WORKER_VARIABLE: &str = "STRIDEFUZZ_WORKER";

#[derive(Serialize, Deserialize)]
pub enum Request {
    Targets,
    Generate {
        target: String,
        input: Vec<u8>,
    },
    Check {
        case: String,
    },
    /// What the subject supports.
    #[cfg(feature = "cli")]
    Survey,
    /// What the checks have reached since this was last asked.
    #[cfg(feature = "cli")]
    Coverage,
    /// One turn of fuzzing. A worker that has had one takes no other request, and no other target.
    Fuzz(Box<Job>),
}

#[derive(Default, Serialize, Deserialize)]
pub struct Job {
    pub target: String,
    pub seed: u64,
    /// The folders of inputs to go on from.
    pub corpus: Vec<OsString>,
    /// To run only the corpus, from this position on, and tell which of its inputs add coverage.
    pub sift: Option<usize>,
    pub cases: u64,
    /// A run of so many cases must not read the clock.
    pub time: Option<Duration>,
    pub wants_coverage: bool,
    pub known: Known,
    /// Findings that need not be reported again.
    pub recorded: BTreeSet<Identity>,
    /// Requests like a recorded crash, each run only once in 2 to this power.
    pub rarity: HashMap<u64, u32>,
}

#[derive(Serialize, Deserialize)]
pub enum Reply {
    Ready,
    Targets(Vec<String>),
    /// The subject could not be opened, or the corpus read.
    Broken(String),
    Case(Option<String>),
    Checked {
        verdict: Verdict,
        survives: bool,
    },
    #[cfg(feature = "cli")]
    Covered(Box<Coverage>),
    /// While fuzzing: the first case with this cause of a finding, or this reason for no verdict.
    Notable {
        case: String,
        verdict: Verdict,
    },
    /// While fuzzing: an input that reached something new.
    Kept(Vec<u8>),
    /// While fuzzing: the turn is over. No input is kept until the whole corpus has run.
    Done {
        has_run_corpus: bool,
    },
    /// While fuzzing: the subject no longer works, and needs a new process.
    Worn,
    /// While fuzzing: this finding counts only if a new process has it too.
    Poisoned(Box<Finding>),
    /// While fuzzing: the subject has leaked so much that it needs a new process.
    Bloated,
}

pub fn send(mut channel: impl Write, message: &impl Serialize) -> io::Result<()> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    channel.write_all(&line)
}
