//! The one step that every schedule is made of: a launch of kernels/combine.cu.

use super::{Collectives, Span, require_equal};
use crate::driver::{Grid, argument, family};
use crate::{DType, Result};

family!(COMBINE = "combine", Step);

/// How a reduction joins two ranks' numbers.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[repr(u32)]
pub enum Combine {
    Sum,
    Max,
    /// An integer's high and low halves are `a` and `b` of the map `x -> a * x + b`, and the lower
    /// rank's map is applied last. It does not commute.
    Compose,
}

/// The kernel's code after those of [`Combine`].
const COPY: u32 = 3;

#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct Step {
    count: usize,
    lanes: usize,
    extents: [usize; 3],
}

impl Collectives {
    /// Moves the widest words that the layout allows.
    pub(super) fn copy(&self, to: Span, from: Span) -> Result<()> {
        if to.is(from) {
            return require_equal("elements", to.count, from.count);
        }
        let layout = self.size | to.extent | from.extent | (to.address() | from.address()) as usize;
        let words = [DType::U64, DType::U32, DType::U16];
        let word = words
            .into_iter()
            .find(|word| layout.is_multiple_of(word.size()));
        self.launch(COPY, word.unwrap_or(DType::U8), [to, from, from])
    }

    pub(super) fn combine(&self, op: Combine, to: Span, left: Span, right: Span) -> Result<()> {
        self.launch(op as u32, self.dtype, [to, left, right])
    }

    fn launch(&self, code: u32, lane: DType, spans: [Span; 3]) -> Result<()> {
        for span in spans {
            require_equal("elements", spans[0].count, span.count)?;
            self.require_valid(span)?;
        }
        let lanes = self.size / lane.size();
        let count = spans[0].count * lanes;
        // Packed elements are one long element, which spares the kernel its division.
        let is_packed = spans.iter().all(|span| span.extent == self.size);
        let step = Step {
            count,
            lanes: if is_packed { count } else { lanes },
            extents: spans.map(|span| span.extent / lane.size()),
        };
        let [to, left, right] = spans.map(Span::address);
        let arguments = [
            argument(&step),
            argument(&to),
            argument(&left),
            argument(&right),
            argument(&code),
        ];
        // SAFETY: these are the kernel's parameters, and each span was checked against its buffer.
        unsafe {
            self.device
                .launch(&COMBINE, lane, Grid::covering(count), arguments)
        }
    }
}
