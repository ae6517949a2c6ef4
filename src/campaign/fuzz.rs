//! The supervisor of `fuzz`: it shares the budget out among targets and jobs.

use std::collections::{BTreeSet, HashMap};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard};
use std::time::{Duration, Instant};

use super::runner::Runner;
use super::{Outcome, Reproducer, Store, Tally};
use crate::report::progress::Progress;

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
pub(super) struct State {
    pub outcome: Outcome,
    pub causes: BTreeSet<String>,
    pub rarity: HashMap<u64, u32>,
    /// What each job has done on the current target.
    pub tallies: Vec<Tally>,
}

impl Budget {
    /// The part at `index` of `parts` equal ones.
    pub(super) fn share(self, index: usize, parts: usize) -> Self {
        match self {
            Self::Time(time) => Self::Time(time / parts as u32),
            Self::Cases(cases) => {
                Self::Cases(cases / parts as u64 + u64::from((index as u64) < cases % parts as u64))
            }
        }
    }
}

impl Campaign<'_> {
    pub fn run(&self) -> Outcome {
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
                for job in 0..self.jobs {
                    let round = &round;
                    scope.spawn(move || {
                        Runner::new(round, job)
                            .run(budget)
                            .map_err(|error| round.state().outcome.fail(&error))
                    });
                }
            });
            let tally = round.tally();
            let outcome = &mut round.state().outcome;
            progress.finish_target(
                target,
                &tally,
                round.started.elapsed(),
                outcome.findings.len(),
            );
            outcome.tally += tally;
            if self.interrupted.load(Relaxed) {
                outcome.unchecked.insert(format!(
                    "not checked: the run was interrupted during {target}"
                ));
            } else if tally.compared == 0 {
                outcome
                    .unchecked
                    .insert(format!("not checked: no case of {target} was compared"));
            }
            if self.interrupted.load(Relaxed) || !outcome.errors.is_empty() {
                break;
            }
        }
        state.into_inner().expect("no holder panics").outcome
    }
}

/// The fuzzing of one target.
pub(super) struct Round<'a> {
    pub campaign: &'a Campaign<'a>,
    state: &'a Mutex<State>,
    pub progress: &'a Progress,
    pub target: &'a str,
    pub started: Instant,
}

impl Round<'_> {
    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().expect("no holder panics")
    }

    pub fn tally(&self) -> Tally {
        let mut total = Tally::default();
        self.state()
            .tallies
            .iter()
            .for_each(|&tally| total += tally);
        total
    }

    pub fn interrupted(&self) -> bool {
        self.campaign.interrupted.load(Relaxed)
    }
}
