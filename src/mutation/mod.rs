//! Mutation testing: how many planted faults fuzzing finds.
//!
//! A `survey` runs the kernels as they are. Each `module` that they load yields mutants, by the
//! table of `faults`. One of the `forks` then `hunt`s each mutant of a sample, with a `guide`.

mod faults;
mod forks;
mod guide;
mod hunt;
mod module;
mod summary;
mod survey;

use std::cell::RefCell;
use std::collections::HashSet;
use std::rc::Rc;
use std::time::Duration;

use anyhow::{Result, anyhow};
use indicatif::ProgressBar;
use nix::sys::signal::Signal;
use stridefuzz_oracles::scramble;
use stridefuzz_vgpu::VirtualGpu;
pub use summary::Summary;

use self::forks::{Ended, Forks};
use self::hunt::{Fate, Hunt, News, Outcome};
use self::module::Mutant;
use self::summary::Judged;
use self::survey::{Noise, Survey};
use crate::isolation::sandbox::patience;
use crate::report::progress::warn;
use crate::{Device, Harness, Kind, report};

pub struct Plan {
    pub targets: Vec<String>,
    /// Whether a loaded kernel counts even if no target launches it.
    pub counts_every_kernel: bool,
    pub sample: usize,
    /// An earlier run, whose survivors are the only mutants.
    pub earlier: Option<Summary>,
    /// Processor time for each mutant.
    pub budget: Duration,
    pub seed: u64,
    pub jobs: usize,
}

/// Why a run has no summary.
#[derive(Debug, thiserror::Error)]
pub enum Stop {
    #[error("{0}\nThis finding needs no mutant. Run `fuzz` on the same targets, and fix it first.")]
    Finding(String),
    #[error("nothing could be measured: {0}")]
    Unchecked(String),
}

impl Plan {
    pub fn run(&self, mut harness: Harness) -> Result<Summary> {
        let gpu = VirtualGpu::load()?;
        let survey = self.survey(&mut harness, gpu)?;
        let (mutants, possible) = self.sample(&survey, gpu)?;
        warn(&format!(
            "fuzzing {} of {possible} mutants with --seed {}",
            mutants.len(),
            self.seed
        ));

        let mut forks = Forks::new(self.budget + patience(Device::Virtual));
        let mut outcomes = vec![Outcome::default(); mutants.len()];
        let bar = ProgressBar::new(mutants.len() as u64);
        let mut waiting = mutants.iter().enumerate();
        while waiting.len() + forks.running() > 0 {
            if forks.running() < self.jobs
                && let Some((task, mutant)) = waiting.next()
            {
                if let Some(answer) = forks.start(task)? {
                    let hunt = Hunt {
                        harness: Rc::new(RefCell::new(harness)),
                        gpu,
                        mutant: mutant.clone(),
                        ptx: survey.modules[&mutant.module].ptx.clone(),
                        guide: survey.guide(mutant),
                        budget: self.budget,
                        answer,
                    };
                    hunt.run(scramble(self.seed) ^ mutant.id());
                }
                continue;
            }
            let ended = forks.wait()?;
            outcomes[ended.task] = self.outcome(&ended, &mutants[ended.task])?;
            bar.inc(1);
        }
        bar.finish_and_clear();
        let judged = mutants.into_iter().zip(outcomes);
        let judged = judged.map(|(mutant, outcome)| Judged { mutant, outcome });
        Ok(Summary::new(
            self.seed,
            possible,
            self.budget.as_secs_f64(),
            judged.collect(),
        ))
    }

    fn survey(&self, harness: &mut Harness, gpu: &VirtualGpu) -> Result<Survey, Stop> {
        warn(&format!("running {} unmutated", self.targets.join(", ")));
        let mut survey = Survey::default();
        for target in &self.targets {
            match survey.add(harness, gpu, target, self.seed) {
                Ok(()) => {}
                Err(Noise::Unmodelled(what)) => return Err(Stop::Unchecked(what)),
                Err(Noise::Finding(failing)) => {
                    let it = harness.shrink(*failing);
                    return Err(Stop::Finding(report::describe(&it.finding, Some(&it.case))));
                }
            }
        }
        match survey.compared {
            0 => Err(Stop::Unchecked("no case got a verdict".into())),
            _ => Ok(survey),
        }
    }

    /// The mutants to fuzz, and how many there are. Each is as likely as any other, and a smaller
    /// sample is the start of a larger one.
    fn sample(&self, survey: &Survey, gpu: &VirtualGpu) -> Result<(Vec<Mutant>, usize)> {
        let mut mutants = Vec::new();
        for module in survey.modules.values() {
            let counts =
                |it: &str| self.counts_every_kernel || survey.has_launched(module.handle, it);
            mutants.extend(module.mutants(gpu, counts)?);
        }
        let mut why_none = "no kernel with a place for a fault was launched";
        if let Some(earlier) = &self.earlier {
            let ids: HashSet<_> = earlier.survivors().map(|it| it.mutant.id()).collect();
            mutants.retain(|mutant| ids.contains(&mutant.id()));
            why_none = "these kernels have no survivor of the earlier run";
        }
        let possible = mutants.len();
        mutants.sort_by_cached_key(|mutant| scramble(scramble(self.seed) ^ mutant.id()));
        mutants.truncate(self.sample);
        match possible {
            0 => Err(Stop::Unchecked(why_none.into()).into()),
            _ => Ok((mutants, possible)),
        }
    }

    fn outcome(&self, ended: &Ended, mutant: &Mutant) -> Result<Outcome> {
        let broken = |why: &str| {
            let Mutant {
                kernel, ptx_line, ..
            } = mutant;
            anyhow!("cannot fuzz a mutant of {kernel} at PTX line {ptx_line}: {why}")
        };
        let news = ended
            .answer
            .as_deref()
            .map(serde_json::from_str)
            .transpose()?;
        match (
            news.ok_or_else(|| broken("its process did not answer"))?,
            ended.signal,
        ) {
            (News::Finding(report), _) => Err(Stop::Finding(report).into()),
            (News::Broken(why), _) => Err(broken(&why)),
            (News::SoFar(outcome), None) => Ok(outcome),
            // A slow case is no evidence of a hang.
            (News::SoFar(outcome), Some(Signal::SIGXCPU)) => Ok(Outcome {
                cpu_seconds: self.budget.as_secs_f64(),
                ..outcome
            }),
            (News::SoFar(outcome), Some(Signal::SIGSEGV | Signal::SIGBUS | Signal::SIGABRT))
                if outcome.fate > Fate::NeverLaunched =>
            {
                Ok(Outcome {
                    fate: Fate::Killed,
                    killed_by: Some(Kind::Crash),
                    ..outcome
                })
            }
            (_, Some(Signal::SIGALRM)) => {
                Err(broken("the subject waits for a thread, which a fork lacks"))
            }
            (_, Some(signal)) => Err(broken(&format!("its process got {signal}"))),
        }
    }
}
