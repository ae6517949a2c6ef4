//! Edits that change a request's arguments and its operands' lengths together, because either
//! change alone would make it invalid, or its result larger.

use stridefuzz_oracles::array::ops::{Assign, Conv, ConvTranspose, Slice, Update};
use stridefuzz_oracles::array::{Layout, Op};

use super::arguments::plainer;
use super::cutter::{Cutter, Margins};
use super::links::{Class, class_of};
use super::{Edit, Original, smaller};

/// An axis of the operand in a slot, and its new length.
type Cut = (usize, usize, usize);

type Joint = (Op, Vec<Cut>);

pub(super) fn edits(original: &Original, edits: &mut Vec<Edit>) {
    for (position, result) in original.layouts.iter().enumerate() {
        let step = &original.program.steps[position];
        let (op, operands) = (&step.op, step.pick(&original.layouts));
        let joints = match op {
            Op::Assign(assign) => assignments(assign, &operands),
            Op::Update(update) => updates(update, operands[0]),
            Op::Conv(_) | Op::ConvTranspose(_) => [
                groups(op, &operands),
                filters(op, &operands, result, 2..result.rank()),
            ]
            .concat(),
            Op::BinaryConv(_) => filters(op, &operands, result, 1..result.rank() - 1),
            Op::Pool(_) | Op::SlidingWindows(_) => filters(op, &operands, result, 0..0),
            _ => continue,
        };
        for (op, cuts) in joints {
            edits.push(Box::new(move |original, program| {
                let mut cutter = Cutter {
                    original,
                    program,
                    keep_values: false,
                };
                let mut done: Vec<Class> = Vec::new();
                for (slot, axis, length) in cuts {
                    let x = original.program.steps[position].operands[slot];
                    let old = original.layouts[x].shape[axis];
                    if old.checked_sub(length)? > 0 && done.iter().all(|it| it[x] != Some(axis)) {
                        cutter.cut(x, axis, length..old)?;
                        done.push(class_of(&original.program, &original.layouts, x, axis));
                    }
                }
                program.steps[position].op = op;
                Some(())
            }));
        }
    }
}

/// Fewer groups, and fewer inputs or outputs in each.
fn groups(op: &Op, operands: &[&Layout]) -> Vec<Joint> {
    let (Op::Conv(Conv { groups, .. }) | Op::ConvTranspose(ConvTranspose { groups, .. })) = *op
    else {
        return Vec::new();
    };
    let (inputs, w) = (operands[0].shape[1] / groups, &operands[1].shape);
    let outputs = if matches!(op, Op::Conv(_)) {
        w[0] / groups
    } else {
        w[1]
    };
    let joint = |[count, inputs, outputs]: [usize; 3]| {
        let mut op = op.clone();
        let [first, second] = match &mut op {
            Op::Conv(conv) => {
                conv.groups = count;
                [count * outputs, inputs]
            }
            Op::ConvTranspose(conv) => {
                conv.groups = count;
                [count * inputs, outputs]
            }
            _ => [w[0], w[1]],
        };
        (
            op,
            vec![(0, 1, count * inputs), (1, 0, first), (1, 1, second)],
        )
    };
    smaller(groups, 1)
        .map(|groups| [groups, inputs, outputs])
        .chain(smaller(inputs, 1).map(|inputs| [groups, inputs, outputs]))
        .chain(smaller(outputs, 1).map(|outputs| [groups, inputs, outputs]))
        .map(joint)
        .collect()
}

