//! Requests that are wrong in one small way, which a subject must refuse cleanly.

use stridefuzz_oracles::array::ops::{
    BinaryOutput, BinaryPadding, Broadcast, CopyMode, Permute, Reshape, Slice, SliceAxis,
};
use stridefuzz_oracles::array::{NegativeIds, Op, Step};

use super::builder::{Builder, Scale};
use crate::array::anatomy::{
    axes_mut, axis_mut, binary_layer, indexed_length, new_axis_mut, numbers_mut, spatial_lists,
};
use crate::entropy::Entropy;

/// Most ways to spoil a step do not apply to its operation, or leave it valid.
const TRIES: usize = 8;

/// Spoils a valid step, and adds it as the program's last.
pub fn push(b: &mut Builder<'_, '_>, step: Step) -> Option<usize> {
    (0..TRIES).find_map(|_| {
        b.attempt(|b| {
            let mut step = step.clone();
            let x = b.layout(step.operands[0]).clone();
            match (b.entropy.below(8), indexed_length(&step.op, &x)) {
                // Libraries differ on an index that no element of the result needs.
                (0..=3, Some(length))
                    if b.abilities.checks_ids && (!x.is_empty() || x.shape == [0]) =>
                {
                    step.operands[1] = ids_past(b, step.operands[1], length)?;
                    // Its shapes are in order: the fault is in the data.
                    return b.push(step);
                }
                (0 | 4, _) => spoil_axis(b.entropy, &mut step.op, x.rank())?,
                (1 | 5, _) => misshape_operand(b, &mut step)?,
                (2 | 6, _) if let Some(()) = spoil_number(b.entropy, &mut step.op, &x.shape) => {}
                _ => spoil_arguments(b.entropy, &mut step.op, &x.shape)?,
            }
            b.push_invalid(step)
        })
    })
}

fn spoil_axis(entropy: &mut Entropy<'_>, op: &mut Op, rank: usize) -> Option<()> {
    match new_axis_mut(op) {
        Some(axis) => *axis = outside(entropy, rank + 1),
        None => *axis_mut(op)? = outside(entropy, rank),
    }
    Some(())
}

/// Makes a count or a size zero, a little too large, or so large that a product with it wraps.
fn spoil_number(entropy: &mut Entropy<'_>, op: &mut Op, shape: &[usize]) -> Option<()> {
    let mut numbers = numbers_mut(op);
    let chosen = entropy.weighted_from((0..numbers.len()).map(|i| (1, i)))?;
    let number = &mut *numbers[chosen].0;
    let length = entropy.weighted_from(shape.iter().map(|&length| (1, length)));
    let past = length.unwrap_or(0) + 1;
    *number = entropy.pick(&[
        0,
        0,
        *number + 1,
        past,
        past,
        (1 << 32) + 1,
        1 << 62,
        usize::MAX,
    ]);
    Some(())
}

/// The ways to go wrong that an operation has to itself. `shape` is its first operand's.
fn spoil_arguments(entropy: &mut Entropy<'_>, op: &mut Op, shape: &[usize]) -> Option<()> {
    let (rank, is_rare) = (shape.len(), entropy.one_in(3));
    match op {
        Op::Reshape(reshape) => spoil_reshape(entropy, reshape, shape.iter().product()),
        Op::Permute(Permute { axes }) if is_rare => drop(axes.pop()?),
        // Left as it is, a request that needs an element of an empty axis is the near miss.
        Op::Reduce(_) | Op::Pad(_) if shape.contains(&0) => {}
        Op::Permute(_) | Op::Flip(_) | Op::Reduce(_) | Op::Var(_) => {
            spoil_axes(entropy, axes_mut(op)?, rank)
        }
        Op::Slice(slice) => spoil_slice(slice, rank, is_rare)?,
        Op::Assign(assign) => spoil_slice(&mut assign.to, rank, is_rare)?,
        Op::Update(update) if is_rare => spoil_slice(&mut update.from, rank, entropy.one_in(2))?,
        Op::Update(update) => update.to.axes.first_mut()?.step *= 2,
        Op::Broadcast(Broadcast { shape }) if is_rare => {
            drop(shape.splice(..0, [1 << 32, 1 << 32]))
        }
        Op::Broadcast(Broadcast { shape }) => nudge(entropy, shape)?,
        Op::Squeeze(squeeze) => squeeze.axis = entropy.below(rank) as i64,
        Op::Pad(pad) => pad.widths.push([0, 1]),
        Op::BinaryConv(layer) if is_rare && layer.output == BinaryOutput::Bits => {
            layer.padding = BinaryPadding::SameZero;
        }
        Op::Resize(resize) if is_rare => resize.align_corners = true,
        Op::BinaryConv(_) | Op::BinaryMatmul(_) => match (entropy.below(3), binary_layer(op)?) {
            (0, (_, clamp)) => *clamp = Some([1, 0]),
            (1, (channels, _)) => *channels = 32 * shape.last()? + 1,
            (_, (channels, _)) => *channels = 32 * shape.last()?.checked_sub(1)?,
        },
        _ => spatial_lists(op).first_mut()?.push(1),
    }
    Some(())
}

fn spoil_slice(slice: &mut Slice, rank: usize, by_its_rank: bool) -> Option<()> {
    if by_its_rank {
        let first = SliceAxis {
            start: Some(0),
            stop: Some(1),
            step: 1,
        };
        slice.axes.resize(rank + 1, first);
    } else {
        slice.axes.last_mut()?.step = 0;
    }
    Some(())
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

/// Replaces an operand by one with a length that is off by one, or with the wrong rank.
fn misshape_operand(b: &mut Builder<'_, '_>, step: &mut Step) -> Option<()> {
    let slot = b.entropy.below(step.operands.len());
    let mut layout = b.layout(step.operands[slot]).clone();
    match b.entropy.below(8) {
        0 => layout.shape.insert(0, b.entropy.range(1..=2)),
        1 => drop(layout.shape.pop()?),
        2 => layout.shape.clear(),
        _ => nudge(b.entropy, &mut layout.shape)?,
    }
    let holds_ids = slot == 1 && indexed_length(&step.op, b.layout(step.operands[0])).is_some();
    let fill = if holds_ids { b.range(0, 1) } else { b.fill() };
    step.operands[slot] = b.operand(layout.dtype, layout.shape, &fill)?;
    Some(())
}

/// Indices like those of step `ids`, but around an end of the axis or far past it.
fn ids_past(b: &mut Builder<'_, '_>, ids: usize, length: usize) -> Option<usize> {
    let layout = b.layout(ids).clone();
    let (length, holds) = (length as i128, layout.dtype.int_range());
    let refuses_negative = usize::from(b.abilities.negative_ids == NegativeIds::Refuse);
    let (low, high) = b.entropy.weighted(&[
        (2, ((length - 1).max(0), length + 1)),
        (2, (length, length + 1)),
        (2, (1 << 32, (1 << 32) + 1)),
        (2, (-length - 1, -length)),
        (1, (-(1 << 32), 1 - (1 << 32))),
        (1, (*holds.start(), holds.start() + 1)),
        (2 * refuses_negative, (-1, 1)),
    ]);
    let fits = holds.contains(&low) && holds.contains(&high) && (low, high) != (0, 1);
    if b.scale == Scale::Dense || layout.is_empty() || !fits {
        return None;
    }
    let fill = b.range(low, high);
    b.operand(layout.dtype, layout.shape, &fill)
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
