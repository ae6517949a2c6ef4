//! Running the kernels as they are, to see that they are quiet and which cases launch each.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use stridefuzz_oracles::scramble;
use stridefuzz_vgpu::VirtualGpu;

use super::forks::cpu_time;
use super::guide::{self, Counts, Guide, Odds};
use super::module::{Module, Mutant};
use crate::shrink::Failing;
use crate::{Harness, Verdict, family};

/// For each target.
const CASES: u64 = 4000;
const MAX_TIME: Duration = Duration::from_secs(5);

#[derive(Default)]
pub struct Survey {
    pub modules: BTreeMap<u64, Module>,
    /// By module and mangled name.
    launched: HashMap<(u64, String), Cases>,
    /// Those that launched any kernel of a module.
    used: HashMap<u64, Cases>,
    all: Cases,
    pub compared: u64,
}

/// Some of the cases that ran.
#[derive(Default)]
struct Cases {
    targets: BTreeMap<String, usize>,
    counts: Counts,
}

/// Why no mutant can be judged.
pub enum Noise {
    Finding(Box<Failing>),
    Unmodelled(String),
}

impl Cases {
    fn add(&mut self, target: &str, features: &[u64]) {
        *self.targets.entry(target.into()).or_default() += 1;
        self.counts.add(features);
    }
}

impl Survey {
    /// Runs a target's cases, or as many as there is time for.
    pub fn add(
        &mut self,
        harness: &mut Harness,
        gpu: &VirtualGpu,
        target: &str,
        seed: u64,
    ) -> Result<(), Noise> {
        let end = cpu_time() + MAX_TIME;
        for number in (0..CASES).take_while(|_| cpu_time() < end) {
            let input = scramble(scramble(seed) ^ number).to_le_bytes();
            let Some(case) = harness.generate(target, &input) else {
                continue;
            };
            let features = guide::features(&case, family::profile(&case));
            match harness.check(&case) {
                Verdict::Finding(finding) => {
                    let finding = *finding;
                    return Err(Noise::Finding(Failing { case, finding }.into()));
                }
                Verdict::Unmodelled(what) => return Err(Noise::Unmodelled(what)),
                verdict => self.compared += u64::from(matches!(verdict, Verdict::Agree(_))),
            }
            self.all.add(target, &features);
            for news in gpu.take_reach() {
                let handle = news.handle;
                self.modules
                    .extend(news.ptx.map(|ptx| (handle, Module { handle, ptx })));
                if !news.launched.is_empty() {
                    self.used.entry(handle).or_default().add(target, &features);
                }
                for (kernel, _) in news.launched {
                    self.launched
                        .entry((handle, kernel))
                        .or_default()
                        .add(target, &features);
                }
            }
        }
        Ok(())
    }

    pub fn has_launched(&self, module: u64, kernel: &str) -> bool {
        self.launched.contains_key(&(module, kernel.into()))
    }

    /// For a kernel that was never launched, the others of its module are the best guess.
    pub fn guide(&self, mutant: &Mutant) -> Guide {
        let own = self.launched.get(&(mutant.module, mutant.kernel.clone()));
        let cases = own.or(self.used.get(&mutant.module)).unwrap_or(&self.all);
        let targets = cases.targets.iter();
        Guide {
            targets: targets
                .map(|(name, &count)| (count, name.clone()))
                .collect(),
            launch: Odds::new(self.all.counts.clone(), cases.counts.clone()),
            reach: Odds::default(),
        }
    }
}