/// A plainer argument, a shorter filter or both, with as much of the image as the result needs.
fn filters(
    op: &Op,
    operands: &[&Layout],
    result: &Layout,
    filter_axes: std::ops::Range<usize>,
) -> Vec<Joint> {
    let sizes = filter_axes.flat_map(|axis| {
        smaller(operands[1].shape[axis], 1).map(move |size| vec![(1, axis, size)])
    });
    let mut ops = plainer(op, operands[0], true);
    ops.push(op.clone());
    let pairs = sizes
        .chain([Vec::new()])
        .flat_map(|cuts| ops.iter().map(move |op| (op.clone(), cuts.clone())));
    let with_image = |(op, mut cuts): Joint| {
        for axis in 0..operands[0].rank() {
            let gives = |length| length_after(&op, operands, &cuts, (axis, length));
            let (mut low, mut high) = (0, operands[0].shape[axis]);
            while low < high {
                let middle = low.midpoint(high);
                if gives(middle) >= Some(result.shape[axis]) {
                    high = middle;
                } else {
                    low = middle + 1;
                }
            }
            cuts.push((0, axis, high));
        }
        (op, cuts)
    };
    pairs.map(with_image).collect()
}

/// An axis of the result, after the `cuts` and with this length for the same axis of the image.
fn length_after(
    op: &Op,
    operands: &[&Layout],
    cuts: &[Cut],
    (axis, length): (usize, usize),
) -> Option<usize> {
    let mut operands: Vec<_> = operands.iter().copied().cloned().collect();
    for &(slot, axis, length) in cuts.iter().chain(&[(0, axis, length)]) {
        operands[slot].shape[axis] = length;
    }
    let result = op.layout(&Vec::from_iter(&operands)).ok()?;
    result.shape.get(axis).copied()
}

/// What a slice takes from each axis of `x`.
fn margins(slice: &Slice, x: &Layout) -> Vec<Margins> {
    let runs = slice.resolve(&x.shape).unwrap_or_default();
    let margins = runs.into_iter().zip(&x.shape);
    margins
        .map(|(run, &length)| Margins::around(run, length))
        .collect()
}

/// `slice`, with these margins at the start of an axis of the given length.
fn with_axis(slice: &Slice, axis: usize, margins: Margins, length: usize) -> Slice {
    let mut axes = slice.axes.clone();
    if let Some(old) = axes.get_mut(axis) {
        let after = margins.after + length - margins.to_slice().1;
        *old = Margins { after, ..margins }.to_slice().0;
    }
    Slice { axes }
}

fn assignments(assign: &Assign, operands: &[&Layout]) -> Vec<Joint> {
    let (x, y) = (operands[0], operands[1]);
    let mut joints = Vec::new();
    for (axis, old) in margins(&assign.to, x).into_iter().enumerate() {
        let shorter = smaller(old.len, 1).map(|len| Margins { len, ..old });
        for new in shorter.chain(old.narrower()) {
            let length = new.to_slice().1;
            let of_y = (axis + y.rank()).checked_sub(x.rank());
            let of_y = of_y.map(|axis| (1, axis, y.shape[axis].min(new.len.max(1))));
            let to = with_axis(&assign.to, axis, new, length);
            joints.push((
                Assign { to }.into(),
                [(0, axis, length)].into_iter().chain(of_y).collect(),
            ));
        }
    }
    joints
}

fn updates(update: &Update, x: &Layout) -> Vec<Joint> {
    let mut joints = Vec::new();
    let both = margins(&update.to, x)
        .into_iter()
        .zip(margins(&update.from, x));
    for (axis, (to, from)) in both.enumerate() {
        let [to, from] = [to, from].map(|it| Margins { after: 0, ..it });
        let shorter = smaller(to.len, 1).map(|len| [to, from].map(|it| Margins { len, ..it }));
        let shift = to.before.min(from.before);
        let earlier = smaller(shift, 0).map(|left| {
            [to, from].map(|it| Margins {
                before: it.before - shift + left,
                ..it
            })
        });
        let choices = shorter
            .chain(earlier)
            .chain(to.narrower().map(|to| [to, from]))
            .chain(from.narrower().map(|from| [to, from]));
        for [to, from] in choices {
            let length = to.to_slice().1.max(from.to_slice().1);
            let op = Update {
                to: with_axis(&update.to, axis, to, length),
                from: with_axis(&update.from, axis, from, length),
                ..*update
            };
            joints.push((op.into(), vec![(0, axis, length)]));
        }
    }
    joints
}
