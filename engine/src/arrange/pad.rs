//! Padding, as NumPy's `pad`.

use crate::divisor::Divisor;
use crate::driver::{Grid, Kernel, argument, family};
use crate::layout::{MAX_RANK, PerAxis};
use crate::walk::pack_length;
use crate::{Array, Error, Result};

family!(PAD = "pad", Padding);

/// What the padding holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[repr(u32)]
pub enum PadMode {
    /// Zeros.
    Constant,
    /// The nearest element.
    Edge,
    /// The mirror image about the outermost element, again and again if the axis is short.
    Reflect,
}

impl Array {
    /// Adds `[before, after]` elements on each axis.
    pub fn pad(&self, widths: &[[usize; 2]], mode: PadMode) -> Result<Array> {
        if widths.len() != self.rank() {
            return Err(Error::WrongAxisCount {
                given: widths.len(),
                rank: self.rank(),
            });
        }
        let mut extents = PerAxis::new();
        for (axis, ((length, stride), &[before, after])) in
            self.layout().axes().zip(widths).enumerate()
        {
            let padded = length
                .checked_add(before)
                .and_then(|sum| sum.checked_add(after));
            let padded = padded.ok_or(Error::TooLarge)?;
            if length == 0 && padded > 0 && mode != PadMode::Constant {
                return Err(Error::NothingToPadWith { axis });
            }
            extents.push(Extent {
                padded,
                before,
                length,
                stride,
            });
        }
        let shape: PerAxis<_> = extents.iter().map(|extent| extent.padded).collect();
        let out = self.device().unfilled(self.dtype(), &shape)?;
        if out.is_empty() {
            return Ok(out);
        }
        let plan = Padding::plan(&merged(&extents, mode), mode, pack_length(self.dtype()));
        let (kernel, to, from) = (
            Kernel::of_width(self.dtype()),
            out.address(),
            self.address(),
        );
        let arguments = [argument(&plan), argument(&to), argument(&from)];
        // SAFETY: these are pad.cu's parameters. The packs cover just the result, and the kernel
        // reads only at coordinates that this array has.
        unsafe {
            self.device()
                .launch(&PAD, kernel, Grid::covering(plan.packs), arguments)
        }?;
        Ok(out)
    }
}

/// One axis of the result, and where the source lies on it.
#[derive(Clone, Copy)]
struct Extent {
    padded: usize,
    before: usize,
    length: usize,
    stride: isize,
}

impl Extent {
    const SINGLE: Self = Self {
        padded: 1,
        before: 0,
        length: 1,
        stride: 0,
    };

    fn is_padded(&self) -> bool {
        self.padded != self.length
    }
}

/// The fewest axes, innermost first. Zeros are the same for a whole row as for each of its elements.
fn merged(extents: &[Extent], mode: PadMode) -> PerAxis<Extent> {
    let mut axes = PerAxis::<Extent>::new();
    for &outer in extents
        .iter()
        .rev()
        .filter(|axis| axis.padded > 1 || axis.is_padded())
    {
        match axes.last_mut() {
            Some(inner)
                if !inner.is_padded()
                    && (!outer.is_padded() || mode == PadMode::Constant)
                    && inner.stride * inner.length as isize == outer.stride =>
            {
                inner.before = outer.before * inner.length;
                inner.padded *= outer.padded;
                inner.length *= outer.length;
            }
            _ => axes.push(outer),
        }
    }
    if axes.is_empty() {
        axes.push(Extent::SINGLE);
    }
    axes
}

/// As in kernels/pad.cu.
#[derive(Clone, Copy)]
#[repr(C)]
struct Padding {
    packs: usize,
    row_length: usize,
    rank: u32,
    mode: PadMode,
    axes: [PaddedAxis; MAX_RANK],
}

#[derive(Clone, Copy)]
#[repr(C)]
struct PaddedAxis {
    padded: Divisor,
    period: Divisor,
    before: usize,
    length: usize,
    stride: isize,
}

impl Padding {
    fn plan(extents: &[Extent], mode: PadMode, pack_length: usize) -> Self {
        let axes = std::array::from_fn(|a| {
            let Extent {
                padded,
                before,
                length,
                stride,
            } = *extents.get(a).unwrap_or(&Extent::SINGLE);
            PaddedAxis {
                padded: Divisor::new(padded.div_ceil(if a == 0 { pack_length } else { 1 })),
                period: Divisor::new((2 * length.saturating_sub(1)).max(1)),
                before,
                length,
                stride,
            }
        });
        Self {
            packs: axes.iter().map(|axis| axis.padded.value).product(),
            row_length: extents[0].padded,
            rank: extents.len() as u32,
            mode,
            axes,
        }
    }
}
