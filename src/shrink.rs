//! Making a failing case minimal, without sliding into another bug.

use std::cmp::Reverse;

use stridefuzz_oracles::Case;

use crate::family::Profile;
use crate::{Finding, Verdict, family};

/// A case, with what is found when it runs.
///
/// ```
/// # use stridefuzz::{Failing, Finding, Kind};
/// let case = "stridefuzz 1 array\na = arange(3)".parse().unwrap();
/// let failing = Failing { case, finding: Finding::new(Kind::Crash, "arange panics") };
/// assert_eq!(failing.case.family(), "array");
/// ```
#[derive(Clone, Debug)]
pub struct Failing {
    /// What was asked of the subject.
    pub case: Case,
    /// What went wrong.
    pub finding: Finding,
}

/// Counted in checks and not in seconds, so that a seeded run repeats. Most cases need a few hundred.
const MAX_CHECKS: usize = 20_000;

/// A case with a weight between these runs whole, and costs far more than a huge one. It is not
/// tried for an overflow, which it is too small to have.
const QUICK: usize = 1 << 13;
const SAMPLED: usize = 1 << 22;

/// Takes simpler cases with the same cause until there is none, or until `check` gives up.
pub fn minimize(mut best: Failing, mut check: impl FnMut(&Case) -> Option<Verdict>) -> Failing {
    let cause = best.finding.cause();
    let mut checks = 0;
    // Edits that just failed would mostly fail again, so a pass goes on from where it last gained.
    let mut resume_at = 0;
    let mut passing: Vec<Passing> = Vec::new();
    'gained: loop {
        let Profile { huge, weight, .. } = family::profile(&best.case);
        for (position, case) in family::simpler(&best.case).enumerate().skip(resume_at) {
            let profile = family::profile(&case);
            if huge && best.finding.overflow.is_some() {
                let sizes = Sizes::of(&case);
                let is_slow = !profile.huge && profile.weight > QUICK && profile.weight < SAMPLED;
                if is_slow || passing.iter().any(|known| known.sizes.cover(&sizes)) {
                    continue;
                }
            }
            checks += 1;
            match (checks <= MAX_CHECKS).then(|| check(&case)).flatten() {
                None => return best,
                Some(Verdict::Finding(finding)) if finding.cause() == cause => {
                    best = Failing {
                        case,
                        finding: *finding,
                    };
                    resume_at = position;
                    continue 'gained;
                }
                Some(Verdict::Agree(agreement)) if huge && !agreement.refused => {
                    passing.push(Passing {
                        sizes: Sizes::of(&case),
                        weight: profile.weight,
                        case,
                    });
                }
                Some(_) => {}
            }
        }
        if std::mem::take(&mut resume_at) == 0 {
            passing.retain(|known| huge && known.weight < weight);
            best.finding
                .details
                .extend(nearest_that_passes(&best.case, &passing));
            return best;
        }
    }
}

struct Passing {
    case: Case,
    sizes: Sizes,
    weight: usize,
}

/// A case's text, with its numbers taken out.
struct Sizes {
    numbers: Vec<u128>,
    rest: String,
}

impl Sizes {
    fn of(case: &Case) -> Self {
        let text = case.to_string();
        Self {
            numbers: text
                .split(|c: char| !c.is_ascii_digit())
                .flat_map(str::parse)
                .collect(),
            rest: text.replace(|c: char| c.is_ascii_digit(), ""),
        }
    }

    /// Whether `other` is the same case but no larger. What does not overflow here will not there.
    fn cover(&self, other: &Self) -> bool {
        self.rest == other.rest && self.numbers.iter().zip(&other.numbers).all(|(a, b)| a >= b)
    }
}

/// The lines that differ in the heaviest passing case with the same steps.
fn nearest_that_passes(failing: &Case, passing: &[Passing]) -> Option<String> {
    let failing = failing.to_string();
    let changed = |known: &Passing| {
        let text = known.case.to_string();
        let lines = text.lines().zip(failing.lines());
        let lines: Vec<_> = lines
            .filter(|(a, b)| a != b)
            .map(|(a, _)| a.to_owned())
            .collect();
        (known.weight > 0 && text.lines().count() == failing.lines().count())
            .then_some((known.weight, lines))
    };
    let (_, lines) = passing
        .iter()
        .filter_map(changed)
        .max_by_key(|(weight, lines)| (*weight, Reverse(lines.len())))?;
    Some(format!("passes with {}", lines.join("; ")))
}
