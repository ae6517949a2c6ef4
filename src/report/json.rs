//! The `--json` report.

use serde_json::{Value, json};

use crate::campaign::{Outcome, Recorded};
use crate::isolation::Tally;

pub fn render(outcome: &Outcome) -> String {
    let tally = &outcome.tally;
    let report = json!({
        "cases": tally.cases(),
        "compared": tally.compared,
        "refused": tally.refused,
        "huge": tally.huge,
        "unsupported": tally.unsupported,
        "inconclusive": tally.inconclusive,
        "huge_inconclusive": tally.huge_inconclusive,
        "avoided": tally.avoided,
        "cpu_seconds": outcome.cpu_seconds,
        "seed": outcome.seed,
        "targets": outcome.targets.iter().map(target).collect::<Vec<_>>(),
        "notes": outcome.notes,
        "stale": outcome.stale,
        "unchecked": outcome.unchecked,
        "errors": outcome.errors,
        "findings": outcome.findings.iter().map(finding).collect::<Vec<_>>(),
    });
    format!("{report:#}\n")
}

fn target((name, tally): &(String, Tally)) -> Value {
    json!({"name": name, "cases": tally.cases(), "compared": tally.compared, "huge": tally.huge})
}

fn finding(recorded: &Recorded) -> Value {
    let finding = &recorded.finding;
    json!({
        "kind": finding.kind,
        "title": finding.title,
        "details": finding.details,
        "op": finding.op,
        "kernel": finding.kernel,
        "source": finding.source,
        "overflow": finding.overflow,
        "case": recorded.path.to_string_lossy(),
        "known": recorded.issue.is_some(),
        "issue": recorded.issue,
        "target": recorded.target,
        "reproduce": recorded.reproduce,
        "flaky": recorded.flaky,
        "first_seen_seconds": recorded.first_seen_seconds,
    })
}
