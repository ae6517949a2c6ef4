//! The supervisor of `fuzz`: it shares the budget out, keeps workers running and records findings.

use std::collections::{BTreeSet, HashMap};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard};
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use stridefuzz_oracles::{Case, scramble};

use super::investigate::IMPATIENCE;
use super::process::{Event, Process};
use super::protocol::{Job, Reply, Request};
use super::sandbox::patience;
use super::{Outcome, Recorded, Reproducer, Sandbox, Store, Tally, investigate};
use crate::report::{self, progress::Progress};
use crate::shrink::Failing;
use crate::{Finding, Kind, Verdict, entropy, family};

#[derive(Clone, Copy, Debug)]
pub enum Budget {
    Time(Duration),
    Cases(u64),
}

pub struct Campaign<'a> {
    pub targets: Vec<String>,
    pub budget: Budget,
    pub seed: u64,
    pub jobs: usize,
    pub store: Store,
    pub reproducer: Reproducer,
    pub interrupted: &'a AtomicBool,
}

#[derive(Default)]
struct State {
    outcome: Outcome,
    causes: BTreeSet<String>,
    rarity: HashMap<u64, u32>,
    /// What each job has done on the current target.
    tallies: Vec<Tally>,
}

/// Even the rarest kind of request is run now and then, in case it holds a second bug.
const MAX_RARITY: u32 = 14;

impl Budget {
    /// The part at `index` of `parts` equal ones.
    fn share(self, index: usize, parts: usize) -> Self {
        match self {
            Self::Time(time) => Self::Time(time / parts as u32),
            Self::Cases(cases) => {
                Self::Cases(cases / parts as u64 + u64::from((index as u64) < cases % parts as u64))
            }
        }
    }
}

impl Campaign<'_> {
    pub fn run(&self) -> Result<Outcome> {
        let (state, progress) = (Mutex::new(State::default()), Progress::new());
        for (index, target) in self.targets.iter().enumerate() {
            let budget = self.budget.share(index, self.targets.len());
            let round = Round {
                campaign: self,
                state: &state,
                progress: &progress,
                target,
                started: Instant::now(),
            };
            round.state().tallies = vec![Tally::default(); self.jobs];
            std::thread::scope(|scope| {
                let round = &round;
                let jobs: Vec<_> = (0..self.jobs)
                    .map(|job| scope.spawn(move || round.run_job(job, budget)))
                    .collect();
                jobs.into_iter()
                    .try_for_each(|job| job.join().expect("a job does not panic"))
            })?;
            let tally = round.tally();
            let outcome = &mut round.state().outcome;
            progress.finish_target(
                target,
                &tally,
                round.started.elapsed(),
                outcome.findings.len(),
            );
            outcome.tally += tally;
            if tally.compared == 0 {
                outcome
                    .unchecked
                    .insert(format!("not checked: no case of {target} was compared"));
            }
        }
        Ok(state.into_inner().expect("no holder panics").outcome)
    }
}

/// The fuzzing of one target.
struct Round<'a> {
    campaign: &'a Campaign<'a>,
    state: &'a Mutex<State>,
    progress: &'a Progress,
    target: &'a str,
    started: Instant,
}

