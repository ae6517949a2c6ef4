//! `known.toml`: findings that have been reported, which a run goes on past.

// A test uses less of this than a campaign does.
#![cfg_attr(not(feature = "cli"), allow(dead_code))]

mod condition;

use std::path::Path;
use std::str::FromStr;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use self::condition::Condition;
use crate::shrink::Failing;
use crate::{Case, Finding, Kind, Verdict, source};

/// A list of reported findings. The default is empty.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Known {
    #[serde(default, rename = "known")]
    entries: Vec<Entry>,
}

/// A finding's cause, its issue if it is known, and its kernel file. A cause names sources without
/// their folders, so those of two kernel files may be alike.
pub(crate) type Identity = (String, Option<String>, Option<String>);

/// All the keys that are given must match.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    issue: String,
    kind: Option<Kind>,
    op: Option<String>,
    kernel: Option<String>,
    source: Option<String>,
    overflow: Option<String>,
    title: Option<String>,
    when: Option<Condition>,
}

impl FromStr for Known {
    type Err = toml::de::Error;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
        toml::from_str(&text.replace('\r', "\n"))
    }
}

impl Known {
    pub fn read(path: &Path) -> Result<Self> {
        let text = source::decode(&crate::isolation::cases::read(path)?);
        text.parse().with_context(|| path.display().to_string())
    }

    /// Where a finding was reported, if it was.
    pub fn issue(&self, case: &Case, finding: &Finding) -> Option<&str> {
        let mut entries = self.entries.iter();
        let entry = entries.find(|entry| entry.matches(case, finding))?;
        Some(&entry.issue)
    }

    /// What makes findings one. A new bug may share its cause with a known one.
    pub(crate) fn identity(&self, case: &Case, finding: &Finding) -> Identity {
        let issue = self.issue(case, finding).map(String::from);
        (finding.cause(), issue, kernel_file(case).cloned())
    }

    /// The verdict on `case` as a step in shrinking `failing`, which must stay new if it is new.
    pub(crate) fn confine(&self, failing: &Failing, case: &Case, verdict: Verdict) -> Verdict {
        match verdict.finding() {
            Some(other)
                if self.issue(case, other) != self.issue(&failing.case, &failing.finding) =>
            {
                Verdict::Inconclusive("another bug".into())
            }
            _ => verdict,
        }
    }

    /// Adds to a new finding each misspelt `when` that kept an entry from matching it.
    pub(crate) fn explain(&self, case: &Case, finding: &mut Finding) {
        let near = self
            .entries
            .iter()
            .filter(|entry| entry.fits(case, finding));
        let lines: Vec<_> = near
            .filter_map(|entry| {
                let why = entry.when.as_ref()?.holds(case, finding).err()?;
                Some(format!("not taken for {}: {why}", entry.issue))
            })
            .collect();
        finding.details.extend(lines);
    }

    /// The number and issue of each entry that none of these findings matches.
    pub fn stale<'a>(
        &self,
        findings: impl Iterator<Item = (&'a Case, &'a Finding)> + Clone,
    ) -> Vec<(usize, &str)> {
        let is_met = |entry: &Entry| {
            let mut findings = findings.clone();
            findings.any(|(case, finding)| entry.matches(case, finding))
        };
        (1..)
            .zip(&self.entries)
            .filter(|(_, entry)| !is_met(entry))
            .map(|(number, entry)| (number, entry.issue.as_str()))
            .collect()
    }
}

pub(crate) fn kernel_file(case: &Case) -> Option<&String> {
    match case {
        Case::Kernel(case) => Some(&case.file),
        _ => None,
    }
}

impl Entry {
    fn matches(&self, case: &Case, finding: &Finding) -> bool {
        let holds = |when: &Condition| when.holds(case, finding) == Ok(true);
        self.fits(case, finding) && self.when.as_ref().is_none_or(holds)
    }

