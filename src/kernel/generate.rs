//! Drawing cases for one kernel.

mod huge;

use std::sync::Arc;

use stridefuzz_oracles::array::MAX_WINDOW;
use stridefuzz_oracles::kernel::{Choice, Texture};
use stridefuzz_oracles::scramble;
use stridefuzz_oracles::syntax::{Formula, Operator, SyntaxError};

use super::expect::Expectation;
use super::extent::Extent;
use super::plan::{MAX_BLOCKS_YZ, MAX_COST, Plan};
use super::solve::{MAX_SIZE, Moves, solve};
use super::spec::{Contents, FULL_ALIGNMENT, Spec};
use super::triton::CONFIG;
use crate::entropy::{Entropy, stretch};

/// How often the lengths get each budget for their product. The large ones are rare enough that
/// each takes a like share of the time.
const BUDGETS: [(usize, u64); 7] = [
    (3000, 8),
    (4000, 64),
    (2400, 512),
    (600, 1 << 12),
    (60, 1 << 15),
    (6, 1 << 18),
    (1, 1 << 20),
];

/// The most that a size is raised to because the kernel compared against it.
const MAX_SUGGESTED: u64 = 1 << 17;

/// A case at a launch boundary costs this much on average, if it can be run at all.
const BOUNDARY_COST: u64 = 1 << 15;

/// A cap is the author's own doing, so it is tried this many times as often as a card's limit.
const CAP_WEIGHT: usize = 4;

/// One case in this many is drawn huge. Each costs as much as a few dozen of the others.
const HUGE_RARITY: usize = 24;

/// How many draws [`Generator::new`] makes to learn about a contract.
const SURVEY: u64 = 400;

#[derive(Clone, Copy, PartialEq)]
enum Use {
    Length,
    Stride,
    /// It picks a Triton kernel's constants.
    Config,
    /// In no buffer's shape or strides.
    Other,
}

pub struct Generator {
    spec: Arc<Spec>,
    uses: Vec<Use>,
    /// Conditions that hold just past a card's limits, or past a cap in the launch's own formulas.
    boundaries: Vec<Formula>,
    /// The cost of the cheapest case with elements.
    least_cost: u64,
}

impl Generator {
    /// Fails if the contract cannot be met, or `expect` does not hold together under it.
    pub fn new(spec: Arc<Spec>) -> Result<Self, SyntaxError> {
        let in_any = |variable, formulas: &[Formula]| {
            formulas
                .iter()
                .any(|formula| formula.variables().any(|used| used == variable))
        };
        let use_of = |variable: usize| match variable {
            _ if spec.scope.variables[variable] == CONFIG => Use::Config,
            _ if spec
                .buffers()
                .any(|(_, buffer)| in_any(variable, &buffer.shape)) =>
            {
                Use::Length
            }
            _ if in_any(variable, &spec.grid) || in_any(variable, &spec.block) => Use::Other,
            _ if spec.buffers().any(|(_, buffer)| {
                buffer
                    .strides
                    .as_ref()
                    .is_some_and(|strides| in_any(variable, strides))
            }) =>
            {
                Use::Stride
            }
            _ => Use::Other,
        };
        let uses = (0..spec.scope.variables.len()).map(use_of).collect();
        let mut generator = Self {
            uses,
            boundaries: boundaries(&spec),
            least_cost: 0,
            spec,
        };
        generator.least_cost = generator.survey()?;
        Ok(generator)
    }

    fn survey(&self) -> Result<u64, SyntaxError> {
        let spec = &*self.spec;
        let (mut failures, mut costs) = (vec![0; spec.contract.len()], Vec::new());
        let (mut answered, mut unanswered, mut launched) = (false, None, false);
        for seed in 0..SURVEY {
            let bytes = stretch(&scramble(seed).to_le_bytes());
            let entropy = &mut Entropy::new(&bytes);
            // Distinct lengths come first, since equal ones hide shapes that disagree.
            let mut sizes = if seed == 0 {
                (2..).take(self.uses.len()).collect()
            } else {
                self.draw(64, entropy).0
            };
            if let Err(broken) = self.settle(&mut sizes, &[], entropy) {
                failures[broken] += 1;
                continue;
            }
            let Some(plan) = Plan::new(spec, sizes) else {
                continue;
            };
            let is_degenerate =
                plan.sizes.contains(&0) || plan.extents.iter().any(|extent| extent.count() == 0);
            launched |= !plan.geometry.is_skipped();
            costs.push((is_degenerate, plan.cost()));
            match Expectation::new(&plan)
                .and_then(|expectation| expectation.try_out(&plan, seed < 8))
            {
                Ok(()) => answered = true,
                // NumPy has no maximum of nothing, nor `x[1:]` has elements for a length of 1.
                Err(error) if is_degenerate || plan.sizes.contains(&1) => {
                    unanswered = unanswered.or(Some(error))
                }
                Err(error) => return Err(error),
            }
        }
        let Some(&(_, least_cost)) = costs.iter().min() else {
            let (worst, _) = spec
                .contract
                .iter()
                .zip(failures)
                .max_by_key(|(_, failures)| *failures)
                .expect("there is a limit on memory");
            let message = format!(
                "no sizes were found that {}, together with the rest of the contract; loosen it",
                worst.demand
            );
            return Err(SyntaxError::new(worst.span.clone(), message));
        };
        if !launched {
            let message =
                "the grid is empty for all the sizes that were tried, so nothing would run";
            return Err(SyntaxError::new(spec.entry.1.clone(), message));
        }
        unanswered.filter(|_| !answered).map_or(Ok(least_cost), Err)
    }

