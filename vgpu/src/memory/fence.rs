//! The parts of an allocation that are not its buffer's elements.

use super::{Allocation, describe};
use crate::report::{Buffer, FaultKind};

/// Where a buffer lies in its allocation. Accesses to a fenced allocation take the general path.
#[derive(Clone, Debug)]
pub struct Fence {
    start: u64,
    run: u64,
    steps: Vec<[u64; 2]>,
}

impl Fence {
    fn is_element(&self, offset: u64) -> bool {
        let within =
            |rest: u64, &[count, stride]: &[u64; 2]| rest - (rest / stride).min(count - 1) * stride;
        self.steps.iter().rev().fold(offset - self.start, within) < self.run
    }
}

impl Allocation {
    pub fn describe_as(&mut self, buffer: &Buffer<'_>) {
        (self.label, self.writable) = (Some(buffer.label.into()), buffer.writable);
        let needs_fence = buffer.start > 0 || buffer.writable && buffer.run < self.len;
        let steps = buffer
            .steps
            .iter()
            .copied()
            .filter(|step| !step.contains(&0));
        self.fence = needs_fence.then(|| {
            Box::new(Fence {
                start: buffer.start,
                run: buffer.run,
                steps: steps.collect(),
            })
        });
    }

    /// Whether a kernel may make any access that lies inside.
    #[inline(always)]
    pub fn admits_all(&self, stores: bool) -> bool {
        (self.writable || !stores)
            && self
                .fence
                .as_ref()
                .is_none_or(|fence| fence.start == 0 && !stores)
    }

    /// Whether a kernel may make an access that lies inside.
    #[inline(always)]
    pub fn admits(&self, offset: u64, len: u64, stores: bool) -> bool {
        let passes = |fence: &Fence| {
            offset >= fence.start
                && (!stores || (offset..offset + len).all(|at| fence.is_element(at)))
        };
        (self.writable || !stores) && self.fence.as_deref().is_none_or(passes)
    }

    /// This as a report sees it, without the bytes that only shift its start.
    pub fn trimmed(&self) -> Self {
        let start = self.fence.as_ref().map_or(0, |fence| fence.start);
        let mut trimmed = Self::new(self.base + start, self.len - start);
        (trimmed.freed, trimmed.writable, trimmed.label) =
            (self.freed, self.writable, self.label.clone());
        trimmed
    }
}

/// What is wrong with a refused access inside a trimmed allocation, worded to follow "writes 4 bytes".
pub fn refusal(
    near: &Allocation,
    offset: u64,
    len: u64,
    argument: Option<usize>,
) -> (FaultKind, String) {
    let place = format!(" at offset {offset} of {}", describe(near, argument));
    match (near.base % len, (near.base + offset) % len) {
        (_, 0) if near.writable => (
            FaultKind::OutOfBounds,
            format!("{place}, in a gap or in padding"),
        ),
        (_, 0) => (
            FaultKind::OutOfBounds,
            format!("{place}, which is read-only"),
        ),
        (0, _) => (
            FaultKind::Misaligned,
            format!("{place}, which is not a multiple of {len}"),
        ),
        (skew, _) => (
            FaultKind::Misaligned,
            format!("{place}, which starts {skew} bytes past a multiple of {len}"),
        ),
    }
}
