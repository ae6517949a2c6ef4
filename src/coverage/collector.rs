//! The worker's side of coverage.

use std::collections::{HashMap, HashSet};
use std::time::{Duration, Instant};

use stridefuzz_vgpu::{ModuleReach, VirtualGpu};

use super::{Coverage, Module};
use crate::entropy::hash;
use crate::{Case, Harness, Verdict, family};

const INTERVAL: Duration = Duration::from_secs(1);

pub struct Collector {
    gpu: Option<&'static VirtualGpu>,
    news: Coverage,
    /// The hash of each module's text, by its handle.
    hashes: HashMap<u64, u64>,
    /// A subject may load the same text again and again.
    sent: HashSet<u64>,
    cases: u64,
    cases_taken: u64,
    last_taken: Instant,
}

impl Collector {
    pub fn new(harness: &Harness) -> Self {
        let mut collector = Self {
            gpu: harness.monitor().gpu(),
            news: Coverage::default(),
            hashes: HashMap::new(),
            sent: HashSet::new(),
            cases: 0,
            cases_taken: 0,
            last_taken: Instant::now(),
        };
        // From now on the virtual GPU remembers the modules that are unloaded.
        collector.ask_gpu();
        collector
    }

    /// Only what got a verdict counts as tried.
    pub fn saw(&mut self, case: &Case, verdict: &Verdict) {
        self.cases += 1;
        let (refused, failed_at) = match verdict {
            Verdict::Agree(agreement) => (agreement.refused, None),
            Verdict::Finding(finding) => (false, finding.op.as_deref()),
            _ => return,
        };
        let Case::Array(program) = case else {
            return self.news.features.extend(family::profile(case).features);
        };
        let steps = &program.steps;
        let failed = steps
            .iter()
            .position(|step| Some(step.op.name()) == failed_at);
        let ran = failed.map_or(steps.len() - usize::from(refused), |step| step + 1);
        self.news.operations.mark_tried(program, ran);
    }

    /// Often at first, so that a worker that soon crashes loses half of its work at most.
    pub fn is_due(&self) -> bool {
        self.cases > 2 * self.cases_taken || self.last_taken.elapsed() >= INTERVAL
    }

    /// What has been reached since the last call.
    pub fn take(&mut self) -> Coverage {
        self.ask_gpu();
        (self.cases_taken, self.last_taken) = (self.cases, Instant::now());
        std::mem::take(&mut self.news)
    }

    fn ask_gpu(&mut self) {
        for ModuleReach {
            handle,
            ptx,
            launched,
        } in self.gpu.into_iter().flat_map(VirtualGpu::take_reach)
        {
            if let Some(ptx) = &ptx {
                self.hashes.insert(handle, hash(ptx.as_bytes()));
            }
            // Its text went to an earlier collector.
            let Some(&hash) = self.hashes.get(&handle) else {
                continue;
            };
            let module: &mut Module = self.news.modules.entry(hash).or_default();
            if self.sent.insert(hash) {
                module.ptx = ptx;
            }
            for (kernel, edges) in launched {
                module.launched.entry(kernel).or_default().extend(edges);
            }
        }
    }
}
