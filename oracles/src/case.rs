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
pub const FORMAT_VERSION: u32 = 1;

/// The longest case file. A generated case is a few hundred bytes.
pub const MAX_CASE_BYTES: usize = 4 << 20;

/// One thing to ask of a subject. `Display` writes its text form and `FromStr` reads it.
#[derive(Clone, Debug, PartialEq)]
pub enum Case {
    Array(Program),
    Collective(Collective),
    AccessChain(Chains),
    Encoding(Listing),
    Kernel(KernelCase),
}

/// What is wrong with a case's text, and where.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}, column {column}: {message}")]
pub struct ParseError {
    pub line: usize,
    pub column: usize,
    pub message: String,
}

impl Case {
    /// The family's name, as the header spells it.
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
