//! Runs a grid: one block after another, unless a block waits for a later one.

use std::collections::VecDeque;
use std::sync::Arc;

use super::block::{Outcome, Parked, Spares, ThreadBlock};
use super::context::{Context, Step, Stop};
use super::feedback::{Feedback, Probe};
use super::program::Program;
use super::progress;
use crate::huge::{Flow, Huge, Observer};
use crate::memory::Memory;
use crate::race::Order;

/// How many threads can be under way at once: those of an A100.
pub const MAX_RESIDENT_THREADS: usize = 108 * 2048;

/// A launch that is within the limits of a card.
pub struct Launch<'a> {
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub shared_bytes: u32,
    /// Laid out as `Program::params` says.
    pub params: &'a [u8],
    /// In warp-instructions.
    pub budget: u64,
}

impl Launch<'_> {
    #[inline(always)]
    pub fn threads_per_block(&self) -> usize {
        self.block.iter().product::<u32>() as usize
    }

    pub fn blocks(&self) -> u64 {
        self.grid.iter().map(|&size| u64::from(size)).product()
    }

    pub fn threads(&self) -> u64 {
        self.blocks()
            .saturating_mul(self.threads_per_block() as u64)
    }

    /// The size of the allocations that the parameters point into.
    pub fn reachable_bytes(&self, memory: &mut Memory) -> u64 {
        let words = self
            .params
            .as_chunks()
            .0
            .iter()
            .map(|word| u64::from_le_bytes(*word));
        words
            .filter_map(|address| Some(memory.allocations.near(address)?.len))
            .sum()
    }
}

/// What lasts from launch to launch, whichever the kernel.
#[derive(Default)]
pub struct Executor {
    pub feedback: Option<Feedback>,
    /// What kernels have printed.
    pub output: Vec<u8>,
    pub huge: Huge,
    order: Order,
    prologue: super::prologue::Prologue,
}

/// A program, and what it keeps for its next launch.
pub struct Runnable {
    pub program: Program,
    pub probe: Probe,
    is_from_triton: bool,
    spares: Spares,
    /// Worked out at its first observed launch.
    flow: Option<Arc<Flow>>,
}

impl Runnable {
    pub fn new(program: Program, is_from_triton: bool) -> Self {
        Self {
            program,
            probe: Probe::default(),
            is_from_triton,
            spares: Spares::default(),
            flow: None,
        }
    }
}

impl Executor {
    pub fn run(&mut self, kernel: &mut Runnable, memory: &mut Memory, launch: &Launch) -> Step {
        self.order.start_launch();
        self.order.repeats_loads = kernel.is_from_triton;
        kernel
            .probe
            .start_launch(&kernel.program, self.feedback.as_mut());
        let workspace = kernel
            .program
            .uses_grid_workspace
            .then(|| memory.allocate_zeroed(64))
            .flatten();
        let flow = || {
            kernel
                .flow
                .get_or_insert_with(|| Flow::new(&kernel.program).into())
                .clone()
        };
        let mut context = Context {
            observer: Observer::new(&mut self.huge, &kernel.program, launch, flow),
            grid_workspace: workspace.unwrap_or(0),
            program: &kernel.program,
            launch,
            memory,
            order: &mut self.order,
            probe: &mut kernel.probe,
            prologue: &mut self.prologue,

            output: &mut self.output,
            block: [0; 3],
            shared: Vec::new(),
            steps: 0,
            changes: 0,
            watch: None,
            matrices: Default::default(),
        };
        let outcome = run_grid(&mut context, &mut kernel.spares);
        kernel.spares.trim();
        let outcome = self.huge.finish(&mut context, outcome);
        // The kernel may have freed it.
        workspace.map(|address| memory.free(address).ok());
        outcome
    }
}

fn run_grid(context: &mut Context, spares: &mut Spares) -> Step {
    let has_prologue = context.program.blocks[0].in_prologue
        && context.launch.threads() > 2 * crate::lanes::WARP as u64;
    context
        .prologue
        .start_launch(context.observer.is_none() && has_prologue);
    let mut unstarted = 0..context.launch.blocks();
    let mut parked: VecDeque<Parked> = VecDeque::new();
    let mut block = ThreadBlock::default();
    loop {
        let has_room =
            (parked.len() + 1) * context.launch.threads_per_block() <= MAX_RESIDENT_THREADS;
        if has_room
            && let Some(index) = match &mut context.observer {
                Some(observer) => observer.next_block(context.steps, context.memory),
                None => unstarted.next(),
            }
        {
            progress::check_budget(context, None)?;
            block.start(context, index);
        } else if let Some(next) = parked.pop_front() {
            let stuck = |parked: &Parked| parked.stuck_at == Some(context.changes);
            let deadlocked = stuck(&next) && parked.iter().all(stuck);
            block.resume(context, next);
            let has_all = || {
                context
                    .observer
                    .as_ref()
                    .map_or(unstarted.is_empty(), |observer| !observer.has_left_out())
            };
            if deadlocked && has_all() {
                return Err(progress::hang(
                    context,
                    &block,
                    "waits for ever: no thread will change what it polls".into(),
                ));
            } else if deadlocked {
                let name = &context.program.name;
                return Err(Box::new(Stop::Inconclusive(format!(
                    "{name} waits for blocks that have no room to start"
                ))));
            }
        } else {
            return Ok(());
        }
        if let Outcome::Waits { repeats } = block.run(context, spares)? {
            parked.push_back(block.park(context, repeats));
        }
    }
}
