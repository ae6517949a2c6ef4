//! Operands of a given shape, each with a layout of its own. They are built backwards: choose a
//! view, work out what it must be a view of, and build that.

use stridefuzz_oracles::DType;
use stridefuzz_oracles::array::ops::{
    Broadcast, Copy, CopyMode, Expand, Flip, Permute, Reshape, Run, Slice, SliceAxis,
    SlidingWindows, Squeeze,
};
use stridefuzz_oracles::array::{Fill, Input, Op, Order, Step};

use super::builder::{Builder, Scale};
use super::{shapes, slices};
use crate::entropy::Entropy;
use crate::sizes::huge_size;

/// Given the shape wanted: a base's shape, and the operations that lead from it to the wanted one.
type Recipe = fn(&mut Entropy<'_>, &[usize]) -> Option<(Vec<usize>, Vec<Op>)>;

const RECIPES: [(usize, Recipe); 10] = [
    (5, permuted),
    (3, rows_of_more),
    (5, sliced),
    (3, one_column),
    (2, flipped),
    (3, broadcast),
    (2, reshaped),
    (1, expanded),
    (1, column_major),
    (1, overlapping),
];

impl Builder<'_, '_> {
    /// An array of this shape: new, or a chain of views.
    pub fn operand(&mut self, dtype: DType, shape: Vec<usize>, fill: &Fill) -> Option<usize> {
        let views = self.entropy.weighted(&[(6, 0), (8, 1), (4, 2), (2, 3)]);
        let is_far = self.scale == Scale::FarApart && !self.entropy.one_in(3);
        self.viewed(dtype, shape, fill, views, is_far)
    }

    fn viewed(
        &mut self,
        dtype: DType,
        shape: Vec<usize>,
        fill: &Fill,
        views: usize,
        is_far: bool,
    ) -> Option<usize> {
        // A second try, for when the shape or the subject has no use for the first recipe.
        for _ in 0..if views > 0 { 2 } else { 0 } {
            let view = self.attempt(|builder| {
                let (base, ops) = builder.entropy.weighted(&RECIPES)(builder.entropy, &shape)?;
                let base = builder.viewed(dtype, base, fill, views - 1, is_far)?;
                builder.chain(base, ops)
            });
            if view.is_some() {
                return view;
            }
        }
        let far = is_far.then(|| {
            self.attempt(|builder| {
                let (base, ops) = far_along_any_axis(builder.entropy, &shape, dtype)?;
                let base = builder.input(dtype, base, fill)?;
                builder.chain(base, ops)
            })
        });
        far.flatten().or_else(|| self.input(dtype, shape, fill))
    }

    fn input(&mut self, dtype: DType, shape: Vec<usize>, fill: &Fill) -> Option<usize> {
        self.push(Step {
            op: Input {
                dtype,
                shape,
                fill: fill.clone(),
            }
            .into(),
            operands: Vec::new(),
        })
    }

    fn chain(&mut self, base: usize, ops: Vec<Op>) -> Option<usize> {
        ops.into_iter().try_fold(base, |x, op| {
            self.push(Step {
                op,
                operands: vec![x],
            })
        })
    }
}

/// The most that one far view spans, which leaves room for a second.
const MAX_FAR_BYTES: usize = 36 << 30;

/// A view that passes 32 bits along one of its axes: mostly at its last element, and now and then so
/// much sooner that one step, or a tile's first few, do.
fn far_along_any_axis(
    entropy: &mut Entropy<'_>,
    shape: &[usize],
    dtype: DType,
) -> Option<(Vec<usize>, Vec<Op>)> {
    let mut reach = huge_size(entropy, dtype.size());
    if entropy.one_in(2) {
        reach = (reach * entropy.pick(&[2, 4, 16]))
            .min(MAX_FAR_BYTES / dtype.size())
            .max(reach);
    }
    let last = shape.len().checked_sub(1)?;
    let any = entropy.range(0..=last);
    let axis = entropy.pick(&[0, any, last]);
    let mut swapped = shape.to_vec();
    swapped.swap(0, axis);
    let (base, mut ops) = far_apart(entropy, &swapped, reach)?;
    let mut axes: Vec<_> = (0..=last as i64).collect();
    axes.swap(0, axis);
    ops.extend((axis > 0).then(|| Permute { axes }.into()));
    Some((base, ops))
}

/// A view whose last element lies about `reach` elements into its buffer, by its offset or by the
/// stride of its first axis.
fn far_apart(
    entropy: &mut Entropy<'_>,
    shape: &[usize],
    reach: usize,
) -> Option<(Vec<usize>, Vec<Op>)> {
    let (&rows, rest) = shape.split_first().filter(|_| !shape.contains(&0))?;
    let row: usize = rest.iter().product();
    let mut base = shape.to_vec();
    let whole = SliceAxis::WHOLE;
    if rows == 1 || entropy.one_in(4) {
        let first = reach.div_ceil(row) - entropy.below(rows).min(reach / row);
        base[0] += first;
        return Some((
            base,
            vec![
                Slice {
                    axes: vec![SliceAxis {
                        start: Some(first as i64),
                        ..whole
                    }],
                }
                .into(),
            ],
        ));
    }
    let step = reach.div_ceil(row * (rows - 1));
    if entropy.one_in(2) {
        base[0] = (rows - 1) * step + 1;
        let step = step as i64 * entropy.pick(&[1, 1, -1]);
        return Some((
            base,
            vec![
                Slice {
                    axes: vec![SliceAxis { step, ..whole }],
                }
                .into(),
            ],
        ));
    }
    // The same stride for a subject whose slices have no step.
    base.insert(1, step);
    let axes = vec![
        whole,
        SliceAxis {
            stop: Some(1),
            ..whole
        },
    ];
    Some((
        base,
        vec![Slice { axes }.into(), Squeeze { axis: 1 }.into()],
    ))
}

fn permuted(entropy: &mut Entropy<'_>, shape: &[usize]) -> Option<(Vec<usize>, Vec<Op>)> {
    let mut axes = shapes::permutation(entropy, shape.len());
    if axes.is_sorted() {
        axes.reverse();
    }
    let mut base = vec![0; shape.len()];
    axes.iter()
        .zip(shape)
        .for_each(|(&axis, &length)| base[axis] = length);
    let axes = axes.into_iter().map(|axis| axis as i64).collect();
    (shape.len() > 1).then(|| (base, vec![Permute { axes }.into()]))
}

/// Lengthens `length` so that a slice with this step, and a margin on each side, gives it back.
fn with_margins(entropy: &mut Entropy<'_>, length: &mut usize, step: i64) -> SliceAxis {
    let (before, after) = (
        entropy.pick(&[1, 0, 0, 2, 3, 4]),
        entropy.pick(&[1, 0, 0, 2]),
    );
    let mut run = Run {
        first: before,
        len: *length,
        step,
    };
    if step < 0 {
        run.first += run.reach();
    }
    *length = before + run.reach() + 1 + after;
    run.to_slice(*length)
}

/// Contiguous, but at an offset or as the prefix of a larger buffer.
fn rows_of_more(entropy: &mut Entropy<'_>, shape: &[usize]) -> Option<(Vec<usize>, Vec<Op>)> {
    let mut base = shape.to_vec();
    let axes = vec![with_margins(entropy, base.first_mut()?, 1)];
    Some((base, vec![Slice { axes }.into()]))
}

fn sliced(entropy: &mut Entropy<'_>, shape: &[usize]) -> Option<(Vec<usize>, Vec<Op>)> {
    let mut base = shape.to_vec();
    let mut axes = vec![SliceAxis::WHOLE; shape.len()];
    let with_steps = entropy.one_in(2);
    for axis in shapes::permutation(entropy, shape.len())
        .into_iter()
        .take(entropy.range(1..=2))
    {
        let step = if with_steps { slices::step(entropy) } else { 1 };
        axes[axis] = with_margins(entropy, &mut base[axis], step);
    }
    (!shape.is_empty()).then(|| (base, vec![Slice { axes }.into()]))
}

/// One index of a further axis. It gives gaps even to a subject whose slices have no step.
fn one_column(entropy: &mut Entropy<'_>, shape: &[usize]) -> Option<(Vec<usize>, Vec<Op>)> {
    let axis = if entropy.one_in(2) {
        entropy.range(0..=shape.len())
    } else {
        shape.len()
    };
    let length = entropy.range(2..=3);
    let mut base = shape.to_vec();
    base.insert(axis, length);
    let mut axes = vec![SliceAxis::WHOLE; axis];
    axes.push(
        Run {
            first: entropy.below(length),
            len: 1,
            step: 1,
        }
        .to_slice(length),
    );
    Some((
        base,
        vec![Slice { axes }.into(), Squeeze { axis: axis as i64 }.into()],
    ))
}

fn flipped(entropy: &mut Entropy<'_>, shape: &[usize]) -> Option<(Vec<usize>, Vec<Op>)> {
    let axes = shapes::some_axes(entropy, shape.len());
    (!axes.is_empty()).then(|| (shape.to_vec(), vec![Flip { axes }.into()]))
}

fn broadcast(entropy: &mut Entropy<'_>, shape: &[usize]) -> Option<(Vec<usize>, Vec<Op>)> {
    let base = shapes::narrowed(entropy, shape);
    (base != shape).then(|| {
        (
            base,
            vec![
                Broadcast {
                    shape: shape.to_vec(),
                }
                .into(),
            ],
        )
    })
}

fn reshaped(entropy: &mut Entropy<'_>, shape: &[usize]) -> Option<(Vec<usize>, Vec<Op>)> {
    let lengths = shape.iter().map(|&length| length as i64).collect();
    let reshape = Reshape {
        shape: lengths,
        order: Order::C,
        copy: CopyMode::IfNeeded,
    };
    Some((shapes::regroup(entropy, shape), vec![reshape.into()]))
}

fn expanded(entropy: &mut Entropy<'_>, shape: &[usize]) -> Option<(Vec<usize>, Vec<Op>)> {
    let axis = entropy
        .weighted_from((0..shape.len()).map(|axis| (usize::from(shape[axis] == 1), axis)))?;
    let mut base = shape.to_vec();
    base.remove(axis);
    Some((base, vec![Expand { axis: axis as i64 }.into()]))
}

fn column_major(_: &mut Entropy<'_>, shape: &[usize]) -> Option<(Vec<usize>, Vec<Op>)> {
    (shape.len() > 1).then(|| (shape.to_vec(), vec![Copy { order: Order::F }.into()]))
}

/// Windows along some axis, so that elements share their places without a stride of zero.
fn overlapping(entropy: &mut Entropy<'_>, shape: &[usize]) -> Option<(Vec<usize>, Vec<Op>)> {
    let (&size, rest) = shape.split_last().filter(|_| !shape.contains(&0))?;
    let axis = entropy.weighted_from((0..rest.len()).map(|axis| (1, axis)))?;
    let (mut base, step) = (rest.to_vec(), entropy.pick(&[1, 1, 2]));
    base[axis] = (base[axis] - 1) * step + size;
    let axis = axis as i64;
    Some((base, vec![SlidingWindows { size, axis, step }.into()]))
}
