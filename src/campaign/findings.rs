//! What becomes of a finding: it is saved at once, and shrunk and reported beside the fuzzing.

use std::cell::Cell;
use std::collections::VecDeque;
use std::sync::{Condvar, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use anyhow::Result;

use super::fuzz::{Campaign, Run};
use super::saved::{finding_file, is_same_finding, place, stem};
use super::{Budget, Recorded, Sandbox, investigate, write_whole};
use crate::shrink::Failing;
use crate::{Case, Finding, Verdict, report, source};

/// After the fuzzing of a timed run, all shrinking together gets this long, or a tenth of the run.
const MIN_OVERTIME: Duration = Duration::from_secs(10);

const CUT_SHORT: &str =
    "shrinking was cut short; the next run or the `shrink` command goes on with it";

/// The findings that wait to be shrunk.
#[derive(Default)]
pub struct Queue {
    waiting: Mutex<Waiting>,
    changed: Condvar,
}

#[derive(Default)]
struct Waiting {
    findings: VecDeque<Recorded>,
    /// When the fuzzing ended.
    closed: Option<Instant>,
}

impl Queue {
    fn waiting(&self) -> MutexGuard<'_, Waiting> {
        self.waiting.lock().expect("no holder panics")
    }

    pub fn push(&self, recorded: Recorded) {
        self.waiting().findings.push_back(recorded);
        self.changed.notify_one();
    }

    pub fn close(&self) {
        self.waiting().closed = Some(Instant::now());
        self.changed.notify_all();
    }

    /// New findings come before known ones.
    fn pop(&self) -> Option<Recorded> {
        let is_idle =
            |waiting: &mut Waiting| waiting.findings.is_empty() && waiting.closed.is_none();
        let waiting = self.changed.wait_while(self.waiting(), is_idle);
        let findings = &mut waiting.expect("no holder panics").findings;
        let new = findings
            .iter()
            .position(|recorded| recorded.issue.is_none());
        findings.remove(new.unwrap_or(0))
    }
}

impl Run<'_> {
    pub fn has_recorded(&self, case: &Case, finding: &Finding) -> bool {
        let identity = self.campaign.known.identity(case, finding);
        self.state().recorded.contains_key(&identity)
    }

    /// Whether a finding with the same cause is on record, as a known one or as a new one.
    pub fn has_cause(&self, finding: &Finding) -> bool {
        let cause = finding.cause();
        self.state()
            .recorded
            .keys()
            .any(|(other, ..)| *other == cause)
    }

    /// The record for a finding, with no file yet, unless it is one that the run already has.
    pub fn admit(&self, target: &str, failing: Failing) -> Option<Recorded> {
        let known = &self.campaign.known;
        let identity = known.identity(&failing.case, &failing.finding);
        let mut state = self.state();
        let targets = state.recorded.entry(identity).or_default();
        let is_news = targets.is_empty();
        targets.insert(target.into());
        drop(state);
        is_news.then(|| Recorded {
            target: target.into(),
            ..self
                .campaign
                .reproducer
                .record(failing, "".as_ref())
                .among(known)
        })
    }

    pub fn record(&self, target: &str, case: Case, verdict: Verdict) {
        self.state().outcome.note(&verdict);
        let Verdict::Finding(finding) = verdict else {
            return;
        };
        let finding = *finding;
        let Some(mut recorded) = self.admit(target, Failing { case, finding }) else {
            return;
        };
        // Saved before it shrinks, so that nothing is lost if the run ends meanwhile.
        let folder = self.campaign.store.findings();
        let text = self.text_of(&recorded);
        match place(&folder, &stem(&recorded.failing()), &text, is_same_finding) {
            Ok(path) => self.campaign.reproducer.locate(&mut recorded, &path),
            Err(error) => {
                // The report has only the start of a long case, and no header.
                (self.progress).print(&format!("\nThis finding could not be saved:\n{text}"));
                recorded.reproduce = "its case could not be saved".into();
                self.attempt(Err(error));
            }
        }
        self.queue.push(recorded);
    }

    fn text_of(&self, recorded: &Recorded) -> String {
        let Campaign {
            reproducer, store, ..
        } = self.campaign;
        finding_file(recorded, &reproducer.subject(), &store.findings())
    }

    /// Shrinks and reports findings until the fuzzing has ended and none is left.
    pub fn shrink_findings(&self) {
        let mut sandbox = Sandbox::new(self.campaign.reproducer.device);
        while let Some(mut recorded) = self.queue.pop() {
            let was_shrunk = recorded.shrunk;
            if !was_shrunk {
                self.attempt(self.shrink(&mut recorded, &mut sandbox));
            }
            if let Ok(old) = std::fs::read(&recorded.path) {
                let (old, text) = (source::decode(&old), self.text_of(&recorded));
                // A finished file stays as it is, with whatever someone has noted in it.
                if old != text && !(was_shrunk && is_same_finding(&old, &text)) {
                    self.attempt(write_whole(&recorded.path, text.as_bytes()));
                }
            }
            if !recorded.shrunk && !recorded.flaky {
                recorded.finding.details.push(CUT_SHORT.into());
            }
            if recorded.issue.is_none() {
                (self.campaign.known).explain(&recorded.case, &mut recorded.finding);
            }
            (self.progress).print(&format!("\n{}\n", report::describe_recorded(&recorded)));
            self.state().outcome.findings.push(recorded);
        }
    }

    fn shrink(&self, recorded: &mut Recorded, sandbox: &mut Sandbox) -> Result<()> {
        let (began, was_stopped) = (Instant::now(), Cell::new(false));
        let must_stop = || {
            was_stopped.set(was_stopped.get() || self.is_interrupted() || self.is_late(began));
            was_stopped.get()
        };
        if must_stop() {
            return Ok(());
        }
        match investigate(
            &self.campaign.known,
            sandbox,
            &recorded.failing(),
            must_stop,
        )? {
            None => recorded.flaky = true,
            Some(Failing { case, finding }) => {
                (recorded.case, recorded.finding) = (case, finding);
                recorded.shrunk = !was_stopped.get();
            }
        }
        Ok(())
    }

    /// Whether a finding has had its share of the time that is left to those that wait. A run of
    /// so many cases must not read the clock.
    fn is_late(&self, began: Instant) -> bool {
        let Budget::Time(time) = self.campaign.budget else {
            return false;
        };
        let (overtime, waiting) = (MIN_OVERTIME.max(time / 10), self.queue.waiting());
        let left = match waiting.closed {
            Some(closed) => overtime.saturating_sub(closed.elapsed()),
            None => overtime.saturating_add(time.saturating_sub(self.started.elapsed())),
        };
        began.elapsed() * waiting.findings.len().div_ceil(self.campaign.jobs) as u32 >= left
    }
}
