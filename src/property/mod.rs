//! The generators alone: proptest strategies, and types that implement `Arbitrary`.
//!
//! They need no subject and no device. Each strategy shrinks as a campaign does.
//!
//! ```
//! use stridefuzz::property;
//! use stridefuzz::proptest::proptest;
//!
//! proptest!(|(layout in property::layouts())| {
//!     assert_eq!(layout.clone().transposed().transposed(), layout);
//! });
//! ```

mod shrinking;
mod source;
mod values;

use std::cell::RefCell;

use proptest::prelude::Strategy;
use proptest::test_runner::{Config, RngSeed, TestCaseError, TestError, TestRunner};
use stridefuzz_oracles::Case;
pub use values::*;

use crate::{Failing, Harness, Verdict, family};

/// The cases that `generate` makes from a fuzzer's bytes, such as those of one subject's target.
///
/// ```
/// # use stridefuzz::{Device, Harness, builtin::attach, property, proptest::proptest};
/// let harness = Harness::open(Device::Virtual, attach).unwrap();
/// proptest!(|(case in property::cases(|bytes| harness.generate("reshape", bytes)))| {
///     assert_eq!(case.family(), "array");
/// });
/// ```
pub fn cases(generate: impl Fn(&[u8]) -> Option<Case>) -> impl Strategy<Value = Case> {
    shrinking::Drawn {
        generate,
        simpler: family::simpler,
    }
}

/// Checks `count` seeded cases of a target in this process, where a debugger sees the subject.
/// Unlike [`Test`](crate::Test), it does not survive a segfault or a hang.
///
/// # Panics
/// On a finding, with its shrunk case, and wherever [`search`] does.
///
/// ```
/// # use stridefuzz::{Device, Harness, builtin::attach, property};
/// let mut harness = Harness::open(Device::Virtual, attach).unwrap();
/// property::assert_agrees(&mut harness, "reshape", 20, 1);
/// ```
#[track_caller]
pub fn assert_agrees(harness: &mut Harness, target: &str, count: u32, seed: u64) {
    if let Some(failing) = search(harness, target, count, seed) {
        panic!(
            "{}",
            crate::report::describe(&failing.finding, Some(&failing.case))
        );
    }
}

/// The first finding among `count` seeded cases of a target, shrunk.
///
/// # Panics
/// If no case could be compared, or the subject used something that the virtual GPU lacks.
///
/// ```
/// # use stridefuzz::{Device, Harness, builtin::attach, property};
/// let mut harness = Harness::open(Device::Virtual, attach).unwrap();
/// assert!(property::search(&mut harness, "reshape", 20, 1).is_none());
/// ```
#[track_caller]
pub fn search(harness: &mut Harness, target: &str, count: u32, seed: u64) -> Option<Failing> {
    assert!(
        harness.targets().iter().any(|name| name == target),
        "the subject has no target `{target}`"
    );
    // The harness shrinks afterwards, because proptest would slide from one bug into another.
    let config = Config {
        cases: count,
        rng_seed: RngSeed::Fixed(seed),
        // Most choices lead to no case for a subject with one operation on one dtype.
        max_local_rejects: count.saturating_mul(100).max(1 << 16),
        max_shrink_iters: 0,
        failure_persistence: None,
        ..Config::default()
    };
    let harness = RefCell::new(harness);
    let (compared, found) = (RefCell::new(0), RefCell::new(None));
    let outcome = TestRunner::new(config).run(
        &cases(|bytes| harness.borrow().generate(target, bytes)),
        |case| {
            match harness.borrow_mut().check(&case) {
                Verdict::Agree(_) => *compared.borrow_mut() += 1,
                Verdict::Finding(finding) => {
                    found.replace(Some(Failing {
                        case,
                        finding: *finding,
                    }));
                    return Err(TestCaseError::fail("a finding"));
                }
                Verdict::Unmodelled(what) => {
                    return Err(TestCaseError::fail(what));
                }
                Verdict::Unsupported(_) | Verdict::Inconclusive(_) => {}
            }
            Ok(())
        },
    );
    match (found.into_inner(), outcome) {
        (Some(failing), _) => return Some(harness.into_inner().shrink(failing)),
        (None, Err(TestError::Fail(why, case))) => panic!("{why}\n{case}"),
        (None, Err(TestError::Abort(why))) => panic!("{why}"),
        (None, Ok(())) => assert!(
            compared.into_inner() > 0,
            "no case of `{target}` could be compared"
        ),
    }
    None
}
