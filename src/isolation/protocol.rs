//! What the supervisor and a worker say to each other: a line of JSON each.

use std::collections::{BTreeSet, HashMap};
use std::ffi::OsString;
use std::io::{self, Write};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::Verdict;

/// Set in a worker, to the descriptor of its slot. libFuzzer may start the program again with
/// other arguments, so an argument would not do.
pub const WORKER_VARIABLE: &str = "STRIDEFUZZ_WORKER";

#[derive(Serialize, Deserialize)]
pub enum Request {
    Generate {
        target: String,
        input: Vec<u8>,
    },
    Check {
        case: String,
    },
    /// The worker's last request: it ends with the budget.
    Fuzz(Job),
}

#[derive(Serialize, Deserialize)]
pub struct Job {
    pub target: String,
    pub seed: u32,
    pub corpus: OsString,
    pub cases: u64,
    pub time: Duration,
    /// Causes that need not be reported again.
    pub recorded: BTreeSet<String>,
    /// Requests like a recorded crash, each run only once in 2 to this power.
    pub rarity: HashMap<u64, u32>,
}

#[derive(Serialize, Deserialize)]
pub enum Reply {
    Ready {
        targets: Vec<String>,
    },
    /// The subject could not be opened.
    Broken(String),
    Case(Option<String>),
    Checked {
        verdict: Verdict,
        survives: bool,
    },
    /// While fuzzing: the first case with this cause of a finding, or this reason for no verdict.
    Notable {
        seen: std::time::SystemTime,
        case: String,
        verdict: Verdict,
    },
    /// While fuzzing: the budget is spent.
    Done,
    /// While fuzzing: the subject no longer works, and needs a new process.
    Worn,
}

pub fn send(mut channel: impl Write, message: &impl Serialize) -> io::Result<()> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    channel.write_all(&line)
}
