//! Fuzzing one mutant, from an empty corpus, in a process that ends with it.

use std::cell::RefCell;
use std::rc::Rc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use stridefuzz_oracles::{Case, scramble};
use stridefuzz_vgpu::VirtualGpu;

use super::forks::{Answer, cpu_time};
use super::guide::{self, Guide};
use super::module::Mutant;
use crate::entropy::{Entropy, hash};
use crate::libfuzzer::{self, Session, Step};
use crate::{Checker, Device, Harness, Kind, Monitor, Verdict, report};

const TARGET: &str = "mutant";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Fate {
    #[default]
    NeverLaunched,
    /// Its kernel was launched, but the instruction never ran.
    NeverReached,
    Survived,
    Killed,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Outcome {
    pub fate: Fate,
    /// The kind of finding that killed it.
    pub killed_by: Option<Kind>,
    pub cpu_seconds: f64,
    /// The cases that ran the instruction.
    pub cases: u64,
}

#[derive(Serialize, Deserialize)]
pub enum News {
    SoFar(Outcome),
    /// The report of a finding that the unmutated kernel has too.
    Finding(String),
    Broken(String),
}

/// Several targets as one, which is all that a session takes. It only generates.
struct Mixture {
    harness: Rc<RefCell<Harness>>,
    targets: Vec<(usize, String)>,
}

impl Checker for Mixture {
    fn targets(&self) -> Vec<String> {
        vec![TARGET.into()]
    }

    fn generate(&self, _: &str, entropy: &mut Entropy<'_>) -> Option<Case> {
        let target = entropy.weighted_from(self.targets.iter().map(|(n, name)| (*n, name)))?;
        self.harness.borrow().generate_from(target, entropy)
    }

    fn check(&mut self, _: &Case, _: &mut Monitor) -> Option<Verdict> {
        None
    }
}

pub struct Hunt {
    pub harness: Rc<RefCell<Harness>>,
    pub gpu: &'static VirtualGpu,
    pub mutant: Mutant,
    /// Its module without the fault.
    pub ptx: String,
    pub guide: Guide,
    pub budget: Duration,
    pub answer: Answer,
}

impl Hunt {
    pub fn run(mut self, seed: u64) -> ! {
        let edges = self.swap(&self.mutant.planted_in(&self.ptx));
        let mixture = Mixture {
            harness: self.harness.clone(),
            targets: self.guide.targets.clone(),
        };
        let generator = Harness::open(Device::Virtual, |harness| {
            harness.add(mixture);
            Ok(())
        });
        let generator = generator.unwrap_or_else(|why| self.end(News::Broken(why.to_string())));
        Session::start(generator, TARGET, seed);
        let mut outcome = Outcome::default();
        self.tell(&News::SoFar(outcome.clone()));
        libfuzzer::drive(seed, move |session, input, _| {
            let generated = session.generate(input);
            let tried = generated.map(|(case, profile)| {
                self.attempt(input, &case, &guide::features(&case, profile), &edges)
            });
            let (fate, killed_by) = tried.unwrap_or_default();
            let is_progress = fate > outcome.fate;
            outcome = Outcome {
                fate: fate.max(outcome.fate),
                killed_by,
                cpu_seconds: cpu_time().as_secs_f64(),
                cases: outcome.cases + u64::from(fate >= Fate::Survived),
            };
            if fate == Fate::Killed || outcome.cpu_seconds >= self.budget.as_secs_f64() {
                self.end(News::SoFar(outcome.clone()));
            } else if is_progress {
                self.tell(&News::SoFar(outcome.clone()));
            }
            // Only the cases that have come nearest to the fault breed.
            let counts = fate == outcome.fate;
            Step { counts, next: None }
        })
    }

    /// Gives the kernel other code, and the edges out of the block that holds the fault's line.
    fn swap(&self, ptx: &str) -> Vec<u32> {
        let Mutant {
            module,
            kernel,
            ptx_line,
            ..
        } = &self.mutant;
        let edges = self.gpu.swap(*module, kernel, ptx);
        let edges = edges.unwrap_or_else(|why| self.end(News::Broken(why)));
        let ends = edges.iter().map(|edge| edge.ptx_line);
        let end = ends.filter(|end| end >= ptx_line).min();
        let leaving = edges.iter().filter(|edge| Some(edge.ptx_line) == end);
        leaving.map(|edge| edge.number).collect()
    }

    /// Checks a case, if the guide thinks it worth that.
    fn attempt(
        &mut self,
        input: &[u8],
        case: &Case,
        features: &[u64],
        edges: &[u32],
    ) -> (Fate, Option<Kind>) {
        let dice = scramble(hash(input)) as f64 / u64::MAX as f64;
        if dice > self.guide.chance(features) {
            return Default::default();
        }
        let (fate, killed_by) = self.check(case, edges);
        self.guide.launch.add(features, fate > Fate::NeverLaunched);
        if fate > Fate::NeverLaunched {
            self.guide.reach.add(features, fate > Fate::NeverReached);
        }
        (fate, killed_by)
    }

    fn check(&self, case: &Case, edges: &[u32]) -> (Fate, Option<Kind>) {
        let verdict = self.harness.borrow_mut().check(case);
        let news = self.gpu.take_reach().into_iter();
        let taken = news
            .filter(|news| news.handle == self.mutant.module)
            .flat_map(|news| news.launched)
            .find(|(kernel, _)| *kernel == self.mutant.kernel);
        match (verdict, taken) {
            (Verdict::Finding(finding), _) => {
                self.swap(&self.ptx);
                if let Verdict::Finding(real) = self.harness.borrow_mut().check(case) {
                    self.end(News::Finding(report::describe(&real, Some(case))));
                }
                (Fate::Killed, Some(finding.kind))
            }
            (_, Some((_, taken))) if taken.iter().any(|it| edges.contains(it)) => {
                (Fate::Survived, None)
            }
            (_, Some(_)) => (Fate::NeverReached, None),
            (_, None) => (Fate::NeverLaunched, None),
        }
    }

    fn tell(&self, news: &News) {
        self.answer
            .give(&serde_json::to_string(news).expect("news is plain data"));
    }

    fn end(&self, news: News) -> ! {
        self.tell(&news);
        libfuzzer::exit_now(0)
    }
}
