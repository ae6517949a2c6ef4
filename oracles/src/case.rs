//! A case of any family, and the header that names its format and family.

use std::fmt;
use std::str::FromStr;

use crate::access_chain::Chains;
use crate::array::Program;
use crate::collective::Collective;
use crate::encoding::Listing;
use crate::kernel::KernelCase;
use crate::syntax::{self, SyntaxError};

/// The version of the text form that this release writes, and the newest that it reads.
#[doc(hidden)]
pub const FORMAT_VERSION: u32 = 1;

/// The longest case file. A generated case is a few hundred bytes.
#[doc(hidden)]
pub const MAX_CASE_BYTES: usize = 4 << 20;

/// One thing to ask of a subject. `Display` writes its text form and `FromStr` reads it.
///
/// ```
/// # use stridefuzz_oracles::{Case, ParseError};
/// let case: Case = "stridefuzz 1 array\nb = reshape(input(f32, [6]), [2, -1])".parse().unwrap();
/// assert_eq!(case.to_string().parse(), Ok(case));
/// ```
#[derive(Clone, Debug, PartialEq)]
pub enum Case {
    /// Operations on arrays.
    Array(Program),
    /// One MPI-style call.
    Collective(Collective),
    /// Address calculations in nested types.
    AccessChain(Chains),
    /// Instructions to assemble or disassemble.
    Encoding(Listing),
    /// One launch of a kernel that a kernel file describes.
    Kernel(KernelCase),
}

/// What is wrong with a case's text, and where.
///
/// ```
/// # use stridefuzz_oracles::{Case, ParseError};
/// let error: ParseError = "stridefuzz 1 array\nb = nonsense(1)".parse::<Case>().unwrap_err();
/// assert_eq!(error.line, 2);
/// ```
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}, column {column}: {message}")]
pub struct ParseError {
    /// Counted from 1.
    pub line: usize,
    /// In characters, counted from 1.
    pub column: usize,
    /// What is wrong there.
    pub message: String,
}

impl Case {
    /// The family's name, as the header spells it.
    ///
    /// ```
    /// # use stridefuzz_oracles::{Case, ParseError};
    /// let case: Case = "stridefuzz 1 array\na = arange(3)".parse().unwrap();
    /// assert_eq!(case.family(), "array");
    /// ```
    pub fn family(&self) -> &'static str {
        match self {
            Self::Array(_) => "array",
            Self::Collective(_) => "collective",
            Self::AccessChain(_) => "access_chain",
            Self::Encoding(_) => "encoding",
            Self::Kernel(_) => "kernel",
        }
    }

    /// Whether `text` is meant as a case, well-formed or not: its first word is `stridefuzz`.
    #[doc(hidden)]
    pub fn has_header(text: &str) -> bool {
        let mut lines = text
            .trim_start_matches('\u{feff}')
            .split(['\n', '\r'])
            .map(str::trim_start);
        let first = lines.find(|line| !line.is_empty() && !line.starts_with('#'));
        first.is_some_and(|line| line.split_whitespace().next() == Some("stridefuzz"))
    }

    fn read(text: &str) -> Result<Self, SyntaxError> {
        if text.len() > MAX_CASE_BYTES {
            let limit = MAX_CASE_BYTES >> 20;
            return Err(SyntaxError::new(
                0..0,
                format!("a case is limited to {limit} MiB"),
            ));
        }
        let document = syntax::parse_document(text, FORMAT_VERSION)?;
        match document.family.as_str() {
            "array" => Program::read(&document).map(Self::Array),
            "collective" => Collective::read(&document).map(Self::Collective),
            "access_chain" => Chains::read(&document).map(Self::AccessChain),
            "encoding" => Listing::read(&document).map(Self::Encoding),
            "kernel" => KernelCase::read(&document).map(Self::Kernel),
            other => Err(document.error(format!("there is no family of cases named `{other}`"))),
        }
    }
}

impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "stridefuzz {FORMAT_VERSION} {}", self.family())?;
        match self {
            Self::Array(program) => program.fmt(f),
            Self::Collective(call) => call.fmt(f),
            Self::AccessChain(chains) => chains.fmt(f),
            Self::Encoding(listing) => listing.fmt(f),
            Self::Kernel(case) => case.fmt(f),
        }
    }
}

impl FromStr for Case {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let text = text
            .trim_start_matches('\u{feff}')
            .replace("\r\n", "\n")
            .replace('\r', "\n");
        Self::read(&text).map_err(|error| {
            let before = &text[..error.span.start];
            ParseError {
                line: before.matches('\n').count() + 1,
                column: before.chars().rev().take_while(|&c| c != '\n').count() + 1,
                message: error.message,
            }
        })
    }
}
