//! Making a failing case minimal, without sliding into another bug.

use std::cmp::Reverse;

use stridefuzz_oracles::Case;

use crate::family::Profile;
use crate::{Finding, Verdict, family};

/// A case, with what is found when it runs.
#[derive(Clone, Debug)]
pub struct Failing {
    pub case: Case,
    pub finding: Finding,
}

/// Counted in checks and not in seconds, so that a seeded run repeats. Most cases need a few hundred.
const MAX_CHECKS: usize = 20_000;

/// A case that runs whole can cost far more than a huge one. Above this weight it is not tried for
/// an overflow, which it is too small to have.
const QUICK: usize = 1 << 13;

/// Takes simpler cases with the same cause until there is none, or until `check` gives up.
pub fn minimize(mut best: Failing, mut check: impl FnMut(&Case) -> Option<Verdict>) -> Failing {
    let cause = best.finding.cause();
    let mut checks = 0;
    // Edits that just failed would mostly fail again, so a pass goes on from where it last gained.
    let mut resume_at = 0;
    'gained: loop {
        let mut passing = Vec::new();
        let Profile { huge, weight, .. } = family::profile(&best.case);
        for (position, case) in family::simpler(&best.case).enumerate().skip(resume_at) {
            let profile = family::profile(&case);
            if huge && best.finding.overflow.is_some() && !profile.huge && profile.weight > QUICK {
                continue;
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
                    passing.push((profile.weight, case));
                }
                Some(_) => {}
            }
        }
        if std::mem::take(&mut resume_at) == 0 {
            let nearest = passing
                .into_iter()
                .filter(|(lighter, _)| *lighter < weight)
                .map(|(weight, case)| (weight, changed_lines(&best.case, &case)))
                .filter(|(_, lines)| !lines.is_empty())
                .max_by_key(|(weight, lines)| (*weight, Reverse(lines.len())));
            best.finding
                .details
                .extend(nearest.map(|(_, lines)| format!("passes with {}", lines.join("; "))));
            return best;
        }
    }
}

/// The lines in which a passing case differs from the failing one. None if it has other steps.
fn changed_lines(failing: &Case, passing: &Case) -> Vec<String> {
    let (failing, passing) = (failing.to_string(), passing.to_string());
    if failing.lines().count() != passing.lines().count() {
        return Vec::new();
    }
    passing
        .lines()
        .filter(|line| !failing.lines().any(|same| same == *line))
        .map(String::from)
        .collect()
}
