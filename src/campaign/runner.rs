//! One job on one target: it keeps a worker running, and records what that finds or dies of.

use std::cell::Cell;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use stridefuzz_oracles::{Case, scramble};

use super::fuzz::Round;
use super::{Budget, Campaign, Recorded, Sandbox, investigate};
use crate::isolation::investigate::IMPATIENCE;
use crate::isolation::process::{Event, Launch, Process, verdict_on_loss};
use crate::isolation::protocol::{Job, Reply, Request};
use crate::isolation::sandbox::patience;
use crate::shrink::Failing;
use crate::{Finding, Kind, Verdict, entropy, family, report};

/// Even the rarest kind of request is run now and then, in case it holds a second bug.
const MAX_RARITY: u32 = 14;

/// Workers lost outside any case, after which the set-up counts as broken.
const MAX_STRAY_LOSSES: usize = 20;

/// In a timed run, a finding shrinks for as long as the run at most, or for this long.
const MIN_SHRINKING: Duration = Duration::from_secs(10);

pub struct Runner<'a> {
    round: &'a Round<'a>,
    job: usize,
    sandbox: Sandbox,
    /// Time that was lost to the first wait for a hang and to shrinking a crash. The budget is for
    /// fuzzing, or one hang would use it all.
    excused: Duration,
    stray_losses: usize,
}

impl<'a> Runner<'a> {
    pub fn new(round: &'a Round<'a>, job: usize) -> Self {
        Self {
            round,
            job,
            sandbox: Sandbox::new(round.campaign.reproducer.device),
            excused: Duration::ZERO,
            stray_losses: 0,
        }
    }

    /// Runs workers one after another until the budget is spent.
    pub fn run(&mut self, budget: Budget) -> Result<()> {
        let Round {
            campaign, target, ..
        } = *self.round;
        let mut seed = campaign.seed ^ entropy::hash(target.as_bytes()) ^ scramble(self.job as u64);
        let corpus = std::path::absolute(campaign.store.corpus(target)?)?;
        let mut started = None;
        while !self.round.interrupted() {
            let mut worker = Process::start(&Launch::default())?;
            let spent = started
                .get_or_insert_with(Instant::now)
                .elapsed()
                .saturating_sub(self.excused);
            let state = self.round.state();
            let (cases, time) = match (budget, budget.share(self.job, campaign.jobs)) {
                (Budget::Time(time), _) => (u64::MAX, time.saturating_sub(spent)),
                (_, Budget::Cases(cases)) => (
                    cases.saturating_sub(state.tallies[self.job].cases()),
                    Duration::MAX,
                ),
                _ => unreachable!("a share of cases is cases"),
            };
            if cases == 0 || time.is_zero() {
                break;
            }
            seed = scramble(seed);
            let (recorded, rarity) = (state.causes.clone(), state.rarity.clone());
            drop(state);
            worker.send(&Request::Fuzz(Job {
                target: target.into(),
                seed: seed as u32,
                corpus: corpus.clone().into(),
                cases,
                time,
                recorded,
                rarity,
            }));
            if self.follow(worker)? {
                break;
            }
        }
        Ok(())
    }

    /// Follows one worker to its end. Says whether that was the end of the budget.
    fn follow(&mut self, mut worker: Process) -> Result<bool> {
        let round = self.round;
        let before = round.state().tallies[self.job];
        let loss = loop {
            worker.slot.stop.store(round.interrupted(), Relaxed);
            let event = worker.next_event()?;
            let mut tally = worker.slot.tally();
            tally += before;
            round.state().tallies[self.job] = tally;
            let findings = round.state().causes.len();
            round.progress.show(
                round.target,
                &round.tally(),
                round.started.elapsed(),
                findings,
            );
            match event {
                Event::Reply(Reply::Notable {
                    case,
                    verdict,
                    seen,
                }) => self.record(case.parse()?, verdict, seen.elapsed().unwrap_or_default())?,
                Event::Reply(Reply::Worn) => break None,
                Event::Reply(_) => return Ok(true),
                Event::Died(finding) => break Some(*finding),
                Event::Silence if self.hangs(&mut worker) => break Some(worker.hang()),
                Event::Silence => {}
            }
        };
        let (input, in_case) = (worker.slot.input.get(), worker.slot.in_case.load(Relaxed));
        let is_hang = loss
            .as_ref()
            .is_some_and(|finding| finding.kind == Kind::Hang);
        let lost_at = if is_hang {
            worker.last_progress()
        } else {
            Instant::now()
        };
        drop(worker);
        let findings = round.state().causes.len();
        match in_case
            .then(|| self.sandbox.generate(round.target, &input))
            .transpose()?
            .flatten()
        {
            Some(case) => self.after_loss(case, loss)?,
            None => self.after_stray_loss(loss)?,
        }
        if round.state().causes.len() > findings {
            self.excused += lost_at.elapsed();
        }
        Ok(false)
    }