    /// Whether every key but `when` matches.
    fn fits(&self, case: &Case, finding: &Finding) -> bool {
        // A template stands for its instances, and a file for its lines.
        let names = |wanted: &Option<String>, given: &Option<String>, separator: char| {
            wanted.as_ref().is_none_or(|wanted| {
                let rest = given.as_ref().and_then(|given| given.strip_prefix(wanted));
                rest.is_some_and(|rest| rest.is_empty() || rest.starts_with(separator))
            })
        };
        let is_table =
            matches!(case, Case::Kernel(case) if self.kernel.as_ref() == Some(&case.table));
        self.kind.is_none_or(|kind| kind == finding.kind)
            && (self.op.is_none() || self.op == finding.op)
            && (is_table || names(&self.kernel, &finding.kernel, '<'))
            && names(&self.source, &finding.source, ':')
            && names(&self.overflow, &finding.overflow, ':')
            && (self.title.as_ref()).is_none_or(|words| finding.title.contains(words))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const KERNEL: &str = "stridefuzz 1 kernel\nkernel(\"rows\", file=\"k.toml\")\nR = 3\nL = 0";
    const ARRAY: &str = "stridefuzz 1 array\nsum(transpose(input(f16, [2, 0, 5])), axis=0)";
    const COLLECTIVE: &str =
        "stridefuzz 1 collective\nranks(6)\nelement(u32)\nallreduce(counts=7, op=sum)";

    fn finding() -> Finding {
        Finding {
            op: Some("sum".into()),
            kernel: Some("rowsum<float>".into()),
            source: Some("rowsum.cu:10".into()),
            ..Finding::new(Kind::DivideByZero, "rowsum divides by zero")
        }
    }

    fn list(keys: &str) -> Result<Known, toml::de::Error> {
        format!("\u{feff}[[known]]\r\nissue = 'i'\r\n{keys}\r\n").parse()
    }

    #[test]
    fn every_key_that_is_given_must_match() {
        for (case, keys, matches) in [
            (KERNEL, "kernel = 'rowsum'\nkind = 'divide-by-zero'", true),
            (KERNEL, "kernel = 'rowsum'\nkind = 'race'", false),
            (KERNEL, "kernel = 'rows'", true),
            (KERNEL, "kernel = 'row'", false),
            (KERNEL, "source = 'rowsum.cu'", true),
            (KERNEL, "source = 'rowsum.cu:1'", false),
            (KERNEL, "overflow = 'rowsum.cu'", false),
            (KERNEL, "title = 'by zero'\nop = 'sum'", true),
            (KERNEL, "op = 'su'", false),
            (KERNEL, "when = 'L == 0 && R > 2'", true),
            (KERNEL, "when = 'R == 0'", false),
            (KERNEL, "when = 'l == 0'", false),
            (
                ARRAY,
                "when = 'dtype == f16 && shape0 == 5 && size == 0'",
                true,
            ),
            (
                ARRAY,
                "when = 'dtype == f32 || rank != 3 || shape3 != 1'",
                false,
            ),
            (COLLECTIVE, "when = 'ranks == 6 && counts == 7'", true),
            (COLLECTIVE, "when = 'ranks % 2'", false),
        ] {
            let known = list(keys).unwrap();
            let issue = known.issue(&case.parse().unwrap(), &finding());
            assert_eq!(issue.is_some(), matches, "{keys}");
        }
    }

    #[test]
    fn a_mistake_names_its_cause() {
        for (keys, message) in [
            ("kernal = 'rowsum'", "unknown field `kernal`"),
            ("kind = 'oob'", "unknown variant `oob`"),
            ("when = 'L ='", "line 3"),
            ("when = 'sqrt(L, 2)'", "`sqrt` does not apply to sizes"),
            ("[[known]]\nkind = 'race'", "missing field `issue`"),
            ("[[unknown]]", "unknown field `unknown`"),
        ] {
            let error = list(keys).unwrap_err().to_string();
            assert!(error.contains(message), "{error}");
        }
        let mut finding = finding();
        let known = list("when = 'l == 0'").unwrap();
        known.explain(&KERNEL.parse().unwrap(), &mut finding);
        assert_eq!(
            finding.details,
            ["not taken for i: this case has no `l`; did you mean `L`?"]
        );
    }
}
