//! Which axes of a program are the same axis, and so must change together.

use stridefuzz_oracles::array::{Layout, Op, Program, axis_index};

/// For each step, which axis of its result belongs to the class, if any.
pub type Class = Vec<Option<usize>>;

/// The class of one axis: all that are linked to it, however far away.
pub fn class_of(program: &Program, layouts: &[Layout], step: usize, axis: usize) -> Class {
    let mut pairs = Vec::new();
    for (position, result) in layouts.iter().enumerate() {
        let step = &program.steps[position];
        for (slot, &operand) in step.operands.iter().enumerate() {
            for (from, &length) in layouts[operand].shape.iter().enumerate() {
                let to = destination(&step.op, &step.pick(layouts), result, slot, from);
                let to = to.filter(|&to| result.shape[to] == length);
                pairs.extend(to.into_iter().flat_map(|to| {
                    [
                        [(operand, from), (position, to)],
                        [(position, to), (operand, from)],
                    ]
                }));
            }
        }
    }
    let mut class = vec![None; program.steps.len()];
    class[step] = Some(axis);
    while let Some(&[_, (step, axis)]) = pairs
        .iter()
        .find(|[(a, axis), (b, _)]| class[*a] == Some(*axis) && class[*b].is_none())
    {
        class[step] = Some(axis);
    }
    class
}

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
    match op {
        Op::Permute(permute) => permute
            .axes
            .iter()
            .position(|&axis| index(axis) == Some(from)),
        Op::Squeeze(squeeze) => without(from, &[index(squeeze.axis)?]),
        Op::Expand(expand) => {
            Some(from + usize::from(from >= axis_index(expand.axis, result.rank()).ok()?))
        }
        Op::Reduce(reduce) if !reduce.keep_dims => without(
            from,
            &reduce
                .axes
                .iter()
                .filter_map(|&axis| index(axis))
                .collect::<Vec<_>>(),
        ),
        Op::Take(take) => match index(take.axis)? {
            axis if slot == 1 => Some(axis + from),
            axis if from > axis => Some(from + operands[1].rank() - 1),
            axis => (from < axis).then_some(from),
        },
        Op::Gather(gather) if slot == 0 && index(gather.axis) == Some(from) => None,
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
