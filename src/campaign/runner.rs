//! One job: it gives targets their turns, and records what their workers find or die of.

use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use stridefuzz_oracles::{Case, scramble};

use super::fuzz::Run;
use super::schedule::Turn;
use super::{Budget, Sandbox, Tally, corpus};
use crate::isolation::investigate::IMPATIENCE;
use crate::isolation::process::{Event, Process, is_poisoned, verdict_on_loss, was_killed};
use crate::isolation::protocol::{Job, Reply, Request};
use crate::isolation::sandbox::patience;
use crate::{Finding, Kind, Verdict, entropy, family, report};

/// Even the rarest kind of request is run now and then, in case it holds a second bug.
const MAX_RARITY: u32 = 14;

/// Workers lost in a row outside any case, after which the set-up counts as broken.
const MAX_STRAY_LOSSES: usize = 20;

/// How many turns a target has on average, if its worker can wait between them and if it cannot.
const TURNS: [u64; 2] = [8, 2];

/// Limits on the workers that wait, and on their memory. On a card each also holds a context.
const MAX_WAITING: usize = 12;
const MAX_WAITING_BYTES: u64 = 2 << 30;

/// The wait for a new hang is added to a job's time, up to this, or one hang would use it all.
const MAX_EXCUSED: Duration = Duration::from_secs(10);

/// How long a case may go on once the run is to stop.
const LAST_CASE: Duration = Duration::from_secs(1);

pub struct Runner<'a> {
    run: &'a Run<'a>,
    /// Finds out what a lost worker was doing, and then takes its place.
    sandbox: Sandbox,
    excused: Duration,
    stray_losses: usize,
    /// The target of this turn, and what the turn has come to.
    target: usize,
    tally: Tally,
    kept: Option<u64>,
}

enum Ending {
    Done,
    /// The worker is not to have another turn, through no fault of a case.
    Retired,
    /// With a finding, unless the worker itself saw that the subject no longer works.
    Lost(Option<Box<Finding>>),
}

impl<'a> Runner<'a> {
    pub fn new(run: &'a Run<'a>, sandbox: Sandbox) -> Self {
        Self {
            run,
            sandbox,
            excused: Duration::ZERO,
            stray_losses: 0,
            target: 0,
            tally: Tally::default(),
            kept: None,
        }
    }

