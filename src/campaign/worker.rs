//! A worker's part in a campaign: it fuzzes one target, and waits between its turns.

use std::collections::HashSet;
use std::io::{BufRead, BufReader};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::corpus;
use crate::coverage::Collector;
use crate::entropy::hash;
use crate::isolation::memory::Gauge;
use crate::isolation::process::is_poisoned;
use crate::isolation::protocol::{Job, Reply, Request, send};
use crate::isolation::slot::Shared;
use crate::isolation::worker::check;
use crate::isolation::{self, Tally};
use crate::libfuzzer::{Session, Step, drive, exit_now};
use crate::{Case, Harness, SubjectError, Verdict};

/// More reasons than a report shows, for cases without a verdict.
const MAX_REASONS: usize = 64;

/// One input in so many is from the corpus, until all of that has run. Its inputs are the heavy
/// ones, and a short run would otherwise try nothing that the last one had not.
const CORPUS_PERIOD: u64 = 4;

pub fn serve(open: impl FnOnce() -> Result<Harness, SubjectError>) -> Result<()> {
    isolation::serve(open, fuzz)
}

fn fuzz(harness: Harness, job: Job, channel: UnixStream, slot: &'static Shared) -> ! {
    let collector = job.wants_coverage.then(|| Collector::new(&harness));
    Session::start(harness, &job.target, job.seed);
    let seed = job.seed;
    let mut worker = Worker::new(job, channel, slot, collector);
    drive(seed, move |session, input, was_kept| {
        worker.step(session, input, was_kept)
    })
}

struct Worker {
    job: Job,
    channel: UnixStream,
    slot: &'static Shared,
    corpus: Vec<PathBuf>,
    /// Whether the input that comes next is from the corpus.
    expects_old: bool,
    /// The last input, if the supervisor is to hear of it when libFuzzer keeps it.
    candidate: Option<Vec<u8>>,
    inputs: u64,
    tally: Tally,
    turn_started: Option<Instant>,
    time_in_earlier_turns: Duration,
    time_on_huge: Duration,
    /// The reasons that have been told: for what stridefuzz lacks, and for the rest.
    reasons: [HashSet<String>; 2],
    gauge: Gauge,
    collector: Option<Collector>,
}

impl Worker {
    fn new(
        job: Job,
        channel: UnixStream,
        slot: &'static Shared,
        collector: Option<Collector>,
    ) -> Self {
        let mut worker = Self {
            job,
            channel,
            slot,
            corpus: Vec::new(),
            expects_old: false,
            candidate: None,
            inputs: 0,
            tally: Tally::default(),
            turn_started: None,
            time_in_earlier_turns: Duration::ZERO,
            time_on_huge: Duration::ZERO,
            reasons: Default::default(),
            gauge: Gauge::default(),
            collector,
        };
        let Job {
            corpus, sift, seed, ..
        } = &worker.job;
        let order = match sift {
            Some(_) => corpus::smallest_first(corpus),
            None => corpus::shuffled(corpus, *seed),
        };
        slot.resumed.store(sift.unwrap_or(0), Relaxed);
        worker.corpus = order.unwrap_or_else(|error| worker.give_up(&error));
        worker
    }

    fn step(&mut self, session: &mut Session, input: &[u8], was_kept: bool) -> Step {
        self.slot.beat.fetch_add(1, Relaxed);
        if let Some(input) = self.candidate.take().filter(|_| was_kept) {
            self.tell(&Reply::Kept(input));
        }
        self.inputs += 1;
        // libFuzzer's own two inputs are the same in every worker.
        let counts = self.inputs > 2 && {
            while self.is_turn_over() {
                self.wait_for_turn();
            }
            self.run(session, input)
        };
        let is_due = self.job.sift.is_some() || self.inputs.is_multiple_of(CORPUS_PERIOD);
        let next = (self.inputs >= 2 && is_due)
            .then(|| self.old_input())
            .flatten();
        self.expects_old = next.is_some();
        Step { counts, next }
    }

    fn has_run_corpus(&self) -> bool {
        !self.expects_old && self.slot.resumed.load(Relaxed) >= self.corpus.len()
    }

    fn old_input(&mut self) -> Option<Vec<u8>> {
        loop {
            let path = self.corpus.get(self.slot.resumed.load(Relaxed))?;
            self.slot.resumed.fetch_add(1, Relaxed);
            match corpus::read(path) {
                Ok(input) if input.is_empty() => {}
                Ok(input) => return Some(input),
                Err(error) => self.give_up(&error),
            }
        }
    }

