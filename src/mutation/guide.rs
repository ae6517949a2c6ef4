//! Leading a fuzzer to the cases that run one instruction, by the features that went with that.

use std::collections::HashMap;

use stridefuzz_oracles::{Case, scramble};

use crate::entropy::hash;
use crate::family::Profile;

/// The least chance that a case is run, whatever its features.
const LEAST_CHANCE: f64 = 1.0 / 32.0;

/// How many cases there were, and how many had each feature.
#[derive(Clone, Default)]
pub struct Counts {
    cases: u32,
    features: HashMap<u64, u32>,
}

/// How well each feature foretells some event.
#[derive(Default)]
pub struct Odds {
    tried: Counts,
    hits: Counts,
    /// The highest rate of any feature, at the last hit.
    best: f64,
}

pub struct Guide {
    /// Each with its weight.
    pub targets: Vec<(usize, String)>,
    /// That a case launches the kernel.
    pub launch: Odds,
    /// That a launch runs the instruction.
    pub reach: Odds,
}

/// A case's own features, and the finer ones by which an array engine picks its kernel.
pub fn features(case: &Case, profile: Profile) -> Vec<u64> {
    let mut features = profile.features;
    let Case::Array(program) = case else {
        return features;
    };
    let layouts = program.layouts();
    for (step, result) in program.steps.iter().zip(&layouts) {
        let Some(x) = step.operands.first().map(|&first| &layouts[first]) else {
            continue;
        };
        let typed = scramble(hash(step.op.name().as_bytes()) ^ x.dtype as u64);
        let size = x.len().max(result.len()).max(1).ilog2() / 2;
        let alignment = x.shape.last().map_or(0, |it| it.trailing_zeros().min(4));
        let aspects = [result.dtype as u32, 100 + size, 200 + alignment];
        features.extend(aspects.map(|aspect| scramble(typed ^ u64::from(aspect))));
    }
    features
}

impl Counts {
    pub fn add(&mut self, features: &[u64]) {
        self.cases += 1;
        for &feature in features {
            *self.features.entry(feature).or_default() += 1;
        }
    }

    fn of(&self, feature: u64) -> f64 {
        self.features.get(&feature).copied().unwrap_or(0).into()
    }
}

impl Odds {
    pub fn new(tried: Counts, hits: Counts) -> Self {
        let mut odds = Self {
            tried,
            hits,
            best: 0.0,
        };
        odds.best = odds.highest(odds.hits.features.keys());
        odds
    }

    pub fn add(&mut self, features: &[u64], is_hit: bool) {
        self.tried.add(features);
        if is_hit {
            self.hits.add(features);
            // A rate falls as its feature is tried, so the best is looked for again now and then.
            self.best = match self.hits.cases.is_power_of_two() {
                true => self.highest(self.hits.features.keys()),
                false => self.highest(features.iter()).max(self.best),
            };
        }
    }

    /// Each feature starts with two cases at the rate of all, so that one hit proves little.
    fn highest<'a>(&self, features: impl Iterator<Item = &'a u64>) -> f64 {
        let usual = f64::from(self.hits.cases) / f64::from(self.tried.cases);
        let rate = |&it: &u64| (self.hits.of(it) + 2.0 * usual) / (self.tried.of(it) + 2.0);
        features.map(rate).fold(0.0, f64::max)
    }

    /// From 0 to about 1, which is that of the likeliest cases.
    fn promise(&self, features: &[u64]) -> f64 {
        match self.best {
            0.0 => 1.0,
            best => self.highest(features.iter()) / best,
        }
    }
}

impl Guide {
    /// The share of the cases with these features that is worth running.
    pub fn chance(&self, features: &[u64]) -> f64 {
        (self.launch.promise(features) * self.reach.promise(features)).max(LEAST_CHANCE)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_feature_that_decides_is_preferred_and_no_case_is_ruled_out() {
        let mut guide = Guide {
            targets: Vec::new(),
            launch: Odds::default(),
            reach: Odds::default(),
        };
        assert_eq!(guide.chance(&[3, 100]), 1.0);
        for case in 0..5000 {
            guide
                .reach
                .add(&[case % 50, 100 + case % 7], case % 50 == 3);
        }
        assert!(guide.chance(&[3, 101]) > 0.9);
        assert_eq!(guide.chance(&[4, 101]), LEAST_CHANCE);
    }
}
