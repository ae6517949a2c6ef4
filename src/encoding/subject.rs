//! What an assembler implements to be fuzzed.

use stridefuzz_oracles::encoding::{Direction, Isa, Word};

use crate::SubjectError;

/// For each input in turn, its result or the message that refuses it. The outer error is for a
/// tool that failed as a whole.
///
/// ```
/// # use stridefuzz::encoding::Outcomes;
/// let outcomes: Outcomes<Vec<u8>> = Ok(vec![Ok(vec![0; 8]), Err("invalid operand".into())]);
/// assert!(outcomes.unwrap()[1].is_err());
/// ```
pub type Outcomes<T> = Result<Vec<Result<T, String>>, SubjectError>;

/// An assembler and disassembler of AMDGPU instructions, in LLVM's syntax.
///
/// ```
/// use stridefuzz::encoding::{Direction, Isa, Outcomes, Subject, Word};
/// use stridefuzz::{Device, Harness, Kind, Unsupported, property};
///
/// /// An assembler that knows no instruction yet.
/// struct Blank;
///
/// impl Subject for Blank {
///     fn supports(&self, isa: Isa, direction: Direction) -> bool {
///         isa == Isa::Vi && direction == Direction::Assemble
///     }
///
///     fn assemble(&mut self, _: Isa, lines: &[String]) -> Outcomes<Vec<u8>> {
///         Ok(lines.iter().map(|_| Err("unknown mnemonic".into())).collect())
///     }
///
///     fn disassemble(&mut self, _: Isa, _: &[Word]) -> Outcomes<String> {
///         Err(Unsupported("disassembly".into()).into())
///     }
/// }
///
/// let mut harness = Harness::open(Device::Virtual, |harness| Ok(harness.encoding(Blank))).unwrap();
/// let failing = property::search(&mut harness, "encoding", 20, 1).unwrap();
/// assert_eq!(failing.finding.kind, Kind::RejectedValid);
/// ```
pub trait Subject {
    /// Whether the subject has this tool for this generation.
    fn supports(&self, isa: Isa, direction: Direction) -> bool;

    /// How many instructions a generated case holds. Raise it if each call is slow to start.
    fn batch(&self) -> usize {
        1
    }

    /// Each line's bytes. A line holds one instruction.
    fn assemble(&mut self, isa: Isa, lines: &[String]) -> Outcomes<Vec<u8>>;

    /// Each word's text.
    fn disassemble(&mut self, isa: Isa, words: &[Word]) -> Outcomes<String>;
}
