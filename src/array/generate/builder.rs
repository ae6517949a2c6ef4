//! A program under construction, which takes only steps that the subject has.

use stridefuzz_oracles::DType;
use stridefuzz_oracles::array::{Data, Fill, Input, Layout, NoResult, Op, Program, Step};

use super::Abilities;
use super::rows::Row;
use super::shapes::{MAX_ELEMENTS, MAX_RANK};
use crate::array::anatomy::work;
use crate::entropy::Entropy;
use crate::sizes::{MAX_CASE_BYTES, huge_size};

/// The most work in a step that is judged whole: a product of two 128 x 128 matrices.
const MAX_WORK: usize = 1 << 18;

#[derive(Clone, Copy, PartialEq)]
pub enum Scale {
    Small,
    /// Few elements, with a huge stride or offset.
    FarApart,
    /// About 2^31 or 2^32 elements.
    Dense,
}

pub struct Builder<'a, 'bytes> {
    pub entropy: &'a mut Entropy<'bytes>,
    pub abilities: &'a Abilities,
    supports: &'a dyn Fn(&Op, &[&Layout]) -> bool,
    program: Program,
    layouts: Vec<Layout>,
    data: Data,
    /// Where the steps begin that were made for the current operation.
    first_new: usize,
    pub scale: Scale,
    /// In a dense case, the number of elements to reach.
    pub huge_count: Option<usize>,
}

/// How often each kind of data is drawn.
pub type DataMix = [(usize, Data); 3];

/// A view's buffer is several times the size of the view.
fn is_large(layout: &Layout) -> bool {
    layout.len() > 2 * MAX_ELEMENTS
}

impl<'a, 'bytes> Builder<'a, 'bytes> {
    pub fn new(
        entropy: &'a mut Entropy<'bytes>,
        abilities: &'a Abilities,
        supports: &'a dyn Fn(&Op, &[&Layout]) -> bool,
        scale: Scale,
    ) -> Self {
        Self {
            entropy,
            abilities,
            supports,
            program: Program::default(),
            layouts: Vec::new(),
            data: Data::Exact,
            first_new: 0,
            scale,
            huge_count: None,
        }
    }

    pub fn finish(self) -> Option<Program> {
        (!self.program.steps.is_empty()).then_some(self.program)
    }

    pub fn layout(&self, step: usize) -> &Layout {
        &self.layouts[step]
    }

    /// Runs `build`, and takes its steps back if it fails.
    pub fn attempt<T>(&mut self, build: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let steps = self.layouts.len();
        let built = build(self);
        if built.is_none() {
            self.program.steps.truncate(steps);
            self.layouts.truncate(steps);
        }
        built
    }

    /// Adds a valid step.
    pub fn push(&mut self, step: Step) -> Option<usize> {
        let layout = self.admit(&step)?.ok()?;
        self.program.steps.push(step);
        self.layouts.push(layout);
        Some(self.layouts.len() - 1)
    }

    /// Adds an invalid step, which ends the program.
    pub fn push_invalid(&mut self, step: Step) -> Option<usize> {
        let Err(NoResult::Invalid(_)) = self.admit(&step)? else {
            return None;
        };
        self.program.steps.push(step);
        Some(self.layouts.len())
    }

    /// The oracle's layout for a step that is small enough and that the subject has.
    fn admit(&self, step: &Step) -> Option<Result<Layout, NoResult>> {
        let operands = step.pick(&self.layouts);
        let layout = step.op.layout(&operands);
        let too_large = layout.as_ref().is_ok_and(|layout| {
            let is_whole = operands.iter().chain([&layout]).all(|x| !is_large(x));
            layout.rank() > MAX_RANK
                || (is_whole && work(&step.op, &operands, layout) > MAX_WORK)
                || match self.scale {
                    Scale::Small => is_large(layout),
                    _ => self.bytes_with(step, layout) > MAX_CASE_BYTES.into(),
                }
        });
        (!too_large && (self.supports)(&step.op, &operands)).then_some(layout)
    }

