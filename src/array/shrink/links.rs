//! Which axes of a program are the same axis, and so must change together.

use std::collections::BTreeMap;

use stridefuzz_oracles::array::ops::{Expand, IndexAdd, Reduce, Scatter, Stack, Var};
use stridefuzz_oracles::array::{Layout, Op, Program, axis_index};

/// For each step, which axis of its result belongs to the class, if any.
pub type Class = Vec<Option<usize>>;

/// The class of one axis: all that are linked to it, however far away.
pub fn class_of(program: &Program, layouts: &[Layout], step: usize, axis: usize) -> Class {
    let groups = groups(program, layouts);
    let mut class = vec![None; program.steps.len()];
    class[step] = Some(axis);
    let mut has_grown = true;
    while std::mem::take(&mut has_grown) {
        for group in &groups {
            if group.iter().any(|&(step, axis)| class[step] == Some(axis)) {
                for &(step, axis) in group {
                    has_grown |= class[step].is_none();
                    class[step].get_or_insert(axis);
                }
            }
        }
    }
    class
}

/// The axes, each with its step, that one step links: they have one destination and one length.
fn groups(program: &Program, layouts: &[Layout]) -> Vec<Vec<(usize, usize)>> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for (position, (step, result)) in program.steps.iter().zip(layouts).enumerate() {
        let operands = step.pick(layouts);
        let mut add = |to: usize, member: (usize, usize)| {
            let length = layouts[member.0].shape[member.1];
            groups
                .entry((position, to, length))
                .or_default()
                .push(member);
        };
        (0..result.rank()).for_each(|axis| add(axis, (position, axis)));
        for (slot, &operand) in step.operands.iter().enumerate() {
            for from in 0..layouts[operand].rank() {
                if let Some(to) = destination(&step.op, &operands, result, slot, from) {
                    add(to, (operand, from));
                }
            }
        }
    }
    groups
        .into_values()
        .filter(|group| group.len() > 1)
        .collect()
}

/// The destination of axes that operands share, and that the result lacks.
const INNER: usize = usize::MAX;

/// The axis of the result that the axis `from` of the operand in `slot` becomes.
fn destination(
    op: &Op,
    operands: &[&Layout],
    result: &Layout,
    slot: usize,
    from: usize,
) -> Option<usize> {
    let x = operands[0];
    let index = |axis: i64| axis_index(axis, x.rank()).ok();
    let from_last = operands[slot].rank() - 1 - from;
    // A spatial axis is linked only so that it can be dropped.
    let spatial = (operands[slot].shape[from] == 1).then_some(from);
    match op {
        Op::Permute(permute) => permute
            .axes
            .iter()
            .position(|&axis| index(axis) == Some(from)),
        Op::Squeeze(squeeze) => without(from, &[index(squeeze.axis)?]),
        Op::Expand(Expand { axis }) | Op::Stack(Stack { axis }) => {
            Some(from + usize::from(from >= axis_index(*axis, result.rank()).ok()?))
        }
        Op::Reduce(Reduce {
            axes,
            keep_dims: false,
            ..
        })
        | Op::Var(Var {
            axes,
            keep_dims: false,
            ..
        }) => without(
            from,
            &Vec::from_iter(axes.iter().filter_map(|&axis| index(axis))),
        ),
        Op::Take(take) => match index(take.axis)? {
            axis if slot == 1 => Some(axis + from),
            axis if from > axis => Some(from + operands[1].rank() - 1),
            axis => (from < axis).then_some(from),
        },
        Op::Gather(gather) if slot == 0 && index(gather.axis) == Some(from) => None,
        Op::Scatter(_) if operands.iter().all(|x| x.shape[from] == 1) => Some(from),
        Op::IndexAdd(_) if slot == 1 => Some(INNER),
        Op::Scatter(Scatter { axis, .. }) | Op::IndexAdd(IndexAdd { axis })
            if slot > 0 && index(*axis) == Some(from) =>
        {
            Some(INNER)
        }
        Op::Scatter(_) if slot == 2 && operands[1].shape[from] != operands[2].shape[from] => None,
        Op::Concatenate(op) if index(op.axis) == Some(from) => None,
        Op::SlidingWindows(op) => (index(op.axis) != Some(from)).then_some(from),
        Op::Matmul(_) => {
            let [rows, columns] = [0, 1].map(|slot| usize::from(operands[slot].rank() > 1));
            match (slot, from_last) {
                (0, 0) | (1, 1) => Some(INNER),
                (1, 0) if columns == 0 => Some(INNER),
                (1, 0) => Some(result.rank() - 1),
                (0, 1) => Some(result.rank() - 1 - columns),
                _ => Some(result.rank() + 1 - rows - columns - from_last),
            }
        }
        Op::Conv(_) | Op::ConvTranspose(_) => {
            let outputs = usize::from(matches!(op, Op::ConvTranspose(_)));
            match (slot, from) {
                (_, 2..) => spatial,
                (0, 0) => Some(0),
                (1, _) if from == outputs => Some(1),
                _ => Some(INNER),
            }
        }
        Op::Pool(_) | Op::Resize(_) if from >= 2 => spatial,
        Op::BinaryConv(_) | Op::BinaryMatmul(_) => match (slot, from, from_last) {
            (0, 0, _) => Some(0),
            (_, 0, _) => Some(result.rank() - 1),
            (_, _, 0) => Some(INNER),
            _ => None,
        },
        Op::Reshape(_) => {
            let before =
                |layout: &Layout, axis: usize| layout.shape[..axis].iter().product::<usize>();
            (0..result.rank()).find(|&to| {
                before(result, to) == before(x, from) && result.shape[to] == x.shape[from]
            })
        }
        // The rest keep their axes, aligned at the last as in broadcasting.
        _ => (from + result.rank()).checked_sub(operands[slot].rank()),
    }
}

/// Where `axis` is once the `removed` ones are gone.
fn without(axis: usize, removed: &[usize]) -> Option<usize> {
    (!removed.contains(&axis)).then(|| axis - removed.iter().filter(|&&other| other < axis).count())
}
