//! The `--json` report.

use serde_json::{Value, json};

use crate::campaign::{Outcome, Recorded};

pub fn render(outcome: &Outcome) -> Value {
    let tally = &outcome.tally;
    json!({
        "cases": tally.cases(),
        "compared": tally.compared,
        "refused": tally.refused,
        "huge": tally.huge,
        "unsupported": tally.unsupported,
        "inconclusive": tally.inconclusive,
        "avoided": tally.avoided,
        "cpu_seconds": outcome.cpu_seconds,
        "unchecked": outcome.unchecked,
        "errors": outcome.errors,
        "findings": outcome.findings.iter().map(finding).collect::<Vec<_>>(),
    })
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
        "known": recorded.known,
        "flaky": recorded.flaky,
        "first_seen_seconds": recorded.first_seen_seconds,
    })
}