    /// What the case's buffers would take with one more step, or that step's result alone if it were
    /// copied.
    fn bytes_with(&self, step: &Step, layout: &Layout) -> u128 {
        let bytes = |layout: &Layout| layout.len() as u128 * layout.dtype.size() as u128;
        let steps = self
            .program
            .steps
            .iter()
            .zip(&self.layouts)
            .chain([(step, layout)]);
        let buffers = steps.filter(|(step, _)| !step.op.is_view(&step.pick(&self.layouts)));
        buffers
            .map(|(_, layout)| bytes(layout))
            .sum::<u128>()
            .max(bytes(layout))
    }

    /// Whether the last step computes from or into a huge array. Only part of its result is then known,
    /// which is too little for another step.
    pub fn ends_in_huge_result(&self) -> bool {
        let Some((step, result)) = self
            .program
            .steps
            .get(self.layouts.len().wrapping_sub(1))
            .zip(self.layouts.last())
        else {
            return false;
        };
        let operands = step.pick(&self.layouts);
        !step.op.is_view(&operands) && operands.into_iter().chain([result]).any(is_large)
    }

    /// One of the subject's dtypes that is `wanted`.
    pub fn dtype(&mut self, wanted: impl Fn(DType) -> bool) -> Option<DType> {
        self.entropy.weighted_from(
            self.abilities
                .dtypes
                .iter()
                .map(|&dtype| (usize::from(wanted(dtype)), dtype)),
        )
    }

    /// Contents of the kind that the current operation was given.
    pub fn fill(&mut self) -> Fill {
        Fill::Formula {
            data: self.data,
            seed: self.seed(),
        }
    }

    pub fn seed(&mut self) -> u64 {
        self.entropy.below(256) as u64
    }

    /// The input that `x` is made from, if it was made for the current operation.
    pub fn new_input(&mut self, x: usize) -> Option<&mut Input> {
        let steps = &mut self.program.steps;
        let root =
            std::iter::successors(Some(x), |&x| steps[x].operands.first().copied()).last()?;
        match &mut steps[root].op {
            Op::Input(input) if root >= self.first_new => Some(input),
            _ => None,
        }
    }

    /// In a dense case, the factor that takes `count` elements to a huge number, if they are few.
    pub fn growth(&self, count: usize) -> Option<usize> {
        let huge = self
            .huge_count
            .filter(|huge| (1..=huge / 2).contains(&count))?;
        Some(huge.div_ceil(count))
    }

    /// What the next operation works on: a new array at first, and then mostly the latest result.
    pub fn first_operand(&mut self, row: &Row) -> Option<usize> {
        self.data = self.entropy.weighted(&row.data);
        self.first_new = self.layouts.len();
        match self.layouts.len() {
            0 => {
                let (dtype, fill) = (self.dtype(row.dtypes)?, self.fill());
                self.huge_count =
                    (self.scale == Scale::Dense).then(|| huge_size(self.entropy, dtype.size()));
                let shape = (row.shape)(self);
                self.operand(dtype, shape, &fill)
            }
            steps if self.entropy.one_in(8) => Some(self.entropy.below(steps)),
            steps => Some(steps - 1),
        }
    }

    /// An operand with contents of the current kind: an earlier step now and then, or a new one.
    pub fn another(&mut self, dtype: DType, shape: Vec<usize>) -> Option<usize> {
        self.reuse(|other| other.dtype == dtype && other.shape == shape)
            .or_else(|| {
                let fill = self.fill();
                self.operand(dtype, shape, &fill)
            })
    }

    /// An earlier step, now and then, whose result `fits`. Operands then share a buffer.
    pub fn reuse(&mut self, fits: impl Fn(&Layout) -> bool) -> Option<usize> {
        let step = self.entropy.below(self.layouts.len());
        (self.entropy.one_in(4) && fits(&self.layouts[step])).then_some(step)
    }
}