    /// A hang that is on record is not waited out in full again.
    fn hangs(&self, worker: &mut Process) -> bool {
        let patience = patience(self.round.campaign.reproducer.device);
        let is_recorded = self.round.state().causes.contains(&worker.hang().cause());
        worker.is_stuck(if is_recorded {
            patience / IMPATIENCE
        } else {
            patience
        })
    }

    fn after_stray_loss(&mut self, finding: Option<Finding>) -> Result<()> {
        let finding =
            finding.unwrap_or_else(|| Finding::new(Kind::Crash, "the subject stops working"));
        self.stray_losses += 1;
        ensure!(
            self.stray_losses < MAX_STRAY_LOSSES,
            "workers keep being lost between cases\n{}",
            report::describe(&finding, None)
        );
        let note = format!("a worker was lost between two cases: {}", finding.title);
        let outcome = &mut self.round.state().outcome;
        // Unless it was killed from outside, an earlier case may have done harm that nothing saw.
        if was_killed(&finding) {
            outcome.notes.insert(note)
        } else {
            outcome.unchecked.insert(note)
        };
        Ok(())
    }

    /// Makes cases like the one that cost a worker rarer, and records its finding if it has one.
    fn after_loss(&mut self, case: Case, finding: Option<Finding>) -> Result<()> {
        let verdict = match finding {
            // People, and a kernel short of memory, kill innocent workers too.
            Some(finding) if was_killed(&finding) => Some(self.sandbox.check(&case)?),
            finding => finding.map(|finding| verdict_on_loss(finding, &case)),
        };
        let finding = verdict.as_ref().and_then(Verdict::finding);
        let requests = family::profile(&case).requests;
        let op = finding.and_then(|finding| finding.op.as_deref());
        let request = requests
            .iter()
            .rfind(|(name, _)| Some(*name) == op)
            .or(requests.last());
        if let Some(&(_, request)) = request.filter(|_| !matches!(verdict, Some(Verdict::Agree(_))))
        {
            let is_hang = finding.is_some_and(|finding| finding.kind == Kind::Hang);
            let mut state = self.round.state();
            let rarity = state.rarity.entry(request).or_default();
            *rarity = MAX_RARITY.min(*rarity + if is_hang { 6 } else { 2 });
        }
        let Some(verdict) = verdict else {
            return Ok(());
        };
        self.round.state().tallies[self.job].count(&verdict);
        self.record(case, verdict, Duration::ZERO)
    }

    /// A verdict has an `age` if it waited while an earlier finding was shrunk.
    fn record(&mut self, case: Case, verdict: Verdict, age: Duration) -> Result<()> {
        let round = self.round;
        round.state().outcome.note(&verdict);
        let failing = match verdict {
            Verdict::Finding(finding) if round.state().causes.insert(finding.cause()) => Failing {
                case,
                finding: *finding,
            },
            _ => return Ok(()),
        };
        let Campaign {
            store, reproducer, ..
        } = round.campaign;
        // Saved before it shrinks, so that nothing is lost if the run ends meanwhile.
        let saved = store.keep(&failing).inspect_err(|_| {
            round
                .progress
                .print(&report::describe(&failing.finding, Some(&failing.case)))
        })?;
        let mut recorded = reproducer.record(failing.clone(), &saved);
        recorded.first_seen_seconds = (recorded.first_seen_seconds - age.as_secs_f64()).max(0.0);
        // A run of so many cases must not read the clock.
        let (began, was_stopped) = (Instant::now(), Cell::new(false));
        let is_late = || matches!(round.campaign.budget, Budget::Time(time) if began.elapsed() > time.max(MIN_SHRINKING));
        let must_stop = || {
            was_stopped.set(was_stopped.get() || round.interrupted() || is_late());
            was_stopped.get()
        };
        let shrunk = investigate(&mut self.sandbox, &failing, must_stop).and_then(|smallest| {
            match smallest {
                None => recorded.flaky = true,
                Some(smallest) => {
                    super::write_whole(
                        &saved,
                        super::case_file(&smallest, saved.parent().unwrap_or(&saved)).as_bytes(),
                    )?;
                    recorded = Recorded {
                        case: smallest.case,
                        finding: smallest.finding,
                        shrunk: !was_stopped.get(),
                        ..recorded.clone()
                    };
                }
            }
            Ok(())
        });
        if was_stopped.get() {
            recorded
                .finding
                .details
                .push("shrinking was cut short; the `shrink` command goes on with it".into());
        }
        round
            .progress
            .print(&format!("\n{}\n", report::describe_recorded(&recorded)));
        round.state().outcome.findings.push(recorded);
        shrunk
    }
}

fn was_killed(finding: &Finding) -> bool {
    finding.kind == Kind::Crash
        && ["SIGKILL", "SIGTERM"]
            .iter()
            .any(|signal| finding.title.ends_with(signal))
}
