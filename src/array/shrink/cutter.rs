//! Cutting indices out of an axis, in every step that it passes.

use std::ops::Range;

use stridefuzz_oracles::array::ops::{Run, SliceAxis};
use stridefuzz_oracles::array::{Fill, Input, Op, Program};

use super::links::{Class, class_of};
use super::{MAX_WHOLE, Original, smaller};
use crate::array::anatomy::binary_layer;

/// A slice of one axis, as what it takes and what it leaves on each side.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Margins {
    pub before: usize,
    pub len: usize,
    pub step: i64,
    pub after: usize,
}

impl Margins {
    pub fn of(original: &Original, step: usize, axis: usize) -> Option<Self> {
        let step = &original.program.steps[step];
        let Op::Slice(slice) = &step.op else {
            return None;
        };
        let shape = &original.layouts[step.operands[0]].shape;
        let run = slice.resolve(shape).ok()?[axis];
        Some(Self::around(run, shape[axis]))
    }

    pub fn around(run: Run, length: usize) -> Self {
        Self {
            before: run.lowest(),
            len: run.len,
            step: run.step,
            after: length.saturating_sub(run.lowest() + run.reach() + run.len.min(1)),
        }
    }

    /// As many indices with less room around or between them, and first these very ones.
    pub fn narrower(self) -> impl Iterator<Item = Self> {
        let (size, sign) = (self.step.unsigned_abs() as usize, self.step.signum());
        let shorter = smaller(size, 1).filter(move |_| self.len > 1);
        let steps = [1, self.step.saturating_abs(), self.step.clamp(-2, 2)]
            .into_iter()
            .chain(shorter.map(move |size| size as i64 * sign));
        std::iter::once(self)
            .chain(smaller(self.before, 0).map(move |before| Self { before, ..self }))
            .chain(smaller(self.after, 0).map(move |after| Self { after, ..self }))
            .chain(steps.map(move |step| Self { step, ..self }))
    }

    /// The slice, and the length of the axis that it applies to.
    pub fn to_slice(self) -> (SliceAxis, usize) {
        let mut run = Run {
            first: self.before,
            len: self.len,
            step: self.step,
        };
        if self.step < 0 {
            run.first += run.reach();
        }
        let length = self.before + run.reach() + self.len.min(1) + self.after;
        (run.to_slice(length), length)
    }
}

pub(super) struct Cutter<'a> {
    pub original: &'a Original,
    pub program: &'a mut Program,
    /// Whether inputs keep the values that remain, spelt out, or only their formula.
    pub keep_values: bool,
}

impl Cutter<'_> {
    /// Removes a range of indices from an axis, and from all that are linked to it.
    pub fn cut(&mut self, step: usize, axis: usize, removed: Range<usize>) -> Option<()> {
        let Original {
            program: old,
            layouts,
            ..
        } = self.original;
        let class = class_of(old, layouts, step, axis);
        let length = layouts[step].shape[axis];
        let kept = length - removed.len();
        for (step, axis) in class
            .iter()
            .enumerate()
            .filter_map(|(step, axis)| Some((step, (*axis)?)))
        {
            // An axis reached twice, by way of a slice, would be cut twice.
            let source = old.steps[step]
                .operands
                .first()
                .copied()
                .filter(|&source| class[source].is_none());
            match (&mut self.program.steps[step].op, source) {
                (Op::Input(_), _) if self.keep_values && layouts[step].len() > MAX_WHOLE => {
                    return None;
                }
                (Op::Input(input), _) if input.shape[axis] == length => {
                    crop(input, axis, &removed, self.keep_values)
                }
                (Op::Input(_), _) => return None,
                (Op::Broadcast(broadcast), _) => broadcast.shape[axis] = kept,
                (Op::Reshape(reshape), source) => {
                    if reshape.shape[axis] >= 0 {
                        reshape.shape[axis] = kept as i64;
                    }
                    if let Some(source) = source.filter(|&source| !layouts[source].is_empty()) {
                        let shape = &layouts[source].shape;
                        let from = shape.iter().position(|&other| {
                            (other as u128 * kept as u128).is_multiple_of(length as u128)
                        })?;
                        self.cut(
                            source,
                            from,
                            (shape[from] as u128 * kept as u128 / length as u128) as usize
                                ..shape[from],
                        )?;
                    }
                }
                (Op::Slice(_), Some(_)) => {
                    let margins = Margins::of(self.original, step, axis)?;
                    let lowest = if margins.step < 0 {
                        length - removed.end
                    } else {
                        removed.start
                    };
                    let from = margins.before
                        + lowest.saturating_mul(margins.step.unsigned_abs() as usize);
                    self.reslice(
                        step,
                        axis,
                        Margins {
                            len: kept,
                            ..margins
                        },
                        from,
                    )?;
                }
                _ => {}
            }
        }
        self.scale_reshapes(&class, kept, length);
        self.drop_channels(&class, removed.len())
    }

    /// A binary layer names the channels in the words of its first operand's last axis.
    fn drop_channels(&mut self, class: &Class, words: usize) -> Option<()> {
        for step in &mut self.program.steps {
            if let Some((channels, _)) = binary_layer(&mut step.op)
                && let x = step.operands[0]
                && class[x].is_some_and(|axis| axis + 1 == self.original.layouts[x].rank())
            {
                *channels = channels.checked_sub(words * u32::BITS as usize)?;
            }
        }
        Some(())
    }

    /// A reshape that regroups the axis must ask for fewer elements, in the same proportion.
    fn scale_reshapes(&mut self, class: &Class, kept: usize, length: usize) {
        for (position, step) in self.program.steps.iter_mut().enumerate() {
            if let Op::Reshape(reshape) = &mut step.op
                && class[position].is_none()
                && class[step.operands[0]].is_some()
                && self.original.program.steps[position].op == Op::Reshape(reshape.clone())
                && let Some(other) = reshape.shape.iter_mut().find(|other| {
                    **other > 0
                        && (**other as usize)
                            .checked_mul(kept)
                            .is_some_and(|n| n.is_multiple_of(length))
                })
            {
                *other = (*other as usize * kept / length) as i64;
            }
        }
    }

    /// Gives a slice new margins, and cuts what it no longer needs from its operand, near `from`.
    pub fn reslice(
        &mut self,
        step: usize,
        axis: usize,
        margins: Margins,
        from: usize,
    ) -> Option<()> {
        let Op::Slice(slice) = &mut self.program.steps[step].op else {
            return None;
        };
        let (new, length) = margins.to_slice();
        *slice.axes.get_mut(axis)? = new;
        let source = self.program.steps[step].operands[0];
        let spare = self.original.layouts[source].shape[axis].checked_sub(length)?;
        let from = from.min(length);
        let class = class_of(&self.original.program, &self.original.layouts, source, axis);
        match spare {
            0 => Some(()),
            // The cut would come back to this slice, and never end.
            _ if class[step].is_some() => None,
            _ => self.cut(source, axis, from..from + spare),
        }
    }
}

fn crop(input: &mut Input, axis: usize, removed: &Range<usize>, keep_values: bool) {
    if keep_values || matches!(input.fill, Fill::Values(_)) {
        let inner: usize = input.shape[axis + 1..].iter().product();
        let stays = |&(position, _): &(usize, u64)| {
            !removed.contains(&(position / inner % input.shape[axis]))
        };
        input.fill = Fill::Values(
            input
                .bits()
                .into_iter()
                .enumerate()
                .filter(stays)
                .map(|(_, bits)| bits)
                .collect(),
        );
    }
    input.shape[axis] -= removed.len();
}
