//! One table of a kernel file, once it has been read. Spans are offsets into the file's text.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use stridefuzz_oracles::DType;
use stridefuzz_oracles::array::Conventions;
use stridefuzz_oracles::syntax::{Formula, Span, Statement};

use super::file::Origin;
use super::scope::{Scope, Value};

/// A kernel, how it is launched, and what it must compute.
pub struct Spec {
    pub origin: Arc<Origin>,
    pub name: String,
    pub source: (PathBuf, Span),
    pub entry: (String, Span),
    pub flags: Vec<String>,
    pub params: Vec<Param>,
    /// Where the list of parameters is.
    pub params_span: Span,
    /// The parameters, with each struct's fields in its place.
    pub args: Vec<Arg>,
    pub scope: Scope,
    pub grid: [Formula; 3],
    pub block: [Formula; 3],
    pub shared: Formula,
    /// The dynamic shared memory that the launcher opts in to, if it does.
    pub max_shared: Option<u32>,
    /// What `require` says, and what the arguments imply.
    pub contract: Vec<Condition>,
    pub expect: Vec<Statement>,
    pub conventions: Conventions,
    /// Only a Triton kernel has any. The first whose conditions hold is launched.
    pub builds: Vec<Build>,
    /// Set once the table has been held against its kernel.
    pub verified: OnceLock<()>,
}

/// One compiled form of a Triton kernel.
pub struct Build {
    pub when: Vec<Formula>,
    pub ptx: String,
    pub entry: String,
    /// In words.
    pub constants: String,
    pub threads: u32,
    pub shared: u32,
}

/// A parameter as the kernel sees it.
pub struct Param {
    pub name: String,
    pub bytes: usize,
    /// Unless it is a pointer, an array or a struct.
    pub scalar: Option<DType>,
    pub span: Span,
}

pub struct Arg {
    pub name: String,
    pub dtype: DType,
    pub role: Role,
    /// Its parameter, and where it starts in that.
    pub param: usize,
    pub offset: usize,
}

pub enum Role {
    Buffer(Buffer),
    /// Values that follow from the sizes.
    Given(Vec<Value>),
    /// A scalar that the fuzzer picks.
    Data(Contents),
}

pub struct Buffer {
    pub access: Access,
    pub shape: Vec<Formula>,
    /// In elements. `None` is row-major.
    pub strides: Option<Vec<Formula>>,
    pub align: u64,
    pub pad: Formula,
    pub contents: Contents,
    pub zeroed: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum Access {
    In,
    Out,
    InOut,
    Scratch,
}

/// The values that an input may hold.
#[derive(Default)]
pub enum Contents {
    #[default]
    Ordinary,
    Any,
    Range(Value, Value),
    Listed(Vec<Value>),
}

pub struct Condition {
    pub formula: Formula,
    pub span: Span,
    /// What it asks, worded to follow "no sizes".
    pub demand: String,
}

/// What a buffer's start is a multiple of, unless its argument says less.
pub const FULL_ALIGNMENT: u64 = 256;

impl Access {
    pub fn has_input(self) -> bool {
        matches!(self, Self::In | Self::InOut)
    }

    pub fn has_result(self) -> bool {
        matches!(self, Self::Out | Self::InOut)
    }
}

impl Arg {
    pub fn buffer(&self) -> Option<&Buffer> {
        match &self.role {
            Role::Buffer(buffer) => Some(buffer),
            _ => None,
        }
    }

    /// What it may hold, if it carries data to the kernel.
    pub fn contents(&self) -> Option<&Contents> {
        match &self.role {
            Role::Buffer(buffer) => buffer.access.has_input().then_some(&buffer.contents),
            Role::Data(contents) => Some(contents),
            Role::Given(_) => None,
        }
    }
}

impl Spec {
    pub fn buffers(&self) -> impl Iterator<Item = (&Arg, &Buffer)> {
        self.args
            .iter()
            .filter_map(|arg| Some((arg, arg.buffer()?)))
    }

    /// The sizes in words, for a message.
    pub fn spell(&self, sizes: &[u64]) -> String {
        let each = self
            .scope
            .variables
            .iter()
            .zip(sizes)
            .map(|(name, size)| format!("{name} = {size}"));
        each.collect::<Vec<_>>().join(", ")
    }
}
