//! The supervisor of `fuzz`: it goes on from the store, and runs the jobs and their shrinkers.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard};
use std::time::{Duration, Instant};

use anyhow::Result;

use super::findings::Queue;
use super::runner::Runner;
use super::schedule::Schedule;
use super::{Budget, Outcome, Reproducer, Sandbox, Store, Tally, files};
use crate::coverage::Coverage;
use crate::isolation::process::Process;
use crate::isolation::protocol::Request;
use crate::known::{Identity, Known};
use crate::report::progress::Progress;

/// A few huge cases may all be inconclusive by chance. So many are not.
const ENOUGH_HUGE: u64 = 10;

pub struct Campaign<'a> {
    pub targets: Vec<String>,
    /// The kernel files that some of the targets are from, as absolute paths.
    pub kernel_files: Vec<std::path::PathBuf>,
    pub budget: Budget,
    pub seed: u64,
    /// Sets this run's cases apart from those of the other shards.
    pub shard: u64,
    pub jobs: usize,
    pub wants_coverage: bool,
    pub known: Known,
    pub store: Store,
    pub reproducer: Reproducer,
    pub interrupted: &'a AtomicBool,
}

/// A campaign that is under way.
pub(super) struct Run<'a> {
    pub campaign: &'a Campaign<'a>,
    pub progress: Progress,
    pub started: Instant,
    pub queue: Queue,
    /// Set by an error that the run cannot go on past.
    is_broken: AtomicBool,
    state: Mutex<State>,
}

pub(super) struct State {
    pub outcome: Outcome,
    /// Each finding so far, with the targets that have met it.
    pub recorded: BTreeMap<Identity, BTreeSet<String>>,
    pub rarity: HashMap<u64, u32>,
    pub schedule: Schedule,
    pub targets: Vec<Target>,
}

#[derive(Default)]
pub(super) struct Target {
    pub tally: Tally,
    pub time: Duration,
    pub workers_started: u64,
    /// How many cases it had when one last cost a worker.
    pub last_loss: u64,
    /// Its workers that wait for a turn, each with the memory that it holds.
    pub waiting: Vec<(Process, u64)>,
}

impl Campaign<'_> {
    /// The worker in `sandbox`, if it has one, is put to use.
    pub fn run(&self, mut sandbox: Sandbox) -> Result<Outcome> {
        (self.targets.iter()).try_for_each(|target| files::writable(&self.store.corpus(target)))?;
        let run = Run {
            campaign: self,
            progress: Progress::new(),
            started: Instant::now(),
            queue: Queue::default(),
            is_broken: AtomicBool::new(false),
            state: Mutex::new(State {
                outcome: Outcome::default(),
                recorded: BTreeMap::new(),
                rarity: HashMap::new(),
                schedule: Schedule::new(self.targets.len(), self.jobs),
                targets: self.targets.iter().map(|_| Target::default()).collect(),
            }),
        };
        if self.wants_coverage {
            run.cover(sandbox.coverage(&Request::Survey)?);
        }
        run.attempt(run.resume(&mut sandbox));
        let others = std::iter::repeat_with(|| Sandbox::new(self.reproducer.device));
        let sandboxes = [sandbox].into_iter().chain(others).take(self.jobs);
        std::thread::scope(|scope| {
            let run = &run;
            for _ in 0..self.jobs {
                scope.spawn(|| run.shrink_findings());
            }
            let jobs: Vec<_> = (sandboxes.enumerate())
                .map(|(job, sandbox)| {
                    scope.spawn(move || run.attempt(Runner::new(run, sandbox).run(job)))
                })
                .collect();
            let ended: Vec<_> = jobs.into_iter().map(|job| job.join()).collect();
            run.close_targets();
            run.queue.close();
            assert!(ended.iter().all(Result::is_ok), "a job panicked");
        });
        let State {
            mut outcome,
            mut recorded,
            ..
        } = run.state.into_inner().expect("no holder panics");
        for found in &mut outcome.findings {
            let identity = self.known.identity(&found.case, &found.finding);
            found.also_in = recorded.remove(&identity).unwrap_or_default();
        }
        outcome.seed = Some(self.seed);
        (outcome.findings).sort_by(|a, b| a.first_seen_seconds.total_cmp(&b.first_seen_seconds));
        Ok(outcome)
    }
}

impl Run<'_> {
    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().expect("no holder panics")
    }

    pub fn is_interrupted(&self) -> bool {
        self.campaign.interrupted.load(Relaxed)
    }

    pub fn must_stop(&self) -> bool {
        self.is_interrupted() || self.is_broken.load(Relaxed)
    }

    pub fn cover(&self, news: Coverage) {
        (self.state().outcome.coverage).merge(news, self.started.elapsed());
    }

    /// An error ends the fuzzing, and what was found is still reported.
    pub fn attempt(&self, result: Result<()>) {
        if let Err(error) = result {
            self.state().outcome.fail(&error);
            self.is_broken.store(true, Relaxed);
        }
    }

    /// Ends the workers, and says what each target came to.
    fn close_targets(&self) {
        let targets = std::mem::take(&mut self.state().targets);
        for (name, Target { tally, time, .. }) in self.campaign.targets.iter().zip(targets) {
            let outcome = &mut self.state().outcome;
            self.progress.finish_target(name, &tally, time);
            outcome.targets.push((name.clone(), tally));
            if tally.known > 0 {
                outcome.notes.insert(format!(
                    "{} of the {} compared cases of {name} stopped at a known finding, which may hide others",
                    tally.known, tally.compared
                ));
            }
            let gap = match tally {
                _ if self.is_interrupted() => "the run was interrupted".into(),
                _ if self.must_stop() => continue,
                Tally { compared: 0, .. } => format!("no case of {name} was compared"),
                Tally {
                    known: 1..,
                    passed: 0,
                    ..
                } => format!("no case of {name} got past a known finding"),
                _ if tally.is_all_refusals() => {
                    format!("every compared case of {name} was a refusal")
                }
                Tally {
                    huge: 0,
                    huge_safe: 1..,
                    ..
                } => {
                    outcome.notes.insert(format!(
                        "past 2^31, {name} was checked for safety only, and not for its values"
                    ));
                    continue;
                }
                Tally {
                    huge: 0,
                    huge_inconclusive: count @ ENOUGH_HUGE..,
                    ..
                } => {
                    format!("none of the {count} cases of {name} past 2^31 could be run to its end")
                }
                _ => continue,
            };
            outcome.unchecked.insert(format!("not checked: {gap}"));
        }
    }
}
