//! Going on from the findings that an earlier run saved. Each is checked again, and none is deleted.

use std::path::Path;

use anyhow::Result;

use super::Sandbox;
use super::fuzz::Run;
use super::saved::Saved;
use crate::isolation::cases;
use crate::shrink::Failing;
use crate::{Case, Verdict};

impl Run<'_> {
    pub fn resume(&self, sandbox: &mut Sandbox) -> Result<()> {
        let (mut of_others, mut changed) = (0, Vec::new());
        let paths = self.campaign.store.saved_findings()?;
        for path in paths.iter().take_while(|_| !self.is_interrupted()) {
            // A bad file must hide no finding in another.
            match Saved::read(path) {
                Ok(saved) => {
                    of_others += usize::from(!self.recheck(&saved, sandbox, &mut changed)?)
                }
                Err(error) => self.state().outcome.fail(&error),
            }
        }
        // Last, so that a cause which has a file of its own keeps that one's case.
        for (target, case, verdict) in changed {
            self.record(&target, case, verdict);
        }
        if of_others > 0 {
            let folder = self.campaign.store.findings();
            self.state().outcome.notes.insert(format!(
                "left out {of_others} of the findings in {}, which are of other targets",
                folder.display()
            ));
        }
        Ok(())
    }

    /// Says whether the finding is of this run's targets. One that is no longer what its file says
    /// goes to `changed`, and the file stays as it is.
    fn recheck(
        &self,
        saved: &Saved,
        sandbox: &mut Sandbox,
        changed: &mut Vec<(String, Case, Verdict)>,
    ) -> Result<bool> {
        let campaign = self.campaign;
        let named = campaign
            .targets
            .iter()
            .find(|target| saved.says("target", target) == Some(true));
        let note = |what: String| {
            let note = format!("the saved finding {} {what}", saved.path.display());
            self.state().outcome.notes.insert(note);
        };
        let target = match (&saved.case, named) {
            (_, Some(target)) => Some(target),
            // A table's name as a target depends on the other files that are fuzzed with it.
            (Case::Kernel(case), _) => (campaign.targets.iter())
                .find(|target| target.rsplit(':').next() == Some(&case.table)),
            // Someone has put it there.
            _ => (campaign.targets.first()).filter(|first| saved.says("target", first).is_none()),
        };
        let Some(target) = target else {
            return Ok(false);
        };
        let case = match cases::parse(&saved.text, &saved.path) {
            Ok(Case::Kernel(case))
                if !(campaign.kernel_files.iter()).any(|file| file == Path::new(&case.file)) =>
            {
                return Ok(false);
            }
            Ok(case) => case,
            Err(error) if error.root_cause().to_string().starts_with("cannot find") => {
                (self.state().outcome.unchecked).insert(format!("not checked: {error:#}"));
                return Ok(true);
            }
            // As when a `require` has been added to rule it out.
            Err(error) => {
                note(format!("no longer fits: {}", error.root_cause()));
                return Ok(true);
            }
        };
        let is_own = saved.says("subject", &campaign.reproducer.subject()) == Some(true);
        match sandbox.check(&case)? {
            verdict @ Verdict::Finding(_) if !is_own => {
                changed.push((target.clone(), case, verdict))
            }
            Verdict::Finding(finding) if saved.says("cause", &finding.cause()) != Some(true) => {
                note("now fails by another cause".into());
                changed.push((target.clone(), case, Verdict::Finding(finding)));
            }
            Verdict::Finding(finding) => {
                let finding = *finding;
                if let Some(mut recorded) = self.admit(target, Failing { case, finding }) {
                    recorded.shrunk = saved.is_shrunk();
                    campaign.reproducer.locate(&mut recorded, &saved.path);
                    self.queue.push(recorded);
                }
            }
            Verdict::Agree(_) if !is_own => note("does not happen with this subject".into()),
            Verdict::Agree(_) => note("no longer reproduces".into()),
            Verdict::Unsupported(what) => note(format!("is unsupported by the subject: {what}")),
            verdict => {
                let outcome = &mut self.state().outcome;
                outcome.note(&verdict);
                (outcome.unchecked).insert(format!("not checked: {}", saved.path.display()));
            }
        }
        Ok(true)
    }
}
