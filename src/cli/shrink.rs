//! `stridefuzz shrink`

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Args;

use super::SubjectOptions;
use super::cases::{CaseOptions, KnownOption};
use crate::campaign::saved::{case_file, place, stem};
use crate::campaign::{self, Outcome, Recorded, Sandbox};
use crate::shrink::Failing;
use crate::{Case, Verdict, report};

const EXAMPLES: &str = "\
Examples:
  stridefuzz shrink large.case                           writes large.min.case
  stridefuzz shrink fuzz/artifacts/reshape/crash-1a2b    writes corpus/array/reshape-KIND.case
  stridefuzz shrink crash-1a2b --target rowsum.toml --output corpus/rowsum/";

#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Shrink {
    /// A case file or a libFuzzer artifact; it is left as it is
    file: PathBuf,
    /// Where to write the smallest case [default: FILE.min.case, or corpus/ for an artifact]
    #[arg(long, short, value_name = "FILE|DIR/")]
    output: Option<PathBuf>,
    #[command(flatten)]
    pub(super) cases: CaseOptions,
    #[command(flatten)]
    known: KnownOption,
    #[command(flatten)]
    pub(super) subject: SubjectOptions,
}

enum Destination {
    File(PathBuf),
    /// The file in it is named after the finding.
    Folder(PathBuf),
}

impl Shrink {
    pub fn run(&self) -> Result<u8> {
        let mut sandbox = Sandbox::new(self.subject.device);
        let case = self.cases.load(&self.file, &mut sandbox)?;
        let case = case.with_context(|| {
            format!("{} stands for no case of this subject", self.file.display())
        })?;
        let failing = match sandbox.check(&case)? {
            Verdict::Finding(finding) => Failing {
                case,
                finding: *finding,
            },
            verdict => {
                let mut outcome = Outcome::default();
                outcome.tally.count(&case, &verdict);
                outcome.note(&verdict);
                outcome
                    .notes
                    .iter()
                    .chain(&outcome.unchecked)
                    .for_each(|note| super::warn(&report::printable(note)));
                super::warn(&format!(
                    "{} gives no finding, so there is nothing to shrink",
                    self.file.display()
                ));
                return Ok(outcome.exit_status());
            }
        };
        let (known, destination) = (self.known.read()?, self.destination(&failing.case));
        match &destination {
            Destination::File(path) => campaign::make_room_for(path)?,
            Destination::Folder(folder) => campaign::writable(folder)?,
        }
        let smallest = campaign::investigate(&known, &mut sandbox, &failing, || false)?;
        let (flaky, smallest) = (smallest.is_none(), smallest.unwrap_or(failing));
        let path = match destination {
            Destination::File(path) => {
                let text = case_file(&smallest, path.parent().unwrap_or(&path));
                campaign::write_whole(&path, text.as_bytes()).map(|()| path)?
            }
            // A regression case for an earlier bug with the same cause stays.
            Destination::Folder(folder) => place(
                &folder,
                &stem(&smallest),
                &case_file(&smallest, &folder),
                |a, b| a == b,
            )?,
        };
        let recorded = Recorded {
            shrunk: !flaky,
            flaky,
            ..self
                .subject
                .reproducer()
                .record(smallest, &path)
                .among(&known)
        };
        report::progress::say(&report::describe_recorded(&recorded));
        Ok(recorded.issue.is_none().into())
    }

    fn destination(&self, case: &Case) -> Destination {
        match self.output.clone() {
            Some(path) if path.is_dir() || path.to_string_lossy().ends_with('/') => {
                Destination::Folder(path)
            }
            Some(path) => Destination::File(path),
            None if self.file.extension().is_some() => {
                Destination::File(self.file.with_extension("min.case"))
            }
            None => Destination::Folder(PathBuf::from_iter(["corpus", case.family()])),
        }
    }
}
