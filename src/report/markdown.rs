//! The `--markdown` report: a summary for the page of a CI job.

use super::summary::{count, describe_recorded, headline, new_first, notes, shares, totals};
use super::text::{inert, printable};
use crate::campaign::Outcome;
use crate::coverage::Listing;

/// Of each list. GitHub shows no summary that is larger than 1 MiB.
const MAX_ITEMS: usize = 50;

pub fn render(outcome: &Outcome, listing: &Listing) -> String {
    let seed = outcome.seed.map(|seed| format!(", with `--seed {seed}`"));
    let mut parts = vec![
        format!("## stridefuzz: {}", headline(outcome)),
        format!("{}{}.", totals(outcome), seed.unwrap_or_default()),
    ];
    let errors = outcome.errors.iter().map(|error| {
        let lines = Vec::from_iter(error.lines().take(MAX_ITEMS).map(printable));
        fenced(&format!("error: {}\n", lines.join("\n")))
    });
    parts.extend(limited(errors, "more error"));
    let bullet = |note: &String| format!("- {}", escaped(&printable(note)));
    let remarks = Vec::from_iter(outcome.unchecked.iter().cloned().chain(notes(outcome)));
    parts.push(limited(remarks.iter().map(bullet), "more note").join("\n"));
    let findings = new_first(outcome).into_iter().map(|recorded| {
        let (finding, known) = (&recorded.finding, recorded.issue.as_ref());
        format!(
            "### {}{}: {}\n\n{}",
            known.map_or("", |_| "Known "),
            finding.kind,
            escaped(&printable(&finding.title)),
            fenced(&describe_recorded(recorded))
        )
    });
    parts.extend(limited(findings, "more finding"));
    parts.extend([targets(outcome), coverage(outcome, listing)]);
    parts.retain(|part| !part.is_empty());
    parts.join("\n\n") + "\n"
}

fn limited(items: impl ExactSizeIterator<Item = String>, noun: &str) -> Vec<String> {
    let left_out = items.len().saturating_sub(MAX_ITEMS);
    let more = (left_out > 0).then(|| format!("\nAnd {}.", count(left_out, noun)));
    items.take(MAX_ITEMS).chain(more).collect()
}

fn table(head: &str, rows: impl Iterator<Item = String>) -> String {
    let rows = limited(Vec::from_iter(rows).into_iter(), "more row").join("\n");
    let rule = "--:|".repeat(head.matches('|').count());
    match rows.is_empty() {
        true => rows,
        false => format!("| {head} |\n|---|{rule}\n{rows}"),
    }
}

fn targets(outcome: &Outcome) -> String {
    let rows = outcome.targets.iter().map(|(name, tally)| {
        let found = outcome.findings.iter().filter(|one| one.is_of(name));
        format!(
            "| {} | {} | {} | {} | {} |",
            escaped(&inert(name)),
            tally.compared,
            tally.huge,
            tally.cases() - tally.compared,
            found.count()
        )
    });
    table(
        "Target | Compared | Past 2^31 | No verdict | Findings",
        rows,
    )
}

fn coverage(outcome: &Outcome, listing: &Listing) -> String {
    let shares = shares(listing, &outcome.coverage.operations).into_iter();
    let rows = shares.map(|(what, part, whole)| {
        format!("| {what} | {part} of {whole} | {}% |", 100 * part / whole)
    });
    table("Coverage | Count | Share", rows)
}

/// Markdown lets any punctuation be escaped, and gives meaning to nothing else inside a line. What
/// means nothing by itself is left, for those who read the file as it is.
fn escaped(line: &str) -> String {
    let is_active = |c: char| c.is_ascii_punctuation() && !",;()/'\"?%".contains(c);
    let backslash = |c: char| is_active(c).then_some('\\');
    let chars = line.trim().chars();
    chars
        .flat_map(|c| backslash(c).into_iter().chain([c]))
        .collect()
}

/// Inside a fence that is longer than any in the `lines`.
fn fenced(lines: &str) -> String {
    let longest = lines.split(|c| c != '`').map(str::len).max();
    let fence = "`".repeat(longest.unwrap_or(0).max(2) + 1);
    format!("{fence}text\n{lines}{fence}")
}
