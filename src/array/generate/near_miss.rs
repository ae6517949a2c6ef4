//! Requests that are wrong in one small way, which a subject must refuse cleanly.

use stridefuzz_oracles::array::ops::{
    Broadcast, CopyMode, Expand, Flip, Gather, Permute, Reduce, Reshape, Slice, SliceAxis, Squeeze,
    Take,
};
use stridefuzz_oracles::array::{Fill, Op, Step, axis_index};

use super::builder::{Builder, Scale};
use crate::entropy::Entropy;

/// Spoils a valid step, and adds it as the program's last.
pub fn push(b: &mut Builder<'_, '_>, mut step: Step) -> Option<usize> {
    let shape = b.layout(step.operands[0]).shape.clone();
    let rank = shape.len();
    let in_the_arguments = b.entropy.one_in(3);
    match &mut step.op {
        Op::Reshape(reshape) => spoil_reshape(b.entropy, reshape, shape.iter().product()),
        Op::Permute(Permute { axes }) if in_the_arguments => drop(axes.pop()?),
        // Left as it is, a reduction over an empty axis is the near miss.
        Op::Reduce(_) if shape.contains(&0) => {}
        Op::Permute(Permute { axes })
        | Op::Flip(Flip { axes })
        | Op::Reduce(Reduce { axes, .. }) => {
            spoil_axes(b.entropy, axes, rank);
        }
        Op::Slice(Slice { axes }) if in_the_arguments => axes.resize(
            rank + 1,
            SliceAxis {
                start: Some(0),
                stop: Some(1),
                step: 1,
            },
        ),
        Op::Slice(Slice { axes }) => axes.last_mut()?.step = 0,
        Op::Broadcast(Broadcast { shape }) if in_the_arguments => {
            drop(shape.splice(..0, [1 << 32, 1 << 32]))
        }
        Op::Broadcast(Broadcast { shape }) => nudge(b.entropy, shape)?,
        Op::Expand(Expand { axis }) => *axis = outside(b.entropy, rank + 1),
        Op::Lanewise(op) => op.axis = outside(b.entropy, rank),
        Op::Squeeze(Squeeze { axis }) if !in_the_arguments => *axis = b.entropy.below(rank) as i64,
        Op::Squeeze(Squeeze { axis }) | Op::Take(Take { axis }) | Op::Gather(Gather { axis })
            if in_the_arguments =>
        {
            *axis = outside(b.entropy, rank);
        }
        Op::Gather(_) if b.entropy.one_in(3) => misshape_last_operand(
            b,
            &mut step,
            &Fill::Range {
                low: 0,
                high: 1,
                seed: 0,
            },
        )?,
        Op::Take(Take { axis }) | Op::Gather(Gather { axis }) => {
            let length = shape[axis_index(*axis, rank).ok()?];
            step.operands[1] = ids_past(b, step.operands[1], length)?;
            // Its shapes are in order: the fault is in the data.
            return b.push(step);
        }
        Op::Binary(_) | Op::Compare(_) | Op::Where(_) => {
            let fill = b.fill();
            misshape_last_operand(b, &mut step, &fill)?;
        }
        _ => return None,
    }
    b.push_invalid(step)
}

fn outside(entropy: &mut Entropy<'_>, rank: usize) -> i64 {
    let rank = rank as i64;
    entropy.pick(&[rank, rank, rank + 1, -rank - 1, 1 << 32])
}

fn spoil_axes(entropy: &mut Entropy<'_>, axes: &mut Vec<i64>, rank: usize) {
    let bad = match axes.first() {
        Some(&repeated) if entropy.one_in(2) => repeated,
        _ => outside(entropy, rank),
    };
    if axes.len() > 1 {
        axes.pop();
    }
    axes.push(bad);
}

/// Changes one length by one.
fn nudge(entropy: &mut Entropy<'_>, shape: &mut [usize]) -> Option<()> {
    let axis = entropy.weighted_from((0..shape.len()).map(|axis| (1, axis)))?;
    shape[axis] = if shape[axis] > 2 && entropy.one_in(2) {
        shape[axis] - 1
    } else {
        shape[axis] + 1
    };
    Some(())
}

fn misshape_last_operand(b: &mut Builder<'_, '_>, step: &mut Step, fill: &Fill) -> Option<()> {
    let operand = step.operands.last_mut()?;
    let mut layout = b.layout(*operand).clone();
    nudge(b.entropy, &mut layout.shape)?;
    *operand = b.operand(layout.dtype, layout.shape, fill)?;
    Some(())
}

/// Indices like those of step `ids`, but around the end of the axis or far past it.
fn ids_past(b: &mut Builder<'_, '_>, ids: usize, length: usize) -> Option<usize> {
    let layout = b.layout(ids).clone();
    let length = length as i128;
    let (low, high) = b.entropy.pick(&[
        ((length - 1).max(0), length + 1),
        (length, length + 1),
        (1 << 32, (1 << 32) + 1),
    ]);
    if b.scale == Scale::Dense || layout.is_empty() || high > *layout.dtype.int_range().end() {
        return None;
    }
    b.operand(
        layout.dtype,
        layout.shape,
        &Fill::Range { low, high, seed: 0 },
    )
}

fn spoil_reshape(entropy: &mut Entropy<'_>, reshape: &mut Reshape, count: usize) {
    let shape = &mut reshape.shape;
    let axis = entropy.below(shape.len() + 1);
    match (entropy.below(7), shape.get_mut(axis)) {
        (0, Some(length)) => *length += 1,
        (1, Some(length)) => *length += 1 << 32,
        (2, _) => shape.extend([-1, -1]),
        (3, _) => shape.insert(axis, 0),
        (4, _) => reshape.copy = CopyMode::Never,
        (5, _) => *shape = wrapping_factors(count),
        _ => shape.insert(axis, 2),
    }
}

/// Two lengths whose product is `count` once it wraps in 64 bits.
fn wrapping_factors(count: usize) -> Vec<i64> {
    let mut pairs = (3..64u128).flat_map(|factor| {
        (1..=factor / 2).map(move |wraps| (factor, count as u128 + (wraps << 64)))
    });
    let fits = |&(factor, product): &(u128, u128)| {
        product.is_multiple_of(factor) && product / factor < 1 << 63
    };
    pairs
        .find(fits)
        .map_or(vec![1 << 32, 1 << 32], |(factor, product)| {
            vec![factor as i64, (product / factor) as i64]
        })
}
