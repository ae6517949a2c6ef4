//! Plainer arguments and dtypes for the same operations.

use stridefuzz_oracles::DType;
use stridefuzz_oracles::array::ops::{
    Assign, BinaryConv, BinaryMatmul, BinaryOutput, BinaryPadding, Broadcast, Cast, Copy, CopyMode,
    PadMode, Reshape, ResizeMode, ScatterOp, Slice, SliceAxis, Tile, Triangle, UpdateOp,
};
use stridefuzz_oracles::array::{Fill, Input, Layout, Op, Order, Program};

use super::{Edit, Original, smaller};
use crate::array::anatomy::{axes_mut, axis_mut, binary_layer, new_axis_mut, numbers_mut};

pub(super) fn edits(original: &Original, edits: &mut Vec<Edit>) {
    for (position, step) in original
        .program
        .steps
        .iter()
        .enumerate()
        .take(original.layouts.len() + 1)
    {
        let Some(&operand) = step.operands.first() else {
            continue;
        };
        let is_valid = position < original.layouts.len();
        for op in plainer(&step.op, &original.layouts[operand], is_valid) {
            edits.push(Box::new(move |_, program| {
                program.steps[position].op = op;
                Some(())
            }));
        }
    }
    for &from in DType::ALL
        .iter()
        .filter(|&&dtype| original.layouts.iter().any(|layout| layout.dtype == dtype))
    {
        for to in PLAIN_DTYPES {
            edits.push(Box::new(move |_, program| retype(program, from, to)));
        }
    }
}

/// The dtypes that readers know best, best first.
const PLAIN_DTYPES: [DType; 3] = [DType::F32, DType::I32, DType::U32];

pub(super) fn cost(op: &Op) -> u128 {
    let dtype = |dtype| {
        PLAIN_DTYPES
            .iter()
            .position(|&plain| plain == dtype)
            .unwrap_or(PLAIN_DTYPES.len()) as u128
    };
    let number = |&n: &i64| 1 + u128::from(n.unsigned_abs()) + if n < 0 { 100 } else { 0 };
    let slice = |axis: &SliceAxis| {
        [axis.start, axis.stop, Some(axis.step)]
            .iter()
            .flatten()
            .map(number)
            .sum::<u128>()
    };
    let own = match op {
        Op::Input(Input { dtype: it, .. }) | Op::Cast(Cast { dtype: it }) => dtype(*it),
        Op::Reshape(Reshape { shape, order, copy }) => {
            shape.iter().map(number).sum::<u128>() + *order as u128 + *copy as u128
        }
        Op::Copy(Copy { order }) => *order as u128,
        Op::Broadcast(Broadcast { shape }) => shape.iter().map(|&length| 1 + length as u128).sum(),
        Op::Slice(Slice { axes }) => axes.iter().map(slice).sum(),
        Op::Assign(assign) => assign.to.axes.iter().map(slice).sum(),
        Op::Update(update) => update
            .to
            .axes
            .iter()
            .chain(&update.from.axes)
            .map(slice)
            .sum(),
        Op::Triangle(triangle) => number(&triangle.k),
        _ => 0,
    };
    let mut op = op.clone();
    let axis = axis_mut(&mut op).map_or(0, |axis| number(axis));
    let axes = axes_mut(&mut op).map_or(0, |axes| axes.iter().map(number).sum());
    let new_axis = new_axis_mut(&mut op).map_or(0, |axis| number(axis));
    let numbers: u128 = numbers_mut(&mut op)
        .iter()
        .map(|(n, _)| 1 + **n as u128)
        .sum();
    let unusual = PLAIN_CHOICES.iter().filter(|choose| {
        let mut plain = op.clone();
        choose(&mut plain);
        plain != op
    });
    own + axis + axes + new_axis + numbers + unusual.count() as u128
}

/// In an invalid request, a number above this is tried below it or left alone. A subject that wrongly
/// takes the request does work in proportion, so halving would end at the machine's memory.
const MODEST: usize = 1 << 12;

pub(super) fn plainer(op: &Op, x: &Layout, is_valid: bool) -> Vec<Op> {
    let mut ops = plainer_shapes(op, x);
    let mut change = |change: &dyn Fn(&mut Op)| {
        let mut changed = op.clone();
        change(&mut changed);
        if changed != *op {
            ops.push(changed);
        }
    };
    let forward = |axis: &mut i64, rank: usize| {
        let rank = rank as i64;
        *axis = if *axis < 0 {
            *axis + rank
        } else {
            rank.min(*axis)
        };
    };
    for i in 0..axes_mut(&mut op.clone()).map_or(0, |axes| axes.len()) {
        change(&|op| _ = axes_mut(op).map(|axes| axes.remove(i)));
    }
    change(&|op| {
        axes_mut(op)
            .into_iter()
            .flatten()
            .for_each(|axis| forward(axis, x.rank()));
        axis_mut(op)
            .into_iter()
            .for_each(|axis| forward(axis, x.rank()));
        new_axis_mut(op)
            .into_iter()
            .for_each(|axis| forward(axis, x.rank() + 1));
    });
    change(&|op| _ = axis_mut(op).map(|axis| *axis = 0));
    change(&|op| _ = new_axis_mut(op).map(|axis| *axis = 0));
    change(&plain_numbers);
    for (i, (&mut number, plain)) in numbers_mut(&mut op.clone()).into_iter().enumerate() {
        let number = if is_valid { number } else { number.min(MODEST) };
        for less in smaller(number, plain) {
            change(&|op| *numbers_mut(op)[i].0 = less);
        }
    }
    for choice in PLAIN_CHOICES {
        change(&choice);
    }
    if let Op::Triangle(triangle) = op {
        let nearer =
            smaller(triangle.k.unsigned_abs() as usize, 0).map(|k| k as i64 * triangle.k.signum());
        ops.extend(nearer.map(|k| Triangle { k, ..*triangle }.into()));
    }
    ops
}

