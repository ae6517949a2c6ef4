//! What an evaluator of access chains implements to be fuzzed.

use stridefuzz_oracles::access_chain::{Addressing, Chain};

use crate::SubjectError;

/// One way to turn a chain into an address: a constant folder, a code generator, a kernel.
///
/// ```
/// use stridefuzz::access_chain::{Addressing, Chain, Rule, Subject};
/// use stridefuzz::{SubjectError, Test};
///
/// /// A constant folder that works in 64 bits.
/// struct Folder;
///
/// impl Subject for Folder {
///     fn name(&self) -> &'static str {
///         "folder"
///     }
///
///     fn addressings(&self) -> Vec<Addressing> {
///         vec![Addressing { rule: Rule::Llvm, pointer_bits: 64, index_bits: 64 }]
///     }
///
///     fn addresses(&mut self, _: Addressing, chains: &[Chain]) -> Result<Vec<Option<u64>>, SubjectError> {
///         let fold = |chain: &Chain| {
///             let offsets = chain.terms()?.into_iter().map(|term| term.bytes() as u64);
///             Ok(Some(offsets.fold(chain.base, u64::wrapping_add)))
///         };
///         chains.iter().map(fold).collect()
///     }
/// }
///
/// let test = Test::new(|harness| Ok(harness.access_chains(vec![Box::new(Folder)])));
/// test.cases(20).without_corpus().run();
/// ```
pub trait Subject {
    /// Names it in findings, and in a case's `via`.
    fn name(&self) -> &'static str;

    /// The rules and widths that it claims to follow.
    fn addressings(&self) -> Vec<Addressing>;

    /// The chain may be an invalid one; say yes if the subject should refuse it.
    fn supports(&self, _chain: &Chain) -> bool {
        true
    }

    /// How many chains a generated case holds. Raise it if each call is slow to start.
    fn batch(&self) -> usize {
        1
    }

    /// Each chain's address, or `None` where the subject may and does leave it unevaluated. An
    /// invalid chain comes alone, and is refused with an error or a panic.
    fn addresses(
        &mut self,
        addressing: Addressing,
        chains: &[Chain],
    ) -> Result<Vec<Option<u64>>, SubjectError>;
}
