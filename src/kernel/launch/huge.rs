//! A case that is too large to hold: its results are read, and judged, at chosen positions.

use stridefuzz_oracles::array::Expected;

use super::{Flow, Run};
use crate::device_memory::{DeviceMemory, Element, landmarks};
use crate::kernel::buffers::DeviceBuffer;
use crate::kernel::expect::Expectation;
use crate::kernel::judge::Output;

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
        let (mut known, mut undefined) = (Vec::new(), Vec::new());
        for (position, element) in positions.into_iter().zip(elements) {
            match element {
                Element::Bits(bits) => known.push((position, bits)),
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
        let answered =
            WINDOWS
                .into_iter()
                .filter(|_| !known.is_empty())
                .find_map(|(count, limit)| {
                    let (positions, bits): (Vec<_>, Vec<_>) =
                        thinned(&known, count).into_iter().unzip();
                    let expected = expectation.answers_at(
                        plan,
                        (index, &positions),
                        limit,
                        &self.kernel.conventions,
                    )?;
                    Some((positions, bits, Some(expected)))
                });
        let (positions, bits, expected) = answered.unwrap_or_default();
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
