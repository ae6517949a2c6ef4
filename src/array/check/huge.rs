//! Steps on arrays that are too large to hold: inputs are formulas, and results are read in windows.

use stridefuzz_oracles::array::ops::resolve_id;
use stridefuzz_oracles::array::{Array, Expected, Fill, Input, Layout, MAX_WINDOW, Op, Window};

use super::{Flow, MAX_WHOLE, Run};
use crate::array::Subject;
use crate::array::anatomy::indexed_length;
use crate::array::compare::{compare_values_at, describe_undefined};
use crate::device_memory::{DeviceMemory, Element, landmarks};
use crate::{Failure, Verdict};

/// The elements that the oracle may look at for one result. A few long lanes fit.
const ORACLE_BUDGET: usize = 1 << 16;

const USED_UNKNOWN: &str = "the subject read a value from blocks that were skipped";

fn inconclusive<T>(why: &str) -> Flow<T> {
    Err(Verdict::Inconclusive(why.into()))
}

impl<S: Subject> Run<'_, S> {
    /// Runs and judges a step whose result or operand is huge, or lies in a huge buffer.
    pub(super) fn huge_step(&mut self, position: usize, layout: Layout) -> Flow {
        let step = &self.program.steps[position];
        let is_view = step.op.is_view(&step.pick(&self.layouts));
        self.can_be_judged(position)?;
        let tensor = match &step.op {
            Op::Input(input) => self.allocate(input),
            _ => self.apply(position, false),
        };
        // What the host does with such a value proves nothing against the subject.
        let used_unknown = self.monitor.downloaded_unknown();
        let tensor = match tensor {
            Err(Failure::Error(_) | Failure::Panic(_)) if used_unknown => {
                return inconclusive(USED_UNKNOWN);
            }
            tensor => tensor.map_err(|failure| self.blame_call(position, failure))?,
        };
        self.accept(position, tensor, layout)?;

        let is_used = self.program.is_used(position);
        let mut array = None;
        if is_used && self.layouts[position].len() <= MAX_WHOLE && is_view {
            array = self.whole_view(position);
        }
        if !is_used || !(is_view || step.operands.is_empty()) {
            match self.judge_window(position, is_used) {
                Err(Verdict::Finding(_)) if used_unknown => return inconclusive(USED_UNKNOWN),
                judged => array = judged?,
            }
        }
        self.arrays.push(array);
        self.in_huge_buffer
            .push(self.layouts[position].len() > MAX_WHOLE || is_view);
        Ok(())
    }

    /// The oracle knows huge inputs and what is moved from them, and must know indices to be valid.
    fn can_be_judged(&self, position: usize) -> Flow {
        let steps = &self.program.steps;
        let root = |mut at: usize| {
            while self.arrays[at].is_none()
                && (matches!(steps[at].op, Op::Reshape(_) | Op::Copy(_))
                    || steps[at].op.is_view(&steps[at].pick(&self.layouts)))
            {
                at = steps[at].operands[0];
            }
            at
        };
        let step = &steps[position];
        if step
            .operands
            .iter()
            .map(|&operand| root(operand))
            .any(|at| self.arrays[at].is_none() && !steps[at].operands.is_empty())
        {
            return inconclusive("a step reads a huge result that was checked only in part");
        }
        let indexed = step.operands.first().map(|&x| &self.layouts[x]);
        let Some(length) = indexed.and_then(|x| indexed_length(&step.op, x)) else {
            return Ok(());
        };
        let is_valid = |id| resolve_id(id, length, &self.conventions).is_ok();
        let ids = root(step.operands[1]);
        let in_range = match (&self.arrays[ids], &steps[ids].op) {
            (Some(ids), _) => ids
                .bits()
                .iter()
                .all(|&id| is_valid(ids.layout.dtype.decode(id).to_i128())),
            (
                _,
                Op::Input(Input {
                    fill: Fill::Range { low, high, .. },
                    ..
                }),
            ) => is_valid(*low) && is_valid(high - 1),
            _ => false,
        };
        if in_range {
            Ok(())
        } else {
            inconclusive("a huge case has indices that may be out of range")
        }
    }

    fn allocate(&mut self, input: &Input) -> Result<S::Tensor, Failure> {
        let memory = DeviceMemory(self.monitor.gpu());
        self.monitor.call("input", || {
            let tensor = self.subject.allocate(input.dtype, &input.shape)?;
            let address = self
                .subject
                .address(&tensor)
                .ok_or("it has no device address")?;
            memory.fill(
                address,
                input.dtype,
                input.shape.iter().product::<usize>() as u64,
                input.fill.clone(),
            )?;
            Ok(tensor)
        })
    }

    fn window(&self, position: usize, positions: &[u64]) -> Option<Expected> {
        Window::new(self.program, &self.layouts, &self.arrays).expected(
            position,
            positions,
            &self.conventions,
        )
    }

    fn whole_view(&self, position: usize) -> Option<Array> {
        let layout = self.layouts[position].clone();
        let bits = self
            .window(position, &Vec::from_iter(0..layout.len() as u64))?
            .into_nominal(layout.dtype);
        Some(Array::new(layout, bits))
    }

    /// Compares what can be known of a result. Gives it whole if it is `needed`, small and all known.
    fn judge_window(&mut self, position: usize, needed: bool) -> Flow<Option<Array>> {
        let (name, layout) = (
            self.program.steps[position].op.name(),
            self.layouts[position].clone(),
        );
        let address = self
            .subject
            .address(&self.tensors[position])
            .filter(|_| self.placements[position].is_some());
        let Some(buffer) = address else {
            return if layout.is_empty() {
                Ok(Some(Array::new(layout, Vec::new())))
            } else {
                inconclusive("the subject does not show where a result lies")
            };
        };
        let memory = DeviceMemory(self.monitor.gpu());
        let place = |p: u64| buffer + layout.address(p) * layout.dtype.size() as u64;
        let (positions, is_all) = match layout.len() {
            count if needed && count <= MAX_WHOLE => (Vec::from_iter(0..count as u64), true),
            _ => (
                worth_reading(&layout, memory.stored(buffer, layout.dtype)),
                false,
            ),
        };
        let read = self.monitor.call(name, || {
            positions
                .iter()
                .map(|&p| memory.read(place(p), layout.dtype))
                .collect::<Result<Vec<_>, _>>()
        });
        let elements = || positions.iter().copied().zip(read.iter().flatten());
        let undefined: Vec<_> = elements()
            .filter(|(_, element)| **element == Element::Undefined)
            .map(|(p, _)| p)
            .collect();
        let mut known: Vec<_> = elements()
            .filter_map(|(p, element)| {
                if let Element::Bits(bits) = *element {
                    Some((p, bits))
                } else {
                    None
                }
            })
            .collect();
        read.map_err(|failure| failure.into_verdict(name))?;
        describe_undefined(name, &layout, undefined.iter().map(|&p| p as usize))
            .map_err(|finding| self.blame_result(position, undefined.first().copied(), *finding))?;

        // Each element of a reduction needs a whole lane. The last are the likeliest to be wrong.
        let step = &self.program.steps[position];
        let lane = step.op.reads_per_element(&step.pick(&self.layouts));
        // The oracle reduces a lane of any length if it is sparse, and otherwise declines at once.
        let is_one_affordable = lane <= MAX_WINDOW || matches!(step.op, Op::Reduce(_));
        let affordable = (ORACLE_BUDGET / lane.max(1)).max(usize::from(is_one_affordable));
        known.reverse();
        if !is_all && known.len() > affordable {
            known = known
                .iter()
                .copied()
                .step_by(known.len().div_ceil(affordable.max(1)))
                .take(affordable)
                .collect();
        }
        known.reverse();
        let (at, bits): (Vec<_>, Vec<_>) = known.into_iter().unzip();
        let Some(expected) = self
            .window(position, &at)
            .filter(|expected| layout.is_empty() || !(at.is_empty() || expected.is_open()))
        else {
            return inconclusive("no value of a huge case could be compared");
        };
        if let Err(finding) = compare_values_at(name, &layout, &expected, &bits, |i| at[i] as usize)
        {
            let first = at[expected.mismatches(layout.dtype, &bits)[0]];
            return Err(self.blame_result(position, Some(first), *finding));
        }
        Ok((is_all && bits.len() == layout.len()).then(|| Array::new(layout, bits)))
    }
}

/// Row-major positions to read: the landmarks, and those of the `stored` offsets in the buffer.
fn worth_reading(layout: &Layout, stored: Vec<u64>) -> Vec<u64> {
    let mut positions = landmarks(layout.len() as u64, layout.dtype);
    positions.extend(
        stored
            .into_iter()
            .filter_map(|offset| position_at(layout, offset)),
    );
    positions.sort_unstable();
    positions.dedup();
    positions
}

/// The row-major position of the element at an offset, in a layout whose strides are positive.
fn position_at(layout: &Layout, offset: u64) -> Option<u64> {
    let from_start = offset.checked_sub(layout.offset as u64)?;
    let position = layout
        .long_axes()
        .try_fold(0, |position, (length, stride)| {
            Some(
                position * length as u64
                    + from_start.checked_div(stride.try_into().ok()?)? % length as u64,
            )
        })?;
    (!layout.is_empty() && layout.address(position) == offset).then_some(position)
}
