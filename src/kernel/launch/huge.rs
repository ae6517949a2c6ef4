//! A case that is too large to hold: its results are read, and judged, at chosen positions.

use std::collections::BTreeMap;

use stridefuzz_oracles::array::{Conventions, Expected};

use super::{Flow, Run};
use crate::device_memory::{DeviceMemory, Element, landmarks};
use crate::kernel::buffers::DeviceBuffer;
use crate::kernel::expect::Expectation;
use crate::kernel::judge::Output;
use crate::kernel::plan::Plan;

/// How many of the elements that the threads stored are read.
const MAX_STORED: usize = 384;

/// How many positions the oracle is asked for, until it can afford to answer.
/// Each comes with the most elements that it may look at: one lane at a launch limit fits the last.
const WINDOWS: [(usize, usize); 4] = [
    (usize::MAX, 1 << 13),
    (32, 1 << 13),
    (4, 1 << 13),
    (1, 66_000),
];

/// About `count` of `items`, evenly spaced, the last among them.
fn thinned<T: Copy>(items: &[T], count: usize) -> Vec<T> {
    let mut kept: Vec<_> = items
        .iter()
        .rev()
        .step_by(items.len().div_ceil(count).max(1))
        .copied()
        .collect();
    kept.reverse();
    kept
}

impl Expectation {
    /// The answers at as many of an output's positions as the oracle can afford, with those positions.
    /// `stored_at` takes an argument and a place in it to the place in its fill that is stored there.
    pub fn affordable_answers(
        &self,
        plan: &Plan<'_>,
        (index, positions): (usize, &[u64]),
        conventions: &Conventions,
        stored_at: &dyn Fn(usize, u64) -> u64,
    ) -> Option<(Vec<u64>, Expected)> {
        let mut windows = WINDOWS.into_iter().filter(|_| !positions.is_empty());
        windows.find_map(|(count, limit)| {
            let positions = thinned(positions, count);
            let expected =
                self.answers_at(plan, (index, &positions), limit, conventions, stored_at)?;
            Some((positions, expected))
        })
    }
}

impl Run<'_> {
    /// Some elements of a result, whose right answers join `answers` if `expect` has them.
    pub(super) fn sample(
        &mut self,
        buffer: &DeviceBuffer<'_>,
        expectation: &Expectation,
        answers: &mut Vec<(usize, Expected)>,
    ) -> Flow<Output> {
        let (plan, index) = (self.plan, buffer.index);
        let (extent, dtype) = (&plan.extents[index], plan.spec.args[index].dtype);
        let memory = DeviceMemory(self.monitor.gpu());
        let mut positions = landmarks(extent.count(), dtype);
        let stored = buffer.stored(memory);
        positions.extend(
            thinned(&stored, MAX_STORED)
                .into_iter()
                .filter_map(|offset| extent.number_at(offset)),
        );
        positions.sort_unstable();
        positions.dedup();

        let read = || {
            positions
                .iter()
                .map(|&position| memory.read(buffer.address_of(position), dtype))
                .collect()
        };
        let elements: Vec<_> = self
            .monitor
            .call("download", read)
            .map_err(self.verdict())?;
        let (mut known, mut undefined) = (BTreeMap::new(), Vec::new());
        for (position, element) in positions.into_iter().zip(elements) {
            match element {
                Element::Bits(bits) => drop(known.insert(position, bits)),
                Element::Undefined => undefined.push(position as usize),
                Element::Unknown => {}
            }
        }
        if let Some(&first) = undefined.first() {
            let download = || {
                Ok(self
                    .driver
                    .download(&mut vec![0; dtype.size()], buffer.address_of(first as u64))?)
            };
            self.monitor
                .call("download", download)
                .map_err(self.verdict())?;
        }
        let has_quotient_by_zero = self.monitor.downloaded_quotient_by_zero();
        let positions: Vec<_> = known.keys().copied().collect();
        let (positions, expected) = expectation
            .affordable_answers(
                plan,
                (index, &positions),
                &self.kernel.conventions,
                &|_, position| position,
            )
            .unzip();
        let positions = positions.unwrap_or_default();
        let bits = positions.iter().map(|position| known[position]).collect();
        answers.extend(expected.map(|expected| (index, expected)));
        Ok(Output {
            index,
            bits,
            numbers: Some(positions),
            undefined,
            has_quotient_by_zero,
        })
    }
}
