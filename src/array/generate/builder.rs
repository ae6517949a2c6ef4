//! A program under construction, which takes only steps that the subject has.

use stridefuzz_oracles::DType;
use stridefuzz_oracles::array::{Data, Fill, Layout, NoResult, Op, Program, Step};

use super::shapes::{self, MAX_ELEMENTS, MAX_RANK};
use crate::entropy::Entropy;
use crate::sizes::{MAX_CASE_BYTES, huge_shape, huge_size};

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
    dtypes: &'a [DType],
    supports: &'a dyn Fn(&Op, &[&Layout]) -> bool,
    program: Program,
    layouts: Vec<Layout>,
    data: Data,
    pub scale: Scale,
}

/// How often each kind of data is drawn.
pub type DataMix = [(usize, Data); 3];

impl<'a, 'bytes> Builder<'a, 'bytes> {
    pub fn new(
        entropy: &'a mut Entropy<'bytes>,
        dtypes: &'a [DType],
        supports: &'a dyn Fn(&Op, &[&Layout]) -> bool,
        scale: Scale,
    ) -> Self {
        Self {
            entropy,
            dtypes,
            supports,
            program: Program::default(),
            layouts: Vec::new(),
            data: Data::Exact,
            scale,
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
        // A view's buffer is several times the size of the view.
        let too_large = layout.as_ref().is_ok_and(|layout| {
            layout.rank() > MAX_RANK
                || match self.scale {
                    Scale::Small => layout.len() > 2 * MAX_ELEMENTS,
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
        !step.op.is_view(&operands)
            && operands
                .into_iter()
                .chain([result])
                .any(|x| x.len() > 2 * MAX_ELEMENTS)
    }

    /// One of the subject's dtypes that is `wanted`.
    pub fn dtype(&mut self, wanted: impl Fn(DType) -> bool) -> Option<DType> {
        self.entropy.weighted_from(
            self.dtypes
                .iter()
                .map(|&dtype| (usize::from(wanted(dtype)), dtype)),
        )
    }

    /// Contents of the kind that the current operation was given.
    pub fn fill(&mut self) -> Fill {
        Fill::Formula {
            data: self.data,
            seed: self.entropy.below(256) as u64,
        }
    }

    /// What the next operation works on: a new array at first, and then mostly the latest result.
    pub fn first_operand(&mut self, mix: DataMix) -> Option<usize> {
        self.data = self.entropy.weighted(&mix);
        match self.layouts.len() {
            0 => {
                let (dtype, fill) = (self.dtype(|_| true)?, self.fill());
                let shape = match self.scale {
                    Scale::Dense => {
                        let (count, rank) = (
                            huge_size(self.entropy, dtype.size()),
                            self.entropy.weighted(&[(3, 1), (5, 2), (2, 3), (1, 4)]),
                        );
                        huge_shape(self.entropy, count, rank)
                    }
                    _ => shapes::shape(self.entropy),
                };
                self.operand(dtype, shape, &fill)
            }
            steps if self.entropy.one_in(8) => Some(self.entropy.below(steps)),
            steps => Some(steps - 1),
        }
    }

    /// An earlier step, now and then, whose result `fits`. Operands then share a buffer.
    pub fn reuse(&mut self, fits: impl Fn(&Layout) -> bool) -> Option<usize> {
        let step = self.entropy.below(self.layouts.len());
        (self.entropy.one_in(4) && fits(&self.layouts[step])).then_some(step)
    }
}
