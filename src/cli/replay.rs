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
        let mut outcome = Outcome::default();
        if let Err(error) = self.replay(&mut outcome) {
            outcome.fail(&error);
        }
        self.reports.finish(outcome)
    }

    /// Goes on past a bad file, so that it hides no finding in another.
    fn replay(&self, outcome: &mut Outcome) -> Result<()> {
        let (reproducer, progress) = (self.subject.reproducer(), Progress::new());
        let mut sandbox = Sandbox::new(self.subject.device);
        for path in &self.paths {
            let compared = outcome.tally.compared;
            for file in files_under(path)
                .map_err(|error| outcome.fail(&error))
                .unwrap_or_default()
            {
                let Ok(Some(case)) = self
                    .cases
                    .load(&file, &mut sandbox)
                    .map_err(|error| outcome.fail(&error))
                else {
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
                    // One corpus serves subjects of every family.
                    Verdict::Unsupported(what) if what == format!("{} cases", case.family()) => {}
                    // A case that someone wrote down is meant to get a verdict; a raw input is not.
                    Verdict::Inconclusive(_) | Verdict::Unsupported(_)
                        if file.extension().is_some() =>
                    {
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
        Ok(())
    }
}
