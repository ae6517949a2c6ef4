//! Running under libFuzzer, for `cargo fuzz` and for the command line's workers alike.

#[cfg(feature = "cli")]
mod driver;
mod ffi;
mod mutate;

use std::cell::RefCell;

#[cfg(feature = "cli")]
pub(crate) use driver::{Step, drive};
#[cfg(feature = "cli")]
pub(crate) use ffi::exit_now;
use libfuzzer_sys::Corpus;
use stridefuzz_oracles::Case;

use crate::family::{self, Profile};
use crate::shrink::Failing;
use crate::{Attach, Device, Harness, Verdict, report, source};

/// Makes a `#![no_main]` crate a libFuzzer target: `fuzz_target!("reshape", attach)`, where
/// `attach` is an [`Attach`](crate::Attach). The crate must depend on `libfuzzer-sys`.
/// Set `STRIDEFUZZ_DEVICE=cuda` to run the target on a card.
#[macro_export]
macro_rules! fuzz_target {
    ($target:expr, $attach:expr) => {
        ::libfuzzer_sys::fuzz_target!(
            init: $crate::libfuzzer::open($target, $attach),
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

fn give_up(status: i32, why: &str) -> ! {
    eprintln!("error: {why}");
    ffi::exit_now(status)
}

#[doc(hidden)]
pub fn open(target: &str, attach: Attach) {
    // libfuzzer-sys aborts on every panic, but a subject may refuse a request by panicking. One
    // that escapes the harness still aborts, where libfuzzer-sys catches it.
    drop(std::panic::take_hook());
    let device =
        std::env::var("STRIDEFUZZ_DEVICE").map_or(Ok(Device::Virtual), |name| name.parse());
    let device =
        device.unwrap_or_else(|_| give_up(2, "STRIDEFUZZ_DEVICE must be `virtual` or `cuda`"));
    let harness =
        Harness::open(device, attach).unwrap_or_else(|error| give_up(2, &error.to_string()));
    if !harness.targets().iter().any(|name| name == target) {
        give_up(
            2,
            &format!(
                "the subject has no target `{target}`; it has {}",
                harness.targets().join(", ")
            ),
        );
    }
    Session::start(harness, target, 0);
}

#[doc(hidden)]
pub fn fuzz_one(input: &[u8]) -> Corpus {
    Session::with(|session| {
        // A case file is replayed, but not kept: mutated text is junk.
        let text = source::decode(input);
        let (case, corpus) = match Case::has_header(&text).then(|| text.parse::<Case>()) {
            Some(Ok(case)) => (Some(case), Corpus::Reject),
            Some(Err(error)) => give_up(2, &format!("a case file is malformed: {error}")),
            None => (session.generate(input).map(|(case, _)| case), Corpus::Keep),
        };
        let Some(case) = case else { return corpus };
        match session.harness.check(&case) {
            Verdict::Finding(finding) => {
                eprintln!("{}", report::describe(&finding, None));
                // The subject may die while the case shrinks; the input is saved either way.
                let Failing { case, finding } = session.harness.shrink(Failing {
                    case,
                    finding: *finding,
                });
                eprintln!(
                    "After shrinking:\n{}",
                    report::describe(&finding, Some(&case))
                );
                std::process::abort();
            }
            Verdict::Unmodelled(what) => give_up(3, &what),
            verdict if !session.harness.survives(&verdict) => give_up(
                3,
                "the subject no longer works after a refusal; `stridefuzz fuzz` restarts such a subject",
            ),
            _ => corpus,
        }
    })
}
