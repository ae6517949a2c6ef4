//! What checking one case can come to.

use serde::{Deserialize, Serialize};
use stridefuzz_oracles::DType;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Verdict {
    Agree(Agreement),
    Finding(Box<Finding>),
    /// The subject lacks an operation of the case.
    Unsupported(String),
    /// It is stridefuzz that falls short, as at an instruction that the virtual GPU does not model.
    Unmodelled(String),
    /// The case ran, but proved nothing.
    Inconclusive(String),
}

/// The subject did what the oracle asks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Agreement {
    /// The request was invalid, and the subject refused it.
    pub refused: bool,
    /// The case reaches past 2^31 elements or bytes.
    pub huge: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Kind {
    WrongValue,
    WrongShape,
    AcceptedInvalid,
    RejectedValid,
    OutOfBounds,
    Misaligned,
    Uninitialized,
    UseAfterFree,
    Race,
    BarrierDivergence,
    DivideByZero,
    Hang,
    LaunchLimit,
    Trap,
    Crash,
}

/// A bug in the subject.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    pub kind: Kind,
    /// One line that says what happened.
    pub title: String,
    /// Further lines for the report.
    pub details: Vec<String>,
    pub op: Option<String>,
    pub kernel: Option<String>,
    /// `file:line` where it happened.
    pub source: Option<String>,
    /// `file:line` of the integer wrap that led to it.
    pub overflow: Option<String>,
    /// The file of `source`, as the compiler recorded it.
    pub source_file: Option<String>,
    /// The file of `overflow`, likewise.
    pub overflow_file: Option<String>,
    /// The faulting instruction or the panicking line, where there is one.
    pub site: Option<String>,
    /// What else sets this cause apart from others in the same operation and kernel.
    pub symptom: Option<String>,
    /// How much ran of the last call that launched kernels. Only the virtual GPU says.
    pub blocks: Option<Blocks>,
}

/// How much of some launches ran.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Blocks {
    pub run: u64,
    pub launched: u64,
    pub skipped_loops: bool,
}

impl std::fmt::Display for Blocks {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match (self.run, self.launched) {
            (_, 1) => write!(f, "its one block"),
            (run, launched) if run == launched => write!(f, "all {run} blocks"),
            (run, launched) => write!(f, "{run} of {launched} blocks"),
        }?;
        f.write_str(if self.skipped_loops {
            " with long loops cut short"
        } else {
            ""
        })
    }
}

impl Finding {
    pub fn new(kind: Kind, title: impl Into<String>) -> Self {
        Self {
            kind,
            title: title.into(),
            details: Vec::new(),
            op: None,
            kernel: None,
            source: None,
            overflow: None,
            source_file: None,
            overflow_file: None,
            site: None,
            symptom: None,
            blocks: None,
        }
    }

    pub fn detail(mut self, line: impl Into<String>) -> Self {
        self.details.push(line.into());
        self
    }

    /// Sets the symptom to a message's words, without the sizes and dtypes that vary by case.
    pub fn told_apart_by(mut self, message: &str) -> Self {
        self.symptom = Some(gist(message.lines().next().unwrap_or_default()));
        self
    }

    /// Findings with the same cause are one bug: it is reported once, and shrinking keeps it.
    pub fn cause(&self) -> String {
        // The instances of one template share their bugs.
        let family = self
            .kernel
            .as_deref()
            .map(|name| gist(name.split('<').next().unwrap_or(name)));
        let parts = match &self.site {
            // Kernels share inlined helpers, and operations share the line that unwraps their errors.
            Some(_) => [
                &self.site,
                if family.is_some() { &family } else { &self.op },
                &self.overflow,
                &None,
            ],
            None => [&self.op, &family, &self.overflow, &self.symptom],
        };
        parts
            .into_iter()
            .flatten()
            .fold(self.kind.to_string(), |cause, part| cause + " " + part)
    }
}

impl From<Finding> for Verdict {
    fn from(finding: Finding) -> Self {
        Self::Finding(Box::new(finding))
    }
}

impl Verdict {
    pub fn finding(&self) -> Option<&Finding> {
        match self {
            Self::Finding(finding) => Some(finding),
            _ => None,
        }
    }
}

fn gist(text: &str) -> String {
    let is_stable = |word: &&str| {
        word.starts_with(char::is_alphabetic) && word.to_lowercase().parse::<DType>().is_err()
    };
    text.split(|c: char| !c.is_alphanumeric())
        .filter(is_stable)
        .collect::<Vec<_>>()
        .join(" ")
}
