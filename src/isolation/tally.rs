//! How many cases came to each kind of verdict.

use std::ops::AddAssign;

use crate::Verdict;

#[derive(Clone, Copy, Debug, Default)]
pub struct Tally {
    /// Cases with a verdict: agreement or a finding.
    pub compared: u64,
    pub refused: u64,
    pub huge: u64,
    pub unsupported: u64,
    pub inconclusive: u64,
    /// Not run, for being like a recorded crash. These are not cases.
    pub avoided: u64,
}

impl Tally {
    pub const FIELDS: usize = 6;

    pub fn fields(&mut self) -> [&mut u64; Self::FIELDS] {
        let Self {
            compared,
            refused,
            huge,
            unsupported,
            inconclusive,
            avoided,
        } = self;
        [compared, refused, huge, unsupported, inconclusive, avoided]
    }

    pub fn cases(&self) -> u64 {
        self.compared + self.unsupported + self.inconclusive
    }

    pub fn count(&mut self, verdict: &Verdict) {
        match verdict {
            Verdict::Agree(agreement) => {
                self.compared += 1;
                self.refused += u64::from(agreement.refused);
                self.huge += u64::from(agreement.huge);
            }
            Verdict::Finding(_) => self.compared += 1,
            Verdict::Unsupported(_) | Verdict::Unmodelled(_) => self.unsupported += 1,
            Verdict::Inconclusive(_) => self.inconclusive += 1,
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
