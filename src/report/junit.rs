//! The `--junit` report. It has a failure or an error exactly when the exit status is not 0.

use anyhow::Result;
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};

use super::summary::{count, describe_recorded, summarize, visible_lines};
use super::text::{printable, visible};
use crate::Verdict;
use crate::campaign::{Outcome, Recorded};

pub fn render(outcome: &Outcome) -> Result<String> {
    let (class, mut tests) = match outcome.files[..] {
        [] => ("fuzz", targets(outcome)),
        _ => ("replay", files(outcome)),
    };
    tests.extend(outcome.findings.iter().map(|one| finding(class, one)));
    let errors = outcome.errors.iter().map(|why| error("error", why));
    let unchecked = outcome.unchecked.iter().map(|why| error("unchecked", why));
    tests.extend(errors.chain(unchecked));
    if outcome.exit_status() == 3 && outcome.unchecked.is_empty() {
        tests.push(error("unchecked", "not checked: no case was compared"));
    }
    let mut suite = TestSuite::new("stridefuzz");
    suite
        .add_properties(outcome.seed.map(|seed| ("seed".into(), seed.to_string())))
        .add_test_cases(tests)
        .set_system_out(summarize(outcome));
    let mut report = Report::new("stridefuzz");
    Ok(report.add_test_suite(suite).to_string()?)
}

fn test(class: &str, name: &str, status: TestCaseStatus) -> TestCase {
    let mut test = TestCase::new(visible(name), status);
    test.set_classname(visible(class));
    test
}

fn skipped(why: &str) -> TestCaseStatus {
    let mut status = TestCaseStatus::skipped();
    status.set_message(printable(why));
    status
}

fn error(class: &str, why: &str) -> TestCase {
    let name = printable(why.lines().next().unwrap_or_default());
    let mut status = TestCaseStatus::non_success(NonSuccessKind::Error);
    status
        .set_message(&name)
        .set_description(visible_lines(why));
    test(class, &name, status)
}

/// A test for each target without a new finding. Those that have one stand for their targets.
fn targets(outcome: &Outcome) -> Vec<TestCase> {
    let has_failed = |name: &String| {
        let mut findings = outcome.findings.iter();
        findings.any(|one| one.is_of(name) && one.issue.is_none())
    };
    let targets = outcome.targets.iter().filter(|(name, _)| !has_failed(name));
    let tests = targets.map(|(name, tally)| {
        let status = match tally.compared {
            0 => skipped("no case was compared"),
            _ => TestCaseStatus::success(),
        };
        let mut test = test("fuzz", name, status);
        test.set_system_out(format!("{} compared", count(tally.compared, "case")));
        test
    });
    tests.collect()
}

/// A test for each replayed file that is not among the findings or the errors.
fn files(outcome: &Outcome) -> Vec<TestCase> {
    let tests = outcome.files.iter().filter_map(|(path, verdict)| {
        let status = match verdict.as_ref().ok()? {
            Verdict::Agree(_) => TestCaseStatus::success(),
            Verdict::Finding(_) => return None,
            Verdict::Unsupported(what) => skipped(&format!("unsupported by the subject: {what}")),
            Verdict::Unmodelled(why) | Verdict::Inconclusive(why) => skipped(why),
        };
        Some(test("replay", &path.to_string_lossy(), status))
    });
    tests.collect()
}

fn finding(class: &str, recorded: &Recorded) -> TestCase {
    let mut status = match &recorded.issue {
        Some(issue) => skipped(&format!("known: {issue}")),
        None => {
            let mut status = TestCaseStatus::non_success(NonSuccessKind::Failure);
            status.set_message(printable(&recorded.finding.title));
            status
        }
    };
    status
        .set_type(recorded.finding.kind.to_string())
        .set_description(describe_recorded(recorded));
    // A replayed file has the same name whether it passes or fails.
    test(class, &recorded.path.to_string_lossy(), status)
}
