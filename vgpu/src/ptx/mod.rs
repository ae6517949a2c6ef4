//! Reads PTX text. A module is only indexed when it loads; a body is parsed when it is needed.

mod body;
mod declaration;
mod lexer;
mod module;
mod types;

pub use body::{Instruction, Location, Operand, Statement};
pub use declaration::Variable;
pub use module::{Function, Module};
pub use types::{Space, Type};

/// Why a text is not PTX that a card would take, or is past a stated limit.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SyntaxError {
    /// Counted from 1.
    pub line: u32,
    /// What is wrong there.
    pub message: String,
}

impl std::fmt::Display for SyntaxError {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "line {}: {}", self.line, self.message)
    }
}

impl std::error::Error for SyntaxError {}
