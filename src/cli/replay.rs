//! `stridefuzz replay`

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;

use super::cases::{CaseOptions, files_under};
use super::{Reports, SubjectOptions};
use crate::Verdict;
use crate::campaign::{Outcome, Sandbox};
use crate::report::{self, progress::Progress};
use crate::shrink::Failing;

#[derive(Args)]
pub struct Replay {
    #[arg(value_name = "PATH", default_value = "corpus")]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    cases: CaseOptions,
    #[command(flatten)]
    pub(super) subject: SubjectOptions,
    #[command(flatten)]
    reports: Reports,
}

impl Replay {
    pub fn run(&self) -> Result<u8> {
        self.reports.prepare()?;
        let outcome = self.replay()?;
        self.reports.finish(outcome)
    }

    fn replay(&self) -> Result<Outcome> {
        let (reproducer, progress) = (self.subject.reproducer(), Progress::new());
        let (mut sandbox, mut outcome) = (Sandbox::new(self.subject.device), Outcome::default());
        for path in &self.paths {
            let compared = outcome.tally.compared;
            for file in files_under(path)? {
                let Some(case) = self.cases.load(&file, &mut sandbox)? else {
                    continue;
                };
                let verdict = sandbox.check(&case)?;
                outcome.tally.count(&verdict);
                outcome.note(&verdict);
                match verdict {
                    Verdict::Finding(finding) => {
                        let recorded = reproducer.record(
                            Failing {
                                case,
                                finding: *finding,
                            },
                            &file,
                        );
                        progress.print(&format!("{}\n", report::describe_recorded(&recorded)));
                        outcome.findings.push(recorded);
                    }
                    // A case that someone wrote down is meant to get a verdict; a raw input is not.
                    Verdict::Inconclusive(_) if file.extension().is_some() => {
                        outcome
                            .unchecked
                            .insert(format!("not checked: {}", file.display()));
                    }
                    _ => {}
                }
                progress.show(
                    "replay",
                    &outcome.tally,
                    reproducer.started.elapsed(),
                    outcome.findings.len(),
                );
            }
            if outcome.tally.compared == compared {
                outcome.unchecked.insert(format!(
                    "not checked: no case in {} was compared",
                    path.display()
                ));
            }
        }
        Ok(outcome)
    }
}
