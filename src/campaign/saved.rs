//! A finding's file: its case, and then comments with its report and with labels.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::Recorded;
use super::files::{file_name, write_new};
use crate::isolation::cases;
use crate::known::kernel_file;
use crate::shrink::Failing;
use crate::{Case, kernel, report, source};

/// Files that have the same ones of these labels hold the same finding.
const IDENTITY: [&str; 3] = ["cause", "known", "subject"];

pub struct Saved {
    pub path: PathBuf,
    pub text: String,
    /// As it is written: a kernel case has yet to find its kernel file.
    pub case: Case,
}

impl Saved {
    pub fn read(path: &Path) -> Result<Self> {
        let text = source::decode(&cases::read(path)?);
        Ok(Self {
            path: path.into(),
            case: text.parse().with_context(|| path.display().to_string())?,
            text,
        })
    }

    /// Whether a label has this value, if the file has that label.
    pub fn says(&self, name: &str, value: &str) -> Option<bool> {
        label(&self.text, name).map(|given| given == escaped(value).trim())
    }

    pub fn subject(&self) -> Option<&str> {
        label(&self.text, "subject")
    }

    pub fn is_shrunk(&self) -> bool {
        label(&self.text, "state") == Some("shrunk")
    }

    /// The text for a file in another folder. A kernel file may be found from either.
    pub fn moved_to(&self, folder: &Path) -> String {
        let mut places = self.path.parent().into_iter().chain([folder]);
        let found = places.find_map(|place| cases::parse(&self.text, &place.join("case")).ok());
        let Some(case @ Case::Kernel(_)) = found else {
            return self.text.clone();
        };
        let comments = self.text.lines().filter(|line| line.starts_with('#'));
        comments.fold(case_text(&case, folder), |text, line| text + line + "\n")
    }
}

fn label<'a>(text: &'a str, name: &str) -> Option<&'a str> {
    let value = |line: &'a str| {
        line.strip_prefix("# ")?
            .strip_prefix(name)?
            .strip_prefix(": ")
    };
    text.lines().rev().find_map(value).map(str::trim)
}

fn escaped(value: &str) -> String {
    value.escape_debug().to_string()
}

fn labelled(name: &str, value: &str) -> String {
    format!("# {name}: {}\n", escaped(value))
}

/// Whether two texts are of one finding. A file without labels is like no other.
pub fn is_same_finding(a: &str, b: &str) -> bool {
    let agree = |name: &&str| label(a, name) == label(b, name);
    // Both are for one folder, so they spell the path of one kernel file alike.
    let file = |text: &str| Some(kernel_file(&text.parse().ok()?).cloned());
    a == b
        || label(a, IDENTITY[0]).is_some()
            && IDENTITY.iter().all(agree)
            && file(a).is_some_and(|file_of_a| Some(file_of_a) == file(b))
}

fn case_text(case: &Case, folder: &Path) -> String {
    match case {
        Case::Kernel(case) => format!("{}\n", Case::Kernel(kernel::portable(case, folder))),
        case => format!("{case}\n"),
    }
}

/// A case's text for a file in `folder`, followed by its finding as comments.
pub fn case_file(Failing { case, finding }: &Failing, folder: &Path) -> String {
    let report = report::describe(finding, None);
    let comments: String = report.lines().map(|line| format!("# {line}\n")).collect();
    case_text(case, folder) + &comments + &labelled("cause", &finding.cause())
}

/// The same, with what a campaign needs to go on from it.
pub fn finding_file(recorded: &Recorded, subject: &str, folder: &Path) -> String {
    let state = match (recorded.flaky, recorded.shrunk) {
        (true, _) => "flaky",
        (_, true) => "shrunk",
        _ => "not shrunk",
    };
    let mut text = case_file(&recorded.failing(), folder);
    text.extend(
        recorded
            .issue
            .as_ref()
            .map(|issue| labelled("known", issue)),
    );
    text += &labelled("subject", subject);
    text + &labelled("target", &recorded.target) + &labelled("state", state)
}

/// What a finding's file is called, such as `rowsum-out-of-bounds`.
pub fn stem(Failing { case, finding }: &Failing) -> String {
    let what = finding.op.as_ref().or(finding.kernel.as_ref());
    let what = file_name(what.map_or(case.family(), String::as_str));
    format!("{}-{}", what.trim_start_matches('-'), finding.kind)
}

/// The file in `folder` whose text `is_same`, or else a new one with `text`: `STEM.case`,
/// `STEM-2.case` and so on. Another process may be doing the same.
pub fn place(
    folder: &Path,
    stem: &str,
    text: &str,
    is_same: fn(&str, &str) -> bool,
) -> Result<PathBuf> {
    for number in 1u64.. {
        let path = match number {
            1 => folder.join(format!("{stem}.case")),
            _ => folder.join(format!("{stem}-{number}.case")),
        };
        let has_it = || cases::read(&path).is_ok_and(|old| is_same(&source::decode(&old), text));
        if path.symlink_metadata().is_err() && write_new(&path, text.as_bytes())? || has_it() {
            return Ok(path);
        }
    }
    unreachable!("no folder has so many files")
}
