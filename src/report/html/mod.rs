//! The `--html` report: one page, with no script and nothing to fetch. The template escapes all
//! that it is given.

mod chart;
mod operations;
mod sources;

use std::time::Duration;

use anyhow::Result;
use minijinja::{Environment, UndefinedBehavior, Value, context};

use super::place::{Places, Root};
use super::summary::{
    describe_recorded, headline, new_first, notes, shares, totals, visible_lines,
};
use super::text::{printable, visible};
use crate::campaign::{Outcome, Recorded};
use crate::coverage::Listing;

const PAGE: &str = include_str!("page.html");
const STYLE: &str = include_str!("page.css");

pub fn render(outcome: &Outcome, listing: &Listing, time: Duration) -> Result<String> {
    let (root, coverage) = (Root::find(), &outcome.coverage);
    let findings = new_first(outcome).into_iter();
    let findings = Vec::from_iter(findings.map(|one| (one, Places::of(&one.finding, listing))));
    let targets = outcome.targets.iter().map(|(name, tally)| {
        context! {
            name => visible(name),
            compared => tally.compared,
            huge => tally.huge,
            refused => tally.refused,
            unsupported => tally.unsupported,
            inconclusive => tally.inconclusive,
            findings => outcome.findings.iter().filter(|one| one.is_of(name)).count(),
        }
    });
    let lines = |text: &String| visible_lines(text);
    let finding =
        |(recorded, places): &(&Recorded, Places)| finding(recorded, places, listing, &root);
    let page = context! {
        style => Value::from_safe_string(STYLE.into()),
        version => env!("CARGO_PKG_VERSION"),
        status => outcome.exit_status(),
        headline => headline(outcome),
        totals => totals(outcome),
        seed => outcome.seed,
        errors => Vec::from_iter(outcome.errors.iter().map(lines)),
        unchecked => Vec::from_iter(outcome.unchecked.iter().map(lines)),
        notes => Vec::from_iter(notes(outcome).iter().map(lines)),
        findings => Vec::from_iter(findings.iter().map(finding)),
        targets => Vec::from_iter(targets),
        shares => shares(listing, &coverage.operations),
        charts => chart::all(&coverage.history, time.as_secs_f64()),
        kernels => sources::kernels(listing, &root),
        files => sources::files(listing, &findings, &root),
        operations => operations::view(&coverage.operations),
    };
    let mut environment = Environment::new();
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    environment.set_trim_blocks(true);
    environment.set_lstrip_blocks(true);
    environment.add_filter("grouped", |n: u64| indicatif::HumanCount(n).to_string());
    Ok(environment.render_named_str("page.html", PAGE, page)?)
}

fn finding(recorded: &Recorded, places: &Places, listing: &Listing, root: &Root) -> Value {
    let named = [
        ("happens at", &places.source),
        ("overflows at", &places.overflow),
        ("kernel at", &places.kernel),
    ];
    let links = named.into_iter().filter_map(|(label, at)| {
        Some(context! { label, ..sources::link(at.as_ref()?, listing, root) })
    });
    context! {
        kind => recorded.finding.kind,
        title => printable(&recorded.finding.title),
        case => recorded.path.file_name().map(|name| visible(&name.to_string_lossy())),
        text => describe_recorded(recorded),
        links => Vec::from_iter(links),
        issue => recorded.issue.as_deref().map(visible),
        flaky => recorded.flaky,
        seconds => format!("{:.1}", recorded.first_seen_seconds),
    }
}
