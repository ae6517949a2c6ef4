//! A finding as text that is short enough to paste into a bug tracker.

use stridefuzz_oracles::Case;

use crate::Finding;

const MAX_LINE: usize = 200;
const MAX_CASE_LINES: usize = 24;

/// Spells out the characters that would end a line, steer a terminal, reorder the text round them
/// or make XML malformed.
pub(super) fn visible(text: &str) -> String {
    let mut shown = String::new();
    for c in text.chars() {
        match c {
            '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}' => {
                shown.extend(c.escape_default());
            }
            _ if c.is_control() => shown.extend(c.escape_default()),
            _ => shown.push(c),
        }
    }
    shown
}

/// One line with nothing in it that a terminal, or a CI service that reads the log, would act on.
pub fn inert(text: &str) -> String {
    let line = visible(text)
        .replace("##[", "##\\[")
        .replace("##vso[", "##vso\\[");
    match line.trim_start().starts_with("::") {
        true => line.replacen("::", "\\::", 1),
        false => line,
    }
}

pub(super) fn shortened(line: String) -> String {
    match line.char_indices().nth(MAX_LINE) {
        Some((end, _)) => format!("{}...", &line[..end]),
        None => line,
    }
}

/// One short and [`inert`] line of a subject's text.
pub fn printable(text: &str) -> String {
    shortened(inert(text))
}

pub(super) fn labelled<'a>(label: &str, lines: impl Iterator<Item = &'a str>) -> String {
    let label = |i| if i == 0 { label } else { "" };
    lines
        .enumerate()
        .map(|(i, line)| format!("{:<17}{}\n", label(i), printable(line)))
        .collect()
}

pub fn describe(finding: &Finding, case: Option<&Case>) -> String {
    describe_with(finding, "smallest case", case)
}

pub(super) fn describe_with(finding: &Finding, label: &str, case: Option<&Case>) -> String {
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
        label,
        lines
            .iter()
            .map(String::as_str)
            .take(MAX_CASE_LINES)
            .chain(more),
    )
}