impl Round<'_> {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().expect("no holder panics")
    }

    fn tally(&self) -> Tally {
        let mut total = Tally::default();
        self.state()
            .tallies
            .iter()
            .for_each(|&tally| total += tally);
        total
    }

    fn interrupted(&self) -> bool {
        self.campaign.interrupted.load(Relaxed)
    }

    /// Runs workers one after another until the budget is spent.
    fn run_job(&self, job: usize, budget: Budget) -> Result<()> {
        let mut sandbox = Sandbox::new(self.campaign.reproducer.device);
        let mut seed =
            self.campaign.seed ^ entropy::hash(self.target.as_bytes()) ^ scramble(job as u64);
        let mut deadline = None;
        while !self.interrupted() {
            let before = self.state().tallies[job];
            let mut worker = Process::start()?;
            let (cases, time) = match (budget, budget.share(job, self.campaign.jobs)) {
                (Budget::Time(time), _) => (
                    u64::MAX,
                    time.saturating_sub(deadline.get_or_insert_with(Instant::now).elapsed()),
                ),
                (_, Budget::Cases(cases)) => (cases.saturating_sub(before.cases()), Duration::MAX),
                _ => unreachable!("a share of cases is cases"),
            };
            if cases == 0 || time.is_zero() {
                break;
            }
            seed = scramble(seed);
            let corpus = std::path::absolute(self.campaign.store.corpus(self.target)?)?.into();
            let (recorded, rarity) = {
                let state = self.state();
                (state.causes.clone(), state.rarity.clone())
            };
            let target = self.target.into();
            worker.send(&Request::Fuzz(Job {
                target,
                seed: seed as u32,
                corpus,
                cases,
                time,
                recorded,
                rarity,
            }));
            if self.follow(worker, job, before, &mut sandbox)? {
                break;
            }
        }
        Ok(())
    }

    /// Follows one worker to its end. Says whether that was the end of the budget.
    fn follow(
        &self,
        mut worker: Process,
        job: usize,
        before: Tally,
        sandbox: &mut Sandbox,
    ) -> Result<bool> {
        loop {
            worker.slot.stop.store(self.interrupted(), Relaxed);
            let event = worker.next_event()?;
            let mut tally = worker.slot.tally();
            tally += before;
            self.state().tallies[job] = tally;
            let findings = self.state().causes.len();
            self.progress
                .show(self.target, &self.tally(), self.started.elapsed(), findings);
            let loss = match event {
                Event::Reply(Reply::Notable {
                    case,
                    verdict: Verdict::Finding(finding),
                }) => {
                    self.record(
                        Failing {
                            case: case.parse()?,
                            finding: *finding,
                        },
                        sandbox,
                    )?;
                    continue;
                }
                Event::Reply(Reply::Notable { verdict, .. }) => {
                    self.state().outcome.note(&verdict);
                    continue;
                }
                Event::Reply(Reply::Worn) => None,
                Event::Reply(_) => return Ok(true),
                Event::Died(finding) => Some(*finding),
                Event::Silence if self.hangs(&mut worker) => Some(worker.hang()),
                Event::Silence => continue,
            };
            let (input, in_case) = (worker.slot.input.get(), worker.slot.in_case.load(Relaxed));
            drop(worker);
            let case = if in_case {
                sandbox.generate(self.target, &input)?
            } else {
                None
            };
            match (case, loss) {
                (Some(case), loss) => self.after_loss(case, loss, job, sandbox)?,
                (None, loss) => {
                    let how = loss
                        .map(|finding| report::describe(&finding, None))
                        .unwrap_or_default();
                    bail!(
                        "a worker on {} was lost between two cases\n{how}",
                        self.target
                    );
                }
            }
            return Ok(false);
        }
    }

    /// A hang that is on record is not waited out in full again.
    fn hangs(&self, worker: &mut Process) -> bool {
        let patience = patience(self.campaign.reproducer.device);
        let is_recorded = self.state().causes.contains(&worker.hang().cause());
        worker.is_stuck(if is_recorded {
            patience / IMPATIENCE
        } else {
            patience
        })
    }

    /// Makes cases like the one that cost a worker rarer, and records its finding if it has one.
    fn after_loss(
        &self,
        case: Case,
        finding: Option<Finding>,
        job: usize,
        sandbox: &mut Sandbox,
    ) -> Result<()> {
        let requests = family::profile(&case).requests;
        let op = finding.as_ref().and_then(|finding| finding.op.as_deref());
        if let Some(&(_, request)) = requests
            .iter()
            .rfind(|(name, _)| Some(*name) == op)
            .or(requests.last())
        {
            let is_hang = finding
                .as_ref()
                .is_some_and(|finding| finding.kind == Kind::Hang);
            let mut state = self.state();
            let rarity = state.rarity.entry(request).or_default();
            *rarity = MAX_RARITY.min(*rarity + if is_hang { 6 } else { 2 });
        }
        let Some(finding) = finding else {
            return Ok(());
        };
        self.state().tallies[job].compared += 1;
        self.record(Failing { case, finding }, sandbox)
    }

    fn record(&self, failing: Failing, sandbox: &mut Sandbox) -> Result<()> {
        if !self.state().causes.insert(failing.finding.cause()) {
            return Ok(());
        }
        let Campaign {
            store, reproducer, ..
        } = self.campaign;
        // Saved before it shrinks, so that nothing is lost if the run ends meanwhile.
        let saved = store.keep(&failing).inspect_err(|_| {
            self.progress
                .print(&report::describe(&failing.finding, Some(&failing.case)))
        })?;
        let mut recorded = reproducer.record(failing.clone(), &saved);
        recorded = match investigate(sandbox, &failing, || self.interrupted())? {
            Some(smallest) => {
                super::write_whole(&saved, super::case_file(&smallest).as_bytes())?;
                Recorded {
                    case: smallest.case,
                    finding: smallest.finding,
                    shrunk: true,
                    ..recorded
                }
            }
            None => Recorded {
                flaky: true,
                ..recorded
            },
        };
        self.progress
            .print(&format!("\n{}\n", report::describe_recorded(&recorded)));
        self.state().outcome.findings.push(recorded);
        Ok(())
    }
}
