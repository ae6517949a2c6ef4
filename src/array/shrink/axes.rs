//! Shortening and dropping axes, through every step that they pass.

use stridefuzz_oracles::array::ops::Slice;
use stridefuzz_oracles::array::{Fill, Layout, Op, Program, axis_index};

use super::cutter::{Cutter, Margins};
use super::links::{Class, class_of};
use super::{Edit, MAX_WHOLE, Original, smaller};
use crate::array::anatomy::{axes_mut, axis_mut, new_axis_mut, spatial_lists};

pub(super) fn edits(original: &Original, edits: &mut Vec<Edit>) {
    let mut seen: Vec<Class> = Vec::new();
    for (step, layout) in original.layouts.iter().enumerate().rev() {
        if layout.rank() > 1 && layout.len() > MAX_WHOLE {
            edits.push(Box::new(move |original, program| {
                flatten(&original.layouts[step], program)
            }));
        }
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
            for count in smaller(length, 1).map(|kept| length - kept) {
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

/// Narrows a slice's margins and step, with the axis that it cuts from.
fn slice_edits(original: &Original, step: usize, axis: usize, edits: &mut Vec<Edit>) {
    let Some(old) = Margins::of(original, step, axis) else {
        return;
    };
    for new in old.narrower() {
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

/// Gives the inputs of this shape one axis, an element shorter. An overflow often depends only on
/// the count, which cuts of several axes cannot bring to its threshold.
fn flatten(like: &Layout, program: &mut Program) -> Option<()> {
    for step in &mut program.steps {
        if let Op::Input(input) = &mut step.op
            && input.shape == like.shape
        {
            if matches!(input.fill, Fill::Values(_)) {
                return None;
            }
            input.shape = vec![like.len() - 1];
        }
    }
    Some(())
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
        let unslice = |slice: &mut Slice, axis| remove(&mut slice.axes, axis);
        let rank = original
            .layouts
            .get(position)
            .map_or(0, |result| result.rank());
        if let (Some(axis), Some(dropped)) = (axis_mut(&mut step.op), operand) {
            // The bug may not care which axis it is.
            *axis = renumber(*axis, dropped).unwrap_or(0);
        }
        if let (Some(axes), Some(dropped)) = (axes_mut(&mut step.op), operand) {
            *axes = axes
                .iter()
                .filter_map(|&axis| renumber(axis, dropped))
                .collect();
        }
        if let (Some(axis), Some(dropped)) = (new_axis_mut(&mut step.op), class[position]) {
            *axis = renumber(*axis, (dropped, rank))?;
        }
        for list in spatial_lists(&mut step.op) {
            if let Some((axis, _)) = operand {
                remove(list, axis.checked_sub(2)?);
            }
        }
        match (&mut step.op, operand, class[position]) {
            (Op::Input(input), _, Some(axis)) => remove(&mut input.shape, axis),
            (Op::Broadcast(broadcast), _, Some(axis)) => remove(&mut broadcast.shape, axis),
            (Op::Reshape(reshape), _, Some(axis)) => remove(&mut reshape.shape, axis),
            (Op::Tile(tile), _, Some(axis)) if axis + tile.reps.len() >= rank => {
                let entry = axis + tile.reps.len() - rank;
                remove(&mut tile.reps, entry);
            }
            (Op::Pad(pad), Some((axis, _)), _) => remove(&mut pad.widths, axis),
            (Op::Slice(slice), Some((axis, _)), _) => unslice(slice, axis),
            (Op::Assign(assign), Some((axis, _)), _) => unslice(&mut assign.to, axis),
            (Op::Update(update), Some((axis, _)), _) => {
                unslice(&mut update.to, axis);
                unslice(&mut update.from, axis);
            }
            _ => {}
        }
    }
    Some(())
}

/// Takes an axis's entry from a list, unless the list ends before it.
fn remove<T>(list: &mut Vec<T>, axis: usize) {
    if axis < list.len() {
        list.remove(axis);
    }
}