/// All at once, for those that limit each other, as a pool's size does its padding.
fn plain_numbers(op: &mut Op) {
    for (number, plain) in numbers_mut(op) {
        *number = plain.min(*number);
    }
}

/// Each sets one kind of argument to what it is when left out, and leaves other operations alone.
const PLAIN_CHOICES: [fn(&mut Op); 4] = [
    |op| match op {
        Op::BinaryConv(BinaryConv {
            output: output @ BinaryOutput::I8,
            ..
        })
        | Op::BinaryMatmul(BinaryMatmul {
            output: output @ BinaryOutput::I8,
            ..
        }) => *output = BinaryOutput::F32,
        _ => {}
    },
    |op| match op {
        Op::Pad(op) => op.mode = PadMode::Constant,
        Op::Update(op) => op.op = UpdateOp::Copy,
        Op::Scatter(op) => op.reduce = ScatterOp::Set,
        Op::Resize(op) => op.align_corners = false,
        Op::Norm(op) => op.eps = 1e-5,
        Op::Reduce(op) => op.keep_dims = false,
        Op::Var(op) => op.keep_dims = false,
        Op::BinaryConv(op) => op.clamp = None,
        Op::BinaryMatmul(op) => op.clamp = None,
        _ => {}
    },
    |op| match op {
        Op::Resize(op) => op.mode = ResizeMode::Nearest,
        Op::BinaryConv(op) => op.padding = BinaryPadding::Valid,
        _ => {}
    },
    |op| {
        if let Some((channels, _)) = binary_layer(op) {
            *channels = channels.checked_next_multiple_of(32).unwrap_or(*channels);
        }
    },
];

fn plainer_shapes(op: &Op, x: &Layout) -> Vec<Op> {
    match op {
        Op::Reshape(reshape) => {
            let explicit = reshape
                .resolve(x.len())
                .map(|shape| shape.into_iter().map(|length| length as i64).collect());
            let shapes = explicit.into_iter().chain(smaller_shapes(&reshape.shape));
            let options = [
                Reshape {
                    order: Order::C,
                    ..reshape.clone()
                },
                Reshape {
                    copy: CopyMode::IfNeeded,
                    ..reshape.clone()
                },
            ];
            shapes
                .map(|shape| Reshape { shape, ..*reshape })
                .chain(options)
                .map(Op::from)
                .collect()
        }
        Op::Broadcast(Broadcast { shape }) => {
            let shapes = smaller_shapes(
                &shape
                    .iter()
                    .map(|&length| length as i64)
                    .collect::<Vec<_>>(),
            );
            shapes
                .into_iter()
                .map(|shape| {
                    Broadcast {
                        shape: shape.into_iter().map(|n| n as usize).collect(),
                    }
                    .into()
                })
                .collect()
        }
        Op::Slice(Slice { axes }) => without_one(axes)
            .map(|axes| Slice { axes }.into())
            .collect(),
        Op::Copy(_) => vec![Copy { order: Order::C }.into()],
        Op::Assign(Assign { to }) => without_one(&to.axes)
            .map(|axes| Assign { to: Slice { axes } }.into())
            .collect(),
        Op::Tile(Tile { reps }) => without_one(reps).map(|reps| Tile { reps }.into()).collect(),
        _ => Vec::new(),
    }
}

fn without_one<T: Clone>(items: &[T]) -> impl Iterator<Item = Vec<T>> {
    (0..items.len()).map(|i| [&items[..i], &items[i + 1..]].concat())
}

/// Shapes with an axis left out, two merged, or one shorter.
fn smaller_shapes(shape: &[i64]) -> Vec<Vec<i64>> {
    let mut shapes: Vec<_> = without_one(shape).collect();
    for (axis, &length) in shape.iter().enumerate().filter(|&(_, &length)| length > 0) {
        let merged = shape
            .get(axis + 1)
            .filter(|&&next| next >= 0)
            .and_then(|next| next.checked_mul(length));
        shapes
            .extend(merged.map(|merged| [&shape[..axis], &[merged], &shape[axis + 2..]].concat()));
        shapes.extend(
            [1, length / 2, length - 1]
                .map(|shorter| [&shape[..axis], &[shorter], &shape[axis + 1..]].concat()),
        );
    }
    shapes
}

fn retype(program: &mut Program, from: DType, to: DType) -> Option<()> {
    for step in &mut program.steps {
        match &mut step.op {
            Op::Cast(Cast { dtype }) if *dtype == from => *dtype = to,
            Op::Input(input) if input.dtype == from => {
                input.dtype = to;
                match &mut input.fill {
                    Fill::Values(values) => values
                        .iter_mut()
                        .for_each(|bits| *bits = to.encode(from.decode(*bits))),
                    Fill::Range { low, high, .. }
                        if ![*low, *high].iter().all(|end| to.int_range().contains(end)) =>
                    {
                        return None;
                    }
                    Fill::Between { .. } if !to.is_float() => return None,
                    _ => {}
                }
            }
            _ => {}
        }
    }
    Some(())
}
