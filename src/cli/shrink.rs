//! `stridefuzz shrink`

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Args;

use super::SubjectOptions;
use super::cases::{CaseOptions, KnownOption};
use crate::campaign::{self, Outcome, Recorded, Sandbox};
use crate::shrink::Failing;
use crate::{Verdict, report};

#[derive(Args)]
pub struct Shrink {
    /// A case file or a libFuzzer artifact; it is left as it is
    file: PathBuf,
    /// Where to write the smallest case [default: FILE with the extension .min.case]
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    cases: CaseOptions,
    #[command(flatten)]
    known: KnownOption,
    #[command(flatten)]
    pub(super) subject: SubjectOptions,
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
        let path = self
            .output
            .clone()
            .unwrap_or_else(|| self.file.with_extension("min.case"));
        campaign::make_room_for(&path)?;
        let smallest =
            campaign::investigate(&self.known.read()?, &mut sandbox, &failing, || false)?;
        let (flaky, smallest) = (smallest.is_none(), smallest.unwrap_or(failing));
        campaign::write_whole(
            &path,
            campaign::case_file(&smallest, path.parent().unwrap_or(&path)).as_bytes(),
        )?;
        let recorded = Recorded {
            shrunk: !flaky,
            flaky,
            ..self.subject.reproducer().record(smallest, &path)
        };
        report::progress::say(&report::describe_recorded(&recorded));
        Ok(1)
    }
}
