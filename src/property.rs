//! The generators as proptest strategies, which shrink with each family's shrinker.

use std::cell::RefCell;
use std::fmt;
use std::rc::Rc;

use proptest::prelude::{Rng, Strategy};
use proptest::strategy::{NewTree, ValueTree};
use proptest::test_runner::{Config, RngSeed, TestCaseError, TestError, TestRunner};
use stridefuzz_oracles::Case;

use crate::shrink::Failing;
use crate::{Harness, Verdict, family};

/// The cases that `generate` makes from a fuzzer's bytes.
pub fn cases(generate: impl Fn(&[u8]) -> Option<Case>) -> impl Strategy<Value = Case> {
    Cases(generate)
}

/// Checks `count` seeded cases of a target.
///
/// # Panics
/// On a finding, with its shrunk case, and if no case could be compared.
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

struct Cases<F>(F);

impl<F> fmt::Debug for Cases<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("stridefuzz cases")
    }
}

impl<F: Fn(&[u8]) -> Option<Case>> Strategy for Cases<F> {
    type Tree = Shrinking;
    type Value = Case;

    fn new_tree(&self, runner: &mut TestRunner) -> NewTree<Self> {
        loop {
            match self.0(&runner.rng().next_u64().to_le_bytes()) {
                Some(case) => {
                    return Ok(Shrinking {
                        current: Rc::new(case),
                        failing: None,
                    });
                }
                None => runner.reject_local("no operation that the subject has")?,
            }
        }
    }
}

struct Shrinking {
    current: Rc<Case>,
    /// The last case known to fail, and the simpler ones not yet tried.
    failing: Option<(Rc<Case>, Box<dyn Iterator<Item = Case>>)>,
}

impl ValueTree for Shrinking {
    type Value = Case;

    fn current(&self) -> Case {
        Case::clone(&self.current)
    }

    fn simplify(&mut self) -> bool {
        if !self
            .failing
            .as_ref()
            .is_some_and(|(failing, _)| Rc::ptr_eq(failing, &self.current))
        {
            self.failing = Some((self.current.clone(), family::simpler(&self.current)));
        }
        self.complicate()
    }

    fn complicate(&mut self) -> bool {
        let Some((failing, untried)) = &mut self.failing else {
            return false;
        };
        let next = untried.next().map_or_else(|| failing.clone(), Rc::new);
        !Rc::ptr_eq(&std::mem::replace(&mut self.current, next), &self.current)
    }
}
