//! Shortening and dropping axes, through every step that they pass.

use std::ops::Range;

use stridefuzz_oracles::array::ops::{
    Flip, Gather, Lanewise, Reduce, Run, SliceAxis, Squeeze, Take,
};
use stridefuzz_oracles::array::{Fill, Input, Op, Program, axis_index};

use super::links::{Class, class_of};
use super::{Edit, MAX_WHOLE, Original};

pub(super) fn edits(original: &Original, edits: &mut Vec<Edit>) {
    let mut seen: Vec<Class> = Vec::new();
    for (step, layout) in original.layouts.iter().enumerate().rev() {
        for (axis, &length) in layout.shape.iter().enumerate() {
            slice_edits(original, step, axis, edits);
            if seen.iter().any(|class| class[step] == Some(axis)) {
                continue;
            }
            let class = class_of(&original.program, &original.layouts, step, axis);
            seen.push(class.clone());
            if length == 1 {
                edits.push(Box::new(move |original, program| {
                    drop_axis(original, program, &class)
                }));
            }
            // All but one, then half, a quarter and so on: a threshold is found in few tries.
            let halvings =
                std::iter::successors(Some(length / 2), |&n| Some(n / 2)).take_while(|&n| n > 0);
            for count in [length.saturating_sub(1)]
                .into_iter()
                .chain(halvings)
                .filter(|&n| n > 0)
            {
                let tail = length - count..length;
                for (removed, keep_values) in
                    [(tail.clone(), false), (tail, true), (0..count, true)]
                {
                    edits.push(Box::new(move |original, program| {
                        Cutter {
                            original,
                            program,
                            keep_values,
                        }
                        .cut(step, axis, removed)
                    }));
                }
            }
        }
    }
}

/// A slice of one axis, as what it takes and what it leaves on each side.
#[derive(Clone, Copy, PartialEq)]
struct Margins {
    before: usize,
    len: usize,
    step: i64,
    after: usize,
}

impl Margins {
    fn of(original: &Original, step: usize, axis: usize) -> Option<Self> {
        let step = &original.program.steps[step];
        let Op::Slice(slice) = &step.op else {
            return None;
        };
        let shape = &original.layouts[step.operands[0]].shape;
        let run = slice.resolve(shape).ok()?[axis];
        let after = shape[axis].checked_sub(run.lowest() + run.reach() + run.len.min(1))?;
        Some(Self {
            before: run.lowest(),
            len: run.len,
            step: run.step,
            after,
        })
    }

    /// The slice, and the length of the axis that it applies to.
    fn to_slice(self) -> (SliceAxis, usize) {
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

/// Narrows a slice's margins and step, with the axis that it cuts from.
fn slice_edits(original: &Original, step: usize, axis: usize, edits: &mut Vec<Edit>) {
    let Some(old) = Margins::of(original, step, axis) else {
        return;
    };
    let choices = [
        old,
        Margins { before: 0, ..old },
        Margins { after: 0, ..old },
        Margins {
            before: old.before / 2,
            ..old
        },
        Margins {
            after: old.after / 2,
            ..old
        },
        Margins { step: 1, ..old },
        Margins {
            step: old.step.saturating_abs(),
            ..old
        },
        Margins {
            step: old.step.clamp(-2, 2),
            ..old
        },
    ];
    // A huge offset or step comes down by halves, quarters and so on, to the smallest that fails.
    let less = |n: usize| {
        (1..usize::BITS)
            .map(move |shift| n >> shift)
            .take_while(|&less| less > 0)
            .filter(move |_| n > MAX_WHOLE)
    };
    let offsets = less(old.before).map(|less| Margins {
        before: old.before - less,
        ..old
    });
    let steps = less(old.step.unsigned_abs() as usize).map(|less| Margins {
        step: old.step - less as i64 * old.step.signum(),
        ..old
    });
    for new in choices
        .into_iter()
        .chain(offsets)
        .chain(steps.filter(|_| old.len > 1))
    {
        edits.push(Box::new(move |original, program| {
            let from = if new.before < old.before {
                0
            } else {
                usize::MAX
            };
            Cutter {
                original,
                program,
                keep_values: false,
            }
            .reslice(step, axis, new, from)
        }));
    }
}

struct Cutter<'a> {
    original: &'a Original,
    program: &'a mut Program,
    /// Whether inputs keep the values that remain, spelt out, or only their formula.
    keep_values: bool,
}

impl Cutter<'_> {
    /// Removes a range of indices from an axis, and from all that are linked to it.
    fn cut(&mut self, step: usize, axis: usize, removed: Range<usize>) -> Option<()> {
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
    fn reslice(&mut self, step: usize, axis: usize, margins: Margins, from: usize) -> Option<()> {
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

/// Removes a class of axes of length 1, and renumbers the axes that requests name.
fn drop_axis(original: &Original, program: &mut Program, class: &Class) -> Option<()> {
    for (position, step) in program.steps.iter_mut().enumerate() {
        let operand = step
            .operands
            .first()
            .and_then(|&x| Some((class[x]?, original.layouts[x].rank())));
        let renumber = |axis: i64, (dropped, rank): (usize, usize)| match axis_index(axis, rank) {
            Ok(index) => (index != dropped).then(|| (index - usize::from(index > dropped)) as i64),
            Err(_) => Some(axis - axis.signum()),
        };
        match (&mut step.op, operand, class[position]) {
            (Op::Input(input), _, Some(axis)) => _ = input.shape.remove(axis),
            (Op::Broadcast(broadcast), _, Some(axis)) => _ = broadcast.shape.remove(axis),
            (Op::Reshape(reshape), _, Some(axis)) => _ = reshape.shape.remove(axis),
            (Op::Slice(slice), Some((axis, _)), _) if axis < slice.axes.len() => {
                _ = slice.axes.remove(axis)
            }
            (Op::Expand(expand), _, Some(axis)) => {
                expand.axis = renumber(expand.axis, (axis, original.layouts[position].rank()))?
            }
            (Op::Permute(permute), Some(dropped), _) => {
                permute.axes = permute
                    .axes
                    .iter()
                    .filter_map(|&axis| renumber(axis, dropped))
                    .collect()
            }
            (Op::Flip(Flip { axes }) | Op::Reduce(Reduce { axes, .. }), Some(dropped), _) => {
                *axes = axes
                    .iter()
                    .filter_map(|&axis| renumber(axis, dropped))
                    .collect();
            }
            (
                Op::Squeeze(Squeeze { axis })
                | Op::Lanewise(Lanewise { axis, .. })
                | Op::Take(Take { axis })
                | Op::Gather(Gather { axis }),
                Some(dropped),
                _,
            ) => {
                *axis = renumber(*axis, dropped)?;
            }
            _ => {}
        }
    }
    Some(())
}
