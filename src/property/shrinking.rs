//! A proptest strategy made of a generator and a shrinker.

use std::fmt;
use std::rc::Rc;

use proptest::prelude::{Rng, Strategy};
use proptest::strategy::{NewTree, ValueTree};
use proptest::test_runner::TestRunner;

/// Values that are strictly simpler than the given one, the boldest first.
pub type Simpler<T> = fn(&T) -> Box<dyn Iterator<Item = T>>;

pub struct Drawn<F, T> {
    /// Makes a value from a fuzzer's bytes.
    pub generate: F,
    pub simpler: Simpler<T>,
}

impl<F, T> fmt::Debug for Drawn<F, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a stridefuzz generator")
    }
}

impl<F: Fn(&[u8]) -> Option<T>, T: Clone + fmt::Debug> Strategy for Drawn<F, T> {
    type Tree = Shrinking<T>;
    type Value = T;

    fn new_tree(&self, runner: &mut TestRunner) -> NewTree<Self> {
        loop {
            match (self.generate)(&runner.rng().next_u64().to_le_bytes()) {
                Some(value) => {
                    return Ok(Shrinking {
                        current: Rc::new(value),
                        failing: None,
                        simpler: self.simpler,
                    });
                }
                None => runner.reject_local("no operation that the subject has")?,
            }
        }
    }
}

pub struct Shrinking<T> {
    current: Rc<T>,
    /// The last value known to fail, and the simpler ones not yet tried.
    failing: Option<(Rc<T>, Box<dyn Iterator<Item = T>>)>,
    simpler: Simpler<T>,
}

impl<T: Clone + fmt::Debug> ValueTree for Shrinking<T> {
    type Value = T;

    fn current(&self) -> T {
        T::clone(&self.current)
    }

    fn simplify(&mut self) -> bool {
        if !self
            .failing
            .as_ref()
            .is_some_and(|(failing, _)| Rc::ptr_eq(failing, &self.current))
        {
            self.failing = Some((self.current.clone(), (self.simpler)(&self.current)));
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
