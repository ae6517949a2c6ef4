//! Drawing sizes at which some buffer, or the count of threads, just passes 32 bits.

use stridefuzz_oracles::syntax::{Formula, Operator};

use super::{Generator, Use};
use crate::entropy::Entropy;
use crate::kernel::extent::Extent;
use crate::kernel::plan::Plan;
use crate::kernel::solve::{MAX_SIZE, bisect};
use crate::kernel::spec::Buffer;
use crate::sizes::{huge_shape, huge_size};

/// How many draws may fail because the contract takes the size back.
const TRIES: usize = 4;

/// What is made huge.
enum Measure<'a> {
    /// The elements of a buffer from its first to its last, gaps included.
    Span(&'a Buffer),
    Threads(Formula),
}

impl Measure<'_> {
    fn variables(&self) -> Vec<usize> {
        let mut variables: Vec<_> = match self {
            Self::Span(buffer) => (buffer.shape.iter().chain(buffer.strides.iter().flatten()))
                .flat_map(Formula::variables)
                .collect(),
            Self::Threads(formula) => formula.variables().collect(),
        };
        variables.sort_unstable();
        variables.dedup();
        variables
    }

    fn reaches(&self, sizes: &[u64], target: u64) -> bool {
        match self {
            Self::Span(buffer) => Extent::new(buffer, sizes)
                .is_some_and(|extent| extent.span().max(extent.count()) >= target),
            Self::Threads(formula) => formula
                .value(sizes)
                .is_some_and(|threads| threads >= target.into()),
        }
    }
}

impl Generator {
    /// `None` if the contract seems to allow no such case.
    pub(super) fn huge(&self, entropy: &mut Entropy<'_>) -> Option<Plan<'_>> {
        (0..TRIES).find_map(|_| {
            let mut sizes = self.draw_huge(entropy)?;
            self.settle(&mut sizes, &[], entropy).ok()?;
            Plan::new(&self.spec, sizes).filter(|plan| plan.is_huge())
        })
    }

    fn draw_huge(&self, entropy: &mut Entropy<'_>) -> Option<Vec<u64>> {
        let spec = &*self.spec;
        let buffers: Vec<_> = spec
            .buffers()
            .filter(|(_, buffer)| !Measure::Span(buffer).variables().is_empty())
            .collect();
        let (measure, element_bytes) = if buffers.is_empty() || entropy.one_in(8) {
            let axes = spec.grid.iter().chain(&spec.block).cloned();
            (
                Measure::Threads(axes.reduce(|all, axis| all.with(Operator::Multiply, axis))?),
                1,
            )
        } else {
            let (arg, buffer) = entropy.pick(&buffers);
            (Measure::Span(buffer), arg.dtype.size())
        };
        let target = huge_size(entropy, element_bytes);
        let mut sizes: Vec<_> = self
            .draw(64, entropy)
            .0
            .into_iter()
            .map(|size| size.max(1))
            .collect();
        let mut variables = measure.variables();
        variables.retain(|&variable| self.uses[variable] != Use::Config);
        entropy.shuffle(&mut variables);
        let mut stretched = *variables.first()?;
        let lengths: Vec<_> = variables
            .into_iter()
            .filter(|&variable| self.uses[variable] == Use::Length)
            .collect();
        if !lengths.is_empty() && !entropy.one_in(4) {
            let shape = huge_shape(entropy, target, lengths.len());
            lengths
                .iter()
                .zip(shape)
                .for_each(|(&variable, length)| sizes[variable] = length as u64);
            stretched = *lengths.iter().max_by_key(|&&variable| sizes[variable])?;
            if self.uses.contains(&Use::Stride) && entropy.one_in(2) {
                self.settle(&mut sizes, &[], entropy).ok()?;
            }
        }
        let mut reaches = |size| {
            sizes[stretched] = size;
            measure.reaches(&sizes, target as u64)
        };
        reaches(MAX_SIZE).then_some(())?;
        sizes[stretched] = bisect(MAX_SIZE, 0, reaches);
        Some(sizes)
    }
}
