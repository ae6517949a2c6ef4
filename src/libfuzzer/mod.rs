//! Running under libFuzzer, for `cargo fuzz` and for the command line's workers alike.

#[cfg(feature = "cli")]
mod driver;
mod embedded;
mod ffi;
mod mutate;
mod target;

use std::cell::RefCell;

#[cfg(feature = "cli")]
pub(crate) use driver::{Step, drive};
#[cfg(feature = "cli")]
pub(crate) use ffi::exit_now;
use stridefuzz_oracles::Case;

#[doc(hidden)]
pub use self::target::{fuzz_one, open, open_kernel};
use crate::Harness;
use crate::family::{self, Profile};

/// Makes a `#![no_main]` crate a libFuzzer target for a subject, which an
/// [`Attach`](crate::Attach) adds. The crate must depend on `libfuzzer-sys`.
///
/// ```
/// # use stridefuzz::builtin::attach;
/// stridefuzz::fuzz_target!("reshape", attach);
/// # fn main() {}
/// ```
///
/// With a last argument `known = include_str!("known.toml")`, the target goes on past the findings
/// in that list. `STRIDEFUZZ_KNOWN=FILE` gives it another list, and
/// `STRIDEFUZZ_DEVICE=cuda` runs it on a card.
#[macro_export]
macro_rules! fuzz_target {
    ($target:expr, $attach:expr $(, known = $known:expr)? $(,)?) => {
        ::libfuzzer_sys::fuzz_target!(
            init: $crate::libfuzzer::open($target, $attach, &[$($known)?]),
            |input: &[u8]| -> ::libfuzzer_sys::Corpus { $crate::libfuzzer::fuzz_one(input) }
        );
    };
}

/// Like [`fuzz_target!`], for one table of a kernel file. The binary carries the files, so it runs
/// from any folder. The kernel file comes first, and paths are as for `include_bytes!`.
///
/// ```standalone_crate
/// stridefuzz::fuzz_kernel!("rowsum", ["../../examples/rowsum.toml", "../../examples/ptx/rowsum.ptx"]);
/// # fn main() {}
/// ```
#[macro_export]
macro_rules! fuzz_kernel {
    ($table:expr, [$($file:expr),+ $(,)?] $(, known = $known:expr)? $(,)?) => {
        ::libfuzzer_sys::fuzz_target!(
            init: $crate::libfuzzer::open_kernel(
                $table,
                &[$(($file, include_bytes!($file))),+],
                &[$($known)?],
            ),
            |input: &[u8]| -> ::libfuzzer_sys::Corpus { $crate::libfuzzer::fuzz_one(input) }
        );
    };
}

/// The subject and target that this process fuzzes.
pub(crate) struct Session {
    pub harness: Harness,
    pub target: String,
    /// libFuzzer's own dice have 31 bits, which the workers of a long campaign would soon share.
    salt: u64,
    /// What the mutator is to give next, in place of a mutant.
    dictated: Option<Vec<u8>>,
    /// The last mutant with its case, which the mutator had to generate to weigh it.
    weighed: Option<(Vec<u8>, Case, Profile)>,
}

thread_local! {
    static SESSION: RefCell<Option<Session>> = const { RefCell::new(None) };
}

impl Session {
    /// Starts the process's session, and connects the virtual GPU's feedback.
    pub(crate) fn start(harness: Harness, target: &str, salt: u64) {
        ffi::connect(harness.monitor().gpu());
        SESSION.set(Some(Self {
            harness,
            target: target.into(),
            salt,
            dictated: None,
            weighed: None,
        }));
    }

    pub(crate) fn with<T>(f: impl FnOnce(&mut Self) -> T) -> T {
        SESSION.with_borrow_mut(|session| {
            f(session
                .as_mut()
                .expect("the session starts before libFuzzer"))
        })
    }

    /// The case that `input` stands for. Its features count as coverage.
    pub(crate) fn generate(&mut self, input: &[u8]) -> Option<(Case, Profile)> {
        // Under `cargo fuzz`, libFuzzer gives up if its first input shows nothing at all.
        ffi::count_feature(0);
        let (case, profile) = match self.weighed.take() {
            Some((mutant, case, profile)) if mutant == input => (case, profile),
            _ => self.profiled(input)?,
        };
        profile
            .features
            .iter()
            .copied()
            .for_each(ffi::count_feature);
        Some((case, profile))
    }

    fn profiled(&self, input: &[u8]) -> Option<(Case, Profile)> {
        let case = self.harness.generate(&self.target, input)?;
        let profile = family::profile(&case);
        Some((case, profile))
    }
}
