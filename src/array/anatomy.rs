//! What the generator, the check and the shrinker all ask about an operation.

use stridefuzz_oracles::array::ops::*;
use stridefuzz_oracles::array::{Layout, Op, Program, axis_index};

/// The one axis of its first operand that an operation names.
pub fn axis_mut(op: &mut Op) -> Option<&mut i64> {
    match op {
        Op::Squeeze(Squeeze { axis })
        | Op::Lanewise(Lanewise { axis, .. })
        | Op::Take(Take { axis })
        | Op::Gather(Gather { axis })
        | Op::Scatter(Scatter { axis, .. })
        | Op::IndexAdd(IndexAdd { axis })
        | Op::Concatenate(Concatenate { axis })
        | Op::Repeat(Repeat { axis, .. })
        | Op::SlidingWindows(SlidingWindows { axis, .. }) => Some(axis),
        _ => None,
    }
}

/// The axes of its first operand that an operation lists.
pub fn axes_mut(op: &mut Op) -> Option<&mut Vec<i64>> {
    match op {
        Op::Permute(Permute { axes })
        | Op::Flip(Flip { axes })
        | Op::Reduce(Reduce { axes, .. })
        | Op::Var(Var { axes, .. }) => Some(axes),
        _ => None,
    }
}

/// The axis that an operation inserts, counted in its result.
pub fn new_axis_mut(op: &mut Op) -> Option<&mut i64> {
    match op {
        Op::Expand(Expand { axis }) | Op::Stack(Stack { axis }) => Some(axis),
        _ => None,
    }
}

/// The arguments of a convolution, a pool or a resize that have an entry for each spatial axis.
pub fn spatial_lists(op: &mut Op) -> Vec<&mut Vec<usize>> {
    match op {
        Op::Conv(op) => vec![&mut op.stride, &mut op.padding, &mut op.dilation],
        Op::ConvTranspose(op) => vec![
            &mut op.stride,
            &mut op.padding,
            &mut op.output_padding,
            &mut op.dilation,
        ],
        Op::Pool(op) => vec![&mut op.size, &mut op.stride, &mut op.padding],
        Op::Resize(op) => vec![&mut op.size],
        _ => Vec::new(),
    }
}

/// The counts, sizes and steps among the arguments, each with its plainest value.
pub fn numbers_mut(op: &mut Op) -> Vec<(&mut usize, usize)> {
    use std::slice::from_mut as one;
    let lists: Vec<(&mut [usize], usize)> = match op {
        Op::Var(op) => vec![(one(&mut op.ddof), 0)],
        Op::Repeat(op) => vec![(one(&mut op.repeats), 1)],
        Op::Tile(op) => vec![(&mut op.reps, 1)],
        Op::Pad(op) => vec![(op.widths.as_flattened_mut(), 0)],
        Op::SlidingWindows(op) => vec![(one(&mut op.size), 1), (one(&mut op.step), 1)],
        Op::Conv(op) => vec![
            (&mut op.stride, 1),
            (&mut op.padding, 0),
            (&mut op.dilation, 1),
            (one(&mut op.groups), 1),
        ],
        Op::ConvTranspose(op) => vec![
            (&mut op.stride, 1),
            (&mut op.padding, 0),
            (&mut op.output_padding, 0),
            (&mut op.dilation, 1),
            (one(&mut op.groups), 1),
        ],
        Op::Pool(op) => vec![(&mut op.size, 1), (&mut op.stride, 1), (&mut op.padding, 0)],
        Op::Resize(op) => vec![(&mut op.size, 1)],
        Op::BinaryConv(op) => vec![(&mut op.stride, 1), (&mut op.dilation, 1)],
        _ => Vec::new(),
    };
    lists
        .into_iter()
        .flat_map(|(list, plain)| list.iter_mut().map(move |number| (number, plain)))
        .collect()
}

/// If the second operand holds indices, the length of the axis of `x` that they index.
pub fn indexed_length(op: &Op, x: &Layout) -> Option<usize> {
    match *op {
        Op::Take(Take { axis })
        | Op::Gather(Gather { axis })
        | Op::Scatter(Scatter { axis, .. })
        | Op::IndexAdd(IndexAdd { axis }) => Some(x.shape[axis_index(axis, x.rank()).ok()?]),
        _ => None,
    }
}

/// The channels of a binary layer, and its clamp.
pub fn binary_layer(op: &mut Op) -> Option<(&mut usize, &mut Option<[i32; 2]>)> {
    match op {
        Op::BinaryConv(BinaryConv {
            channels, clamp, ..
        })
        | Op::BinaryMatmul(BinaryMatmul {
            channels, clamp, ..
        }) => Some((channels, clamp)),
        _ => None,
    }
}

/// What a valid request costs beyond making its result, if it reads its operands many times over.
/// It is counted in elements, each of which is made, copied and compared, and so worth many reads.
pub fn work(op: &Op, operands: &[&Layout], result: &Layout) -> usize {
    const READS_PER_ELEMENT: usize = 16;
    match op {
        Op::Matmul(_)
        | Op::Conv(_)
        | Op::ConvTranspose(_)
        | Op::Pool(_)
        | Op::BinaryConv(_)
        | Op::BinaryMatmul(_) => {
            result.len().saturating_mul(op.reads_per_element(operands)) / READS_PER_ELEMENT
        }
        _ => 0,
    }
}

/// The elements of a program's steps, with their [`work`].
pub fn weight(program: &Program, layouts: &[Layout]) -> usize {
    let steps = program.steps.iter().zip(layouts);
    steps
        .flat_map(|(step, result)| [result.len(), work(&step.op, &step.pick(layouts), result)])
        .fold(0, usize::saturating_add)
}
