//! What an assembler implements to be fuzzed.

use stridefuzz_oracles::encoding::{Direction, Isa, Word};

use crate::SubjectError;

/// For each input in turn, its result or the message that refuses it. The outer error is for a
/// tool that failed as a whole.
pub type Outcomes<T> = Result<Vec<Result<T, String>>, SubjectError>;

/// An assembler and disassembler of AMDGPU instructions, in LLVM's syntax.
pub trait Subject {
    fn supports(&self, isa: Isa, direction: Direction) -> bool;

    /// How many instructions a generated case holds. Raise it if each call is slow to start.
    fn batch(&self) -> usize {
        1
    }

    fn assemble(&mut self, isa: Isa, lines: &[String]) -> Outcomes<Vec<u8>>;

    fn disassemble(&mut self, isa: Isa, words: &[Word]) -> Outcomes<String>;
}