    fn name(&self) -> &'a str {
        &self.run.campaign.targets[self.target]
    }

    /// Gives out turns until the job's budget is spent.
    pub fn run(&mut self, job: usize) -> Result<()> {
        let campaign = self.run.campaign;
        let (mut left, targets) = (
            campaign.budget.of_job(job, campaign.jobs),
            campaign.targets.len(),
        );
        let turns = targets as u64 * TURNS[usize::from(targets > MAX_WAITING)];
        let usual = left.div_ceil(turns);
        while usual > 0 && !self.run.must_stop() {
            let mut state = self.run.state();
            let size = match (left, campaign.budget) {
                // However slow one target was, each of the others is tried.
                (_, Budget::Time(_)) if state.schedule.has_untried() => usual,
                (0, _) => break,
                _ => usual.min(left),
            };
            let turn = state.schedule.begin(size);
            drop(state);
            let time = self.take(&turn)?;
            let spent = match campaign.budget {
                Budget::Time(_) => time.as_nanos() as u64,
                Budget::Cases(_) => self.tally.cases(),
            };
            left = left.saturating_sub(spent);
            let mut state = self.run.state();
            state.targets[turn.target].time += time;
            state.schedule.end(&turn, spent, self.kept);
        }
        Ok(())
    }

    /// Runs a turn, which ends early if its worker is lost. Gives the time that counts as spent.
    fn take(&mut self, turn: &Turn) -> Result<Duration> {
        let (mut began, excused) = (Instant::now(), self.excused);
        (self.target, self.tally, self.kept) = (turn.target, Tally::default(), None);
        let mut state = self.run.state();
        let target = &mut state.targets[turn.target];
        let waiting = target.waiting.pop();
        target.workers_started += u64::from(waiting.is_none());
        let number = target.workers_started;
        drop(state);
        let mut worker = waiting.map_or_else(|| self.sandbox.take(), |(worker, _)| Ok(worker))?;
        // A subject may take longer to open than a short run has for it.
        if number == 1 {
            began = Instant::now();
        }
        worker.slot.publish(Tally::default());
        worker.send(&Request::Fuzz(self.job(turn, number)?.into()));
        match self.follow(&mut worker)? {
            Ending::Done => self.let_wait(worker),
            Ending::Retired => {}
            Ending::Lost(finding) => self.after_loss(worker, finding.map(|finding| *finding))?,
        }
        Ok(began.elapsed().saturating_sub(self.excused - excused))
    }

    fn job(&self, turn: &Turn, worker_number: u64) -> Result<Job> {
        let (campaign, state) = (self.run.campaign, self.run.state());
        let stream = [
            campaign.shard,
            entropy::hash(self.name().as_bytes()),
            worker_number,
        ];
        let is_timed = matches!(campaign.budget, Budget::Time(_));
        Ok(Job {
            target: self.name().into(),
            seed: (stream.iter()).fold(scramble(campaign.seed), |seed, part| scramble(seed ^ part)),
            corpus: vec![std::path::absolute(campaign.store.corpus(self.name()))?.into()],
            sift: None,
            cases: if is_timed { u64::MAX } else { turn.size },
            time: is_timed.then(|| Duration::from_nanos(turn.size)),
            wants_coverage: campaign.wants_coverage,
            known: campaign.known.clone(),
            recorded: (state.recorded.iter())
                .filter(|(_, targets)| targets.contains(self.name()))
                .map(|(identity, _)| identity.clone())
                .collect(),
            rarity: state.rarity.clone(),
        })
    }

    fn follow(&mut self, worker: &mut Process) -> Result<Ending> {
        let (run, mut kept, mut stopped) = (self.run, 0, None);
        let corpus = run.campaign.store.corpus(self.name());
        loop {
            if run.must_stop() {
                worker.slot.stop.store(true, Relaxed);
                stopped.get_or_insert_with(Instant::now);
            }
            let event = worker.next_event()?;
            self.count(worker.slot.tally());
            match event {
                Event::Reply(Reply::Notable { case, verdict }) => {
                    run.record(self.name(), case.parse()?, verdict);
                }
                Event::Reply(Reply::Kept(input)) => {
                    kept += 1;
                    run.attempt(corpus::add(&corpus, &input).map(drop));
                }
                Event::Reply(Reply::Covered(news)) => run.cover(*news),
                Event::Reply(Reply::Done { has_run_corpus }) => {
                    (self.kept, self.stray_losses) = (has_run_corpus.then_some(kept), 0);
                    return Ok(Ending::Done);
                }
                Event::Reply(Reply::Bloated) => {
                    let note = "the subject's memory kept growing, so its workers were replaced";
                    run.state().outcome.notes.insert(note.into());
                    return Ok(Ending::Retired);
                }
                Event::Reply(Reply::Worn) => return Ok(Ending::Lost(None)),
                Event::Reply(Reply::Broken(why)) => bail!(why),
                Event::Died(finding) | Event::Reply(Reply::Poisoned(finding)) => {
                    return Ok(Ending::Lost(Some(finding)));
                }
                Event::Reply(_) => bail!("a worker answered out of turn"),
                Event::Silence if self.hangs(worker) => {
                    return Ok(Ending::Lost(Some(worker.hang().into())));
                }
                Event::Silence if stopped.is_some_and(|at| at.elapsed() > LAST_CASE) => {
                    return Ok(Ending::Retired);
                }
                Event::Silence => {}
            }
        }
    }

    /// Takes note that the turn has come to `tally` so far.
    fn count(&mut self, tally: Tally) {
        let news = tally.since(std::mem::replace(&mut self.tally, tally));
        let mut state = self.run.state();
        state.targets[self.target].tally += news;
        state.outcome.tally += news;
        let (total, found) = (state.outcome.tally, state.recorded.len());
        drop(state);
        (self.run.progress).show("in all", &total, self.run.started.elapsed(), found);
    }

    /// A new worker would have to run the corpus again.
    fn let_wait(&self, worker: Process) {
        let (bytes, mut state) = (worker.memory(), self.run.state());
        let others = || state.targets.iter().flat_map(|target| &target.waiting);
        let total = others().map(|(_, bytes)| bytes).sum::<u64>() + bytes;
        let jobs = self.run.campaign.jobs;
        // A count of cases must repeat, so it may not depend on how much memory is in use.
        let is_timed = matches!(self.run.campaign.budget, Budget::Time(_));
        if others().count() < MAX_WAITING + 2 * jobs
            && (!is_timed || total < MAX_WAITING_BYTES * jobs as u64)
        {
            state.targets[self.target].waiting.push((worker, bytes));
        }
    }

    /// A hang that is on record is not waited out in full again.
    fn hangs(&self, worker: &mut Process) -> bool {
        let patience = patience(self.run.campaign.reproducer.device);
        let is_familiar = self.run.has_cause(&worker.hang());
        worker.is_stuck(patience / if is_familiar { IMPATIENCE } else { 1 })
    }

    fn after_loss(&mut self, worker: Process, loss: Option<Finding>) -> Result<()> {
        let (input, in_case) = (worker.slot.input.get(), worker.slot.in_case.load(Relaxed));
        let stalled_since = worker.last_progress();
        drop(worker);
        let case = in_case.then(|| self.sandbox.generate(self.name(), &input));
        let Some(case) = case.transpose()?.flatten() else {
            return self.after_stray_loss(loss);
        };
        let Some(loss) = loss else {
            self.avoid(&case, None);
            return Ok(());
        };
        let is_new_hang = loss.kind == Kind::Hang && !self.run.has_recorded(&case, &loss);
        // A hang may have been merely slow, if it was given up on for being like a known hang.
        let is_in_doubt =
            was_killed(&loss) || is_poisoned(&loss) || is_new_hang && self.run.has_cause(&loss);
        let verdict = match is_in_doubt {
            true => self.sandbox.check(&case)?,
            false => verdict_on_loss(loss, &case),
        };
        if is_new_hang {
            self.excused = MAX_EXCUSED.min(self.excused + stalled_since.elapsed());
        }
        if !matches!(verdict, Verdict::Agree(_)) {
            self.avoid(&case, verdict.finding());
        }
        let mut tally = self.tally;
        let weight = family::profile(&case).weight;
        tally.count_among(&self.run.campaign.known, &case, weight, &verdict);
        self.count(tally);
        self.run.record(self.name(), case, verdict);
        Ok(())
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
        let outcome = &mut self.run.state().outcome;
        // Unless it was killed from outside, an earlier case may have done harm that nothing saw.
        if was_killed(&finding) {
            outcome.notes.insert(note)
        } else {
            outcome.unchecked.insert(note)
        };
        Ok(())
    }

    /// Makes cases like one that cost a worker rarer, the more so the sooner that was lost.
    fn avoid(&self, case: &Case, finding: Option<&Finding>) {
        let requests = family::profile(case).requests;
        let op = finding.and_then(|finding| finding.op.as_deref());
        let request = requests.iter().rfind(|(name, _)| Some(*name) == op);
        let mut state = self.run.state();
        let target = &mut state.targets[self.target];
        let cases = target.tally.cases();
        let halvings = match cases - std::mem::replace(&mut target.last_loss, cases) {
            _ if finding.is_some_and(|finding| finding.kind == Kind::Hang) => 6,
            ..1000 => 4,
            1000..100_000 => 2,
            _ => 0,
        };
        if let Some(&(_, request)) = request.or(requests.last()) {
            let rarity = state.rarity.entry(request).or_default();
            *rarity = MAX_RARITY.min(*rarity + halvings);
        }
    }
}