    fn settle(
        &self,
        sizes: &mut [u64],
        extra: &[Formula],
        entropy: &mut Entropy<'_>,
    ) -> Result<(), usize> {
        let conditions: Vec<_> = self
            .spec
            .contract
            .iter()
            .map(|condition| &condition.formula)
            .chain(extra)
            .collect();
        // A stride follows from the lengths. Moving those to suit it would make them all small.
        let moves = |variable: usize| match self.uses[variable] {
            Use::Stride => Moves::First,
            _ => Moves::IfNeeded,
        };
        solve(&conditions, sizes, moves, entropy)
    }

    pub fn generate(&self, entropy: &mut Entropy<'_>) -> Option<Plan<'_>> {
        let at_boundary = entropy.one_in(40) && !self.boundaries.is_empty();
        let budget = entropy.weighted(&BUDGETS);
        let (mut sizes, was_suggested) = self.draw(if at_boundary { 4 } else { budget }, entropy);
        // Few sizes meet the conditions of a specialised build by chance.
        if self.spec.builds.len() > 1 && entropy.one_in(3) {
            let build = &self.spec.builds[entropy.below(self.spec.builds.len())];
            let mut suited = sizes.clone();
            if self.settle(&mut suited, &build.when, entropy).is_ok() {
                sizes = suited;
            }
        }
        let mut choices = self.choose_data(entropy);
        let unusual = match entropy.one_in(HUGE_RARITY) {
            true => self.huge(entropy),
            false => at_boundary
                .then(|| self.past_a_boundary(sizes.clone(), entropy))
                .flatten(),
        };
        let plan = match unusual {
            Some(plan) => plan,
            None => self.within(
                if was_suggested { MAX_SUGGESTED } else { budget },
                sizes,
                entropy,
            )?,
        };
        // Other data leaves the oracle without an answer for a reduction over a huge axis.
        let is_long = |extent: &Extent| extent.count() > MAX_WINDOW as u64;
        if plan.is_huge() && !plan.results().all(is_long) && entropy.one_in(2) {
            let long = choices
                .iter_mut()
                .zip(&plan.extents)
                .filter(|(_, extent)| is_long(extent));
            long.for_each(|(choice, _)| choice.data = Texture::Sparse);
        }
        // Only where something is empty or a single element can `expect` lack an answer.
        let is_doubtful = plan.sizes.iter().any(|&size| size <= 1)
            || plan.extents.iter().any(|extent| extent.count() == 0);
        (!is_doubtful || Expectation::new(&plan).is_ok()).then_some(Plan { choices, ..plan })
    }

    fn past_a_boundary(&self, mut sizes: Vec<u64>, entropy: &mut Entropy<'_>) -> Option<Plan<'_>> {
        let boundary = &self.boundaries[entropy.below(self.boundaries.len())];
        self.settle(&mut sizes, std::slice::from_ref(boundary), entropy)
            .ok()?;
        Plan::new(&self.spec, sizes).filter(|plan| {
            plan.cost() <= MAX_COST && entropy.u64() % plan.cost().max(1) < BOUNDARY_COST
        })
    }

    /// Meets the contract, and lowers the sizes while the case costs far more than its budget.
    fn within(
        &self,
        budget: u64,
        mut sizes: Vec<u64>,
        entropy: &mut Entropy<'_>,
    ) -> Option<Plan<'_>> {
        let allowed =
            (16 * budget).saturating_add(self.least_cost.saturating_mul(4 + budget.isqrt()));
        // A contract may leave no case that can run whole.
        let most = if self.least_cost > MAX_COST {
            u64::MAX
        } else {
            MAX_COST
        };
        for tries_left in (0..6).rev() {
            if self.settle(&mut sizes, &[], entropy).is_ok()
                && let Some(plan) = Plan::new(&self.spec, sizes.clone())
                && plan.cost()
                    <= if tries_left == 0 {
                        most
                    } else {
                        allowed.min(most)
                    }
            {
                return Some(plan);
            }
            for (size, _) in
                (sizes.iter_mut().zip(&self.uses)).filter(|(_, how)| **how != Use::Config)
            {
                *size = size.div_ceil(4).min(1 << (2 * tries_left));
            }
        }
        None
    }

    /// Sizes that take no notice of the contract. Says whether the kernel's comparisons gave one.
    fn draw(&self, budget: u64, entropy: &mut Entropy<'_>) -> (Vec<u64>, bool) {
        let mut order: Vec<_> = (0..self.uses.len()).collect();
        entropy.shuffle(&mut order);
        order.sort_by_key(|&variable| self.uses[variable] != Use::Length);
        let mut lengths_left = self.uses.iter().filter(|&&how| how == Use::Length).count();
        let (mut sizes, mut product, mut was_suggested) = (vec![0; order.len()], 1u64, false);
        for (place, &variable) in order.iter().enumerate() {
            let how = self.uses[variable];
            if how == Use::Config {
                let configs = self.spec.builds.chunk_by(|a, b| a.when[0] == b.when[0]);
                sizes[variable] = 1 + entropy.below(configs.count()) as u64;
                continue;
            }
            let room = (budget / product).max(1);
            let fair_share = 2 * (room as f64).powf(1.0 / lengths_left.max(1) as f64) as u64;
            let earlier = order[..place]
                .iter()
                .map(|&earlier| sizes[earlier])
                .collect::<Vec<u64>>();
            let most = match how {
                Use::Length => MAX_SUGGESTED / product,
                Use::Stride => MAX_SIZE,
                _ => MAX_SUGGESTED,
            };
            let mut is_usual = false;
            sizes[variable] = entropy.size(most as usize, |entropy| {
                is_usual = true;
                let like_another =
                    (!earlier.is_empty() && entropy.one_in(8)).then(|| entropy.pick(&earlier));
                (match how {
                    _ if entropy.one_in(32) => 0,
                    Use::Length => match like_another {
                        Some(same) if same <= 2 * room => same,
                        _ if entropy.one_in(3) => length(room.max(3), entropy),
                        _ => length(room.min(fair_share).max(3), entropy),
                    },
                    Use::Stride => like_another.unwrap_or_else(|| stride(product, entropy)),
                    _ => like_another
                        .unwrap_or_else(|| length(entropy.pick(&[8, 8, 64, 64, 1024]), entropy)),
                }) as usize
            }) as u64;
            was_suggested |= !is_usual;
            if how == Use::Length {
                (product, lengths_left) = (
                    product.saturating_mul(sizes[variable].max(1)),
                    lengths_left - 1,
                );
            }
        }
        (sizes, was_suggested)
    }

    fn choose_data(&self, entropy: &mut Entropy<'_>) -> Vec<Choice> {
        let textures = [
            (8, Texture::Exact),
            (2, Texture::Tiny),
            (3, Texture::Unit),
            (4, Texture::Real),
            (2, Texture::Special),
        ];
        // A sum is exact only if all that goes into it is, so the inputs are mostly alike.
        let (common, mixes) = (entropy.weighted(&textures), entropy.one_in(4));
        let choices = self.spec.args.iter().map(|arg| {
            let mut choice = Choice::default();
            if arg
                .contents()
                .is_some_and(|contents| !matches!(contents, Contents::Listed(_)))
            {
                choice.data = if mixes {
                    entropy.pick(&textures).1
                } else {
                    common
                };
                choice.seed = entropy.below(1 << 16) as u64;
            }
            if let Some(buffer) = arg.buffer().filter(|buffer| buffer.align < FULL_ALIGNMENT) {
                choice.offset =
                    entropy.pick(&[0, 0, 1, 1, 2, 3, 4, 7]) * buffer.align % FULL_ALIGNMENT;
            }
            choice
        });
        choices.collect()
    }
}

fn length(room: u64, entropy: &mut Entropy<'_>) -> u64 {
    crate::array::usual_length(entropy, room as usize) as u64
}

/// Mostly a little more than the `dense` one; else one at which a few rows pass 2^31 or 2^32.
fn stride(dense: u64, entropy: &mut Entropy<'_>) -> u64 {
    match entropy.below(8) {
        0..=2 => length(2 * dense + 2, entropy),
        3 | 4 => dense + entropy.below(4) as u64,
        5 => dense.next_multiple_of(entropy.pick(&[2, 4, 8, 32, 128])),
        _ => (1 << entropy.range(26..=32)) + entropy.below(3) as u64 - 1,
    }
}

fn boundaries(spec: &Spec) -> Vec<Formula> {
    let past =
        |formula: &Formula, most: &Formula| formula.clone().with(Operator::Greater, most.clone());
    let mut boundaries = vec![past(&spec.grid[0], &Formula::Constant(MAX_BLOCKS_YZ))];
    for (_, formula, most) in spec.launch_limits() {
        boundaries.push(past(&formula, &Formula::Constant(most)));
        for part in formula.parts() {
            if let Formula::Apply(Operator::Min, a, b) = part {
                let (wanted, cap) = if matches!(**a, Formula::Constant(_)) {
                    (b, a)
                } else {
                    (a, b)
                };
                boundaries.extend(vec![past(wanted, cap); CAP_WEIGHT]);
            }
        }
    }
    boundaries.retain(|boundary| boundary.variables().next().is_some());
    boundaries
}
