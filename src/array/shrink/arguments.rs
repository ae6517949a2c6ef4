//! Plainer arguments and dtypes for the same operations.

use stridefuzz_oracles::DType;
use stridefuzz_oracles::array::ops::{
    Broadcast, Cast, Copy, CopyMode, Expand, Flip, Gather, Permute, Reduce, Reshape, Slice,
    SliceAxis, Squeeze, Take,
};
use stridefuzz_oracles::array::{Fill, Input, Layout, Op, Order, Program};

use super::{Edit, Original};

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
        for op in plainer(&step.op, &original.layouts[operand]) {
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
    match op {
        Op::Input(Input { dtype: it, .. }) | Op::Cast(Cast { dtype: it }) => dtype(*it),
        Op::Reshape(Reshape { shape, order, copy }) => {
            shape.iter().map(number).sum::<u128>() + *order as u128 + *copy as u128
        }
        Op::Copy(Copy { order }) => *order as u128,
        Op::Broadcast(Broadcast { shape }) => shape.iter().map(|&length| 1 + length as u128).sum(),
        Op::Slice(Slice { axes }) => axes.iter().map(slice).sum(),
        Op::Permute(Permute { axes }) | Op::Flip(Flip { axes }) => axes.iter().map(number).sum(),
        Op::Reduce(reduce) => {
            reduce.axes.iter().map(number).sum::<u128>() + u128::from(reduce.keep_dims)
        }
        Op::Squeeze(Squeeze { axis })
        | Op::Expand(Expand { axis })
        | Op::Take(Take { axis })
        | Op::Gather(Gather { axis }) => number(axis),
        _ => 0,
    }
}

fn plainer(op: &Op, x: &Layout) -> Vec<Op> {
    let rank = x.rank() as i64;
    let forward = |axis: i64| {
        if axis < 0 {
            axis + rank
        } else {
            axis.min(rank)
        }
    };
    let axis_lists = |axes: &[i64]| {
        without_one(axes)
            .chain([axes.iter().copied().map(forward).collect()])
            .collect::<Vec<_>>()
            .into_iter()
    };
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
        Op::Permute(Permute { axes }) => axis_lists(axes)
            .map(|axes| Permute { axes }.into())
            .collect(),
        Op::Flip(Flip { axes }) => axis_lists(axes).map(|axes| Flip { axes }.into()).collect(),
        Op::Reduce(reduce) => {
            let fewer = axis_lists(&reduce.axes).map(|axes| Reduce { axes, ..*reduce });
            fewer
                .chain([Reduce {
                    keep_dims: false,
                    ..reduce.clone()
                }])
                .map(Op::from)
                .collect()
        }
        Op::Squeeze(Squeeze { axis }) => vec![
            Squeeze {
                axis: forward(*axis),
            }
            .into(),
        ],
        Op::Expand(Expand { axis }) => vec![
            Expand {
                axis: forward(*axis) + 1,
            }
            .into(),
        ],
        Op::Take(Take { axis }) => vec![
            Take {
                axis: forward(*axis),
            }
            .into(),
        ],
        Op::Gather(Gather { axis }) => vec![
            Gather {
                axis: forward(*axis),
            }
            .into(),
        ],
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
                    _ => {}
                }
            }
            _ => {}
        }
    }
    Some(())
}
