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
                    passing.push((family::profile(&case).weight, case));
                }
                Some(_) => {}
            }
        }
        if std::mem::take(&mut resume_at) == 0 {
            let nearest = passing
                .into_iter()
                .filter(|(lighter, _)| *lighter < weight)
                .map(|(weight, case)| (weight, changed_lines(&best.case, &case)))
                .max_by_key(|(weight, lines)| (*weight, Reverse(lines.len())));
            best.finding
                .details
                .extend(nearest.map(|(_, lines)| format!("passes with {}", lines.join("; "))));
            return best;
        }
    }
}

/// The lines in which a passing case differs from the failing one.
fn changed_lines(failing: &Case, passing: &Case) -> Vec<String> {
    let (failing, passing) = (failing.to_string(), passing.to_string());
    passing
        .lines()
        .filter(|line| !failing.lines().any(|same| same == *line))
        .map(String::from)
        .collect()
}
