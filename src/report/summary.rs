//! A run in words, as the terminal and every other format give it.

use super::text::{describe_with, inert, labelled, printable, visible};
use crate::campaign::{Outcome, Recorded};
use crate::coverage::{Listing, Table};

/// "1 case", "2 cases".
pub fn count<T: TryInto<u8> + std::fmt::Display + Copy>(number: T, noun: &str) -> String {
    let is_one = number.try_into().is_ok_and(|number: u8| number == 1);
    format!("{number} {noun}{}", if is_one { "" } else { "s" })
}

/// An error or a note, which may have several lines.
pub fn visible_lines(text: &str) -> String {
    Vec::from_iter(text.lines().map(visible)).join("\n")
}

pub fn describe_recorded(recorded: &Recorded) -> String {
    let label = if recorded.shrunk {
        "smallest case"
    } else {
        "case"
    };
    let blocks = recorded.finding.blocks.map(|blocks| format!("{blocks}, "));
    let checked = blocks.unwrap_or_default() + recorded.checked;
    let flaky = recorded
        .flaky
        .then_some("it did not happen again in a new process");
    [
        describe_with(&recorded.finding, label, Some(&recorded.case)),
        labelled("checked", [&*checked].into_iter()),
        labelled("flaky", flaky.into_iter()),
        labelled("known", recorded.issue.as_deref().into_iter()),
        // A command that was cut short would not run.
        format!("{:<17}{}\n", "reproduce", inert(&recorded.reproduce)),
    ]
    .concat()
}

/// The new findings, and then the known ones.
pub fn new_first(outcome: &Outcome) -> Vec<&Recorded> {
    let mut findings = Vec::from_iter(&outcome.findings);
    findings.sort_by_key(|recorded| recorded.issue.is_some());
    findings
}

/// What the run came to, in a few words that never read as a pass unless it was one.
pub fn headline(outcome: &Outcome) -> String {
    let findings = &outcome.findings;
    let known = findings.iter().filter(|one| one.issue.is_some()).count();
    let found = match (findings.len() - known, known) {
        (0, 0) => "no findings".into(),
        (0, _) => format!("no new findings, {known} known"),
        (new, 0) => count(new, "finding"),
        (new, _) => format!("{}, {known} known", count(new, "new finding")),
    };
    match outcome.exit_status() {
        2 => format!("{found}, and {}", count(outcome.errors.len(), "error")),
        3 if outcome.tally.compared == 0 => "nothing was checked".into(),
        3 => format!("{found}, but not everything was checked"),
        _ => found,
    }
}

pub fn totals(outcome: &Outcome) -> String {
    let tally = &outcome.tally;
    let huge = match tally.huge_inconclusive {
        0 => String::new(),
        count => format!(" ({count} past 2^31)"),
    };
    format!(
        "{}: {} compared ({} past 2^31, {} rightly refused), {} unsupported, {} inconclusive{huge}, in {:.1} CPU-seconds",
        count(tally.cases(), "case"),
        tally.compared,
        tally.huge,
        tally.refused,
        tally.unsupported,
        tally.inconclusive,
        outcome.cpu_seconds
    )
}

/// What the totals leave out, and does not fail the run.
pub fn notes(outcome: &Outcome) -> Vec<String> {
    let avoided = outcome.tally.avoided;
    let avoided = (avoided > 0).then(|| {
        let cases = count(avoided, "more case");
        format!("{cases} left out for being like a recorded crash or hang")
    });
    avoided.into_iter().chain(outcome.notes.clone()).collect()
}

/// Each measure of coverage that the run has, with how much was reached of how much.
pub fn shares(listing: &Listing, operations: &Table) -> Vec<(&'static str, usize, usize)> {
    let (kernels, files) = (|| listing.kernels.iter(), || listing.files.values());
    let all = [
        (
            "kernels launched",
            kernels().filter(|kernel| kernel.launched).count(),
            kernels().count(),
        ),
        (
            "kernel lines reached",
            files().map(|file| file.lines_reached()).sum(),
            files().map(|file| file.lines.len()).sum(),
        ),
        (
            "kernel edges taken",
            kernels().map(|kernel| kernel.edges_taken).sum(),
            kernels().map(|kernel| kernel.edges).sum(),
        ),
        (
            "combinations of operation, dtype and layout tried",
            operations.tried(),
            operations.possible(),
        ),
    ];
    all.into_iter().filter(|&(.., whole)| whole > 0).collect()
}

pub fn summarize(outcome: &Outcome) -> String {
    let notes = notes(outcome);
    let remarks = notes.iter().chain(&outcome.unchecked);
    let remarks: String = remarks.map(|note| printable(note) + "\n").collect();
    format!("{}\n{remarks}{}\n", totals(outcome), headline(outcome))
}
