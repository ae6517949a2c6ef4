//! What checking one case can come to.

use serde::{Deserialize, Serialize};
use stridefuzz_oracles::DType;

/// What checking one case comes to. Only `Agree` is a pass.
///
/// ```
/// # use stridefuzz::*;
/// let mut harness = Harness::open(Device::Virtual, |_| Ok(())).unwrap();
/// let verdict = harness.check(&"stridefuzz 1 array\na = arange(3)".parse().unwrap());
/// assert_eq!(verdict, Verdict::Unsupported("array cases".into()));
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Verdict {
    /// The subject did what the oracle asks.
    Agree(Agreement),
    /// The subject has a bug.
    Finding(Box<Finding>),
    /// The subject lacks an operation of the case.
    Unsupported(String),
    /// It is stridefuzz that falls short, as at an instruction that the virtual GPU does not model.
    Unmodelled(String),
    /// The case ran, but proved nothing.
    Inconclusive(String),
}

/// The subject did what the oracle asks.
///
/// ```
/// # use stridefuzz::*;
/// let mut harness = Harness::open(Device::Virtual, builtin::attach).unwrap();
/// let verdict = harness.check(&"stridefuzz 1 array\nb = reshape(input(f32, [3]), [2])".parse().unwrap());
/// assert!(matches!(verdict, Verdict::Agree(Agreement { refused: true, .. })));
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Agreement {
    /// The request was invalid, and the subject refused it.
    pub refused: bool,
    /// The case reaches past 2^31 elements or bytes.
    pub huge: bool,
}

/// The kind of a [`Finding`].
///
/// ```
/// # use stridefuzz::*;
/// assert_eq!(Kind::OutOfBounds.to_string(), "out-of-bounds");
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Kind {
    /// A result has an element that no right answer has.
    WrongValue,
    /// A result has the wrong shape, dtype or strides.
    WrongShape,
    /// A request that must be refused was carried out.
    AcceptedInvalid,
    /// A valid request ended in an error.
    RejectedValid,
    /// An access lies outside its allocation.
    OutOfBounds,
    /// An address is not a multiple of its access's size.
    Misaligned,
    /// An undefined value reached an address, a branch or a result.
    Uninitialized,
    /// An access is to freed memory.
    UseAfterFree,
    /// Two threads reach the same bytes in no order, and one of them changes them.
    Race,
    /// A block's threads wait at different barriers.
    BarrierDivergence,
    /// An integer quotient by zero reached an address, a branch or a result.
    DivideByZero,
    /// A kernel or a call never ends.
    Hang,
    /// A launch asks for more than a card allows.
    LaunchLimit,
    /// A kernel asserts or traps on a valid request.
    Trap,
    /// The subject panics on a valid request, or its process dies.
    Crash,
}

/// A bug in the subject.
///
/// ```
/// # use stridefuzz::*;
/// let finding = Finding::new(Kind::WrongValue, "sum gives 3 at [0], not 4");
/// assert_eq!(Verdict::from(finding.clone()).finding(), Some(&finding));
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    /// What sort of bug it is.
    pub kind: Kind,
    /// One line that says what happened.
    pub title: String,
    /// Further lines for the report.
    pub details: Vec<String>,
    /// The operation that was running.
    pub op: Option<String>,
    /// The kernel that was running, demangled.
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
///
/// ```
/// # use stridefuzz::*;
/// let blocks = Blocks { run: 12, launched: 1 << 20, skipped_loops: false };
/// assert_eq!(blocks.to_string(), "12 of 1048576 blocks");
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Blocks {
    /// The blocks that ran.
    pub run: u64,
    /// The blocks that the grids have.
    pub launched: u64,
    /// Whether iterations of long loops were left out.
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
    /// A finding with no details.
    ///
    /// ```
    /// # use stridefuzz::*;
    /// assert!(Finding::new(Kind::Hang, "sort never returns").details.is_empty());
    /// ```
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

    pub(crate) fn detail(mut self, line: impl Into<String>) -> Self {
        self.details.push(line.into());
        self
    }

    /// Sets the symptom to a message's words, without the sizes and dtypes that vary by case.
    pub(crate) fn told_apart_by(mut self, message: &str) -> Self {
        self.symptom = Some(gist(message.lines().next().unwrap_or_default()));
        self
    }

    /// Findings with the same cause are one bug: it is reported once, and shrinking keeps it.
    ///
    /// ```
    /// # use stridefuzz::*;
    /// let cause = |title| Finding::new(Kind::WrongValue, title).cause();
    /// assert_eq!(cause("sum gives 3, not 4"), cause("sum gives 0, not 9"));
    /// ```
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
    /// The finding, if it is one.
    ///
    /// ```
    /// # use stridefuzz::*;
    /// assert_eq!(Verdict::Agree(Agreement::default()).finding(), None);
    /// ```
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