    fn is_turn_over(&mut self) -> bool {
        let started = *self.turn_started.get_or_insert_with(Instant::now);
        self.tally.cases() >= self.job.cases
            || self.job.time.is_some_and(|time| started.elapsed() >= time)
            || self.job.sift.is_some() && self.has_run_corpus()
            || self.slot.stop.load(Relaxed)
    }

    fn wait_for_turn(&mut self) {
        self.time_in_earlier_turns = self.time_fuzzed();
        self.tell_coverage();
        self.tell(&Reply::Done {
            has_run_corpus: self.has_run_corpus(),
        });
        let line = BufReader::new(&self.channel).lines().next();
        match line.and_then(|line| serde_json::from_str(&line.ok()?).ok()) {
            Some(Request::Fuzz(job)) => self.job = *job,
            _ => exit_now(0),
        }
        (self.tally, self.turn_started) = (Tally::default(), None);
    }

    fn time_fuzzed(&self) -> Duration {
        let now = self.turn_started.map(|started| started.elapsed());
        self.time_in_earlier_turns + now.unwrap_or_default()
    }

    /// Checks the case that `input` stands for. Says whether its coverage counts.
    fn run(&mut self, session: &mut Session, input: &[u8]) -> bool {
        let Some((case, profile)) = session.generate(input) else {
            return false;
        };
        let requests = profile.requests.iter();
        let rarity = requests.filter_map(|(_, request)| self.job.rarity.get(request));
        if rarity
            .max()
            .is_some_and(|&rarity| hash(input).trailing_zeros() < rarity)
        {
            self.tally.avoided += 1;
            self.slot.publish(self.tally);
            return false;
        }
        // Huge cases get a third of a timed run.
        let began = (profile.huge && self.job.time.is_some()).then(|| self.time_fuzzed());
        if !self.expects_old && began.is_some_and(|began| self.time_on_huge * 3 > began) {
            return false;
        }
        self.slot.input.set(input);
        self.slot.in_case.store(true, Relaxed);
        let limit = began.map_or(0, |_| self.gauge.limit_for_huge());
        self.slot.memory_limit.store(limit, Relaxed);
        let verdict = check(&mut session.harness, &case);
        self.slot.memory_limit.store(0, Relaxed);
        if profile.huge {
            self.gauge.look_next();
        }
        self.time_on_huge += began.map_or(Duration::ZERO, |began| self.time_fuzzed() - began);
        if let Some(finding) = verdict.finding().filter(|finding| is_poisoned(finding)) {
            self.end(&Reply::Poisoned(finding.clone().into()));
        }
        if self.is_news(&case, &verdict) {
            self.tell(&Reply::Notable {
                case: case.to_string(),
                verdict: verdict.clone(),
            });
        }
        self.collector
            .iter_mut()
            .for_each(|all| all.saw(&case, &verdict));
        if self.collector.as_ref().is_some_and(Collector::is_due) {
            self.tell_coverage();
        }
        let survives = session.harness.survives(&verdict);
        self.tally
            .count_among(&self.job.known, &case, profile.weight, &verdict);
        self.slot.publish(self.tally);
        if !survives {
            self.end(&Reply::Worn);
        }
        self.slot.in_case.store(false, Relaxed);
        if self.gauge.is_bloated() {
            self.end(&Reply::Bloated);
        }
        // What a new input reaches is not known to be new before the old ones have run.
        let is_wanted = self.job.sift.is_some() || self.has_run_corpus();
        self.candidate = is_wanted.then(|| input.into());
        is_wanted || self.expects_old
    }

    fn is_news(&mut self, case: &Case, verdict: &Verdict) -> bool {
        let (told, why) = match verdict {
            Verdict::Agree(_) => return false,
            Verdict::Finding(finding) => {
                return (self.job.recorded).insert(self.job.known.identity(case, finding));
            }
            Verdict::Unmodelled(why) => (&mut self.reasons[0], why),
            Verdict::Unsupported(why) | Verdict::Inconclusive(why) => (&mut self.reasons[1], why),
        };
        told.len() < MAX_REASONS && told.insert(why.clone())
    }

    fn tell(&self, reply: &Reply) {
        if send(&self.channel, reply).is_err() {
            exit_now(0);
        }
    }

    fn tell_coverage(&mut self) {
        if let Some(news) = self.collector.as_mut().map(Collector::take) {
            self.tell(&Reply::Covered(news.into()));
        }
    }

    fn end(&mut self, reply: &Reply) -> ! {
        self.tell_coverage();
        self.tell(reply);
        exit_now(0)
    }

    fn give_up(&mut self, error: &anyhow::Error) -> ! {
        self.end(&Reply::Broken(format!("{error:#}")))
    }
}
