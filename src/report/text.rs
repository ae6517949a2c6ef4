//! A finding as text that is short enough to paste into a bug tracker.

use stridefuzz_oracles::Case;

use crate::Finding;
#[cfg(feature = "cli")]
use crate::campaign::{Outcome, Recorded};

const MAX_LINE: usize = 200;
const MAX_CASE_LINES: usize = 24;

/// One line of a subject's text, with nothing in it that a terminal would act on.
pub fn printable(text: &str) -> String {
    let visible = |c: char| {
        if c.is_control() {
            c.escape_default().collect()
        } else {
            vec![c]
        }
    };
    let mut chars = text.chars().flat_map(visible);
    let line: String = chars.by_ref().take(MAX_LINE).collect();
    if chars.next().is_some() {
        line + "..."
    } else {
        line
    }
}

fn labelled<'a>(label: &str, lines: impl Iterator<Item = &'a str>) -> String {
    let label = |i| if i == 0 { label } else { "" };
    lines
        .enumerate()
        .map(|(i, line)| format!("{:<17}{}\n", label(i), printable(line)))
        .collect()
}

pub fn describe(finding: &Finding, case: Option<&Case>) -> String {
    let mut text = format!("{}: {}\n", finding.kind, printable(&finding.title));
    text.extend(
        finding
            .details
            .iter()
            .map(|line| format!("  {}\n", printable(line))),
    );
    let lines = match case {
        Some(Case::Kernel(case)) => crate::kernel::describe(case),
        Some(case) => case.to_string().lines().skip(1).map(String::from).collect(),
        None => Vec::new(),
    };
    let more = lines.get(MAX_CASE_LINES).map(|_| "...");
    text + &labelled(
        "smallest case",
        lines
            .iter()
            .map(String::as_str)
            .take(MAX_CASE_LINES)
            .chain(more),
    )
}

#[cfg(feature = "cli")]
pub fn describe_recorded(recorded: &Recorded) -> String {
    let mut text = describe(&recorded.finding, Some(&recorded.case));
    if !recorded.shrunk {
        text = text.replacen("\nsmallest case", "\ncase         ", 1);
    }
    let blocks = recorded.finding.blocks.map(|blocks| format!("{blocks}, "));
    let checked = blocks.unwrap_or_default() + recorded.checked;
    text += &labelled("checked", [&*checked].into_iter());
    if recorded.flaky {
        text += &labelled(
            "flaky",
            ["it did not happen again in a new process"].into_iter(),
        );
    }
    text + &format!("{:<17}{}\n", "reproduce", recorded.reproduce)
}

#[cfg(feature = "cli")]
pub fn summarize(outcome: &Outcome) -> String {
    let tally = &outcome.tally;
    let mut text = format!(
        "{} cases: {} compared ({} past 2^31, {} rightly refused), {} unsupported, {} inconclusive, in {:.1} CPU-seconds\n",
        tally.cases(),
        tally.compared,
        tally.huge,
        tally.refused,
        tally.unsupported,
        tally.inconclusive,
        outcome.cpu_seconds
    );
    if tally.avoided > 0 {
        text += &format!(
            "{} more were left out for being like a recorded crash or hang\n",
            tally.avoided
        );
    }
    text.extend(
        outcome
            .notes
            .iter()
            .chain(&outcome.unchecked)
            .map(|note| printable(note) + "\n"),
    );
    text + &match outcome.findings.len() {
        0 => "no findings\n".into(),
        1 => "1 finding\n".into(),
        count => format!("{count} findings\n"),
    }
}
