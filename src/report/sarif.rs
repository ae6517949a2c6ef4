//! The `--sarif` report: SARIF 2.1.0, as GitHub's code scanning reads it.

use std::collections::BTreeMap;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};
use serde_json::{Value, json};
use stridefuzz_vgpu::SourceLine;

use super::place::{Places, Root};
use super::summary::{describe_recorded, notes, visible_lines};
use super::text::visible;
use crate::campaign::{Outcome, Recorded};
use crate::coverage::{File, Listing};
use crate::entropy::hash;
use crate::{Case, Finding, Kind};

const SCHEMA: &str = "https://json.schemastore.org/sarif-2.1.0.json";

const ENCODED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'/')
    .remove(b'.')
    .remove(b'-')
    .remove(b'_');

pub fn render(outcome: &Outcome, listing: &Listing) -> String {
    let root = Root::find();
    let kinds = outcome.findings.iter().map(|one| one.finding.kind);
    let rules = BTreeMap::from_iter(kinds.map(|kind| (kind.to_string(), rule(kind))));
    let results = outcome.findings.iter();
    let notification = |level, text: &String| json!({"level": level, "message": message(text)});
    let failures = outcome.errors.iter().chain(&outcome.unchecked);
    let notifications = failures
        .map(|text| notification("error", text))
        .chain(notes(outcome).iter().map(|text| notification("note", text)))
        .collect::<Vec<_>>();
    let log = json!({
        "$schema": SCHEMA,
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {
                "name": "stridefuzz",
                "semanticVersion": env!("CARGO_PKG_VERSION"),
                "rules": Vec::from_iter(rules.into_values()),
            }},
            "invocations": [{
                "executionSuccessful": outcome.exit_status() < 2,
                "exitCode": outcome.exit_status(),
                "toolExecutionNotifications": notifications,
            }],
            "results": Vec::from_iter(results.map(|one| result(one, listing, &root))),
        }],
    });
    format!("{log:#}\n")
}

fn rule(kind: Kind) -> Value {
    let meaning = match kind {
        Kind::WrongValue => "A result differs from the oracle's by more than rounding allows",
        Kind::WrongShape => "A result has the wrong shape, dtype or strides",
        Kind::AcceptedInvalid => "An invalid request gets a result",
        Kind::RejectedValid => "A valid request gets an error",
        Kind::OutOfBounds => "An access lies outside its buffer",
        Kind::Misaligned => "An address is not a multiple of the access's size",
        Kind::Uninitialized => "A value that was never written is used",
        Kind::UseAfterFree => "Memory is used after it was freed",
        Kind::Race => "Two threads use the same memory with nothing to order them",
        Kind::BarrierDivergence => "The threads of a block wait at different barriers",
        Kind::DivideByZero => "An integer quotient by zero is used",
        Kind::Hang => "A call never returns",
        Kind::LaunchLimit => "A launch is past the limits of the device",
        Kind::Trap => "A kernel traps or fails an assertion on a valid request",
        Kind::Crash => "The subject panics or its process dies",
    };
    let help = "The alert's message has the failing case, and the command that replays it.";
    json!({
        "id": kind,
        "shortDescription": {"text": meaning},
        "fullDescription": {"text": format!("{meaning}.")},
        "help": {"text": help},
        "defaultConfiguration": {"level": "error"},
    })
}

fn result(recorded: &Recorded, listing: &Listing, root: &Root) -> Value {
    let (finding, places) = (&recorded.finding, Places::of(&recorded.finding, listing));
    let in_file = |path: &Path, line| location(&root.shorten(path), line);
    let on_line = |at: &SourceLine| in_file(at.file.as_ref(), at.line);
    // GitHub drops a result without a location.
    let lines = [&places.source, &places.overflow, &places.kernel];
    let main = match (lines.into_iter().flatten().next(), &recorded.case) {
        (Some(at), _) => on_line(at),
        (None, Case::Kernel(case)) => in_file(case.file.as_ref(), 1),
        (None, _) => in_file(&recorded.path, 1),
    };
    let mut text = escaped(describe_recorded(recorded).trim_end());
    let mut related = Vec::new();
    if let Some(at) = &places.overflow {
        // GitHub shows a related location only where the message links to it.
        text += "\nIt comes from [an integer overflow](1).";
        related.push(json!({
            "id": 1,
            "physicalLocation": on_line(at),
            "message": {"text": "The integer overflows here."},
        }));
    }
    let suppression = |issue: &String| json!({"kind": "external", "status": "accepted", "justification": visible(issue)});
    json!({
        "ruleId": finding.kind,
        // GitHub ignores suppressions, but a note fails no pull request.
        "level": if recorded.issue.is_some() { "note" } else { "error" },
        "message": {"text": text},
        "locations": [{"physicalLocation": main}],
        "relatedLocations": related,
        "partialFingerprints": {"stridefuzzCause/v1": fingerprint(finding, &places, root)},
        "suppressions": Vec::from_iter(recorded.issue.iter().map(suppression)),
        "properties": {"case": recorded.path.to_string_lossy(), "flaky": recorded.flaky},
    })
}

fn location(path: &Path, line: u32) -> Value {
    let uri = percent_encode(path.as_os_str().as_bytes(), ENCODED);
    let artifact = match path.is_absolute() {
        true => json!({"uri": format!("file://{uri}")}),
        false => json!({"uri": uri.to_string(), "uriBaseId": "%SRCROOT%"}),
    };
    json!({"artifactLocation": artifact, "region": {"startLine": line.max(1)}})
}

/// A hash of the cause, with each line known by its text, so that edits above it change nothing.
fn fingerprint(finding: &Finding, places: &Places, root: &Root) -> String {
    let by_text = |at: &Option<SourceLine>| {
        let SourceLine { file, line } = at.as_ref()?;
        let text = File::text(file)?;
        let mut lines = text.lines().map(str::trim);
        let above = Vec::from_iter(lines.by_ref().take((*line as usize).checked_sub(1)?));
        let code = lines.next()?;
        let twins = above.into_iter().filter(|&other| other == code).count();
        Some(format!("{} {code} {twins}", root.shorten(file).display()))
    };
    let steady = Finding {
        site: by_text(&places.source).or(finding.site.clone()),
        overflow: by_text(&places.overflow).or(finding.overflow.clone()),
        ..finding.clone()
    };
    format!("{:016x}", hash(steady.cause().as_bytes()))
}

fn message(text: &str) -> Value {
    json!({"text": escaped(&visible_lines(text))})
}

/// In a message, brackets make a link and braces a placeholder.
fn escaped(text: &str) -> String {
    text.replace('\\', "\\\\")
        .replace('[', "\\[")
        .replace(']', "\\]")
        .replace('{', "{{")
        .replace('}', "}}")
}
