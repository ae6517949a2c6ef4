//! `stridefuzz replay`

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use anyhow::Result;
use clap::Args;

use super::cases::{CaseOptions, KnownOption, files_under};
use super::{Reports, SubjectOptions};
use crate::campaign::saved::Saved;
use crate::campaign::{Outcome, Recorded, Reproducer, Sandbox, Tally};
use crate::isolation::protocol::Request;
use crate::known::Known;
use crate::report::{self, progress::Progress};
use crate::shrink::Failing;
use crate::{Case, Verdict};

const EXAMPLES: &str = "\
Examples:
  stridefuzz replay                          every case under corpus/
  stridefuzz replay stridefuzz-out/findings --known known.toml
  stridefuzz replay fuzz/artifacts/reshape/crash-1a2b";

#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Replay {
    /// Case files, libFuzzer's inputs, or folders of them
    #[arg(value_name = "PATH", default_value = "corpus")]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    pub(super) cases: CaseOptions,
    #[command(flatten)]
    known: KnownOption,
    #[command(flatten)]
    pub(super) subject: SubjectOptions,
    #[command(flatten)]
    pub(super) reports: Reports,
}

impl Replay {
    pub fn run(&self) -> Result<u8> {
        let mut run = Run {
            options: &self.cases,
            interrupted: super::fuzz::catch_interrupts()?,
            known: self.known.read()?,
            wants_coverage: self.reports.wants_coverage(),
            reproducer: self.subject.reproducer(),
            sandbox: Sandbox::new(self.subject.device),
            progress: Progress::new(),
            outcome: Outcome::default(),
        };
        if let Err(error) = run.all(&self.paths) {
            run.outcome.fail(&error);
        }
        // The worker's time counts once it has ended.
        drop((run.sandbox, run.progress));
        self.reports.finish(run.outcome)
    }
}

struct Run<'a> {
    options: &'a CaseOptions,
    interrupted: &'a AtomicBool,
    known: Known,
    wants_coverage: bool,
    reproducer: Reproducer,
    sandbox: Sandbox,
    progress: Progress,
    outcome: Outcome,
}

impl Run<'_> {
    fn all(&mut self, paths: &[PathBuf]) -> Result<()> {
        self.cover(&Request::Survey)?;
        paths.iter().try_for_each(|path| self.path(path))?;
        if self.interrupted.load(Relaxed) {
            (self.outcome.unchecked).insert("not checked: the run was interrupted".into());
        } else {
            self.note_stale();
        }
        self.cover(&Request::Coverage)
    }

    fn cover(&mut self, request: &Request) -> Result<()> {
        if self.wants_coverage {
            let news = self.sandbox.coverage(request)?;
            (self.outcome.coverage).merge(news, self.reproducer.started.elapsed());
        }
        Ok(())
    }

    /// Goes on past a bad file, so that it hides no finding in another.
    fn path(&mut self, path: &Path) -> Result<()> {
        let (name, before) = (path.display().to_string(), self.outcome.tally);
        let files = files_under(path).map_err(|error| self.unreadable(path, &error));
        for file in files.unwrap_or_default() {
            if self.interrupted.load(Relaxed) {
                break;
            }
            self.note_subject(&file);
            match self.options.load(&file, &mut self.sandbox) {
                Ok(Some(case)) => self.case(case, file, &name)?,
                Ok(None) => {}
                Err(error) => self.unreadable(&file, &error),
            }
            let Outcome {
                tally, findings, ..
            } = &self.outcome;
            (self.progress).show(
                "replay",
                tally,
                self.reproducer.started.elapsed(),
                findings.len(),
            );
        }
        let tally: Tally = self.outcome.tally.since(before);
        if tally.compared == 0 {
            (self.outcome.unchecked).insert(format!("not checked: no case in {name} was compared"));
        }
        self.outcome.targets.push((name, tally));
        Ok(())
    }

    /// A finding that passes on another subject has not been fixed.
    fn note_subject(&mut self, file: &Path) {
        let own = self.reproducer.subject();
        if let Ok(saved) = Saved::read(file)
            && saved.says("subject", &own) == Some(false)
            && let Some(other) = saved.subject()
        {
            (self.outcome.notes).insert(format!(
                "a case that was found with `{other}` was replayed with `{own}`"
            ));
        }
    }

    fn unreadable(&mut self, path: &Path, error: &anyhow::Error) {
        self.outcome.fail(error);
        (self.outcome.files).push((path.into(), Err(format!("{error:#}"))));
    }

    fn case(&mut self, case: Case, file: PathBuf, target: &str) -> Result<()> {
        // Before each case, since a new worker collects nothing until it has been asked.
        self.cover(&Request::Coverage)?;
        let (verdict, outcome) = (self.sandbox.check(&case)?, &mut self.outcome);
        outcome.tally.count(&case, &verdict);
        outcome.note(&verdict);
        match &verdict {
            Verdict::Finding(finding) => {
                let finding = (**finding).clone();
                let recorded = self.reproducer.record(Failing { case, finding }, &file);
                let mut recorded = Recorded {
                    target: target.into(),
                    ..recorded.among(&self.known)
                };
                if recorded.issue.is_none() {
                    self.known.explain(&recorded.case, &mut recorded.finding);
                }
                (self.progress).print(&format!("{}\n", report::describe_recorded(&recorded)));
                outcome.findings.push(recorded);
            }
            // One corpus serves subjects of every family.
            Verdict::Unsupported(what) if *what == format!("{} cases", case.family()) => {}
            // A case that someone wrote down is meant to get a verdict; a raw input is not.
            Verdict::Inconclusive(_) | Verdict::Unsupported(_) if file.extension().is_some() => {
                (outcome.unchecked).insert(format!("not checked: {}", file.display()));
            }
            _ => {}
        }
        outcome.files.push((file, Ok(verdict)));
        Ok(())
    }

    fn note_stale(&mut self) {
        let Outcome {
            findings,
            notes,
            stale,
            ..
        } = &mut self.outcome;
        let findings = findings.iter().map(|found| (&found.case, &found.finding));
        for (number, issue) in self.known.stale(findings) {
            notes.insert(format!(
                "known entry {number} no longer reproduces in any replayed case: {issue}"
            ));
            stale.push(issue.into());
        }
    }
}
