//! How many cases came to each kind of verdict.

use std::ops::AddAssign;

use crate::known::Known;
use crate::{Case, Verdict, family, kernel};

/// How each family ends its reason for a huge case that ran, but left no value to compare.
const NO_VALUES: &str = "could be compared";

#[derive(Clone, Copy, Debug, Default)]
pub struct Tally {
    /// Cases with a verdict: agreement or a finding.
    pub compared: u64,
    pub refused: u64,
    pub huge: u64,
    pub unsupported: u64,
    pub inconclusive: u64,
    /// The huge ones among the inconclusive cases.
    pub huge_inconclusive: u64,
    /// Those of them that ran to their end and broke no rule, but left no value to compare.
    pub huge_safe: u64,
    /// In a campaign, the compared cases that stopped at a known finding.
    pub known: u64,
    /// In a campaign, not zero if some valid case agreed that was not empty.
    pub passed: u64,
    /// Not run, for being like a recorded crash. These are not cases.
    pub avoided: u64,
}

impl Tally {
    pub const FIELDS: usize = 10;

    pub fn fields(&mut self) -> [&mut u64; Self::FIELDS] {
        [
            &mut self.compared,
            &mut self.refused,
            &mut self.huge,
            &mut self.unsupported,
            &mut self.inconclusive,
            &mut self.huge_inconclusive,
            &mut self.huge_safe,
            &mut self.known,
            &mut self.passed,
            &mut self.avoided,
        ]
    }

    /// What has been counted since the tally was `earlier`.
    pub fn since(mut self, mut earlier: Self) -> Self {
        let pairs = self.fields().into_iter().zip(earlier.fields());
        pairs.for_each(|(now, then)| *now -= *then);
        self
    }

    pub fn cases(&self) -> u64 {
        self.compared + self.unsupported + self.inconclusive
    }

    /// Like [`Tally::count`], for a campaign's case of this weight.
    pub fn count_among(&mut self, known: &Known, case: &Case, weight: usize, verdict: &Verdict) {
        self.count(case, verdict);
        match verdict {
            // One is enough to know, and a kernel case has to be planned again to tell.
            Verdict::Agree(agreement) if self.passed == 0 && !agreement.refused && weight > 0 => {
                self.passed +=
                    u64::from(!matches!(case, Case::Kernel(case) if !kernel::is_launched(case)));
            }
            Verdict::Finding(finding) => {
                self.known += u64::from(known.issue(case, finding).is_some())
            }
            _ => {}
        }
    }

    /// Whether so many cases were compared, and all were refusals, that it is not by chance.
    pub fn is_all_refusals(&self) -> bool {
        self.refused >= 10 && self.refused == self.compared
    }

    pub fn count(&mut self, case: &Case, verdict: &Verdict) {
        let is_huge = || u64::from(family::profile(case).huge);
        match verdict {
            Verdict::Agree(agreement) => {
                self.compared += 1;
                self.refused += u64::from(agreement.refused);
                self.huge += u64::from(agreement.huge);
            }
            Verdict::Finding(_) => {
                self.compared += 1;
                self.huge += is_huge();
            }
            Verdict::Unsupported(_) | Verdict::Unmodelled(_) => self.unsupported += 1,
            Verdict::Inconclusive(why) => {
                self.inconclusive += 1;
                let huge = is_huge();
                self.huge_inconclusive += huge;
                self.huge_safe += huge * u64::from(why.ends_with(NO_VALUES));
            }
        }
    }
}

impl AddAssign for Tally {
    fn add_assign(&mut self, mut other: Self) {
        self.fields()
            .into_iter()
            .zip(other.fields())
            .for_each(|(sum, more)| *sum += *more);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Finding, Kind};

    #[test]
    fn a_finding_past_two_to_the_31_counts_as_huge() {
        let mut tally = Tally::default();
        for length in [5, 1u64 << 32] {
            let case = format!("stridefuzz 1 array\nflip(input(f32, [{length}]))");
            tally.count(&case.parse().unwrap(), &Finding::new(Kind::Race, "").into());
        }
        assert_eq!((tally.compared, tally.huge), (2, 1));
    }
}
