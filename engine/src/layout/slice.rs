use super::{Layout, PerAxis, resolve_axes};
use crate::{Error, Result};

/// Python's `start:stop:step`: a negative bound counts from the end, and bounds are clamped.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Slice {
    pub start: Option<isize>,
    pub stop: Option<isize>,
    pub step: isize,
}

impl Slice {
    /// `:`
    pub const ALL: Slice = Slice {
        start: None,
        stop: None,
        step: 1,
    };

    /// The first position taken from an axis of `length`, and how many are taken.
    fn resolve(self, length: isize) -> Result<(isize, usize)> {
        let (first, end) = match self.step {
            0 => return Err(Error::ZeroStep),
            1.. => (0, length),
            _ => (length - 1, -1),
        };
        let clamp = |bound: isize| {
            let bound = if bound < 0 { bound + length } else { bound };
            bound.clamp(first.min(end), first.max(end))
        };
        let (start, stop) = (
            self.start.map_or(first, clamp),
            self.stop.map_or(end, clamp),
        );
        let distance = ((stop - start) * self.step.signum()).max(0) as usize;
        Ok((start, distance.div_ceil(self.step.unsigned_abs())))
    }
}

impl Layout {
    /// Slices the leading axes.
    pub fn slice(&self, slices: &[Slice]) -> Result<Self> {
        if slices.len() > self.rank() {
            return Err(Error::WrongAxisCount {
                given: slices.len(),
                rank: self.rank(),
            });
        }
        let mut axes: PerAxis<_> = self.axes().collect();
        let mut offset = self.offset;
        for ((length, stride), slice) in axes.iter_mut().zip(slices) {
            let (start, count) = slice.resolve(*length as isize)?;
            *length = count;
            // A start or a step that leads to no element is bounded by nothing, and could overflow.
            if count > 0 {
                offset += start * *stride;
            }
            if count > 1 {
                *stride *= slice.step;
            }
        }
        Self::new(axes, offset)
    }

    pub fn flip(&self, axes: &[isize]) -> Result<Self> {
        let mut slices: PerAxis<_> = self.axes().map(|_| Slice::ALL).collect();
        for axis in resolve_axes(axes, self.rank())? {
            slices[axis].step = -1;
        }
        self.slice(&slices)
    }
}
